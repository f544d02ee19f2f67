"""The lines of a network's edges, which pass between the boxes and never under one."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.path import Path

from wasabi.data import LIKELY
from wasabi.plot.layout import Layout

Point = tuple[float, float]
_HEAD, _CLEARANCE, _STUB, _RING = 5.0, 2.8, 15.0, 2.6  # points
_CROWDING = 0.06  # rows of detour, times the square of the lanes that are taken
_ABOUT = ["regulator", "target", "sign", "score"]


@dataclass(frozen=True)
class Spacing:
    """Sizes in points: of a gene's box, and between the centres of columns and of rows."""

    box_width: float
    box_height: float
    column_pitch: float
    row_pitch: float


class Crossing(NamedTuple):
    """A gap between two boxes of a column, at a height of `row` rows."""

    column: int
    row: float


Sender = tuple[str, str]  # A regulator and a sign. Only edges that share both may merge.


class Lanes:
    """The gaps through which each edge passes, and a lane in each gap for every sender.

    Attributes
    ----------
    crossings
        For each edge, in order from its regulator to its target.
    busiest
        The most lanes of likely edges in one gap.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.column = {gene: n for n, genes in enumerate(layout.columns) for gene in genes}
        # The heights between which each sender passes; weak edges are hidden at first.
        self._likely: dict[Crossing, dict[Sender, float]] = defaultdict(dict)
        self._weak: dict[Crossing, dict[Sender, float]] = defaultdict(dict)
        self.crossings = [self._cross(*edge) for edge in layout.edges[_ABOUT].to_numpy()]
        self.busiest = max(map(len, self._likely.values()), default=0)

    def _cross(self, regulator: str, target: str, sign: str, score: float) -> list[Crossing]:
        if regulator not in self.column:
            return []
        rows, start, end = self._layout.rows, self.column[regulator], self.column[target]
        row, sender, found = rows[regulator], (regulator, sign), []
        for column in range(start, end, 1 if end > start else -1)[1:]:
            genes = self._layout.columns[column]
            wanted = row + (rows[target] - row) / (abs(end - column) + 1)
            gaps = [Crossing(column, rows[genes[0]] + n - 0.5) for n in range(len(genes) + 1)]
            costs = [abs(gap.row - wanted) + self._crowding(gap, sender) for gap in gaps]
            found.append(gap := gaps[int(np.argmin(costs))])
            users = self._likely if score > LIKELY else self._weak
            users[gap].setdefault(sender, row + rows[target])
            row = gap.row
        return found

    def _crowding(self, gap: Crossing, sender: Sender) -> float:
        return 0 if sender in self._likely[gap] else _CROWDING * len(self._likely[gap]) ** 2

    def offset(self, gap: Crossing, sender: Sender) -> float:
        """From the middle of the gap, as a share of its height."""
        users = self._likely[gap] if sender in self._likely[gap] else self._weak[gap]
        place = sorted(users, key=users.__getitem__).index(sender)
        return (place + 1) / (len(users) + 1) - 0.5 + (0.07 if users is self._weak[gap] else 0)


def route(layout: Layout, lanes: Lanes, centres: dict[str, Point], spacing: Spacing) -> list[Path]:
    """A path per edge, which ends in an arrowhead or, if it inhibits, in a bar."""
    edges, half, ways = list(layout.edges.itertuples()), spacing.box_width / 2, []
    for edge, crossings in zip(edges, lanes.crossings, strict=True):
        x, y = centres[edge.target]
        if edge.regulator not in lanes.column:
            ways.append([(x - 2 * half, y - spacing.row_pitch / 4), (x - half, y)])
            continue
        x0, y0 = centres[edge.regulator]
        if x0 == x:  # Downwards on the right, upwards on the left.
            side = half if y > y0 else -half
            ways.append([(x + side, y0), (x + side, y)])
            continue
        side = half if x > x0 else -half
        way = [(x0 + side, y0)]
        for gap in crossings:
            across = x + spacing.column_pitch * (gap.column - lanes.column[edge.target])
            down = y + spacing.row_pitch * (gap.row - layout.rows[edge.target])
            room = spacing.row_pitch - spacing.box_height
            down += room * lanes.offset(gap, (edge.regulator, edge.sign))
            way += [(across - side, down), (across + side, down)]
        ways.append([*way, (x - side, y)])
    _spread_ends(edges, ways, spacing)
    paths = []
    for edge, way in zip(edges, ways, strict=True):
        if edge.regulator == edge.target:
            paths.append(_loop(centres[edge.target], edge.sign, spacing))
        elif edge.regulator in lanes.column:
            paths.append(_path(way, centres[edge.target], edge.sign, spacing))
        else:
            paths.append(_stub(way[-1], edge.sign))
    return paths


def _spread_ends(edges: list[Any], ways: list[list[Point]], spacing: Spacing) -> None:
    """Share out each side of a box between the edges that end there, and one place for leaving.

    Likely edges take the middle, so that they are centred while the others are hidden.
    """
    sides: dict[Point, dict[int, list[tuple[list[Point], int]]]] = defaultdict(dict)
    likely = set()
    for number, (edge, way) in enumerate(zip(edges, ways, strict=True)):
        if edge.regulator != edge.target:
            for place, end in ((number, -1), (-1, 0)):
                sides[way[end]].setdefault(place, []).append((way, end))
                if edge.score > LIKELY:
                    likely.add((way[end], place))
    reach = 0.42 * spacing.box_height
    for (x, y), places in sides.items():
        heading = {
            place: np.mean([_slope(way[end], way[-2 if end else 1]) for way, end in ends])
            for place, ends in places.items()
        }
        main = sorted((p for p in places if ((x, y), p) in likely), key=heading.__getitem__)
        pitch = min(8.0, 2 * reach / max(len(main) - 1, 1))
        for place, ends in places.items():
            if place in main:
                offset = pitch * (main.index(place) - (len(main) - 1) / 2)
            else:
                offset = np.copysign(reach, heading[place]) * (len(places) > 1)
            for way, end in ends:
                way[end] = (x, y + offset)


def _slope(here: Point, there: Point) -> float:
    return float(np.arctan2(there[1] - here[1], abs(there[0] - here[0])))


def _path(way: list[Point], target: Point, sign: str, spacing: Spacing) -> Path:
    x, y = way[-1]
    inwards = 1.0 if target[0] > x else -1.0
    tip, neck = (x - _CLEARANCE * inwards, y), (x - (_CLEARANCE + _HEAD) * inwards, y)
    if way[0][0] == x:
        room = spacing.column_pitch - spacing.box_width
        bulge = neck[0] - inwards * min(10 + 0.12 * abs(y - way[0][1]), 0.6 * room)
        curves = [(bulge, way[0][1]), (bulge, y), neck]
    else:
        curves = []
        for (x0, y0), (x1, y1) in pairwise([*way[:-1], neck]):
            curves += [(x0 + 0.35 * (x1 - x0), y0), (x1 - 0.35 * (x1 - x0), y1), (x1, y1)]
    return _with_head([way[0], *curves], tip, sign)


def _loop(centre: Point, sign: str, spacing: Spacing) -> Path:
    """A gene's edge to itself, above its box."""
    x, y = centre[0] + spacing.box_width / 2 - 4, centre[1] - spacing.box_height / 2
    return _with_head(
        [(x, y), (x + 1, y - 10), (x - 8, y - 12), (x - 12, y - 6)], (x - 14.5, y - 2.5), sign
    )


def _stub(end: Point, sign: str) -> Path:
    """A short edge from a ring, which stands for the stimulus, to a box whose side is at `end`."""
    x, y = end[0] - _CLEARANCE, end[1]
    line = [(at, y) for at in np.linspace(x - _STUB + _RING, x - _HEAD, 4).tolist()]
    return Path.make_compound_path(
        Path.circle((x - _STUB, y), _RING), _with_head(line, (x, y), sign)
    )


def _with_head(curves: list[Point], tip: Point, sign: str) -> Path:
    neck, end = np.array(curves[-1]), np.array(tip)
    across = np.array([neck[1] - end[1], end[0] - neck[0]])
    if sign == "+":
        head = [end, neck + 0.4 * across, neck - 0.4 * across, end]
        codes = [Path.LINETO] * 4
    else:
        head = [end, end + 0.72 * across, end - 0.72 * across]
        codes = [Path.LINETO, Path.MOVETO, Path.LINETO]
    return Path(
        np.array([*curves, *head]), [Path.MOVETO, *[Path.CURVE4] * (len(curves) - 1), *codes]
    )
