"""The cell where the process starts, from the name of a cell, a group or a marker gene."""

import difflib
from dataclasses import dataclass

import numpy as np

from wasabi.arrays import Array, Indices
from wasabi.data.cells import Snapshot
from wasabi.errors import InputError
from wasabi.snapshot.ordering.diffusion import DiffusionMap


@dataclass(frozen=True, eq=False)
class Root:
    """The `cells` that the name may mean, and the `marker` gene's values if it named one."""

    cells: Indices
    note: str
    marker: Array | None = None

    def choose(self, points: Array, rows: Indices, embedding: DiffusionMap) -> int:
        """The root's position among the embedded cells, which are `rows` of the data."""
        if self.marker is not None:
            # Smoothed, so that one noisy measurement does not decide.
            return int((embedding.walk @ self.marker[rows]).argmax())
        inside = np.isin(rows, self.cells)
        if inside.all() or inside.sum() == 1:
            return int(inside.argmax())
        # Of the cells well within the group, the one farthest from all other groups.
        surrounded = embedding.walk @ (inside * 1.0)
        core = inside & (surrounded >= np.median(surrounded[inside]))
        away = np.linalg.norm(embedding.walk @ points - points[~inside].mean(axis=0), axis=1)
        return int(np.where(core, away, -1).argmax())


def find_root(data: Snapshot, name: str, groups: str | None = None) -> Root:
    """What `name` means: a cell, else a group (first in the column `groups`), else a gene."""
    columns = sorted(data.annotations, key=lambda column: (column != groups, column))
    labels = {column: data.annotations[column].to_numpy(str) for column in columns}
    known = [*data.cells, *(g for column in columns for g in sorted(set(labels[column])))]
    known += data.genes
    if name not in known:
        same = {other for other in known if other.casefold() == name.casefold()}
        if len(same) != 1:
            near = ", ".join(sorted(same) or difflib.get_close_matches(name, known, cutoff=0))
            raise InputError(
                f"The root {name!r} is no cell, group or gene; the nearest are {near}."
            )
        name = same.pop()

    if name in data.cells and not (groups in labels and name in labels[groups]):
        return Root(np.array([data.cells.index(name)]), f"The process starts at the cell {name}.")
    for column in columns:
        inside = labels[column] == name
        if inside.all():
            raise InputError(f"Every cell is in the root group {name!r}; name a cell or a gene.")
        if inside.any():
            return Root(np.flatnonzero(inside), f"The process starts in the {column} {name}.")
    marker = data.values[:, data.genes.index(name)]
    if np.ptp(marker) == 0:
        raise InputError(f"The root gene {name!r} is the same in every cell; name another.")
    note = f"The process starts where {name} is highest."
    return Root(np.array([marker.argmax()]), note, marker)
