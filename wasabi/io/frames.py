"""Cells out of tables, in files or DataFrames, whichever way round they are."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from wasabi.data.names import listed
from wasabi.errors import InputError
from wasabi.io import layout
from wasabi.io.columns import Column, assemble, gene_value
from wasabi.io.grid import Grid, mostly_text
from wasabi.io.limits import MAX_CELLS, MAX_GENES, MAX_VALUES, check_size
from wasabi.io.matrix import Matrix, as_text, stacked
from wasabi.io.numerals import is_number
from wasabi.io.options import Options
from wasabi.io.times import is_time_column, is_time_label

_LABELS_SEEN = 1000
_ANNOTATION_ROWS = 100  # more than any table has beside its genes


def from_grid(grid: Grid, options: Options, cells: Collection[str]) -> Matrix:
    """The cells of a file; `cells` are names known to be those of cells."""
    if not grid.sample:
        raise InputError(f"{grid.path.name} has no rows below its header: export it again.")
    columns = list(zip(*grid.sample, strict=True))
    words = [position for position, fields in enumerate(columns) if _holds_words(fields)]
    label = _label_column(grid.header, words)
    labels = [] if label is None else grid.labels(label, _LABELS_SEEN)
    if layout.genes_are_rows(_label_first(grid.header, label), labels, options, cells):
        return _from_gene_rows(grid, label or 0, words, options)
    unclear = [
        position
        for position, fields in enumerate(columns)
        if not any(fields) or position in words[:_ANNOTATION_ROWS]
    ]
    return _from_cell_rows(grid, unclear, options)


def _holds_words(fields: Sequence[str]) -> bool:
    return not "".join(fields).replace(".", "").isdigit() and mostly_text(fields)


def _label_column(header: Sequence[str], words: list[int]) -> int | None:
    named = layout.find_heading(header, layout.GENE_HEADINGS)
    return next(iter(words), None) if named is None else named


def _label_first(header: Sequence[str], label: int | None) -> list[str]:
    return [header[label or 0], *header[: label or 0], *header[(label or 0) + 1 :]]


def _from_cell_rows(grid: Grid, unclear: list[int], options: Options) -> Matrix:
    text = sorted({*unclear, *layout.annotation_positions(grid.header, options)})
    numeric = np.setdiff1d(np.arange(len(grid.header)), text)
    genes = [grid.header[position] for position in numeric]
    _check_is_header(genes, grid.path.name)
    kept = options.kept_genes(len(genes))
    check_size(0, kept)
    if not options.where:
        check_size(grid.count_rows(min(MAX_CELLS, MAX_VALUES // max(kept, 1)) + 1), kept)
    fields: dict[int, list[str]] = {position: [] for position in text}
    blocks, rows_before = [], 0
    for chunk in grid.chunks(text):
        for row, written in chunk.irregular.items():
            chunk.numbers[row, numeric] = [
                gene_value(written[position], grid.header[position], rows_before + row)
                for position in numeric
            ]
        blocks.append(_compact(chunk.numbers[:, numeric], len(genes)))
        rows_before += len(chunk.numbers)
        for position in text:
            fields[position] += chunk.texts[position]
    if not blocks:
        raise InputError(f"{grid.path.name} has no cells below its header: export it again.")
    columns = [(grid.header[position], fields[position]) for position in text]
    return assemble(stacked(blocks), genes, columns, options)


def _check_is_header(genes: list[str], file: str) -> None:
    """Genes may be numbered or have Entrez ids; other numbers are a first row of values."""
    if not genes or not all(map(is_number, genes)):
        return
    numbered = genes == [str(number) for number in range(len(genes))]
    if not numbered and not all(gene.isdigit() and int(gene) > 0 for gene in genes):
        raise InputError(
            f"{file} starts with numbers ({listed(genes, 3)}): add a row of gene names."
        )


def _from_gene_rows(grid: Grid, label: int, words: list[int], options: Options) -> Matrix:
    described = [at for at, name in enumerate(grid.header) if layout.describes_genes(name)]
    text = {label, *words, *described}
    cells = np.setdiff1d(np.arange(len(grid.header)), list(text))
    height = grid.count_rows(MAX_GENES + _ANNOTATION_ROWS + 1)
    check_size(0 if options.where else len(cells), options.kept_genes(height - _ANNOTATION_ROWS))
    columns = [_across(grid.header[label], [grid.header[at] for at in cells], options)]
    genes, blocks = [], []
    for chunk in grid.chunks(text):
        names, numbers = chunk.texts[label], chunk.numbers[:, cells]
        _check_no_cell_is_lost(grid.header, chunk.texts, set(words) - {label, *described})
        aside = sorted({*chunk.irregular, *layout.annotation_positions(names, options)})
        for row in aside:
            if written := chunk.irregular.get(row):
                columns.append((names[row], [written[at] for at in cells]))
            else:
                columns.append((names[row], as_text(pd.Series(numbers[row]))))
        regular = np.setdiff1d(np.arange(len(names)), aside)
        genes += [names[row] for row in regular]
        blocks.append(_compact(numbers[regular], height))
    if not blocks:
        raise InputError(f"{grid.path.name} has no genes below its header: export it again.")
    matrix = assemble(stacked(blocks).T, genes, columns, options)
    matrix.notes.insert(0, "The genes are the rows of the table.")
    return matrix


def _check_no_cell_is_lost(
    header: list[str], texts: dict[int, list[str]], unexplained: set[int]
) -> None:
    """A column of words beside the gene names describes the genes, unless it has numbers too."""
    for position in unexplained:
        if any(map(is_number, texts[position])):
            raise InputError(
                f"The column {header[position]!r} mixes numbers and text: mend it if it is a "
                "cell, and delete it if not."
            )


def _across(corner: str, header: list[str], options: Options) -> Column:
    """The header of a table with genes in rows as an annotation: times, or the cells' names."""
    if is_time_column(corner) or corner == options.time:
        return corner, header
    # Labels that repeat name no cells; bare numbers without a 0 could be those of replicates.
    distinct = set(header)
    timed = 2 * len(distinct) <= len(header) and all(map(is_time_label, distinct))
    timed = timed and ("0" in distinct or not all(map(is_number, distinct)))
    return "time" if timed else "cell", header


def _compact(block: np.ndarray, genes: int) -> Any:
    """A whole transcriptome is mostly zeros, and too large to hold dense."""
    if genes <= MAX_GENES:
        return block
    from scipy import sparse

    return sparse.csr_array(block)


def from_frame(frame: pd.DataFrame, options: Options, cells: Collection[str]) -> Matrix:
    """The cells of a DataFrame, which is left as it is."""
    if frame.empty or frame.columns.nlevels > 1:
        raise InputError("The DataFrame must have rows, and one level of column names.")
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    index = [(str(level.name or ""), as_text(level)) for level in levels]
    header = [name for name, _ in index] + as_text(frame.columns)
    first = frame.iloc[:_LABELS_SEEN]
    texts = {at: fields[:_LABELS_SEEN] for at, (_, fields) in enumerate(index)}
    for at in np.flatnonzero([not _is_numeric(dtype) for dtype in frame.dtypes]):
        texts[len(index) + int(at)] = as_text(first.iloc[:, at])
    words = [at for at, fields in texts.items() if mostly_text(fields)]
    if is_time_column(str(frame.columns.name)):
        header[0] = str(frame.columns.name)
    label = _label_column(header, words)
    labels = texts.get(label, []) if label is not None else []
    if not layout.genes_are_rows(_label_first(header, label), labels, options, cells):
        return _from_cell_frame(frame, index, options)
    label = label or 0
    names = index[label][1] if label < len(index) else as_text(frame.iloc[:, label - len(index)])
    is_cell = [
        at != label and at not in words and not layout.describes_genes(name)
        for at, name in enumerate(header)
    ]
    turned = frame.loc[:, is_cell[len(index) :]].T.set_axis(names, axis=1).infer_objects()
    across = _across(header[label], as_text(turned.index), options)
    matrix = _from_cell_frame(turned, [across], options)
    matrix.notes.insert(0, "The genes are the rows of the table.")
    return matrix


def _is_numeric(dtype: Any) -> bool:
    return dtype.kind in "iuf"


def _from_cell_frame(frame: pd.DataFrame, index: list[Column], options: Options) -> Matrix:
    header = as_text(frame.columns)
    aside = layout.annotation_positions(header, options)
    numeric = [_is_numeric(dtype) and at not in aside for at, dtype in enumerate(frame.dtypes)]
    check_size(0 if options.where else len(frame), options.kept_genes(sum(numeric)))
    columns = [
        (header[at], as_text(frame.iloc[:, at])) for at in np.flatnonzero(np.logical_not(numeric))
    ]
    categories = [header[at] for at, dtype in enumerate(frame.dtypes) if dtype.name == "category"]
    values = frame.loc[:, numeric]
    if any(numeric) and all(getattr(dtype, "fill_value", None) == 0 for dtype in values.dtypes):
        store = values.sparse.to_coo().tocsr()
    else:
        store = values.to_numpy(dtype=float, na_value=np.nan)
    if isinstance(frame.index, pd.RangeIndex) and not index[0][0] and frame.index.start == 0:
        index = []
    genes = [name for name, is_gene in zip(header, numeric, strict=True) if is_gene]
    fixed = [*categories, *(name for name, _ in index)]
    return assemble(store, genes, index + columns, options, fixed)
