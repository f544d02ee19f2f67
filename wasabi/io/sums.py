"""Sums over a matrix that may be too large to make dense: by cell, and by gene."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wasabi._kernels import tiles
from wasabi.arrays import Array, Indices, Mask
from wasabi.errors import InputError
from wasabi.io.matrix import Matrix, Uncompressed, dense, is_sparse
from wasabi.io.scales import Conversion

LOG_STEPS = 12  # per unit of logarithm: well below counting noise, and a byte reaches e^21
_KEPT_BYTES = 500_000_000  # of compact tiles between passes, so that a file is unpacked once


def _faulty(values: Array, signed: bool) -> Mask:
    return ~np.isfinite(values) if signed else ~((values >= 0) & (values < np.inf))


def check_values(
    values: Array, matrix: Matrix, genes: list[str], *, signed: bool, first: int = 0
) -> None:
    """Refuse missing, infinite and, unless `signed`, negative values, saying where one is."""
    faulty = _faulty(values, signed)
    if not faulty.any():
        return
    row, column = np.unravel_index(faulty.argmax(), faulty.shape)
    value = values[row, column]
    if np.isnan(value):
        problem = "a missing value"
        remedy = "write 0 for not detected (for Ct, give --detection-limit), or remove the cell"
    elif np.isinf(value):
        problem = "an infinite or undetermined value"
        remedy = "put a number there, or give --values ct if these are Ct"
    else:
        problem = f"a negative value ({value:g})"
        remedy = "give counts or amounts, not scaled or corrected values"
    place = matrix.describe_cell(first + int(row))
    raise InputError(f"Gene {genes[column]!r} has {problem} in {place}: {remedy}.")


class _Piece(NamedTuple):
    """A tile as the kernels take it: whole cells, or whole genes if `by_gene`, from `first` on."""

    data: np.ndarray
    indices: np.ndarray
    starts: np.ndarray
    first: int
    by_gene: bool


class Linear:
    """A matrix as it reads on a linear scale, for several passes over it.

    Parameters
    ----------
    signed
        Whether values may be negative.
    checked : (genes,)
        The genes in which a faulty value is refused. In the others it counts as 0.
    """

    def __init__(self, matrix: Matrix, convert: Conversion, signed: bool, checked: Mask) -> None:
        self._matrix, self._convert, self._signed, self._checked = matrix, convert, signed, checked
        self._kept: list[_Piece] = []
        self._room = np.empty(0, np.uint8)

    def by_cell(self) -> tuple[Array, Array]:
        """Each cell's total, and its number of detected genes."""
        totals, detected = np.zeros((2, len(self._matrix)))
        for piece in self._pieces():
            tiles.add_by_cell(*piece, totals, detected)
        return totals, detected

    def by_gene(self, cells: Mask, groups: Indices, depth: Array | None, roots: bool) -> GeneSums:
        """The sums of each gene, or of its square roots, in the groups of some of the cells."""
        depth = np.ones(len(groups)) if depth is None else depth / depth.mean()
        sizes, width = np.bincount(groups, depth), len(self._matrix.genes)
        # The other cells go to a last group, and weigh nothing.
        rows, weights = np.full(len(cells), len(sizes), dtype=np.int64), np.zeros(len(cells))
        rows[cells], weights[cells] = groups, 1 / depth
        sums, squares = np.zeros((len(sizes) + 1, width)), np.zeros(width)
        for piece in self._pieces():
            tiles.add_by_gene(*piece, rows, weights, roots, sums, squares)
        total = sums[:-1].sum(axis=0)
        level = total**2 / len(groups)
        spread = np.where(squares - level > 1e-9 * squares, squares - level, 0)
        between = np.einsum("sg,sg,s->g", sums[:-1], sums[:-1], 1 / sizes) - level
        return GeneSums(total, spread, between, len(groups), len(sizes))

    def take(
        self, cells: Mask, wanted: Indices, logged: Indices, depth: Array | None
    ) -> tuple[Array, NDArray[np.uint8]]:
        """The last pass: some cells' values of the `wanted` genes, and levels of the `logged`.

        A level is LOG_STEPS * log(1 + the value at the median depth), rounded.
        """
        places = np.full(len(self._matrix.genes), -1, dtype=np.int32)
        places[np.concatenate([wanted, logged])] = np.arange(len(wanted) + len(logged))
        factors = np.ones(len(cells))
        if depth is not None:
            factors[cells] = np.median(depth) / depth
        values = np.zeros((len(cells), len(wanted)))
        levels = np.zeros((len(cells), len(logged)), dtype=np.uint8)
        if isinstance(store := self._matrix.store, Uncompressed):
            self._matrix = replace(self._matrix, store=replace(store, needed=places >= 0))
        for piece in self._pieces():
            tiles.gather(*piece, places, values, factors, LOG_STEPS, levels)
        self._kept, self._room = [], np.empty(0, np.uint8)
        return (values, levels) if cells.all() else (values[cells], levels[cells])

    def _pieces(self) -> Iterator[_Piece]:
        """Those that there was room to keep, and then the rest from the source again."""
        yield from self._kept
        # Reading plain counts again costs less than finding the memory to keep them in.
        worth_keeping = not (
            isinstance(self._matrix.store, Uncompressed) and self._convert.is_identity
        )
        for cells, genes, tile in self._matrix.tiles(skip=len(self._kept)):
            piece = self._piece(cells, genes, tile)
            size = piece.data.nbytes + piece.indices.nbytes + 16
            if piece.first == 0 and worth_keeping:
                # One block goes back to the system when it is freed, as many small ones do not.
                lines = len(self._matrix.genes if piece.by_gene else self._matrix)
                expected = 2 * size * lines // (len(piece.starts) - 1)
                self._room = np.empty(min(_KEPT_BYTES, expected), np.uint8)
            if size <= len(self._room):
                data, indices = self._keep(piece.data), self._keep(piece.indices)
                self._kept.append(piece._replace(data=data, indices=indices))
            else:
                self._room = self._room[:0]  # the kept pieces must be the first ones
            yield piece

    def _keep(self, array: np.ndarray) -> np.ndarray:
        kept = self._room[: array.nbytes].view(array.dtype)
        kept[:] = array
        self._room = self._room[-(-array.nbytes // 8) * 8 :]
        return kept

    def _piece(self, cells: slice, genes: slice, tile: Any) -> _Piece:
        by_gene = getattr(tile, "format", None) == "csc"
        if self._convert(np.zeros(1))[0] != 0:
            tile = dense(tile)
        lines = tile.T if by_gene else tile
        height, width = lines.shape
        kind = np.uint16 if width <= 2**16 else np.int32
        if is_sparse(lines):
            data, indices, starts = lines.data, lines.indices.astype(kind), lines.indptr
        else:
            data, indices = np.ravel(lines), np.tile(np.arange(width, dtype=kind), height)
            starts = width * np.arange(height + 1)
        with np.errstate(invalid="ignore"):
            small = data.astype(np.uint16)
        if self._convert.is_identity and np.array_equal(small, data):
            data = small
        else:
            data = self._convert(data.astype(float))
            if (faulty := _faulty(data, self._signed)).any():
                values = np.where(self._checked[genes], self._convert(dense(tile)), 0)
                names = self._matrix.genes[genes]
                check_values(values, self._matrix, names, signed=self._signed, first=cells.start)
                data[faulty] = 0
        first = genes.start if by_gene else cells.start
        return _Piece(data, indices, starts.astype(np.int64), first, by_gene)


@dataclass(frozen=True)
class GeneSums:
    """An analysis of variance of each gene's value per depth, with cells weighted by depth.

    Attributes
    ----------
    total : (genes,)
        The sum of the values.
    spread, between : (genes,)
        The sum of squares about the mean, and the part of it that lies between groups.
    """

    total: Array
    spread: Array
    between: Array
    cells: int
    groups: int

    @property
    def change(self) -> Array:
        """The share of the variance that lies between groups."""
        return _ratio(self.between, self.spread)

    @property
    def changes(self) -> np.ndarray:
        """Whether that share is five standard deviations above what chance gives."""
        freedom = self.groups - 1
        return self.cells * self.change > freedom + 5 * np.sqrt(2 * freedom)

    @property
    def dispersion(self) -> Array:
        """The variance over the mean, which is 1 for counting noise alone."""
        return _ratio(self.spread, self.total)


def _ratio(above: Array, below: Array) -> Array:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)
