"""Telling counts that were smoothed over neighbouring cells, which invents edges."""

import numpy as np

from wasabi.arrays import Array
from wasabi.errors import InputError
from wasabi.io.matrix import Matrix
from wasabi.io.scales import are_counts

_CELLS, _GENES = 500, 40  # compared at each time
# `_closeness` is 0.6 to 1 in measured and simulated cells, and at most 0.5 after MAGIC.
_CLOSE, _VERY_CLOSE, _FEW_ZEROS = 0.85, 0.55, 0.05


def refuse_smoothed(matrix: Matrix, times: Array) -> None:
    """Refuse means of a fixed number of counts, and values with neither zeros nor noise."""
    cells, values = matrix.first_values
    if are_counts(values):
        return
    values = values[:, np.isfinite(values).all(axis=0)]
    if not values.size or np.mean(values < 0) > _FEW_ZEROS:
        return
    neighbours, filled = _denominator(values), np.mean(values == 0) < _FEW_ZEROS
    if neighbours or filled:
        closeness = _closeness(np.abs(values), times[cells])
        if closeness < (_CLOSE if neighbours else _VERY_CLOSE):
            how = f"means over {neighbours} cells" if neighbours else "as by MAGIC"
            raise InputError(
                f"The values look smoothed over neighbouring cells ({how}), which makes false "
                "edges: give the raw counts, or --values molecules if these are each cell's own "
                f"measurements.{matrix.remedy}"
            )


def _denominator(values: Array) -> int:
    """The k for which all values are multiples of 1/k, unless that is mere rounding; or 0."""
    distinct = np.unique(values[:_CELLS])
    for count in range(2, 100):
        whole = np.rint(count * distinct)
        # A mean may have been saved with two decimals.
        if np.abs(count * distinct - whole).max() < min(0.0051 * count, 0.2):
            rounded = count == 2 or (count == 10 and distinct[-1] > 1000)
            return 0 if rounded or len(np.unique(whole)) < 20 else count
    return 0


def _closeness(values: Array, times: Array) -> float:
    """How near cells come to each other, relative to cells whose genes are independent.

    This is the ratio of the lowest deciles of the distance to the nearest cell of the same time.
    """
    from scipy.spatial.distance import pdist, squareform

    def nearest(points: Array) -> Array:
        return np.partition(squareform(pdist(points)), 1, axis=1)[:, 1]

    values = values[:, np.lexsort([-values.sum(axis=0), (values == 0).sum(axis=0)])[:_GENES]]
    random, found, expected = np.random.default_rng(0), [], []
    for time in np.unique(times):
        roots = np.sqrt(random.permutation(np.unique(values[times == time], axis=0))[:_CELLS])
        roots = roots[:, np.ptp(roots, axis=0) > 0]
        if len(roots) >= 20 and roots.shape[1] > 2:
            scaled = roots / roots.std(axis=0)
            independent = nearest(random.permuted(scaled, axis=0))
            if (usual := np.median(independent)) > 0:
                found += [*nearest(scaled) / usual]
                expected += [*independent / usual]
    lowest = np.quantile(expected or [0], 0.1)
    return float(np.quantile(found, 0.1) / lowest) if lowest else 1.0
