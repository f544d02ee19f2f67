"""From a matrix to a data set: its scale, the cells and genes to keep, and the columns' roles."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wasabi.arrays import Indices, Mask
from wasabi.data.cells import DEPTH, Snapshot, TimeCourse
from wasabi.data.names import Genes, amount, listed
from wasabi.errors import InputError
from wasabi.io import background, gene_choice, roles, scales
from wasabi.io.annotations import no_time_column, possible_times, time_column
from wasabi.io.canonical import canonical_course, canonical_snapshot, check_genes, check_times
from wasabi.io.limits import check_size
from wasabi.io.matrix import Matrix
from wasabi.io.options import Options
from wasabi.io.smoothing import refuse_smoothed
from wasabi.io.sums import GeneSums, Linear
from wasabi.io.times import are_hours, to_hours

# The total of a smaller panel follows the response itself, and is no measure of depth.
_TRANSCRIPTOME_GENES = 500
# A well has failed if it detects less than this share of the usual number of genes. Counts get
# more room, because depth explains a shallow cell. With few genes, chance could do the same.
_FAILED_SHARE, _FAILED_SHARE_OF_COUNTS, _FEWEST_USUAL = 1 / 9, 1 / 20, 12


def build_course(matrix: Matrix, options: Options) -> TimeCourse:
    """The time course, or the screen, that a matrix holds."""
    column = time_column(matrix, options.time)
    hours = column is not None and are_hours(matrix.annotations[column], column)
    matrix, arm_column = _with_arms(_with_times(matrix, column), options)
    kind, guides = roles.arm_kind(arm_column), roles.has_guides([arm_column])
    arms = matrix.known.get("arms", np.zeros(0))
    screen = len(set(arms)) > 1
    if column is None and (possible_times(matrix) or not (screen or options.follow_up)):
        raise no_time_column(matrix)
    if column is None:
        matrix.notes.append("There is no time column: the arms are compared at one time.")
    elif not hours and options.detect:
        matrix.notes.append(
            f"{column!r} has no unit. Fitted rates follow its times; for given ones they are taken "
            "to be hours."
        )
    check_times(matrix.known["times"], screen or options.follow_up)
    fields, counted = _fields(matrix, options, timed=True)
    if fields["units"].scale == "counts" and not counted:
        fields["units"] = replace(fields["units"], scale="molecules")
    when = f" at {amount(len(set(fields['times'])), 'time')}" if column else ""
    summary = f"{when}, as {'counts' if counted else 'continuous amounts'}"
    fields["notes"] = (_summary(fields, summary), *fields["notes"])
    fields |= {"timed": column is not None, "time_unit": "h" if hours else None}
    course = TimeCourse(**fields, counted=counted, arm_kind=kind)
    if guides:
        course = roles.with_kind_of_guides(course)
    return canonical_course(course, options.follow_up)


def build_snapshot(matrix: Matrix, options: Options) -> Snapshot:
    """The snapshot that a matrix holds."""
    matrix.known.pop("background", None)
    if not matrix.named:
        matrix.notes.append("The cells have no names, so they are called by their row, from 0.")
    fields, _ = _fields(matrix, options, timed=False)
    fields["notes"] = (_summary(fields, ""), *fields["notes"])
    root = matrix.root if matrix.root in fields["cells"] else None
    return canonical_snapshot(Snapshot(**fields, root=root))


def _summary(fields: dict[str, Any], more: str) -> str:
    return f"Read {len(fields['cells']):,} cells and {amount(len(fields['genes']), 'gene')}{more}."


def _with_times(matrix: Matrix, column: str | None) -> Matrix:
    if column is None:
        return replace(matrix, known=matrix.known | {"times": np.zeros(len(matrix))})
    times, notes = to_hours(matrix.annotations[column], column)
    matrix.notes += notes
    annotations = matrix.annotations.drop(columns=column)
    return replace(matrix, annotations=annotations, known=matrix.known | {"times": times})


def _with_arms(matrix: Matrix, options: Options) -> tuple[Matrix, str]:
    """The cells with their arms, and the heading of these, if any."""
    annotations, known = matrix.annotations, matrix.known
    column = roles.arm_column(annotations, known["times"], options)
    for name in options.pool:
        labels = annotations[roles.named_column(annotations, name, "--pool")]
        matrix.notes.append(f"The labels of {labels.name!r} were pooled.")
        for field in {"arms", "batches"}.intersection(known):
            if np.array_equal(known[field], roles.one_spelling(labels, matrix.genes)):
                del known[field]
    if column is None:
        return matrix, ""
    known["arms"] = roles.one_spelling(annotations[column], matrix.genes)
    matrix = _without(matrix, roles.unassigned(annotations[column]), f"no label in {column!r}")
    arms = sorted(set(matrix.known["arms"]))
    matrix.notes.append(f"The arms are in {column!r}: {listed(arms)}.")
    return matrix, column


def _without(matrix: Matrix, lost: Mask, reason: str) -> Matrix:
    if not lost.any():
        return matrix
    matrix.notes.append(f"Left out {amount(int(lost.sum()), 'cell')} with {reason}.")
    return matrix.keep_cells(~lost)


def _fields(matrix: Matrix, options: Options, timed: bool) -> tuple[dict[str, Any], bool]:
    """What both kinds of data set hold, by field, and whether the values are counts."""
    notes = matrix.notes
    allowed = ~gene_choice.excluded(matrix, options, notes)
    named = gene_choice.listed_genes(matrix, options, notes)
    chosen = allowed if named is None else allowed & named
    wanted, outside = np.flatnonzero(chosen), np.zeros(0, dtype=np.intp)
    check_size(len(matrix), min(len(wanted), options.top or len(wanted)))
    if options.top is None:
        check_genes([matrix.genes[position] for position in wanted])
    if names := sorted(set(matrix.annotations) - {DEPTH}):
        notes.append(f"Annotations of the cells, not genes: {listed(names, most=30)}.")

    if timed and options.detect and options.values not in ("molecules", "ct"):
        refuse_smoothed(matrix, matrix.known["times"])
    convert, counts = scales.judged(matrix, options, linear=timed)
    notes.append(convert.note)
    whole = counts and len(matrix.genes) >= _TRANSCRIPTOME_GENES
    whole = whole and (named is not None or options.top is not None)
    linear = Linear(matrix, convert, not timed, chosen | whole | (options.top is not None))
    measured = _measured(matrix, linear, options, counts=counts, whole=whole)
    matrix = _without(matrix, ~measured, "almost no gene detected")
    given, depth = _roles(matrix, options), matrix.known.get("depth")

    if options.top is not None or (timed and (allowed & ~chosen).sum() >= background.FEWEST_GENES):
        # Without a depth, square roots keep a few large bursts from hiding the change.
        sums = linear.by_gene(measured, _sample_index(matrix), depth, timed and depth is None)
        if options.top is not None:
            wanted = _top(matrix, sums, options, allowed=allowed, named=named, counts=counts)
            check_size(len(matrix), len(wanted))
        if timed and "background" not in matrix.known:
            allowed[wanted] = False
            outside = background.background_genes(matrix.genes, allowed, sums)
    values, levels = linear.take(measured, wanted, outside, depth)
    if outside.size:
        given["background"] = background.principal_components(levels)
        notes.append(f"{len(outside)} genes that are not fitted describe each cell's state.")
    annotations = matrix.annotations.drop(columns=DEPTH, errors="ignore")
    fields = {
        "values": values,
        "genes": Genes([matrix.genes[position] for position in wanted], matrix.identifiers),
        "cells": tuple(annotations.index),
        "annotations": annotations,
        "units": convert.units,
        "notes": tuple(filter(None, notes)),
    }
    return matrix.known | given | fields, counts and scales.are_counts(values)


def _measured(matrix: Matrix, linear: Linear, options: Options, counts: bool, whole: bool) -> Mask:
    """Give the cells their depth, and say which did not fail; `whole` means all genes are here."""
    totals, detected = linear.by_cell()
    column = roles.depth_column(matrix.annotations, totals if counts else None, options)
    if column is not None:
        matrix.known["depth"] = roles.numbers(matrix.annotations[column], "--depth")
        matrix.notes += [f"Each cell's depth is its {column!r}."] * (column != DEPTH)
    elif whole and "depth" not in matrix.known:
        matrix.known["depth"] = totals
        matrix.notes.append("Each cell's depth is its total count over all genes.")
    depth = matrix.known.get("depth", np.ones(len(matrix)))
    if depth.min() < 0 or not depth.any():
        raise InputError("The depth must be one positive number per cell.")
    times = matrix.known.get("times", np.zeros(len(matrix)))
    at_its_time = pd.Series(detected).groupby(times).transform("median").to_numpy()
    usual = np.minimum(np.median(detected), 2 * at_its_time)
    share = _FAILED_SHARE_OF_COUNTS if counts else _FAILED_SHARE
    return ~((detected < share * usual) & (usual >= _FEWEST_USUAL) & options.detect) & (depth > 0)


def _roles(matrix: Matrix, options: Options) -> dict[str, Any]:
    """The batches, covariates and groups, where there are any."""
    annotations, given = matrix.annotations, dict[str, Any]()
    times = matrix.known.get("times", np.zeros(len(matrix)))
    if (batches := roles.batches(annotations, times, options)) is not None:
        given["batches"] = batches
        matrix.notes.append(f"The batches are {listed(sorted(set(batches)))}.")
    if options.covariates:
        given["covariates"] = roles.covariates(annotations, options)
    if options.groups is not None:
        given["groups"] = roles.named_column(annotations, options.groups, "--groups")
    return given


def _sample_index(matrix: Matrix) -> Indices:
    labels = {"time": matrix.known.get("times", 0), "arm": matrix.known.get("arms", "")}
    return pd.DataFrame(labels, range(len(matrix))).groupby(list(labels)).ngroup().to_numpy()


def _top(
    matrix: Matrix,
    sums: GeneSums,
    options: Options,
    allowed: Mask,
    named: Mask | None,
    counts: bool,
) -> Indices:
    """The positions of the genes that `--top` keeps."""
    genes, timed = Genes(matrix.genes, matrix.identifiers), "times" in matrix.known
    scores = sums.change if timed else sums.dispersion if counts else sums.spread
    wanted = gene_choice.top_genes(
        genes,
        scores,
        sums.changes if timed else scores > np.median(scores),
        allowed=allowed,
        named=named,
        perturbed=gene_choice.perturbed_genes(
            genes, {*matrix.known.get("arms", ()), *options.design}
        ),
        options=options,
    )
    how = "change most" if timed else "vary most"
    matrix.notes.append(f"Kept the {len(wanted)} of {len(genes):,} genes that {how}.")
    return wanted
