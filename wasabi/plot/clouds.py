"""A snapshot's cells as dots, each in the colour and shape of its branch."""

from __future__ import annotations

from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba_array
from matplotlib.markers import MarkerStyle
from numpy.typing import ArrayLike

from wasabi.plot import style
from wasabi.plot.canvas import Canvas

_COLOURS = (style.BLUE, style.AMBER, style.GREEN, "#cc79a7", "#56b4e9", style.VERMILION, "black")
_MARKERS = "o^sDv"
_DASHES = ("solid", (0, (4, 1.2)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)))
_COMMITTED = 0.75  # the share in one branch from which a cell is shown as its own


class Look(NamedTuple):
    colour: str
    marker: str
    dashes: Any


_SHARED = Look(style.GREY, "o", "solid")


def looks(branches: list[str]) -> dict[str, Look]:
    every = map(Look, cycle(_COLOURS), cycle(_MARKERS), cycle(_DASHES))
    return dict(zip(branches, every, strict=False))


def committed(cells: pd.DataFrame, branches: list[str]) -> np.ndarray:
    """Each cell's position in `branches`, or -1 if it is shared between several."""
    shares = cells[[f"on {name}" for name in branches]].to_numpy()
    return np.where(shares.max(axis=1) >= _COMMITTED, shares.argmax(axis=1), -1)


def cloud(
    canvas: Canvas,
    x: ArrayLike,
    y: ArrayLike,
    on: np.ndarray,
    branches: list[str],
    size: float,
    opacity: float,
) -> None:
    """Draw cells in the order given, so that no branch hides another; `on` is from `committed`."""
    every = [*looks(branches).values(), _SHARED]
    colours = to_rgba_array([look.colour for look in every], opacity)
    markers = [MarkerStyle(look.marker) for look in every]
    shapes = [marker.get_path().transformed(marker.get_transform()) for marker in markers]
    dots = canvas.dots(x, y, colours[on], size=size, rasterized=True)
    dots.set_paths([shapes[number] for number in on])


def legend(branches: list[str]) -> list[tuple[str, str, str]]:
    entries = [(style.short(name, 24), *look[:2]) for name, look in looks(branches).items()]
    return [*entries, ("on several branches", *_SHARED[:2])] if len(branches) > 1 else []
