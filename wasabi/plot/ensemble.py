"""The candidates of a time course: where they agree, and how well each fits."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from wasabi.data.cells import STIMULUS
from wasabi.inference.result import TimeCourseResult
from wasabi.plot import style
from wasabi.plot.genes import Genes, by_confidence, choose, require, response_times
from wasabi.plot.panels import WIDTH, key, margin, message, name_rows, panels

MOST_GENES = 100
_SIGNED = LinearSegmentedColormap.from_list("sign", [style.VERMILION, style.WASH, style.BLUE])
_YARDSTICKS = {
    "acceptance_threshold": "below this line: as good as the best, within chance",
    "unregulated_fit_distance": "the same genes without any edge",
}


def consensus(result: TimeCourseResult, *, genes: Genes = None, ax: Axes | None = None) -> Figure:
    """The share of candidates that have each edge, with genes in the order in which they respond.

    Shows the `genes` named or else up to 100, those of the best edges, without empty rows.
    """
    require(result, "time-course")
    shown = choose(result, genes, by_confidence(result), MOST_GENES)
    order = response_times(result)[sorted(shown)].sort_values(kind="stable").index.tolist()
    shares = result.consensus.loc[[STIMULUS, *order], order]
    shares = shares.loc[shares.any(axis=1), shares.any(axis=0)]
    if shares.empty:
        return message(ax, "No candidate has an edge among these genes.")
    among = result.edges[result.edges["target"].isin(order)]
    signs = among.pivot(index="regulator", columns="target", values="sign")
    signed = shares.mask(signs.reindex_like(shares) == "-", -shares).to_numpy()
    regulators, targets = ([style.short(gene) for gene in names] for names in shares.axes)
    left, top = margin(regulators) + 14, margin(targets) + 14
    pitch = float(np.clip((WIDTH - left - 10) / len(targets), 7.5, 24))
    legend = [
        key("+ activates", style.BLUE),
        key("\N{MINUS SIGN} inhibits", style.VERMILION),
        key("paler: in fewer candidates", "#bfdcec"),
    ]
    size = left + pitch * len(targets) + 10, top + pitch * len(regulators) + 16
    figure, (axes,) = panels(ax, 1, *size, legend, left=left, top=top, bottom=16)
    axes.imshow(signed, _SIGNED, vmin=-1, vmax=1, aspect="auto", interpolation="none")
    for marker, which in (("+", signed > 0), ("_", signed < 0)):
        y, x = np.nonzero(which)
        colours = np.where(abs(signed[which]) > 0.5, style.PAPER, style.MUTED)
        axes.scatter(x, y, (0.4 * pitch) ** 2, colours, marker=marker, linewidths=0.8)
    font = min(8, 0.85 * pitch)
    name_rows(axes, regulators, font)
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.set_xticks(range(len(targets)), targets, rotation=90, size=font, **style.LITERAL)
    axes.set(xlabel="target", ylabel="regulator")
    return figure


def equally_weighted(result: TimeCourseResult) -> bool:
    """Whether the candidates are plain draws from the posterior, whose order is no ranking."""
    weights = result.ranking["weight"]
    return bool(weights.max() < 1.1 * weights.min())


def candidates(result: TimeCourseResult, *, ax: Axes | None = None) -> Figure:
    """The candidates in order of fit distance, each with an area that grows with its weight."""
    require(result, "time-course")
    ranking = result.ranking.reset_index(drop=True).sort_values("fit_distance", kind="stable")
    distances, places = ranking["fit_distance"].to_numpy(), np.arange(1, len(ranking) + 1)
    words = "the best candidate", "the others; larger: more weight"
    if equally_weighted(result):
        words = "the first candidate", "the others, which weigh the same"
    legend = [key(words[0], style.BLUE, "D"), key(words[1], style.GREY, "o")]
    figure, (axes,) = panels(ax, 1, 620, 210, legend, top=6)
    for (name, label), side in zip(_YARDSTICKS.items(), ("top", "bottom"), strict=True):
        if level := result.best.graph.get(name):
            axes.axhline(level, color=style.MUTED, linestyle="dashed", linewidth=0.6)
            axes.text(0.6, level, label, size=8, color=style.MUTED, va=side)
    sizes = 3 + 7 * np.sqrt(ranking["weight"] / ranking["weight"].max())
    axes.scatter(places, distances, sizes**2, style.GREY, linewidths=0)
    axes.plot(places[ranking.index == 0], distances[ranking.index == 0], "D", color=style.BLUE)
    axes.set(xlim=(0.5, len(places) + 0.5), ylim=(0, 1.1 * axes.get_ylim()[1]))
    axes.set(xlabel="candidates, from the closest fit to the furthest", ylabel="fit distance")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    return figure
