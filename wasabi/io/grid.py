"""Delimited text and sheets as a header over rows, whatever the rows mean."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wasabi.errors import InputError
from wasabi.io import files
from wasabi.io.numerals import decimal_mark, is_number, plain, to_value

_SAMPLE_LINES = 100
_SAMPLE_CHARACTERS = 500_000
_CHUNK_CHARACTERS = 4_000_000
_QUOTED = re.compile(r'"[^"]*"')
_SWAP_MARKS = str.maketrans(",.", ".,")
_FILLER = ' \t\n\u00a0,;"`'
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)

Line = tuple[int, str]


@dataclass
class Chunk:
    """Consecutive rows of a grid.

    Attributes
    ----------
    numbers : (rows, columns)
        Meaningless in the text columns and the irregular rows.
    texts
        The fields of each text column.
    irregular
        By row, the fields of the rows that have something else where a number was expected.
    """

    numbers: NDArray[np.float64]
    texts: dict[int, list[str]]
    irregular: dict[int, list[str]]


class Grid:
    """A table in a file, read in pieces so that its size is known before it is in memory.

    Titles above the header, empty rows, and a last row of totals are passed over.
    """

    def __init__(self, path: Path, sheet: str | None = None) -> None:
        self.path = path
        is_workbook = files.suffix(path) in files.WORKBOOKS
        self._sheet = files.sheet_lines(path, sheet) if is_workbook else None
        head = next(_batches(islice(self._filled_lines(), _SAMPLE_LINES), _SAMPLE_CHARACTERS), [])
        head = head if len(head) > 10 else list(islice(self._filled_lines(), 10))
        if not head:
            raise InputError(f"{path.name} is empty: save or export it again.")
        self.delimiter = "\t" if is_workbook else _delimiter([line for _, line in head])
        self._mark: str | None = None
        while self.delimiter == "," and _starts_with_prose([line for _, line in head[:3]]):
            del head[0]
        rows = [self.split(line) for _, line in head]
        start = _header_row(rows)
        self._header_line = head[start][0]
        self.header = rows[start]
        if len(self.header) > 1:  # NumPy writes its header as a comment
            self.header[0] = self.header[0].removeprefix("# ")
        body = rows[start + 1 :]
        # R and BEELINE write no name above the column of row names.
        if body and all(len(row) == len(self.header) + 1 for row in body) and body[0][-1]:
            self.header.insert(0, "")
        self.sample = [self._fitted(row, None) for row in body]

    def split(self, line: str) -> list[str]:
        """The fields of a line, as written."""
        with files.explained(self.path):
            fields = next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True))
        return [field.strip() for field in fields]

    def count_rows(self, most: int) -> int:
        """The number of rows, counted no further than `most`."""
        return sum(1 for _ in islice(self._body(), most))

    def labels(self, column: int, most: int) -> list[str]:
        """The first fields of a column, without the cost of splitting whole rows."""
        starts = (line.split(self.delimiter, column + 1) for _, line in islice(self._body(), most))
        return [start[column].strip('" \n') for start in starts if len(start) > column]

    def rows(self) -> list[list[str]]:
        """Every row as text, with numbers spelled plainly."""
        return [self._plain_row(line) for lines in self._line_chunks() for line in lines]

    def chunks(self, text_columns: Iterable[int]) -> Iterator[Chunk]:
        """The rows as numbers, apart from the given columns."""
        text_columns = sorted(text_columns)
        for lines in self._line_chunks():
            try:
                yield self._parse_regular(lines, text_columns)
            except ValueError:
                yield self._parse_by_row(lines, text_columns)

    def _parse_regular(self, lines: list[Line], text_columns: list[int]) -> Chunk:
        """NumPy's parser: exact, and the fastest at hand, but only for plain numbers."""
        swapped = self._mark == ","
        if swapped and (self.delimiter == "," or any("." in line for _, line in lines)):
            raise ValueError("a point could be a thousands separator")
        texts: dict[int, list[str]] = {column: [] for column in text_columns}
        numbers = np.loadtxt(
            [line.translate(_SWAP_MARKS) if swapped else line for _, line in lines],
            delimiter=self.delimiter,
            quotechar='"',
            comments=None,
            ndmin=2,
            converters={column: _collector(fields) for column, fields in texts.items()},
        )
        if numbers.shape != (len(lines), len(self.header)):
            raise ValueError("the rows do not fit the header")
        for fields in texts.values():
            spelled = {
                field: plain(
                    _unquoted(field.translate(_SWAP_MARKS) if swapped else field), self._mark
                )
                for field in set(fields)
            }
            fields[:] = map(spelled.__getitem__, fields)
        return Chunk(numbers, texts, {})

    def _parse_by_row(self, lines: list[Line], text_columns: list[int]) -> Chunk:
        numbers = np.zeros((len(lines), len(self.header)))
        chunk = Chunk(numbers, {column: [] for column in text_columns}, {})
        for row, line in enumerate(lines):
            fields = self._plain_row(line)
            rest = fields.copy()
            for column in text_columns:
                chunk.texts[column].append(fields[column])
                rest[column] = "0"
            try:
                numbers[row] = [float(field.replace("_", "x")) for field in rest]
            except ValueError:
                chunk.irregular[row] = fields
        return chunk

    def _plain_row(self, line: Line) -> list[str]:
        return [plain(field, self._mark) for field in self._fitted(self.split(line[1]), line[0])]

    def _fitted(self, fields: list[str], line_number: int | None) -> list[str]:
        """A row cut or padded to the header's width; a numbered one must lose and lack nothing."""
        width = len(self.header)
        if line_number and (any(fields[width:]) or any(self.header[len(fields) :])):
            raise InputError(
                f"Line {line_number} of {self.path.name} has {len(fields)} fields and the header "
                f"on line {self._header_line} has {width}: mend or delete that line."
            )
        return fields[:width] + [""] * (width - len(fields))

    def _line_chunks(self) -> Iterator[list[Line]]:
        for lines in _batches(self._without_totals(), _CHUNK_CHARACTERS):
            if self._mark is None or (self._mark == "." and self.delimiter == ","):
                self._mark = decimal_mark("\n".join(line for _, line in lines), self.delimiter)
            yield lines

    def _without_totals(self) -> Iterator[Line]:
        body = self._body()
        last = next(body, None)
        if last is None:
            return
        for line in body:
            yield last
            last = line
        if not _SUMMARY.fullmatch(next(filter(None, self.split(last[1])), "")):
            yield last

    def _body(self) -> Iterator[Line]:
        lines = self._filled_lines()
        for number, line in lines:
            if number <= self._header_line or (line[0] == "#" and self.delimiter not in line):
                continue
            if '"' in line and line.count('"') % 2:  # a quoted field may go on in the next line
                rest = chain([line], (more for _, more in lines))
                with files.explained(self.path):
                    fields = next(csv.reader(rest, delimiter=self.delimiter))
                line = files.joined(fields, self.delimiter)
            yield number, line

    def _filled_lines(self) -> Iterator[Line]:
        lines = files.text_lines(self.path) if self._sheet is None else self._sheet
        return (line for line in enumerate(lines, 1) if line[1].lstrip(_FILLER))


def _collector(fields: list[str]) -> Callable[[str], float]:
    return lambda field: fields.append(field) or 0.0  # type: ignore[func-returns-value]


def _unquoted(field: str) -> str:
    """NumPy leaves the quotes on a field that starts with a space."""
    return field.strip()[1:-1] if field.startswith(' "') and field.endswith('"') else field


def _batches(lines: Iterable[Line], characters: int) -> Iterator[list[Line]]:
    batch: list[Line] = []
    size = 0
    for line in lines:
        batch.append(line)
        size += len(line[1])
        if size >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _delimiter(lines: list[str]) -> str:
    """The separator that splits the most lines into the same number of fields."""
    bare = [_QUOTED.sub("", line) for line in lines]
    agreeing = {}
    for delimiter in "\t;,":
        counts = Counter(line.count(delimiter) for line in reversed(bare))
        usual, agreeing[delimiter] = counts.most_common(1)[0]
        if not usual:
            del agreeing[delimiter]
    if agreeing:
        return max(agreeing, key=agreeing.__getitem__)
    return " " if 2 * sum(" " in line.strip("\n") for line in bare) > len(bare) else "\t"


def _starts_with_prose(lines: list[str]) -> bool:
    """Whether the first of three lines is a title that its commas make look like a header."""
    if len(lines) < 3 or ", " not in lines[0] or ", " in lines[1]:
        return False
    title, header, row = (line.split(",") for line in lines)
    numbers_start_below = any(map(is_number, row)) and not any(map(is_number, header))
    return numbers_start_below or len(title) > len(header)


def _header_row(rows: list[list[str]]) -> int:
    """The first row that is about as full as any: titles and export details are shorter."""
    filled = [sum(map(bool, row)) for row in rows]
    fullest = max(filled)
    for index, (row, below) in enumerate(zip(rows, [*rows[1:], []], strict=True)):
        if filled[index] >= 0.9 * fullest:
            return index
        no_corner = not row[0] or len(row) == len(below) - 1
        if filled[index] == fullest - 1 and no_corner and any(map(_is_numeral, below)):
            return index
    return 0


def _is_numeral(field: str) -> bool:
    return is_number(plain(field, ","))


def mostly_text(fields: Iterable[str]) -> bool:
    """Whether fields, as written, are more often words than numbers."""
    numerals = [
        _is_numeral(field) for field in fields if to_value(field) is None or is_number(field)
    ]
    return 2 * sum(numerals) < len(numerals)
