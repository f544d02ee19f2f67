"""From cells to a pseudotime and a branch for each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from wasabi.data.cells import Snapshot
from wasabi.data.names import match_name
from wasabi.errors import InputError
from wasabi.io.sheets import read_pseudotime
from wasabi.snapshot.ordering.branches import (
    MOST_BRANCHES,
    Branches,
    Members,
    find_branches,
    find_lineages,
    share_cells,
)
from wasabi.snapshot.ordering.diffusion import (
    FEWEST_CELLS,
    Array,
    DiffusionMap,
    DisconnectedError,
    Indices,
    diffusion_map,
    nearest,
)
from wasabi.snapshot.ordering.roots import Root, find_root
from wasabi.snapshot.ordering.wanderlust import wanderlust

LANDMARKS = 2500
MOST_DIMENSIONS = 50


@dataclass(frozen=True, eq=False)
class Ordering:
    """Where each cell is in the process.

    Attributes
    ----------
    time : (cells,)
        From 0 to 1; NaN for a cell that a given pseudotime leaves out.
    weights : (cells, branches)
        Each cell's share in each branch. Early cells are on several.
    embedding : (cells, components)
    time_given, branches_given
        Whether these came from the user, so that no fit may revise them.
    """

    time: Array
    weights: Array
    branches: tuple[str, ...]
    embedding: Array
    root: str
    time_given: bool = False
    branches_given: bool = False
    notes: tuple[str, ...] = ()

    def take(self, rows: Indices) -> Ordering:
        """The same ordering of fewer cells."""
        return replace(
            self, time=self.time[rows], weights=self.weights[rows], embedding=self.embedding[rows]
        )

    def to_frame(self, cells: Sequence[str], duration: float = 1.0) -> pd.DataFrame:
        """A row per cell: pseudotime, likeliest branch, share in each branch, and embedding."""
        likeliest = np.array(self.branches)[self.weights.argmax(axis=1)]
        return pd.DataFrame(
            {
                "cell": list(cells),
                "pseudotime": self.time * duration,
                "branch": np.where(np.isnan(self.time), "", likeliest),
                **{f"on {name}": self.weights[:, b] for b, name in enumerate(self.branches)},
                **{f"DC{c + 1}": column for c, column in enumerate(self.embedding.T[:3])},
            }
        )


def order_cells(
    data: Snapshot,
    root: str | None = None,
    *,
    groups: str | None = None,
    pseudotime: Any = None,
    branches: int | None = None,
    neighbours: int | None = None,
    seed: int = 0,
) -> Ordering:
    """Embed the cells, split them into branches, and order each branch.

    See `infer_snapshot` for the arguments. Time is a cell's rank, which assumes that cells
    were caught evenly over the process. Beyond 2,500 cells, a random 2,500 are ordered and each
    other cell is placed among its nearest of those.
    """
    if root is None and pseudotime is None:
        raise InputError("Give --root (a cell, a group or a marker gene), or a --pseudotime.")
    if branches is not None and not 1 <= branches <= MOST_BRANCHES:
        raise InputError(f"--branches must be from 1 to {MOST_BRANCHES}, not {branches}.")
    if neighbours is not None and not 3 <= neighbours <= 500:
        raise InputError(f"--neighbours must be from 3 to 500, not {neighbours}.")
    labels = None if groups is None else _labels(data, groups)
    given = None if pseudotime is None else given_pseudotime(data, pseudotime)
    if given is None:
        start = find_root(data, str(root), groups)
    else:
        first = np.nan_to_num(np.fmin.reduce(given.to_numpy(), axis=1), nan=np.inf).argmin()
        start = Root(np.array([first]), "The order of the cells is the pseudotime given.")

    chosen = _landmarks(data.values, start.cells, labels, seed)
    points = _principal_components(data.values, chosen)
    spread = _Spread(points, chosen)
    try:
        embedding = diffusion_map(points[chosen], neighbours=neighbours)
    except DisconnectedError as error:
        if given is None:
            raise
        note = f"{str(error).partition('. ')[0]}. The embedding shows principal components."
        return _from_given(given, None, points, data.cells[start.cells[0]], (start.note, note))
    coordinates = spread(embedding.coordinates)
    origin = start.choose(points[chosen], chosen, embedding)
    name = data.cells[chosen[origin]]

    tree = find_branches(points[chosen], embedding, origin, branches)
    if labels is None:
        members = pd.DataFrame(spread(tree.members) >= 0.5)
        members[~members.any(axis=1)] = True
        members.columns = [f"branch {b + 1}" for b in members.columns]
    else:
        members = _by_lineage(labels, chosen, embedding, origin)
        # Known lineages overrule the tree, and with it its idea of a short circuit.
        tree = Branches(members.to_numpy()[chosen], tree.states, np.ones_like(tree.adjacent))
    if given is not None:
        ordering = _from_given(given, members, coordinates, name, (start.note,))
        return replace(ordering, branches_given=ordering.branches_given or labels is not None)

    positions = wanderlust(points[chosen], origin, tree, seed)
    position = spread(np.nansum(positions * share_cells(tree.members), axis=1))
    weights = share_cells(members.to_numpy())
    # Ranks within a branch allow for its speed; ranks over all are the less noisy.
    within = sum(share * _rank(position, share) for share in weights.T)
    time = _rank(within + _rank(position, np.ones(len(position))), np.ones(len(position)))
    return Ordering(
        time, weights, tuple(members), coordinates, name, False, labels is not None, (start.note,)
    )


class _Spread:
    """Carries values from the landmarks to all cells."""

    def __init__(self, points: Array, chosen: Indices) -> None:
        self.chosen, self.cells = chosen, len(points)
        self.rest = np.setdiff1d(np.arange(len(points)), chosen)
        if len(self.rest):
            distances, self.rows = nearest(points[self.rest], points[chosen], 5)
            twins = distances[:, 0] < 1e-9
            self.rows[twins] = self.rows[twins, :1]

    def __call__(self, known: Array | Members) -> Array:
        values = np.empty((self.cells, *known.shape[1:]))
        values[self.chosen] = known
        if len(self.rest):
            values[self.rest] = known[self.rows].mean(axis=1)
        return values


def _labels(data: Snapshot, column: str) -> np.ndarray:
    if not len(data.annotations.columns):
        raise InputError(f"--groups names {column!r}, but the data has no column of cell groups.")
    labels = data.annotations[match_name(column, data.annotations.columns, "column")].to_numpy(str)
    if (count := len(set(labels))) > len(labels) / 5:
        raise InputError(f"{column!r} has {count} groups for {len(labels)} cells; give fewer.")
    return labels


def given_pseudotime(data: Snapshot, source: Any) -> pd.DataFrame:
    """A column per branch and a row per cell, from a column's name, a file or a table."""
    if isinstance(source, str) and source in data.annotations:
        source = pd.to_numeric(data.annotations[source], errors="coerce").to_frame()
    given = read_pseudotime(source, data.cells).astype(float)
    given = given.where(np.isfinite(given)).dropna(axis=1, how="all")
    if (timed := given.notna().any(axis=1).sum()) < FEWEST_CELLS:
        raise InputError(f"Only {timed} cells have a pseudotime; {FEWEST_CELLS} are needed.")
    if (given.nunique() < 3).any():
        raise InputError("The pseudotime has fewer than 3 distinct values on a branch.")
    if given.shape[1] > MOST_BRANCHES:
        raise InputError(
            f"The pseudotime has {given.shape[1]} columns; give one per branch, "
            f"at most {MOST_BRANCHES}."
        )
    return given


def _from_given(
    given: pd.DataFrame,
    members: pd.DataFrame | None,
    embedding: Array,
    root: str,
    notes: tuple[str, ...],
) -> Ordering:
    """Several columns are branches; a single one is split by `members`, where these are known."""
    timed = given.notna().any(axis=1).to_numpy()
    if members is None or given.shape[1] > 1:
        members = given.notna()
    members = members.loc[:, members[timed].any().to_numpy()]
    weights = np.zeros(members.shape)
    weights[timed] = share_cells(members.to_numpy()[timed])
    if given.shape[1] == 1:
        time = _rank(given.to_numpy()[:, 0], timed * 1.0)
    else:
        ranks = [_rank(t, w) for t, w in zip(given.to_numpy().T, weights.T, strict=True)]
        time = (np.transpose(ranks) * weights).sum(axis=1)
    notes += tuple(given.attrs.get("notes", ()))
    if not timed.all():
        notes += (f"{(~timed).sum()} cells have no pseudotime and were left out.",)
    names = tuple(map(str, members))
    time = np.where(timed, time, np.nan)
    return Ordering(time, weights, names, embedding, root, True, given.shape[1] > 1, notes)


def _by_lineage(
    labels: np.ndarray, chosen: Indices, embedding: DiffusionMap, origin: int
) -> pd.DataFrame:
    known = labels[chosen].tolist()
    lineages = find_lineages(embedding.coordinates, known, known[origin])
    if len(lineages) > MOST_BRANCHES:
        raise InputError(
            f"The groups form {len(lineages)} branches; merge them into at most {MOST_BRANCHES}."
        )
    return pd.DataFrame({path[-1]: np.isin(labels, path) for path in lineages})


def _landmarks(values: Array, root: Indices, labels: np.ndarray | None, seed: int) -> Indices:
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


def _principal_components(values: Array, chosen: Indices) -> Array:
    centred = values - values[chosen].mean(axis=0)
    axes = np.linalg.svd(centred[chosen], full_matrices=False)[2][:MOST_DIMENSIONS]
    return centred @ axes.T / centred.std(axis=0).max()


def _rank(position: Array, weights: Array) -> Array:
    """The share of the weight that comes earlier; equal positions share a rank."""
    _, index = np.unique(position, return_inverse=True)
    mass = np.bincount(index, weights)
    return ((np.cumsum(mass) - mass / 2) / mass.sum())[index]
