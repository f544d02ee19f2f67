"""A gene's mean protein, from its mean mRNA, and the threshold at which it acts."""

import numpy as np

from wasabi.arrays import Array

THRESHOLD_SHARE = 0.25
_POINTS = 64


def fine_times(times: Array) -> Array:
    """The sampling times, with evenly spaced points between each two."""
    parts = -(-_POINTS // (len(times) - 1))
    positions = np.arange((len(times) - 1) * parts + 1) / parts
    return np.asarray(np.interp(positions, np.arange(len(times)), times))


def mean_protein(times: Array, mrna: Array, d1: Array, s1: Array) -> Array:
    """Solve P' = s1 M - d1 P from its steady state; all but `times` are (..., times)."""
    level = s1 * mrna / d1
    decay = (d1[..., 1:] + d1[..., :-1]) / 2 * np.diff(times)
    kept = np.exp(-decay)
    # Exact while `level` is linear over a step: the protein's lag behind it decays.
    gained = np.diff(level) * np.expm1(-decay) / decay
    # With time first, a single gene's steps are scalars, which are far quicker than 0-d arrays.
    lag = np.zeros_like(level).T
    for step, (share, gain) in enumerate(zip(kept.T, gained.T, strict=True)):
        lag[step + 1] = share * lag[step] + gain
    return level + lag.T


def threshold(protein: Array) -> float:
    """H: a quarter of the way from a mean protein trace's lowest level to its highest."""
    return float(protein.min() + THRESHOLD_SHARE * np.ptp(protein))
