"""Finding users' files and getting lines of text out of them."""

from __future__ import annotations

import csv
import gzip
import hashlib
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pandas.errors import ParserError

from wasabi.data.names import listed, match_name
from wasabi.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
READABLE = (".csv", ".tsv", ".txt", ".tab", ".h5ad", *WORKBOOKS)
_FOREIGN = (".h5", ".loom", ".mtx", ".npy", ".npz", ".parquet", ".pickle", ".pkl", ".rds", ".zip")


def is_path(source: Any) -> bool:
    """Whether `source` names a file or a folder."""
    return isinstance(source, str | os.PathLike)


def is_folder(source: Any) -> bool:
    """Whether `source` names a folder."""
    return is_path(source) and source != "" and Path(source).expanduser().is_dir()


def suffix(path: Path) -> str:
    """The extension that tells the format, whether or not the file is gzipped."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def existing_file(source: Any) -> Path:
    """The path of a file that exists and is not of a format known to be unreadable."""
    path = Path(source).expanduser()
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{str(source)!r} {problem}: check the path.")
    if suffix(path) in _FOREIGN:
        raise InputError(f"{path.name}: save it as CSV, TSV, Excel or .h5ad, the formats read.")
    return path


def tables_in(folder: Path) -> list[Path]:
    """The data files of a folder, without hidden files, Excel's lock files and read-mes."""
    with explained(folder):
        paths = [
            path
            for path in sorted(folder.iterdir())
            if suffix(path) in READABLE
            and not path.name.lower().startswith((".", "~$", "readme", "license"))
        ]
    if not paths:
        raise InputError(f"The folder {str(folder)!r} holds no CSV, TSV, Excel or .h5ad file.")
    return paths


def fingerprint(path: str | os.PathLike[str]) -> str:
    """The SHA-256 of a file."""
    with Path(path).expanduser().open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn a failure to read `path` into a line that names it."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text: save it as 'CSV UTF-8'.") from error
    except (OSError, EOFError, zlib.error, csv.Error, ParserError) as error:
        reason = " ".join(str(error).split())
        raise InputError(
            f"{path.name} cannot be read ({reason}): check or copy it again."
        ) from error


def text_lines(path: Path) -> Iterator[str]:
    """The lines of a text file."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with explained(path), opener(path, "rt", encoding="utf-8-sig") as stream:
        yield from stream


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    with explained(path), path.open("rb") as stream:
        try:
            yield CalamineWorkbook.from_filelike(stream)
        except CalamineError as error:
            raise OSError(error) from error


def sheet_names(path: Path) -> list[str]:
    """The sheets of a workbook."""
    with _workbook(path) as workbook:
        return list(workbook.sheet_names)


def sheet_lines(path: Path, sheet: str | None) -> list[str]:
    """A sheet as tab-separated lines; by default the only sheet that holds a table."""
    with _workbook(path) as workbook:
        names = workbook.sheet_names
        wanted = names if sheet is None else [match_name(sheet, names, "sheet")]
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
        rows = sheets[choices[0]].to_python() if choices else []
    return [joined(map(_cell_text, row), "\t") for row in rows]


def joined(fields: Any, delimiter: str) -> str:
    """Fields as one line of delimited text."""
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter).writerow(fields)
    return line.getvalue().rstrip("\r\n").replace("\n", " ").replace("\r", " ")


def _cell_text(value: Any) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
