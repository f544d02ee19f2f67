"""Each gene's mean over time, with its sampling error."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wasabi.arrays import Array
from wasabi.data.cells import TimeCourse

_WILD_CELLS = 4
_WILD_FOLD = 2.0
_PRIOR_CELLS = 2  # weight of the pooled variance, which spares a time of zeros an error of 0
_FLAT_Z = 3.09  # one flat gene in a thousand passes for changing


class Means(NamedTuple):
    """`mean` and its standard `error`, as (genes, times)."""

    mean: Array
    error: Array

    def changing(self) -> NDArray[np.bool_]:
        """Which genes' means differ by more than sampling explains, by a chi-squared test."""
        weight = 1 / np.where(self.error > 0, self.error, np.inf) ** 2
        total = weight.sum(axis=1, keepdims=True)
        level = (weight * self.mean).sum(axis=1, keepdims=True) / np.where(total > 0, total, 1)
        freedom = self.mean.shape[1] - 1
        # Wilson and Hilferty's approximation of the quantile.
        limit = freedom * (1 - 2 / (9 * freedom) + _FLAT_Z * np.sqrt(2 / (9 * freedom))) ** 3
        return np.asarray((weight * (self.mean - level) ** 2).sum(axis=1) > limit)


def tamed(values: Array) -> Array:
    """Values (cells, genes) with each gene's few wild cells brought down to twice the next one."""
    rank = len(values) - 1 - min(_WILD_CELLS, len(values) // 20)
    cap = _WILD_FOLD * np.partition(values, rank, axis=0)[rank]
    return np.minimum(values, np.where(cap > 0, cap, np.inf))


def time_means(data: TimeCourse, depth: Array | None = None) -> Means:
    """Means per time, after dividing each cell by its `depth` factor, if given."""
    values = tamed(data.values if depth is None else data.values / depth[:, None])
    samples = [values[data.time_index == time] for time in range(len(data.sampling_times))]
    cells = np.array([len(sample) for sample in samples])
    mean = np.column_stack([sample.mean(axis=0) for sample in samples])
    variance = np.column_stack([sample.var(axis=0) for sample in samples])
    pooled = (variance * cells).sum(axis=1, keepdims=True) / cells.sum()
    variance = (cells * variance + _PRIOR_CELLS * pooled) / (cells - 1 + _PRIOR_CELLS)
    # The floor lets noiseless values change, and keeps rounding from passing for change.
    return Means(mean, np.maximum(np.sqrt(variance / cells), 1e-9 * mean.max(axis=1)[:, None]))
