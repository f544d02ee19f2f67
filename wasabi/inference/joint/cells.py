"""What the best network says of each cell: its own time, whether it escaped, and its factors."""

import numpy as np
from scipy.special import softmax

from wasabi.arrays import Array, Indices
from wasabi.estimation.samples import group_totals
from wasabi.inference.joint.classes import class_probabilities
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.inputs import NEVER
from wasabi.inference.joint.likelihood import Particles

_DELAY_BINS = 16
_SHARE_STEPS = 30


def own_times(particles: Particles) -> tuple[Array, Array]:
    """Each cell's time since it heard the stimulus, and the probability that it never does.

    The time is in the user's unit, and 0 until then.
    """
    context, delay = particles.context, particles.inputs.delay
    samples, line, first = context.observed.samples, context.timeline, context.first_particle
    arm, count = context.arm_of_particle, _DELAY_BINS if particles.hyper.delay else 1
    bins = np.where(
        delay == NEVER, count, (np.arange(len(arm)) - first[arm]) * count // np.diff(first)[arm]
    )
    members = np.bincount(bins)
    delays, shares = np.bincount(bins, delay) / members, members / len(bins)
    chance = np.ones((len(samples.of_cell), 1))
    if len(delays) > 1:
        loglik = _log_likelihoods(particles, bins, len(delays)) + np.log(shares)
        chance = softmax(loglik + _background_log_likelihoods(context, delays, shares), axis=1)
    ages = np.maximum(line.times[samples.time[samples.of_cell], None] - delays, 0)
    return (chance * ages).sum(axis=1) * line.unit, chance[:, count:].sum(axis=1)


def unresponsive_share(particles: Particles) -> float:
    """The likeliest share of cells that never respond, by expectation-maximisation.

    A gene's own statistics cannot tell them from a misfit, but a late cell's genes together can.
    """
    never, before = own_times(particles)[1], float((particles.inputs.delay == NEVER).mean())
    share = before
    for _ in range(_SHARE_STEPS):
        weight = never * (share / before)
        share = float((weight / (weight + (1 - never) * ((1 - share) / (1 - before)))).mean())
    return share


def perturbed_probabilities(particles: Particles) -> Array:
    """The probability (cells,) that a cell did not escape its arm's perturbation."""
    samples = particles.context.observed.samples
    efficiency = particles.hyper.efficiency[samples.arm[samples.of_cell]].clip(1e-6, 1 - 1e-6)
    loglik = _log_likelihoods(particles, particles.inputs.perturbed.astype(np.intp), 2)
    return np.asarray(softmax(loglik + np.log(np.c_[1 - efficiency, efficiency]), axis=1)[:, 1])


def factor_scores(context: Context, loadings: Array) -> Array:
    """Each cell's posterior mean (cells, factors)."""
    observed, count = context.observed, loadings.shape[1]
    means = np.zeros((len(observed.samples.of_cell), count))
    for sample, members in enumerate(observed.samples.members):
        seen = loadings * observed.exposure[:, sample, None]
        weighted = seen.T / np.maximum(1 - (seen**2).sum(axis=1), 0.2)
        precision = np.eye(count) + weighted @ seen
        means[members] = np.linalg.solve(precision, weighted @ observed.scores_of(sample)).T
    return means


def _log_likelihoods(particles: Particles, group: Indices, groups: int) -> Array:
    """Of each cell under each `group` of particles (cells, groups), taking genes as independent."""
    context, observed = particles.context, particles.context.observed
    samples, first = observed.samples, context.first_particle
    keys, key = np.unique(context.arm_of_particle * groups + group, return_inverse=True)
    sample = np.maximum(context.sample_of, 0).T[:, context.arm_of_particle]
    loglik = np.zeros((len(samples.of_cell), groups))
    for gene in range(context.genes):
        expected = particles.expected(gene, particles.fit_of(gene).regulators)
        chance = class_probabilities(observed.curves[gene], observed.bursts[gene], sample, expected)
        table = np.full((*chance.shape[:2], (len(first) - 1) * groups), 1 / len(chance))
        table[..., keys] = group_totals(chance, key) / np.bincount(key)
        table = np.log(table).reshape(*table.shape[:2], -1, groups)[:, samples.time, samples.arm]
        table *= observed.usable[gene, :, None]
        loglik += table[observed.class_of_cell[gene], samples.of_cell]
    return loglik


def _background_log_likelihoods(context: Context, delays: Array, shares: Array) -> Array | float:
    """A late cell's other genes look as the first arm's did earlier."""
    background, samples = context.observed.background, context.observed.samples
    own = np.flatnonzero(samples.arm == 0)
    if not len(background):
        return 0.0
    times, means = context.timeline.times[samples.time], samples.mean(background)
    loglik = np.empty((len(samples.of_cell), len(delays)))
    for sample, members in enumerate(samples.members):
        when = times[sample] - delays + np.average(delays, weights=shares * (delays < NEVER))
        path = np.array([np.interp(when, times[own], row[own]) for row in means])
        path -= (path @ shares)[:, None]
        centred = background[:, members] - means[:, sample, None]
        loglik[members] = centred.T @ path - (path**2).sum(axis=0) / 2
    return loglik
