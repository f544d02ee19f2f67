"""`infer`: from a time course to candidate networks."""

from __future__ import annotations

import hashlib
import json
import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pandas as pd

from wasabi.errors import InputError, checked_count, names_keywords
from wasabi.estimation import KnownRates, known_rates
from wasabi.inference.arms import arm_settings, read_arms, refuse_arms
from wasabi.inference.problem import Problem, Search
from wasabi.inference.result import TimeCourseResult
from wasabi.io.reading import read
from wasabi.model.edge_prior import read_prior
from wasabi.model.keywords import Stimulus
from wasabi.parallel.run import Run
from wasabi.results.provenance import checked_seed

if TYPE_CHECKING:
    from wasabi.io.argument_types import EdgeList, GeneList, Table
    from wasabi.results.result import Result
METHODS = ("joint", "marginal")
MAX_CANDIDATES = 10_000
MAX_CHAINS = 64
_RANKED_BY = ("weight", "fit_distance", "worst_fit_distance", "accepted")


@names_keywords(read)
def infer(
    data: Any,
    *,
    method: str = "joint",
    candidates: int | None = None,
    chains: int | None = None,
    rates: Table | None = None,
    decay: Table | None = None,
    proteins: Table | None = None,
    doubling_time: float | None = None,
    network: EdgeList | None = None,
    regulators: GeneList | None = None,
    required: EdgeList | None = None,
    forbidden: EdgeList | None = None,
    edge_prior: EdgeList | Result | None = None,
    design: object = None,
    stimulus: Stimulus | None = None,
    start: float | str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Any = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
    **reading: Any,
) -> TimeCourseResult:
    """Infer networks from cells sampled at several times after a stimulus.

    Parameters
    ----------
    data
        A path, a DataFrame with a time column, an AnnData, or what `wasabi.read` returns.
        Further keywords go to `wasabi.read`.
    method
        "joint" also uses how genes vary together; "marginal" is that of Bonnaffoux et al. (2019).
    candidates
        The most networks to keep.
    chains
        Independent searches that the joint method averages; more are steadier and use more cores.
    rates, decay, proteins
        Tables of known rates, of mRNA after transcription was blocked, and of bulk protein.
    doubling_time
        Of the cells; its dilution is added to the decay that `decay` measures.
    network
        Edges to calibrate as they are, with no search (directed mode).
    regulators, required, forbidden
        The genes that may regulate, and edges that every candidate has or lacks.
    edge_prior
        Edges with weights on any scale, and perhaps signs. The cells decide how far to trust them.
    design
        A table with a row per arm: its label under `condition`, then any of `stimulus`,
        `knockout`, `knockdown`, `overexpress` and `start`, written as for `predict`.
    stimulus, start
        As for `predict`, for every arm that does not say otherwise; ``stimulus=0`` is none.
    jobs, scheduler
        The number of cores, or a Dask client or address. Neither changes the result.
    out, overwrite
        A folder for the result, in which an interrupted run resumes; whether to replace another's.
    """
    _check_method(method, chains)
    if candidates is not None:
        candidates = checked_count("--candidates", candidates, MAX_CANDIDATES)
    chains = None if chains is None else checked_count("--chains", chains, MAX_CHAINS)
    seed = checked_seed(seed)
    cells = read(data, regulators=regulators, design=design, **reading)
    cells, conditions = read_arms(cells, design, stimulus, start)
    if method == "marginal":
        refuse_arms(conditions, cells.timed)
    prior = read_prior(
        cells.genes,
        network=network,
        regulators=regulators,
        required=required,
        forbidden=forbidden,
        edge_prior=edge_prior,
    )
    known = known_rates(
        cells, rates=rates, decay=decay, proteins=proteins, doubling_time=doubling_time
    )
    problem = Problem(cells, known, prior, candidates, seed, chains, conditions)
    running = {"out": out, "overwrite": overwrite, "jobs": jobs, "scheduler": scheduler}
    return solve(problem, method, progress=progress, **running)


def solve(problem: Problem, method: str, **running: Any) -> TimeCourseResult:
    """Search by a method; `running` are the keywords of `infer` that say where and how."""
    prior = problem.prior
    with Run(
        TimeCourseResult.kind,
        inputs={
            "cells": problem.data.digest(),
            "rates": _digest(problem.known),
            "prior": prior.digest(),
        },
        settings={
            "method": method,
            "candidates": problem.candidates,
            "chains": problem.chains,
            "known_rates": len(problem.known.d0),
            **prior.settings(),
            **arm_settings(problem.conditions),
        },
        seed=problem.seed,
        **running,
    ) as run:
        if (saved := run.saved(TimeCourseResult)) is not None:
            return saved
        search = import_module(f"wasabi.inference.{method}").search(problem, run)
        return run.finish(_result(problem, search, method))


def _check_method(method: str, chains: int | None) -> None:
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}; choose {' or '.join(METHODS)}.")
    if chains is not None and method != "joint":
        raise InputError("Only the joint method has chains: leave out --chains.")


def _digest(known: KnownRates) -> str:
    content = [known.d0, known.d1, known.s1, known.proteins, known.dilution]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _result(problem: Problem, search: Search, method: str) -> TimeCourseResult:
    total = sum(graph.graph["weight"] for graph in search.candidates)
    for graph in search.candidates:
        graph.graph["weight"] = float(graph.graph["weight"] / total)
    ranking = pd.DataFrame(
        {name: graph.graph[name] for name in _RANKED_BY if name in graph.graph}
        | {"edges": graph.number_of_edges()}
        for graph in search.candidates
    )
    best = search.candidates[0]
    notes = [*problem.data.notes, *problem.known.notes, *problem.prior.notes, *search.notes]
    return TimeCourseResult(
        edges=search.edges,
        candidates=search.candidates,
        notes=notes,
        data=problem.data,
        genes=search.genes.assign(
            fit_distance=[best.nodes[gene]["fit_distance"] for gene in search.genes.index]
        ),
        waves=search.waves,
        ranking=ranking,
        method=method,
        knowledge=problem.knowledge(),
        cells=search.cells,
        arms=search.arms,
    )
