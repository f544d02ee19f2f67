"""Which genes respond to the experiment and to each arm, beyond sampling and library error."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, exprel

from wasabi.arrays import Array, Mask
from wasabi.estimation.samples import group_totals
from wasabi.inference.joint.observations import Observations

_LIBRARY_SDS = np.geomspace(0.02, 0.8, 25)
_USUAL_LIBRARY_SD = 0.08
_SUDDEN, _SUDDEN_BEND = 0.05, 3.0  # the share of such bends, and their sd on the log scale
_ARM_SD = 0.02  # the log factor by which arms of one library may differ for no reason


def rough_library_sd(observed: Observations) -> tuple[float, float]:
    """A first guess and an upper bound, without replicates.

    Both come from how far the first arm's log means lie off the line through their neighbours. A
    true response bends too, so that needs five times or more.
    """
    samples = observed.samples
    own = np.flatnonzero(samples.arm == 0)
    if len(own) < 5:
        return _USUAL_LIBRARY_SD, 3 * _USUAL_LIBRARY_SD * (len(samples.batches) > 1)
    mean = observed.mean[:, own] + 0.02 * observed.bursts[:, None]
    bends, error = np.diff(np.log(mean), 2, axis=1), observed.variance[:, own] / mean**2
    spread = (
        error[:, :-2] + 4 * error[:, 1:-1] + error[:, 2:] + 6 * _LIBRARY_SDS[:, None, None] ** 2
    )
    # Student's distribution, so that a few bent responses do not pass for error in all. A sudden
    # one may be far sharper, and in every gene at once.
    loglik = np.logaddexp(
        *(
            np.log(share) - np.log(variance) / 2 - 2.5 * np.log1p(bends**2 / variance / 4)
            for share, variance in ((1 - _SUDDEN, spread), (_SUDDEN, spread + _SUDDEN_BEND**2))
        )
    )
    best = float(_LIBRARY_SDS[loglik.sum(axis=(1, 2)).argmax()])
    return best, max(1.2 * best, _USUAL_LIBRARY_SD)


def response_p_values(observed: Observations, library_sd: float) -> Array:
    """For each gene, against the same mean in all samples."""
    samples, mean = observed.samples, observed.mean
    level, weight = _null_model(observed)
    precision = group_totals(weight, samples.library) + 1e-12
    library_means = group_totals(weight * mean, samples.library) / precision
    within = weight * (mean - library_means[:, samples.library]) ** 2
    # A library errs by a factor, so the logarithmic mean sets its scale: none turns much into none.
    scale = level * exprel(np.log(library_means / level + 1e-12))
    precision = 1 / (1 / precision + (library_sd * scale) ** 2 / samples.batches)
    overall = np.average(library_means, axis=1, weights=precision)[:, None]
    between = (precision * (library_means - overall) ** 2).sum(axis=1)
    p = chdtrc(np.maximum(observed.usable.sum(axis=1) - 1, 1), within.sum(axis=1) + between)
    # One arm among hundreds would be lost in that sum.
    return np.asarray(np.minimum(p, chdtrc(1, within.max(axis=1)) * len(samples)))


class Contrasts(NamedTuple):
    """Each arm's relative difference from the first (genes, arms), and its precision."""

    value: Array
    precision: Array

    @property
    def z(self) -> Array:
        return np.asarray(self.value * np.sqrt(self.precision))


def arm_contrasts(
    observed: Observations, library_sd: float, means: Array | None = None
) -> Contrasts:
    """Of the observed means, or of other `means` (genes, samples), where arms share a time."""
    samples, (level, weight) = observed.samples, _null_model(observed)
    means = observed.mean if means is None else means
    control = np.full(len(samples.times), -1)
    control[samples.time[samples.arm == 0]] = np.flatnonzero(samples.arm == 0)
    other = control[samples.time]
    variance = 1 / (weight + 1e-12) + 1 / (weight[:, other] + 1e-12)
    variance += 2 * (library_sd * level) ** 2 * (samples.library != samples.library[other])
    precision = (other >= 0) * (samples.arm > 0) * level**2 / variance
    total = group_totals(precision * (means - means[:, other]) / level, samples.arm)
    precision = group_totals(precision, samples.arm)
    return Contrasts(total / (precision + 1e-9), precision)


def discoveries(p: Array, rate: float) -> Mask:
    """Those that pass Benjamini and Hochberg's rule, in each column."""
    ordered = np.sort(p, axis=0)
    passing = ordered <= rate * np.arange(1, len(p) + 1)[:, None] / len(p)
    return np.asarray(p <= np.where(passing, ordered, -1).max(axis=0))


def _null_model(observed: Observations) -> tuple[Array, Array]:
    """Each gene's overall mean (genes, 1), and the precision of its samples' means about it."""
    cells = observed.samples.cells
    weights = observed.usable * cells + 1e-12
    level = np.average(observed.mean, axis=1, weights=weights)[:, None]
    pooled = np.average(observed.variance * cells, axis=1, weights=weights)[:, None]
    # A few high cells raise a small sample's mean and its variance together.
    variance = np.maximum(pooled / cells, observed.variance)
    return level, observed.usable / (variance + (_ARM_SD * level) ** 2)
