"""From what users have to a `TimeCourse` or a `Snapshot`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from wasabi.data.cells import ARM_KINDS, Snapshot, TimeCourse
from wasabi.data.names import identifiers_of
from wasabi.errors import InputError, names_keywords
from wasabi.io.annotations import joined_with, selected
from wasabi.io.building import build_course, build_snapshot
from wasabi.io.canonical import canonical_course, canonical_snapshot
from wasabi.io.gene_lists import gene_names as names_in
from wasabi.io.matrix import Matrix, as_text
from wasabi.io.opening import opened
from wasabi.io.options import Names, Options, Where, parse_names, parse_where
from wasabi.io.paths import is_path
from wasabi.io.sheets import read_sheet


@names_keywords()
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
    gene_names: str | None = None,
    exclude: Names | None = None,
    regulators: Any = None,
    depth: str | None = None,
    batch: str | None = None,
    covariates: Names | None = None,
    groups: str | None = None,
    condition: str | None = None,
    pool: Names | None = None,
    design: Any = None,
) -> TimeCourse:
    """Read cells sampled at known times, with genes and cells in an order of their own.

    Parameters
    ----------
    source
        A CSV, TSV, Excel, .h5ad, .zarr or .loom file, a Cell Ranger folder or .h5 file, a
        DataFrame or an AnnData. Or one of these for each sample: in a folder, a list, a mapping
        from times, or a sample sheet with their paths.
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
        Keep this many genes, those that change most over time and between arms. Perturbed genes
        are among them, and so are `genes`, unless those are more and so are chosen from.
    where
        The cells to keep, by their annotations: `{"line": ["E14", "R1"]}` or `"line=E14,R1"`.
    cell_table
        A file or DataFrame of annotations, such as the time or the guide, with a row per cell
        or per sample; or a list of these.
    genes_in
        "rows" or "columns", for a table that does not show which.
    layer
        The matrix of an AnnData to read: a layer, "X" or "raw".
    sheet
        The sheet of a workbook to read.
    gene_names
        The column of an AnnData's `var` that holds the symbols.
    exclude
        Genes to leave out: names, wildcards such as "Rp[sl]*", or expressions such as "^mt-".
    regulators
        Genes for which `top` keeps room, if they change.
    depth, batch, covariates, groups
        The columns of each cell's total count, its library, known nuisances, and its type.
    condition, pool
        The column of each cell's arm; columns whose labels are to be treated as one.
    design
        The table of arms that `infer` takes, whose perturbed genes `top` keeps.
    """
    options = _options(locals())
    if isinstance(source, Snapshot):
        raise InputError("A snapshot has no times: pass it to `infer_snapshot`.")
    if isinstance(source, TimeCourse):
        return _reread_course(canonical_course(source), options)
    with opened(source, options, timed=True) as matrix:
        course = build_course(matrix, options)
    return replace(course, sources=matrix.sources)


@names_keywords()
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
    gene_names: str | None = None,
    exclude: Names | None = None,
    regulators: Any = None,
    depth: str | None = None,
    batch: str | None = None,
    covariates: Names | None = None,
    groups: str | None = None,
    keep: Names = (),
) -> Snapshot:
    """Read cells caught at unknown stages, with genes and cells in an order of their own.

    The keywords are those of `read`, except that the values stay on the scale given unless
    `values` names one to convert from, `top` keeps the most variable genes, and `keep` names
    columns of numbers that are annotations and not genes.
    """
    options = _options(locals())
    if isinstance(source, Snapshot):
        return _reread_snapshot(canonical_snapshot(source), options)
    source = source.to_frame(annotations=True) if isinstance(source, TimeCourse) else source
    with opened(source, options, timed=False) as matrix:
        snapshot = build_snapshot(matrix, options)
    return replace(snapshot, sources=matrix.sources)


def read_follow_up(
    source: Any, genes: Sequence[str], *, timed: bool, **reading: Any
) -> TimeCourse | Snapshot:
    """Cells of a later experiment, which may hold other genes than `genes` and a single time."""
    options = replace(_options(reading), genes=list(genes), follow_up=True)
    if isinstance(source, TimeCourse) and timed:
        course = canonical_course(source, follow_up=True)
        return _reread_course(course, replace(options, genes=None))
    source = source.to_frame() if isinstance(source, TimeCourse | Snapshot) else source
    with opened(source, options, timed=timed) as matrix:
        return build_course(matrix, options) if timed else build_snapshot(matrix, options)


def _options(keywords: dict[str, Any]) -> Options:
    parsers: dict[str, Any] = {"genes": names_in, "regulators": names_in, "where": parse_where}
    parsers |= dict.fromkeys(["exclude", "covariates", "pool", "keep"], parse_names)
    parsers |= {"cell_table": _tables, "design": _perturbed_in}
    given = {name: value for name, value in keywords.items() if value is not None}
    given.pop("source", None)
    if "top" not in given:
        given = {name: given[name] for name in given.keys() - {"regulators", "design"}}
    return Options(**given | {name: parsers[name](given[name]) for name in parsers.keys() & given})


def _perturbed_in(design: Any) -> tuple[str, ...]:
    sheet = read_sheet(design)
    columns = [at for kind in ARM_KINDS if (at := sheet.find([kind])) is not None]
    return tuple(field for at in columns for field in sheet.columns[at])


def _tables(tables: Any) -> tuple[Any, ...]:
    several = isinstance(tables, list | tuple)
    several = several and all(is_path(each) or isinstance(each, pd.DataFrame) for each in tables)
    return tuple(tables) if several else (tables,)


def _reread_course(course: TimeCourse, options: Options) -> TimeCourse:
    """A time course can still be narrowed and its columns given roles, but its values are final."""
    if options.values not in (None, course.units.scale) or options.detection_limit is not None:
        raise InputError("These cells are already read: give the scale and limit to `read` itself.")
    if not _changes(replace(options, values=None)):
        return course
    scale = "counts" if course.counted else "molecules"
    options = replace(options, values=scale, time="time" if course.timed else None, detect=False)
    again = build_course(_as_matrix(course, options), options)
    kind = course.arm_kind if again.arms is not None and not options.condition else again.arm_kind
    kept: dict[str, Any] = {name: getattr(course, name) for name in ("units", "time_unit")}
    groups = again.groups or course.groups
    return replace(again, sources=course.sources, arm_kind=kind, groups=groups, **kept)


def _reread_snapshot(snapshot: Snapshot, options: Options) -> Snapshot:
    if not _changes(options):
        return snapshot
    options = replace(options, detect=False)
    again = build_snapshot(replace(_as_matrix(snapshot, options), root=snapshot.root), options)
    converts = options.values is not None or options.detection_limit is not None
    units, groups = again.units if converts else snapshot.units, again.groups or snapshot.groups
    return replace(again, sources=snapshot.sources, units=units, groups=groups)


def _changes(options: Options) -> bool:
    """Whether any keyword could change data that were read before."""
    unused = replace(options, time=None, genes_in=None, layer=None, sheet=None, cell_table=())
    unused = replace(unused, keep=(), regulators=None, gene_names=None, follow_up=False)
    return bool(options.cell_table) or unused != Options()


def _as_matrix(data: TimeCourse | Snapshot, options: Options) -> Matrix:
    columns = dict(data.annotations.items())
    if isinstance(data, TimeCourse):
        columns = {name: pd.Series(column) for name, column in data.design().items()} | columns
    text = {name: as_text(column) for name, column in columns.items()}
    annotations = pd.DataFrame(text, index=data.annotations.index, dtype=object)
    names = {*data.per_cell, "covariates"} - {"values", "times"}
    known = {name: getattr(data, name) for name in names if getattr(data, name) is not None}
    # The first note is the summary, which is written anew.
    notes = [note for note in data.notes if not note.startswith("Read ")]
    matrix = Matrix(data.values, list(data.genes), annotations, notes=notes, known=known)
    matrix.identifiers = identifiers_of(data.genes)
    for table in options.cell_table:
        matrix = joined_with(matrix, read_sheet(table))
    return selected(matrix, options.where)
