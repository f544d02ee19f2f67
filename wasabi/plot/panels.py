"""The Axes that a plot draws on: the user's own, or those of a new figure."""

import io
from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.typing import LineStyleType

from wasabi.errors import InputError
from wasabi.plot.style import GREY, LITERAL, MUTED, PAPER, short, text_width

WIDTH = 810.0  # points; fills the page, and a landscape sheet of A4
POINTS = 72  # per inch

type GivenAxes = Axes | Iterable[Axes] | None


class _NotebookFigure(Figure):
    """A figure that a notebook displays even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def panels(
    ax: GivenAxes,
    count: int,
    width: float,
    height: float,
    legend: Sequence[Artist] = (),
    *,
    left: float = 44,
    right: float = 10,
    top: float = 22,
    bottom: float = 34,
) -> tuple[Figure, list[Axes]]:
    """The figure and `count` Axes; new ones are `width` by `height` points, margins included.

    The margins are fixed because a layout engine would draw every panel three times.
    """
    if ax is not None:
        axes = list(np.ravel(np.array(ax, object)))
        if len(axes) != count or not all(isinstance(each, Axes) for each in axes):
            raise InputError(f"This plot has {count} panels: give that many Axes, or no ax=.")
        if legend:
            _literal(axes[0].legend(handles=legend, fontsize="small").get_texts())
        return cast(Figure, axes[0].figure.figure), axes
    across = max(1, min(count, int(WIDTH // width)))
    rows, total = -(-count // across), max(across * width, 420)
    entry = max((36 + text_width(str(each.get_label()), 7) for each in legend), default=1)
    columns = max(1, int(total // entry))
    tall = rows * height + (10 + 14 * -(-len(legend) // columns) if legend else 0)
    figure = _NotebookFigure((total / POINTS, tall / POINTS), facecolor=PAPER)
    figure.set_layout_engine("none")
    axes = []
    for row, column in (divmod(number, across) for number in range(count)):
        x, y = column * width + left, (rows - 1 - row) * height + bottom
        box = x / total, y / tall, (width - left - right) / total, (height - top - bottom) / tall
        axes.append(_plain(figure.add_axes(box)))
    if legend:
        key = figure.legend(
            handles=legend, loc="upper left", ncols=columns, frameon=False, fontsize=8
        )
        _literal(key.get_texts())
    return figure, axes


def _plain(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set(color=GREY, linewidth=0.6)
    axes.tick_params(labelsize=7.5, length=2.5, color=GREY, labelcolor=MUTED, pad=2)
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set(size=8, color=MUTED, **LITERAL)
    return axes


def _literal(texts: Iterable[Artist]) -> None:
    for text in texts:
        text.set(**LITERAL)


def colour_bar(axes: Axes, colours: ScalarMappable, label: str) -> None:
    """In the margin on the right, so that the panel keeps its size."""
    bar = axes.figure.colorbar(colours, _plain(axes.inset_axes((1.02, 0.2, 0.03, 0.6))))
    bar.set_label(label)


def key(label: str, colour: str, marker: str = "s", dashes: LineStyleType = "none") -> Line2D:
    """An entry of a legend."""
    return Line2D([], [], label=label, color=colour, marker=marker, linestyle=dashes, markersize=6)


def title(axes: Axes, name: str, remark: str = "") -> None:
    # A given height spares matplotlib a search for it, which measures every tick.
    axes.set_title(short(name, 32), loc="left", y=1, size=8.5, weight="bold", **LITERAL)
    axes.set_title(remark, loc="right", y=1, size=7.5, color=MUTED, **LITERAL)


def name_rows(axes: Axes, names: Sequence[str], size: float = 8) -> None:
    """Label y = 0, 1, ... from the top down."""
    axes.set_yticks(range(len(names)), names, size=size, **LITERAL)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def margin(names: Iterable[str]) -> float:
    """The room that these labels need, in points."""
    return 12 + max(text_width(name, 8) for name in names)


def message(ax: GivenAxes, text: str) -> Figure:
    """What stands in for a plot that has nothing to show."""
    count = 1 if ax is None else np.size(np.array(ax, object))
    figure, axes = panels(ax, count, text_width(text, 9) + 20, 32, left=8, top=4, bottom=4)
    axes[0].text(0, 0.5, text, size=9, color=MUTED, va="center", transform=axes[0].transAxes)
    axes[0].set_axis_off()
    return figure
