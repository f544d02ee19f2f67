"""From cells to a pseudotime and a branch for each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from wasabi.arrays import Array, Indices, Mask
from wasabi.data.cells import Snapshot
from wasabi.data.names import match_name
from wasabi.errors import InputError
from wasabi.estimation.resampling import bootstrap_weights
from wasabi.io.sheets import read_pseudotime
from wasabi.snapshot.measurement import expression_of, varying_genes
from wasabi.snapshot.neighbours import nearest
from wasabi.snapshot.ordering.branches import (
    MOST_BRANCHES,
    Branches,
    find_branches,
    find_lineages,
    share_cells,
)
from wasabi.snapshot.ordering.diffusion import (
    FEWEST_CELLS,
    DiffusionMap,
    DisconnectedError,
    bridged_map,
    diffusion_map,
)
from wasabi.snapshot.ordering.roots import Root, find_root
from wasabi.snapshot.ordering.wanderlust import wanderlust

LANDMARKS = 2500
MOST_DIMENSIONS = 50
MOST_RESAMPLED = 1300
BRANCH_RESAMPLES = 5
SCANPY_PSEUDOTIME = "dpt_pseudotime"


@dataclass(frozen=True, eq=False)
class Ordering:
    """Where each cell is in the process.

    Attributes
    ----------
    time : (cells,)
        From 0 to 1; NaN for a cell that was left out.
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
    stabilised: Array | None = None,
) -> Ordering:
    """Embed the cells, split them into branches, and order each branch.

    See `infer_snapshot` for the arguments. Distances are those between the `stabilised` values,
    by default on the scale that suits the data. Time is a cell's rank, which assumes that cells
    were caught evenly over the process. Beyond 2,500 cells, a random 2,500 are ordered and each
    other cell is placed among its nearest of those.
    """
    if root is None and pseudotime is None:
        root, pseudotime = _scanpy_defaults(data)
    if branches is not None and not 1 <= branches <= MOST_BRANCHES:
        raise InputError(f"--branches must be from 1 to {MOST_BRANCHES}, not {branches}.")
    if neighbours is not None and not 3 <= neighbours <= 500:
        raise InputError(f"--neighbours must be from 3 to 500, not {neighbours}.")
    groups = groups or data.groups
    labels = None if groups is None else _labels(data, groups)
    given = None if pseudotime is None else given_pseudotime(data, pseudotime)
    values = expression_of(varying_genes(data)).stabilised if stabilised is None else stabilised
    if given is None:
        start = find_root(data, str(root), groups)
    else:
        first = np.nan_to_num(np.fmin.reduce(given.to_numpy(), axis=1), nan=np.inf).argmin()
        source = f"the column {pseudotime}" if isinstance(pseudotime, str) else "the one given"
        start = Root(np.array([first]), f"The pseudotime is {source}.")

    chosen = _landmarks(values, start.cells, labels, seed)
    points = principal_components(values, chosen)
    spread = _Spread(points, chosen)
    try:
        embedding = diffusion_map(points[chosen], neighbours=neighbours)
    except DisconnectedError as error:
        if given is not None:
            note = f"{str(error).partition('. ')[0]}. The embedding shows principal components."
            return _from_given(given, None, points, data.cells[start.cells[0]], (start.note, note))
        parts = spread.nearest(error.parts)
        kept = np.flatnonzero(parts == np.bincount(parts[start.cells]).argmax())
        if len(kept) < FEWEST_CELLS:
            raise
        # A root group that fills its cluster no longer says where in it to start.
        own = np.intersect1d(start.cells, kept)
        root = data.cells[own[0]] if len(own) == len(kept) else root
        options: dict[str, Any] = {"branches": branches, "neighbours": neighbours, "seed": seed}
        part = order_cells(
            data.subset(kept), root, groups=groups, stabilised=values[kept], **options
        )
        return _among_all(part, kept, len(values))
    coordinates = spread(embedding.coordinates)
    origin = start.choose(points[chosen], chosen, embedding)
    name, notes = data.cells[chosen[origin]], (start.note,)

    tree = find_branches(points[chosen], embedding, origin, branches)
    if labels is None:
        if branches is None and tree.count > 1:
            usual = _usual_branches(points[chosen], origin, neighbours, seed)
            tree = find_branches(points[chosen], embedding, origin, min(tree.count, usual))
        members = pd.DataFrame(spread(tree.members) >= 0.5)
        members[~members.any(axis=1)] = True
        members.columns = [f"branch {b + 1}" for b in members.columns]
    else:
        members = _by_lineage(labels, chosen, embedding, origin)
        tree = tree.with_lineages(members.to_numpy()[chosen])
    if given is not None:
        ordering = _from_given(given, members, coordinates, name, notes)
        ordering = replace(ordering, branches_given=ordering.branches_given or labels is not None)
    else:
        weights = share_cells(members.to_numpy())
        time = rank_in_time(spread(positions(embedding, origin, tree, seed)), weights)
        known = labels is not None
        ordering = Ordering(time, weights, tuple(members), coordinates, name, False, known, notes)
    if (branches or 0) > (found := len(ordering.branches)):
        note = f"--branches is {branches}, but the cells form only {found}."
        ordering = replace(ordering, notes=(*ordering.notes, note))
    return ordering


def _usual_branches(points: Array, origin: int, neighbours: int | None, seed: int) -> int:
    """The median number of branches in resamples: an arm that seldom recurs is no fate."""
    counts = []
    for number in range(BRANCH_RESAMPLES):
        rows = resample_cells(len(points), origin, seed, "branches", number)[0]
        embedding = bridged_map(points[rows], neighbours)
        counts.append(find_branches(points[rows], embedding, int(rows.searchsorted(origin))).count)
    return int(np.median(counts))


def resample_cells(cells: int, origin: int, seed: int, *stream: object) -> tuple[Indices, Array]:
    """The root and the cells with the greatest bootstrap weights, and those weights.

    A graph of neighbours takes no weights, so it is as many as an ordinary bootstrap would keep.
    """
    weights = bootstrap_weights(np.zeros(cells, np.intp), seed, *stream)
    count = np.clip(round(-np.expm1(-1) * cells), min(cells, FEWEST_CELLS), MOST_RESAMPLED)
    rows = np.union1d(np.argsort(-weights)[:count], [origin])
    return rows, weights[rows]


def positions(
    embedding: DiffusionMap, origin: int, tree: Branches, seed: int, graphs: int = 5
) -> Array:
    """Each cell's distance from the root, by Wanderlust in the multiscale diffusion space.

    On a single branch it is averaged with the direct distance there, which noise disturbs less
    but which cannot compare branches.
    """
    points = embedding.multiscale
    by_branch = wanderlust(points, origin, tree, seed, graphs)
    along = np.nansum(by_branch * share_cells(tree.members), axis=1)
    if tree.count > 1:
        return np.asarray(along)
    direct, even = np.linalg.norm(points - points[origin], axis=1), np.ones(len(along))
    return _rank(along, even) + _rank(direct, even)


def rank_in_time(position: Array, weights: Array) -> Array:
    """Times from 0 to 1. Ranks within a branch allow for its speed; those over all are steadier."""
    cells = weights.sum(axis=1)
    within = sum(share / cells * _rank(position, share) for share in weights.T)
    return _rank(within + _rank(position, cells), cells)


def _scanpy_defaults(data: Snapshot) -> tuple[str | None, str | None]:
    """The pseudotime that scanpy stored, or else its root."""
    if SCANPY_PSEUDOTIME in data.annotations:
        return None, SCANPY_PSEUDOTIME
    if data.root is None:
        raise InputError("Give --root (a cell, a group or a marker gene), or a --pseudotime.")
    return data.root, None


def _among_all(part: Ordering, kept: Indices, cells: int) -> Ordering:
    def widened(known: Array, missing: float) -> Array:
        whole = np.full((cells, *known.shape[1:]), missing)
        whole[kept] = known
        return whole

    note = (
        f"{cells - len(kept)} of {cells} cells are not connected to the root, and were left out. "
        "If they belong to the process, raise --neighbours or give a --pseudotime."
    )
    return replace(
        part,
        time=widened(part.time, np.nan),
        weights=widened(part.weights, 0.0),
        embedding=widened(part.embedding, np.nan),
        notes=(*part.notes, note),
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

    def __call__(self, known: Array | Mask) -> Array:
        values = np.empty((self.cells, *known.shape[1:]))
        values[self.chosen] = known
        if len(self.rest):
            values[self.rest] = known[self.rows].mean(axis=1)
        return values

    def nearest(self, labels: Indices) -> Indices:
        """Each cell's nearest landmark's label."""
        return np.asarray(self(np.eye(labels.max() + 1)[labels]).argmax(axis=1))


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


def principal_components(values: Array, chosen: Indices) -> Array:
    """All cells on the leading axes of the `chosen` ones."""
    centred = values - values[chosen].mean(axis=0)
    axes = np.linalg.svd(centred[chosen], full_matrices=False)[2][:MOST_DIMENSIONS]
    return centred @ axes.T / centred.std(axis=0).max()


def _rank(position: Array, weights: Array) -> Array:
    """The share of the weight that comes earlier; equal positions share a rank."""
    _, index = np.unique(position, return_inverse=True)
    mass = np.bincount(index, weights)
    return ((np.cumsum(mass) - mass / 2) / mass.sum())[index]
