"""The three stages, from the problem to its candidates."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from wasabi.data.cells import TimeCourse
from wasabi.estimation.depth import Depth, estimate_depth
from wasabi.estimation.means import tamed
from wasabi.estimation.protein import threshold
from wasabi.inference.beam import grow
from wasabi.inference.fit import measure_fits
from wasabi.inference.marginal import tables
from wasabi.inference.marginal.acceptance import (
    FIT_CELLS,
    acceptance_threshold,
    directed_distances,
    unregulated_at_best,
)
from wasabi.inference.marginal.calibration import Setting, Task, calibrate, seconds_per_task
from wasabi.inference.marginal.genes import expected_proteins, unregulated_network
from wasabi.inference.marginal.lifetimes import Lifetimes, lifetimes
from wasabi.inference.marginal.objective import EMPTY, SHARPNESS, MarginalObjective
from wasabi.inference.marginal.schedule import schedule
from wasabi.inference.marginal.units import in_unit, restore_unit
from wasabi.inference.marginal.wiring import build
from wasabi.inference.problem import Problem, Search
from wasabi.inference.tables import edge_table, gene_table
from wasabi.model.clock import Clock
from wasabi.model.distance import Marginals
from wasabi.parallel.run import Run
from wasabi.waves import Waves, find_waves

CANDIDATES = 100
DIRECTED_RUNS = 20
_TOLERANCE = 6.0  # times the sampling error of a scaled mean, by which a candidate may trail


def search(problem: Problem, run: Run) -> Search:
    """Estimate each gene's rates, sort the waves, and grow networks that explain them."""
    unit = float(problem.data.sampling_times[-1])
    scaled = in_unit(problem, unit)
    # One wild cell would set a gene's s0, and the scale of its distances.
    data = replace(scaled.data, values=tamed(scaled.data.values))
    depth = estimate_depth(data)
    # Factors taken from the genes themselves say nothing of how the samples' means compare.
    factors = None if data.depth is None else depth.factors
    rates = lifetimes(data, scaled.known, factors)
    waves = find_waves(
        data, rates.d0, rates.d1, s1=rates.s1, proteins=scaled.known.proteins, depth=factors
    )
    setting = _setting(data, rates, depth, problem.seed, run)

    candidates, evidence = _grow_candidates(scaled, setting, waves, run)
    unregulated = unregulated_at_best(setting, run)
    measure_fits([*candidates, unregulated], setting.marginals, problem.seed, run, FIT_CELLS)
    candidates.sort(key=lambda network: network.graph["fit_distance"])
    repeats = directed_distances(setting, waves, candidates[0], DIRECTED_RUNS, run)
    _judge(candidates, waves, acceptance_threshold(repeats), unregulated.graph["fit_distance"])
    for network in candidates:
        restore_unit(network, unit)
    genes = gene_table(problem.data, candidates[0], waves, tables.PARAMETERS)
    return Search(
        candidates,
        edge_table(tables.weighed_edges(evidence, candidates[0]), candidates),
        genes,
        tables.wave_table(waves, problem.data.sampling_times, unit),
        tables.notes(problem, rates, unit, candidates, genes),
    )


def _setting(data: TimeCourse, rates: Lifetimes, depth: Depth, seed: int, run: Run) -> Setting:
    base = unregulated_network(data, rates, depth, seed, run)
    clock = Clock.through(data.sampling_times, dt=rates.dt, burn_in=rates.burn_in)
    proteins = dict(
        zip(data.genes, expected_proteins(data, rates, depth, clock.times), strict=True)
    )
    for gene, trace in proteins.items():
        base.nodes[gene]["threshold"] = threshold(trace) or 1.0
    return Setting(base, proteins, Marginals(data), clock, seed)


def _grow_candidates(
    problem: Problem, setting: Setting, waves: Waves, run: Run
) -> tuple[list[nx.DiGraph], dict[tuple[str, str], dict[int, float]]]:
    data, width = problem.data, problem.candidates or CANDIDATES
    self_activating = {gene for gene, node in setting.base.nodes.items() if "gamma_auto" in node}
    steps = schedule(waves, problem.prior, self_activating, data.sampling_times[-1])
    each = seconds_per_task(setting.clock)
    run.expect(each * sum(2 * len(step.options) + DIRECTED_RUNS for step in steps))

    def calibrate_all(tasks: list[Task]) -> list[Any]:
        return run.map(calibrate, setting, tasks, label="calibrating", seconds=each * len(tasks))

    objective = MarginalObjective(calibrate_all, width)
    tolerance = _TOLERANCE / math.sqrt(min(np.bincount(data.time_index).mean(), 500))
    found = grow(objective, [EMPTY], steps, width=width, tolerance=tolerance)
    networks = (build(setting.base, candidate.wirings, data.genes) for candidate in found)
    # Two waves of a gene can pick the same regulators in either order.
    distinct: dict[frozenset[Any], nx.DiGraph] = {}
    for network in networks:
        distinct.setdefault(frozenset(network.edges(data="sign")), network)
    return list(distinct.values()), objective.evidence


def _judge(candidates: list[nx.DiGraph], waves: Waves, limit: float, unregulated: float) -> None:
    """Give each candidate its weight, and the distances that its own is to be compared with."""
    best = candidates[0]
    changing = waves.classes.index[waves.classes != "flat"]
    usual = np.mean([best.nodes[gene]["fit_distance"] for gene in changing] or [1.0])
    for network in candidates:
        excess = (network.graph["fit_distance"] - best.graph["fit_distance"]) * len(waves.classes)
        network.graph.update(
            weight=math.exp(-SHARPNESS * excess / max(usual, 1e-6)),
            acceptance_threshold=limit,
            accepted=network.graph["fit_distance"] <= limit,
            unregulated_fit_distance=unregulated,
        )
