"""The sheets of Excel and OpenDocument workbooks, as lines of text."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wasabi.data.names import listed, match_name
from wasabi.errors import InputError
from wasabi.io import paths

# A sheet is loaded whole, at some 150 bytes a field, and takes 30 to 60 bytes a field as XML.
MAX_FIELDS, _MAX_BYTES = 20_000_000, 1_500_000_000
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:[A-Z]+\d+:)?([A-Z]{1,3})(\d{1,9})"')


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    with paths.explained(path, CalamineError, zipfile.BadZipFile), path.open("rb") as stream:
        if zipfile.is_zipfile(path):
            _check_dimensions(path)
        yield CalamineWorkbook.from_filelike(stream)


def _check_dimensions(path: Path) -> None:
    """Refuse a huge workbook from what its sheets declare, before any is unpacked."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as stream:
                found = _DIMENSION.search(stream.read(4096))
            letters, rows = (found[1], int(found[2])) if found else (b"", 0)
            columns = sum((letter - 64) * 26**at for at, letter in enumerate(letters[::-1]))
            if member.file_size > _MAX_BYTES or rows * columns > MAX_FIELDS:
                raise InputError(
                    f"{path.name} has a sheet of more than {MAX_FIELDS:,} fields, which is the "
                    "limit: save it as CSV, or delete its empty rows and columns."
                )


def _visible(workbook: Any) -> list[str]:
    from python_calamine import SheetVisibleEnum

    sheets = workbook.sheets_metadata
    return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]


def sheet_names(path: Path) -> list[str]:
    """The sheets that a workbook shows."""
    with _workbook(path) as workbook:
        return _visible(workbook)


def sheet_lines(path: Path, sheet: str | None) -> list[str]:
    """A sheet as tab-separated lines; by default the only visible sheet that holds a table."""
    with _workbook(path) as workbook:
        named = None if sheet is None else match_name(sheet, workbook.sheet_names, "sheet")
        wanted = _visible(workbook) if named is None else [named]
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in wanted
        }
        filled = [name for name in wanted if sheets[name].height]
        tables = [name for name in filled if min(sheets[name].height, sheets[name].width) > 1]
        if len(choices := tables or filled) > 1:
            raise InputError(
                f"{path.name} has the sheets {listed(choices)}: choose the cells' with --sheet, "
                "and save any other table as a file of its own."
            )
        rows = sheets[choices[0]].to_python(preserve_errors=True) if choices else []
    return [paths.joined(map(_field, row), "\t") for row in rows]


def _field(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime.time):  # a duration below a day, in the format h:mm
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        return f"{round(value.total_seconds())}s"
    return str(getattr(value, "value", value))  # an error, such as #REF!, as it shows
