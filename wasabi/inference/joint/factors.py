"""Hidden factors: what makes genes correlate beyond what the network predicts."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.hyperpriors import Hyperparameters
from wasabi.inference.joint.likelihood import Particles

_MOST_FACTORS = 12
_EDGE_MARGIN = 1.15  # on the largest eigenvalue that noise gives, for a finite number of genes
_CONFIRMED_Z = 4.0  # for a direction that the genes outside the panel proposed


class Correlations(NamedTuple):
    """Pooled over samples, as (genes, genes), with their sampling variance."""

    value: Array
    variance: Array


def predicted_correlations(particles: Particles) -> Correlations:
    """What the network predicts of `Observations.correlation`."""
    context, observed = particles.context, particles.context.observed
    sample = context.sample_of.T[:, context.arm_of_particle]
    count = np.diff(context.first_particle)[context.arm_of_particle]
    weight = np.where(sample >= 0, observed.samples.cells[sample] / count, 0).astype(np.float32)
    weighted = particles.signals * observed.exposure[:, sample] * np.sqrt(weight)
    weighted = weighted.reshape(context.genes, -1)
    weighted *= np.float32(np.exp(particles.hyper.priors["coupling"].mean / 2))
    squares = weighted**2
    return Correlations(
        weighted @ weighted.T / observed.information, squares @ squares.T / observed.information**2
    )


def learn_factors(
    hyper: Hyperparameters, context: Context, predictions: list[Correlations]
) -> Hyperparameters:
    """Factors for the correlations that the network leaves unexplained, and the sd of the rest."""
    observed, genes = context.observed, context.genes
    if genes < 3:
        return hyper
    predicted, variance = np.mean(predictions, axis=0)
    variance = 1 / observed.information + variance / len(predictions)
    typical = float(np.median(variance))
    # Pairs that are seen in few cells are scaled down, so that all have the same noise.
    excess = (observed.correlation - predicted) * np.minimum(np.sqrt(typical / variance), 1.5)
    np.fill_diagonal(excess, 0)
    loadings, noise = spiked_factors(excess, typical)
    rest = excess - loadings @ loadings.T
    np.fill_diagonal(rest, 0)
    # A direction that is given in advance needs far less to stand out than an eigenvector does.
    for direction in observed.background_directions.T:
        strength = direction @ rest @ direction
        if strength > _CONFIRMED_Z * np.sqrt(2 * noise) and loadings.shape[1] < _MOST_FACTORS:
            loadings = np.c_[loadings, direction * np.sqrt(strength)]
    largest = loadings[np.abs(loadings).argmax(axis=0), np.arange(loadings.shape[1])]
    return replace(hyper, loadings=loadings * np.sign(largest), pair_sd=(noise - typical) ** 0.5)


def programmes(correlation: Array, count: int) -> Array:
    """Loadings (genes, count) of the main ways in which genes covary, whatever causes them."""
    values, vectors = np.linalg.eigh(correlation - np.diag(correlation.diagonal()))
    found = vectors[:, -count:] * np.sqrt(np.maximum(values[-count:], 0))
    return np.asarray(found * np.where(found.max(axis=0) > -found.min(axis=0), 1, -1))


def spiked_factors(excess: Array, least_noise: float) -> tuple[Array, float]:
    """Loadings (genes, factors) of a symmetric matrix, and the variance of its other entries.

    The factors are the eigenvectors that stand out from the noise, which reaches up to
    c + edge for c = `least_noise` genes and edge = 2 sqrt(noise genes) (Marchenko and Pastur).
    A spike of strength s shows as s + c + edge^2 / 4 s, which is undone.
    """
    genes, count = len(excess), 0
    values, vectors = (each[..., ::-1] for each in np.linalg.eigh(excess))
    spikes = values - least_noise * genes

    def noise_beside(count: int) -> float:
        loadings = vectors[:, :count] * np.sqrt(np.maximum(values[:count], 0))
        rest = (excess - loadings @ loadings.T)[~np.eye(genes, dtype=bool)]
        return max(least_noise, float((rest**2).mean()) / (1 - count / genes) ** 2)

    while True:
        # An eigenvalue is tested against the noise that would be left without it.
        bound = _EDGE_MARGIN * 2 * np.sqrt(noise_beside(count + 1) * genes)
        if count == min(_MOST_FACTORS, genes // 3) or spikes[count] < bound:
            noise = noise_beside(count)
            edge = 2 * np.sqrt(noise * genes)
            strengths = (spikes[:count] + np.sqrt(np.maximum(spikes[:count] ** 2 - edge**2, 0))) / 2
            return vectors[:, :count] * np.sqrt(strengths), noise
        count += 1
