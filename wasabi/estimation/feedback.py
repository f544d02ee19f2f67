"""The signature of self-activation in a gene's distributions.

With bursts of mean size b at the rate (k0 + k1 F x^m) / (1 + F x^m), in units of the decay rate,
the level x has the stationary density x^(k0 - 1) (1 + F x^m)^((k1 - k0) / m) exp(-x / b), up to a
factor. Without feedback that is a gamma density. Each time has its own F, or its own gamma shape.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import betainc, expit, ndtr, softmax

from wasabi.arrays import Array
from wasabi.estimation.promoter import Noise

_BINS, _GRID = 20, 64
_EXPONENTS = (2.0, 6.0)
_EVIDENCE = 5.5  # log likelihood ratio that three more parameters reach once in a hundred

# The log weights (times, grid) of some parameters, and the map from a gradient in the weights
# to the gradient in the parameters.
_Density = Callable[[Array], tuple[Array, Callable[[Array], Array]]]


def feedback_exponent(samples: Sequence[Array], noise: Noise) -> float | None:
    """The Hill exponent m of a gene's values at each time; None if they fit without feedback."""
    if len(np.unique(np.concatenate(samples))) < 4:
        return None
    gene, times = _Binned(samples, noise), len(samples)
    size = gene.variance_to_mean
    shapes = np.log(np.maximum(gene.means / size, 1e-3))
    plain, without = gene.fit(
        gene.gamma_density, np.r_[np.log(size), shapes], [(-9, 2)] + [(-9, 5)] * times
    )
    low, high = plain[1:].min(), plain[1:].max()
    # F x^m is 1 at about one burst, and lower where the gene is more active.
    switch = plain[0] - 1 - (plain[1:] - (low + high) / 2) / 2
    start = np.r_[plain[0] - 0.3, low - 0.5, high + 0.7, 3.0, switch]
    bounds = [(-9, 2), (-9, 5), (-5, 5), _EXPONENTS] + [(-15, 5)] * times
    best, with_feedback = gene.fit(gene.feedback_density, start, bounds)
    return float(round(best[3])) if with_feedback - without > _EVIDENCE else None


class _Binned:
    """Cells per time and bin, and the chance of each bin at each level of a logarithmic grid."""

    def __init__(self, samples: Sequence[Array], noise: Noise) -> None:
        values = np.concatenate(samples)
        top, least = values.max(), values[values > 0].min()
        least = max(least, 1e-4 * top)
        edges = np.geomspace(least, top, _BINS, endpoint=False)
        edges = np.unique(np.ceil(edges)) if noise.counted else edges
        bins = (np.searchsorted(edges, sample, "right") for sample in samples)
        self.counts = np.array([np.bincount(found, minlength=len(edges) + 1) for found in bins])
        # Levels are in units of the largest value.
        self.log_level = np.linspace(np.log(least / top / 20), np.log(2), _GRID)
        self.level, self.width = np.exp(self.log_level), self.log_level[1] - self.log_level[0]
        self.means = np.array([sample.mean() / top for sample in samples])
        self.variance_to_mean = sum(sample.var() / top**2 for sample in samples) / self.means.sum()
        self.variance_to_mean = max(self.variance_to_mean, 1e-3)
        sd, mrna = max(noise.sd, self.width / 2), top * self.level[:, None]
        if noise.counted:
            shape = 1 / np.expm1(sd**2)
            below = betainc(shape, edges, shape / (shape + mrna))
        else:
            below = ndtr(np.log(edges / mrna) / sd + sd / 2)
        self.chances = np.diff(below, prepend=0, append=1) + 1e-9

    def fit(
        self, density: _Density, start: Array, bounds: Sequence[tuple[float, float]]
    ) -> tuple[Array, float]:
        """The most likely parameters of a density, and their log likelihood."""
        cells = self.counts.sum()

        def loss(point: Array) -> tuple[float, Array]:
            weights, pull_back = density(point)
            mass = softmax(weights, axis=1)
            expected = mass @ self.chances
            posterior = mass * ((self.counts / expected) @ self.chances.T)
            gradient = pull_back(posterior - mass * self.counts.sum(axis=1, keepdims=True))
            return -(self.counts * np.log(expected)).sum() / cells, -gradient / cells

        options = {"maxiter": 150, "ftol": 1e-7}
        found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return found.x, -found.fun * cells

    def gamma_density(self, point: Array) -> tuple[Array, Callable[[Array], Array]]:
        """`point` is log b, then the log shape at each time."""
        decay, shapes = self.level / np.exp(point[0]), np.exp(point[1:, None])
        weights = shapes * self.log_level - decay
        # The first level stands for all below it, whose density is a power.
        weights[:, :1] -= np.log(shapes * self.width)

        def pull_back(gradient: Array) -> Array:
            by_shape = shapes[:, 0] * (gradient @ self.log_level) - gradient[:, 0]
            return np.concatenate([[(gradient @ decay).sum()], by_shape])

        return weights, pull_back

    def feedback_density(self, point: Array) -> tuple[Array, Callable[[Array], Array]]:
        """`point` is log b, log k0, log(k1 - k0), m, then -log(F) / m at each time."""
        basal, basal_pull_back = self.gamma_density(point[:2])
        gain, m = np.exp(point[2]), point[3]
        above = self.log_level - point[4:, None]
        lift, active = gain / m * np.logaddexp(0, m * above), gain * expit(m * above)

        def pull_back(gradient: Array) -> Array:
            shared = [(gradient * lift).sum(), (gradient * (active * above - lift)).sum() / m]
            by_basal = basal_pull_back(gradient.sum(axis=0, keepdims=True))
            return np.concatenate([by_basal, shared, -(gradient * active).sum(axis=1)])

        return basal + lift, pull_back
