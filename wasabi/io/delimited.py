"""Delimited text and sheets as DataFrames: we find the header and the marks, and pandas parses."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd

from wasabi.errors import InputError
from wasabi.io import paths, workbooks
from wasabi.io.numerals import decimal_mark, is_number, is_numeral, plain

_HEAD_LINES, _HEAD_CHARACTERS = 1000, 1_000_000
_PIECE_CHARACTERS = 16_000_000
_QUOTED = re.compile(r'"[^"]*"')
_OPEN_QUOTE = re.compile(r'(^|[,;\t]) *"')
_FILLER = ' \t\n\u00a0,;"`'
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)

Line = tuple[int, str]


class DelimitedFile:
    """A table in a file, read in pieces so that its size is known before it is in memory.

    Titles above the header, comments, empty rows and a last row of totals are passed over.
    `head` holds the first rows as they are written.
    """

    def __init__(self, path: Path, sheet: str | None = None) -> None:
        self.path = path
        is_workbook = paths.suffix(path) in paths.WORKBOOKS
        self._sheet = workbooks.sheet_lines(path, sheet) if is_workbook else None
        head = next(_batches(islice(self._lines(), _HEAD_LINES), _HEAD_CHARACTERS), [])
        if not head:
            raise InputError(f"{path.name} is empty: save or export it again.")
        self._delimiter = "\t" if is_workbook else _delimiter([line for _, line in head])
        while self._delimiter == "," and _starts_with_prose([line for _, line in head[:3]]):
            del head[0]
        rows = [self._split(line) for _, line in head]
        start = _header_row(rows[:100])
        self._header_line, self.header, body = head[start][0], rows[start], rows[start + 1 :]
        if len(self.header) > 1:  # NumPy writes its header as a comment
            self.header[0] = self.header[0].removeprefix("# ")
        # R and BEELINE write no name above the column of row names.
        if body and all(len(row) == len(self.header) + 1 for row in body[:99]) and body[0][-1]:
            self.header.insert(0, "")
        width = len(self.header)
        self.head = [(row + [""] * width)[:width] for row in body]

    def count_rows(self, most: int) -> int:
        """The number of rows, counted no further than `most`."""
        return sum(1 for _ in islice(self._body(), most))

    def pieces(self, text: Collection[int]) -> Iterator[pd.DataFrame]:
        """The rows, with the columns at the positions `text` left as text, like any others that
        are not all numbers. Numbers in text are spelled plainly."""
        mark, columns = None, range(len(self.header))
        for lines in _batches(self._body(), _PIECE_CHARACTERS):
            content = "\n".join(map(self._checked, lines))
            mark = mark or decimal_mark(content, self._delimiter)
            with paths.explained(self.path, ValueError):
                piece = _parsed(content.encode(), self._delimiter, mark or ".", text)
            piece = piece.reindex(columns=columns, fill_value="")
            for at in piece.select_dtypes(exclude="number"):
                piece[at] = piece[at].map({x: plain(str(x), mark) for x in piece[at].unique()})
            yield piece.set_axis(self.header, axis=1)

    def _split(self, line: str) -> list[str]:
        with paths.explained(self.path):
            fields = next(csv.reader([line], delimiter=self._delimiter, skipinitialspace=True))
        return [field.strip() for field in fields]

    def _checked(self, numbered: Line) -> str:
        """A line with the header's number of fields: pandas would fill a short one in silence."""
        (number, line), width = numbered, len(self.header)
        bare = _QUOTED.sub("_", line) if '"' in line else line
        padded = " " in bare and ("  " in bare or bare[0] == " ")
        if bare.count(self._delimiter) == width - 1 and not padded:
            return line.rstrip("\n")
        fields = self._split(line)
        if any(fields[width:]) or any(self.header[len(fields) :]):
            raise InputError(
                f"Line {number} of {self.path.name} has {len(fields)} fields and the header "
                f"on line {self._header_line} has {width}: mend or delete that line."
            )
        return paths.joined((fields + [""] * width)[:width], self._delimiter)

    def _body(self) -> Iterator[Line]:
        last = None
        for number, line in self._lines():
            if number > self._header_line and (line[0] != "#" or self._delimiter in line):
                if last:
                    yield last
                last = number, line
        if last and not _SUMMARY.fullmatch(next(filter(None, self._split(last[1])), "")):
            yield last

    def _lines(self) -> Iterator[Line]:
        """The filled lines by number, each with those that a quoted field goes on in."""
        lines = enumerate(paths.text_lines(self.path) if self._sheet is None else self._sheet, 1)
        for number, line in lines:
            if '"' in line and line.count('"') % 2 and _OPEN_QUOTE.search(_QUOTED.sub("", line)):
                for _, more in islice(lines, _HEAD_LINES):
                    line = f"{line.rstrip()} {more}"
                    if more.count('"') % 2:
                        break
                else:
                    raise InputError(f"Line {number} of {self.path.name} lacks a closing quote.")
            if line.lstrip(_FILLER):
                yield number, line


def _parsed(content: bytes, delimiter: str, mark: str, text: Collection[int]) -> pd.DataFrame:
    parse = partial(
        pd.read_csv,
        sep=delimiter,
        decimal=mark,
        header=None,
        converters=dict.fromkeys(text, str),  # `dtype` would slow every column
        na_filter=False,
        skipinitialspace=True,
    )
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.DtypeWarning):
            return parse(io.BytesIO(content))
    except pd.errors.DtypeWarning:  # pandas took the labels in some of its blocks for numbers
        return parse(io.BytesIO(content), low_memory=False)


def _batches(lines: Iterable[Line], characters: int) -> Iterator[list[Line]]:
    """Runs of about so many characters, and of ten lines or more."""
    batch, size = list[Line](), 0
    for line in lines:
        batch.append(line)
        size += len(line[1])
        if size >= characters and len(batch) >= 10:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _delimiter(lines: list[str]) -> str:
    """The separator that splits the most lines into the same number of fields."""
    bare = [_QUOTED.sub("", line) for line in lines]
    usual = {d: Counter(line.count(d) for line in bare[::-1]).most_common(1)[0] for d in "\t;,"}
    if agreeing := {delimiter: lines for delimiter, (count, lines) in usual.items() if count}:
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
        if (
            filled[index] == fullest - 1
            and no_corner
            and (fullest > 3 or any(map(is_numeral, below)))
        ):
            return index
    return 0
