"""The diffusion map of a snapshot."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wasabi.data.names import match_name
from wasabi.plot import clouds, style
from wasabi.plot.genes import require
from wasabi.plot.panels import WIDTH, GivenAxes, colour_bar, key, message, panels

if TYPE_CHECKING:
    from wasabi.snapshot.result import SnapshotResult

MOST_CELLS = 4000
_MOST_LABELS = 20
_AXIS = "diffusion component "


def embedding(result: SnapshotResult, *, colour: str | None = None, ax: GivenAxes = None) -> Figure:
    """Up to 4000 cells on the first diffusion components, by pseudotime and by branch.

    With `colour`, one panel: by "pseudotime", "branch", an annotation or a gene.
    """
    require(result, "snapshot")
    cells, branches = drawn_cells(result), result.best.graph["branches"]
    if len(cells) == 0 or len(names := components(cells)) < 2:
        return message(ax, "There is no diffusion map with two components to draw.")
    across, *others = names
    if colour is None:
        second = "branch" if len(branches) > 1 else "pseudotime"
        views = list(dict.fromkeys([(others[0], "pseudotime"), *((up, second) for up in others)]))
    else:
        known = ["pseudotime", "branch", *result.data.annotations, *result.data.genes]
        views = [(others[0], match_name(colour, known, "annotation or gene"))]
    columns = {by: _column(result, cells, by) for _, by in views}
    legend = [key("start", style.INK, "*")]
    for column in columns.values():
        if isinstance(column.dtype, pd.CategoricalDtype):
            rest = "on several branches" if column.isna().any() else None
            legend += clouds.legend(column.cat.categories.tolist(), rest)
    width = WIDTH / 3 if len(views) > 1 else WIDTH / 2
    figure, every = panels(ax, len(views), width, 260, legend, left=22, right=44, bottom=22)
    size, start = 4.5 if len(cells) < 1000 else 3.0, cells.iloc[cells["pseudotime"].argmin()]
    for axes, (up, by) in zip(every, views, strict=True):
        column, places = columns[by], cells[[across, up]].to_numpy()
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes, labels = column.cat.codes.to_numpy(), column.cat.categories.tolist()
            clouds.cloud(axes, places, codes, labels, size, 0.8)
        else:
            dots = axes.scatter(cells[across], cells[up], size**2, column, lw=0, rasterized=True)
            colour_bar(axes, dots, by)
        axes.plot(start[across], start[up], "*", ms=13, mfc=style.PAPER, mec=style.INK)
        clouds.frame(axes, places, (_AXIS + across[-1], _AXIS + up[-1]))
    return figure


def drawn_cells(result: SnapshotResult) -> pd.DataFrame:
    """Rows of `result.cells`, indexed by position: the ordered cells, or a random sample."""
    cells = result.cells.reset_index(drop=True).dropna(subset="pseudotime")
    return cells.sample(min(len(cells), MOST_CELLS), random_state=np.random.default_rng(0))


def _column(result: SnapshotResult, cells: pd.DataFrame, name: str) -> pd.Series:
    data, branches = result.data, result.best.graph["branches"]
    if name in data.annotations:
        return colouring(data.annotations[name].iloc[cells.index], cells)
    if name == "branch":
        return pd.Series(pd.Categorical.from_codes(clouds.committed(cells, branches), branches))
    if name == "pseudotime":
        return cells[name]
    return pd.Series(result.levels[cells.index, data.genes.index(name)])


def colouring(texts: pd.Series, cells: pd.DataFrame) -> pd.Series:
    """An annotation as numbers if it has many, or else as labels in their order of pseudotime."""
    numbers = pd.to_numeric(texts, errors="coerce")
    if numbers.nunique() > _MOST_LABELS:
        return numbers.astype(float)
    common = texts.value_counts().index[:_MOST_LABELS]
    texts = texts.astype(str).where(texts.isin(common), "(all others)")
    order = cells["pseudotime"].groupby(texts.to_numpy()).median().sort_values(kind="stable")
    return texts.astype(pd.CategoricalDtype(order.index))


def components(cells: pd.DataFrame) -> list[str]:
    """Those to draw: not one that only sets a few stray cells apart, if two others are left."""
    every = cells.filter(regex=r"^DC\d$")
    bulk = (every.quantile(0.95) - every.quantile(0.05)) / (every.max() - every.min())
    useful = list(every.columns[bulk > 0.1])
    return useful if len(useful) >= 2 else list(every)
