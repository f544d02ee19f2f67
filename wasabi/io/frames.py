"""Cells out of a table, whichever way round it is: its genes, annotations and cells' names."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from wasabi.arrays import Array
from wasabi.data.names import listed
from wasabi.errors import InputError
from wasabi.io import headings
from wasabi.io.delimited import DelimitedFile
from wasabi.io.limits import MAX_CELLS, MAX_GENES, MAX_VALUES, check_size
from wasabi.io.matrix import Matrix, as_text, stacked
from wasabi.io.numerals import is_missing, is_number, mostly_text, to_value
from wasabi.io.options import Options
from wasabi.io.times import is_time_column, is_time_label

Column = tuple[str, list[str]]

_ROWS_SEEN = 1000
_ANNOTATION_ROWS = 100  # more than any table has beside its genes


def with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame as a file would hold it: with its index as its first columns, as categories."""
    levels = {at: frame.index.get_level_values(at) for at in range(frame.index.nlevels)}
    index = pd.DataFrame(levels, dtype="category")
    names = [str(name or "") for name in frame.index.names] + as_text(frame.columns)
    return pd.concat([index, frame.reset_index(drop=True)], axis=1).set_axis(names, axis=1)


def from_frame(frame: pd.DataFrame, options: Options, cells: Collection[str]) -> Matrix:
    """The cells of a DataFrame, which is left as it is; `cells` are known names of cells."""
    if frame.empty or frame.columns.nlevels > 1:
        raise InputError("The DataFrame must have rows, and one level of column names.")
    flat = with_index(frame)
    if frame.index.equals(pd.RangeIndex(len(frame))) and not frame.index.name:
        flat = flat.iloc[:, 1:]
    elif is_time_column(str(frame.columns.name)):
        flat.columns = [frame.columns.name, *flat.columns[1:]]
    text = np.flatnonzero([not _is_numeric(dtype) for dtype in flat.dtypes]).tolist()
    head = {at: as_text(flat.iloc[:_ROWS_SEEN, at]) for at in text}
    label, aside = _layout(list(flat), head, options, cells)
    if label is None:
        check_size(0 if options.where else len(flat), options.kept_genes(flat.shape[1] - len(text)))
    return _matrix([flat], label, aside, options)


def from_file(file: DelimitedFile, options: Options, cells: Collection[str]) -> Matrix:
    """The cells of a file, which is refused before it is parsed if it is too large."""
    if not file.count_rows(1):
        raise InputError(f"{file.path.name} has no rows below its header: export it again.")
    head = dict(enumerate(zip(*file.head, strict=True)))
    label, aside = _layout(file.header, head, options, cells)
    width = len(file.header) - len(aside)
    if label is None:
        _check_is_header([name for at, name in enumerate(file.header) if at not in aside], file)
        check_size(0, kept := options.kept_genes(width))
        if not options.where:
            check_size(file.count_rows(min(MAX_CELLS, MAX_VALUES // max(kept, 1)) + 1), kept)
    else:
        height = file.count_rows(MAX_GENES + _ANNOTATION_ROWS + 1) - _ANNOTATION_ROWS
        check_size(0 if options.where else width, options.kept_genes(height))
    return _matrix(file.pieces(aside), label, aside, options)


def _layout(
    header: list[str], head: dict[int, Any], options: Options, cells: Collection[str]
) -> tuple[int | None, set[int]]:
    """The column of the genes' names if genes are rows, and the columns that hold no values."""
    words = [at for at, fields in head.items() if mostly_text(fields)]
    named = [headings.heading(options.gene_names)] if options.gene_names else []
    label = headings.find_heading(header, [*named, *headings.GENE_HEADINGS])
    label = next(iter(words), None) if label is None else label
    first = label or 0
    ordered = [header[first], *header[:first], *header[first + 1 :]]
    labels = () if label is None else head.get(label, ())
    if not headings.genes_are_rows(ordered, labels, options, cells):
        return None, {*words[:_ANNOTATION_ROWS], *headings.annotation_positions(header, options)}
    described = [at for at, name in enumerate(header) if headings.describes_genes(name)]
    return first, {first, *words, *described}


def _check_is_header(genes: list[str], file: DelimitedFile) -> None:
    """Genes may be numbered or have Entrez ids; other numbers are a first row of values."""
    numbered = genes == [str(number) for number in range(len(genes))]
    has_ids = all(gene.isdecimal() and gene.strip("0") for gene in genes)
    if all(map(is_number, genes)) and not (numbered or has_ids):
        raise InputError(
            f"{file.path.name} starts with numbers ({listed(genes, 3)}): add a row of gene names."
        )


def _matrix(
    pieces: Iterable[pd.DataFrame], label: int | None, aside: set[int], options: Options
) -> Matrix:
    """The cells of a table's pieces, each of which is some of its rows."""
    blocks, genes, columns, categories = list[Any](), [], list[Column](), set[str]()
    if label is None:
        for piece in pieces:
            if not blocks:
                text = aside | {at for at, kind in enumerate(piece.dtypes) if not _is_numeric(kind)}
                genes = [name for at, name in enumerate(piece) if at not in text]
                columns = [(piece.columns[at], []) for at in sorted(text)]
                categories = set(piece.select_dtypes("category"))
            for at, (_, fields) in zip(sorted(text), columns, strict=True):
                fields += as_text(piece.iloc[:, at])
            blocks.append(_values(piece, text, sum(block.shape[0] for block in blocks)))
        return _assembled(stacked(blocks), genes, columns, options, categories)
    for piece in _turned(pieces, label, aside):
        text = {at for at, kind in enumerate(piece.dtypes) if not _is_numeric(kind)}
        text |= headings.annotation_positions(list(piece), options)
        columns = columns or [_across(piece.index, options)]
        columns += [(piece.columns[at], as_text(piece.iloc[:, at])) for at in sorted(text)]
        genes += [name for at, name in enumerate(piece) if at not in text]
        blocks.append(_values(piece, text, 0, len(genes)))
    matrix = _assembled(stacked(blocks, axis=1), genes, columns, options, {columns[0][0]})
    matrix.notes.insert(0, "The genes are the rows of the table.")
    return matrix


def _turned(pieces: Iterable[pd.DataFrame], label: int, aside: set[int]) -> Iterator[pd.DataFrame]:
    """Pieces that have genes in rows, transposed; the index is named as the genes' column was."""
    for piece in pieces:
        for name, column in piece.iloc[:, sorted(aside - {label})].items():
            if not headings.describes_genes(name) and any(map(is_number, as_text(column))):
                raise InputError(
                    f"The column {name!r} mixes numbers and text: mend it if it is a cell, and "
                    "delete it if not."
                )
        values = piece.iloc[:, np.setdiff1d(np.arange(piece.shape[1]), list(aside))]
        cells, names = values.columns.rename(piece.columns[label]), as_text(piece.iloc[:, label])
        yield pd.DataFrame(values.to_numpy().T, cells, names).infer_objects()


def _across(header: pd.Index, options: Options) -> Column:
    """The header of a table with genes in rows as an annotation: times, or the cells' names."""
    if is_time_column(header.name) or header.name == options.time:
        return header.name, list(header)
    # Labels that repeat name no cells; bare numbers without a 0 could be those of replicates.
    distinct = set(header)
    timed = 2 * len(distinct) <= len(header) and all(map(is_time_label, distinct))
    timed = timed and ("0" in distinct or not all(map(is_number, distinct)))
    return "time" if timed else "cell", list(header)


def _is_numeric(dtype: Any) -> bool:
    return dtype.kind in "iuf"


def _values(piece: pd.DataFrame, text: set[int], rows_before: int, genes: int = 0) -> Any:
    """The columns that are not `text` as numbers; sparse if they are, or are of a transcriptome."""
    values = piece.iloc[:, np.setdiff1d(np.arange(piece.shape[1]), list(text))]
    for at in np.flatnonzero([not _is_numeric(dtype) for dtype in values.dtypes]):
        values.isetitem(at, _numbers(values.columns[at], as_text(values.iloc[:, at]), rows_before))
    if values.size and all(getattr(dtype, "fill_value", None) == 0 for dtype in values.dtypes):
        return values.sparse.to_coo().tocsr()
    array = values.to_numpy(dtype=float, na_value=np.nan)
    if max(genes, array.shape[1]) <= MAX_GENES:
        return array
    from scipy import sparse

    return sparse.csr_array(array)


def _numbers(gene: str, fields: list[str], rows_before: int = 0) -> Array:
    """A gene's fields as numbers, or a refusal that says where other text stands."""
    values = {field: to_value(field) for field in dict.fromkeys(fields)}
    for field in (field for field, value in values.items() if value is None):
        raise InputError(
            f"{gene!r} has the text {field[:60]!r} in cell number "
            f"{rows_before + fields.index(field) + 1}: put a number there, or delete that cell or "
            "that gene."
        )
    return np.array([values[field] for field in fields])


def _assembled(
    store: Any, genes: list[str], columns: list[Column], options: Options, fixed: set[str]
) -> Matrix:
    """Sort the columns that were read as text into genes and annotations (as are all `fixed`)."""
    known = headings.annotation_positions([name for name, _ in columns], options)
    annotations, late, empty = [], [], []
    for position, (name, fields) in enumerate(columns):
        if position not in known and all(map(is_missing, fields)):
            empty.append(name)
        elif position in known or name in fixed or not _holds_expression(fields):
            annotations += [(name, fields)] if name or any(fields) else []
        else:
            genes.append(name)
            late.append(_numbers(name, fields))
    if not genes or not store.shape[0]:
        raise InputError(
            f"No column of numbers is left for genes beside {listed(name for name, _ in columns)}: "
            "check the table's header and separators, or give --genes-in."
        )
    if len(genes) == 1 and "gene" in (headings.heading(name) for name, _ in annotations):
        raise InputError(
            f"The table has a row per gene and cell, with the values in {genes[0]!r}: "
            "pivot it to a row per cell and a column per gene."
        )
    store = stacked([store, np.transpose(late)], axis=1) if late else store
    names = _pop_cell_names(annotations)
    index = pd.Index(names or [str(row) for row in range(store.shape[0])], dtype=object)
    notes = [f"Left out for having no values: {listed(empty)}."] if empty else []
    return Matrix(store, genes, annotation_frame(annotations, index), bool(names), notes=notes)


def _holds_expression(fields: list[str]) -> bool:
    """Numbers with some text among them are a gene with a fault, not an annotation."""
    counts = Counter(fields)
    numbers = [count for field, count in counts.items() if is_number(field)]
    words = [count for field, count in counts.items() if to_value(field) is None]
    return sum(numbers) >= sum(words) or (len(words) <= 2 and len(numbers) >= 5)


def _pop_cell_names(annotations: list[Column]) -> list[str] | None:
    """Take out the column that names the cells: by its heading, or else for being unique."""
    header = [name for name, _ in annotations]
    if (headed := headings.find_heading(header, headings.CELL_HEADINGS)) is not None:
        return annotations.pop(headed)[1]
    unique = [at for at, (_, fields) in enumerate(annotations) if len(set(fields)) == len(fields)]
    worded = [at for at in unique if mostly_text(annotations[at][1][:_ROWS_SEEN])]
    numbered = [at for at in unique if headings.heading(header[at]) in headings.ROW_HEADINGS]
    unheaded = [at for at in unique if headings.heading(header[at]) in ("", "unnamed0")]
    choices = [at for at in worded + numbered + unheaded if not is_time_column(header[at])]
    return annotations.pop(choices[0])[1] if choices else None


def annotation_frame(columns: list[Column], index: pd.Index) -> pd.DataFrame:
    """Text columns as a frame, without those that have no name."""
    kept: dict[str, list[str]] = {}
    for name, fields in columns:
        if name and not name.startswith("Unnamed: ") and kept.setdefault(name, fields) != fields:
            raise InputError(f"Two different columns are called {name!r}: rename or delete one.")
    return pd.DataFrame(kept, index=index, dtype=object)
