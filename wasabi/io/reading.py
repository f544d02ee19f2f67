"""From what users have to a `TimeCourse` or a `Snapshot`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wasabi.data.cells import DEPTH, Snapshot, TimeCourse
from wasabi.data.names import amount, listed
from wasabi.errors import InputError
from wasabi.io import scales, selection
from wasabi.io.annotations import joined_with, selected, time_column
from wasabi.io.canonical import canonical_course, canonical_snapshot, check_genes, check_times
from wasabi.io.limits import check_size
from wasabi.io.matrix import Matrix, as_text
from wasabi.io.numerals import to_value
from wasabi.io.options import Options, Where, parse_where
from wasabi.io.scales import Conversion, Values
from wasabi.io.sheets import read_sheet
from wasabi.io.sources import opened
from wasabi.io.tables import gene_names, read_gene_list
from wasabi.io.times import to_hours


def read(
    source: Any,
    *,
    time: str | None = None,
    values: str | None = None,
    detection_limit: float | None = None,
    genes: Any = None,
    top: int | None = None,
    where: Where | None = None,
    cell_table: Any = None,
    genes_in: str | None = None,
    layer: str | None = None,
    sheet: str | None = None,
) -> TimeCourse:
    """Read cells sampled at known times, with genes and cells in an order of their own.

    Parameters
    ----------
    source
        A CSV, TSV, Excel or .h5ad file, a DataFrame or an AnnData; or a folder, a list or a
        mapping from times, with one of these for each time point.
    time
        The column of times, if it is not called `time`.
    values
        The scale: "counts", "molecules", "ct", "log2" or "log1p". By default, counts or
        molecules, as the values show.
    detection_limit
        On that scale, the value from which a gene counts as not detected.
    genes
        The genes to keep: names, or a file of them.
    top
        Keep this many genes, those that change most over time.
    where
        The cells to keep, by their annotations: `{"line": ["E14", "R1"]}` or `"line=E14,R1"`.
    cell_table
        A file or DataFrame of annotations, such as the time, with a row per cell.
    genes_in
        "rows" or "columns", for a table that does not show which.
    layer
        The matrix of an AnnData to read: a layer, "X" or "raw".
    sheet
        The sheet of a workbook to read.
    """
    options = Options(
        time=time,
        values=values,
        detection_limit=detection_limit,
        genes=None if genes is None else gene_names(genes),
        top=top,
        where=parse_where(where),
        cell_table=cell_table,
        genes_in=genes_in,
        layer=layer,
        sheet=sheet,
    )
    if isinstance(source, TimeCourse):
        return _reread_course(canonical_course(source), options)
    if isinstance(source, Snapshot):
        raise InputError("A snapshot has no times: pass it to `infer_snapshot`.")
    with opened(source, options, timed=True) as matrix:
        course = _course(matrix, options)
    return replace(course, sources=matrix.sources)


def read_snapshot(
    source: Any,
    *,
    values: str | None = None,
    detection_limit: float | None = None,
    genes: Any = None,
    top: int | None = None,
    where: Where | None = None,
    cell_table: Any = None,
    genes_in: str | None = None,
    layer: str | None = None,
    sheet: str | None = None,
    keep: Sequence[str] = (),
) -> Snapshot:
    """Read cells caught at unknown stages, with genes and cells in an order of their own.

    The keywords are those of `read`, except that the values stay on the scale given unless
    `values` names one to convert from, `top` keeps the most variable genes, and `keep` names
    columns of numbers that are annotations and not genes.
    """
    options = Options(
        values=values,
        detection_limit=detection_limit,
        genes=None if genes is None else gene_names(genes),
        top=top,
        where=parse_where(where),
        cell_table=cell_table,
        genes_in=genes_in,
        layer=layer,
        sheet=sheet,
        keep=(keep,) if isinstance(keep, str) else tuple(keep or ()),
    )
    if isinstance(source, Snapshot):
        return _reread_snapshot(canonical_snapshot(source), options)
    source = source.to_frame() if isinstance(source, TimeCourse) else source
    with opened(source, options, timed=False) as matrix:
        snapshot = _snapshot(matrix, options)
    return replace(snapshot, sources=matrix.sources)


def read_follow_up(
    source: Any, genes: Sequence[str], *, timed: bool, where: Where | None = None, **reading: Any
) -> TimeCourse | Snapshot:
    """Cells of a later experiment, which may hold other genes than `genes` and a single time."""
    options = Options(genes=list(genes), where=parse_where(where), follow_up=True, **reading)
    if isinstance(source, TimeCourse) and timed and not options.where:
        return canonical_course(source, follow_up=True)
    source = source.to_frame() if isinstance(source, TimeCourse | Snapshot) else source
    with opened(source, options, timed=timed) as matrix:
        return _course(matrix, options) if timed else _snapshot(matrix, options)


def _reread_course(course: TimeCourse, options: Options) -> TimeCourse:
    """A time course can still be narrowed, but its values are already linear."""
    if options.values not in (None, course.units.scale) or options.detection_limit is not None:
        raise InputError("These cells are already read: give the scale and limit to `read` itself.")
    if not (options.selects_genes or options.where):
        return course
    scale = "counts" if course.counted else "molecules"
    options = Options(values=scale, genes=options.genes, top=options.top, where=options.where)
    numbers = pd.DataFrame({"time": course.times, DEPTH: course.depth}).dropna(axis=1)
    matrix = Matrix(
        course.values, list(course.genes), numbers.apply(as_text), notes=[*course.notes]
    )
    narrowed = _course(selected(matrix, options.where), options)
    return replace(narrowed, units=course.units, sources=course.sources)


def _reread_snapshot(snapshot: Snapshot, options: Options) -> Snapshot:
    converts = options.values is not None or options.detection_limit is not None
    if not (converts or options.selects_genes or options.where or options.cell_table is not None):
        return snapshot
    annotations = snapshot.annotations.astype(str)
    matrix = Matrix(snapshot.values, list(snapshot.genes), annotations, notes=[*snapshot.notes])
    if options.cell_table is not None:
        matrix = joined_with(matrix, read_sheet(options.cell_table))
    narrowed = _snapshot(selected(matrix, options.where), options)
    units = narrowed.units if converts else snapshot.units
    return replace(narrowed, sources=snapshot.sources, units=units)


def _course(matrix: Matrix, options: Options) -> TimeCourse:
    column = time_column(matrix, options.time)
    times, time_notes = to_hours(matrix.annotations[column], column)
    check_times(times, options.follow_up)
    wanted = _wanted_genes(matrix, options)
    sample = matrix.sample()
    if options.values in (None, "counts"):
        scales.refuse_transformed(sample, matrix.remedy)
    convert = scales.conversion_for(sample, options.values, options.detection_limit)
    counts = options.values not in ("molecules", "ct") and scales.are_counts(convert(sample))
    notes = [*matrix.notes, *_annotation_notes(matrix, column), *time_notes, convert.note]
    depth = _depth(matrix, convert, options) if counts else None
    if depth is not None:
        notes.append("Each cell's depth is its total count over all genes, before selection.")
        if (empty := depth == 0).any():
            notes.append(f"Cells without a single count were left out: {empty.sum():,}.")
            matrix, times, depth = matrix.keep_cells(~empty), times[~empty], depth[~empty]
            check_times(times, options.follow_up)
    if options.top is not None:
        scores = selection.change_over_time(matrix, convert, times, depth)
        wanted = selection.best(scores, matrix.genes, options.top)
        notes.append(f"Kept the {len(wanted)} of {len(scores):,} genes that change most over time.")
    genes, values = _linear(matrix, wanted, convert, signed=False)
    counted = counts and scales.are_counts(values)
    units = convert.units
    if units.scale == "counts" and not counted:
        units = replace(units, scale="molecules")
    summary = (
        f"Read {len(times):,} cells and {amount(len(genes), 'gene')} at "
        f"{amount(len(set(times)), 'time')}, as {'counts' if counted else 'continuous amounts'}."
    )
    told = tuple(filter(None, [summary, *notes]))
    course = TimeCourse(values, genes, times, counted, depth=depth, notes=told, units=units)
    return canonical_course(course, options.follow_up)


def _snapshot(matrix: Matrix, options: Options) -> Snapshot:
    wanted = _wanted_genes(matrix, options)
    sample = matrix.sample()
    if options.values is None:
        scales.refuse_ct(sample, matrix.remedy)
    elif options.values == "counts":
        scales.refuse_transformed(sample, matrix.remedy)
    convert = scales.conversion_for(sample, options.values, options.detection_limit)
    notes = [*matrix.notes, *_annotation_notes(matrix, None), convert.note]
    if options.top is not None:
        scores = selection.variability(matrix, convert, scales.are_counts(convert(sample)))
        wanted = selection.best(scores, matrix.genes, options.top)
        notes.append(f"Kept the {len(wanted)} most variable of {len(scores):,} genes.")
    if not matrix.named:
        notes.append("The cells have no names, so they are called by their row, from 0.")
    genes, values = _linear(matrix, wanted, convert, signed=True)
    summary = f"Read {len(matrix):,} cells and {amount(len(genes), 'gene')}."
    told = tuple(filter(None, [summary, *notes]))
    cells = tuple(matrix.annotations.index)
    snapshot = Snapshot(values, genes, cells, matrix.annotations, notes=told, units=convert.units)
    return canonical_snapshot(snapshot)


def _wanted_genes(matrix: Matrix, options: Options) -> NDArray[np.intp]:
    """The positions of the genes still in play, once their names and number are checked."""
    check_size(len(matrix), options.kept_genes(len(matrix.genes)))
    chosen, strict = set(matrix.genes), not options.follow_up
    if options.genes:
        chosen = set(read_gene_list(options.genes, matrix.genes, strict=strict))
    wanted = np.flatnonzero([gene in chosen for gene in matrix.genes])
    check_genes([matrix.genes[position] for position in wanted])
    return wanted


def _depth(matrix: Matrix, convert: Conversion, options: Options) -> Values | None:
    if DEPTH in matrix.annotations:
        return np.array([to_value(field) for field in matrix.annotations[DEPTH]], dtype=float)
    if options.selects_genes and len(matrix.genes) >= selection.TRANSCRIPTOME_GENES:
        return selection.totals(matrix, convert)
    return None


def _linear(
    matrix: Matrix, wanted: NDArray[np.intp], convert: Conversion, signed: bool
) -> tuple[tuple[str, ...], Values]:
    genes = [matrix.genes[position] for position in wanted]
    values = convert(matrix.take(wanted))
    selection.check_values(values, matrix, genes, signed=signed)
    return tuple(genes), values


def _annotation_notes(matrix: Matrix, time: str | None) -> list[str]:
    names = sorted(set(matrix.annotations) - {time, DEPTH})
    return [f"Annotations of the cells, not genes: {listed(names, most=30)}."] if names else []
