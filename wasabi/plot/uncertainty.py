"""How sure a snapshot's logic and parameters are."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from wasabi.arrays import Array
from wasabi.plot import style
from wasabi.plot.genes import Genes, by_confidence, choose, require
from wasabi.plot.panels import WIDTH, GivenAxes, key, margin, message, name_rows, panels, title

if TYPE_CHECKING:
    from wasabi.snapshot.result import SnapshotResult

MOST_GENES = 48
_MODELS, _ROW = 4, 15.0
_MEANINGS = {
    "alpha": "Production (alpha)",
    "lambda": "Decay (lambda)",
    "kappa": "Threshold (kappa)",
    "h": "Steepness (h)",
}


def _modelled(result: SnapshotResult, genes: Genes) -> list[str]:
    require(result, "snapshot")
    modelled = {*result.models["target"]}
    ranked = (gene for gene in by_confidence(result) if gene in modelled)
    return sorted(modelled.intersection(choose(result, genes, ranked, MOST_GENES)))


def models(result: SnapshotResult, *, genes: Genes = None, ax: GivenAxes = None) -> Figure:
    """The probabilities of the four likeliest logics of the `genes` named, or else of up to 48."""
    if not (shown := _modelled(result, genes)):
        return message(ax, "These genes never vary, so they have no model.")
    legend = [key("the best logic, or tied with it", style.BLUE), key("less likely", style.GREY)]
    size = WIDTH / 3, 28 + _ROW * _MODELS
    figure, every = panels(ax, len(shown), *size, legend, left=8, right=218, bottom=6)
    for gene, axes in zip(shown, every, strict=True):
        top = result.models[result.models["target"] == gene].head(_MODELS)
        colours = np.where(top["tied"] | (top["rank"] == 1), style.BLUE, style.GREY)
        axes.barh(range(len(top)), 1, 0.6, color=style.WASH)
        axes.barh(range(len(top)), top["probability"], 0.6, color=colours)
        for row, model in enumerate(top.itertuples()):
            label = f"{model.probability:.2f}  {style.short(model.logic, 40)}"
            axes.text(1.1, row, label, size=7.5, va="center", **style.LITERAL)
        axes.set(xlim=(0, 1), ylim=(_MODELS - 0.5, -0.5))
        axes.set_axis_off()
        title(axes, gene)
    return figure


def posteriors(result: SnapshotResult, *, genes: Genes = None, ax: GivenAxes = None) -> Figure:
    """The best network's parameters on logarithmic scales: posterior, estimate and 95% interval.

    Shows those of the `genes` named, or else of up to 48.
    """
    if not (shown := _modelled(result, genes)):
        return message(ax, "These genes never vary, so they have no parameters.")
    keys = ["target", "regulator", "parameter"]
    places = result.diagnostics[keys].fillna("").assign(column=range(len(result.diagnostics)))
    table = result.parameters.fillna({"regulator": ""}).merge(places, on=keys)
    table = table[table["target"].isin(shown)].sort_values(keys)
    table["label"] = [
        f"{style.short(a, 9)} on {style.short(b, 9)}" if a else style.short(b)
        for a, b in zip(table["regulator"], table["target"], strict=True)
    ]
    blocks = {name: table[table["parameter"] == name] for name in _MEANINGS}
    blocks = {name: rows for name, rows in blocks.items() if len(rows)}
    longest = max(map(len, blocks.values()))
    legend = [key("estimate and 95% interval", style.INK, "o"), key("posterior", style.MODEL)]
    size, left = (WIDTH / 4, 42 + _ROW * longest), margin(table["label"])
    figure, every = panels(ax, len(blocks), *size, legend, left=left, bottom=20)
    for (name, rows), axes in zip(blocks.items(), every, strict=True):
        _intervals(axes, rows, result.draws)
        axes.set_ylim(longest - 0.5, -0.5)
        title(axes, _MEANINGS[name])
    return figure


def _intervals(axes: Axes, rows: pd.DataFrame, draws: Array) -> None:
    violins, heights = [], range(len(rows))
    for y, column in enumerate(rows["column"]):
        counts, edges = np.histogram(np.log(draws[:, column]), 15)
        x, half = np.exp((edges[1:] + edges[:-1]) / 2), 0.42 * counts / counts.max()
        violins.append(np.r_[np.c_[x, y - half], np.c_[x, y + half][::-1]])
    axes.add_collection(PolyCollection(violins, facecolors=style.MODEL))
    axes.hlines(heights, rows["low"], rows["high"], style.INK, linewidth=0.9)
    axes.plot(rows["estimate"], heights, ".", color=style.INK)
    low, high = rows["low"].min() / 1.5, rows["high"].max() * 1.5
    axes.set(xscale="log", xlim=(low, high))
    steps = (1, 2, 5) if high < 20 * low else (1,)
    axes.xaxis.set(major_locator=LogLocator(subs=steps, numticks=4), minor_locator=NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: style.number(value)))
    axes.grid(axis="x", color=style.RULE, linewidth=0.6)
    axes.set_axisbelow(True)
    name_rows(axes, rows["label"].tolist(), 7.5)
