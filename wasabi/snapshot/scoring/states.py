"""A resample of the cells, ordered afresh and summed up as a graph of states."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from wasabi.arrays import Array, Indices
from wasabi.snapshot.measurement import Expression
from wasabi.snapshot.ordering.branches import find_branches, share_cells
from wasabi.snapshot.ordering.diffusion import bridged_map
from wasabi.snapshot.ordering.subsets import principal_components, resample_cells
from wasabi.snapshot.ordering.times import Ordering, positions, rank_in_time
from wasabi.snapshot.scoring.departures import partial_correlations

STATES, FEWEST_IN_STATE = 50, 6


class States(NamedTuple):
    """Clusters of like cells, in the order of their mean `times`.

    Attributes
    ----------
    means, errors : (states, genes)
        Mean levels, and their sampling variances.
    sizes : (states,)
    parents : (states, states)
        The share of each state's cells that came from each earlier one. Unlike branches, these
        let paths merge again.
    departures : (genes, genes)
        As `partial_correlations` gives them.
    """

    times: Array
    means: Array
    errors: Array
    sizes: Array
    parents: Array
    departures: Array

    def delayed(self, inputs: Array, lifetime: float) -> Array:
        """The solution of lifetime * dx/dt = input - x along the graph; `inputs` is (states, any).

        It starts in a steady state, and is exact for inputs that are linear between states.
        """
        if not lifetime:
            return inputs
        elapsed = np.maximum(self.times[:, None] - self.times, 1e-9) / lifetime
        kept, lead = np.exp(-elapsed), 1 + np.expm1(-elapsed) / elapsed
        own = (self.parents * lead).sum(axis=1) + ~self.parents.any(axis=1)
        made = (self.parents * (1 - kept - lead) + np.diag(own)) @ inputs
        system = np.eye(len(own)) - self.parents * kept
        return np.asarray(solve_triangular(system, made, lower=True))


@dataclass(frozen=True, eq=False)
class OrderedCells:
    """Cells with their `ordering`, the row of its root, and the user's options for it."""

    expression: Expression
    ordering: Ordering
    origin: int
    branches: int | None = None
    neighbours: int | None = None

    @cached_property
    def distinct(self) -> tuple[Indices, Indices]:
        """A row for each distinct cell, and each cell's position among those."""
        stabilised = self.expression.stabilised
        _, rows, index = np.unique(stabilised, return_index=True, return_inverse=True, axis=0)
        return rows, index


def resampled_states(cells: OrderedCells, task: tuple[int, int]) -> tuple[Array, ...]:
    """The fields of the `States` of one resample, named by the seed and its number."""
    seed, number = task
    distinct, index = cells.distinct
    kept, weights = resample_cells(len(distinct), index[cells.origin], seed, "scores", number)
    rows, origin = distinct[kept], int(kept.searchsorted(index[cells.origin]))
    weights = weights * np.bincount(index)[kept]
    expression, ordering = cells.expression.take(rows), cells.ordering.take(rows)

    points = principal_components(expression.stabilised, np.arange(len(rows)))
    embedding = bridged_map(points, cells.neighbours)
    if not ordering.time_given:
        tree = find_branches(points, embedding, origin, cells.branches)
        if ordering.branches_given:
            members = ordering.weights > 0
            tree = tree.with_lineages(members[:, members.any(axis=0)])
        shares = share_cells(tree.members)
        along = positions(embedding, origin, tree, seed, graphs=1)
        time = rank_in_time(along, shares * weights[:, None])
        ordering = replace(ordering, time=time, weights=shares)

    labels = embedding.clusters(min(STATES, len(rows) // FEWEST_IN_STATE))
    times = np.bincount(labels, weights * ordering.time) / np.bincount(labels, weights)
    labels = times.argsort(kind="stable").argsort()[labels]
    gather = sparse.csr_array((weights, (labels, np.arange(len(rows)))))
    sizes = gather.sum(axis=1)
    means = gather @ expression.levels / sizes[:, None]
    errors = gather.power(2) @ (expression.levels - means[labels]) ** 2 / sizes[:, None] ** 2
    flow = (gather @ embedding.walk @ gather.T).toarray()
    # A state that no earlier one flows into follows the one before it.
    parents = np.tril(flow * flow.T, -1) + 1e-12 * np.eye(len(sizes), k=-1)
    parents[1:] /= parents[1:].sum(axis=1, keepdims=True)
    departures = partial_correlations(expression.stabilised, ordering, weights)
    return tuple(States(np.sort(times), means, errors, sizes, parents, departures))
