"""Between sweeps: the hyperparameters that the chains' networks suggest."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array
from wasabi.inference.joint.cells import unresponsive_share
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.factors import Correlations, learn_factors, predicted_correlations
from wasabi.inference.joint.hyperpriors import Hyperparameters, learn_priors, learn_structure
from wasabi.inference.joint.likelihood import Particles
from wasabi.inference.joint.parameters import Packed, unpack_network
from wasabi.inference.joint.paths import causal_order
from wasabi.inference.joint.posterior import edge_posterior, pool
from wasabi.inference.joint.sweeps.state import Chain, sweep_seconds
from wasabi.parallel.run import Run

_FOLD = 1.5  # between the trial values of a nuisance
_SHORTEST_DELAY = 0.05  # of the timeline's unit: about one of its steps
_LONGEST_DELAY = 0.3  # beyond it many cells would never respond, which has its own share
_UNRESPONSIVE = (1 / at.BLOCK, 0.8)  # shares that leave a block of particles some of each kind
_PROFILED_SWEEPS = 2  # with the pilot's, Newton's steps have converged by then
_EARNED = 5.0  # nats that a delay must gain over none, and a latency over the present one
_LATENCIES = 4  # even steps from none to the first sample after the stimulus


class _Refit(NamedTuple):
    """One network's log evidence, its log-likelihood by arm, and its genes' median dispersion."""

    evidence: float
    by_arm: Array
    dispersion: float


def learn(
    context: Context, hyper: Hyperparameters, chains: list[Chain], run: Run
) -> Hyperparameters:
    """The priors of parameters and edges, then the nuisances, and last the hidden factors."""
    return factors_left(context, learn_shared(context, hyper, chains, run), chains, run)


def learn_shared(
    context: Context, hyper: Hyperparameters, chains: list[Chain], run: Run
) -> Hyperparameters:
    """All but the hidden factors."""
    hyper = learn_priors(hyper, context, [[r[0] for r in chain.rankings[-1]] for chain in chains])
    hyper = learn_structure(hyper, context, [list(filter(None, chain.placed)) for chain in chains])
    if context.prior.support.any():
        options = [pool(each) for each in zip(*(c.rankings[-1] for c in chains), strict=True)]
        edges = edge_posterior(options, context.source, context.source_sign)
        probability, activation = (each[:, : context.stimulus + 1] for each in edges)
        hyper = replace(
            hyper, trust=context.prior.learn_trust(probability, activation, hyper.trust)
        )
    if (sweeps := len(chains[0].rankings)) <= _PROFILED_SWEEPS:
        chain = chains[sweeps % len(chains)]
        hyper = _profile(context, hyper, chain, run)
        if hyper.unresponsive:
            task, seconds = (hyper, chain.packed()), 0.02 * sweep_seconds(context, 1)
            (share,) = run.map(
                _unresponsive, context, [task], label="hidden state", seconds=seconds
            )
            least, most = _UNRESPONSIVE
            hyper = replace(hyper, unresponsive=min(share, most) * (share > least))
    return hyper


def factors_left(
    context: Context, hyper: Hyperparameters, chains: list[Chain], run: Run
) -> Hyperparameters:
    """With the hidden factors of what these chains' networks leave unexplained."""
    tasks = [(hyper, chain.packed(), chain.number) for chain in chains]
    seconds = 0.02 * sweep_seconds(context, len(tasks))
    found = run.map(_predict, context, tasks, label="hidden factors", seconds=seconds, threads=True)
    return learn_factors(hyper, context, [Correlations(*each) for each in found])


def _profile(context: Context, hyper: Hyperparameters, chain: Chain, run: Run) -> Hyperparameters:
    """One Newton step on each nuisance, from the evidence at a lower and a higher value."""
    settings, (usual, spread) = context.settings, context.settings.efficiency
    perturbed = context.started.any(axis=1)
    centre = np.where(perturbed, hyper.efficiency.clip(spread, 1 - spread), usual)
    hyper = replace(hyper, efficiency=centre)
    trials = {("", 0): hyper}
    for step in (-1, 1):
        if context.most_library_sd:
            trials["library", step] = replace(hyper, library_sd=hyper.library_sd * _FOLD**step)
        if hyper.delay:
            trials["delay", step] = _with_delay(context, hyper, hyper.delay * _FOLD**step)
        if perturbed.any():
            trials["efficiency", step] = replace(hyper, efficiency=centre + spread * step)
    if context.stimulated and not hyper.delay:
        trials["delay", 1] = replace(hyper, delay=_SHORTEST_DELAY)
    if context.stimulated and (hyper.delay or len(chain.rankings) == 1):
        # Any longer, and no sample would tell the latency from a slow response.
        for step, latency in enumerate(np.linspace(0, context.first_response, _LATENCIES).tolist()):
            if latency != hyper.latency:
                trials["latency", step] = replace(hyper, latency=latency)
    placed, order = chain.packed(), causal_order(context, chain.placed, chain.order)
    tasks = [(each, placed, order) for each in trials.values()]
    seconds = 0.05 * sweep_seconds(context, len(tasks))
    found = run.map(_refit, context, tasks, label="hidden state", seconds=seconds, threads=True)
    refits = {name: _Refit(*each) for name, each in zip(trials, found, strict=True)}
    middle = refits["", 0]

    def fold(name: str) -> float:
        low, high = refits[name, -1].evidence, refits[name, 1].evidence
        return float(_FOLD ** _vertex(low, middle.evidence, high))

    library_sd = hyper.library_sd
    if most := context.most_library_sd:
        library_sd = max(settings.library_sd, min(library_sd * fold("library"), most))
    delay = hyper.delay and hyper.delay * fold("delay")
    if not delay and ("delay", 1) in refits:
        delay = _SHORTEST_DELAY * (refits["delay", 1].evidence > middle.evidence + _EARNED)
    latencies = [name for name in trials if name[0] in ("", "latency")]
    best = max(latencies, key=lambda n: refits[n].evidence - _EARNED * (n[0] == "latency"))
    if perturbed.any():
        low, high = (refits["efficiency", step].by_arm for step in (-1, 1))
        steps = _vertex(low, middle.by_arm, high, (usual - centre) / spread)
        centre = np.clip(centre + spread * steps, np.maximum(context.least_efficiency, spread), 1)
    delay = min(delay, _LONGEST_DELAY) * (delay > _SHORTEST_DELAY / 2)
    return replace(
        _with_delay(context, trials[best], delay),
        library_sd=library_sd,
        efficiency=centre,
        dispersion=max(1.0, middle.dispersion),
    )


def _with_delay(context: Context, hyper: Hyperparameters, delay: float) -> Hyperparameters:
    """The latency keeps the mean wait as far as it can, since the lifetimes were fitted to that."""
    latency = hyper.latency + hyper.delay - delay
    return replace(hyper, delay=delay, latency=min(max(latency, 0.0), context.first_response))


def _vertex(
    low: Array | float, middle: Array | float, high: Array | float, prior: Array | float = 0.0
) -> Array:
    """The top of the parabola through three log evidences, in steps, with a prior sd of one."""
    curvature = np.maximum(2 * middle - low - high, 0) + 1
    return np.asarray(np.clip(((high - low) / 2 + prior) / curvature, -2, 2))


def _refit(context: Context, task: tuple[Hyperparameters, Packed, list[int]]) -> tuple[object, ...]:
    """Calibrate every gene's regulators again, under other hyperparameters."""
    hyper, placed, order = task
    particles = Particles(context, hyper, unpack_network(placed), "refit")
    observed, tail, later = context.observed, context.settings.tail, set(order)
    evidence, squares, dispersions = 0.0, np.zeros(len(observed.samples)), []
    for gene in order:
        regulators, below = particles.fit_of(gene).regulators, particles.downstream(gene)
        # Only earlier genes are partners, so that each correlation counts once.
        partners = particles.partners(gene, later, regulators.causes)
        (fit,), (residuals,), *_ = particles.calibrate(gene, [regulators], below, partners)
        particles.place(gene, fit)
        later.remove(gene)
        evidence += fit.score - particles.log_determinants[gene] / 2
        squares += (residuals**2).sum(axis=1)
        # The classes' residuals come with Student's weight, which is undone.
        weighted, freedom = (residuals[:, : at.CLASSES] ** 2).sum(), observed.freedom[gene]
        misfit = weighted * tail * hyper.dispersion / max(tail + freedom - weighted, 1e-6)
        dispersions.append(misfit / max(freedom, 1))
    by_arm = np.bincount(observed.samples.arm, -squares / 2, len(context.conditions))
    return float(evidence), by_arm, float(np.median(dispersions))


def _unresponsive(context: Context, task: tuple[Hyperparameters, Packed]) -> float:
    hyper, placed = task
    return unresponsive_share(Particles(context, hyper, unpack_network(placed), "unresponsive"))


def _predict(context: Context, task: tuple[Hyperparameters, Packed, int]) -> tuple[Array, ...]:
    hyper, placed, number = task
    particles = Particles(context, hyper, unpack_network(placed), ("factors", number))
    return tuple(predicted_correlations(particles))
