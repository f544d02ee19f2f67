"""The candidates of a time course: where they agree, and how well each fits."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from wasabi.data.cells import STIMULUS
from wasabi.plot import style
from wasabi.plot.canvas import WIDTH, Canvas, message, rectangle
from wasabi.plot.frames import Frame
from wasabi.plot.genes import Genes, by_confidence, choose, require, response_times

if TYPE_CHECKING:
    from wasabi.inference.result import TimeCourseResult

MOST_GENES = 100
_SHADES = 10
_YARDSTICKS = {
    "acceptance_threshold": "below this line: as good as the best, within chance",
    "unregulated_fit_distance": "the same genes without any edge",
}


def consensus(result: TimeCourseResult, *, genes: Genes = None) -> Figure:
    """The share of candidates that have each edge, with genes in the order in which they respond.

    Shows the `genes` named or else up to 100, those of the best edges, without empty rows.
    """
    require(result, "time-course")
    shown = choose(result, genes, by_confidence(result), MOST_GENES)
    order = response_times(result)[sorted(shown)].sort_values(kind="stable").index.tolist()
    shares = result.consensus.loc[[STIMULUS, *order], order]
    shares = shares.loc[shares.any(axis=1), shares.any(axis=0)]
    if shares.empty:
        return message("No candidate has an edge among these genes.")
    rows, columns = shares.shape
    margin, headroom = (
        max(style.text_width(style.short(gene), 8) for gene in names) for names in shares.axes
    )
    pitch = np.clip((WIDTH - margin - 40) / columns, 7.5, 24)
    left, top, size = margin + 28, headroom + 48, min(8, 0.85 * pitch)
    right, bottom = left + pitch * columns, top + pitch * rows
    canvas = Canvas(max(right + 8, 420), bottom + 8)
    xs, ys = np.linspace(left, right, columns + 1), np.linspace(top, bottom, rows + 1)
    canvas.polygons([rectangle(left, top, right - left, bottom - top)], style.WASH)
    _cells(canvas, shares, result.edges, xs, ys)
    rules = [*([(x, top), (x, bottom)] for x in xs), *([(left, y), (right, y)] for y in ys)]
    canvas.lines(rules, style.PAPER, 0.8)
    for gene, y in zip(shares.index, ys + pitch / 2, strict=False):
        canvas.text(left - 4, y, style.short(gene), size, "right")
    for gene, x in zip(shares.columns, xs + pitch / 2, strict=False):
        canvas.text(x, top - 4, style.short(gene), size, rotation=90)
    canvas.note((left + right) / 2, 32, "target", "center", 8)
    canvas.text(10, (top + bottom) / 2, "regulator", 8, "center", rotation=90, color=style.MUTED)
    canvas.key(
        [
            ("+ activates", style.BLUE, "s"),
            ("\N{MINUS SIGN} inhibits", style.VERMILION, "s"),
            ("paler: in fewer candidates", "#bfdcec", "s"),
        ]
    )
    return canvas.figure


def _cells(
    canvas: Canvas, shares: pd.DataFrame, edges: pd.DataFrame, xs: np.ndarray, ys: np.ndarray
) -> None:
    rows, columns = np.nonzero(shares.to_numpy())
    among = edges[edges["regulator"].isin(shares.index) & edges["target"].isin(shares.columns)]
    pairs = pd.MultiIndex.from_arrays([shares.index[rows], shares.columns[columns]])
    inhibits = (among.set_index(["regulator", "target"])["sign"].reindex(pairs) == "-").to_numpy()
    shades = np.ceil(shares.to_numpy()[rows, columns] * _SHADES) / _SHADES
    pitch, corners = xs[1] - xs[0], np.c_[xs[columns], ys[rows]]
    for shade in np.unique(shades):
        for sign, which in (("+", ~inhibits), ("-", inhibits)):
            own = corners[which & (shades == shade)]
            colour = style.SIGN_COLOURS[sign]
            canvas.polygons((rectangle(x, y, pitch, pitch) for x, y in own), to_rgba(colour, shade))
            long, thick = 0.2 * pitch + 0.5, 0.03 * pitch + 0.2
            bars = [(long, thick), (thick, long)] if sign == "+" else [(long, thick)]
            canvas.polygons(
                (
                    rectangle(x - a, y - b, 2 * a, 2 * b)
                    for x, y in own + pitch / 2
                    for a, b in bars
                ),
                style.PAPER if shade > 0.5 else colour,
            )


def candidates(result: TimeCourseResult) -> Figure:
    """The candidates in order of fit distance, each with an area that grows with its weight."""
    require(result, "time-course")
    ranking = result.ranking.reset_index(drop=True).sort_values("fit_distance", kind="stable")
    distances, places = ranking["fit_distance"].to_numpy(), np.arange(1, len(ranking) + 1)
    graph = result.best.graph
    marks = {label: graph[name] for name, label in _YARDSTICKS.items() if name in graph}
    canvas = Canvas(620, 230)
    highest = 1.12 * max([*distances, *marks.values()]) or 1
    frame = Frame(canvas, (52, 28, 556, 166), (0.5, len(places) + 0.5), (0, highest))
    frame.x_axis("candidates, from the closest fit to the furthest", whole=True)
    frame.y_axis("fit distance")
    for (label, level), offset in zip(marks.items(), (0, 1), strict=False):
        y = float(frame.y(level))
        canvas.lines([[(52, y), (608, y)]], style.MUTED, linestyles="dashed")
        canvas.note((58, 608)[offset], y - 9, label, ("left", "right")[offset], 8)
    sizes = 3 + 7 * np.sqrt(ranking["weight"] / ranking["weight"].max()).to_numpy()
    best = ranking.index == 0
    canvas.dots(frame.x(places), frame.y(distances), to_rgba(style.MUTED, 0.6), size=sizes)
    canvas.dots(frame.x(places[best]), frame.y(distances[best]), style.BLUE, "D", 9)
    canvas.key(
        [
            ("the best candidate", style.BLUE, "D"),
            ("the others; larger: more weight", style.GREY, "o"),
        ]
    )
    return canvas.figure
