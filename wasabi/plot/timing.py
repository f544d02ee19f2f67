"""When each gene's promoter and protein change."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from wasabi.checks.observed import Observed
from wasabi.inference.result import TimeCourseResult
from wasabi.plot import style
from wasabi.plot.genes import Genes, by_confidence, choose, require
from wasabi.plot.panels import WIDTH, key, margin, message, name_rows, panels

MOST_GENES = 150
_ROW, _TICKS = 11.0, 10
_SHADES = LinearSegmentedColormap.from_list("level", ["#fafbfc", "#b4bec8"])


def waves(result: TimeCourseResult, *, genes: Genes = None, ax: Axes | None = None) -> Figure:
    """Each gene's waves, earliest first, over its mean expression shaded from lowest to highest.

    The sampling times are evenly spaced. Shows the `genes` named, or else up to 150 with a wave.
    """
    require(result, "time-course")
    moving = {*result.waves["gene"]}
    shown = choose(result, genes, (g for g in by_confidence(result) if g in moving), MOST_GENES)
    if not shown:
        return message(ax, "No gene changes over time by more than its sampling error.")
    first = result.waves.groupby("gene")[["promoter_time", "protein_time"]].min()
    order = first.reindex(sorted(shown)).sort_values(list(first)).index
    names = [style.short(gene) for gene in order]
    legend = [
        key("promoter turns up", style.BLUE, "^"),
        key("promoter turns down", style.VERMILION, "v"),
        key("protein follows", style.INK, "."),
        key("darker: more mRNA", "#b4bec8"),
    ]
    size = 0.8 * WIDTH, _ROW * len(order) + 48
    figure, (axes,) = panels(ax, 1, *size, legend, left=margin(names), top=14)

    observed = Observed(result)
    sampled = observed.cells[0] > 0
    times = observed.times[sampled]
    stops = np.union1d(times, [0.0])  # A wave can come before the first sample.
    places = np.arange(len(stops))
    means = observed.mean[0, sampled].T[[result.data.genes.index(gene) for gene in order]]
    span = np.ptp(means, axis=1, keepdims=True)
    scaled = (means - means.min(axis=1, keepdims=True)) / np.where(span > 0, span, 1)
    at = np.interp(np.linspace(0, places[-1], 200), places, stops)
    shades = [np.interp(at, times, row, left=np.nan) for row in scaled]
    extent = 0, places[-1], len(order) - 0.5, -0.5
    axes.imshow(shades, _SHADES, extent=extent, origin="upper", aspect="auto", interpolation="none")
    axes.hlines(np.arange(len(order)) + 0.5, 0, places[-1], style.PAPER, linewidth=1)

    own = result.waves[result.waves["gene"].isin(order)]
    y = order.get_indexer(own["gene"])
    start, end = (np.interp(own[name], stops, places) for name in ("promoter_time", "protein_time"))
    axes.hlines(y, start, end, style.INK, linewidth=0.6)
    axes.plot(end, y, ".", color=style.INK, clip_on=False)
    for sign, marker in (("+", "^"), ("-", "v")):
        which = (own["direction"] == sign).to_numpy()
        axes.plot(start[which], y[which], marker, color=style.SIGN_COLOURS[sign], clip_on=False)
    ticks = places[:: -(-len(stops) // _TICKS)]
    axes.set_xticks(ticks, [style.number(time) for time in stops[ticks]])
    axes.set_xlabel(style.time_label(result.data))
    axes.tick_params(labeltop=True)  # The plot can be tall.
    name_rows(axes, names)
    return figure
