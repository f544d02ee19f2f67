"""The files, sheets or objects that a source consists of, and what their names say."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from wasabi.data.names import listed, repeated
from wasabi.errors import InputError
from wasabi.io import cellranger, paths, workbooks
from wasabi.io.annotated import is_anndata
from wasabi.io.headings import find_heading
from wasabi.io.options import Options
from wasabi.io.sheets import read_sheet
from wasabi.io.times import is_time_label, labels_in_names

_FILE_HEADINGS = ("path", "file", "filename", "filepath", "folder", "directory", "dir", "h5")
_SAMPLE_HEADINGS = ("sample", "sampleid", "samplename", "libraryid", "library")
_LARGEST_SAMPLE_SHEET = 1_000_000  # bytes
_TREATMENT = re.compile(
    r"control|ctrl|wt|wildtype|ko|kd|oe|knock(out|down)|mut(ant)?|vehicle|dmso|mock|(un)?treated"
    r"|(un)?stim(ulated)?|nt|ntc|scrambled?"
)


@dataclass(frozen=True)
class Part:
    """A file, sheet or object that holds some of the cells, with `labels` that they all share."""

    name: str
    source: Any
    sheet: str | None = None
    labels: dict[str, str] = field(default_factory=dict)


def parts_of(source: Any, options: Options) -> list[Part]:
    """The parts in the order of their names, which differ."""
    parts = _listed_parts(source, options)
    if not parts:
        raise InputError("No data were given: name a file, a folder or several files.")
    files = [part.source for part in parts if isinstance(part.source, Path)]
    if twice := repeated(str(path.resolve()) for path in files):
        raise InputError(f"{listed(twice)} is given twice: name each file once.")
    if len(parts) == len(files) == 1 and paths.suffix(files[0]) in paths.WORKBOOKS:
        sheets = workbooks.sheet_names(files[0])
        if len(sheets) > 1 and all(map(is_time_label, sheets)) and not options.sheet:
            return [Part(sheet, files[0], sheet) for sheet in sheets]
    names = Counter(part.name for part in parts)
    for at, part in enumerate(parts):
        if names[part.name] > 1 and isinstance(part.source, Path):
            above = next((up for up in part.source.parents if up.name == part.name), part.source)
            parts[at] = replace(part, name=f"{above.absolute().parent.name} {part.name}")
    return sorted(
        (replace(part, sheet=options.sheet) for part in parts), key=lambda part: part.name
    )


def _listed_parts(source: Any, options: Options) -> list[Part]:
    if isinstance(source, Mapping):
        return [Part(str(name), _resolved(each)) for name, each in source.items()]
    if paths.is_folder(source) and _sample_in(folder := Path(source).expanduser()) is None:
        source = _samples_in(folder, options)
    elif paths.is_path(source) and (parts := _sample_sheet(_resolved(source))):
        return parts
    several = map(_resolved, source if isinstance(source, list | tuple) else [source])
    return [
        Part(cellranger.sample_name(each) if isinstance(each, Path) else f"table {number}", each)
        for number, each in enumerate(several, 1)
    ]


def _sample_in(folder: Path) -> Path | None:
    return folder if paths.suffix(folder) == ".zarr" else cellranger.matrix_in(folder)


def _samples_in(folder: Path, options: Options) -> list[Path]:
    """A folder's samples, without hidden files, Excel's lock files, read-mes and cell tables."""
    with paths.explained(folder):
        entries = sorted(folder.iterdir())
    tables = {Path(table).resolve() for table in options.cell_table if paths.is_path(table)}
    entries = [
        path
        for path in entries
        if path.resolve() not in tables
        and not path.name.lower().startswith((".", "~$", "readme", "license"))
    ]
    matrices = [path for path in entries if paths.suffix(path) in (".mtx", ".h5")]
    folders = [path for path in entries if path.is_dir() and _sample_in(path)]
    # Beside Cell Ranger's matrices, text files are their barcodes, features and summaries.
    if any(paths.suffix(path) != ".zarr" for path in matrices + folders):
        return matrices + folders
    if found := [path for path in entries if paths.suffix(path) in paths.READABLE]:
        return found
    raise InputError(f"The folder {str(folder)!r} holds no {paths.FORMATS}.")


def _resolved(source: Any) -> Any:
    if paths.is_folder(source) and (sample := _sample_in(Path(source).expanduser())):
        return sample
    if paths.is_path(source):
        return paths.existing_file(source)
    if isinstance(source, pd.DataFrame) or is_anndata(source):
        return source
    raise InputError(
        f"Cells cannot be read from a {type(source).__name__}: give a path, a DataFrame with "
        "named columns, or an AnnData."
    )


def _sample_sheet(path: Path) -> list[Part]:
    """The samples of a table that has a row for each, with its path; none for any other file."""
    is_table = paths.suffix(path) in (*paths.TEXTS, *paths.WORKBOOKS)
    if not is_table or path.stat().st_size > _LARGEST_SAMPLE_SHEET:
        return []
    try:
        sheet = read_sheet(path, head_only=True)
    except InputError:  # reading it as cells will say what is wrong, if anything
        return []
    name = find_heading(sheet.header, _SAMPLE_HEADINGS)
    key = next(
        (at for at in (find_heading(sheet.header, _FILE_HEADINGS), name) if at is not None), None
    )
    if key is None or not len(sheet) or repeated(sheet.columns[key]):
        return []
    files = [path.parent / Path(written[:1000]).expanduser() for written in sheet.columns[key]]
    if not any(len(file.name) < 255 and file.exists() and file != path.parent for file in files):
        return []
    columns = {
        head: sheet.columns[at] for at, head in enumerate(sheet.header) if at != key and head
    }
    return [
        Part(
            sheet.columns[key if name is None or repeated(sheet.columns[name]) else name][row],
            _resolved(file),
            labels={head: fields[row] for head, fields in columns.items()},
        )
        for row, file in enumerate(files)
    ]


def labelled_by_names(parts: list[Part]) -> list[dict[str, str]]:
    """Each part's time, from its name; and its condition, if some name has one such as `ctrl`."""
    times = labels_in_names([part.name for part in parts])
    words = [
        re.findall(r"[^\W_]+", re.sub(re.escape(time), " ", paths.stem(part.name), flags=re.I))
        for part, time in zip(parts, times, strict=True)
    ]
    shared = set.intersection(*map(set, words))
    serial = re.compile(r"(gsm|rep|r|lane|batch|plate|sample|s)?\d*", re.IGNORECASE)
    rest = [[w for w in own if w not in shared and not serial.fullmatch(w)] for own in words]
    if len(set(times)) == len(times) or not any(
        _TREATMENT.fullmatch(word.lower()) for own in rest for word in own
    ):
        return [{"time": time} for time in times]
    conditions = ["_".join(own) or "unlabelled" for own in rest]
    return [{"time": time, "condition": each} for time, each in zip(times, conditions, strict=True)]
