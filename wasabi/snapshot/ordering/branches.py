"""Branches: the paths from the root to each fate, which share their early cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np
from scipy import sparse

from wasabi.arrays import Array, Indices, Mask
from wasabi.snapshot.ordering.diffusion import DiffusionMap

STATES = 40
MOST_BRANCHES = 8
SHORTEST_BRANCH = 0.2  # of the greatest distance from the root, in expression
LEAST_RADII = 1.3  # and of the spread of cells within a state
LEAST_WIDTHS = 3.5  # and of its cells' spread across it, per dimension
SMALLEST_BRANCH = 0.02  # of the cells


@dataclass(frozen=True, eq=False)
class Branches:
    """Which branches each cell lies on, `members` (cells, branches).

    Cells are clustered into `states` (cells,), which a tree joins. `adjacent` (states, states)
    says which are near on that tree: a link between cells of any others is a short circuit.
    """

    members: Mask
    states: Indices
    adjacent: Mask

    @property
    def count(self) -> int:
        """How many there are."""
        return int(self.members.shape[1])

    def with_lineages(self, members: Mask) -> Branches:
        """Known lineages overrule the tree, and with it its idea of a short circuit."""
        return Branches(members, self.states, np.ones_like(self.adjacent))


def find_branches(
    values: Array, embedding: DiffusionMap, root: int, count: int | None = None
) -> Branches:
    """Split cells, `values` (cells, genes), into branches from a `root` cell.

    States are joined where the random walk flows most, not by shortest paths, which a few stray
    cells can divert. The state farthest from the paths found so far becomes the next tip, until
    there are `count` branches or, by default, until it is too near.
    """
    states = embedding.clusters(min(STATES, len(values) // 8))
    belongs = sparse.csr_array((np.ones(len(states)), (np.arange(len(states)), states)))
    sizes = np.bincount(states)
    centres = belongs.T @ values / sizes[:, None]
    apart = np.linalg.norm(centres[:, None] - centres, axis=2)
    flow = (belongs.T @ embedding.walk @ belongs).toarray()
    tree = nx.maximum_spanning_tree(nx.from_numpy_array(np.sqrt(flow * flow.T)))
    paths = nx.shortest_path(tree, int(states[root]))
    along = nx.floyd_warshall_numpy(
        nx.from_numpy_array(nx.to_numpy_array(tree, weight=None) * (apart + 1e-100))
    )
    radius = np.sqrt(((values - centres[states]) ** 2).sum(axis=1).mean())
    shortest = max(SHORTEST_BRANCH * apart[states[root]].max(), LEAST_RADII * radius)
    tips = [int(along[states[root]].argmax())]
    while len(tips) < (count or MOST_BRANCHES):
        offers = [
            tip
            for length, tip, base in _possible_tips(paths, tips, apart, sizes)
            if count or (length > shortest and _is_elongated(values, centres[base], centres[tip]))
        ]
        if not offers:
            break
        tips.append(offers[0])

    # A state off every path follows its last ancestor on one.
    on_path = np.array([[state in paths[tip] for tip in tips] for state in range(len(sizes))])
    anchors = [
        next(state for state in reversed(paths[own]) if on_path[state].any())
        for own in range(len(sizes))
    ]
    detour = along - apart
    adjacent = detour <= np.maximum(apart, 0.25 * along[states[root]].max())
    return Branches(on_path[anchors][states], states, adjacent)


def _possible_tips(
    paths: dict[int, list[int]], tips: list[int], apart: Array, sizes: Indices
) -> list[tuple[float, int, int]]:
    """(distance, state, nearest state on the paths to `tips`), the farthest first."""
    below = np.zeros(len(sizes))
    for state, path in paths.items():
        below[path] += sizes[state] / sizes.sum()
    covered = sorted({state for tip in tips for state in paths[tip]})
    offers = []
    for state, path in paths.items():
        own = [step for step in path if step not in covered]
        # A few cells are outliers; and a path that carries on from a tip is no new branch.
        if own and below[own[0]] >= SMALLEST_BRANCH and path[-len(own) - 1] not in tips:
            base = covered[apart[state, covered].argmin()]
            offers.append((apart[state, base], state, base))
    return sorted(offers, reverse=True)


def _is_elongated(values: Array, base: Array, tip: Array) -> bool:
    """Whether the cells near a tip form an arm, and not merely the edge of a noisy cloud."""
    length = np.linalg.norm(tip - base)
    axis, offsets = (tip - base) / length, values - tip
    near = offsets[(np.linalg.norm(offsets, axis=1) < length) & (offsets @ axis > -length / 2)]
    across = near - np.outer(near @ axis, axis)
    return bool(length**2 * len(near) * (len(axis) - 1) > LEAST_WIDTHS**2 * (across**2).sum())


def find_lineages(coordinates: Array, groups: Sequence[str], root: str) -> list[list[str]]:
    """The paths from the `root` group to each leaf of the shortest tree through all groups."""
    labels = np.asarray(groups)
    centres = {name: coordinates[labels == name].mean(axis=0) for name in sorted(set(groups))}
    distances = nx.complete_graph(centres)
    for one, other, edge in distances.edges(data=True):
        edge["weight"] = np.linalg.norm(centres[one] - centres[other])
    tree = nx.bfs_tree(nx.minimum_spanning_tree(distances), root)
    leaves = sorted(name for name in tree if not tree.out_degree(name))
    return [nx.shortest_path(tree, root, leaf) for leaf in leaves]


def share_cells(members: Mask) -> Array:
    """Split each cell between its branches in proportion to their sizes; rows sum to 1."""
    sizes = np.ones(members.shape[1])
    for _ in range(20):
        weights = members * sizes
        weights /= weights.sum(axis=1, keepdims=True)
        # The constant keeps a branch alive whose cells are all shared.
        sizes = weights.sum(axis=0) + 0.01 * len(members)
    return weights
