"""The lines of a network's edges, which pass between the boxes and never under one."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.path import Path

from wasabi.data import LIKELY
from wasabi.plot.layout import Layout

Point = tuple[float, float]
_HEAD, _CLEARANCE, _STUB, _RING = 5.0, 2.8, 15.0, 2.6  # points


@dataclass(frozen=True)
class Spacing:
    """Sizes in points: of a gene's box, and between the centres of columns and of rows."""

    box_width: float
    box_height: float
    column_pitch: float
    row_pitch: float


def route(layout: Layout, centres: dict[str, Point], spacing: Spacing) -> list[Path]:
    """A path per edge, which ends in an arrowhead or, if it inhibits, in a bar."""
    edges = list(layout.edges.itertuples())
    column = {gene: n for n, genes in enumerate(layout.columns) for gene in genes}
    # A regulator keeps to a lane of its own in each gap, so that only its like edges merge.
    senders = dict.fromkeys((edge.regulator, edge.sign) for edge in edges)
    lanes = {sender: n * 0.618 % 1 - 0.5 for n, sender in enumerate(senders)}
    ways = []
    for edge in edges:
        x, y = centres[edge.target]
        if edge.regulator in column:
            span = column[edge.regulator], column[edge.target]
            crossed = [
                (centres[genes[0]], len(genes))
                for genes in layout.columns[min(span) + 1 : max(span)]
            ]
            ways.append(
                _way(
                    centres[edge.regulator],
                    (x, y),
                    crossed,
                    lanes[edge.regulator, edge.sign],
                    spacing,
                )
            )
        else:
            ways.append(
                [(x - spacing.box_width, y - spacing.row_pitch / 4), (x - spacing.box_width / 2, y)]
            )
    _spread_ends(edges, ways, spacing)
    paths = []
    for edge, way in zip(edges, ways, strict=True):
        if edge.regulator == edge.target:
            paths.append(_loop(centres[edge.target], edge.sign, spacing))
        elif edge.regulator in column:
            paths.append(_path(way, centres[edge.target], edge.sign, spacing))
        else:
            paths.append(_stub(way[-1], edge.sign))
    return paths


def _way(
    start: Point, end: Point, crossed: list[tuple[Point, int]], lane: float, spacing: Spacing
) -> list[Point]:
    """The side of each box, and between them both ends of a gap in each column that is crossed.

    Those columns are given by their top box and their number of boxes.
    """
    half = spacing.box_width / 2
    if start[0] == end[0]:  # Downwards on the right, upwards on the left.
        side = half if end[1] > start[1] else -half
        return [(start[0] + side, start[1]), (end[0] + side, end[1])]
    ahead = 1 if end[0] > start[0] else -1
    points = [(start[0] + ahead * half, start[1])]
    for done, ((x, top), boxes) in enumerate(crossed[::ahead]):
        wanted = points[-1][1] + (end[1] - points[-1][1]) / (len(crossed) - done + 1)
        gap = min(max((wanted - top) // spacing.row_pitch, -1), boxes - 1) + 0.5
        y = top + gap * spacing.row_pitch + lane * 0.6 * (spacing.row_pitch - spacing.box_height)
        points += [(x - ahead * half, y), (x + ahead * half, y)]
    return [*points, (end[0] - ahead * half, end[1])]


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
    line = [(at, y) for at in np.linspace(x - _STUB + _RING, x - _HEAD, 4)]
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
