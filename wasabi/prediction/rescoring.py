"""Bayes factors for edges, one target at a time.

Tens of whole networks cannot hold every combination of their genes' alternatives, so each target
is judged on its own response. It is explained either as a candidate simulates it, or as following
the response that its regulator was seen to have. The second needs no calibration: it serves for
edges that no candidate has, and for candidates that are wrong further up.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wasabi.arrays import Array
from wasabi.data.cells import STIMULUS
from wasabi.model.condition import STEP_UP, Condition
from wasabi.prediction.ensemble import Ensemble
from wasabi.prediction.evidence import log_likelihood
from wasabi.prediction.experiment import Experiment

_GAINS = np.array([0.5, 1.0, 2.0])  # a target's response over its regulator's, each by its level
_LAGS = (0.0, 0.12, 0.3)  # of the time course's length
_MOVED = 0.15  # of a gene's level
_SPURIOUS = 0.1  # the weight, beside a candidate's, of that candidate without one of its edges
_REPLACES = 0.75  # the chance that an edge in no candidate explains its target alone
_HEADROOM = 1.2


def candidate_fits(experiment: Experiment) -> Array:
    """The log likelihood (networks, genes) of each measured gene's response."""
    e = experiment
    return log_likelihood(e.observed, e.predicted, e.sampling, e.level) * e.measured


def edge_factors(
    ensemble: Ensemble, edges: pd.DataFrame, experiment: Experiment, perturbation: Condition
) -> Array:
    """The log of the factor by which the experiment multiplies the odds of each row of `edges`."""
    genes, fits = ensemble.genes, candidate_fits(experiment)
    responses = _regulator_responses(experiment, perturbation, ensemble.sampling_times[-1])
    rows = pd.Index([*genes, STIMULUS]).get_indexer(edges["regulator"])
    signs, scores = np.where(edges["sign"] == "+", 1.0, -1.0), edges["score"].to_numpy(float)
    names, by_target = edges["regulator"].to_numpy(object), edges.groupby("target").indices
    factors = np.zeros(len(edges))
    for column, gene in enumerate(genes):
        own = by_target.get(gene)
        if own is None or not experiment.measured[column]:
            continue
        own = own[names[own] != gene]  # A gene's response is bound to follow its own.
        position = {name: place for place, name in enumerate(names[own])}
        has = np.zeros((len(ensemble.networks), len(own)), bool)
        for k, network in enumerate(ensemble.networks):
            has[k, [position[name] for name in network.pred[gene] if name in position]] = True
        inputs = responses[rows[own]] * signs[own, None, None]
        following, unmoved = _following(experiment, column, inputs)
        if gene in perturbation.forced:  # Its own change hides what its regulators do.
            following[:] = unmoved = -np.inf
        top = max(fits[:, column].max(), following.max(initial=unmoved))
        likelihoods = (np.exp(each - top) for each in (fits[:, column], following, unmoved))
        factors[own] = _factors(
            ensemble.weights, has, scores[own], inputs.any(axis=(1, 2)), *likelihoods
        )
    return factors


def _regulator_responses(experiment: Experiment, perturbation: Condition, length: float) -> Array:
    """Each regulator's response over its level, (genes + stimulus, lags, times); 0 if slight."""
    e = experiment
    clear = np.abs(e.observed) > _MOVED * e.level + 2 * np.sqrt(e.sampling)
    shares = e.observed / np.maximum(e.level, 1e-12) * clear.any(axis=1, keepdims=True)
    shares = np.vstack([shares, _doses(perturbation.stimulus.items(), e.times) - (e.times > 0)])
    onset = perturbation.start if perturbation.stimulus == STEP_UP else min(perturbation.start, 0.0)
    knots = np.r_[min(max(onset, -length), e.times[0] - 1e-9 * length), e.times]
    delays = [
        [np.interp(e.times - lag * length, knots, unit) for unit in np.eye(len(knots))[1:]]
        for lag in _LAGS
    ]
    return np.einsum("gs,lst->glt", shares, delays)


def _doses(schedule: Iterable[tuple[float, float]], times: Array) -> Array:
    """The dose just before each time."""
    doses = np.zeros(len(times))
    for since, dose in schedule:
        doses[times > since] = dose
    return doses


def _following(experiment: Experiment, row: int, inputs: Array) -> tuple[Array, float]:
    """The log likelihood of a gene's response if it follows each input, and if it stays put."""
    e = experiment
    observed, control, sampling, level = (
        each[row] for each in (e.observed, e.unperturbed, e.sampling, e.level)
    )
    unmoved = float(log_likelihood(observed, np.zeros_like(observed), sampling, level))
    following, moved = np.full(len(inputs), unmoved), inputs.any(axis=(1, 2))
    reached = control + level * _GAINS[:, None, None] * inputs[moved, None]
    predicted = np.clip(reached, np.minimum(control, 0), _HEADROOM * level) - control
    fits = log_likelihood(observed, predicted, sampling, level).reshape(
        -1, len(_GAINS) * len(_LAGS)
    )
    following[moved] = np.logaddexp.reduce(fits, axis=1) - np.log(fits.shape[1])
    return following, unmoved


def _factors(
    weights: Array,
    has: NDArray[np.bool_],
    scores: Array,
    moved: NDArray[np.bool_],
    simulated: Array,
    following: Array,
    unmoved: Array,
) -> Array:
    """The log of the mean likelihood of a target's models with each edge, over those without.

    `has` is (networks, edges); `simulated` is a likelihood per network, `following` per edge.
    """
    count, total = has.sum(axis=1), has @ following
    followed = np.where(count > 0, total / np.maximum(count, 1), unmoved)
    candidate = (simulated + followed) / 2
    # Dropping an edge changes the response only if its regulator moved.
    others = np.maximum(total[:, None] - following, 0) / np.maximum(count - 1, 1)[:, None]
    dropped = np.where(moved, np.where(count[:, None] > 1, others, unmoved), candidate[:, None])
    inside = weights @ has
    outside = np.where(inside > 0, 0.0, scores)
    novel = _REPLACES * following + (1 - _REPLACES) * (weights @ candidate)
    with_edge = np.where(
        inside > 0, (weights * candidate) @ has / np.maximum(inside, 1e-300), novel
    )
    without = (weights * candidate) @ ~has + _SPURIOUS * weights @ (has * dropped)
    without += np.maximum(outside @ novel - outside * novel, 0)
    mass = weights @ ~has + _SPURIOUS * inside + outside.sum() - outside
    return np.asarray(np.log(with_edge + 1e-300) - np.log(without / mass + 1e-300))
