"""A prediction: genes and cell types over time, and where the cells move."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from wasabi.arrays import Array
from wasabi.checks.predicted import real_means, real_shares
from wasabi.checks.projection import Projection
from wasabi.errors import InputError
from wasabi.loading import AnyResult
from wasabi.plot import clouds, style
from wasabi.plot.genes import Genes, named
from wasabi.plot.panels import WIDTH, GivenAxes, key, message, panels, title
from wasabi.prediction.effects import Prediction

MOST_PANELS = 12
_BINS, _FEWEST_CELLS = 14, 15  # along each side of the map, and behind one arrow
_MOST_MAGNIFIED = 5
_SCALES = {"ct": "mean Ct", "log2": "mean log2", "log1p": "mean log1p"}


def courses(prediction: Prediction, *, genes: Genes = None, ax: GivenAxes = None) -> Figure:
    """Mean expression with and without the perturbation; the band holds 95% of the networks.

    A panel for each of the `genes` named, or else for the 12 that move most.
    """
    table = _checked(prediction).effects.set_index("gene")
    shown = named(genes, table.index.unique(), "gene") or prediction.largest["gene"][:MOST_PANELS]
    if not len(shown):
        return message(ax, "No gene moves by more than 5% of its level.")
    figure, every = _compared(prediction, table, list(shown), real_means(prediction), ax)
    scale = prediction.result.data.units.scale if prediction.result else ""
    for axes in every:
        axes.set_ylabel(_SCALES.get(scale, "mean expression"))
        if scale == "ct":  # More expression stays up.
            axes.invert_yaxis()
        else:
            axes.set_ylim(bottom=min(0, axes.dataLim.y0))
    return figure


def fates(
    prediction: Prediction, *, types: str | Iterable[str] | None = None, ax: GivenAxes = None
) -> Figure:
    """The share of each cell type with and without the perturbation, with its 95% interval.

    A panel for each of the `types` named, or else for the 12 that change most.
    """
    table = _checked(prediction).fates.set_index("group")
    present = table.groupby("group")[["baseline", "perturbed"]].max().max(axis=1) >= 0.01
    sizes = table["effect"].abs().groupby("group").max()[present]
    largest = sizes.sort_values(ascending=False, kind="stable").index[:MOST_PANELS]
    shown = named(types, table.index.unique(), "cell type") or list(largest)
    figure, every = _compared(prediction, table, shown, real_shares(prediction), ax)
    for axes in every:
        axes.set(ylabel="share of cells", ylim=(0, min(1.02, max(0.1, axes.get_ylim()[1]))))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))  # whole percentages
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return figure


def _compared(
    prediction: Prediction, table: pd.DataFrame, names: list[str], real: pd.DataFrame, ax: GivenAxes
) -> tuple[Figure, list[Axes]]:
    """A panel per name; `real` has a row per time and a column per name, or is empty."""
    legend = [
        key("unperturbed", style.MUTED, "", "dashed"),
        key("perturbed, with its 95% interval", style.VERMILION, "", "solid"),
        *[key("real unperturbed cells", style.INK, ".")] * (not real.empty),
    ]
    figure, every = panels(
        ax, len(names), WIDTH / (3 if len(names) in (1, 2, 3, 5, 6) else 4), 150, legend
    )
    for name, axes in zip(names, every, strict=True):
        rows = table.loc[[name]]
        times = rows["time"].to_numpy()
        if single := len(times) == 1:  # A level, drawn as a short bar.
            rows, times = rows.iloc[[0, 0]], times + np.array([-0.5, 0.5])
        band = rows["perturbed_low"], rows["perturbed_high"]
        axes.fill_between(times, *band, color=style.VERMILION, alpha=0.18, linewidth=0)
        axes.plot(times, rows["baseline"], color=style.MUTED, linestyle="dashed", zorder=3)
        axes.plot(times, rows["perturbed"], color=style.VERMILION)
        if name in real:
            seen = real[name].loc[times[0] : times[-1]]
            axes.plot(seen.index, seen, ".", color=style.INK, zorder=4)
        axes.locator_params(nbins=4)
        if single:
            axes.set_xticks([])
        else:
            axes.set_xlabel(time_label(prediction.result))
        title(axes, name)
    return figure, every


def shift(prediction: Prediction, *, ax: Axes | None = None) -> Figure:
    """The real cells by type, and arrows from where simulated cells are to where they would be.

    Cells lie on their own embedding, or else on their first two principal components. The
    perturbed genes are held as they were, so that only their consequences move a cell.
    """
    if (result := _checked(prediction).result) is None:
        raise InputError("The map needs real cells: predict from a result, not a bare network.")
    types, data = prediction.types, result.data
    projection = Projection(data)
    columns = pd.Index(prediction.cells.genes).get_indexer(data.genes)
    before, after = (c.values[:, columns] for c in (prediction.baseline_cells, prediction.cells))
    after = np.where(np.isin(data.genes, prediction.perturbed_genes), before, after)
    tails, moves = _arrows(projection.place(before), projection.place(after), projection.real)
    names = types.names[:-1]
    figure, (axes,) = panels(ax, 1, 520, 380, clouds.legend(names, None), left=22, bottom=22)
    clouds.cloud(axes, projection.real, types.labels[projection.rows], names, 3.5, 0.5)
    clouds.frame(axes, projection.real, projection.labels)
    if not len(tails):
        title(axes, "No cells clearly move")
        return figure
    longest = np.abs(moves / np.ptp(projection.real, axis=0)).max() * _BINS
    factor = int(np.clip(1.5 / longest, 1, _MOST_MAGNIFIED))
    arrows = np.c_[tails, factor * moves].T
    axes.quiver(*arrows, color=style.INK, angles="xy", scale_units="xy", scale=1, width=0.004)
    title(axes, "Where the cells move", f"arrows magnified {factor} times" * (factor > 1))
    return figure


def _arrows(before: Array, after: Array, real: Array) -> tuple[Array, Array]:
    """In each square of a grid, the cells' mean place and mean move, if that is clear."""
    width = np.maximum(np.ptp(real, axis=0), 1e-9) / _BINS
    squares = list(((before - real.min(axis=0)) // width).T)
    moves = pd.DataFrame(after - before).groupby(squares)
    mean, error = moves.mean().to_numpy(), moves.sem().to_numpy()
    clear = (abs(mean) > np.maximum(2.5 * error, 0.03 * width)).any(axis=1)
    clear &= moves.size().to_numpy() >= _FEWEST_CELLS
    return pd.DataFrame(before).groupby(squares).mean().to_numpy()[clear], mean[clear]


def time_label(result: AnyResult | None) -> str:
    if result is None:
        return "time"
    return style.time_label(result.data) if result.kind == "time-course" else result.time_unit


def _checked(prediction: Prediction) -> Prediction:
    if not isinstance(prediction, Prediction):
        raise InputError("This plot is of a prediction, as from wasabi.predict.")
    return prediction
