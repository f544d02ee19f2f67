"""From cells to a pseudotime and a branch for each."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wasabi.arrays import Array, Indices
from wasabi.data.cells import Snapshot
from wasabi.data.names import match_name
from wasabi.errors import InputError
from wasabi.snapshot.measurement import expression_of, varying_genes
from wasabi.snapshot.ordering.branches import (
    MOST_BRANCHES,
    find_branches,
    find_lineages,
    share_cells,
)
from wasabi.snapshot.ordering.diffusion import (
    FEWEST_CELLS,
    DiffusionMap,
    DisconnectedError,
    diffusion_map,
)
from wasabi.snapshot.ordering.given import from_given, given_pseudotime
from wasabi.snapshot.ordering.roots import Root, find_root
from wasabi.snapshot.ordering.subsets import (
    Interpolation,
    choose_landmarks,
    principal_components,
    usual_branches,
)
from wasabi.snapshot.ordering.times import Ordering, positions, rank_in_time

SCANPY_PSEUDOTIME = "dpt_pseudotime"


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

    chosen = choose_landmarks(values, start.cells, labels, seed)
    points = principal_components(values, chosen)
    spread = Interpolation(points, chosen)
    try:
        embedding = diffusion_map(points[chosen], neighbours=neighbours)
    except DisconnectedError as error:
        if given is not None:
            note = f"{str(error).partition('. ')[0]}. The embedding shows principal components."
            return from_given(given, None, points, data.cells[start.cells[0]], (start.note, note))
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
            usual = usual_branches(points[chosen], origin, neighbours, seed)
            tree = find_branches(points[chosen], embedding, origin, min(tree.count, usual))
        members = pd.DataFrame(spread(tree.members) >= 0.5)
        members[~members.any(axis=1)] = True
        members.columns = [f"branch {b + 1}" for b in members.columns]
    else:
        members = _by_lineage(labels, chosen, embedding, origin)
        tree = tree.with_lineages(members.to_numpy()[chosen])
    if given is not None:
        ordering = from_given(given, members, coordinates, name, notes)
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


def _labels(data: Snapshot, column: str) -> np.ndarray:
    if not len(data.annotations.columns):
        raise InputError(f"--groups names {column!r}, but the data has no column of cell groups.")
    labels = data.annotations[match_name(column, data.annotations.columns, "column")].to_numpy(str)
    if (count := len(set(labels))) > len(labels) / 5:
        raise InputError(f"{column!r} has {count} groups for {len(labels)} cells; give fewer.")
    return labels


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
