"""The checks that every data set passes, and the one order that its genes and cells are put in."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wasabi.arrays import Array
from wasabi.data.cells import STIMULUS, Snapshot, TimeCourse
from wasabi.data.names import Genes, identifiers_of, listed, repeated
from wasabi.errors import InputError
from wasabi.io.headings import date_notes
from wasabi.io.limits import check_size
from wasabi.io.matrix import Matrix
from wasabi.io.scales import are_counts
from wasabi.io.sums import check_values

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


def check_times(times: Array, single: bool = False) -> None:
    """Refuse times that are not those of a time course; `single` allows just one."""
    if not np.isfinite(times).all():
        raise InputError("Some cells have no time: give each its time, or remove them.")
    distinct, sizes = np.unique(times, return_counts=True)
    if len(distinct) < 2 and not single:
        raise InputError(
            "The cells are from a single time point, and a time course needs at least two: "
            "add the others, or use `wasabi snapshot`."
        )
    if sizes.min() < 2:
        raise InputError(
            f"Only one cell has the time {distinct[sizes.argmin()]:g}: mend or remove it, or use "
            "`wasabi snapshot` if these are pseudotimes."
        )
    if distinct[-1] <= 0 and len(distinct) > 1:
        raise InputError("No time is after the stimulus: count time from the stimulus, as 0.")


def canonical_course(course: TimeCourse, follow_up: bool = False) -> TimeCourse:
    """The same cells, checked, with genes by name and cells by time and then by value."""
    course = _checked(course, signed=False)
    times = np.asarray(course.times, dtype=float) + 0.0
    check_times(times, follow_up or (course.arms is not None and len(set(course.arms)) > 1))
    notes = _stimulus_notes(times) if course.timed else []
    course = replace(
        course,
        times=times,
        counted=bool(course.counted) and are_counts(course.values),
        notes=tuple(dict.fromkeys([*course.notes, *notes])),
    )
    groups = course.annotations.get(course.groups)
    rest = [course.depth, course.arms, course.batches, course.covariates, course.background, groups]
    return course.subset(_order(times, course.values, *rest, course.cells))


def canonical_snapshot(snapshot: Snapshot) -> Snapshot:
    """The same cells, checked, with genes by name and cells by value and then by name."""
    snapshot = _checked(snapshot, signed=True)
    if twice := repeated(snapshot.cells):
        raise InputError(f"Duplicate cell names: {listed(twice)}. Give each cell its own name.")
    return snapshot.subset(_order(snapshot.values, snapshot.cells))


def _checked[Data: (TimeCourse, Snapshot)](data: Data, signed: bool) -> Data:
    """The data with genes and annotations by name, if all their parts fit together."""
    values: Array = np.asarray(data.values, dtype=float)
    genes, cells = list(data.genes), len(data.cells)
    check_size(cells, len(genes))
    check_genes(genes)
    if not cells or values.shape != (cells, len(genes)):
        raise InputError(
            f"The values have the shape {values.shape} for {cells} cells and {len(genes)} genes: "
            "give a row per cell and a column per gene."
        )
    for name in (*data.per_cell, "annotations", "covariates"):
        if getattr(data, name) is not None and len(getattr(data, name)) != cells:
            raise InputError(f"The {name} must have one row per cell.")
    rows = Matrix(values, genes, pd.DataFrame(index=range(cells)), named=False)
    check_values(values, rows, genes, signed=signed)
    if (huge := values.max(axis=0) > _LARGEST_VALUE).any():
        raise InputError(
            f"Values above {_LARGEST_VALUE:g} in {listed(np.array(genes)[huge])} cannot be "
            "expression: correct them, or divide the table by a constant."
        )
    depth = None if data.depth is None else np.asarray(data.depth, dtype=float)
    if depth is not None and (depth.ndim != 1 or not np.all((depth > 0) & (depth < np.inf))):
        raise InputError("The depth must be one positive number per cell.")
    order = sorted(range(len(genes)), key=genes.__getitem__)
    names: Genes = Genes([str(genes[position]) for position in order], identifiers_of(data.genes))
    values = values.take(order, axis=1)
    values += 0.0  # -0.0 equals 0.0, but would sort and hash apart from it
    return replace(
        data,
        values=values,
        genes=names,
        depth=depth,
        annotations=data.annotations.sort_index(axis=1),
        notes=tuple(
            dict.fromkeys([*data.notes, *_flat_gene_notes(names, values), *date_notes(names)])
        ),
    )


def _order(*keys: Any) -> NDArray[np.intp]:
    """The order of the cells by the first key, then the next; a key may have many columns."""
    arrays = [np.asarray(key) for key in keys if key is not None]
    arrays = [array.astype(str) if array.dtype == object else array for array in arrays]
    columns = [
        _as_strings(key.astype(float, copy=False)) if key.ndim > 1 else key
        for key in arrays
        if key.size
    ]
    return np.lexsort(columns[::-1])


def _as_strings(rows: Array) -> NDArray[np.bytes_]:
    """Rows as big-endian bytes, which need one sort however many the genes; short for counts."""
    small = not np.signbit(rows).any() and rows.max() < 2**16
    packed = np.ascontiguousarray(rows, ">u2" if small and are_counts(rows) else ">f8")
    return packed.view(f"S{packed.itemsize * rows.shape[1]}")[:, 0]


def _flat_gene_notes(genes: Sequence[str], values: Array) -> list[str]:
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


def _stimulus_notes(times: Array) -> list[str]:
    first = times.min()
    if first > 0:
        return [
            f"The first sample is at time {first:g}. The stimulus is assumed to start at time 0, "
            "so the state before it was not observed."
        ]
    return ["Cells at negative times are samples taken before the stimulus."] if first < 0 else []
