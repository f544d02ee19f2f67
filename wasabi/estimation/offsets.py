"""What the known nuisances do to each value: depth, batches and covariates."""

from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array, weighted_squares
from wasabi.estimation.samples import Samples, group_totals

_ROUNDS = 3  # of fitting the samples' means and the batches' factors in turn
_WIDEST = 3.0  # log fold change
_COVARIATE_SD = 0.5  # prior of a log fold change per standard deviation of a covariate


class Offsets(NamedTuple):
    """`factors` (genes, cells) multiply the expected values.

    `library_sd` is the sd of the log factor by which one batch misreads one gene at one time. It
    is None without replicates to tell.
    """

    factors: Array
    library_sd: float | None


def fit_offsets(values: Array, samples: Samples, depth: Array, covariates: Array) -> Offsets:
    """A quasi-Poisson regression of `values` (genes, cells), with a free mean for each sample.

    Only differences within samples count, so no part of a response is taken for a nuisance.
    """
    factors, library_sd = np.broadcast_to(depth, values.shape), None
    if samples.batches.max() > 1:
        by_batch, library_sd = _batch_factors(values, samples, factors)
        factors = factors * by_batch
    if covariates.shape[1]:
        factors = factors * _covariate_factors(values, samples, factors, covariates)
    return Offsets(factors, library_sd)


def _expected(values: Array, samples: Samples, factors: Array) -> tuple[Array, Array]:
    """Each value's expectation, and each gene's variance over its mean (genes, 1)."""
    expected = (samples.total(values) / samples.total(factors))[:, samples.of_cell] * factors
    dispersion = ((values - expected) ** 2).sum(axis=1) / values.sum(axis=1)
    return expected, np.maximum(dispersion, 1e-9)[:, None]


def _batch_factors(values: Array, samples: Samples, depth: Array) -> tuple[Array, float]:
    """A batch's lasting factor, times one for each of its libraries that is shrunk toward 1."""
    batch = samples.batch_of_cell
    reads, read = np.unique(
        samples.library[samples.of_cell] * (batch.max() + 1) + batch, return_inverse=True
    )
    library, batch_of_read = np.divmod(reads, batch.max() + 1)
    seen, factors = group_totals(values, read), np.ones((len(values), len(reads)))
    repeats = np.bincount(batch_of_read)[batch_of_read]
    freedom = (1 - 1 / samples.batches[library]) * np.where(repeats > 1, 1 - 1 / repeats, 1)
    for _ in range(_ROUNDS):
        expected, dispersion = _expected(values, samples, depth * factors[:, read])
        due = group_totals(expected, read) / factors + 1e-9
        lasting = (group_totals(seen, batch_of_read) + dispersion) / (
            group_totals(due, batch_of_read) + dispersion
        )
        lasting = np.where(repeats > 1, lasting[:, batch_of_read], 1)
        off, noise = seen / (due * lasting) - 1, dispersion / (due * lasting)
        weight = (noise + np.median(noise)) ** -2 * (freedom > 0)
        variance = max(0.0, (weight * (off**2 - freedom * noise)).sum() / (weight * freedom).sum())
        factors = lasting * (1 + off * variance / (variance + noise))
        cells = np.bincount(read)
        factors /= (group_totals(factors * cells, library) / np.bincount(library, cells))[
            :, library
        ]
    return np.clip(factors, *np.exp([-_WIDEST, _WIDEST]))[:, read], float(np.log1p(variance) ** 0.5)


def _covariate_factors(values: Array, samples: Samples, known: Array, covariates: Array) -> Array:
    centred = covariates.T - samples.mean(covariates.T)[:, samples.of_cell]
    centred /= np.maximum(centred.std(axis=1, keepdims=True), 1e-12)
    count = len(centred)
    slopes, factors = np.zeros((len(values), count)), np.ones_like(values)
    for _ in range(_ROUNDS):
        expected, dispersion = _expected(values, samples, known * factors)
        gradient = (values - expected) @ centred.T / dispersion - slopes / _COVARIATE_SD**2
        curvature = weighted_squares(expected / dispersion, centred.T)
        curvature += np.eye(count) / _COVARIATE_SD**2
        slopes += np.linalg.solve(curvature, gradient[..., None])[..., 0]
        factors = np.exp(np.clip(slopes @ centred, -_WIDEST, _WIDEST))
        factors /= samples.mean(factors)[:, samples.of_cell]
    return factors
