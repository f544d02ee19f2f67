"""`infer_snapshot`: from cells at unknown stages to networks, their logic and their kinetics."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from wasabi.arrays import Array, Indices
from wasabi.data.names import several
from wasabi.errors import InputError, names_keywords
from wasabi.io.reading import read_snapshot
from wasabi.model.edge_prior import EdgePrior, read_prior
from wasabi.model.trust import Trust
from wasabi.parallel.run import Run
from wasabi.snapshot.fit.emulators import emulate
from wasabi.snapshot.fit.network import NetworkFitter
from wasabi.snapshot.fit.priors import Priors
from wasabi.snapshot.fit.selection import CALIBRATED_GENES, select_models
from wasabi.snapshot.fit.structure_prior import SignedEdgePrior
from wasabi.snapshot.logic import Logic
from wasabi.snapshot.measurement import expression_of, varying_genes
from wasabi.snapshot.ordering.given import given_pseudotime
from wasabi.snapshot.ordering.pseudotime import order_cells
from wasabi.snapshot.ordering.times import Ordering
from wasabi.snapshot.ordering.trajectory import has_trajectory
from wasabi.snapshot.result import SnapshotResult
from wasabi.snapshot.scoring.bagging import Bagged, bag_with_trust, resample
from wasabi.snapshot.scoring.states import OrderedCells
from wasabi.snapshot.statements import read_statements
from wasabi.snapshot.summary import Findings, summarise

METHODS = ("auto", "network", "genes")
MOST_GENES = 500
NO_TRAJECTORY = (
    "These cells show no trajectory: within each cluster their genes vary independently, so they "
    "were given no pseudotime and no edge."
)


@names_keywords(read_snapshot)
def infer_snapshot(
    data: Any,
    *,
    root: str | None = None,
    groups: str | None = None,
    duration: float | None = None,
    pseudotime: Any = None,
    branches: int | None = None,
    neighbours: int | None = None,
    method: str = "auto",
    max_inputs: int = 3,
    ties: str | Iterable[str | Sequence[str]] = "auto",
    priors: Mapping[str, float | Sequence[float]] | Sequence[str] | None = None,
    models: Mapping[str, str | Sequence[str]] | Sequence[str] | None = None,
    regulators: Any = None,
    required: Any = None,
    forbidden: Any = None,
    edge_prior: Any = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Any = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
    **reading: Any,
) -> SnapshotResult:
    """Infer a gene network from one snapshot of cells (Ocone et al. 2015).

    Parameters
    ----------
    data
        A path, a DataFrame, an AnnData or a `Snapshot`; `reading` goes to `read_snapshot`.
    root
        Where the process starts: a cell, a group of cells, or a gene that is highest there.
        With neither this nor `pseudotime`, scanpy's `dpt_pseudotime` or else its `iroot`.
    groups
        A column of known cell groups, from which the branches are then built.
    duration
        How long the process takes. Without it, rates are per unit of pseudotime (0 to 1).
    pseudotime
        Instead of a root: a column's name, or a file or table with a column per branch.
    branches, neighbours
        How many branches to find, and each cell's neighbours; by default both suit the data.
    method
        "network" fits all genes together, "genes" each on emulated inputs as in the paper.
        "auto" searches whole networks up to 12 genes. If there are more, or none explains the
        cells, it compares models by gene, and up to 30 genes then fits the best as a whole.
    max_inputs
        Most regulators of one gene, from 1 to 3.
    ties
        "auto" draws the genes' parameters together as far as the data support it, and "none"
        does not. "all", ["A,B", "C,D"] or "lambda:A,B" state which genes share them.
    priors
        Such as {"lambda:Z": (0.25, 0.1)}: a median and a relative standard deviation.
    models
        For some genes, the only models to compare, such as {"Z": ["X AND NOT Y", "X OR NOT Y"]}.
        One for every gene fits a network that is already known.
    regulators, required, forbidden, edge_prior, seed, jobs, scheduler, out, overwrite, progress
        As in `wasabi.infer`.
    """
    _check_settings(duration, method, max_inputs)
    if isinstance(pseudotime, str):
        reading["keep"] = [*several(reading.get("keep")), pseudotime]
    snapshot = read_snapshot(data, groups=groups, regulators=regulators, **reading)
    varying = varying_genes(snapshot)
    _check_genes(varying.values, method)
    ties = several(ties)
    known = read_prior(
        snapshot.genes,
        regulators=regulators,
        required=required,
        forbidden=forbidden,
        edge_prior=edge_prior,
    )
    statements_about = partial(read_statements, ties, priors or {}, models or {}, known, max_inputs)
    statements = statements_about(varying.genes)
    inputs = {"cells": snapshot.digest(), "prior": known.digest()}
    if pseudotime is not None:
        given = given_pseudotime(snapshot, pseudotime).to_csv()
        inputs["pseudotime"] = hashlib.sha256(given.encode()).hexdigest()
    settings = {
        "root": root,
        "groups": groups,
        "duration": None if duration is None else float(duration),
        "branches": branches,
        "neighbours": neighbours,
        "method": method,
        "max_inputs": max_inputs,
        "ties": ties,
        **statements.settings(),
    }
    with Run(
        SnapshotResult.kind,
        inputs=inputs,
        settings=settings,
        seed=seed,
        out=out,
        overwrite=overwrite,
        jobs=jobs,
        scheduler=scheduler,
        progress=progress,
    ) as run:
        if (saved := run.saved(SnapshotResult)) is not None:
            return saved
        expression = expression_of(varying)
        full = order_cells(
            snapshot,
            root,
            pseudotime=pseudotime,
            branches=branches,
            neighbours=neighbours,
            seed=seed,
            stabilised=expression.stabilised,
        )
        run.expect(_seconds(len(varying.genes), len(full.branches)))
        timed = np.flatnonzero(np.isfinite(full.time))
        # Some genes may vary only among the cells that were left out.
        ordering, connected = full.take(timed), varying_genes(varying.subset(timed))
        _check_genes(connected.values, method)
        expression = expression.take(timed, np.flatnonzero(np.isin(varying.genes, connected.genes)))
        if connected.genes != varying.genes:
            statements = statements_about(connected.genes)
        tied, stated, offered, known = statements
        if has_trajectory(connected, expression, clusters=not full.time_given):
            origin = connected.cells.index(full.root)
            cells = OrderedCells(expression, ordering, origin, branches, neighbours)
            bagged, trust = bag_with_trust(resample(cells, run, seed), known, max_inputs, run)
        else:
            full, ordering = _unordered(full, timed, seed)
            known, offered = EdgePrior.from_lists(known.genes, {}, regulators=[]), {}
            bagged = Bagged(
                np.zeros((2, *[len(known.genes)] * 2)), [{Logic(): 1} for _ in known.genes]
            )
            trust, method = Trust(), "genes"
        series = emulate(expression.levels, ordering)
        prior = Priors.of(series, float(duration or 1), stated, tied)
        selection = select_models(
            NetworkFitter.of(expression.levels, ordering, series, prior, seed),
            series,
            bagged,
            SignedEdgePrior.of(bagged, known.trusting(trust), max_inputs, offered),
            run,
            method=method,
            find_ties=ties == ["auto"],
            seed=seed,
        )
        findings = Findings(expression, ordering, series, selection, known, trust)
        return run.finish(summarise(snapshot, full, findings, duration, run, seed))


def _unordered(full: Ordering, timed: Indices, seed: int) -> tuple[Ordering, Ordering]:
    """An ordering with no times to report, and a random one that the flat genes are fitted on."""
    cells, notes = len(full.time), (NO_TRAJECTORY, *full.notes[1:])
    full = Ordering(
        np.full(cells, np.nan),
        np.ones((cells, 1)),
        ("all cells",),
        full.embedding,
        full.root,
        notes=notes,
    )
    return full, replace(full.take(timed), time=np.random.default_rng(seed).random(len(timed)))


def _seconds(genes: int, branches: int) -> float:
    """Roughly the CPU time of a whole run."""
    return min(0.3 * genes * branches + 1, 7) + genes * (0.08 + 0.04 * branches)


def _check_settings(duration: float | None, method: str, max_inputs: int) -> None:
    if duration is not None and not 0 < duration < np.inf:
        raise InputError(f"--duration must be a positive number, not {duration}.")
    if method not in METHODS:
        raise InputError(f"--method is {method!r}; choose from {', '.join(METHODS)}.")
    if max_inputs not in (1, 2, 3):
        raise InputError(f"--max-inputs must be 1, 2 or 3, not {max_inputs}.")


def _check_genes(values: Array, method: str) -> None:
    count = values.shape[1]
    if count < 2:
        raise InputError(f"A network needs at least 2 genes that vary between cells, not {count}.")
    if count > (limit := CALIBRATED_GENES if method == "network" else MOST_GENES):
        raise InputError(
            f"{count} genes are more than the {limit} that --method {method} takes; "
            "choose some with --genes or --top."
        )
    if np.mean(values.mean(axis=0) < 0.02 * values.std(axis=0)) > 0.5 and values.min() < 0:
        raise InputError(
            "Most genes are centred on zero or lie below it, but the model needs levels with "
            "0 as 'off'; give the values from before scaling."
        )
