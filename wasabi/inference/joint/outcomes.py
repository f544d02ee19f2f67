"""The measurement model: the chance of a gene's measured value, given its bursts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammainc, gammaln

from wasabi.estimation.means import Array

_DEPTHS = 7
_EXACT_COUNTS = 8
_COUNT_LEVELS = 16  # spaced evenly in the logarithm, above the exact counts
_CONTINUOUS_LEVELS = 32
_NOISE_NODES = ((1 / 6, -(3**0.5)), (2 / 3, 0.0), (1 / 6, 3**0.5))  # Gauss-Hermite
_FAINT = 0.1  # share of the detected values that may lie in the blur of the detection limit

NOISE_SD = 0.4  # of the logarithm of a continuous value


class Outcomes(NamedTuple):
    """One gene's cells, pooled where they have about the same value and depth.

    Attributes
    ----------
    of_cell : (cells,)
    value, depth : (outcomes,)
    cells : (times, outcomes)
    limit
        Continuous values below it count as not detected. None for counts.
    """

    of_cell: NDArray[np.intp]
    value: Array
    depth: Array
    cells: Array
    limit: float | None

    def likelihood(self, bursts: ArrayLike, size: ArrayLike) -> Array:
        """Each outcome's likelihood (..., outcomes), given bursts per lifetime and their size.

        The mRNA has a gamma law. Counting makes it negative binomial; a continuous value has
        log-normal noise, which gives its heavy tail, and is censored at the limit.
        """
        k, scale = np.asarray(bursts)[..., None], np.asarray(size)[..., None] * self.depth
        x = self.value
        if self.limit is None:
            ways = gammaln(x + k) - gammaln(k) - gammaln(x + 1)
            return np.exp(ways + x * np.log(scale) - (x + k) * np.log1p(scale)) + 1e-300
        total, missed = np.array(1e-300), x == 0
        for weight, node in _NOISE_NODES:
            ratio = (
                np.where(missed, self.limit, x) / scale / np.exp(NOISE_SD * (node - NOISE_SD / 2))
            )
            chance = np.exp(k * np.log(ratio) - ratio - gammaln(k))
            chance[..., missed] = gammainc(k, ratio[..., missed])
            total = total + weight * chance
        return total


def depth_groups(depth: Array) -> NDArray[np.intp]:
    """Each cell's rank among a few equal steps of log depth."""
    low, high = np.quantile(np.log(depth), [0.01, 0.99])
    steps = (np.log(depth) - low) / (high - low + 1e-9) * _DEPTHS
    return np.asarray(np.clip(steps, 0, _DEPTHS - 1).astype(np.intp))


def pool_cells(
    values: Array, depth: Array, group: NDArray[np.intp], time: NDArray[np.intp], counted: bool
) -> Outcomes:
    """The outcomes of one gene's `values`; `group` is from `depth_groups`."""
    limit = None
    if counted:
        over = np.log(np.maximum(values / _EXACT_COUNTS, 1))
        level = np.minimum(values, _EXACT_COUNTS) + over / max(over.max(), 1) * _COUNT_LEVELS
        code = level.astype(np.intp) * _DEPTHS + group
    else:
        detected = values[values > 0]
        missed = 1 - len(detected) / len(values)
        limit = float(np.quantile(detected, min(_FAINT, missed)) if missed else detected.min() / 2)
        seen = values >= limit
        # Above the limit only the ratio of value to depth matters.
        level = np.log(np.maximum(values, limit) / depth)
        level = (level - level[seen].min()) / (np.ptp(level[seen]) + 1e-9) * _CONTINUOUS_LEVELS
        code = np.where(seen, _DEPTHS + level.astype(np.intp), group)
        values, depth = np.where(seen, values / depth, 0), np.where(seen, 1, depth)
    sizes = np.bincount(code)
    of_cell, sizes = (np.cumsum(sizes > 0) - 1)[code], sizes[sizes > 0]
    cells = np.bincount(time * len(sizes) + of_cell, minlength=(time.max() + 1) * len(sizes))
    return Outcomes(
        of_cell,
        np.bincount(of_cell, values) / sizes,
        np.bincount(of_cell, depth) / sizes,
        cells.reshape(-1, len(sizes)).astype(float),
        limit,
    )
