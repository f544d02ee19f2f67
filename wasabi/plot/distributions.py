"""Observed against simulated cells of a time course, as histograms back to back."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from wasabi.data.cells import TimeCourse
from wasabi.model.clock import network_step
from wasabi.model.network import genes_of
from wasabi.model.simulation import follow
from wasabi.plot import style
from wasabi.plot.canvas import WIDTH, Canvas, panels
from wasabi.plot.genes import Genes, choose

if TYPE_CHECKING:
    from wasabi.inference.result import TimeCourseResult

Array = NDArray[np.floating]
MOST_GENES, MOST_TIMES = 100, 16
_BINS = 14
_GENE_CELL_STEPS = 5e7  # about a tenth of a second of simulation
_HEIGHT, _PLOT, _MARGIN = 124.0, 80.0, 34.0
_MOST_TIME_LABELS = 500


def draw(result: TimeCourseResult, genes: Genes) -> Figure:
    data, table = result.data, result.genes
    worst_first = table["fit_distance"].sort_values(ascending=False, kind="stable").index
    shown = choose(result, genes, worst_first, MOST_GENES)
    times = data.sampling_times
    picked = np.unique(np.linspace(0, len(times) - 1, MOST_TIMES).round().astype(int))
    steps = (times[-1] + result.best.graph["burn_in"]) / network_step(result.best)
    cells = int(np.clip(_GENE_CELL_STEPS / (len(table) * max(steps, 1)), 256, 1024))
    simulated = dict(zip(genes_of(result.best), follow(result.best, times, cells, 0), strict=True))
    members = [np.flatnonzero(data.time_index == index) for index in picked]
    width = WIDTH / min(4, WIDTH // (_MARGIN + 8 + 22 * len(picked)))
    canvas, corners = panels(len(shown), width, _HEIGHT)
    slot = (width - _MARGIN - 8) / len(picked)
    offsets = _MARGIN + slot * (np.arange(len(picked)) + 0.5)
    outlines: tuple[list[Array], list[Array]] = ([], [])
    means: tuple[list[Array], list[Array]] = ([], [])
    for gene, (x, y) in zip(shown, corners, strict=True):
        column = data.values[:, data.genes.index(gene)]
        samples = ([column[rows] for rows in members], list(simulated[gene][picked]))
        edges = _bin_edges(np.concatenate(samples[0]), np.concatenate(samples[1]), data.counted)
        levels = y + 18 + np.linspace(_PLOT, 0, len(edges))
        counts = np.array([[_shares(sample, edges) for sample in own] for own in samples])
        # Square roots, or the many zeros would hide all the rest.
        lengths = np.sqrt(counts / counts.max(axis=(0, 2), keepdims=True)) * min(0.46 * slot, 20)
        for side, own in enumerate(samples):
            outlines[side].extend(_histograms((2 * side - 1) * lengths[side], levels, x + offsets))
            heights = np.interp([sample.mean() for sample in own], edges, levels)
            means[side].append(np.c_[x + offsets, heights])
        _label(canvas, gene, table.loc[gene], x, y, width)
        _value_ticks(canvas, data, edges, levels, x + _MARGIN - 2)
    canvas.polygons(outlines[0], style.GREY, gid="observed")
    canvas.polygons(outlines[1], style.MODEL, gid="simulated")
    canvas.lines(means[1], "#a86a00", 1)
    across, down = np.concatenate(means[0]).T
    canvas.dots(across, down, style.INK, size=3.2)
    _time_ticks(canvas, times[picked], corners, offsets, slot)
    canvas.key(
        [
            ("observed (left)", style.GREY, "s"),
            ("its mean", style.INK, "."),
            ("simulated (right); line: its mean", style.MODEL, "s"),
        ]
    )
    return canvas.figure


def _bin_edges(observed: Array, simulated: Array, counted: bool) -> Array:
    """A bin for zero, then bins that widen geometrically up to all but the highest cells."""
    top = max(float(np.quantile(observed, 0.995)), float(np.quantile(simulated, 0.99)))
    if counted:
        return np.unique(np.geomspace(1, max(top, 3) + 2, _BINS + 1).round()) - 1.5
    detected = observed[observed > 0]
    low = float(np.quantile(detected, 0.02)) if detected.size else 1.0
    return np.r_[-low / 2, np.geomspace(low / 2, max(top, 2 * low), _BINS)]


def _shares(sample: Array, edges: Array) -> Array:
    bins = np.searchsorted(np.r_[0, edges[2:-1]], sample)  # The lowest is for zeros alone.
    return np.bincount(bins, minlength=len(edges) - 1) / len(sample)


def _histograms(lengths: Array, levels: Array, centres: Array) -> list[Array]:
    """The outline of each time's bars, whose `lengths` are (times, bins)."""
    outlines = []
    for own, centre in zip(lengths, centres, strict=True):
        first, last = np.flatnonzero(own)[[0, -1]]
        x = centre + np.r_[0, np.repeat(own[first : last + 1], 2), 0]
        outlines.append(np.c_[x, np.repeat(levels[first : last + 2], 2)].round(1))
    return outlines


def _label(canvas: Canvas, gene: str, row: pd.Series, x: float, y: float, width: float) -> None:
    canvas.text(x + _MARGIN, y + 8, style.short(gene), 8.5, weight="bold")
    roomy = style.text_width(style.short(gene) + row["status"], 8.5) < width - _MARGIN - 30
    status = f"{row['status']}, " if roomy and row["status"] != "regulated" else ""
    canvas.note(x + width - 8, y + 8, f"{status}{row['fit_distance']:.2f}", "right")


def _value_ticks(canvas: Canvas, data: TimeCourse, edges: Array, levels: Array, x: float) -> None:
    """Zero, and a round value near the top, in the data's own units."""
    power = 10 ** np.floor(np.log10(edges[-1]))
    high = power * max(step for step in (1, 2, 3, 5) if step * power <= edges[-1])
    for value, label in zip((0, high), data.units.from_linear([0, high]), strict=True):
        text = (
            "none"
            if label and not value
            else "Ct " * (data.units.scale == "ct") + style.number(label, 2)
        )
        canvas.note(x, float(np.interp(value, edges, levels)), text, "right", 7)


def _time_ticks(
    canvas: Canvas, times: Array, corners: list[tuple[float, float]], offsets: Array, slot: float
) -> None:
    labels = [style.number(time) for time in times]
    longest = max(style.text_width(label, 7) for label in labels)
    every = max(int(np.ceil(longest / slot)), -(-len(corners) * len(times) // _MOST_TIME_LABELS))
    for x, y in corners:
        for label, offset in list(zip(labels, offsets, strict=True))[::every]:
            canvas.note(x + offset, y + _PLOT + 26, label, "center", 7)
