"""Observed against simulated cells of a time course, as histograms back to back."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from wasabi.arrays import Array
from wasabi.data.cells import TimeCourse
from wasabi.model.clock import network_step
from wasabi.model.network import genes_of
from wasabi.model.simulation import follow
from wasabi.plot import style
from wasabi.plot.genes import Genes, choose
from wasabi.plot.panels import WIDTH, GivenAxes, key, panels, title

if TYPE_CHECKING:
    from wasabi.inference.result import TimeCourseResult

MOST_GENES, MOST_TIMES = 100, 16
_BINS = 14
_GENE_CELL_STEPS = 5e7  # about a tenth of a second of simulation


def draw(result: TimeCourseResult, genes: Genes, ax: GivenAxes) -> Figure:
    data, table = result.data, result.genes
    worst_first = table["fit_distance"].sort_values(ascending=False, kind="stable").index
    shown = choose(result, genes, worst_first, MOST_GENES)
    times = data.sampling_times
    picked = np.unique(np.linspace(0, len(times) - 1, MOST_TIMES).round().astype(int))
    steps = (times[-1] + result.best.graph["burn_in"]) / network_step(result.best)
    cells = int(np.clip(_GENE_CELL_STEPS / (len(table) * max(steps, 1)), 256, 1024))
    simulated = dict(zip(genes_of(result.best), follow(result.best, times, cells, 0), strict=True))
    members = [np.flatnonzero(data.time_index == index) for index in picked]
    legend = [
        key("observed (left)", style.GREY),
        key("its mean", style.INK, "."),
        key("simulated (right)", style.MODEL),
        key("its mean", style.MODEL_LINE, "", "solid"),
    ]
    width = WIDTH / min(4, WIDTH // (54 + 22 * len(picked)))
    figure, every = panels(ax, len(shown), width, 134, legend)
    for gene, axes in zip(shown, every, strict=True):
        column = data.values[:, data.genes.index(gene)]
        _mirror(axes, data, [column[rows] for rows in members], list(simulated[gene][picked]))
        axes.set_xticks(range(len(picked)), [style.number(time) for time in times[picked]])
        axes.set(xlim=(-0.5, len(picked) - 0.5), xlabel="time")
        title(axes, gene, f"{table.loc[gene, 'fit_distance']:.2f}")
    return figure


def _mirror(axes: Axes, data: TimeCourse, observed: list[Array], simulated: list[Array]) -> None:
    """A pair of histograms at x = 0, 1, ..., on a y scale that gives all bins one height."""
    edges = _bin_edges(np.concatenate(observed), np.concatenate(simulated), data.counted)
    levels = np.arange(len(edges), dtype=float)
    scale = partial(np.interp, xp=edges, fp=levels), partial(np.interp, xp=levels, fp=edges)
    axes.set_yscale("function", functions=scale)
    axes.set_ylim(edges[0], edges[-1])
    counts = np.array([[_shares(sample, edges) for sample in own] for own in (observed, simulated)])
    # Square roots, or the many zeros would hide all the rest.
    left, right = 0.46 * np.sqrt(counts / counts.max(axis=(0, 2), keepdims=True))
    for name, lengths, colour in (
        ("observed", -left, style.GREY),
        ("simulated", right, style.MODEL),
    ):
        bars = PolyCollection(_histograms(lengths, edges), facecolors=colour, label=name)
        axes.add_collection(bars, autolim=False)
    axes.plot([sample.mean() for sample in simulated], color=style.MODEL_LINE, linewidth=1)
    axes.plot([sample.mean() for sample in observed], ".", color=style.INK, markersize=4)
    _value_ticks(axes, data, edges[-1])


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


def _histograms(lengths: Array, levels: Array) -> list[Array]:
    """The outline of each time's bars, whose `lengths` are (times, bins)."""
    outlines = []
    for centre, own in enumerate(lengths):
        first, last = np.flatnonzero(own)[[0, -1]]
        x = centre + np.r_[0, np.repeat(own[first : last + 1], 2), 0]
        outlines.append(np.c_[x, np.repeat(levels[first : last + 2], 2)])
    return outlines


def _value_ticks(axes: Axes, data: TimeCourse, top: float) -> None:
    """Zero, and a round value near the top, in the data's own units."""
    power = 10 ** np.floor(np.log10(top))
    high = power * max(step for step in (1, 2, 3, 5) if step * power <= top)
    nothing, much = data.units.from_linear([0, high])
    prefix = "Ct " * (data.units.scale == "ct")
    axes.set_yticks([0, high], ["none" if nothing else "0", prefix + style.number(much, 2)])
