"""The network."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import BoxStyle
from matplotlib.path import Path

from wasabi.data import LIKELY
from wasabi.data.cells import STIMULUS
from wasabi.plot import style
from wasabi.plot.canvas import WIDTH, Canvas
from wasabi.plot.genes import Genes, statuses
from wasabi.plot.layout import Layout, arrange
from wasabi.plot.routes import Grid, Point, arrow, route, stub

_MARGIN, _TOP = 16.0, 46.0
_DASHED, _DOTTED = (0, (3, 2)), (0, (1, 2))
STATUS_WORDS: dict[str, str] = {
    "partly explained": "partly explained",
    "uncertain": "regulator uncertain",
    "unexplained": "no regulator found",
    "flat": "no change over time",
    "constant": "never varies",
    "silent": "never detected",
}
# By status: the box's fill, outline and dashes, and the colour of the name.
_BOXES: dict[str, tuple[str, str, Any, str]] = {
    STIMULUS: (style.INK, style.INK, "solid", style.PAPER),
    "regulated": ("#e3eef6", style.MUTED, "solid", style.INK),
    "partly explained": ("#e3eef6", style.INK, _DASHED, style.INK),
    "uncertain": (style.PAPER, style.MUTED, "solid", style.INK),
    "unexplained": (style.PAPER, style.INK, _DASHED, style.INK),
    "flat": ("#e4e7ea", "#e4e7ea", "solid", style.MUTED),
    "constant": (style.PAPER, style.RULE, "solid", style.MUTED),
    "silent": (style.PAPER, style.MUTED, _DOTTED, style.MUTED),
}


def network(result: Any, *, cutoff: float = LIKELY, genes: Genes = None) -> Figure:
    """The edges that score above `cutoff`, with genes from left to right as they respond.

    Shows the `genes` named or else up to 150, those of the best edges, and up to 500 edges.
    """
    return draw(result, arrange(result, cutoff, genes))


def draw(result: Any, layout: Layout) -> Figure:
    """The artists "edges", "boxes" and "name-N" follow the order of the layout's."""
    nodes = layout.nodes
    size = 10.0 if len(nodes) <= 25 else 9.0 if len(nodes) <= 60 else 8.0
    names = [style.short(gene) for gene in nodes]
    grid = _grid(layout, max(style.text_width(name, size) for name in names), size)
    width = max(2 * _MARGIN + grid.column_pitch * len(layout.columns), 600)
    centres, shelf = _centres(layout, grid, width)
    bottom = max(y for _, y in centres.values()) + 30
    status = statuses(result).reindex(nodes).fillna(STIMULUS).tolist()
    canvas = Canvas(width, bottom + (22 if {*status} <= {STIMULUS, "regulated"} else 38))

    _headings(canvas, layout, centres, grid, result.kind)
    if layout.idle:
        canvas.lines([[(_MARGIN, shelf), (width - _MARGIN, shelf)]], style.RULE)
        canvas.note(_MARGIN, shelf + 11, "No clear change, and no edge", size=8)
    _edges(canvas, layout.edges, route(layout, centres, grid), thin=len(layout.edges) > 60)
    _boxes(
        canvas,
        [centres[gene] for gene in nodes],
        status,
        grid.box_width,
        grid.box_height,
        gid="boxes",
    )
    for number, (gene, name, own) in enumerate(zip(nodes, names, status, strict=True)):
        canvas.text(
            *centres[gene], name, size, "center", color=_BOXES[own][3], gid=f"name-{number}"
        )
    _legend(canvas, status, bottom + 10, stubs=STIMULUS in result.best and STIMULUS not in centres)
    return canvas.figure


def _grid(layout: Layout, longest: float, size: float) -> Grid:
    box = max(longest + 8, 34)
    fitting = (WIDTH - 2 * _MARGIN) / max(len(layout.columns), 1)
    return Grid(box, 2 * size, np.clip(fitting, box + 42, box + 100), 6 * size - 18)


def _centres(layout: Layout, grid: Grid, width: float) -> tuple[dict[str, Point], float]:
    """Each box's centre, and the height at which the shelf of idle genes begins."""
    height = grid.row_pitch * max(map(len, layout.columns), default=0)
    centres = {
        gene: (
            width / 2 + grid.column_pitch * (number - (len(layout.columns) - 1) / 2),
            _TOP + height / 2 + grid.row_pitch * layout.rows[gene],
        )
        for number, column in enumerate(layout.columns)
        for gene in column
    }
    shelf, pitch = _TOP + height + 12, grid.box_width + 8
    for number, gene in enumerate(layout.idle):
        row, place = divmod(number, int((width - 2 * _MARGIN) // pitch))
        centres[gene] = (
            _MARGIN + grid.box_width / 2 + place * pitch,
            shelf + 32 + row * (grid.box_height + 6),
        )
    return centres, shelf


def _headings(
    canvas: Canvas, layout: Layout, centres: dict[str, Point], grid: Grid, kind: str
) -> None:
    def span(column: list[str]) -> str:
        times = layout.times[column].dropna()
        ends = dict.fromkeys(style.number(time, 2) for time in (times.min(), times.max()))
        return " to ".join(ends) if len(times) else "unclear"

    columns = [column for column in layout.columns if column != [STIMULUS]]
    if columns:
        clock = "Time" if kind == "time-course" else "Pseudotime"
        canvas.note(canvas.width / 2, 10, f"{clock} at which the genes respond", "center", 8)
    half = grid.column_pitch / 2 - 6
    for label, alike in groupby(columns, span):
        xs = [centres[column[0]][0] for column in alike]
        canvas.text((xs[0] + xs[-1]) / 2, 26, label, 8, "center")
        canvas.lines([[(xs[0] - half, 35), (xs[-1] + half, 35)]], style.GREY)


def _stroke(sign: str, score: float, thin: bool = False) -> tuple[Any, float]:
    """The colour and width of an edge: thin and pale up to a score of one half, then bolder."""
    sureness = max(score - LIKELY, 0) / (1 - LIKELY)
    opacity = 0.6 + 0.4 * sureness if score > LIKELY else 0.2 + 0.4 * score
    width = (0.8 + 1.0 * sureness) * (0.75 if thin else 1)
    return to_rgba(style.SIGN_COLOURS[sign], opacity), width


def _edges(
    canvas: Canvas, edges: pd.DataFrame, paths: list[Path], thin: bool, gid: str | None = "edges"
) -> None:
    if paths:
        strokes = (_stroke(edge.sign, edge.score, thin) for edge in edges.itertuples())
        colours, widths = zip(*strokes, strict=True)
        canvas.paths(paths, "none", colours, widths, joinstyle="miter", gid=gid)


def _boxes(
    canvas: Canvas,
    centres: Sequence[Point],
    status: Sequence[str],
    width: float,
    height: float,
    gid: str | None = None,
) -> None:
    shape = BoxStyle.Round(pad=0, rounding_size=height / 4)
    paths = [shape(x - width / 2, y - height / 2, width, height, 1) for x, y in centres]
    fills, outlines, dashes, _ = zip(*(_BOXES[own] for own in status), strict=True)
    canvas.paths(paths, fills, outlines, 0.7, linestyles=list(dashes), gid=gid)


def _legend(canvas: Canvas, status: list[str], y: float, stubs: bool) -> None:
    entries = [("activates", "+", 1.0), ("inhibits", "-", 1.0), ("less sure", "+", 0.51)]
    x = _MARGIN
    for number, (label, sign, score) in enumerate(
        entries + [("from the stimulus", "+", 1.0)] * stubs
    ):
        path = (arrow if number < len(entries) else stub)((x + 20, y), sign)
        canvas.paths([path], "none", *_stroke(sign, score), joinstyle="miter")
        canvas.note(x + 23, y, label, size=8)
        x += 34 + style.text_width(label, 7.2)
    x = _MARGIN
    for own, label in STATUS_WORDS.items():
        if own in status:
            _boxes(canvas, [(x + 9, y + 16)], [own], 16, 10)
            canvas.note(x + 23, y + 16, label, size=8)
            x += 26 + style.text_width(label, 7.2)
