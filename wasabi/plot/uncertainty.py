"""How sure a snapshot's logic and parameters are."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wasabi.plot import style
from wasabi.plot.canvas import WIDTH, Canvas, message, panels, rectangle
from wasabi.plot.genes import Genes, by_confidence, choose, require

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


def models(result: SnapshotResult, *, genes: Genes = None) -> Figure:
    """The probabilities of the four likeliest logics of the `genes` named, or else of up to 48."""
    if not (shown := _modelled(result, genes)):
        return message("These genes never vary, so they have no model.")
    width = WIDTH / 3
    canvas, corners = panels(len(shown), width, 28 + _ROW * _MODELS)
    ranked = result.models.groupby("target")
    bars: dict[bool, list[list[tuple[float, float]]]] = {True: [], False: []}
    tracks = []
    for gene, (x, y) in zip(shown, corners, strict=True):
        canvas.text(x + 8, y + 8, style.short(gene), 8.5, weight="bold")
        for row, model in enumerate(ranked.get_group(gene).head(_MODELS).itertuples()):
            middle, leads = y + 24 + row * _ROW, row == 0 or model.tied
            tracks.append(rectangle(x + 8, middle - 4.5, 44, 9))
            bars[bool(leads)].append(rectangle(x + 8, middle - 4.5, 44 * model.probability, 9))
            canvas.note(x + 74, middle, f"{model.probability:.2f}", "right")
            colour = style.INK if leads else style.MUTED
            canvas.text(x + 80, middle, style.short(model.logic, 40), 7.5, color=colour)
    canvas.polygons(tracks, style.WASH)
    canvas.polygons(bars[True], style.BLUE)
    canvas.polygons(bars[False], style.GREY)
    canvas.key(
        [
            ("the best logic, or tied with it", style.BLUE, "s"),
            ("clearly less likely", style.GREY, "s"),
        ]
    )
    return canvas.figure


def posteriors(result: SnapshotResult, *, genes: Genes = None) -> Figure:
    """The best network's parameters on logarithmic scales: posterior, estimate and 95% interval.

    Shows those of the `genes` named, or else of up to 48.
    """
    if not (shown := _modelled(result, genes)):
        return message("These genes never vary, so they have no parameters.")
    keys = ["target", "regulator", "parameter"]
    places = result.diagnostics[keys].fillna("").assign(column=range(len(result.diagnostics)))
    table = result.parameters.fillna({"regulator": ""}).merge(places, on=keys)
    table = table[table["target"].isin(shown)].sort_values(keys)
    blocks = [(name, table[table["parameter"] == name]) for name in _MEANINGS]
    blocks = [(name, rows) for name, rows in blocks if len(rows)]
    height = 42 + _ROW * max(len(rows) for _, rows in blocks)
    canvas, corners = panels(len(blocks), WIDTH / 4, height)
    for (name, rows), (x, y) in zip(blocks, corners, strict=True):
        _forest(canvas, _MEANINGS[name], rows, result.draws, x, y)
    canvas.key([("estimate and 95% interval", style.INK, "o"), ("posterior", style.MODEL, "s")])
    return canvas.figure


def _forest(
    canvas: Canvas, title: str, rows: pd.DataFrame, draws: np.ndarray, x: float, y: float
) -> None:
    labels = [
        f"{style.short(a, 9)} on {style.short(b, 9)}" if a else style.short(b)
        for a, b in zip(rows["regulator"], rows["target"], strict=True)
    ]
    left = x + min(12 + max(style.text_width(label, 7.5) for label in labels), 120)
    right, bottom = x + WIDTH / 4 - 14, y + 18 + _ROW * len(rows)
    ends = np.log10([rows["low"].min() / 1.3, rows["high"].max() * 1.3])

    def place(values: np.ndarray | pd.Series) -> np.ndarray:
        return np.interp(np.log10(values), ends, (left, right))

    canvas.text(x + 8, y + 6, title, 8.5, weight="bold")
    ticks = _log_ticks(*ends)
    canvas.lines([[(at, y + 18), (at, bottom)] for at in place(ticks)], style.RULE)
    for tick, at in zip(ticks, place(ticks), strict=True):
        canvas.note(at, bottom + 8, style.number(tick), "center")
    heights = y + 18 + _ROW * (np.arange(len(rows)) + 0.5)
    shapes = []
    for label, column, height in zip(labels, rows["column"], heights, strict=True):
        canvas.text(left - 5, height, label, 7.5, "right")
        counts, edges = np.histogram(place(draws[:, column]), 15)
        middles, half = (edges[1:] + edges[:-1]) / 2, 0.42 * _ROW * counts / counts.max()
        shapes.append(np.r_[np.c_[middles, height - half], np.c_[middles, height + half][::-1]])
    canvas.polygons(shapes, style.MODEL)
    intervals = zip(place(rows["low"]), place(rows["high"]), heights, strict=True)
    canvas.lines([[(low, at), (high, at)] for low, high, at in intervals], style.INK, 0.9)
    canvas.dots(place(rows["estimate"]), heights, style.INK, size=3.5)


def _log_ticks(low: float, high: float) -> np.ndarray:
    """At most four round values between two logarithms."""
    decades = 10.0 ** np.arange(np.floor(low), high)
    for steps in ([1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]):
        ticks = np.outer(decades, steps).ravel()
        ticks = ticks[(ticks >= 10**low) & (ticks <= 10**high)]
        if len(ticks) <= 4:
            return ticks
    return ticks[:: -(-len(ticks) // 3)]
