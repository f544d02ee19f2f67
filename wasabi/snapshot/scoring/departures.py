"""How cells depart from the mean course, which tells apart regulators with the same course."""

from dataclasses import replace

import numpy as np

from wasabi.arrays import Array
from wasabi.snapshot.fit.emulators import emulate
from wasabi.snapshot.ordering.times import Ordering

PARTNERS = 30  # of each gene, which are conditioned on
TIMING_VARIANCE = 2.0  # of a cell's place along the course, in units of the noise's
RIDGE = 0.1


def partial_correlations(values: Array, ordering: Ordering, weights: Array) -> Array:
    """Symmetric z scores (genes, genes) of the partial correlations between departures.

    A cell that is ahead in a regulator is ahead in its target, but only while the target is
    changing, so each gene weighs the cells by its own speed. Ordering the cells has used up their
    departures along the course, which would make genes that change together look opposed; a
    fixed variance in that direction is put back.
    """
    shares = ordering.weights[:, ordering.weights.any(axis=0)]
    ordering = replace(ordering, weights=shares)
    series = emulate(values, ordering)
    noise = series.noise.clip(1e-100)
    speed = series.at(ordering, np.gradient(series.curves, axis=2)) / noise
    along = speed / np.linalg.norm(speed, axis=1, keepdims=True).clip(1e-100)
    across = (values - series.at(ordering)) / noise
    across -= along * (along * across).sum(axis=1, keepdims=True)

    activity = np.abs(speed) + 1e-12
    cells = (weights @ activity) ** 2 / (weights @ activity**2)
    local = np.tile(weights[:, None] * activity / (weights @ activity), (2, 1))
    stacked = np.r_[across, np.sqrt(TIMING_VARIANCE) * along]
    nearness = np.abs((local * stacked).T @ stacked)
    np.fill_diagonal(nearness, np.inf)
    scores = np.zeros_like(nearness)
    for gene, partners in enumerate(np.argsort(-nearness, kind="stable")[:, : PARTNERS + 1]):
        part = stacked[:, partners]
        precision = np.linalg.inv((part.T * local[:, gene]) @ part + RIDGE * np.eye(len(partners)))
        partial = -precision[0] / np.sqrt(precision[0, 0] * precision.diagonal())
        scores[gene, partners[1:]] = partial[1:] * np.sqrt(cells[gene])
    return np.asarray(scores + scores.T) / 2
