"""Cells as dots, each in the colour and shape of its branch or type."""

from collections.abc import Iterable
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.typing import LineStyleType
from numpy.typing import ArrayLike

from wasabi.arrays import Array, Indices
from wasabi.plot import style
from wasabi.plot.panels import key

COLOURS = (
    style.BLUE,
    style.AMBER,
    style.GREEN,
    "#cc79a7",
    "#56b4e9",
    style.VERMILION,
    "black",
    "#999933",
    "#882255",
    "#44aa99",
    "#332288",
)
_MARKERS = "o^sDv"
_DASHES: tuple[LineStyleType, ...] = ("solid", "dashed", "dotted", "dashdot")
_COMMITTED = 0.75  # the share in one branch from which a cell is shown as its own


class Look(NamedTuple):
    colour: str
    marker: str
    dashes: LineStyleType


_SHARED = Look(style.GREY, "o", "solid")


def looks(names: Iterable[str]) -> dict[str, Look]:
    every = map(Look, cycle(COLOURS), cycle(_MARKERS), cycle(_DASHES))
    return dict(zip(names, every, strict=False))


def committed(cells: pd.DataFrame, branches: list[str]) -> Indices:
    """Each cell's position in `branches`, or -1 if it is shared between several."""
    shares = cells[[f"on {name}" for name in branches]].to_numpy()
    return np.where(shares.max(axis=1) >= _COMMITTED, shares.argmax(axis=1), -1)


def cloud(
    axes: Axes, xy: ArrayLike, codes: Indices, names: list[str], size: float, opacity: float
) -> None:
    """Draw cells in the order given, so that no group hides another; code -1 is grey."""
    every = [*looks(names).values(), _SHARED]
    colours = to_rgba_array([look.colour for look in every], opacity)
    markers = [MarkerStyle(look.marker) for look in every]
    shapes = [marker.get_path().transformed(marker.get_transform()) for marker in markers]
    x, y = np.asarray(xy).T
    dots = axes.scatter(x, y, size**2, colours[codes], linewidths=0, rasterized=True)
    dots.set_paths([shapes[code] for code in codes])


def frame(axes: Axes, places: Array, labels: tuple[str, str]) -> None:
    """Fit the view to `places` (cells, 2), whose coordinates mean nothing and so get no ticks."""
    axes.update_datalim(places)
    axes.autoscale_view()
    axes.set(xticks=[], yticks=[], xlabel=labels[0], ylabel=labels[1])


def legend(names: list[str], rest: str | None = "on several branches") -> list[Line2D]:
    entries = [key(style.short(name, 24), *look[:2]) for name, look in looks(names).items()]
    return [] if len(names) < 2 else [*entries, key(rest, *_SHARED[:2])] if rest else entries
