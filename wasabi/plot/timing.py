"""When each gene's promoter and protein change."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from numpy.typing import NDArray

from wasabi.estimation.means import time_means
from wasabi.plot import style
from wasabi.plot.canvas import WIDTH, Canvas, message, panels
from wasabi.plot.genes import Genes, by_confidence, choose, require

if TYPE_CHECKING:
    from wasabi.inference.result import TimeCourseResult

MOST_GENES = 150
_ROW, _ROWS_PER_BLOCK, _TICKS = 13.0, 24, 10
_SHADES = LinearSegmentedColormap.from_list("level", ["#fafbfc", "#b4bec8"])


def waves(result: TimeCourseResult, *, genes: Genes = None) -> Figure:
    """Each gene's waves, earliest first, over its mean expression shaded from lowest to highest.

    The sampling times are evenly spaced. Shows the `genes` named, or else up to 150 with a wave.
    """
    require(result, "time-course")
    moving = {*result.waves["gene"]}
    shown = choose(result, genes, (g for g in by_confidence(result) if g in moving), MOST_GENES)
    if not shown:
        return message("No gene changes over time by more than its sampling error.")
    first = result.waves.groupby("gene")[["promoter_time", "protein_time"]].min()
    order = first.reindex(sorted(shown)).sort_values(list(first)).index.to_numpy()
    means = pd.DataFrame(time_means(result.data, None).mean, list(result.data.genes))
    blocks = np.array_split(order, min(3, -(-len(order) // _ROWS_PER_BLOCK)))
    width = min(WIDTH / len(blocks), 540)
    canvas, corners = panels(len(blocks), width, _ROW * len(blocks[0]) + 36)
    margin = 14 + max(style.text_width(style.short(gene), 8) for gene in order)
    for block, (x, y) in zip(blocks, corners, strict=True):
        _block(canvas, result, means.loc[block], x + margin, x + width - 14, y)
    canvas.key(
        [
            ("promoter turns up", style.BLUE, "^"),
            ("promoter turns down", style.VERMILION, "v"),
            ("protein follows", style.INK, "o"),
            ("darker: more mRNA", "#b4bec8", "s"),
        ]
    )
    return canvas.figure


def _block(
    canvas: Canvas,
    result: TimeCourseResult,
    means: pd.DataFrame,
    left: float,
    right: float,
    top: float,
) -> None:
    times, bottom = result.data.sampling_times, top + _ROW * len(means)
    # A wave can come before the first sample, though not before the stimulus.
    stops = np.union1d(times, [0.0])
    places = np.linspace(left, right, len(stops))
    _shade(
        canvas,
        means.to_numpy(),
        times,
        np.interp(np.linspace(left, right, 200), places, stops),
        (left, right, bottom, top),
    )
    rules = top + _ROW * np.arange(len(means) + 1)
    canvas.lines([[(left, y), (right, y)] for y in rules], style.PAPER, 1)
    for stop, x in list(zip(stops, places, strict=True))[:: -(-len(stops) // _TICKS)]:
        canvas.lines([[(x, bottom), (x, bottom + 3)]], style.MUTED)
        canvas.note(x, bottom + 9, style.number(stop), "center")
    canvas.note((left + right) / 2, bottom + 23, "time", "center", 8)
    heights = pd.Series(rules[:-1] + _ROW / 2, means.index)
    for gene, y in heights.items():
        canvas.text(left - 7, y, style.short(gene), 8, "right")

    own = result.waves[result.waves["gene"].isin(means.index)]
    y = heights[own["gene"]].to_numpy()
    start, end = (np.interp(own[name], stops, places) for name in ("promoter_time", "protein_time"))
    both = np.isfinite(start + end)
    canvas.lines(np.stack([np.c_[start, y], np.c_[end, y]], axis=1)[both].tolist(), style.INK)
    canvas.dots(end, y, style.INK, size=3.5)
    for sign, marker in (("+", "^"), ("-", "v")):
        which = (own["direction"] == sign).to_numpy()
        canvas.dots(start[which], y[which], style.SIGN_COLOURS[sign], marker, 8)


def _shade(
    canvas: Canvas,
    means: NDArray[np.float64],
    times: NDArray[np.float64],
    at: NDArray[np.float64],
    extent: tuple[float, float, float, float],
) -> None:
    span = np.ptp(means, axis=1, keepdims=True)
    scaled = (means - means.min(axis=1, keepdims=True)) / np.where(span > 0, span, 1)
    shades = _SHADES([np.interp(at, times, row, left=np.nan) for row in scaled])
    canvas.axes.imshow(shades, extent=extent, origin="upper", aspect="auto", interpolation="none")
