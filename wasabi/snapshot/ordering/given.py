"""A pseudotime that the user gives."""

from typing import Any

import numpy as np
import pandas as pd

from wasabi.arrays import Array
from wasabi.data.cells import Snapshot
from wasabi.errors import InputError
from wasabi.io.sheets import read_pseudotime
from wasabi.snapshot.ordering.branches import MOST_BRANCHES, share_cells
from wasabi.snapshot.ordering.diffusion import FEWEST_CELLS
from wasabi.snapshot.ordering.times import Ordering, weighted_rank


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


def from_given(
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
        time = weighted_rank(given.to_numpy()[:, 0], timed * 1.0)
    else:
        ranks = [weighted_rank(t, w) for t, w in zip(given.to_numpy().T, weights.T, strict=True)]
        time = (np.transpose(ranks) * weights).sum(axis=1)
    notes += tuple(given.attrs.get("notes", ()))
    if not timed.all():
        notes += (f"{(~timed).sum()} cells have no pseudotime and were left out.",)
    names = tuple(map(str, members))
    time = np.where(timed, time, np.nan)
    return Ordering(time, weights, names, embedding, root, True, given.shape[1] > 1, notes)
