"""Cells as read, before any gene is selected or value converted."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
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
    marks, identifiers
        The genes that each true-or-false column of `var` marks; the gene of each identifier.
    panel
        The genes to keep unless others are asked for; by default all.
    log_base
        Of the logarithm that the source says it has taken.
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
    identifiers: dict[str, str] = field(default_factory=dict)
    panel: list[str] | None = None
    log_base: float | None = None
    root: str | None = None
    remedy: str = ""

    def __len__(self) -> int:
        return len(self.annotations)

    def keep_cells(self, kept: NDArray[np.bool_]) -> Matrix:
        """The same store, with only these cells."""
        rows = np.flatnonzero(kept) if self.rows is None else self.rows[kept]
        known = {name: array[kept] for name, array in self.known.items()}
        return replace(self, rows=rows, annotations=self.annotations[kept], known=known)

    def tiles(self, size: int = 0, skip: int = 0) -> Iterator[tuple[slice, slice, Any]]:
        """Pieces of whole cells or of whole genes, with the cells and genes that each covers.

        A piece has about `size` values. By default that is few if they are dense, and more if not.
        The first `skip` pieces are not read.
        """
        height, width = self.store.shape
        layout = getattr(self.store, "format", None)
        size = size or _TILE_VALUES * (10 if layout else 1)
        if layout == "csc":
            step = max(1, size // height)
            for start in range(0, width, step)[skip:]:
                genes = slice(start, min(start + step, width))
                tile = _sliced(self.store, (slice(None), genes))
                yield slice(0, len(self)), genes, tile if self.rows is None else tile[self.rows]
            return
        rows = np.arange(height) if self.rows is None else self.rows
        step = max(1, size // width)
        for start in (step * np.unique(rows // step)[skip:]).tolist():
            first, last = np.searchsorted(rows, [start, start + step]).tolist()
            tile = _sliced(self.store, slice(start, min(start + step, height)))
            whole = last - first == tile.shape[0]
            tile = tile if whole else tile[rows[first:last] - start]
            yield slice(first, last), slice(0, width), tile

    @cached_property
    def first_values(self) -> tuple[slice, NDArray[np.float64]]:
        """Cells and their values to judge by: all of a small table, a large piece of any other."""
        for cells, _, tile in self.tiles(_TILE_VALUES):
            if (first := (cells, dense(tile)))[1].any():
                break
        return first

    def sample(self) -> NDArray[np.float64]:
        """Those values in a row."""
        return self.first_values[1].ravel()

    def describe_cell(self, row: int) -> str:
        """A cell, as a user would look for it in the source."""
        name = self.annotations.index[row]
        return f"cell {name!r}" if self.named else f"row {int(name) + 1} below the header"


class Deferred:
    """A sparse store that is loaded when it is first sliced, so after all cheaper checks."""

    format = "csr"

    def __init__(self, shape: tuple[int, int], load: Callable[[], Any]) -> None:
        self.shape, self._load = shape, cache(lambda: _sound(load()))

    def __getitem__(self, rows: slice) -> Any:
        return self._load()[rows]


@dataclass(frozen=True)
class Uncompressed:
    """A sparse store in an HDF5 file from which it costs little more to read than from memory.

    It is sliced by whole cells, or by whole genes if it is stored by gene; then the genes that are
    not `needed` are not read, and show as zeros. anndata's own slices take twice as long.
    """

    arrays: tuple[Any, Any, Any]  # data, indices and indptr
    shape: tuple[int, int]
    format: str
    needed: NDArray[np.bool_] | None = None

    def __getitem__(self, key: slice | tuple[slice, slice]) -> Any:
        from scipy import sparse

        by_gene = self.format == "csc"
        height, width = self.shape[::-1] if by_gene else self.shape
        first, last, _ = (key[1] if isinstance(key, tuple) else key).indices(height)
        bounds = self.arrays[2][first : last + 1]
        if by_gene and self.needed is not None:
            needed = self.needed[first:last]
            spans = [slice(0, 0), *map(slice, bounds[:-1][needed], bounds[1:][needed], strict=True)]
            data, indices = (np.concatenate([a[s] for s in spans]) for a in self.arrays[:2])
            starts = np.r_[0, np.cumsum(np.diff(bounds) * needed)]
        else:
            data, indices = (array[bounds[0] : bounds[-1]] for array in self.arrays[:2])
            starts = bounds - bounds[0]
        lines = sparse.csr_array((data, indices, starts), shape=(last - first, width))
        return lines.T if by_gene else lines


class Joined:
    """Stores one below the other, each cut to some of its `columns`."""

    def __init__(self, stores: list[Any], columns: list[NDArray[np.intp]]) -> None:
        self._stores, self._columns = [_by_rows(store) for store in stores], columns
        self._starts = np.cumsum([0, *(store.shape[0] for store in stores)])
        self.shape = (int(self._starts[-1]), len(columns[0]))
        self.format = "csr" if all(hasattr(store, "format") for store in stores) else None

    def __getitem__(self, rows: slice) -> Any:
        tiles = []
        for store, columns, start in zip(self._stores, self._columns, self._starts, strict=False):
            first, last = max(rows.start - start, 0), min(rows.stop - start, store.shape[0])
            if first < last:
                tile = _sliced(store, slice(int(first), int(last)))
                whole = np.array_equal(columns, np.arange(store.shape[1]))
                tiles.append(tile if whole else tile[:, columns])
        return stacked(tiles)


def _by_rows(store: Any) -> Any:
    if getattr(store, "format", None) != "csc":
        return store
    return Deferred(store.shape, lambda: _sliced(store, slice(None)).tocsr())


def _sliced(store: Any, key: Any) -> Any:
    try:
        return _sound(store[key])
    except InputError:
        raise
    except (OSError, RuntimeError, ValueError, IndexError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"The matrix is damaged ({reason}): save it again.") from error


def _sound(tile: Any) -> Any:
    """A tile whose indices are in range: SciPy trusts them, and damage could put them anywhere."""
    if is_sparse(tile):
        tile.check_format()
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
    if distinct.dtype.kind in "iuf" and isinstance(distinct.dtype, np.dtype):
        fields = [text.removesuffix(".0") for text in distinct.to_numpy().astype(str).tolist()]
    else:
        fields = [each.strip() if type(each) is str else _field(each) for each in distinct.tolist()]
    return np.array([*fields, ""], dtype=object)[codes].tolist()


def _field(value: Any) -> str:
    if isinstance(value, pd.Timedelta):
        return f"{value.total_seconds():f}s"
    text = str(value).strip()
    return text.removesuffix(".0") if isinstance(value, float | np.floating) else text
