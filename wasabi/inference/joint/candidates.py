"""Calibrates drawn networks so that they can be simulated as they are."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.echoes import Echoes
from wasabi.inference.joint.hyperpriors import Hyperparameters, Normal, combine
from wasabi.inference.joint.likelihood import Calibration, Particles
from wasabi.inference.joint.parameters import Fit, Packed, RegulatorSet, edge_rows, pack, unpack
from wasabi.inference.joint.paths import causal_order
from wasabi.inference.joint.priors import ParameterPriors, Proteins
from wasabi.inference.joint.sweeps.state import sweep_seconds
from wasabi.model.streams import stream_key
from wasabi.parallel.run import Run

_PARTNERS = 4  # enough to hold the lifetimes, with the regulators given
_CLOSING_STEPS, _DAMPING = 4, 0.4  # each step is under half of the way, and all go four fifths


class Candidate(NamedTuple):
    """A fit per gene, each regulator's one protein lifetime and start, and the relays in use.

    `means` (genes, samples) is the mRNA that it expects, where there are arms to compare.
    """

    fits: list[Fit]
    proteins: Proteins
    relays: dict[int, RegulatorSet]
    means: Array


class _Task(NamedTuple):
    number: int
    hyper: Hyperparameters
    proteins: Proteins
    fits: Packed
    order: list[int]


def calibrate_candidates(
    context: Context, hyper: Hyperparameters, networks: list[list[Fit]], order: list[int], run: Run
) -> list[Candidate]:
    """The first network gets its likeliest parameters, and the others draws from their posterior.

    A draw is the mode under a prior whose means are themselves drawn (randomised MAP).
    """
    means, sds = _proteins(context, hyper, networks)
    priors, tasks = ParameterPriors(context, hyper), []
    for number, fits in enumerate(networks):
        random = np.random.default_rng(stream_key(context.seed, "proteins", number))
        d1, start = means + bool(number) * sds * random.normal(size=sds.shape)
        proteins = priors.within_limits(Proteins(d1, start))
        tasks.append(_Task(number, hyper, proteins, pack([fits]), order))
    seconds = len(tasks) * calibration_seconds(context)
    found = run.map(_calibrate, context, tasks, label="calibrating", seconds=seconds, threads=True)
    candidates = []
    for packed, task in zip(found, tasks, strict=True):
        (fits,) = unpack(packed)
        used = sorted(
            {c for fit in fits for c in fit.regulators.causes if c >= context.first_relay}
        )
        priors = ParameterPriors(context, hyper, task.proteins) if used else priors
        relays = {cause: priors.of_relay(cause) for cause in used}
        candidates.append(Candidate(fits, task.proteins, relays, packed["means"]))
    return candidates


def calibration_seconds(context: Context) -> float:
    """A rough CPU time for calibrating one network."""
    return 0.08 * sweep_seconds(context, 1)


def _proteins(
    context: Context, hyper: Hyperparameters, networks: list[list[Fit]]
) -> tuple[Array, Array]:
    """Posterior means and sds (2, causes) of `Proteins`, from what each gene's targets said."""
    means = np.array(ParameterPriors(context, hyper).proteins)
    sds = np.zeros_like(means)
    for row, (name, index) in enumerate((("d1", at.D1), ("start", at.START))):
        estimates = defaultdict(list)
        for fit in (fit for fits in networks for fit in fits):
            own = (edge_rows(each)[:, index].tolist() for each in (fit.mean, fit.variance))
            for cause, mean, variance in zip(fit.regulators.causes, *own, strict=False):
                if variance > 0:
                    estimates[cause].append((mean, variance))
        for gene, pairs in estimates.items():
            found: Normal = combine(np.array(pairs).T, hyper.priors[name], 1 / len(networks))
            means[row, gene], sds[row, gene] = found
    return means, sds


def _calibrate(context: Context, task: _Task) -> Packed:
    (fits,) = unpack(task.fits)
    particles, order = _particles(context, task, fits), causal_order(context, fits, task.order)
    for gene in order:
        _refit(particles, gene)
    if any(fit.feedback for fit in fits):
        opened = [
            gene
            for gene in order
            if particles.opens_loops
            and Echoes(context, fits, gene, ()).between(fits[gene].regulators.causes)
        ]
        if opened:
            particles = _close_loops(particles, task, opened)
        for gene in order:
            if gene not in opened:
                _refit(particles, gene)
    fits, means = [particles.fit_of(gene) for gene in range(context.genes)], context.observed.mean
    if len(context.conditions) > 1:
        means = np.array([particles.sample_means(g, fit.regulators) for g, fit in enumerate(fits)])
    return pack([fits]) | {"means": means}


def _particles(context: Context, task: _Task, fits: Sequence[Fit | None]) -> Particles:
    stream = "candidate", task.number
    particles = Particles(context, task.hyper, fits, stream, task.proteins)
    if task.number:
        particles.priors.randomise(np.random.default_rng(stream_key(context.seed, stream)))
    return particles


def _calibrated(
    particles: Particles, gene: int, regulators: RegulatorSet, **options: Any
) -> Calibration:
    below = particles.downstream(gene)
    partners = particles.partners(gene, below, regulators.causes, _PARTNERS)
    return particles.calibrate(gene, [regulators], below, partners, **options)


def _refit(particles: Particles, gene: int) -> None:
    """Place the gene with new parameters, and with a drift if it needs one."""
    before, context = particles.fit_of(gene), particles.context
    plain = _calibrated(particles, gene, before.regulators)
    (fit,), needed = plain.fits, context.settings.kept_drift_gain * len(context.timeline.knots)
    if needed and not fit.regulators.drifts and particles.excess(gene, *plain.residuals) > needed:
        (freer,) = _calibrated(particles, gene, fit.regulators._replace(drifts=True)).fits
        fit = freer if freer.loglik - fit.loglik > needed else fit
    particles.place(gene, fit._replace(feedback=before.feedback))


def _close_loops(particles: Particles, task: _Task, genes: list[int]) -> Particles:
    """Take back what feedback adds to responses that were fitted without it.

    A full step could leave a loop nothing to start it, so steps are short, and each is judged by
    simulating the network from rest.
    """
    fits, best = list(particles.fits), -math.inf
    for _ in range(_CLOSING_STEPS):
        closed, loglik = _particles(particles.context, task, fits), 0.0
        closed.opens_loops = False
        for gene in genes:
            fit, own = closed.fit_of(gene), closed.fit_of(gene).regulators
            loglik += _calibrated(closed, gene, own, steps=0).fits[0].loglik
            aim = _calibrated(closed, gene, own).fits[0].regulators.value
            value = own.value + _DAMPING * (aim - own.value)
            fits[gene] = fit._replace(regulators=own._replace(value=value))
        if loglik < best:
            break
        particles, best = closed, loglik
    return particles
