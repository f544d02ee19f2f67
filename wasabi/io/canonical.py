"""The checks that every data set passes, and the one order that its genes and cells are put in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wasabi.data.cells import STIMULUS, Snapshot, TimeCourse
from wasabi.data.names import listed, repeated
from wasabi.errors import InputError
from wasabi.io.limits import check_size
from wasabi.io.matrix import Matrix
from wasabi.io.scales import Values, are_counts
from wasabi.io.selection import check_values

_LARGEST_VALUE = 1e18  # its square still fits the kernels' single precision


def check_genes(genes: Sequence[str]) -> None:
    """Refuse names that could not stand for one gene each in a network."""
    if twice := repeated(genes):
        raise InputError(
            f"Duplicate gene names: {listed(twice)}. Rename, merge or delete the copies."
        )
    if not genes or not all(isinstance(gene, str) and gene for gene in genes):
        raise InputError("There must be at least one gene, and each needs a name.")
    if taken := [gene for gene in genes if gene.casefold() == STIMULUS]:
        raise InputError(
            f"A gene is called {taken[0]!r}, which is the stimulus's own name in every network: "
            "rename or delete it."
        )


def check_times(times: Values, follow_up: bool = False) -> None:
    """Refuse times that are not those of a time course; a follow-up to one may have just one."""
    if not np.isfinite(times).all():
        raise InputError("Some cells have no time: give each its time, or remove them.")
    distinct, sizes = np.unique(times, return_counts=True)
    if len(distinct) < 2 and not follow_up:
        raise InputError(
            "The cells are from a single time point, and a time course needs at least two: "
            "add the others, or use `wasabi snapshot`."
        )
    if sizes.min() < 2:
        raise InputError(
            f"Only one cell has the time {distinct[sizes.argmin()]:g}: mend or remove it, or use "
            "`wasabi snapshot` if these are pseudotimes."
        )
    if distinct[-1] <= 0:
        raise InputError("No time is after the stimulus: count time from the stimulus, as 0.")


def canonical_course(course: TimeCourse, follow_up: bool = False) -> TimeCourse:
    """The same cells, checked, with genes by name and cells by time and then by value."""
    times = np.asarray(course.times, dtype=float)
    values = _checked_values(course, len(times), signed=False)
    check_times(times, follow_up)
    depth = None if course.depth is None else np.asarray(course.depth, dtype=float)
    if depth is not None and (
        depth.shape != times.shape or not np.all((depth > 0) & (depth < np.inf))
    ):
        raise InputError("The depth must be one positive number per cell.")
    genes, values = _by_gene_name(course.genes, values)
    order = _by_value(values, np.arange(len(times)) if depth is None else np.argsort(depth))
    order = order[np.argsort(times[order], kind="stable")]
    notes = [*course.notes, *_flat_gene_notes(genes, values), *_stimulus_notes(times)]
    return replace(
        course,
        values=values,
        genes=genes,
        times=times + 0.0,
        counted=bool(course.counted) and are_counts(values),
        depth=depth,
        notes=tuple(dict.fromkeys(notes)),
    ).subset(order)


def canonical_snapshot(snapshot: Snapshot) -> Snapshot:
    """The same cells, checked, with genes by name and cells by value and then by name."""
    cells = np.array([str(cell) for cell in snapshot.cells], dtype=object)
    values = _checked_values(snapshot, len(cells), signed=True)
    if twice := repeated(cells):
        raise InputError(f"Duplicate cell names: {listed(twice)}. Give each cell its own name.")
    annotations = snapshot.annotations
    if annotations.columns.empty:
        annotations = pd.DataFrame(index=cells)
    if len(annotations) != len(cells):
        raise InputError("The annotations must have one row per cell.")
    genes, values = _by_gene_name(snapshot.genes, values)
    order = _by_value(values, np.argsort(cells))
    return replace(
        snapshot,
        values=values,
        genes=genes,
        annotations=annotations.sort_index(axis=1),
        notes=tuple(dict.fromkeys([*snapshot.notes, *_flat_gene_notes(genes, values)])),
    ).subset(order)


def _checked_values(data: TimeCourse | Snapshot, cells: int, signed: bool) -> Values:
    values, genes = np.asarray(data.values, dtype=float), list(data.genes)
    check_size(cells, len(genes))
    check_genes(genes)
    if not cells or values.shape != (cells, len(genes)):
        raise InputError(
            f"The values have the shape {values.shape} for {cells} cells and {len(genes)} genes: "
            "give a row per cell and a column per gene."
        )
    rows = Matrix(values, genes, pd.DataFrame(index=range(cells)), named=False)
    check_values(values, rows, genes, signed=signed)
    if (huge := values.max(axis=0) > _LARGEST_VALUE).any():
        raise InputError(
            f"Values above {_LARGEST_VALUE:g} in {listed(np.array(genes)[huge])} cannot be "
            "expression: correct them, or divide the table by a constant."
        )
    return values


def _by_gene_name(genes: Sequence[str], values: Values) -> tuple[tuple[str, ...], Values]:
    order = sorted(range(len(genes)), key=genes.__getitem__)
    values = values.take(order, axis=1)
    values += 0.0  # -0.0 equals 0.0, but would sort and hash apart from it
    return tuple(str(genes[position]) for position in order), values


def _by_value(values: Values, ties: NDArray[np.intp]) -> NDArray[np.intp]:
    """The order of the rows as strings of big-endian bytes: one sort, however many the genes."""
    rows = np.ascontiguousarray(values, dtype=">f8").view(f"S{8 * values.shape[1]}").ravel()
    return ties[np.argsort(rows[ties], kind="stable")]


def _flat_gene_notes(genes: Sequence[str], values: Values) -> list[str]:
    flat = (values == values[0]).all(axis=0)
    kinds = {
        "Silent (never detected)": flat & (values[0] == 0),
        "Constant (the same in every cell)": flat & (values[0] != 0),
    }
    return [
        f"{kind}, so without evidence for any edge: {listed(np.array(genes)[found], most=50)}."
        for kind, found in kinds.items()
        if found.any()
    ]


def _stimulus_notes(times: Values) -> list[str]:
    first = times.min()
    if first > 0:
        return [
            f"The first sample is at time {first:g}. The stimulus is assumed to start at time 0, "
            "so the state before it was not observed."
        ]
    return ["Cells at negative times are samples taken before the stimulus."] if first < 0 else []
