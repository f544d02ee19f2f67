"""The cells of a snapshot along pseudotime, with the best network's curves."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wasabi.plot import clouds, style
from wasabi.plot.genes import Genes, choose
from wasabi.plot.panels import WIDTH, GivenAxes, message, panels, title

if TYPE_CHECKING:
    from wasabi.snapshot.result import SnapshotResult

MOST_GENES = 48
_MOST_DOTS = 12_000  # in all panels together


def misfits(result: SnapshotResult) -> pd.Series:
    """By gene, worst first: the model's mean distance from the smoothed data, in the gene's sd."""
    curves = result.curves
    gaps = (curves["model"] - curves["emulator"]).abs().groupby(curves["gene"]).mean()
    spread = pd.Series(result.levels.std(axis=0), list(result.data.genes))
    return (gaps / spread[gaps.index]).sort_values(ascending=False, kind="stable")


def draw(result: SnapshotResult, genes: Genes, ax: GivenAxes, most: int = MOST_GENES) -> Figure:
    distances = misfits(result)
    shown = choose(result, genes, distances.index, most)
    if not shown:
        return message(ax, "No curve was fitted to these cells.")
    branches = result.best.graph["branches"]
    timed = np.flatnonzero(result.cells["pseudotime"].notna())
    rows = np.random.default_rng(0).permutation(timed)[: _MOST_DOTS // max(len(shown), 8)]
    cells = result.cells.iloc[rows]
    width, height = (WIDTH / 3, 170.0) if len(shown) <= 9 else (WIDTH / 4, 130.0)
    figure, every = panels(ax, len(shown), width, height, clouds.legend(branches))
    on, looks = clouds.committed(cells, branches), clouds.looks(branches)
    for gene, axes in zip(shown, every, strict=True):
        values = result.levels[rows, result.data.genes.index(gene)]
        clouds.cloud(axes, np.c_[cells["pseudotime"], values], on, branches, size=3, opacity=0.45)
        for branch, curve in result.curves[result.curves["gene"] == gene].groupby("branch"):
            line, look = (curve["time"], curve["model"]), looks[branch]
            axes.plot(*line, color=style.PAPER, linewidth=3, alpha=0.7)
            axes.plot(*line, color=look.colour, linewidth=1.6, linestyle=look.dashes, zorder=3)
        axes.set(xlim=(0, result.duration), xlabel=result.time_unit)
        axes.locator_params(nbins=3)
        title(axes, gene, f"{distances.get(gene, 0):.2f}")
    return figure
