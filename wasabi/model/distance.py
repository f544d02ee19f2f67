"""The Kantorovich distance, between two samples and between simulated and observed cells."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wasabi._kernels import core, threads
from wasabi.arrays import Floats
from wasabi.data.cells import TimeCourse
from wasabi.errors import InputError

WORST = 3  # the paper averages the three worst times of a gene, and the three worst genes


def kantorovich(first: ArrayLike, second: ArrayLike) -> float:
    """The first Wasserstein distance between two samples of any sizes, in their own unit."""
    a, b = (np.sort(np.asarray(sample, float), axis=None) for sample in (first, second))
    if not (a.size and b.size and np.isfinite([a[0], a[-1], b[0], b[-1]]).all()):
        raise InputError("Each sample needs at least one value, and all must be finite.")
    return float(core.kantorovich(a[None, None], b[None], np.array([0, b.size]), 1)[0, 0])


def mean_of_worst(distances: ArrayLike) -> NDArray[np.float64]:
    """The mean of the three largest along the last axis."""
    return np.sort(distances)[..., -WORST:].mean(axis=-1)


class Marginals:
    """A time course's values, sorted once per gene and time.

    `scale` (genes,) is the unit of each gene's distances: the standard deviation of its values
    over all cells, so that genes of any abundance can be compared.
    """

    def __init__(self, data: TimeCourse) -> None:
        self.genes = data.genes
        self.times = data.sampling_times
        self._rows = {gene: row for row, gene in enumerate(data.genes)}
        self._bounds = np.r_[0, np.bincount(data.time_index).cumsum()].astype(np.int64)
        by_time = data.values[np.argsort(data.time_index, kind="stable")]
        self._sorted = np.ascontiguousarray(by_time.T, np.float32)
        for sample in np.split(self._sorted, self._bounds[1:-1], axis=1):
            sample.sort()
        spread = self._sorted.std(axis=1, dtype=float)
        self.scale = np.where(spread > 0, spread, np.maximum(self._sorted[:, 0], 1.0))

    def distances(self, measured: Floats, genes: Sequence[str]) -> NDArray[np.float64]:
        """Scaled distances (genes, times) from simulated values (genes, times, cells)."""
        if measured.shape[:2] != (len(genes), len(self.times)):
            raise ValueError(f"expected {len(genes)} genes at {len(self.times)} times")
        rows = [self._rows[gene] for gene in genes]
        team = threads() if measured.size > 100_000 else 1
        raw = core.kantorovich(np.sort(measured), self._sorted[rows], self._bounds, team)
        return raw / self.scale[rows, None]
