"""The diffusion map of a snapshot."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from wasabi.plot import clouds, style
from wasabi.plot.canvas import WIDTH, Canvas, message
from wasabi.plot.frames import Frame, limits
from wasabi.plot.genes import require

if TYPE_CHECKING:
    from wasabi.snapshot.result import SnapshotResult

MOST_CELLS = 4000
_SIDE = WIDTH / 3 - 38


def embedding(result: SnapshotResult) -> Figure:
    """Up to 4000 cells on the first diffusion components, by pseudotime and by branch."""
    require(result, "snapshot")
    cells = result.cells[result.cells["pseudotime"].notna()]
    components = _components(cells)
    if len(components) < 2:
        return message("There is no diffusion map with two components to draw.")
    start = cells.iloc[[cells["pseudotime"].argmin()]]
    cells = cells.sample(min(len(cells), MOST_CELLS), random_state=np.random.default_rng(0))
    branches = result.best.graph["branches"]
    across, *others = components
    forks = len(branches) > 1
    views = [(others[0], False), *((name, forks) for name in others[0 if forks else 1 :])]
    top = 32 + 13 * (len(branches) // 4)
    canvas = Canvas(WIDTH / 3 * max(len(views), 2), top + _SIDE + 22)
    size = 4.5 if len(cells) < 1000 else 3.0
    for number, (name, by_branch) in enumerate(views):
        box = (24 + number * WIDTH / 3, top, _SIDE, _SIDE)
        frame = Frame(canvas, box, limits(cells[across]), limits(cells[name]))
        frame.x_axis(f"diffusion component {across[-1]}", ticks=0)
        frame.y_axis(f"diffusion component {name[-1]}", ticks=0)
        x, y = frame.x(cells[across]), frame.y(cells[name])
        if by_branch:
            clouds.cloud(canvas, x, y, clouds.committed(cells, branches), branches, size, 0.8)
        else:
            shades = colormaps["viridis"](cells["pseudotime"].to_numpy() / result.duration)
            canvas.dots(x, y, shades, size=size, rasterized=True)
        at = frame.x(start[across]), frame.y(start[name])
        canvas.dots(*at, style.PAPER, "*", 13, edgecolors=style.INK, linewidths=0.9)
    _time_key(canvas, result.duration)
    canvas.key([("start", style.INK, "*"), *clouds.legend(branches)], x=WIDTH / 3 + 20)
    return canvas.figure


def _components(cells: pd.DataFrame) -> list[str]:
    """Those to draw: not one that only sets a few stray cells apart, if two others are left."""
    every = cells.filter(regex=r"^DC\d$")
    bulk = (every.quantile(0.95) - every.quantile(0.05)) / (every.max() - every.min())
    useful = list(every.columns[bulk > 0.1])
    return useful if len(useful) >= 2 else list(every)


def _time_key(canvas: Canvas, duration: float) -> None:
    steps = np.linspace(0, 1, 16)
    canvas.note(94, 10, "pseudotime  0", "right", 8)
    canvas.dots(103 + 90 * steps, np.full(len(steps), 10), colormaps["viridis"](steps), "s", 6.5)
    canvas.note(202, 10, style.number(duration), size=8)
