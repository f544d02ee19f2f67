"""The diffusion map of a snapshot."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wasabi.plot import clouds, style
from wasabi.plot.genes import require
from wasabi.plot.panels import WIDTH, GivenAxes, colour_bar, key, message, panels

if TYPE_CHECKING:
    from wasabi.snapshot.result import SnapshotResult

MOST_CELLS = 4000


def embedding(result: SnapshotResult, *, ax: GivenAxes = None) -> Figure:
    """Up to 4000 cells on the first diffusion components, by pseudotime and by branch."""
    require(result, "snapshot")
    cells = result.cells[result.cells["pseudotime"].notna()]
    components = _components(cells)
    if len(components) < 2:
        return message(ax, "There is no diffusion map with two components to draw.")
    start = cells.iloc[cells["pseudotime"].argmin()]
    cells = cells.sample(min(len(cells), MOST_CELLS), random_state=np.random.default_rng(0))
    branches = result.best.graph["branches"]
    across, *others = components
    forks = len(branches) > 1
    views = [(others[0], False), *((name, forks) for name in others[0 if forks else 1 :])]
    legend = [key("start", style.INK, "*"), *clouds.legend(branches)]
    figure, every = panels(ax, len(views), WIDTH / 3, 260, legend, left=22, right=44, bottom=22)
    size = 4.5 if len(cells) < 1000 else 3.0
    for axes, (up, by_branch) in zip(every, views, strict=True):
        if by_branch:
            on = clouds.committed(cells, branches)
            clouds.cloud(axes, cells[[across, up]], on, branches, size, 0.8)
        else:
            dots = axes.scatter(
                across, up, size**2, "pseudotime", data=cells, lw=0, rasterized=True
            )
            colour_bar(axes, dots, "pseudotime")
        axes.plot(start[across], start[up], "*", ms=13, mfc=style.PAPER, mec=style.INK)
        axes.set(xticks=[], xlabel=f"diffusion component {across[-1]}")
        axes.set(yticks=[], ylabel=f"diffusion component {up[-1]}")
    return figure


def _components(cells: pd.DataFrame) -> list[str]:
    """Those to draw: not one that only sets a few stray cells apart, if two others are left."""
    every = cells.filter(regex=r"^DC\d$")
    bulk = (every.quantile(0.95) - every.quantile(0.05)) / (every.max() - every.min())
    useful = list(every.columns[bulk > 0.1])
    return useful if len(useful) >= 2 else list(every)
