"""All that the search needs to know about the cells, worked out once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wasabi.arrays import Array
from wasabi.data.cells import TimeCourse
from wasabi.estimation.moments import winsorised
from wasabi.inference.joint.bursts import LOWEST_ACTIVITY, burst_likelihood, shrunk_bursts
from wasabi.inference.joint.classes import classify
from wasabi.inference.joint.outcomes import Depths, Outcomes, detection_limit, pool_cells
from wasabi.parallel.cancellation import check_cancelled


@dataclass(frozen=True, eq=False)
class Observations:
    """The genes that vary, with mRNA measured in bursts. Samples before the stimulus are pooled.

    Attributes
    ----------
    times : (times,)
    bounds : (times + 1,)
        Where each time's cells begin.
    bursts, size, lowest : (genes,)
        Bursts per lifetime when fully active, their size, and the lowest mean observed.
    mean, variance : (genes, times)
        The mean, and its sampling variance.
    limits
        Of detection, by gene; None for counts.
    fine, coarse, curves, resizing, evidence, middle
        Those of `Classes`, stacked over the genes.
    covariance, error : (genes, genes)
        Of two genes' activities within a time, summed over cells, and its standard error.
    """

    genes: tuple[str, ...]
    times: Array
    bounds: NDArray[np.int64]
    bursts: Array
    size: Array
    lowest: Array
    mean: Array
    variance: Array
    limits: list[float | None]
    fine: NDArray[np.uint8]
    coarse: NDArray[np.uint8]
    curves: NDArray[np.float32]
    resizing: NDArray[np.float32]
    evidence: NDArray[np.float32]
    middle: Array
    covariance: Array
    error: Array

    def association(self, gene: int) -> Array:
        """The z-score of each gene's covariance with `gene`."""
        return np.asarray(self.covariance[gene] / self.error[gene])


def observe(data: TimeCourse, varying: NDArray[np.bool_], depth: Array) -> Observations:
    """Fit the `varying` genes' bursts and sort their cells; these must be in order of time."""
    times, time = np.unique(np.maximum(data.times, 0), return_inverse=True)
    cells = np.bincount(time)
    bounds = np.r_[0, cells.cumsum()].astype(np.int64)

    def per_time(x: Array) -> Array:
        return np.asarray(np.add.reduceat(x, bounds[:-1], axis=-1))

    values, depths = np.ascontiguousarray(winsorised(data.values[:, varying]).T), Depths.of(depth)
    mean = per_time(values) / per_time(depth)
    outcomes: list[Outcomes] = []
    likelihoods, variance = [], np.empty_like(mean)
    for gene, row in enumerate(values):
        check_cancelled()
        outcomes.append(pool_cells(row, depths, time, data.counted))
        likelihoods.append(burst_likelihood(outcomes[gene], mean[gene]))
        variance[gene] = per_time((row - mean[gene, time] * depth) ** 2) / per_time(depth) ** 2
    bursts, size = shrunk_bursts(np.array(likelihoods), mean.max(axis=1))
    mean, variance = mean / size[:, None], variance / size[:, None] ** 2
    # A sample of zeros still has the error that its missing bursts would give.
    least = (mean + 0.02 * bursts[:, None]) * (1 + data.counted / size[:, None]) / cells
    lowest = np.maximum(mean.min(axis=1), LOWEST_ACTIVITY * bursts)

    classes = [classify(*gene) for gene in zip(outcomes, lowest, bursts, size, strict=True)]
    fine, coarse, activity, curves, resizing, evidence, middle = map(
        np.array, zip(*classes, strict=True)
    )
    activity -= (per_time(activity) / cells)[:, time]
    spread = per_time(activity**2) / cells
    return Observations(
        genes=tuple(gene for gene, kept in zip(data.genes, varying, strict=True) if kept),
        times=times,
        bounds=bounds,
        bursts=bursts,
        size=size,
        lowest=lowest,
        mean=mean,
        variance=np.maximum(variance, least),
        limits=[None if data.counted else detection_limit(row) for row in values],
        fine=fine,
        coarse=coarse,
        curves=curves.astype(np.float32),
        resizing=np.ascontiguousarray(resizing, np.float32),
        evidence=evidence.astype(np.float32),
        middle=middle,
        covariance=activity @ activity.T,
        error=np.sqrt((spread * cells) @ spread.T + 1e-12),
    )
