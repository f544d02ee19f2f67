"""The measurement model: the chance of a gene's measured value, given its bursts."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainc, gammainc, gammaln

from wasabi.arrays import Array

_DEPTHS = 7
_LEVELS = 18
_BEYOND = 3.0  # levels reach so far past the highest value, to hold nearly all of any law
_NOISE_NODES = ((1 / 6, -(3**0.5)), (2 / 3, 0.0), (1 / 6, 3**0.5))  # Gauss-Hermite
_BLURRED = 0.1  # share of the detected values that may lie in the blur of the detection limit

# Values far below one burst recall bursts of several lifetimes ago, which the gamma law forgets.
# That matters only as far as the gene has changed since.
_RESOLUTION = 0.2  # of a burst
_CHANGE_RESOLUTION = 0.1  # of the range of the gene's mean

NOISE_SD = 0.4  # of the logarithm of a continuous value


class Depths(NamedTuple):
    """Each cell's `factor` and `group` (cells,), and each group's `mean` and `share` of cells."""

    factor: Array
    group: NDArray[np.intp]
    mean: Array
    share: Array

    @classmethod
    def of(cls, factor: Array) -> Depths:
        """Groups that are even in the logarithm."""
        low, high = np.quantile(np.log(factor), [0.01, 0.99])
        steps = (np.log(factor) - low) / (high - low + 1e-9) * _DEPTHS
        _, group, sizes = np.unique(
            np.clip(steps, 0, _DEPTHS - 1).astype(int), return_inverse=True, return_counts=True
        )
        return cls(factor, group, np.bincount(group, factor) / sizes, sizes / len(factor))


class Outcomes(NamedTuple):
    """One gene's cells, pooled by level of value and by depth: an outcome is one such pair.

    Attributes
    ----------
    of_cell : (cells,)
    cells : (times, outcomes)
    edges : (levels,)
        Where each level ends. The first holds all that is not detected, or too faint to tell.
    """

    of_cell: NDArray[np.intp]
    cells: Array
    edges: Array
    depths: Depths
    counted: bool

    def probability(self, bursts: ArrayLike, size: ArrayLike) -> Array:
        """Each outcome's probability (..., outcomes), given bursts per lifetime and their size.

        The mRNA has a gamma law. Counting makes it negative binomial; a continuous value has
        log-normal noise, which gives its heavy tail.
        """
        k = np.asarray(bursts)[..., None, None]
        scale = np.asarray(size)[..., None, None] * self.depths.mean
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
        chance *= self.depths.share / chance.sum(axis=-2, keepdims=True)
        return np.asarray(chance.reshape(*chance.shape[:-2], -1))


def detection_limit(values: Array) -> float:
    """Of continuous values: where they give way to non-detects, or well below all if none do."""
    detected = values[values > 0]
    missed = 1 - len(detected) / len(values)
    return float(np.quantile(detected, min(_BLURRED, missed)) if missed else detected.min() / 2)


def pool_cells(values: Array, depths: Depths, time: NDArray[np.intp], counted: bool) -> Outcomes:
    """The outcomes of one gene's `values`; `time` numbers each cell's sample."""
    course = np.bincount(time, values) / np.bincount(time, depths.factor)
    mean = course[time] * depths.factor
    burst = ((values - mean) ** 2).sum() / mean.sum() / (1 + depths.factor.var())
    blur = min(_RESOLUTION * burst, _CHANGE_RESOLUTION * np.ptp(course), values.max() / 2)
    floor = max(blur, values.min() / 2, 1 if counted else detection_limit(values))
    edges = np.geomspace(floor, _BEYOND * values.max(), _LEVELS)
    if counted:
        edges = np.unique(edges.round())
    of_cell = np.searchsorted(edges, values, side="right") * len(depths.mean) + depths.group
    shape = (time.max() + 1, len(edges) * len(depths.mean))
    cells = np.bincount(time * shape[1] + of_cell, minlength=shape[0] * shape[1]).reshape(shape)
    return Outcomes(of_cell, cells.astype(float), edges, depths, counted)
