"""A small table as columns of text, from a file or an object in memory."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wasabi.data.names import listed, match_names, repeated
from wasabi.errors import InputError
from wasabi.io import files
from wasabi.io.annotated import gene_table, is_anndata
from wasabi.io.grid import Grid, mostly_text
from wasabi.io.layout import find_heading
from wasabi.io.matrix import as_text
from wasabi.io.numerals import to_value


@dataclass(frozen=True)
class Sheet:
    """Named columns of plain fields; `name` is what messages call the table."""

    name: str
    header: list[str]
    columns: list[list[str]]

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def find(self, headings: Sequence[str]) -> int | None:
        """The position of the column with one of these headings."""
        position = find_heading(self.header, headings)
        if position is not None and self.header.count(self.header[position]) > 1:
            raise InputError(f"{self.name} has two columns {self.header[position]!r}: keep one.")
        return position

    def words(self) -> list[int]:
        """The positions of the columns that hold words and not numbers."""
        return [at for at, fields in enumerate(self.columns) if mostly_text(fields[:1000])]

    def labels(self) -> set[str]:
        """Everything that could be the name of a row."""
        return {field for position in self.words() for field in self.columns[position]}

    def numbers(self, position: int) -> NDArray[np.float64]:
        """A column as finite numbers, NaN where missing."""
        values = [to_value(field) for field in self.columns[position]]
        for row, value in enumerate(values):
            if value is None or math.isinf(value):
                raise InputError(
                    f"{self.name} has {self.columns[position][row][:60]!r} in row {row + 1} of "
                    f"{self.header[position]!r}: put a number there, or leave it empty."
                )
        return np.array(values, dtype=float)

    def rows_of(self, cells: Sequence[str]) -> tuple[int, list[int]]:
        """The column that names the cells, and each cell's row."""
        matches = [match_names(cells, fields) for fields in self.columns]
        key = max(range(len(matches)), key=lambda position: len(matches[position]))
        if absent := [cell for cell in cells if cell not in matches[key]]:
            raise InputError(
                f"{self.name} has no row for the cells {listed(absent, 3)}: "
                "add them, with the names that the data use."
            )
        names = [matches[key][cell] for cell in cells]
        if twice := repeated(names) or sorted(set(repeated(self.columns[key])) & set(names)):
            raise InputError(
                f"Duplicate cell names, in the data or in {self.name}: {listed(twice, 3)}. "
                "Give each cell its own name."
            )
        rows = {name: row for row, name in enumerate(self.columns[key])}
        return key, [rows[name] for name in names]


def read_sheet(source: Any) -> Sheet:
    """A table from a file, a DataFrame, a Series, a mapping, or the `var` of an AnnData."""
    if not files.is_path(source):
        return _from_object(source.var if is_anndata(source) else source, "The table")
    path = files.existing_file(source)
    if files.suffix(path) == ".h5ad":
        return _from_object(gene_table(path), path.name)
    grid = Grid(path)
    rows = grid.rows()
    columns = [[row[position] for row in rows] for position in range(len(grid.header))]
    kept = [at for at, name in enumerate(grid.header) if name or any(columns[at])]
    return Sheet(path.name, [grid.header[at] for at in kept], [columns[at] for at in kept])


def _from_object(source: Any, name: str) -> Sheet:
    try:
        flat = isinstance(source, Mapping) and all(map(np.isscalar, source.values()))
        frame = pd.DataFrame(pd.Series(source) if flat else source)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"A table cannot be made of this {type(source).__name__}: give a path or a DataFrame."
        ) from error
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    header = [str(level.name or "") for level in levels] + as_text(frame.columns)
    columns = [*map(as_text, levels), *(as_text(column) for _, column in frame.items())]
    return Sheet(name, header, columns)
