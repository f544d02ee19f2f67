"""Observed against simulated cells of a time course, as histograms back to back."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from wasabi.arrays import Array
from wasabi.checks.simulated import FitCheck
from wasabi.data.cells import TimeCourse
from wasabi.plot import style
from wasabi.plot.genes import Genes, choose
from wasabi.plot.panels import WIDTH, GivenAxes, key, panels, title

MOST_GENES, MOST_TIMES = 100, 16
_BINS = 14


def draw(check: FitCheck, genes: Genes, ax: GivenAxes, most: int = MOST_GENES) -> Figure:
    result = check.result
    data, table = result.data, result.genes
    worst_first = table["fit_distance"].sort_values(ascending=False, kind="stable").index
    shown = choose(result, genes, worst_first, most)
    times = data.sampling_times
    sampled = np.flatnonzero(check.observed.cells[0])
    picked = sampled[np.unique(np.linspace(0, len(sampled) - 1, MOST_TIMES).round().astype(int))]
    legend = [
        key("observed (left)", style.GREY),
        key("its mean", style.INK, "."),
        key("simulated (right)", style.MODEL),
        key("its mean", style.MODEL_LINE, "", "solid"),
    ]
    width = WIDTH / min(4, WIDTH // (54 + 22 * len(picked)))
    figure, every = panels(ax, len(shown), width, 134, legend)
    for gene, axes in zip(shown, every, strict=True):
        column = data.genes.index(gene)
        observed = [data.values[check.rows[time], column] for time in picked]
        _mirror(axes, data, observed, list(check.simulated[picked, :, column]))
        axes.set(xlim=(-0.5, len(picked) - 0.5), xticks=[])
        if data.timed:
            axes.set_xticks(range(len(picked)), [style.number(time) for time in times[picked]])
            axes.set_xlabel(style.time_label(data))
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
    axes.plot(
        [sample.mean() for sample in simulated], color=style.MODEL_LINE, linewidth=1, marker="_"
    )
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
