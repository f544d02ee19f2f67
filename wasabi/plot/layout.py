"""Where the genes and edges of a network go: columns in order of time, from left to right."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from wasabi.data.cells import STIMULUS
from wasabi.errors import InputError
from wasabi.plot.genes import LIKELY, Genes, by_confidence, choose, require, response_times

MOST_GENES, MOST_EDGES = 150, 500
_MOST_WEAK_EDGES = 3  # per gene
_SWEEPS = 4
_MOST_STIMULUS_LINES = 8


@dataclass(frozen=True, eq=False)
class Layout:
    """A network on a grid.

    Attributes
    ----------
    edges
        The rows of the result's edges that are drawn, best first.
    columns
        Their genes from top to bottom. A stimulus with many targets is in none: lines from it
        would cross the whole drawing, so each target gets a short stub instead.
    rows
        Each gene's height, in rows below the middle of its column.
    idle
        Genes with neither a wave nor an edge, which stand apart.
    times
        Each gene's time of response.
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


def arrange(result: Any, cutoff: float = LIKELY, genes: Genes = None) -> Layout:
    """Lay out the edges that score above `cutoff`."""
    require(result)
    if not 0 <= cutoff <= 1:
        raise InputError(f"cutoff is a score from 0 to 1, not {cutoff!r}.")
    shown = sorted(choose(result, genes, by_confidence(result), MOST_GENES))
    roots = [STIMULUS] if STIMULUS in result.best else []
    edges = result.edges[result.edges["score"] > cutoff]
    edges = edges[edges[["regulator", "target"]].isin([*roots, *shown]).all(axis=1)]
    likely = edges[edges["score"] > LIKELY].head(MOST_EDGES)
    edges = edges.head(min(len(likely) + _MOST_WEAK_EDGES * len(shown), MOST_EDGES))

    times = response_times(result)
    linked = {*edges["regulator"], *edges["target"]}
    timeless = [gene for gene in shown if np.isnan(times[gene])]
    # Weak edges are hidden at first, and so have no say in the places, unless the best has them.
    graph = nx.DiGraph()
    graph.add_nodes_from([*roots, *shown])
    graph.add_edges_from(zip(likely["regulator"], likely["target"], strict=True))
    crowded = bool(roots) and graph.out_degree[STIMULUS] > _MOST_STIMULUS_LINES
    drawn = zip(edges["regulator"], edges["target"], strict=True)
    graph.add_edges_from(pair for pair in drawn if result.best.has_edge(*pair))
    height = max(3, len(shown) / 7)
    columns = [
        *([roots] if roots and not crowded else []),
        *_cut(_in_order(times[shown].dropna(), graph), graph, height),
        *_cut(pd.Series(0.0, [gene for gene in timeless if gene in linked]), graph, height),
    ]
    _untangle(columns, graph)
    idle = [gene for gene in timeless if gene not in linked]
    return Layout(edges, columns, _rows(columns), idle, times)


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
            shape = 1 + ((b - a) / height) ** 2 + 2 * (clock[b - 1] - clock[a])
            steps.add_edge(a, b, weight=within + shape * height / 3)
    return [genes[a:b] for a, b in pairwise(nx.dijkstra_path(steps, 0, len(genes)))]


def _untangle(columns: list[list[str]], graph: nx.DiGraph) -> None:
    """Move each gene towards the mean height of its partners, so that fewer edges cross."""
    partners = nx.Graph(graph)
    partners.remove_nodes_from([STIMULUS])
    partners.add_node(STIMULUS)
    # A depth-first walk keeps each family of genes together from the start.
    walk = {gene: step for step, gene in enumerate(nx.dfs_preorder_nodes(partners))}
    for column in columns:
        column.sort(key=walk.__getitem__)
    for column in (columns + columns[::-1]) * _SWEEPS + columns:
        rows = _rows(columns)
        pull = {g: np.mean([rows[other] for other in partners[g] or [g]]) for g in column}
        column.sort(key=pull.__getitem__)


def _rows(columns: list[list[str]]) -> dict[str, float]:
    genes = nx.empty_graph([gene for column in columns for gene in column])
    places = nx.multipartite_layout(genes, dict(enumerate(columns)))
    # networkx scales the whole to a unit square.
    lowest = max((y for _, y in places.values()), default=0) or 1
    reach = (max(map(len, columns), default=1) - 1) / 2
    return {gene: float(y / lowest * reach) for gene, (_, y) in places.items()}
