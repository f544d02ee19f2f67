"""Users' files: their kinds, their fingerprints, and their lines of text."""

import csv
import gzip
import hashlib
import io
import os
import re
import threading
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wasabi.errors import InputError

TEXTS = (".csv", ".tsv", ".txt", ".tab")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
READABLE = (*TEXTS, *WORKBOOKS, ".h5ad", ".zarr", ".loom", ".h5", ".mtx")
FORMATS = "CSV, TSV, Excel, .h5ad, .zarr, .loom or Cell Ranger matrix"
_FOREIGN = (
    *(".npy", ".npz", ".parquet", ".pickle", ".pkl", ".zip", ".tar"),
    *(".rds", ".rdata", ".h5seurat", ".h5mu"),
)


def is_path(source: Any) -> bool:
    """Whether `source` names a file or a folder."""
    return isinstance(source, str | os.PathLike)


def is_folder(source: Any) -> bool:
    """Whether `source` names a folder."""
    return is_path(source) and source != "" and Path(source).expanduser().is_dir()


def suffix(path: Path) -> str:
    """The extension that tells the format, whether or not the file is gzipped."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem(name: str) -> str:
    """A file's name without its extensions; the `.5h` of `2.5h` is none."""
    return re.sub(r"(?i)(\.[a-z][a-z\d]*)+$", "", name)


def existing_file(source: Any) -> Path:
    """The path of a file that exists and is not of a format known to be unreadable."""
    path = Path(source).expanduser()
    if not (path.is_file() or (path.is_dir() and suffix(path) == ".zarr")):
        problem = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{str(source)!r} {problem}: check the path.")
    if suffix(path) in _FOREIGN:
        raise InputError(f"{path.name}: save it as {FORMATS}, the formats read.")
    return path


@contextmanager
def fingerprints(files: Iterable[Any], found: dict[str, str]) -> Iterator[None]:
    """Put each file's SHA-256 in `found` by its name, working them out while the block runs."""
    stop = threading.Event()

    def fingerprint(path: Path) -> str:
        digest = hashlib.sha256()
        for file in filter(Path.is_file, sorted(path.rglob("*")) if path.is_dir() else [path]):
            with file.open("rb") as stream:
                while not stop.is_set() and (block := stream.read(1 << 23)):
                    digest.update(block)
        return digest.hexdigest()

    unique = list(dict.fromkeys(Path(file).expanduser() for file in files))
    with ThreadPoolExecutor(1) as pool:
        digests = pool.map(fingerprint, unique)
        try:
            yield
            for path, digest in zip(unique, digests, strict=True):
                found[str(path) if path.name in found else path.name] = digest
        finally:
            stop.set()


@contextmanager
def explained(path: Path, *more: type[Exception]) -> Iterator[None]:
    """Turn a failure to read `path`, or one of these `more` kinds, into a line that names it."""
    failures: tuple[type[Exception], ...] = (OSError, EOFError, zlib.error, csv.Error, *more)
    try:
        yield
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text: save it as 'CSV UTF-8'.") from error
    except failures as error:
        reason = " ".join(str(error).split())[:300]
        raise InputError(
            f"{path.name} cannot be read ({reason}): check or copy it again."
        ) from error


def text_lines(path: Path) -> Iterator[str]:
    """The lines of a text file."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with explained(path), opener(path, "rt", encoding="utf-8-sig") as stream:
        yield from stream


def joined(fields: Any, delimiter: str) -> str:
    """Fields as one line of delimited text."""
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter).writerow(fields)
    return line.getvalue().rstrip("\r\n").replace("\n", " ").replace("\r", " ")
