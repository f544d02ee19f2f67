"""Automatic ties: a hierarchical prior under which genes have like parameters, not equal ones."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import softmax

from wasabi.arrays import Array
from wasabi.snapshot.fit.likelihoods import Model
from wasabi.snapshot.fit.network import NetworkFitter
from wasabi.snapshot.fit.priors import KINETIC, Tie
from wasabi.snapshot.tasks import Runner

SPREADS = (0.03, 0.1, 0.2)  # of a parameter's logarithm between genes, if they are alike
UNTIED_SPREAD, UNTIED_PRIOR = 0.7, 0.8
WIDEST = 0.25  # beyond which a tie says nothing


def tie_if_supported(fitter: NetworkFitter, model: Model, run: Runner) -> Model:
    """Refit with each kinetic parameter's spread between genes as the data suggest it.

    That is the root mean square of the spread's posterior, so a tie that is in doubt stays loose,
    and the doubt reaches the intervals.
    """
    best, genes = model, tuple(range(len(model.structure)))
    for _ in range(2):  # the second time from nearer the answer
        spreads = zip(KINETIC, _spreads(best).tolist(), strict=True)
        ties = tuple(Tie(genes, (name,), spread) for name, spread in spreads if spread < WIDEST)
        if not ties:
            return model
        tied = replace(fitter, priors=replace(fitter.priors, ties=ties))
        (best,) = tied.fit_all([(model.structure, [best.logs], False)], run)
    return max(model, best, key=lambda each: each.fit["log_evidence"])


def _spreads(model: Model) -> Array:
    """From the evidence for every combination, with the likelihood taken as normal at the mode."""
    posterior, genes = model.posterior(), tuple(range(len(model.structure)))
    mode = posterior.free(model.fit["logs"])
    _, _, gradient, information = posterior.kernel.evaluate(mode)
    information -= posterior.precision
    gradient += posterior.precision @ (mode - posterior.centre)

    def prior(*ties: Tie) -> Array:
        """Its precision matrix, with its gradient at the mode as a last row."""
        priors = replace(model.priors, ties=ties)
        centre, precision = priors.gaussian(posterior.keys, posterior.slots.tolist())
        return np.vstack([precision, precision @ (centre - mode)])

    untied = prior()
    changes = [
        [*(prior(Tie(genes, (name,), spread)) - untied for spread in SPREADS), 0 * untied]
        for name in KINETIC
    ]
    options = np.array(list(product(range(len(SPREADS) + 1), repeat=len(KINETIC))))
    scores = np.log([*[(1 - UNTIED_PRIOR) / len(SPREADS)] * len(SPREADS), UNTIED_PRIOR])[options]
    scores = scores.sum(axis=1)
    for row, option in enumerate(options):
        both = untied + sum(own[choice] for own, choice in zip(changes, option, strict=True))
        scores[row] += _log_integral(both[:-1] + information, both[-1] + gradient)
        scores[row] -= _log_integral(both[:-1], both[-1])
    return np.sqrt(softmax(scores) @ np.array([*SPREADS, UNTIED_SPREAD])[options] ** 2)


def _log_integral(precision: Array, gradient: Array) -> float:
    """Of exp(gradient x - x precision x / 2), up to a constant."""
    height = gradient @ np.linalg.solve(precision, gradient)
    return float(height - np.linalg.slogdet(precision)[1]) / 2
