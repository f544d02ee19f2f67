"""Telling a table's genes from its annotations and its cells' names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from wasabi.data.names import listed
from wasabi.errors import InputError
from wasabi.io import layout
from wasabi.io.grid import mostly_text
from wasabi.io.matrix import Matrix, stacked
from wasabi.io.numerals import is_missing, is_number, to_value
from wasabi.io.options import Options
from wasabi.io.times import is_time_column

Column = tuple[str, list[str]]


def assemble(
    store: Any,
    genes: list[str],
    columns: list[Column],
    options: Options,
    fixed: Collection[str] = (),
) -> Matrix:
    """Sort the columns that were read as text into genes and annotations (as are all `fixed`)."""
    known = layout.annotation_positions([name for name, _ in columns], options)
    annotations, late, empty = [], [], []
    for position, (name, fields) in enumerate(columns):
        if position not in known and all(map(is_missing, fields)):
            empty.append(name)
        elif position in known or name in fixed or not _holds_expression(fields):
            annotations += [(name, fields)] if name or any(fields) else []
        else:
            genes = [*genes, name]
            late.append([gene_value(field, name, row) for row, field in enumerate(fields)])
    if not genes or not store.shape[0]:
        raise InputError(
            f"No column of numbers is left for genes beside {listed(name for name, _ in columns)}: "
            "check the table's header and separators, or give --genes-in."
        )
    if (
        len(genes) == 1
        and layout.find_heading([name for name, _ in annotations], ["gene"]) is not None
    ):
        raise InputError(
            f"The table has a row per gene and cell, with the values in {genes[0]!r}: "
            "pivot it to a row per cell and a column per gene."
        )
    store = stacked([store, np.transpose(late)], axis=1) if late else store
    names = _pop_cell_names(annotations)
    index = pd.Index(names or [str(row) for row in range(store.shape[0])], dtype=object)
    matrix = Matrix(store, genes, annotation_frame(annotations, index), named=names is not None)
    if empty:
        matrix.notes.append(f"Left out for having no values: {listed(empty)}.")
    return matrix


def _holds_expression(fields: list[str]) -> bool:
    """Numbers with some text among them are a gene with a fault, not an annotation."""
    counts = Counter(fields)
    numbers = [field for field in counts if is_number(field)]
    words = [field for field in counts if to_value(field) is None]
    if sum(map(counts.__getitem__, numbers)) >= sum(map(counts.__getitem__, words)):
        return True
    return len(words) <= 2 and len(numbers) >= 5


def gene_value(field: str, gene: str, row: int) -> float:
    """A field as a number, or a refusal that says where it stands."""
    value = to_value(field)
    if value is None:
        raise InputError(
            f"{gene!r} has the text {field[:60]!r} in cell number {row + 1}: "
            "put a number there, or delete that cell or that gene."
        )
    return value


def _pop_cell_names(annotations: list[Column]) -> list[str] | None:
    """Take out the column that names the cells: by its heading, or else for being unique."""
    header = [name for name, _ in annotations]
    headed = layout.find_heading(header, layout.CELL_HEADINGS[:8])
    if headed is not None:
        return annotations.pop(headed)[1]
    unique = [at for at, (_, fields) in enumerate(annotations) if len(set(fields)) == len(fields)]
    worded = [at for at in unique if mostly_text(annotations[at][1][:1000])]
    numbered = [at for at in unique if layout.heading(header[at]) in layout.CELL_HEADINGS]
    unheaded = [at for at in unique if layout.heading(header[at]) in ("", "unnamed0")]
    choices = [at for at in worded + numbered + unheaded if not is_time_column(header[at])]
    return annotations.pop(choices[0])[1] if choices else None


def annotation_frame(columns: list[Column], index: pd.Index) -> pd.DataFrame:
    """Text columns as a frame, without those that have no name."""
    kept: dict[str, list[str]] = {}
    for name, fields in columns:
        if name and not name.startswith("Unnamed: ") and kept.setdefault(name, fields) != fields:
            raise InputError(f"Two different columns are called {name!r}: rename or delete one.")
    return pd.DataFrame(kept, index=index, dtype=object)
