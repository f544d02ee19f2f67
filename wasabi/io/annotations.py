"""What is known about the cells beside their genes: cell tables, selection, the time column."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from wasabi.data.names import listed, match_name, match_names
from wasabi.errors import InputError
from wasabi.io.cellranger import sample_name
from wasabi.io.frames import annotation_frame
from wasabi.io.headings import CELL_HEADINGS, heading
from wasabi.io.matrix import Matrix
from wasabi.io.numerals import is_number
from wasabi.io.paths import stem
from wasabi.io.roles import has_guides
from wasabi.io.sheets import Sheet
from wasabi.io.times import is_time_column, is_time_label, single_precision, unit_of

_MOST_SAMPLES = 10_000
_SINGLE_DIGITS = 10  # a longer label may be a single-precision number, written out


def joined_with(matrix: Matrix, table: Sheet, part: str = "", parts: Sequence[str] = ()) -> Matrix:
    """The cells of one of several `parts`, with the columns of a table of cells or of samples."""
    cells, notes = list(matrix.annotations.index), matrix.notes
    table, sample = _about_part(table, part, parts)
    if (joined := _by_sample(matrix, table, sample)) is not None:
        key, rows = joined
    elif matrix.named:
        # Seurat and `anndata.concat` put the sample's name before or after the barcode.
        forms = ["{1}", "{0}_{1}", "{0}:{1}", "{1}-{0}", "{1}_{0}"]
        spelled = [[form.format(stem(part), cell) for cell in cells] for form in forms]
        labels = table.labels()
        names = max(spelled, key=lambda names: len(labels.intersection(names)))
        # A table of guides lacks the cells in which none was found.
        key, rows = table.rows_of(names, optional=has_guides(table.header))
    elif len(table) == len(cells):
        key, rows = None, list(range(len(cells)))
        notes = [*matrix.notes, f"The cells have no names, so {table.name} was joined by row."]
    else:
        raise InputError(
            f"{table.name} has {len(table):,} rows for {len(cells):,} cells without names: "
            "add a `cell` column to both tables."
        )
    columns = [
        (name, np.array([*fields, ""], dtype=object)[rows].tolist())
        for position, (name, fields) in enumerate(zip(table.header, table.columns, strict=True))
        if position != key
    ]
    added = annotation_frame(columns, matrix.annotations.index)
    own = matrix.annotations.drop(columns=list(match_names(matrix.annotations, added)))
    return replace(matrix, annotations=pd.concat([own, added], axis=1), notes=notes)


def _about_part(table: Sheet, part: str, parts: Sequence[str]) -> tuple[Sheet, int | None]:
    """The rows about one part, and the column that names the parts, if there is one."""
    wanted = {stem(name).casefold() for name in parts}
    for key, fields in enumerate(table.columns if len(parts) > 1 else ()):
        if len(distinct := set(fields)) > _MOST_SAMPLES:
            continue
        names = {field: stem(sample_name(Path("/", field))).casefold() for field in distinct}
        if wanted <= set(names.values()):
            rows = [
                row for row, field in enumerate(fields) if names[field] == stem(part).casefold()
            ]
            columns = [[column[row] for row in rows] for column in table.columns]
            return Sheet(table.name, table.header, columns), key
    return table, None


def _by_sample(matrix: Matrix, table: Sheet, part: int | None) -> tuple[None, list[int]] | None:
    """Each cell's row in a sample sheet: that of its file, or of its label in a shared column."""
    if len(table) >= len(matrix) or table.find(CELL_HEADINGS) is not None:
        return None
    if part is not None and len(table) == 1:
        return None, [0] * len(matrix)
    for name, same in match_names(table.header, matrix.annotations).items():
        labels = pd.Index(table.columns[table.header.index(name)])
        if labels.is_unique and (rows := labels.get_indexer(matrix.annotations[same])).min() >= 0:
            return None, rows.tolist()
    return None


def in_one_precision(column: pd.Series) -> pd.Series:
    """Labels such as doses, without the twins that joining single and double precision gives."""
    if len(labels := column.unique()) > _MOST_SAMPLES / 10:
        return column
    fractions = sorted((x for x in labels if "." in x and is_number(x)), key=len, reverse=True)
    shortest = {single_precision(label): label for label in fractions}
    twins = {x: shortest[single_precision(x)] for x in fractions if len(x) > _SINGLE_DIGITS}
    return column.map(lambda label: twins.get(label, label)) if twins else column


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
    same = [other for other in numbers if single_precision(other) == single_precision(label)]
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
        timed = "time" in heading(name) and not re.search("pseudo|^wasabi", heading(name))
        worded = all(is_time_label(label) and not is_number(label) for label in labels)
        if len(labels) > 1 and (heading(name) in short or unit_of(name) or timed or worded):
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
