"""Pseudo time series: cells binned along each branch, and Gaussian-process emulators of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from wasabi.arrays import Array, Indices
from wasabi.snapshot.ordering.times import Ordering

TIMES = 61
LENGTH_SCALES = (0.06, 0.12, 0.25, 0.5, 1.0)  # of the duration
SIGNAL_TO_NOISE = np.logspace(-2, 5, 15)  # ratios of variances


@dataclass(frozen=True, eq=False)
class PseudoSeries:
    """Every gene on an even grid of times from 0 to 1.

    Attributes
    ----------
    counts : (branches, times)
        Cells in each bin; a shared cell counts in part.
    means, curves : (genes, branches, times)
        Each bin's mean, and the emulator's.
    scatter : (genes,)
        The sum of squares about the bins' means.
    """

    counts: Array
    means: Array
    curves: Array
    scatter: Array

    @cached_property
    def noise(self) -> Array:
        """Each gene's standard deviation about its emulator."""
        between = (self.counts * (self.means - self.curves) ** 2).sum(axis=(1, 2))
        return np.sqrt((self.scatter + between) / self.counts.sum())

    @cached_property
    def scale(self) -> Array:
        """Each gene's highest level, and at least its noise."""
        return np.maximum(self.curves.max(axis=(1, 2)), self.noise)

    @cached_property
    def lead(self) -> Array:
        """(genes, branches): how far each branch ends above the others, as a share of `scale`."""
        ends = self.curves[:, :, -TIMES // 6 :].mean(axis=2) / self.scale[:, None]
        return ends - ends.mean(axis=1, keepdims=True)

    @cached_property
    def log_inputs(self) -> Array:
        """(branches, times, genes). A Hill function needs its input above zero."""
        floored = np.maximum(self.curves, 1e-3 * self.scale[:, None, None])
        return np.ascontiguousarray(np.log(floored).transpose(1, 2, 0))

    def at(self, ordering: Ordering, curves: Array | None = None) -> Array:
        """(cells, genes): the emulators, or other `curves`, where each cell is."""
        curves = self.curves if curves is None else curves
        return np.asarray(np.einsum("gbc,cb->cg", curves[:, :, _bins(ordering)], ordering.weights))

    def dispersion(self, gene: int, curves: Array, parameters: int) -> float:
        """How many times more `curves` (branches, times) miss stretches of cells than chance would.

        At least 1. Neighbouring residuals of an imperfect model agree, so the cells are worth
        this many times fewer independent observations.
        """
        stretches = np.arange(0, curves.shape[1] - 1, curves.shape[1] // 10)
        counts = np.add.reduceat(self.counts, stretches, axis=1)
        sums = np.add.reduceat(self.counts * (self.means[gene] - curves), stretches, axis=1)
        between = (sums**2 / np.maximum(counts, 1e-9)).sum()
        freedom = max((counts > 0).sum() - parameters / 2, 1)
        squares = self.scatter[gene] + (self.counts * (self.means[gene] - curves) ** 2).sum()
        return max(1.0, between / freedom / (squares / counts.sum()))


def _bins(ordering: Ordering) -> Indices:
    return np.rint(ordering.time * (TIMES - 1)).astype(int)


def emulate(values: Array, ordering: Ordering) -> PseudoSeries:
    """Bin `values` (cells, genes) along `ordering`, and fit an emulator per gene and branch."""
    bins = _bins(ordering)
    counts, means, curves = [], [], []
    scatter = np.zeros(values.shape[1])
    for weights in ordering.weights.T:
        gather = sparse.csr_array((weights, (bins, np.arange(len(bins)))), (TIMES, len(bins)))
        counts.append(gather.sum(axis=1))
        means.append(gather @ values / np.maximum(counts[-1], 1e-100)[:, None])
        own = weights @ (values - means[-1][bins]) ** 2
        curves.append(gaussian_process(counts[-1], means[-1], own))
        scatter += own
    by_gene = (np.ascontiguousarray(np.transpose(part, (2, 0, 1))) for part in (means, curves))
    # The floor keeps a likelihood finite where the data has no noise.
    scatter += 1e-6 * len(values) * values.var(axis=0)
    return PseudoSeries(np.array(counts), next(by_gene), next(by_gene), scatter)


def gaussian_process(counts: Array, means: Array, scatter: Array) -> Array:
    """Posterior means (times, genes) under a Matern 5/2 kernel, from binned observations.

    Each gene's length scale and variances maximise its marginal likelihood. All genes share the
    bins, so one eigendecomposition per length scale serves every gene and every variance.
    """
    centre = counts @ means / counts.sum()
    root = np.sqrt(counts)
    gaps = np.abs(np.subtract.outer(*[np.linspace(0, 1, len(counts))] * 2))
    best, curves = np.full(len(centre), -np.inf), np.zeros_like(means)
    for length in LENGTH_SCALES:
        r = np.sqrt(5) * gaps / length
        kernel = (1 + r + r**2 / 3) * np.exp(-r)
        eigenvalues, vectors = np.linalg.eigh(root[:, None] * kernel * root)
        projected = vectors.T @ (root[:, None] * (means - centre))
        variances = 1 + np.outer(SIGNAL_TO_NOISE, eigenvalues.clip(0))
        squares = scatter + (1 / variances) @ projected**2 + 1e-300
        fit = -counts.sum() * np.log(squares) - np.log(variances).sum(axis=1)[:, None]
        ratio = fit.argmax(axis=0)
        dual = vectors @ (projected * SIGNAL_TO_NOISE[ratio] / variances[ratio].T)
        better = fit.max(axis=0) > best
        curves[:, better] = ((kernel * root) @ dual)[:, better]
        best = np.maximum(best, fit.max(axis=0))
    return centre + curves


def on_grid(curves: Array) -> Array:
    """Curves (genes, branches, any times) on the emulators' times."""
    own, wanted = np.linspace(0, 1, curves.shape[2]), np.linspace(0, 1, TIMES)
    return np.apply_along_axis(lambda curve: np.interp(wanted, own, curve), 2, curves)
