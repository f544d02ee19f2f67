"""The cells of a snapshot along pseudotime, with the best network's curves."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wasabi.plot import clouds, style
from wasabi.plot.canvas import WIDTH, panels
from wasabi.plot.frames import Frame, limits
from wasabi.plot.genes import Genes, choose

if TYPE_CHECKING:
    from wasabi.snapshot.result import SnapshotResult

MOST_GENES = 48
_MOST_DOTS = 12_000  # in all panels together


def misfits(result: SnapshotResult) -> pd.Series:
    """By gene, worst first: the model's mean distance from the smoothed data, in the gene's sd."""
    curves = result.curves
    gaps = (curves["model"] - curves["emulator"]).abs().groupby(curves["gene"]).mean()
    spread = pd.Series(result.data.values.std(axis=0), list(result.data.genes))
    return (gaps / spread[gaps.index]).sort_values(ascending=False, kind="stable")


def draw(result: SnapshotResult, genes: Genes) -> Figure:
    distances = misfits(result)
    shown = choose(result, genes, distances.index, MOST_GENES)
    branches = result.best.graph["branches"]
    timed = np.flatnonzero(result.cells["pseudotime"].notna())
    rows = np.random.default_rng(0).permutation(timed)[: _MOST_DOTS // max(len(shown), 8)]
    cells = result.cells.iloc[rows]
    width, height = (WIDTH / 3, 170.0) if len(shown) <= 9 else (WIDTH / 4, 130.0)
    canvas, corners = panels(len(shown), width, height, top=26 + 13 * (len(branches) // 5))
    curves = dict(list(result.curves.groupby("gene")))
    dots, lines = [], []
    for gene, (x, y) in zip(shown, corners, strict=True):
        values = result.data.values[rows, result.data.genes.index(gene)]
        own = curves.get(gene, result.curves.iloc[:0])
        box = (x + 40, y + 20, width - 52, height - 44)
        frame = Frame(canvas, box, (0, result.duration), limits(np.r_[values, own["model"]]))
        frame.x_axis(ticks=3)
        frame.y_axis(ticks=3)
        canvas.text(x + 40, y + 9, style.short(gene), 8.5, weight="bold")
        canvas.note(x + width - 12, y + 9, f"{distances.get(gene, 0):.2f}", "right")
        dots.append(np.c_[frame.x(cells["pseudotime"]), frame.y(values)])
        for branch, curve in own.groupby("branch", sort=False):
            lines.append((branch, np.c_[frame.x(curve["time"]), frame.y(curve["model"])]))
    on = np.tile(clouds.committed(cells, branches), len(shown))
    across, down = np.concatenate(dots).T
    clouds.cloud(canvas, across, down, on, branches, size=3, opacity=0.45)
    canvas.lines([line for _, line in lines], style.PAPER, 3, alpha=0.7)
    for branch, (colour, _, dashes) in clouds.looks(branches).items():
        canvas.lines(
            [line for name, line in lines if name == branch], colour, 1.6, linestyles=[dashes]
        )
    canvas.key(clouds.legend(branches))
    return canvas.figure
