"""Transcription and switching rates, from the moments of a gene's values at each time.

At rest, a two-state gene's mRNA is s0 / d0 times a Beta(kon / d0, koff / d0) variable
(Peccoud and Ycart 1995). Equation numbers are those of Bonnaffoux et al. (2019).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array
from wasabi.estimation.moments import Moments

BOOTSTRAPS = 1000
_BATCH = 100
_MARGIN = 0.1  # of a rate's range, left free beyond what is observed (equations 6 and 7)
_FAINTEST = 0.002  # the least kon / koff at any time, over the highest
_FULLEST = 0.8  # the largest share of time that a promoter is taken to be on


class Noise(NamedTuple):
    """How values are measured: as counts or not, with a log-normal `sd`, at a `depth` (times,)."""

    counted: bool
    sd: float
    depth: Array

    def removed(self, found: Moments) -> tuple[Array, Array]:
        """The mean and variance of the mRNA, less the noise of measuring it."""
        mean = found.mean / self.depth
        square = (found.square - self.counted * found.mean) / np.exp(self.sd**2) / self.depth**2
        return mean, np.maximum(square - mean**2, 1e-4 * mean**2 + 1e-30)


class Promoter(NamedTuple):
    """A gene's rates; `kon` and `koff` are those at the first time."""

    s0: float
    kon: float
    koff: float
    kon_min: float
    kon_max: float
    koff_min: float
    koff_max: float


def bootstrapped(samples: Sequence[Array], seed: int) -> Moments:
    """Of resampled cells, as (genes, bootstraps, times), from a (cells, genes) sample per time."""
    random = np.random.default_rng(seed)
    found = np.empty((3, samples[0].shape[1], BOOTSTRAPS, len(samples)))
    for time, sample in enumerate(samples):
        # Sorted, so that all genes can share the draws whatever the order of the cells.
        values, cells = np.sort(sample, axis=0).T, len(sample)
        terms = np.array([values, values**2, values > 0]).reshape(-1, cells) / cells
        for first in range(0, BOOTSTRAPS, _BATCH):
            drawn = (
                random.integers(cells, size=(_BATCH, cells)) + cells * np.arange(_BATCH)[:, None]
            )
            weights = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
            sums = terms @ weights.T.astype(float)
            found[:, :, first : first + _BATCH, time] = sums.reshape(3, -1, _BATCH)
    return Moments(*found)


def beta_shapes(mean: Array, variance: Array, ceiling: Array | float) -> tuple[Array, Array]:
    """kon / d0 and koff / d0, for mRNA that reaches `ceiling` when the promoter stays on."""
    share = np.clip(mean / ceiling, 1e-9, _FULLEST)
    total = np.maximum(share * (1 - share) * np.square(ceiling) / variance - 1, 0.2)
    return share * total, (1 - share) * total


def transcription_rate(
    observed: Moments, largest: float, d0: Array, noise: Noise, fastest: float
) -> float:
    """s0, from the `largest` value; lowered where koff would then exceed half of `fastest`."""
    mean, variance = noise.removed(observed)
    peak = int(np.argmax(mean * d0))
    least = max(mean[peak], 1e-6) * d0[peak] / _FULLEST
    trials = np.geomspace(least, max(least, largest * (d0 / noise.depth).max()), 48)
    koff = beta_shapes(mean[peak], variance[peak], trials / d0[peak])[1] * d0[peak]
    return float(trials[koff <= fastest / 2].max(initial=least))


def switching_rates(
    found: Moments, s0: float, d0: Array, noise: Noise, fastest: float
) -> tuple[Array, Array]:
    """kon and koff, slowed together where one is too fast, which keeps the mean."""
    mean, variance = noise.removed(found)
    kon, koff = (shape * d0 for shape in beta_shapes(mean, variance, s0 / d0))
    slowing = np.minimum(1, (1 - _MARGIN) * fastest / np.maximum(kon, koff))
    return kon * slowing, koff * slowing


def estimate_promoter(
    observed: Moments,
    resampled: Moments,
    largest: float,
    d0: Array,
    noise: Noise,
    limits: tuple[float, float],
) -> Promoter:
    """One gene's rates, from its moments (times,) and their bootstraps (bootstraps, times).

    `limits` are the usual kon_min, and the fastest rate that the time step resolves.
    """
    usual, fastest = limits
    s0 = transcription_rate(observed, largest, d0, noise, fastest)
    kon, koff = switching_rates(observed, s0, d0, noise, fastest)
    odds = kon / koff
    # Where a gene is low, a few cells decide its variance: read the slowest koff where it is high.
    slowest = koff[odds >= odds.max() / 2].min()
    koff = np.maximum(koff, slowest)
    # A sample of zeros does not show that the gene is off, only that it is low.
    kon = np.maximum(odds, _FAINTEST * odds.max()) * koff
    kon_trials, koff_trials = switching_rates(resampled, s0, d0, noise, fastest)
    without_zeros = Moments(*(each / np.maximum(resampled.detected, 1e-12) for each in resampled))
    kon_active, _ = switching_rates(without_zeros, s0, d0, noise, fastest)
    kon_min = float(np.clip(kon.min() / 2, usual / 100, usual))
    koff_min = float((1 - _MARGIN) * slowest)
    kon_max = min(_upper_bound(kon_active, kon_trials, kon_min), fastest)
    koff_max = min(_upper_bound(koff_trials, koff_trials, koff_min), fastest)
    # Few cells can leave the bootstrap's median below what was observed.
    kon_max, koff_max = (
        max(high, start / (1 - _MARGIN), 3 * low if low < fastest / 3 else fastest)
        for high, start, low in ((kon_max, kon[0], kon_min), (koff_max, koff[0], koff_min))
    )
    kon_start = float(max(kon[0], 1.5 * kon_min))
    return Promoter(
        s0, kon_start, float(koff[0]), kon_min, float(kon_max), koff_min, float(koff_max)
    )


def _upper_bound(extreme: Array, typical: Array, low: float) -> float:
    """The mean 95th percentile of `extreme`, held to the margins of equations 6 and 7."""
    seen = max(float(np.median(typical, axis=0).max()), low)
    nearest, farthest = ((seen - share * low) / (1 - share) for share in (_MARGIN, 1 - _MARGIN))
    return float(np.clip(np.percentile(extreme, 95, axis=0).mean(), nearest, farthest))
