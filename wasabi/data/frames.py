"""Cells out of tables, in files or DataFrames: telling the genes from the annotations."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from wasabi.data import layout
from wasabi.data.grid import Grid, mostly_text
from wasabi.data.limits import MAX_CELLS, MAX_GENES, MAX_VALUES, check_size
from wasabi.data.matrix import Matrix, as_text, stacked
from wasabi.data.names import listed
from wasabi.data.numerals import is_missing, is_number, to_value
from wasabi.data.options import Options
from wasabi.data.times import is_time_column
from wasabi.errors import InputError

Column = tuple[str, list[str]]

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
    kept = options.kept_genes(len(genes))
    check_size(0, kept)
    if not options.where:
        check_size(grid.count_rows(min(MAX_CELLS, MAX_VALUES // max(kept, 1)) + 1), kept)
    fields: dict[int, list[str]] = {position: [] for position in text}
    blocks, rows_before = [], 0
    for chunk in grid.chunks(text):
        for row, written in chunk.irregular.items():
            chunk.numbers[row, numeric] = [
                _value(written[position], grid.header[position], rows_before + row)
                for position in numeric
            ]
        blocks.append(_compact(chunk.numbers[:, numeric], len(genes)))
        rows_before += len(chunk.numbers)
        for position in text:
            fields[position] += chunk.texts[position]
    if not blocks:
        raise InputError(f"{grid.path.name} has no cells below its header: export it again.")
    columns = [(grid.header[position], fields[position]) for position in text]
    return _assemble(stacked(blocks), genes, columns, options)


def _from_gene_rows(grid: Grid, label: int, words: list[int], options: Options) -> Matrix:
    described = [at for at, name in enumerate(grid.header) if layout.describes_genes(name)]
    text = {label, *words, *described}
    cells = np.setdiff1d(np.arange(len(grid.header)), list(text))
    height = grid.count_rows(MAX_GENES + _ANNOTATION_ROWS + 1)
    check_size(0 if options.where else len(cells), options.kept_genes(height - _ANNOTATION_ROWS))
    columns = [(_cell_heading(grid.header[label], options), [grid.header[at] for at in cells])]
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
    matrix = _assemble(stacked(blocks).T, genes, columns, options)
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


def _cell_heading(corner: str, options: Options) -> str:
    """What the header of a table with genes in rows holds: times, or else the cells' names."""
    return corner if is_time_column(corner) or corner == options.time else "cell"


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
    across = (_cell_heading(header[label], options), as_text(turned.index))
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
    return _assemble(store, genes, index + columns, options, fixed)


def _assemble(
    store: Any,
    genes: list[str],
    columns: list[Column],
    options: Options,
    fixed: Collection[str] = (),
) -> Matrix:
    """Sort the columns that were read as text into genes and annotations (as are all `fixed`)."""
    known = layout.annotation_positions([name for name, _ in columns], options)
    annotations, late, empty = [], [], []
    for position, (name, fields) in enumerate(columns):
        if position not in known and all(map(is_missing, fields)):
            empty.append(name)
        elif position in known or name in fixed or not _holds_expression(fields):
            annotations += [(name, fields)] if name or any(fields) else []
        else:
            genes = [*genes, name]
            late.append([_value(field, name, row) for row, field in enumerate(fields)])
    if not genes or not store.shape[0]:
        raise InputError(
            f"No column of numbers is left for genes beside {listed(name for name, _ in columns)}: "
            "check the table's header and separators, or give --genes-in."
        )
    store = stacked([store, np.transpose(late)], axis=1) if late else store
    names = _pop_cell_names(annotations)
    index = pd.Index(names or [str(row) for row in range(store.shape[0])], dtype=object)
    matrix = Matrix(store, genes, annotation_frame(annotations, index), named=names is not None)
    if empty:
        matrix.notes.append(f"Left out for having no values: {listed(empty)}.")
    return matrix


def _holds_expression(fields: list[str]) -> bool:
    """Numbers with some text among them are a gene with a fault, not an annotation."""
    counts = Counter(fields)
    numbers = [field for field in counts if is_number(field)]
    words = [field for field in counts if to_value(field) is None]
    if sum(map(counts.__getitem__, numbers)) >= sum(map(counts.__getitem__, words)):
        return True
    return len(words) <= 2 and len(numbers) >= 5


def _value(field: str, gene: str, row: int) -> float:
    value = to_value(field)
    if value is None:
        raise InputError(
            f"{gene!r} has the text {field[:60]!r} in cell number {row + 1}: "
            "put a number there, or delete that cell or that gene."
        )
    return value


def _pop_cell_names(annotations: list[Column]) -> list[str] | None:
    """Take out the column that names the cells: by its heading, or else for being unique."""
    header = [name for name, _ in annotations]
    headed = layout.find_heading(header, layout.CELL_HEADINGS[:8])
    if headed is not None:
        return annotations.pop(headed)[1]
    unique = [at for at, (_, fields) in enumerate(annotations) if len(set(fields)) == len(fields)]
    worded = [at for at in unique if mostly_text(annotations[at][1][:_LABELS_SEEN])]
    numbered = [at for at in unique if layout.heading(header[at]) in layout.CELL_HEADINGS]
    unheaded = [at for at in unique if layout.heading(header[at]) in ("", "unnamed0")]
    choices = [at for at in worded + numbered + unheaded if not is_time_column(header[at])]
    return annotations.pop(choices[0])[1] if choices else None


def annotation_frame(columns: list[Column], index: pd.Index) -> pd.DataFrame:
    """Text columns as a frame, without those that have no name."""
    kept: dict[str, list[str]] = {}
    for name, fields in columns:
        if name and not name.startswith("Unnamed: ") and kept.setdefault(name, fields) != fields:
            raise InputError(f"Two different columns are called {name!r}: rename or delete one.")
    return pd.DataFrame(kept, index=index, dtype=object)
