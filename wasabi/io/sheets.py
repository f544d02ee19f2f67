"""A small table as columns of text, from a file or an object in memory."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wasabi.data.names import listed, match_names, repeated
from wasabi.errors import InputError
from wasabi.io import paths
from wasabi.io.annotated import gene_table, is_anndata
from wasabi.io.delimited import DelimitedFile
from wasabi.io.frames import with_index
from wasabi.io.headings import ROW_HEADINGS, find_heading, heading
from wasabi.io.matrix import as_text
from wasabi.io.numerals import mostly_text, to_value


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

    def rows_of(self, cells: Sequence[str], optional: bool = False) -> tuple[int, list[int]]:
        """The column that names the cells, and each cell's row, or -1 if that is `optional`."""
        matches = [match_names(cells[:1000], fields) for fields in self.columns]
        key = max(range(len(matches)), key=lambda position: len(matches[position]))
        found = match_names(cells, self.columns[key])
        absent = [cell for cell in cells if cell not in found]
        if absent and not (optional and found):
            raise InputError(
                f"{self.name} has no row for the cells {listed(absent, 3)}: "
                "add them, with the names that the data use."
            )
        names = [found[cell] for cell in cells if cell in found]
        if twice := repeated(names) or sorted(set(repeated(self.columns[key])) & set(names)):
            raise InputError(
                f"Duplicate cell names, in the data or in {self.name}: {listed(twice, 3)}. "
                "Give each cell its own name."
            )
        rows = {name: row for row, name in enumerate(self.columns[key])}
        return key, [rows[found[cell]] if cell in found else -1 for cell in cells]


def read_sheet(source: Any, *, head_only: bool = False) -> Sheet:
    """A table from a file, a DataFrame, a Series, a mapping, or the `var` of an AnnData."""
    path = paths.existing_file(source) if paths.is_path(source) else None
    if path is None or paths.suffix(path) in (".h5ad", ".zarr"):
        frame = with_index(gene_table(path) if path else _as_frame(source))
    else:
        file = DelimitedFile(path)
        if head_only:
            return Sheet(
                path.name, file.header, [list(each) for each in zip(*file.head, strict=True)]
            )
        pieces = list(file.pieces(range(len(file.header))))
        frame = pd.concat(pieces) if pieces else pd.DataFrame(columns=file.header)
    columns = [(str(name), as_text(column)) for name, column in frame.items()]
    kept = [(name, fields) for name, fields in columns if name or any(fields)]
    name = path.name if path else "The table"
    return Sheet(name, [name for name, _ in kept], [fields for _, fields in kept])


def _as_frame(source: Any) -> pd.DataFrame:
    flat = isinstance(source, Mapping) and all(map(np.isscalar, source.values()))
    try:
        return (
            source.var
            if is_anndata(source)
            else pd.DataFrame(pd.Series(source) if flat else source)
        )
    except (TypeError, ValueError) as error:
        raise InputError(
            f"A table cannot be made of this {type(source).__name__}: give a path or a DataFrame."
        ) from error


def with_notes(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The frame, with what the user should know of it in `attrs["notes"]`."""
    frame.attrs["notes"] = notes
    return frame


def read_pseudotime(source: Any, cells: Sequence[str]) -> pd.DataFrame:
    """A row per cell and a column per branch, NaN where a cell is not on that branch.

    An array, which has no names, must be in the order of `cells`.
    """
    if isinstance(source, np.ndarray | list | tuple):
        if len(source) != len(cells):
            raise InputError(f"There are {len(source):,} pseudotimes for {len(cells):,} cells.")
        source = pd.DataFrame(source, index=list(cells)).add_prefix("pseudotime")
    sheet = read_sheet(source)
    key, rows = sheet.rows_of(cells)
    others = [at for at, name in enumerate(sheet.header) if at != key and name]
    named = [at for at in others if "time" in heading(sheet.header[at])]
    named = [at for at in named if "pseudo" in heading(sheet.header[at])] or named
    aside = {*sheet.words(), sheet.find(ROW_HEADINGS), sheet.find(["unnamed0"])}
    branches = named or [at for at in others if at not in aside]
    frame = pd.DataFrame(
        {sheet.header[at]: sheet.numbers(at)[rows] for at in branches}, index=list(cells)
    )
    frame = frame.dropna(axis=1, how="all").sort_index(axis=1)
    if frame.empty:
        raise InputError(f"{sheet.name} has no column of numbers: add one called pseudotime.")
    lost = frame.index[frame.isna().all(axis=1)]
    notes = [f"{sheet.name} gives no pseudotime to the cells {listed(lost)}."] if len(lost) else []
    return with_notes(frame, notes)
