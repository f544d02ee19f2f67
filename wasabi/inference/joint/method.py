"""The joint method, from the problem to its candidates."""

from dataclasses import replace
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from wasabi._kernels import likelihood as at
from wasabi.data.cells import STIMULUS, TimeCourse
from wasabi.errors import InputError
from wasabi.estimation.depth import Depth, estimate_depth, network_measured_like
from wasabi.estimation.moments import winsorised
from wasabi.estimation.offsets import fit_offsets
from wasabi.estimation.populations import find_populations
from wasabi.estimation.samples import Samples
from wasabi.inference.fit import measure_fits
from wasabi.inference.genes import gene_notes, gene_table
from wasabi.inference.joint import findings, notes
from wasabi.inference.joint.candidates import calibrate_candidates
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.covariation import fit_covariation
from wasabi.inference.joint.draws import draw_networks
from wasabi.inference.joint.emission import is_smooth, roughened
from wasabi.inference.joint.graphs import candidate_graph, steady_gene
from wasabi.inference.joint.hyperpriors import Hyperparameters
from wasabi.inference.joint.likelihood import Particles
from wasabi.inference.joint.observations import observe
from wasabi.inference.joint.posterior import EdgePosterior, edge_posterior, pool
from wasabi.inference.joint.responses import arm_contrasts, response_p_values, rough_library_sd
from wasabi.inference.joint.settings import SETTINGS, Settings
from wasabi.inference.joint.shifts import fit_shifts
from wasabi.inference.joint.sweeps.chains import run_chains
from wasabi.inference.joint.sweeps.screening import Screen
from wasabi.inference.joint.timeline import changes, timeline
from wasabi.inference.other_cells import population_attributes
from wasabi.inference.problem import Problem, Search
from wasabi.model.condition import Condition
from wasabi.model.distance import Marginals
from wasabi.model.gains import fit_gains
from wasabi.model.streams import stream_key
from wasabi.parallel.run import Run
from wasabi.results.edges import candidate_columns, edge_table
from wasabi.waves import Waves, find_waves

CANDIDATES = 20
MOST_REQUIRED = at.CAUSES - 2  # leaves room for the stimulus and one more
_PARAMETERS = ("d0", "d1", "burst_size", "kon_min", "kon_max")


class _Networks(NamedTuple):
    """`particles` are those of the best candidate."""

    candidates: list[nx.DiGraph]
    edges: pd.DataFrame
    particles: Particles | None = None
    arms: pd.DataFrame | None = None


def search(problem: Problem, run: Run, settings: Settings = SETTINGS) -> Search:
    """Set other populations aside, sweep several chains, and draw networks from what they found."""
    _refuse_crowded_targets(problem)
    everyone, labels = problem.data, list(problem.conditions)
    populations = find_populations(everyone, Samples.of(everyone, labels))
    data = everyone.subset(populations.of_cell == 0) if populations.resting else everyone
    depth = estimate_depth(data)
    base = _steady_network(data, depth)
    if populations.resting:
        base.graph["populations"] = population_attributes(everyone, populations)
    if np.ptp(data.values, axis=0).any():
        found = _explore(replace(problem, data=data), depth, base, run, settings)
    else:
        none = np.zeros((0, 1))
        found = _Networks([base], edge_table((), none, none, none > 0, consensus=none, theta=none))
    marginals = Marginals(_first_arm(everyone, labels))
    measure_fits(found.candidates, marginals, problem.seed, run)

    best, control = found.candidates[0], _first_arm(data, labels)
    waves = _waves(control, problem, best)
    genes = gene_table(everyone, best, waves, _PARAMETERS).assign(explained=np.nan)
    if found.particles is not None:
        varying = list(found.particles.context.observed.genes)
        genes.loc[varying, "explained"] = findings.explained_shares(found.particles)
    lines = [
        *populations.notes(everyone),
        *notes.on_fit(problem, found.particles, genes, depth),
        *notes.on_arms(found.arms),
        *gene_notes(everyone, best, genes),
    ]
    cells = findings.cell_table(everyone, populations, found.particles)
    # Last, so that the fit distances and notes judge the networks without their gains.
    fit_gains(found.candidates, everyone, problem.seed)
    return Search(found.candidates, found.edges, genes, waves.table, lines, cells, found.arms)


def prepare(problem: Problem, depth: Depth, settings: Settings) -> tuple[Context, Hyperparameters]:
    """The statistics of the genes that vary, and the hyperparameters to start from."""
    data, conditions = problem.data, tuple(problem.conditions.values())
    varying = np.ptp(data.values, axis=0) > 0
    genes = tuple(gene for gene, varies in zip(data.genes, varying, strict=True) if varies)
    samples = Samples.of(data, list(problem.conditions), changes(conditions)[0])
    values = np.ascontiguousarray(winsorised(data.values[:, varying]).T)
    if not data.counted and is_smooth(values):
        values = roughened(values, np.random.default_rng(stream_key(problem.seed, "roughen")))
    offsets = fit_offsets(values, samples, depth.factors, data.covariates.to_numpy(float))
    perturbed = np.array([[gene in each.genes for each in conditions] for gene in genes])
    acting = samples.times[samples.time] > np.array([c.start for c in conditions])[samples.arm]
    usable = ~(perturbed[:, samples.arm] & acting)
    # A gene that is perturbed or silent everywhere else has only those samples to go by.
    usable[~(usable * samples.total(values)).any(axis=1)] = True
    observed = observe(data, genes, values, offsets.factors, samples, usable)
    library_sd, most = offsets.library_sd, 0.0
    if library_sd is None:
        library_sd, most = rough_library_sd(observed)
    library_sd = max(library_sd, settings.library_sd)
    line = timeline(samples.times, conditions, genes, problem.known)
    p = response_p_values(observed, library_sd)
    responds = (p < settings.response_level) & (p.min() < settings.sure_response / len(p))
    context = Context(
        observed=observed,
        timeline=line,
        conditions=conditions,
        prior=problem.prior.subset(genes),
        responds=responds,
        contrasts=arm_contrasts(observed, library_sd),
        most_library_sd=most,
        slowest=problem.known.dilution * line.unit,
        seed=problem.seed,
        settings=settings,
    )
    efficiency = np.maximum(context.least_efficiency, settings.efficiency[0])
    return context, Hyperparameters(
        library_sd, settings.shape_sd, efficiency, np.zeros((len(genes), 0))
    )


def _explore(
    problem: Problem, depth: Depth, base: nx.DiGraph, run: Run, settings: Settings
) -> _Networks:
    context, hyper = prepare(problem, depth, settings)
    wanted = problem.candidates or CANDIDATES
    chains, hyper = run_chains(context, hyper, problem.chains, run)
    counted = [c.rankings[int(settings.burn_in * len(c.rankings)) :] for c in chains]
    rankings = [ranking for own in counted for ranking in own]
    options = [pool(each) for each in zip(*rankings, strict=True)]
    posterior = edge_posterior(options, context.source, context.source_sign)

    draws = draw_networks(options, counted, context.source, chains[0].order, wanted, problem.seed)
    # With one library a time, its error may as well be a response that no edge explains.
    confounded = context.stimulated and context.most_library_sd
    library_sd = settings.library_sd if confounded else hyper.library_sd
    # A candidate must also have each gene's overall level, which a misfit of shape would hide.
    exact = replace(hyper, library_sd=library_sd, shape_sd=0.0)
    networks = [draw.fits for draw in draws]
    candidates = calibrate_candidates(context, exact, networks, chains[0].order, run)
    particles = Particles(context, hyper, candidates[0].fits, "best", candidates[0].proteins)
    _add_conditions(base, particles, problem)
    covariation = fit_covariation(particles, problem.data, depth)
    means, weights = [each.means for each in candidates], [draw.times for draw in draws]
    shifts = fit_shifts(context, hyper, covariation.loadings, means, weights)
    findings.add_factors(base, context, covariation, shifts[0].loadings)
    graphs = [
        candidate_graph(context, problem.known, c, base, covariation.unshared) for c in candidates
    ]
    findings.add_shifts(graphs, context, shifts)
    for graph, draw in zip(graphs, draws, strict=True):
        graph.graph |= {"weight": float(draw.times), "chains": draw.by_chain}
    arms = None
    if len(problem.conditions) > 1:
        arms = findings.arm_table(particles, problem.conditions, posterior.probability)
    return _Networks(graphs, _edges(particles, posterior, graphs), particles, arms)


def _add_conditions(graph: nx.DiGraph, particles: Particles, problem: Problem) -> None:
    context, hyper = particles.context, particles.hyper
    if context.conditions != (Condition(),):
        graph.graph["arms"] = findings.arm_attributes(particles, list(problem.conditions))
    if not context.stimulated:
        graph.graph["drift_follows"] = "time"
    mean, shape = hyper.delay_distribution
    if mean:
        graph.graph["delay"] = {"mean": mean * context.timeline.unit, "shape": shape}
    if hyper.unresponsive:
        graph.graph["unresponsive"] = hyper.unresponsive


def _edges(particles: Particles, found: EdgePosterior, graphs: list[nx.DiGraph]) -> pd.DataFrame:
    context, prior, trust = particles.context, particles.context.prior, particles.hyper.trust
    screen, named = Screen(context, particles.hyper), slice(context.stimulus + 1)
    probability, activation = (matrix[:, named] for matrix in found)
    # Pairs that were never calibrated keep the order that screening gave them.
    gains = np.array([screen.alone(gene).gain[named] for gene in range(context.genes)])
    odds = (1 + np.abs(gains)) * np.exp(particles.structure.log_odds[:, named])
    odds[:, :-1] *= particles.hyper.concentration + probability[:, :-1].sum(axis=0)
    untried = context.settings.untried * odds / odds.sum(axis=1, keepdims=True)
    fixed = particles.structure.fixed_signs[:, named]
    activation = np.where(fixed, fixed > 0, np.where(probability > 0, activation, gains > 0))
    probability = np.where(prior.required, 1, probability + (1 - probability) * untried)
    columns = candidate_columns(prior.genes, graphs)
    if prior.support.any():
        columns["prior_gain"] = prior.gain(probability, activation, trust)
    weighed = prior.log_odds > -np.inf
    weighed[:, prior.stimulus] &= context.stimulated
    return edge_table(prior.genes, probability, activation, weighed, **columns)


def _steady_network(data: TimeCourse, depth: Depth) -> nx.DiGraph:
    """Every gene steady at the first cell's value, which is right for those that never vary."""
    network = network_measured_like(data, depth, burn_in=0.0)
    network.graph |= {"weight": 1.0} | ({} if data.timed else {"timed": False})
    decay = 1 / (float(np.ptp(data.sampling_times)) or 96.0)
    for gene, level in zip(data.genes, data.values[0].tolist(), strict=True):
        network.add_node(gene, **steady_gene(level, decay))
    return network


def _first_arm(data: TimeCourse, labels: list[str]) -> TimeCourse:
    return data if data.arms is None else data.subset(data.arms == labels[0])


def _waves(data: TimeCourse, problem: Problem, best: nx.DiGraph) -> Waves:
    d0, d1, s1 = ([best.nodes[gene][rate] for gene in data.genes] for rate in ("d0", "d1", "s1"))
    factors = None if data.depth is None else estimate_depth(data).factors
    return find_waves(data, d0, d1, s1=s1, proteins=problem.known.proteins, depth=factors)


def _refuse_crowded_targets(problem: Problem) -> None:
    for gene in problem.prior.genes:
        if (count := len(set(problem.prior.required_of(gene)) - {STIMULUS})) > MOST_REQUIRED:
            raise InputError(
                f"{gene} is given {count} regulators, and the joint method takes "
                f"{MOST_REQUIRED} besides the stimulus; keep the main ones."
            )
