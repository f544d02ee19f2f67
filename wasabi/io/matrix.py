"""Cells as read, before any gene is selected or value converted."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wasabi.errors import InputError

_TILE_VALUES = 4_000_000


@dataclass
class Matrix:
    """Cells by genes in whatever store they came in: dense, sparse, or still on disk.

    Attributes
    ----------
    store : (stored cells, genes)
    genes : (genes,)
    annotations
        Text, a row per kept cell, indexed by the cells' names.
    named
        Whether those names are the source's own, not row numbers.
    rows : (cells,), optional
        The rows of `store` that are kept, ascending; by default all.
    known
        Arrays with a row per kept cell, by the field of a data set that each is, as `embedding`.
    marks, aliases
        The genes that each true-or-false column of `var` marks; the gene of each identifier.
    root
        The cell that the source names as the start of a trajectory.
    remedy
        Where else the source may hold counts, to end a refusal with.
    """

    store: Any
    genes: list[str]
    annotations: pd.DataFrame
    named: bool = True
    rows: NDArray[np.intp] | None = None
    notes: list[str] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)
    known: dict[str, Any] = field(default_factory=dict)
    marks: dict[str, list[str]] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    root: str | None = None
    remedy: str = ""

    def __len__(self) -> int:
        return len(self.annotations)

    def keep_cells(self, kept: NDArray[np.bool_]) -> Matrix:
        """The same store, with only these cells."""
        rows = np.flatnonzero(kept) if self.rows is None else self.rows[kept]
        known = {name: array[kept] for name, array in self.known.items()}
        return replace(self, rows=rows, annotations=self.annotations[kept], known=known)

    def tiles(self) -> Iterator[tuple[slice, slice, Any]]:
        """Pieces small enough to make dense, with the cells and genes that each covers."""
        height, width = self.store.shape
        if getattr(self.store, "format", None) == "csc":
            step = max(1, _TILE_VALUES // height)
            for start in range(0, width, step):
                genes = slice(start, min(start + step, width))
                tile = _sound(self.store[:, genes])
                yield slice(None), genes, tile if self.rows is None else tile[self.rows]
            return
        rows = np.arange(height) if self.rows is None else self.rows
        step = max(1, _TILE_VALUES // width)
        for start in range(0, height, step):
            first, last = np.searchsorted(rows, [start, start + step])
            if first < last:
                tile = _sound(self.store[start : min(start + step, height)])
                whole = last - first == tile.shape[0]
                tile = tile if whole else tile[rows[first:last] - start]
                yield slice(first, last), slice(0, width), tile

    def columns(self, genes: NDArray[np.intp]) -> Iterator[tuple[slice, NDArray[np.intp], Any]]:
        """The tiles cut to some genes, with their cells and the positions in `genes` they hold."""
        for cells, covered, tile in self.tiles():
            inside = np.flatnonzero((covered.start <= genes) & (genes < covered.stop))
            if inside.size:
                yield cells, inside, tile[:, genes[inside] - covered.start]

    def sample(self) -> NDArray[np.float64]:
        """Values to judge the scale by: all of a small table, a large piece of any other."""
        for *_, tile in self.tiles():
            values = dense(tile).ravel()
            if values.any():
                break
        return values

    def describe_cell(self, row: int) -> str:
        """A cell, as a user would look for it in the source."""
        name = self.annotations.index[row]
        return f"cell {name!r}" if self.named else f"row {int(name) + 1} below the header"


def _sound(tile: Any) -> Any:
    """A tile whose indices are in range: SciPy trusts them, and damage could put them anywhere."""
    try:
        if is_sparse(tile):
            tile.check_format()
    except ValueError as error:
        raise InputError(f"The sparse matrix is damaged ({error}): save it again.") from error
    return tile


def is_sparse(store: Any) -> bool:
    """Whether an array in memory is SciPy's; asking SciPy would cost its import."""
    return hasattr(store, "toarray")


def dense(tile: Any) -> NDArray[np.float64]:
    """A tile as an array."""
    return np.asarray(tile.toarray() if is_sparse(tile) else tile, dtype=float)


def stacked(stores: list[Any], axis: int = 0) -> Any:
    """Stores in memory joined along an axis; sparse if any is."""
    if len(stores) == 1:
        return stores[0]
    if not any(map(is_sparse, stores)):
        return np.concatenate(stores, axis=axis)
    from scipy import sparse

    if axis == 0:
        return sparse.vstack([sparse.csr_array(store) for store in stores], format="csr")
    return sparse.hstack([sparse.csc_array(store) for store in stores], format="csc")


def as_text(column: pd.Series | pd.Index) -> list[str]:
    """A column as the fields that a file would hold; a missing value is empty."""
    codes, distinct = pd.factorize(column)
    spelled = np.array([*map(_field, distinct), ""], dtype=object)
    return spelled[codes].tolist()


def _field(value: Any) -> str:
    if isinstance(value, pd.Timedelta):
        return f"{value.total_seconds():f}s"
    text = str(value).strip()
    return text.removesuffix(".0") if isinstance(value, float | np.floating) else text
