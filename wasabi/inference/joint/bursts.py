"""Each gene's burst size and highest burst frequency, before any regulator is known.

In each sample a gene is a mixture of more and less active cells, with the mean that was observed.
"""

import numpy as np
from scipy.special import softmax

from wasabi.arrays import Array
from wasabi.inference.joint.emission import Histogram

# The grid: a fully active cell's mean over the highest observed, and its bursts per lifetime.
_HEADROOM = np.array([1, 1.25, 1.6, 2.2, 3.2, 5, 10, 22, 50])
_BURSTS = np.array([0.25, 0.5, 0.8, 1.25, 2, 3.2, 5, 8])

# An inactive cell's mean over the lowest observed: far lower where every sample has both kinds.
_FLOORS = np.array([0.9, 0.05])
_FLOOR_COSTS = np.array([0, 6.0])

# An inactive promoter's bursts over an active one's: smaller where koff is regulated too.
_SMALL_BURSTS = np.array([1, 0.4])[:, None, None, None]

# Mixtures of these activities, tilted from all off to all on; most cells sit at either end.
_ACTIVITY = np.array([0, 0.1, 0.3, 0.55, 0.8, 1])
_TILTS = np.sinh(np.linspace(-5, 5, 101))[:, None]
_TILTED = np.array([3, 1, 1, 1, 1, 3]) * np.exp(_TILTS * (_ACTIVITY - 0.5))
_MIXTURES = _TILTED / _TILTED.sum(axis=1, keepdims=True)

_WEIGHT = 0.5  # these mixtures are only roughly the cells' own
_MOST_SAMPLES = 16  # beyond it, those with like means are pooled
_USUAL_BURSTS = 2.0

LOWEST_ACTIVITY = 2e-3


def burst_likelihood(histogram: Histogram, means: Array, weights: Array) -> Array:
    """A gene's log-likelihood over the grid, given its mean and a weight in each sample."""
    top = means.max() * _HEADROOM[:, None]
    lows = np.maximum(_FLOORS * means.min(), LOWEST_ACTIVITY * means.max())
    lows, of_floor = np.unique(lows, return_inverse=True)  # They coincide for a gene that is off.
    cells = histogram.cells.reshape(len(means), -1) * weights[:, None]
    if len(means) > _MOST_SAMPLES:
        pools = np.array_split(np.argsort(means, kind="stable"), _MOST_SAMPLES)
        mass = cells.sum(axis=1) + 1e-9
        means = np.array([np.average(means[pool], weights=mass[pool]) for pool in pools])
        cells = np.array([cells[pool].sum(axis=0) for pool in pools])
    size = (top / _BURSTS)[..., None] * (_SMALL_BURSTS + (1 - _SMALL_BURSTS) * _ACTIVITY)
    seen, found = cells.any(axis=0), []
    for low in lows:
        active = (means - low) / (top - low)
        shares = [np.interp(active, _MIXTURES @ _ACTIVITY, share) for share in _MIXTURES.T]
        chance = histogram.probability((low + (top - low) * _ACTIVITY)[:, None] / size, size)
        chance = chance.reshape(*chance.shape[:-2], -1)[..., seen]
        mixed = np.stack(shares, axis=-1)[:, None] @ chance + 1e-3 * chance.mean(axis=(0, 1, 2, 3))
        found.append((np.log(mixed) * cells[:, seen]).sum(axis=(-2, -1)))
    return np.asarray(np.array(found)[of_floor])


def shrunk_bursts(likelihoods: Array, highest_means: Array) -> tuple[Array, Array, Array, Array]:
    """Bursts per lifetime, their size, small share and floor (genes,), drawn toward the others'."""
    genes = len(likelihoods)
    by_floor = _WEIGHT * likelihoods - 0.7 * np.log(_HEADROOM)[:, None]
    by_floor -= _FLOOR_COSTS[:, None, None, None]
    score, grid = by_floor.max(axis=1), (1, 2, 3)
    bursts = np.log(_BURSTS)
    top = np.log(highest_means[:, None, None, None] * _HEADROOM[:, None])
    prior = -((bursts - np.log(_USUAL_BURSTS)) ** 2) / 2
    for _ in range(10):
        weight = softmax(score + prior, axis=grid)
        # The extra terms are weak priors on the two log-normal distributions, and on the shares.
        off_bursts = bursts - ((weight * bursts).sum() + np.log(_USUAL_BURSTS)) / (genes + 1)
        off_top = top - (weight * top).sum() / genes
        prior = -(off_bursts**2) / 2 / ((weight * off_bursts**2).sum() + 0.5) * (genes + 1)
        prior = prior - off_top**2 / 2 / ((weight * off_top**2).sum() + 2) * genes
        prior = prior + np.log(weight.sum(axis=(0, 2, 3), keepdims=True) + 0.5)
    floors = np.log(_FLOORS / _FLOORS[0])[by_floor.argmax(axis=1)]
    logs = bursts, top - bursts, np.log(_SMALL_BURSTS[..., 0]), floors
    rate, size, small, floor = (np.exp((weight * each).sum(axis=grid)) for each in logs)
    return rate, size, small, floor
