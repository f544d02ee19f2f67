"""A figure that is one Axes, measured in points from its top left corner.

An Axes with ticks takes tens of milliseconds, so a hundred small panels are drawn on one canvas.
"""

from __future__ import annotations

import io
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure
from matplotlib.path import Path
from numpy.typing import ArrayLike

from wasabi.plot.style import INK, LITERAL, MUTED, PAPER, text_width

WIDTH = 810.0  # fills the page, and a landscape sheet of A4
_POINTS = 72  # per inch


class Picture(Figure):
    """A figure that a notebook displays even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


class Canvas:
    """Later marks lie over earlier ones."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self.figure = Picture((width / _POINTS, height / _POINTS), facecolor=PAPER)
        self.figure.set_layout_engine("none")
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        self.axes.set_axis_off()

    def text(
        self, x: float, y: float, text: str, size: float = 8, ha: str = "left", **style: Any
    ) -> None:
        """Write `text` literally, with the middle of its capitals at `y`."""
        offset = 0.36 * size
        x, y = (x + offset, y) if style.get("rotation") else (x, y + offset)
        style = {"color": INK, "rotation_mode": "anchor", "zorder": 2, **LITERAL, **style}
        self.axes.text(x, y, text, size=size, ha=ha, **style)

    def note(self, x: float, y: float, text: str, ha: str = "left", size: float = 7.5) -> None:
        """Ticks and other small print."""
        self.text(x, y, text, size, ha, color=MUTED)

    def lines(self, lines: Sequence[Any], colour: Any, width: Any = 0.6, **style: Any) -> None:
        self._add(LineCollection(lines, colors=colour, linewidths=width, **style))

    def paths(
        self, paths: Sequence[Path], fill: Any, edge: Any = "none", width: Any = 0, **style: Any
    ) -> None:
        self._add(
            PathCollection(paths, facecolors=fill, edgecolors=edge, linewidths=width, **style)
        )

    def polygons(self, outlines: Iterable[ArrayLike], fill: Any, **style: Any) -> None:
        """Shapes of one colour, as one path."""
        parts = [Path(np.asarray(outline, float)) for outline in outlines]
        if parts:
            self.paths([Path.make_compound_path(*parts)], fill, **style)

    def dots(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colour: Any,
        marker: str = "o",
        size: float = 5,
        **style: Any,
    ) -> PathCollection:
        """Markers `size` points across."""
        style = {"linewidths": 0, "zorder": 1, "clip_on": False} | style
        return self.axes.scatter(x, y, size**2, marker=marker, facecolors=colour, **style)

    def key(self, entries: Iterable[tuple[str, str, str]], x: float = 8, y: float = 10) -> None:
        """A legend from each entry's label, colour and marker, in lines 13 points apart."""
        start = x
        for label, colour, marker in entries:
            length = 24 + text_width(label, 8) * 0.9
            if x > start and x + length > self.width + 14:
                x, y = start, y + 13
            self.dots([x + 4], [y], colour, marker, 6.5)
            self.note(x + 12, y, label, size=8)
            x += length

    def _add(self, collection: LineCollection | PathCollection) -> None:
        collection.set(zorder=1, clip_on=False)
        self.axes.add_collection(collection, autolim=False)


def message(text: str) -> Figure:
    """What stands in for a plot that has nothing to show."""
    canvas = Canvas(text_width(text, 9) + 16, 32)
    canvas.note(8, 16, text, size=9)
    return canvas.figure


def rectangle(x: float, y: float, width: float, height: float) -> list[tuple[float, float]]:
    return [(x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)]


def panels(
    count: int, width: float, height: float, top: float = 26, least: float = 420
) -> tuple[Canvas, list[tuple[float, float]]]:
    """A canvas for `count` panels below a legend, and each one's top left corner."""
    across = max(1, min(count, int(WIDTH // width)))
    canvas = Canvas(max(across * width, least), top + -(-count // across) * height)
    return canvas, [(n % across * width, top + n // across * height) for n in range(count)]
