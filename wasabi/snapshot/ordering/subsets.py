"""Subsets of the cells: the landmarks that are ordered, and resamples."""

import numpy as np

from wasabi.arrays import Array, Indices, Mask
from wasabi.errors import InputError
from wasabi.estimation.resampling import bootstrap_weights
from wasabi.snapshot.neighbours import nearest
from wasabi.snapshot.ordering.branches import find_branches
from wasabi.snapshot.ordering.diffusion import FEWEST_CELLS, bridged_map

LANDMARKS = 2500
MOST_DIMENSIONS = 50
MOST_RESAMPLED = 1300
BRANCH_RESAMPLES = 5


def choose_landmarks(values: Array, root: Indices, labels: np.ndarray | None, seed: int) -> Indices:
    """A random sample of distinct cells, with some of the root's and one of every group.

    A crowd of identical cells would be each other's only neighbours.
    """
    shuffled = np.random.default_rng(seed).permutation(len(values))
    offered = np.r_[shuffled[np.isin(shuffled, root)][:20], shuffled[: 10 * LANDMARKS]]
    distinct = offered[np.sort(np.unique(values[offered], axis=0, return_index=True)[1])]
    if len(distinct) < FEWEST_CELLS:
        raise InputError(
            f"{len(distinct)} distinct cells are too few; at least {FEWEST_CELLS} are needed."
        )
    groups = distinct[:0] if labels is None else np.unique(labels, return_index=True)[1]
    return np.union1d(distinct[:LANDMARKS], groups)


def principal_components(values: Array, chosen: Indices) -> Array:
    """All cells on the leading axes of the `chosen` ones."""
    centred = values - values[chosen].mean(axis=0)
    axes = np.linalg.svd(centred[chosen], full_matrices=False)[2][:MOST_DIMENSIONS]
    return centred @ axes.T / centred.std(axis=0).max()


class Interpolation:
    """Carries values from the landmarks to all cells."""

    def __init__(self, points: Array, chosen: Indices) -> None:
        self.chosen, self.cells = chosen, len(points)
        self.rest = np.setdiff1d(np.arange(len(points)), chosen)
        if len(self.rest):
            distances, self.rows = nearest(points[self.rest], points[chosen], 5)
            twins = distances[:, 0] < 1e-9
            self.rows[twins] = self.rows[twins, :1]

    def __call__(self, known: Array | Mask) -> Array:
        values = np.empty((self.cells, *known.shape[1:]))
        values[self.chosen] = known
        if len(self.rest):
            values[self.rest] = known[self.rows].mean(axis=1)
        return values

    def nearest(self, labels: Indices) -> Indices:
        """Each cell's nearest landmark's label."""
        return np.asarray(self(np.eye(labels.max() + 1)[labels]).argmax(axis=1))


def resample_cells(cells: int, origin: int, seed: int, *stream: object) -> tuple[Indices, Array]:
    """The root and the cells with the greatest bootstrap weights, and those weights.

    A graph of neighbours takes no weights, so it is as many as an ordinary bootstrap would keep.
    """
    weights = bootstrap_weights(np.zeros(cells, np.intp), seed, *stream)
    count = np.clip(round(-np.expm1(-1) * cells), min(cells, FEWEST_CELLS), MOST_RESAMPLED)
    rows = np.union1d(np.argsort(-weights)[:count], [origin])
    return rows, weights[rows]


def usual_branches(points: Array, origin: int, neighbours: int | None, seed: int) -> int:
    """The median number of branches in resamples: an arm that seldom recurs is no fate."""
    counts = []
    for number in range(BRANCH_RESAMPLES):
        rows = resample_cells(len(points), origin, seed, "branches", number)[0]
        embedding = bridged_map(points[rows], neighbours)
        counts.append(find_branches(points[rows], embedding, int(rows.searchsorted(origin))).count)
    return int(np.median(counts))
