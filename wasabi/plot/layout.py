"""Where the genes and edges of a network go: columns in order of time, from left to right."""

from dataclasses import dataclass
from itertools import cycle, pairwise
from statistics import fmean

import networkx as nx
import numpy as np
import pandas as pd

from wasabi.data import LIKELY
from wasabi.data.cells import STIMULUS
from wasabi.errors import InputError
from wasabi.loading import AnyResult
from wasabi.plot.genes import Genes, by_confidence, choose, require, response_times
from wasabi.plot.panels import WIDTH
from wasabi.plot.style import short, text_width

MOST_GENES, MOST_EDGES = 150, 500
CROWDED = 60  # genes
_MOST_WEAK_EDGES = 3  # per gene
_SWEEPS = 4
_STIMULUS_REACH = 8  # the most columns that its lines may span, all together


@dataclass(frozen=True, eq=False)
class Layout:
    """A network on a grid.

    Attributes
    ----------
    edges
        The rows of the result's edges that are drawn, best first.
    columns
        Their genes from top to bottom. A stimulus with many or far targets is in none: its lines
        would cross the whole drawing, so each target gets a short stub instead.
    rows
        Each gene's height, in rows below the middle of its column.
    idle
        Genes that stand apart: those without an edge or a wave, or in a crowd without an edge.
    times
        Each gene's time of response; NaN without one.
    """

    edges: pd.DataFrame
    columns: list[list[str]]
    rows: dict[str, float]
    idle: list[str]
    times: pd.Series

    @property
    def nodes(self) -> list[str]:
        """Everything that has a box."""
        return [*(gene for column in self.columns for gene in column), *self.idle]


def arrange(result: AnyResult, cutoff: float = LIKELY, genes: Genes = None) -> Layout:
    """Lay out the edges that score above `cutoff`."""
    require(result)
    if not 0 <= cutoff <= 1:
        raise InputError(f"cutoff is a score from 0 to 1, not {cutoff!r}.")
    shown = sorted(choose(result, genes, by_confidence(result), MOST_GENES))
    edges = _drawn_edges(result.edges, shown, cutoff)
    likely = edges[edges["score"] > LIKELY]
    if crowded := len(shown) > CROWDED:  # Genes without a likely edge then stand apart.
        ends = [STIMULUS, *likely["regulator"], *likely["target"]]
        edges = edges[edges[["regulator", "target"]].isin(ends).all(axis=1)]
    # Weak edges are hidden at first, and so have no say in the places, unless the best has them.
    graph = nx.DiGraph()
    graph.add_nodes_from([STIMULUS, *shown])
    graph.add_edges_from(
        (edge.regulator, edge.target)
        for edge in edges.itertuples()
        if edge.score > LIKELY or result.best.has_edge(edge.regulator, edge.target)
    )
    times, linked = response_times(result)[shown], {*edges["regulator"], *edges["target"]}
    idle = [gene for gene in shown if gene not in linked and (crowded or np.isnan(times[gene]))]
    times = times.drop(idle)
    longest = max(text_width(short(gene), 8.5) for gene in shown)
    height = max(3, len(times) / np.clip(WIDTH // (longest + 50) - 1, 4, 7))
    columns = [
        *_cut(_in_order(times.dropna(), graph), graph, height),
        *_cut(_in_order(times[times.isna()].fillna(0), graph), graph, 1.5 * height),
    ]
    targets = {*likely["target"][likely["regulator"] == STIMULUS]}
    reach = sum(n * len(targets.intersection(column)) for n, column in enumerate(columns, 1))
    if STIMULUS in linked and reach <= _STIMULUS_REACH:
        columns.insert(0, [STIMULUS])
    _untangle(columns, graph)
    return Layout(edges, columns, _rows(columns), idle, times)


def _drawn_edges(edges: pd.DataFrame, genes: list[str], cutoff: float) -> pd.DataFrame:
    edges = edges[edges["score"] > cutoff]
    edges = edges[edges[["regulator", "target"]].isin([STIMULUS, *genes]).all(axis=1)]
    room = (edges["score"] > LIKELY).sum() + _MOST_WEAK_EDGES * len(genes)
    return edges.head(min(room, MOST_EDGES))


def _in_order(times: pd.Series, graph: nx.DiGraph) -> pd.Series:
    """Sorted by time; of genes that respond together, regulators come before their targets."""
    loops = nx.condensation(graph)
    depth = {loop: n for n, level in enumerate(nx.topological_generations(loops)) for loop in level}
    return times[sorted(times.index, key=lambda g: (times[g], depth[loops.graph["mapping"][g]]))]


def _cut(times: pd.Series, graph: nx.DiGraph, height: float) -> list[list[str]]:
    """Cut genes into columns near `height`: at gaps in time, and between a gene and its target.

    The best cuts are a shortest path, in which a step is a column and its length is its cost.
    """
    if not (genes := times.index.tolist()):
        return []
    clock = times.to_numpy() / (np.ptp(times.to_numpy()) or 1)
    links = nx.to_numpy_array(graph, genes, weight=None)
    inside = np.pad((links > links.T).cumsum(axis=0).cumsum(axis=1), (1, 0))
    steps = nx.DiGraph()
    for a in range(len(genes)):
        for b in range(a + 1, min(a + int(2 * height), len(genes)) + 1):
            within = inside[b, b] - inside[a, b] - inside[b, a] + inside[a, a]
            spread = ((b - a) / height) ** 2 + 2 * (clock[b - 1] - clock[a])
            steps.add_edge(a, b, cost=within + spread * height / 3)
    # Each column also has a price, which is raised until they are few enough.
    price, most = height / 3, max(np.ceil(len(genes) / height), 5)
    while True:
        cuts = nx.dijkstra_path(steps, 0, len(genes), lambda _, __, step, p=price: step["cost"] + p)
        if len(cuts) - 1 <= most:
            return [genes[a:b] for a, b in pairwise(cuts)]
        price *= 1.5


def _untangle(columns: list[list[str]], graph: nx.DiGraph) -> None:
    """Move each gene towards the mean height of its partners, so that fewer edges cross."""
    partners = nx.Graph(graph)
    partners.remove_edges_from([*nx.selfloop_edges(graph), *graph.edges([STIMULUS])])
    # A depth-first walk keeps each family of genes together from the start.
    walk = {gene: step for step, gene in enumerate(nx.dfs_preorder_nodes(partners))}
    for column in columns:
        column.sort(key=walk.__getitem__)
    for column in (columns + columns[::-1]) * _SWEEPS + columns:
        rows = _rows(columns)
        # Genes without partners go to the top and the bottom in turn, out of the edges' way.
        pull = dict(zip(sorted(g for g in column if not partners[g]), cycle((np.inf, -np.inf))))
        pull |= {g: fmean(rows[other] for other in partners[g]) for g in column if partners[g]}
        column.sort(key=pull.__getitem__)


def _rows(columns: list[list[str]]) -> dict[str, float]:
    return {g: n - (len(genes) - 1) / 2 for genes in columns for n, g in enumerate(genes)}
