"""Columns of numbers that their values show not to be genes, whatever their headings."""

from dataclasses import replace

import numpy as np
import pandas as pd

from wasabi.data.names import listed, match_names, repeated
from wasabi.errors import InputError
from wasabi.io.matrix import Matrix, as_text, dense, is_sparse
from wasabi.io.options import Options
from wasabi.io.times import is_time_column

_FEWEST_NUMBERED = 10  # fewer counts than this could be consecutive by chance
_MOST_FRACTIONAL = 60  # scores and components; more are genes whose counts were estimated
_STRAY_SHARE = 0.05


def without_non_genes(matrix: Matrix, options: Options) -> Matrix:
    """Make annotations of columns that number the cells, and of a few fractional among counts."""
    named = set(match_names(options.genes or (), matrix.genes).values())
    columns = [name for name in matrix.annotations if name == options.time or is_time_column(name)]
    groupings = [[np.arange(len(matrix))]]
    groupings += [list(matrix.annotations.groupby(name).indices.values()) for name in columns]
    numbering = sorted({gene for groups in groupings for gene in _numbering(matrix, groups)})
    numbering = [at for at in numbering if matrix.genes[at] not in named]
    if 0 < len(numbering) < len(matrix.genes):
        first = matrix.genes[numbering[0]]
        matrix = _as_annotations(matrix, numbering)
        if not matrix.named and not repeated(names := matrix.annotations[first].tolist()):
            matrix = replace(matrix, annotations=matrix.annotations.set_axis(names), named=True)
    if options.values in (None, "counts") and (fractional := _fractional(matrix, named)):
        matrix.notes.append(
            f"{listed([matrix.genes[at] for at in fractional], 30)} were not taken for genes, "
            "being fractional among counts. If they are genes, give --values molecules."
        )
        matrix = _as_annotations(matrix, fractional)
    return matrix


def _as_annotations(matrix: Matrix, found: list[int]) -> Matrix:
    values = dense(matrix.store[:, found]).T
    added = {
        matrix.genes[at]: as_text(pd.Series(row)) for at, row in zip(found, values, strict=True)
    }
    kept = np.setdiff1d(np.arange(len(matrix.genes)), found)
    genes, annotations = [matrix.genes[at] for at in kept], matrix.annotations.assign(**added)
    return replace(matrix, store=matrix.store[:, kept], genes=genes, annotations=annotations)


def _fractional(matrix: Matrix, named: set[str]) -> list[int]:
    """The columns with fractions, if they are few and most of those that vary are counts."""
    fractions, varies = np.zeros((2, len(matrix.genes)))
    for _, genes, tile in matrix.tiles():
        if is_sparse(tile):
            entries, width = tile.tocoo(), tile.shape[1]
            fractional = (entries.data != np.rint(entries.data)) & ~np.isnan(entries.data)
            fractions[genes] += np.bincount(entries.col, fractional, width)
            varies[genes] += np.bincount(entries.col, minlength=width)
        else:
            fractions[genes] += ((tile != np.rint(tile)) & ~np.isnan(tile)).sum(axis=0)
            varies[genes] += (tile != tile[0]).any(axis=0)
    found = np.flatnonzero(fractions)
    if len(found) > _MOST_FRACTIONAL or len(found) >= np.sum((varies > 0) & (fractions == 0)):
        return []
    unasked = [int(at) for at in found if matrix.genes[at] not in named]
    for at in unasked:
        if fractions[at] < _STRAY_SHARE * len(matrix) and not named:
            row = int(np.argmax(dense(matrix.store[:, [at]]) % 1 > 0))
            raise InputError(
                f"{matrix.genes[at]!r} has a fraction among counts in {matrix.describe_cell(row)}: "
                "correct it, or give --values molecules if the values are not counts."
            )
    return unasked


def _numbering(matrix: Matrix, groups: list[np.ndarray]) -> list[int]:
    """The genes that are whole numbers, consecutive in each group or rising throughout."""
    largest = max(groups, key=len)
    if len(largest) < _FEWEST_NUMBERED:
        return []
    first = np.sort(dense(matrix.store[largest[:30]]), axis=0)
    steps = np.diff(np.nan_to_num(first, posinf=0, neginf=0), axis=0)
    distinct = np.flatnonzero(((steps >= 1) & (steps == np.rint(steps))).all(axis=0))
    if not distinct.size:
        return []
    values = np.nan_to_num(dense(matrix.store[:, distinct]), posinf=0, neginf=0)
    runs = [(np.diff(np.sort(values[rows], axis=0), axis=0) == 1).all(axis=0) for rows in groups]
    rising = (np.diff(values, axis=0) >= 1).all(axis=0) & (len(values) >= 3 * _FEWEST_NUMBERED)
    return distinct[np.all(runs, axis=0) | rising].tolist()
