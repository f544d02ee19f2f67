"""Whole cells and whole arms of a time course, real beside simulated."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wasabi.checks.projection import Projection
from wasabi.checks.simulated import FitCheck
from wasabi.inference.result import TimeCourseResult
from wasabi.plot import clouds, style
from wasabi.plot.genes import named, require
from wasabi.plot.panels import WIDTH, GivenAxes, colour_bar, key, message, panels, title

MOST_ARMS = 12
_MOST_CELLS, _MOST_PAIRS = 2500, 20_000
_NAMED = 3  # genes in each arm's panel


def cells(result: TimeCourseResult, *, ax: GivenAxes = None) -> Figure:
    """The control's cells, as many from the best network, and how genes vary together in both.

    Cells lie on their own embedding, or else on their first two principal components.
    """
    require(result, "time-course")
    return draw_cells(FitCheck(result), ax)


def draw_cells(check: FitCheck, ax: GivenAxes = None) -> Figure:
    data, random = check.result.data, np.random.default_rng(0)
    projection = Projection(data)
    own = np.flatnonzero(check.observed.arm_index[projection.rows] == 0)[:_MOST_CELLS]
    when = data.time_index[projection.rows[own]]
    # Each real cell has a simulated one of its time, and none is drawn twice.
    turn = pd.Series(when).groupby(when).cumcount().to_numpy()
    own, when, turn = (each[turn < check.simulated.shape[1]] for each in (own, when, turn))
    places = projection.real[own], projection.place(check.simulated[when, turn])
    figure, (*maps, last) = panels(ax, 3, WIDTH / 3, 250, left=40, right=34)
    for axes, xy, name in zip(maps, places, ("Your cells", "Simulated cells"), strict=True):
        dots = axes.scatter(
            xy[:, 0], xy[:, 1], 8, data.sampling_times[when], linewidths=0, rasterized=True
        )
        clouds.frame(axes, np.vstack(places), projection.labels)
        title(axes, name)
    if len(data.sampling_times) > 1:
        colour_bar(maps[0], dots, style.time_label(data))
    pairs = check.correlations
    pairs = pairs.iloc[random.permutation(len(pairs))[:_MOST_PAIRS]].sort_values("missed")
    colours = np.where(pairs["missed"], style.VERMILION, style.GREY)
    last.scatter(pairs["real"], pairs["simulated"], 6, colours, linewidths=0, rasterized=True)
    _diagonal(last, np.r_[pairs["real"], pairs["simulated"], -0.3, 0.3])
    last.set(xlabel="correlation in your cells", ylabel="in simulated cells")
    title(last, "Pairs of genes at one time")
    return figure


def arms(
    result: TimeCourseResult, *, arms: str | Iterable[str] | None = None, ax: GivenAxes = None
) -> Figure:
    """Each gene's measured response to an arm against the best network's, as log2 fold changes.

    A panel for each of the `arms` named, or else for the 12 with the largest responses.
    """
    require(result, "time-course")
    check = FitCheck(result)
    known = check.strongest_arms()
    labels = known[:MOST_ARMS] if arms is None else named(arms, known, "perturbed arm")
    return draw_arms(check, labels, ax)


def draw_arms(check: FitCheck, labels: list[str], ax: GivenAxes = None) -> Figure:
    if not labels:
        return message(ax, "These cells have no arm to compare with a control.")
    legend = [
        key("a gene that clearly responds", style.BLUE, "o"),
        key("within sampling error", style.GREY, "."),
    ]
    figure, every = panels(ax, len(labels), WIDTH / 4, 185, legend)
    for label, axes in zip(labels, every, strict=True):
        table = check.responses(label).sort_values("clear", kind="stable")
        clear = table["clear"]
        colours, sizes = np.where(clear, style.BLUE, style.GREY), np.where(clear, 14, 6)
        axes.scatter(table["measured"], table["fitted"], sizes, colours, linewidths=0)
        _diagonal(axes, np.r_[table["measured"], table["fitted"], -0.5, 0.5])
        _name_largest(axes, table[clear])
        axes.set(xlabel="measured log2 fold change", ylabel="fitted")
        title(axes, style.short(label), f"{clear.sum()} respond")
    return figure


def _diagonal(axes: Axes, values: np.ndarray) -> None:
    """Equal scales, with the line on which a perfect fit lies."""
    ends = values.min() - 0.06 * np.ptp(values), values.max() + 0.06 * np.ptp(values)
    axes.plot(ends, ends, color=style.MUTED, linewidth=0.6, zorder=0)
    axes.set(xlim=ends, ylim=ends)
    axes.locator_params(nbins=4)


def _name_largest(axes: Axes, table: pd.DataFrame) -> None:
    """Label the largest responses, except where one label would cover another."""
    low, high = axes.get_xlim()
    taken: list[tuple[float, float]] = []
    for gene in table["measured"].abs().sort_values(ascending=False).index:
        x, y = table.loc[gene, ["measured", "fitted"]]
        if len(taken) < _NAMED and all(abs(y - b) > 0.07 * (high - low) for _, b in taken):
            taken.append((x, y))
            shift, side = (-1, "right") if x > (low + high) / 2 else (1, "left")
            font = {"size": 7, "ha": side, "va": "bottom", **style.LITERAL}
            axes.annotate(style.short(gene), (x, y), (shift, 2), textcoords="offset points", **font)
