"""Nearest cells, and the graph that joins them."""

import numpy as np
from scipy import sparse

from wasabi.arrays import Array, Indices

MOST_COMPARED = 2500


def nearest(points: Array, among: Array, count: int) -> tuple[Array, Indices]:
    """Distances to, and rows of, each point's `count` nearest in `among`; nearest first."""
    centre = among.mean(axis=0)
    among = among - centre
    lengths = (among**2).sum(axis=1)
    distances, rows = [], []
    # Blocks of brute force: k-d trees are slower beyond a few dimensions.
    for block in np.array_split(points - centre, -(-len(points) // 250)):
        found = np.argpartition(lengths - 2 * block @ among.T, count - 1, axis=1)[:, :count]
        found.sort(axis=1)
        exact = np.linalg.norm(among[found] - block[:, None], axis=2)
        order = exact.argsort(axis=1, kind="stable")
        distances.append(np.take_along_axis(exact, order, axis=1))
        rows.append(np.take_along_axis(found, order, axis=1))
    return np.concatenate(distances), np.concatenate(rows)


def neighbour_means(points: Array, values: Array, count: int = 20) -> Array:
    """For each of `points` (cells, dimensions), the mean of `values` (cells, ...) near it."""
    some = slice(None, None, -(-len(points) // MOST_COMPARED))
    rows = nearest(points, points[some], min(count, len(points[some])))[1]
    return np.asarray(values[some][rows].mean(axis=1))


def as_graph(weights: Array, rows: Indices) -> sparse.csr_array:
    """The symmetric graph that joins each cell to its `rows`, both (cells, neighbours)."""
    cells, count = rows.shape
    starts = np.arange(cells + 1) * count
    # Sparse matrices drop zeros, which would part identical cells.
    entries = np.maximum(weights, 1e-100).ravel()
    graph = sparse.csr_array((entries, rows.ravel(), starts), shape=(cells, cells))
    return graph.maximum(graph.T)
