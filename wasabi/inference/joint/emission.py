"""The measurement model: the probability of a gene's measured value, given its bursts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, gammainc, gammaln

from wasabi.arrays import Array, Indices

_STRATA = 7  # of depth and the other offsets
_LEVELS = 18
_BEYOND = 3.0  # levels reach so far past the highest value, to hold nearly all of any distribution
_NOISE_NODES = ((1 / 6, -(3**0.5)), (2 / 3, 0.0), (1 / 6, 3**0.5))  # Gauss-Hermite
_BLURRED = 0.1  # share of the detected values that may lie in the blur of the detection limit

# Values far below one burst recall bursts of several lifetimes ago, which a gamma distribution
# forgets. That matters only as far as the gene has changed since.
_RESOLUTION = 0.2  # of a burst
_CHANGE_RESOLUTION = 0.1  # of the range of the gene's mean

# The 99th over the 95th percentile; the quietest gene of the model has 1.4.
_SMOOTH_TAIL = 1.25
_SMOOTH_BURSTS = 10.0  # per lifetime, at the 99th percentile

NOISE_SD = 0.4  # of the logarithm of a continuous value


class Histogram(NamedTuple):
    """One gene's cells, binned by level of value and by stratum of offset.

    Attributes
    ----------
    level, stratum : (cells,)
    cells : (samples, levels, strata)
    edges : (levels,)
        Where each level ends. The first holds all that is not detected, or too faint to tell.
    offsets : (strata,)
        The mean factor on the expected values.
    """

    level: Indices
    stratum: Indices
    cells: Array
    edges: Array
    offsets: Array
    counted: bool

    def probability(self, bursts: ArrayLike, size: ArrayLike) -> Array:
        """Each level's probability in each stratum (..., levels, strata).

        The mRNA is gamma, with `bursts` per lifetime as its shape and their `size` as its scale.
        Counting makes it negative binomial; a continuous value has log-normal noise.
        """
        k = np.asarray(bursts)[..., None, None]
        scale = np.asarray(size)[..., None, None] * self.offsets
        low, high = self.edges[:-1, None], self.edges[1:, None]
        if self.counted:
            x = np.sqrt((low + 1) * high) - 1
            ways = gammaln(x + k) - gammaln(k) - gammaln(x + 1) + np.log(high - low)
            seen = np.exp(ways + x * np.log(scale / (1 + scale)) - k * np.log1p(scale))
            faint = (1 + scale) ** -k if low[0] == 1 else betainc(k, low[0], 1 / (1 + scale))
        else:
            seen = faint = np.zeros(())
            for weight, node in _NOISE_NODES:
                noisy = scale * np.exp(NOISE_SD * (node - NOISE_SD / 2))
                x = np.sqrt(low * high) / noisy
                seen = seen + weight * np.log(high / low) * np.exp(k * np.log(x) - x - gammaln(k))
                faint = faint + weight * gammainc(k, low[0] / noisy)
        chance = np.concatenate([faint, seen], axis=-2) + 1e-100
        return np.asarray(chance / chance.sum(axis=-2, keepdims=True))


def is_smooth(values: Array) -> bool:
    """Whether most genes' highest values (genes, cells) are far closer than bursts would leave."""
    high, highest = np.quantile(values, [0.95, 0.99], axis=1)
    return bool(np.mean(highest < _SMOOTH_TAIL * high) > 0.5)


def roughened(values: Array, random: np.random.Generator) -> Array:
    """Smooth values with the least noise that the model has.

    Without it no set of regulators fits, and false ones are added to make up for that.
    """
    size = np.quantile(values, 0.99, axis=1)[:, None] / _SMOOTH_BURSTS + 1e-300
    noise = random.lognormal(-(NOISE_SD**2) / 2, NOISE_SD, values.shape)
    return np.asarray(random.gamma(values / size) * size * noise)


def detection_limit(values: Array) -> float:
    """Of continuous values: where they give way to non-detects, or well below all if none do."""
    detected = values[values > 0]
    missed = 1 - len(detected) / len(values)
    return float(np.quantile(detected, min(_BLURRED, missed)) if missed else detected.min() / 2)


def bin_cells(
    values: Array, offsets: Array, sample: Indices, means: Array, counted: bool
) -> Histogram:
    """The histogram of one gene; all is (cells,) but its `means` in the samples."""
    low, high = np.log(np.quantile(offsets, [0.01, 0.99]))
    steps = np.clip((np.log(offsets) - low) / (high - low + 0.05) * _STRATA, 0, _STRATA - 1)
    present = np.bincount(steps.astype(int)) > 0
    stratum = (present.cumsum() - 1)[steps.astype(int)]

    expected = means[sample] * offsets
    burst = ((values - expected) ** 2).sum() / expected.sum() / (1 + offsets.var())
    blur = min(_RESOLUTION * burst, _CHANGE_RESOLUTION * np.ptp(means), values.max() / 2)
    floor = max(blur, values.min() / 2, 1 if counted else detection_limit(values))
    edges = np.geomspace(floor, _BEYOND * values.max(), _LEVELS)
    if counted:
        edges = np.unique(edges.round())
    level = np.searchsorted(edges, values, side="right")
    shape = (len(means), len(edges), int(present.sum()))
    cells = np.bincount(np.ravel_multi_index((sample, level, stratum), shape), None, np.prod(shape))
    mean_offsets = np.bincount(stratum, offsets) / np.bincount(stratum)
    return Histogram(
        level, stratum, cells.reshape(shape).astype(float), edges, mean_offsets, counted
    )
