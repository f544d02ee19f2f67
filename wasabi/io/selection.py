"""Choosing genes from a matrix that may be too large to make dense."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wasabi.errors import InputError
from wasabi.io.matrix import Matrix, dense, is_sparse
from wasabi.io.scales import Conversion, Values

# The total of a smaller panel follows the response itself, and is no measure of depth.
TRANSCRIPTOME_GENES = 500


def check_values(
    values: Values, matrix: Matrix, genes: list[str], *, signed: bool, first_cell: int = 0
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


def _linear_tiles(
    matrix: Matrix, convert: Conversion, signed: bool
) -> Iterator[tuple[slice, slice, Any]]:
    """The tiles converted and checked, and still sparse if zeros stay zeros."""
    keeps_zeros = convert(np.zeros(1))[0] == 0
    for cells, genes, tile in matrix.tiles():
        tile = _mapped(tile if keeps_zeros else dense(tile), convert)
        entries = tile.data if is_sparse(tile) else tile
        if not np.isfinite(entries.sum()) or (not signed and entries.min(initial=0) < 0):
            names, first = matrix.genes[genes], cells.start or 0
            check_values(dense(tile), matrix, names, signed=signed, first_cell=first)
        yield cells, genes, tile


def _mapped(tile: Any, function: Callable[[Values], Values]) -> Any:
    """A function that keeps zeros, applied to each value."""
    if not is_sparse(tile):
        return function(dense(tile))
    entries = function(tile.data.astype(float, copy=False))
    return type(tile)((entries, tile.indices, tile.indptr), shape=tile.shape)


def totals(matrix: Matrix, convert: Conversion) -> Values:
    """Each cell's total over all genes: (cells,)."""
    total = np.zeros(len(matrix))
    for cells, _, tile in _linear_tiles(matrix, convert, signed=False):
        total[cells] += tile @ np.ones(tile.shape[1])
    return total


def change_over_time(
    matrix: Matrix, convert: Conversion, times: Values, depth: Values | None
) -> Values:
    """The share of each gene's variance that lies between time points: (genes,).

    It is taken of counts per depth, so that deeper samples do not pass for change; without a
    depth, of square roots, so that a few large bursts do not hide it.
    """
    _, groups, sizes = np.unique(times, return_inverse=True, return_counts=True)
    weights = np.ones(len(matrix)) if depth is None else 1 / depth
    sums, squares = np.zeros((len(sizes), len(matrix.genes))), np.zeros(len(matrix.genes))
    for cells, genes, tile in _linear_tiles(matrix, convert, signed=False):
        tile = _mapped(tile, np.sqrt) if depth is None else tile
        membership = groups[cells] == np.arange(len(sizes))[:, None]
        sums[:, genes] += (membership * weights[cells]) @ tile
        squares[genes] += weights[cells] ** 2 @ _mapped(tile, np.square)
    level = sums.sum(axis=0) ** 2 / len(matrix)
    between = (sums**2 / sizes[:, None]).sum(axis=0) - level
    return _ratio(between, squares - level, floor=1e-9 * squares)


def variability(matrix: Matrix, convert: Conversion, counted: bool) -> Values:
    """Each gene's variance; for counts, over the mean, which counting noise alone would give."""
    sums, squares = np.zeros((2, len(matrix.genes)))
    for _, genes, tile in _linear_tiles(matrix, convert, signed=True):
        sums[genes] += np.ones(tile.shape[0]) @ tile
        squares[genes] += np.ones(tile.shape[0]) @ _mapped(tile, np.square)
    spread = squares - sums**2 / len(matrix)
    return _ratio(spread, sums, floor=0.0) if counted else spread


def _ratio(above: Values, below: Values, floor: Values | float) -> Values:
    return np.divide(above, below, out=np.zeros_like(above), where=below > floor)


def best(scores: Values, genes: list[str], count: int) -> NDArray[np.intp]:
    """The positions of the highest scores; names break ties, and rounding error makes none."""
    return np.lexsort([np.array(genes), -scores.astype(np.float32)])[:count]
