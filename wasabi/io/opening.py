"""One matrix of cells from any source: a file, several, a folder, or an object in memory."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wasabi.data.names import listed, made_unique, match_names, repeated
from wasabi.errors import InputError
from wasabi.io import annotated, cellranger, paths
from wasabi.io.annotations import in_one_precision, joined_with, selected
from wasabi.io.canonical import check_genes
from wasabi.io.delimited import DelimitedFile
from wasabi.io.frames import from_file, from_frame
from wasabi.io.limits import check_stored
from wasabi.io.matrix import Joined, Matrix
from wasabi.io.non_genes import without_non_genes
from wasabi.io.options import Options
from wasabi.io.parts import Part, labelled_by_names, parts_of
from wasabi.io.roles import has_arms
from wasabi.io.sheets import Sheet, read_sheet
from wasabi.io.times import is_time_column, unit_of

_BEELINE_CELLS, _BEELINE_TIMES = "ExpressionData.csv", "PseudoTime.csv"
_READERS = {".mtx": cellranger.from_mtx, ".h5": cellranger.from_h5, ".loom": annotated.from_loom}


@contextmanager
def opened(source: Any, options: Options, *, timed: bool) -> Iterator[Matrix]:
    """The selected cells with all their annotations; files stay open while the block runs."""
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    source, options = _beeline(source, options, timed)
    parts = parts_of(source, options)
    tables = [read_sheet(table) for table in options.cell_table]
    known_cells = {label for table in tables for label in table.labels()}
    files = [*(file for part in parts for file in _files_of(part)), *options.cell_table]
    with ExitStack() as stack:
        matrices, cells = [], 0
        for part in parts:
            with _named_in_errors(part.name if len(parts) > 1 else None):
                matrix = _read(part, options, known_cells, stack)
                matrices.append(_annotated(matrix, part, parts, tables))
            check_stored(cells := cells + len(matrix), 0, options)
        if len(parts) > 1 and timed and options.time is None:
            _label_by_names(parts, matrices)
        matrix = _merged(parts, matrices, options)
        matrix.annotations = matrix.annotations.apply(in_one_precision)
        matrix = selected(matrix, options.where)
        with paths.fingerprints(filter(paths.is_path, files), matrix.sources):
            yield replace(matrix, annotations=_named_apart(matrix.annotations, timed))


def _beeline(source: Any, options: Options, timed: bool) -> tuple[Any, Options]:
    """In a folder of BEELINE's, the cells are in one file and their times in another."""
    if not paths.is_folder(source) or not (Path(source).expanduser() / _BEELINE_CELLS).exists():
        return source, options
    folder = Path(source).expanduser()
    if timed and not options.cell_table and (folder / _BEELINE_TIMES).exists():
        options = replace(options, cell_table=(folder / _BEELINE_TIMES,))
    return folder / _BEELINE_CELLS, options


def _files_of(part: Part) -> list[Any]:
    is_mtx = isinstance(part.source, Path) and paths.suffix(part.source) == ".mtx"
    return [part.source, *(cellranger.companions(part.source) if is_mtx else ())]


@contextmanager
def _named_in_errors(name: str | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if name is None or name in str(error):
            raise
        raise InputError(f"{name}: {error}") from error


def _read(part: Part, options: Options, cells: Collection[str], stack: ExitStack) -> Matrix:
    source = part.source
    kind = paths.suffix(source) if isinstance(source, Path) else None
    if part.sheet is not None and kind not in paths.WORKBOOKS:
        raise InputError("--sheet is for Excel workbooks: leave it out.")
    if annotated.is_anndata(source):
        return annotated.from_anndata(source, options)
    if kind in (".h5ad", ".zarr"):
        return annotated.from_group(stack.enter_context(annotated.opened(source)), source, options)
    if kind in _READERS:
        return _READERS[kind](source, options)
    if options.layer is not None:
        raise InputError("--layer is for AnnData and .h5ad files: leave it out.")
    if kind is None:
        return without_non_genes(from_frame(source, options, cells), options)
    if source.name == _BEELINE_CELLS and options.genes_in is None:
        options = replace(options, genes_in="rows")
    return without_non_genes(from_file(DelimitedFile(source, part.sheet), options, cells), options)


def _annotated(matrix: Matrix, part: Part, parts: list[Part], tables: list[Sheet]) -> Matrix:
    """A part's cells with its labels, and with what the cell tables say of it or of them."""
    matrix.annotations = matrix.annotations.assign(**part.labels)
    calls = cellranger.guide_calls(part.source) if isinstance(part.source, Path) else None
    if calls is not None and not any(has_arms(table.header) for table in tables):
        tables = [*tables, read_sheet(calls)]
    for table in tables:
        matrix = joined_with(matrix, table, part.name, [each.name for each in parts])
    return matrix


def _label_by_names(parts: list[Part], matrices: list[Matrix]) -> None:
    """Give the cells the time in their file's name, unless they have their own."""
    columns = {name for matrix in matrices for name in matrix.annotations}
    if any(map(is_time_column, columns)):
        return
    try:
        labels = labelled_by_names(parts)
    except InputError:
        if has_arms(columns) or any(map(unit_of, columns)):  # a screen, or a column to name
            return
        raise
    for matrix, own in zip(matrices, labels, strict=True):
        new = {"time": own["time"]} if has_arms(columns) else own
        matrix.annotations = matrix.annotations.assign(**new)
    pairs = [f"{own['time']} in {part.name!r}" for part, own in zip(parts, labels, strict=True)]
    matrices[0].notes.append(f"Times were taken from names: {', '.join(pairs)}.")


def _merged(parts: list[Part], matrices: list[Matrix], options: Options) -> Matrix:
    """The cells of all parts, with the genes spelled as in the first."""
    first = matrices[0]
    if len(parts) == 1:
        return first
    positions = [_gene_positions(matrix, first.genes) for matrix in matrices]
    shared = [gene for gene in first.genes if all(gene in found for found in positions)]
    notes = [note for matrix in matrices for note in matrix.notes]
    for part, matrix, found in zip(parts, matrices, positions, strict=True):
        if not found:
            raise InputError(
                f"{part.name} has no gene in common with {parts[0].name}: "
                "name just the files that hold cells."
            )
        with _named_in_errors(part.name):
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
    if len({matrix.log_base for matrix in matrices}) > 1 and options.values == "log1p":
        raise InputError("The files' logarithms have different bases: give their counts.")
    columns = [np.array([found[gene] for gene in shared]) for found in positions]
    return replace(
        first,
        store=Joined([matrix.store for matrix in matrices], columns),
        genes=shared,
        annotations=_merged_annotations(parts, matrices),
        named=True,
        notes=list(dict.fromkeys(notes)),
        known={},  # each file's embedding has axes of its own
        root=None,
    )


def _gene_positions(matrix: Matrix, genes: list[str]) -> dict[str, int]:
    matches = match_names(matrix.genes, genes)
    contested = set(repeated(matches.values()))
    return {
        matches[name]: position
        for position, name in enumerate(matrix.genes)
        if name in matches and (matches[name] == name or matches[name] not in contested)
    }


def _merged_annotations(parts: list[Part], matrices: list[Matrix]) -> pd.DataFrame:
    first = list(matrices[0].annotations)
    frames = [
        matrix.annotations.rename(columns=match_names(matrix.annotations, first))
        for matrix in matrices
    ]
    names = np.repeat([part.name for part in parts], [len(frame) for frame in frames])
    merged = pd.concat(frames).fillna("")
    if not merged.index.is_unique:
        merged.index = [f"{name}:{cell}" for name, cell in zip(names, merged.index, strict=True)]
    return merged if "file" in merged else merged.assign(file=names.astype(object))


def _named_apart(annotations: pd.DataFrame, timed: bool) -> pd.DataFrame:
    """A time course's wells may have the same names at each time; a snapshot's are refused."""
    return annotations.set_axis(made_unique(annotations.index)) if timed else annotations
