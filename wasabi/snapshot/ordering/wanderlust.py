"""Wanderlust (Bendall et al. 2014): distance from the root along one branch."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import pdist, squareform

from wasabi.arrays import Array
from wasabi.snapshot.neighbours import as_graph, nearest
from wasabi.snapshot.ordering.branches import Branches

WAYPOINTS = 20
SHORT_CIRCUIT = 100  # times its length


def wanderlust(
    values: Array, root: int, branches: Branches | None = None, seed: int = 0, graphs: int = 5
) -> Array:
    """Each cell's position along each branch, (cells, branches); NaN off a branch.

    Positions are averaged over `graphs` that each keep a random half of every cell's neighbours,
    so that no short circuit is in all of them. By default all cells lie on one branch.
    """
    cells = len(values)
    members = np.ones((cells, 1), bool) if branches is None else branches.members
    rng = np.random.default_rng(seed)
    count = min(max(20, cells // 50), cells - 1)
    rows = nearest(values, values, count + 1)[1]
    everywhere = squareform(pdist(values))
    if branches is not None:
        states = branches.states
        everywhere[~branches.adjacent[np.ix_(states, states)]] *= SHORT_CIRCUIT
    backbone = _spanning_tree(everywhere)
    positions = np.where(members, 0.0, np.nan)
    for _ in range(graphs):
        kept = rng.random(rows.shape).argsort(axis=1)[:, : count // 2]
        some = np.take_along_axis(rows, kept, axis=1)
        graph = as_graph(np.take_along_axis(everywhere, some, axis=1), some).maximum(backbone)
        from_root = dijkstra(graph, indices=root)
        for branch, on_branch in enumerate(members.T):
            own = np.flatnonzero(on_branch)
            waypoints = rng.choice(len(own), min(WAYPOINTS, len(own)), replace=False)
            seen = dijkstra(graph, indices=own[waypoints])[:, own]
            positions[own, branch] += _refine(from_root[own], waypoints, seen) / graphs
    return positions


def _spanning_tree(lengths: Array) -> sparse.csr_array:
    """Prim's tree, which keeps each graph connected. SciPy's would sort all pairs."""
    cells = len(lengths)
    parents, best = np.zeros(cells, np.intp), lengths[0].copy()
    outside = np.arange(cells) > 0
    while outside.any():
        cell = np.where(outside, best, np.inf).argmin()
        outside[cell] = False
        nearer = outside & (lengths[cell] < best)
        parents[nearer], best[nearer] = cell, lengths[cell, nearer]
    return as_graph(best[:, None], parents[:, None])


def _refine(from_root: Array, waypoints: np.ndarray, seen: Array) -> Array:
    """Average what each waypoint sees, (waypoints, cells), trusting the nearest the most."""
    seen = np.vstack([from_root, seen])
    weights = np.exp(-0.5 * (seen / (seen.std() + 1e-100)) ** 2) + 1e-12
    weights /= weights.sum(axis=0)
    position = from_root
    for _ in range(15):
        at = np.append(0, position[waypoints])[:, None]
        side = np.where(position < at, -1, 1)
        side[0] = 1
        position = (weights * (at + side * seen)).sum(axis=0)
    return position
