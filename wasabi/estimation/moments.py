"""Each gene's moments in each sample, and the sampling error of its mean."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array, Indices, Mask
from wasabi.data.cells import TimeCourse

_OUTLIERS = 4
_OUTLIER_FOLD = 2.0
_PRIOR_CELLS = 2  # weight of the pooled variance, which spares a time of zeros an error of 0
_FLAT_Z = 3.09  # one flat gene in a thousand passes for changing


class Moments(NamedTuple):
    """The mean, the mean square, and the share of cells above 0."""

    mean: Array
    square: Array
    detected: Array


class Means(NamedTuple):
    """`mean` and its standard `error`, as (genes, samples)."""

    mean: Array
    error: Array

    def changing(self) -> Mask:
        """Which genes' means differ by more than sampling explains, by a chi-squared test."""
        weight = 1 / np.where(self.error > 0, self.error, np.inf) ** 2
        total = weight.sum(axis=1, keepdims=True)
        level = (weight * self.mean).sum(axis=1, keepdims=True) / np.where(total > 0, total, 1)
        freedom = self.mean.shape[1] - 1
        # Wilson and Hilferty's approximation of the quantile.
        limit = freedom * (1 - 2 / (9 * freedom) + _FLAT_Z * np.sqrt(2 / (9 * freedom))) ** 3
        return np.asarray((weight * (self.mean - level) ** 2).sum(axis=1) > limit)


def winsorised(values: Array) -> Array:
    """Values (cells, genes) with each gene's few outliers brought down to twice the next value."""
    rank = len(values) - 1 - min(_OUTLIERS, len(values) // 20)
    cap = _OUTLIER_FOLD * np.partition(values, rank, axis=0)[rank]
    return np.minimum(values, np.where(cap > 0, cap, np.inf))


def split(values: Array, sample: Indices) -> list[Array]:
    """The rows of `values` in each sample; `sample` (cells,) numbers them from 0, without a gap."""
    return [values[sample == number] for number in range(sample.max() + 1)]


def moments(samples: Sequence[Array]) -> Moments:
    """As (genes, samples), of arrays (cells, genes); or as (samples,), of one gene's values."""
    found = [[each.mean(axis=0) for each in (own, own**2, own > 0)] for own in samples]
    return Moments(*np.moveaxis(np.array(found), 0, -1))


def sample_means(values: Array, sample: Indices) -> Means:
    """Of winsorised `values` (cells, genes), in each of the samples that `sample` numbers."""
    mean, square, _ = moments(split(winsorised(values), sample))
    cells, variance = np.bincount(sample), np.maximum(square - mean**2, 0)
    pooled = (variance * cells).sum(axis=1, keepdims=True) / cells.sum()
    variance = (cells * variance + _PRIOR_CELLS * pooled) / (cells - 1 + _PRIOR_CELLS)
    # The floor lets noiseless values change, and keeps rounding from passing for change.
    return Means(mean, np.maximum(np.sqrt(variance / cells), 1e-9 * mean.max(axis=1)[:, None]))


def time_means(data: TimeCourse, depth: Array | None = None) -> Means:
    """Means per time, after dividing each cell by its `depth` factor, if given."""
    return sample_means(
        data.values if depth is None else data.values / depth[:, None], data.time_index
    )
