"""How far a weighted list of edges is to be trusted, learnt from the cells by empirical Bayes.

Let q be an edge's probability without the list, and m the mean of q. Adding b to its prior log
odds multiplies the probability of the cells by (1 - q + q e^b) / (1 - m + m e^b). The product over
edges is the likelihood of a trust, whose prior puts half of its mass on the list being worthless.
"""

from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array

_SLOPES = np.linspace(0, 6, 25)
# From "being listed is all that counts" to "only the very top of a dense matrix does".
_POWERS = (0.0, 1.0, 4.0, 16.0, 64.0)
_SIGN_LOG_ODDS = np.linspace(0, 3, 13)  # to 95% right: curated lists do no better
_LEVELS = 256  # to which support and log odds are binned, as a list may hold a million edges


class Trust(NamedTuple):
    """A list adds `offset + slope * support**power` to the log odds; `offset` alone if unlisted.

    `sign` is the log odds of a listed sign being right. The default ignores the list.
    """

    slope: float = 0.0
    offset: float = 0.0
    sign: float = 0.0
    power: float = 1.0

    def log_odds(self, support: Array) -> Array:
        """What is added to the log odds of edges with this support."""
        return self.offset + self.slope * np.where(support > 0, support**self.power, 0.0)


def fit_trust(odds: Array, support: Array, agreement: Array) -> Trust:
    """The posterior mean trust, with the offset that keeps the expected number of edges.

    All are (edges,): each edge's posterior `odds` without the list, its `support`, and the
    probability that it has its listed sign (1/2 if it has none).
    """
    chance = odds / (1 + odds)
    mean = float(chance.mean())
    bins = np.linspace(0, 1, _LEVELS + 1)
    level = np.searchsorted(bins, support)
    key = level * _LEVELS + np.clip(4 * np.log(odds) + _LEVELS / 2, 0, _LEVELS - 1).astype(int)
    keys, inverse, counts = np.unique(key, return_inverse=True, return_counts=True)
    binned, held = np.bincount(inverse, chance) / counts, bins[keys // _LEVELS]

    def balanced(slope: float, power: float) -> Trust:
        factor, scale = np.exp(Trust(slope, power=power).log_odds(held)), 1.0
        for _ in range(8):
            scale /= np.average(scale * factor / (1 - mean + mean * scale * factor), weights=counts)
        return Trust(slope, float(np.log(scale)), power=power)

    def log_likelihood(trust: Trust) -> float:
        change = np.expm1(trust.log_odds(held))
        return float(counts @ (np.log1p(binned * change) - np.log1p(mean * change)))

    table = np.array([[log_likelihood(balanced(s, power)) for s in _SLOPES] for power in _POWERS])
    # The powers share the half of the prior in which the list is worth something.
    weights = np.exp(table - table.max())
    best = int(weights.sum(axis=1).argmax())
    worth = weights[:, 1:].mean() / (weights[:, 1:].mean() + weights[0, 0])
    slope = worth * np.average(_SLOPES[1:], weights=weights[best, 1:] + 1e-300)
    trust = balanced(float(slope), _POWERS[best])

    signed = agreement != 0.5
    odds = odds[signed] * np.exp(trust.log_odds(support[signed]))
    lean = odds / (1 + odds) * (2 * agreement[signed] - 1)
    table = np.array([np.log1p(lean * np.tanh(k / 2)).sum() for k in _SIGN_LOG_ODDS])
    weights = np.exp(table - table.max())
    weights[0] *= len(weights) - 1
    return trust._replace(sign=float(np.average(_SIGN_LOG_ODDS, weights=weights)))
