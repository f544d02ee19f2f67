"""The three stages, from the problem to its candidates."""

import math
from collections.abc import Mapping
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd

from wasabi.data.cells import TimeCourse
from wasabi.estimation.depth import Depth, estimate_depth
from wasabi.estimation.moments import winsorised
from wasabi.estimation.populations import find_populations
from wasabi.estimation.protein import threshold
from wasabi.estimation.samples import Samples
from wasabi.inference.genes import gene_table
from wasabi.inference.marginal.acceptance import (
    acceptance_threshold,
    measured_networks,
    unregulated_at_best,
)
from wasabi.inference.marginal.beam import SHARPNESS, Comparison, edge_probabilities, grow
from wasabi.inference.marginal.calibration import (
    Calibrated,
    FitInputs,
    Proposal,
    calibrate,
    seconds_per_task,
)
from wasabi.inference.marginal.networks import GeneFit
from wasabi.inference.marginal.notes import notes
from wasabi.inference.marginal.rates import GeneRates, gene_rates
from wasabi.inference.marginal.schedule import schedule
from wasabi.inference.marginal.units import in_unit, restore_unit, waves_in_unit
from wasabi.inference.marginal.unregulated import expected_proteins, unregulated_network
from wasabi.inference.other_cells import population_attributes, population_table
from wasabi.inference.problem import Problem, Search
from wasabi.model.clock import Clock
from wasabi.model.distance import Marginals
from wasabi.model.edge_prior import EdgePrior
from wasabi.model.trust import Trust
from wasabi.parallel.run import Run
from wasabi.results.edges import candidate_columns, edge_table
from wasabi.waves import Waves, find_waves

CANDIDATES = 100
DIRECTED_RUNS = 10
_PARAMETERS = (
    "d0", "d1", "s0", "s1", "kon_min", "kon_max", "koff_min", "koff_max", "threshold", "gamma_auto"
)  # fmt: skip
_TOLERANCE = 6.0  # times the sampling error of a scaled mean, by which a candidate may trail


def search(problem: Problem, run: Run) -> Search:
    """Set other populations aside, and search among the remaining cells."""
    everyone = problem.data
    populations = find_populations(everyone, Samples.of(everyone))
    found = _search_main(replace(problem, data=everyone.subset(populations.of_cell == 0)), run)
    if populations.resting:
        others = population_attributes(everyone, populations)
        for network in found.candidates:
            network.graph["populations"] = others
    lines = [*populations.notes(everyone), *found.notes]
    return replace(found, notes=lines, cells=population_table(everyone, populations))


def _search_main(problem: Problem, run: Run) -> Search:
    """Estimate each gene's rates, sort the waves, and grow networks that explain them."""
    unit = float(problem.data.sampling_times[-1])
    scaled = in_unit(problem, unit)
    # One outlier would set a gene's s0, and the scale of its distances.
    data = replace(scaled.data, values=winsorised(scaled.data.values))
    depth = estimate_depth(data)
    # Factors taken from the genes themselves say nothing of how the samples' means compare.
    factors = None if data.depth is None else depth.factors
    rates = gene_rates(data, scaled.known, factors)
    waves = find_waves(
        data, rates.d0, rates.d1, s1=rates.s1, proteins=scaled.known.proteins, depth=factors
    )
    inputs = _fit_inputs(data, rates, depth, problem.seed, run)

    found, comparisons = _grow_candidates(scaled, inputs, waves, run)
    *candidates, unregulated = measured_networks(
        inputs, [*found, unregulated_at_best(inputs, run)], run
    )
    candidates.sort(key=lambda network: network.graph["fit_distance"])
    limit = acceptance_threshold(inputs, waves, candidates[0], DIRECTED_RUNS, run)
    _weigh(candidates, waves, limit, unregulated.graph["fit_distance"])
    for network in candidates:
        restore_unit(network, unit)
    genes = gene_table(problem.data, candidates[0], waves, _PARAMETERS)
    edges, trust = _scored_edges(problem.prior, comparisons, candidates)
    return Search(
        candidates,
        edges,
        genes,
        waves_in_unit(waves.table, problem.data.sampling_times, unit),
        [*notes(problem, rates, unit, candidates, genes), *problem.prior.trust_notes(trust)],
    )


def _scored_edges(
    prior: EdgePrior, comparisons: list[Comparison], candidates: list[nx.DiGraph]
) -> tuple[pd.DataFrame, Trust]:
    plain = edge_probabilities(comparisons, prior)
    trust = prior.learn_trust(*plain, Trust())
    probability, activation = plain
    columns = candidate_columns(prior.genes, candidates)
    if prior.support.any():
        probability, activation = edge_probabilities(comparisons, prior.trusting(trust))
        columns["prior_gain"] = probability - plain[0]
    activation = np.where(np.isnan(columns["theta"]), activation, columns["theta"] > 0)
    return edge_table(prior.genes, probability, activation, probability > 0, **columns), trust


def _fit_inputs(data: TimeCourse, rates: GeneRates, depth: Depth, seed: int, run: Run) -> FitInputs:
    base = unregulated_network(data, rates, depth, seed, run)
    clock = Clock.through(data.sampling_times, dt=rates.dt, burn_in=rates.burn_in)
    proteins = dict(
        zip(data.genes, expected_proteins(data, rates, depth, clock.times), strict=True)
    )
    for gene, trace in proteins.items():
        base.nodes[gene]["threshold"] = threshold(trace) or 1.0
    return FitInputs(base, proteins, Marginals(data), clock, seed)


def _grow_candidates(
    problem: Problem, inputs: FitInputs, waves: Waves, run: Run
) -> tuple[list[Mapping[str, GeneFit]], list[Comparison]]:
    data, width = problem.data, problem.candidates or CANDIDATES
    self_activating = {gene for gene, node in inputs.base.nodes.items() if "gamma_auto" in node}
    steps = schedule(waves, problem.prior, self_activating, data.sampling_times[-1])
    each = seconds_per_task(inputs.clock)
    run.expect(each * sum(2 * len(step.options) + DIRECTED_RUNS for step in steps))

    def calibrate_all(tasks: list[Proposal]) -> list[Calibrated]:
        return run.map(calibrate, inputs, tasks, label="calibrating", seconds=each * len(tasks))

    tolerance = _TOLERANCE / math.sqrt(min(np.bincount(data.time_index).mean(), 500))
    found, comparisons = grow(steps, calibrate_all, width, tolerance)
    # Two waves of a gene can pick the same regulators in either order.
    distinct: dict[frozenset[tuple[str, str, bool]], Mapping[str, GeneFit]] = {}
    for fits in found:
        edges = (
            (name, gene, theta > 0) for gene, fit in fits.items() for name, theta in fit.thetas
        )
        distinct.setdefault(frozenset(edges), fits)
    return list(distinct.values()), comparisons


def _weigh(candidates: list[nx.DiGraph], waves: Waves, limit: float, unregulated: float) -> None:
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
