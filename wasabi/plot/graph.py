"""The network."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import BoxStyle, Patch
from matplotlib.typing import ColorType

from wasabi.data import LIKELY
from wasabi.data.cells import STIMULUS
from wasabi.loading import AnyResult
from wasabi.plot import style
from wasabi.plot.genes import Genes, statuses
from wasabi.plot.layout import CROWDED, Layout, arrange
from wasabi.plot.panels import POINTS, WIDTH, key, panels
from wasabi.plot.routes import Lanes, Point, Spacing, route

_MARGIN, _TOP = 16.0, 30.0
STATUS_WORDS: dict[str, str] = {
    "partly explained": "partly explained",
    "uncertain": "regulator uncertain",
    "unexplained": "no regulator found",
    "flat": "no change over time",
    "constant": "never varies",
    "silent": "never detected",
}
# By status: the box's fill, outline and dashes, and the colour of the name.
_BOXES: dict[str, tuple[str, str, str, str]] = {
    STIMULUS: (style.INK, style.INK, "solid", style.PAPER),
    "regulated": ("#e3eef6", style.MUTED, "solid", style.INK),
    "partly explained": ("#e3eef6", style.INK, "dashed", style.INK),
    "uncertain": (style.PAPER, style.MUTED, "solid", style.INK),
    "unexplained": (style.PAPER, style.INK, "dashed", style.INK),
    "flat": ("#e4e7ea", "#e4e7ea", "solid", style.MUTED),
    "constant": (style.PAPER, style.RULE, "solid", style.MUTED),
    "silent": (style.PAPER, style.MUTED, "dotted", style.MUTED),
}


def network(
    result: AnyResult, *, cutoff: float = LIKELY, genes: Genes = None, ax: Axes | None = None
) -> Figure:
    """The edges that score above `cutoff`, with genes from left to right as they respond.

    Shows the `genes` named or else up to 150, those of the best edges, and up to 500 edges.
    """
    return draw(result, arrange(result, cutoff, genes), ax)


def draw(result: AnyResult, layout: Layout, ax: Axes | None = None) -> Figure:
    """The artists "edges", "boxes" and "name-N" follow the order of the layout's."""
    nodes = layout.nodes
    size = 10.0 if len(nodes) <= 25 else 9.0 if len(nodes) <= CROWDED else 8.0
    names = [style.short(gene) for gene in nodes]
    lanes = Lanes(layout)
    spacing = _spacing(layout, lanes, max(style.text_width(name, size) for name in names), size)
    width = max(2 * _MARGIN + spacing.column_pitch * len(layout.columns), 600)
    centres, shelf = _centres(layout, spacing, width)
    height = max(y for _, y in centres.values()) + 24
    status = statuses(result).reindex(nodes).fillna(STIMULUS).tolist()
    legend = _legend(status, stubs=STIMULUS in {*layout.edges["regulator"]} - {*centres})
    figure, (axes,) = panels(ax, 1, width, height, legend, left=0, right=0, top=0, bottom=0)
    axes.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
    axes.set_axis_off()
    # Names must shrink and grow with their boxes in the user's Axes.
    zoom = min(axes.bbox.width / width, axes.bbox.height / height) * POINTS / figure.dpi

    def write(
        x: float, y: float, text: str, size: float, color: str, gid: str | None = None
    ) -> None:
        font = {"size": zoom * size, "color": color, **style.LITERAL}
        axes.text(x, y + 0.36 * size, text, ha="center", gid=gid, **font)

    for label, start, end, y in _headings(layout, centres, spacing, result):
        write((start + end) / 2, y - 9, label, 8, style.MUTED)
        axes.plot([start, end], [y, y], color=style.GREY, linewidth=0.6)
    if layout.idle:
        axes.plot([_MARGIN, width - _MARGIN], [shelf, shelf], color=style.RULE, linewidth=0.6)
        write(width / 2, shelf + 11, "No likely edge", 8, style.MUTED)
    if paths := route(layout, lanes, centres, spacing):
        thin = 0.75 if len(paths) > 60 else 1
        colours, widths = zip(
            *map(_stroke, layout.edges["sign"], layout.edges["score"], strict=True), strict=True
        )
        lines = PathCollection(paths, facecolors="none", edgecolors=colours, joinstyle="miter")
        axes.add_collection(lines).set(gid="edges", linewidth=np.multiply(widths, thin * zoom))
    shape = BoxStyle.Round(pad=0, rounding_size=spacing.box_height / 4)
    wide, high = spacing.box_width, spacing.box_height
    shapes = [
        shape(x - wide / 2, y - high / 2, wide, high, 1) for x, y in map(centres.__getitem__, nodes)
    ]
    fills, outlines, dashes, inks = zip(*(_BOXES[own] for own in status), strict=True)
    boxes = PathCollection(shapes, facecolors=fills, edgecolors=outlines, linestyles=list(dashes))
    axes.add_collection(boxes).set(gid="boxes", linewidth=0.7 * zoom)
    for number, (gene, name, ink) in enumerate(zip(nodes, names, inks, strict=True)):
        write(*centres[gene], name, size, ink, f"name-{number}")
    return figure


def _spacing(layout: Layout, lanes: Lanes, longest: float, size: float) -> Spacing:
    box = max(longest + 8, 34)
    fitting = (WIDTH - 2 * _MARGIN) / max(len(layout.columns), 1)
    # Boxes grow with the arrowheads that they receive, and gaps with the lines that pass.
    heads = layout.edges["target"][layout.edges["score"] > LIKELY].value_counts().to_numpy()
    height = np.clip(5.0 * heads.max(initial=0), 2 * size, 3 * size)
    gap = np.clip(
        4.0 * (lanes.busiest + 1), 4 * size - 18, 40 if len(layout.nodes) <= CROWDED else 22
    )
    return Spacing(box, height, np.clip(fitting, box + 42, box + 100), height + gap)


def _centres(layout: Layout, spacing: Spacing, width: float) -> tuple[dict[str, Point], float]:
    """Each box's centre, and the height at which the shelf of idle genes begins."""
    height = spacing.row_pitch * max(map(len, layout.columns), default=0)
    centres = {
        gene: (
            width / 2 + spacing.column_pitch * (number - (len(layout.columns) - 1) / 2),
            _TOP + height / 2 + spacing.row_pitch * layout.rows[gene],
        )
        for number, column in enumerate(layout.columns)
        for gene in column
    }
    shelf, pitch = _TOP + height + 12, spacing.box_width + 8
    for number, gene in enumerate(layout.idle):
        row, place = divmod(number, int((width - 2 * _MARGIN) // pitch))
        centres[gene] = (
            _MARGIN + spacing.box_width / 2 + place * pitch,
            shelf + 32 + row * (spacing.box_height + 6),
        )
    return centres, shelf


def _headings(
    layout: Layout, centres: dict[str, Point], spacing: Spacing, result: AnyResult
) -> Iterator[tuple[str, float, float, float]]:
    """The text above each run of columns, and the ends and height of the line under it."""

    # Between two samples, the data cannot say when a gene responded.
    if result.kind == "time-course":
        stops, unit = np.union1d(result.data.sampling_times, [0.0]), result.data.time_unit
        pattern = f"{{}} {unit}" if unit else "time {}"
    else:
        stops, pattern = np.linspace(0, result.duration, 11), f"{result.time_unit} {{}}"

    def span(column: list[str]) -> str:
        if (times := layout.times[column].dropna()).empty:
            return "no clear time"
        first = np.clip(np.searchsorted(stops, times.min(), "right") - 1, 0, len(stops) - 2)
        last = np.clip(np.searchsorted(stops, times.max()), first + 1, len(stops) - 1)
        return pattern.format(" to ".join(style.number(stops[end]) for end in (first, last)))

    timed = layout.times.notna().any()
    columns = [column for column in layout.columns if timed and column != [STIMULUS]]
    half = spacing.column_pitch / 2 - 6
    for label, alike in groupby(columns, span):
        xs = [centres[column[0]][0] for column in alike]
        yield label, xs[0] - half, xs[-1] + half, _TOP - 10


def _stroke(sign: str, score: float) -> tuple[ColorType, float]:
    """The colour and width of an edge: thin and pale up to a score of one half, then bolder."""
    sureness = max(score - LIKELY, 0) / (1 - LIKELY)
    opacity = 0.6 + 0.4 * sureness if score > LIKELY else 0.2 + 0.4 * score
    return to_rgba(style.SIGN_COLOURS[sign], opacity), 0.8 + sureness


def _legend(status: list[str], stubs: bool) -> list[Artist]:
    entries: list[Artist] = [
        key("activates", style.BLUE, ">", "solid"),
        key("inhibits", style.VERMILION, "|", "solid"),
        key("paler: less sure", "#99c7e0", ">", "solid"),
        *[key("ring: the stimulus", style.BLUE, r"$\circ$")] * stubs,
    ]
    for own, label in STATUS_WORDS.items():
        if own in status:
            fill, outline, dashes, _ = _BOXES[own]
            entries.append(Patch(label=label, fc=fill, ec=outline, ls=dashes, lw=0.7))
    return entries
