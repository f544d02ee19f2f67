"""From scores to probabilities: of one gene's regulator sets, and of edges."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from wasabi.arrays import Array, Floats
from wasabi.inference.joint.parameters import Fit, Key
from wasabi.inference.joint.settings import Settings


class EdgePosterior(NamedTuple):
    """As (targets, causes): an edge's `probability`, and that of `activation` if it exists."""

    probability: Array
    activation: Array


def bagged_probabilities(
    scores: Array,
    residuals: Sequence[Floats | None],
    settings: Settings,
    random: np.random.Generator,
) -> Array:
    """The posterior over sets, averaged over repeats of the experiment (Huggins and Miller).

    New sampling error e would add -r.e to the score of a set with the whitened residuals r. So two
    sets that miss the data in different ways trade places, however far apart their scores are.
    Sets without residuals share only in the chance that the likelihood is too sure of itself.
    """
    scored = np.flatnonzero([each is not None for each in residuals])
    rows = np.array([each.ravel() for each in residuals if each is not None], float)
    rows -= rows[0]
    gram = rows @ rows.T
    root = np.linalg.cholesky(gram + np.diag(1e-6 + 1e-12 * gram.diagonal()))
    errors = root @ random.normal(size=(len(rows), settings.resamples // 2))
    bagged = softmax(scores[scored, None] + np.hstack([errors, -errors]), axis=0).mean(axis=1)
    chances = settings.doubt * softmax(scores / settings.tempering)
    chances[scored] += (1 - settings.doubt) * bagged
    return np.asarray(chances)


def pool(rankings: Sequence[Sequence[Fit]]) -> list[Fit]:
    """One gene's sets, likeliest first, with the mean of their probabilities in `rankings`.

    With and without a drift, the same causes are one set, in their likelier form.
    """
    total: dict[Key, float] = {}
    latest: dict[Key, Fit] = {}
    for ranked in rankings:
        for fit in ranked:
            key, chance = fit.regulators.key, fit.probability / len(rankings)
            # A calibration that was given up on must not replace a finished one.
            if chance >= 0.2 * total.get(key, 0):
                latest[key] = fit
            total[key] = total.get(key, 0) + chance
    pooled: dict[frozenset[int], Fit] = {}
    for key in sorted(total, key=lambda key: -total[key]):
        so_far = pooled.get(key.causes, latest[key]._replace(probability=0.0))
        pooled[key.causes] = so_far._replace(probability=so_far.probability + total[key])
    return sorted(pooled.values(), key=lambda fit: -fit.probability)


def edge_posterior(
    options: Sequence[Sequence[Fit]], source: Sequence[int], source_sign: Sequence[int]
) -> EdgePosterior:
    """An edge's probability is that of the sets which have it, directly or through a relay."""
    chance, activating = np.zeros((2, len(options), max(source) + 1))
    for target, fits in enumerate(options):
        for fit in fits:
            for cause, sign in zip(fit.regulators.causes, fit.regulators.signs, strict=True):
                chance[target, source[cause]] += fit.probability
                activating[target, source[cause]] += fit.probability * (sign == source_sign[cause])
    return EdgePosterior(np.minimum(chance, 1), (activating + 1e-12) / (chance + 2e-12))
