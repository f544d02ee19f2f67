"""A panel of a canvas with scales of its own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from wasabi.plot.canvas import Canvas
from wasabi.plot.style import GREY, MUTED, number


@dataclass(frozen=True)
class Frame:
    """`box` is the left, top, width and height in points; the limits are in the data's units."""

    canvas: Canvas
    box: tuple[float, float, float, float]
    x_limits: tuple[float, float]
    y_limits: tuple[float, float]

    def x(self, values: ArrayLike) -> NDArray[np.float64]:
        """Positions on the canvas; values beyond the limits stay at the border."""
        left, _, width, _ = self.box
        return np.asarray(np.interp(np.asarray(values), self.x_limits, (left, left + width)))

    def y(self, values: ArrayLike) -> NDArray[np.float64]:
        _, top, _, height = self.box
        return np.asarray(np.interp(np.asarray(values), self.y_limits, (top + height, top)))

    def x_axis(self, label: str = "", ticks: int = 8, whole: bool = False) -> None:
        left, top, width, height = self.box
        y, values = top + height, _ticks(self.x_limits, ticks, whole)
        marks = [[(x, y), (x, y + 2.5)] for x in self.x(values)]
        self.canvas.lines([[(left, y), (left + width, y)], *marks], GREY)
        for value, x in zip(values, self.x(values), strict=True):
            self.canvas.note(x, y + 9, number(value, 5), "center")
        if label:
            self.canvas.note(left + width / 2, y + (23 if ticks else 10), label, "center", 8)

    def y_axis(self, label: str = "", ticks: int = 5) -> None:
        left, top, _, height = self.box
        values = _ticks(self.y_limits, ticks)
        marks = [[(left - 2.5, y), (left, y)] for y in self.y(values)]
        self.canvas.lines([[(left, top), (left, top + height)], *marks], GREY)
        for value, y in zip(values, self.y(values), strict=True):
            self.canvas.note(left - 5, y, number(value, 5), "right")
        if label:
            x = left - (40 if ticks else 10)
            self.canvas.text(x, top + height / 2, label, 8, "center", rotation=90, color=MUTED)


def limits(values: ArrayLike, margin: float = 0.04) -> tuple[float, float]:
    """A range a little wider than the values', and never empty."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    slack = margin * (high - low) or 0.5
    return low - slack, high + slack


def _ticks(ends: tuple[float, float], most: int, whole: bool = False) -> NDArray[np.float64]:
    if not most:
        return np.empty(0)
    locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1 if whole else 2)
    values = np.asarray(locator.tick_values(*ends))
    return values[(values >= ends[0]) & (values <= ends[1])]
