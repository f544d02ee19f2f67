"""Sums over a matrix that may be too large to make dense: by cell, and by gene."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from wasabi.arrays import Array, Indices
from wasabi.errors import InputError
from wasabi.io.matrix import Matrix, dense, is_sparse
from wasabi.io.scales import Conversion


def check_values(
    values: Array, matrix: Matrix, genes: list[str], *, signed: bool, first_cell: int = 0
) -> None:
    """Refuse missing, infinite and, unless `signed`, negative values, saying where one is."""
    faulty = ~np.isfinite(values) if signed else ~((values >= 0) & (values < np.inf))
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
    place = matrix.describe_cell(first_cell + int(row))
    raise InputError(f"Gene {genes[column]!r} has {problem} in {place}: {remedy}.")


@dataclass(frozen=True)
class Linear:
    """A matrix as it reads on a linear scale.

    Attributes
    ----------
    signed
        Whether values may be negative.
    strict
        Whether a faulty value in any gene is refused. Otherwise it counts as 0 in the sums.
    """

    matrix: Matrix
    convert: Conversion
    signed: bool
    strict: bool

    def tiles(self) -> Iterator[tuple[slice, slice, Any]]:
        """The matrix's tiles converted and checked, and still sparse if zeros stay zeros."""
        keeps_zeros = self.convert(np.zeros(1))[0] == 0
        for cells, genes, stored in self.matrix.tiles():
            tile = mapped(stored if keeps_zeros else dense(stored), self.convert)
            entries = tile.data if is_sparse(tile) else tile
            if not np.isfinite(entries.sum()) or (not self.signed and entries.min(initial=0) < 0):
                if self.strict:
                    names, first = self.matrix.genes[genes], cells.start or 0
                    check_values(
                        dense(tile), self.matrix, names, signed=self.signed, first_cell=first
                    )
                tile = mapped(tile, usable)
            yield cells, genes, tile

    def by_cell(self) -> tuple[Array, Array]:
        """Each cell's total, and its number of detected genes."""
        totals, detected = np.zeros((2, len(self.matrix)))
        for cells, _, tile in self.tiles():
            ones = np.ones(tile.shape[1])
            totals[cells] += tile @ ones
            detected[cells] += mapped(tile, lambda values: values != 0) @ ones
        return totals, detected

    def by_gene(self, groups: Indices, depth: Array | None, *, roots: bool) -> GeneSums:
        """The sums of each gene, or of its square roots, in each group of cells."""
        from scipy import sparse

        depth = np.ones(len(groups)) if depth is None else depth / depth.mean()
        sizes = np.bincount(groups, depth)
        members = sparse.eye_array(len(sizes), format="csc")[:, groups]
        sums = np.zeros((len(sizes), len(self.matrix.genes)))
        squares = np.zeros(len(self.matrix.genes))
        for cells, genes, linear in self.tiles():
            tile = mapped(linear, np.sqrt) if roots else linear
            sums[:, genes] += dense(members[:, cells] @ tile)
            squares[genes] += (1 / depth[cells]) @ mapped(tile, np.square)
        level = sums.sum(axis=0) ** 2 / len(groups)
        spread = np.where(squares - level > 1e-9 * squares, squares - level, 0)
        between = (sums**2 / sizes[:, None]).sum(axis=0) - level
        return GeneSums(sums.sum(axis=0), spread, between, len(groups), len(sizes))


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


def usable(values: Array) -> Array:
    """The values, with 0 for those that are negative, missing or infinite."""
    return np.where((values > 0) & (values < np.inf), values, 0.0)


def mapped(tile: Any, function: Callable[[Array], Any]) -> Any:
    """A function that keeps zeros, applied to each value."""
    if not is_sparse(tile):
        return function(dense(tile))
    entries = function(tile.data.astype(float, copy=False))
    return type(tile)((entries, tile.indices, tile.indptr), shape=tile.shape)
