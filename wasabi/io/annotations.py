"""What is known about the cells beside their genes: cell tables, selection, the time column."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from wasabi.data.names import listed, match_name, match_names, repeated
from wasabi.errors import InputError
from wasabi.io.frames import annotation_frame
from wasabi.io.headings import heading
from wasabi.io.matrix import Matrix, as_text, dense
from wasabi.io.numerals import is_number
from wasabi.io.options import Options
from wasabi.io.sheets import Sheet
from wasabi.io.times import is_time_column, is_time_label

_FEWEST_NUMBERED = 10  # fewer counts than this could be consecutive by chance


def without_numbering(matrix: Matrix, options: Options) -> Matrix:
    """Make annotations of columns that number the cells, throughout or anew at each time."""
    columns = [name for name in matrix.annotations if name == options.time or is_time_column(name)]
    groupings = [[np.arange(len(matrix))]]
    groupings += [list(matrix.annotations.groupby(name).indices.values()) for name in columns]
    found = sorted({gene for groups in groupings for gene in _numbering(matrix, groups)})
    found = [gene for gene in found if matrix.genes[gene] not in (options.genes or ())]
    if not found or len(found) == len(matrix.genes):
        return matrix
    numbers = {
        matrix.genes[at]: as_text(pd.Series(dense(matrix.store[:, [at]]).ravel())) for at in found
    }
    kept = np.setdiff1d(np.arange(len(matrix.genes)), found)
    annotations = matrix.annotations.assign(**numbers)
    names = next(iter(numbers.values()))
    if rename := not matrix.named and not repeated(names):
        annotations = annotations.set_axis(names)
    return replace(
        matrix,
        store=matrix.store[:, kept],
        genes=[matrix.genes[at] for at in kept],
        annotations=annotations,
        named=matrix.named or rename,
    )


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


def joined_with(matrix: Matrix, table: Sheet) -> Matrix:
    """The cells with the columns of a cell table, matched by name."""
    cells = list(matrix.annotations.index)
    if matrix.named:
        key, rows = table.rows_of(cells)
        notes = matrix.notes
    elif len(table) == len(cells):
        key, rows = None, list(range(len(cells)))
        notes = [*matrix.notes, f"The cells have no names, so {table.name} was joined by row."]
    else:
        raise InputError(
            f"{table.name} has {len(table):,} rows for {len(cells):,} cells without names: "
            "add a `cell` column to both tables."
        )
    columns = [
        (name, [fields[row] for row in rows])
        for position, (name, fields) in enumerate(zip(table.header, table.columns, strict=True))
        if position != key
    ]
    added = annotation_frame(columns, matrix.annotations.index)
    own = matrix.annotations.drop(columns=list(match_names(matrix.annotations, added)))
    return replace(matrix, annotations=pd.concat([own, added], axis=1), notes=notes)


def selected(matrix: Matrix, where: dict[str, list[str]]) -> Matrix:
    """The cells that have one of the accepted labels in each named column."""
    if not where:
        return matrix
    kept = np.ones(len(matrix), dtype=bool)
    for name, labels in where.items():
        column = matrix.annotations[match_name(name, matrix.annotations, "annotation")]
        present = list(column.unique())
        kept &= column.isin([same for label in labels for same in _spellings(label, present, name)])
    conditions = " and ".join(f"{name} is {' or '.join(labels)}" for name, labels in where.items())
    if not kept.any():
        raise InputError(f"There is no cell where {conditions}: loosen --where.")
    note = f"Kept the {kept.sum():,} of {len(kept):,} cells where {conditions}."
    return replace(matrix.keep_cells(np.asarray(kept)), notes=[*matrix.notes, note])


def _spellings(label: str, present: list[str], column: str) -> list[str]:
    numbers = [other for other in present if is_number(label) and is_number(other)]
    same = [other for other in numbers if float(other) == float(label)]
    return same or [match_name(label, present, f"{column} called")]


def time_column(matrix: Matrix, name: str | None) -> str | None:
    """The annotation that holds the times, if one is named or has a usual heading."""
    columns = list(matrix.annotations)
    if name is not None:
        if not columns:
            raise no_time_column(matrix)
        return match_name(name, columns, "time column")
    found = [column for column in columns if is_time_column(column)]
    found = [column for column in found if column.lower() == "time"] or found
    found = found or [column for column in columns if column == "PseudoTime"]  # BEELINE's name
    if len(found) > 1:
        raise InputError(f"{listed(found)} could each be the time column: choose with --time.")
    return found[0] if found else None


def possible_times(matrix: Matrix) -> list[str]:
    """The columns that could hold times, by a short heading or by labels such as `day 2`."""
    short = ("h", "d", "hr", "hrs", "tp", "day", "days", "hour", "hours", "week", "stage", "age")
    found = [gene for gene in matrix.genes if gene in (*short, "t")]
    for name, column in matrix.annotations.items():
        labels = column.unique()
        timed = "time" in heading(name) and "pseudo" not in heading(name)
        worded = all(is_time_label(label) and not is_number(label) for label in labels)
        if len(labels) > 1 and (heading(name) in short or timed or worded):
            found.append(name)
    return found


def no_time_column(matrix: Matrix) -> InputError:
    """The refusal of cells without times."""
    likely = possible_times(matrix) or list(matrix.annotations)
    among = f" (perhaps {listed(likely)})" if likely else ""
    return InputError(
        f"There is no time column: name it with --time COLUMN{among}, give --cell-table FILE or "
        "one file per time, or use `wasabi snapshot`. A screen at one time needs --condition."
    )
