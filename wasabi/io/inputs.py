"""One matrix of cells from any source: a file, several, a folder, or an object in memory."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wasabi.data.names import listed, match_names, repeated
from wasabi.errors import InputError
from wasabi.io import paths
from wasabi.io.annotated import from_anndata, from_h5ad, is_anndata
from wasabi.io.annotations import joined_with, selected, without_numbering
from wasabi.io.canonical import check_genes
from wasabi.io.delimited import DelimitedFile
from wasabi.io.frames import from_file, from_frame
from wasabi.io.matrix import Matrix, stacked
from wasabi.io.options import Options
from wasabi.io.sheets import read_sheet
from wasabi.io.times import is_time_column, is_time_label, labels_in_names

_BEELINE_CELLS, _BEELINE_TIMES = "ExpressionData.csv", "PseudoTime.csv"


@dataclass(frozen=True)
class _Part:
    """A file, sheet or object that holds some of the cells; its name may hold their time."""

    name: str
    source: Any
    sheet: str | None = None


@contextmanager
def opened(source: Any, options: Options, *, timed: bool) -> Iterator[Matrix]:
    """The selected cells with all their annotations; files stay open while the block runs."""
    source, options = _beeline(source, options, timed)
    parts = _parts(source, options)
    table = None if options.cell_table is None else read_sheet(options.cell_table)
    known_cells = set() if table is None else table.labels()
    with ExitStack() as stack:
        matrices = []
        for part in parts:
            with _blamed(part.name if len(parts) > 1 else None):
                matrices.append(_read(part, options, known_cells, stack))
        if len(parts) > 1:
            if timed and (table is None or not any(map(is_time_column, table.header))):
                _time_from_names(parts, matrices, options)
            matrices = [_merged(parts, matrices, options, rename=table is None)]
        matrix = matrices[0] if table is None else joined_with(matrices[0], table)
        matrix = selected(matrix, options.where)
        yield matrix
    files = [part.source for part in parts] + [options.cell_table]
    for path in dict.fromkeys(Path(path) for path in files if paths.is_path(path)):
        matrix.sources[str(path) if path.name in matrix.sources else path.name] = paths.fingerprint(
            path
        )


def _beeline(source: Any, options: Options, timed: bool) -> tuple[Any, Options]:
    """In a folder of BEELINE's, the cells are in one file and their times in another."""
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if not paths.is_folder(source) or not (Path(source).expanduser() / _BEELINE_CELLS).exists():
        return source, options
    folder = Path(source).expanduser()
    if timed and options.cell_table is None and (folder / _BEELINE_TIMES).exists():
        options = replace(options, cell_table=folder / _BEELINE_TIMES)
    return folder / _BEELINE_CELLS, options


def _parts(source: Any, options: Options) -> list[_Part]:
    if isinstance(source, Mapping):
        parts = [_Part(str(name), _resolved(each), options.sheet) for name, each in source.items()]
    elif paths.is_folder(source):
        table = paths.is_path(options.cell_table) and Path(options.cell_table).resolve()
        files = paths.tables_in(Path(source).expanduser())
        return _parts([path for path in files if path.resolve() != table], options)
    else:
        several = map(_resolved, source if isinstance(source, list | tuple) else [source])
        parts = [
            _Part(each.name if isinstance(each, Path) else f"table {number}", each, options.sheet)
            for number, each in enumerate(several, 1)
        ]
    if not parts:
        raise InputError("No data were given: name a file, a folder or several files.")
    files = [part.source for part in parts if isinstance(part.source, Path)]
    if twice := repeated(str(path.resolve()) for path in files):
        raise InputError(f"{listed(twice)} is given twice: name each file once.")
    if (
        len(parts) == 1
        and files
        and not options.sheet
        and paths.suffix(files[0]) in paths.WORKBOOKS
    ):
        sheets = paths.sheet_names(files[0])
        if len(sheets) > 1 and all(map(is_time_label, sheets)):
            return [_Part(sheet, files[0], sheet) for sheet in sheets]
    return sorted(parts, key=lambda part: part.name)


def _resolved(source: Any) -> Any:
    if paths.is_path(source):
        return paths.existing_file(source)
    if isinstance(source, pd.DataFrame) or is_anndata(source):
        return source
    raise InputError(
        f"Cells cannot be read from a {type(source).__name__}: give a path, a DataFrame with "
        "named columns, or an AnnData."
    )


@contextmanager
def _blamed(name: str | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if name is None or name in str(error):
            raise
        raise InputError(f"{name}: {error}") from error


def _read(part: _Part, options: Options, cells: Collection[str], stack: ExitStack) -> Matrix:
    source = part.source
    kind = paths.suffix(source) if isinstance(source, Path) else None
    if part.sheet is not None and kind not in paths.WORKBOOKS:
        raise InputError("--sheet is for Excel workbooks: leave it out.")
    if is_anndata(source):
        return from_anndata(source, options)
    if kind == ".h5ad":
        return stack.enter_context(from_h5ad(source, options))
    if options.layer is not None:
        raise InputError("--layer is for AnnData and .h5ad files: leave it out.")
    if kind is None:
        return without_numbering(from_frame(source, options, cells), options)
    if source.name == _BEELINE_CELLS and options.genes_in is None:
        options = replace(options, genes_in="rows")
    return without_numbering(from_file(DelimitedFile(source, part.sheet), options, cells), options)


def _time_from_names(parts: list[_Part], matrices: list[Matrix], options: Options) -> None:
    """Give the cells the time in their file's name, unless they have their own."""
    timed = [any(map(is_time_column, matrix.annotations)) for matrix in matrices]
    if options.time is not None or any(timed):
        return
    labels = labels_in_names([part.name for part in parts])
    for matrix, label in zip(matrices, labels, strict=True):
        matrix.annotations = matrix.annotations.assign(time=label)
    pairs = [f"{label} in {part.name!r}" for part, label in zip(parts, labels, strict=True)]
    matrices[0].notes.append(f"Times were taken from names: {', '.join(pairs)}.")


def _merged(parts: list[_Part], matrices: list[Matrix], options: Options, rename: bool) -> Matrix:
    """The cells of all parts, with the genes spelled as in the first."""
    positions = [_gene_positions(matrix, matrices[0].genes) for matrix in matrices]
    shared = sorted(set.intersection(*map(set, positions)))
    notes = [note for matrix in matrices for note in matrix.notes]
    for part, matrix, found in zip(parts, matrices, positions, strict=True):
        if not found:
            raise InputError(
                f"{part.name} has no gene in common with {parts[0].name}: "
                "name just the files that hold cells."
            )
        with _blamed(part.name):
            check_genes(matrix.genes)
    for part, matrix, found in zip(parts, matrices, positions, strict=True):
        odd = sorted(set(matrix.genes) - {matrix.genes[found[gene]] for gene in shared})
        if odd and not (options.selects_genes and shared):
            raise InputError(
                f"The genes {listed(odd)} of {part.name} are not in every file: "
                "make the names agree, or choose genes with --genes FILE."
            )
        if odd:
            notes.append(f"Left out for not being in every file: {listed(odd)}.")
    stores = [
        stacked(_tiles_of(matrix, [found[gene] for gene in shared]))
        for matrix, found in zip(matrices, positions, strict=True)
    ]
    annotations = _merged_annotations(parts, matrices, rename)
    notes = list(dict.fromkeys(notes))
    return Matrix(stacked(stores), shared, annotations, notes=notes, remedy=matrices[0].remedy)


def _gene_positions(matrix: Matrix, genes: list[str]) -> dict[str, int]:
    matches = match_names(matrix.genes, genes)
    contested = repeated(matches.values())
    return {
        matches[name]: position
        for position, name in enumerate(matrix.genes)
        if name in matches and (matches[name] == name or matches[name] not in contested)
    }


def _tiles_of(matrix: Matrix, genes: list[int]) -> list[Any]:
    if getattr(matrix.store, "format", None) == "csc":
        return [stacked([tile for *_, tile in matrix.tiles()], axis=1)[:, genes]]
    return [tile[:, np.array(genes)] for *_, tile in matrix.tiles()]


def _merged_annotations(parts: list[_Part], matrices: list[Matrix], rename: bool) -> pd.DataFrame:
    first = list(matrices[0].annotations)
    frames = [
        matrix.annotations.rename(columns=match_names(matrix.annotations, first))
        for matrix in matrices
    ]
    names = np.repeat([part.name for part in parts], [len(frame) for frame in frames])
    merged = pd.concat(frames).fillna("")
    if rename and not merged.index.is_unique:
        merged.index = [f"{name}:{cell}" for name, cell in zip(names, merged.index, strict=True)]
    return merged if "file" in merged else merged.assign(file=names.astype(object))
