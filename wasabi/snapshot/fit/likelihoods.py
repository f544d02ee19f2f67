"""The two likelihoods, each with its priors: genes on emulated inputs, and the whole network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from wasabi._kernels import ode
from wasabi.arrays import Array, Indices
from wasabi.snapshot.fit.emulators import PseudoSeries
from wasabi.snapshot.fit.priors import ParameterName, Priors, kinetic_keys
from wasabi.snapshot.logic import Structure, wiring
from wasabi.snapshot.ordering.times import Ordering


class PosteriorMode(TypedDict):
    """A posterior mode. `logs` follows the posterior's keys; `size` counts free parameters.

    `log_evidence` is Laplace's approximation, with the likelihood raised to the posterior's power.
    """

    logs: Array
    log_likelihood: float
    log_evidence: float
    size: int


class Posterior:
    """A posterior over the logarithms of the free parameters."""

    def __init__(
        self, kind: Any, keys: list[ParameterName], priors: Priors, power: float, *data: object
    ) -> None:
        self.keys, self.power = keys, power
        self.slots = np.array(priors.slots(keys), np.intc)
        self.centre, self.precision = priors.gaussian(keys, self.slots.tolist())
        self.kernel = kind(self.slots, self.centre, self.precision, power, *data)

    @property
    def log_prior_constant(self) -> float:
        """What the kernel's log posterior lacks."""
        return np.linalg.slogdet(self.precision / (2 * np.pi))[1] / 2

    def free(self, logs: Array | Mapping[ParameterName, float]) -> Array:
        """The free parameters. Tied ones take their mean, and missing ones their prior's."""
        if isinstance(logs, Mapping):
            defaults = zip(self.keys, self.centre[self.slots], strict=True)
            logs = np.array([logs.get(key, default) for key, default in defaults])
        return np.bincount(self.slots, logs) / np.bincount(self.slots)

    def fit(
        self, starts: Sequence[Array] | Array, iterations: int = 60, scout: int = 8
    ) -> PosteriorMode:
        """Climb a few steps from each start, then from the best of them to the top."""
        points = np.array(starts, ndmin=2)
        if len(points) > 1:
            points = points[[self.kernel.maximise(points, scout, 0.1).argmax()]]
        self.kernel.maximise(points, iterations, 0.02)
        log_likelihood, height, _, information = self.kernel.evaluate(points[0])
        occam = self.log_prior_constant - np.linalg.slogdet(information / (2 * np.pi))[1] / 2
        return PosteriorMode(
            logs=points[0, self.slots],
            log_likelihood=log_likelihood,
            log_evidence=float(height + occam) if np.isfinite(height + occam) else -1e300,
            size=len(self.centre),
        )

    def covariance(self, *points: Array) -> Array:
        """Of the free parameters, from the mean curvature at `points`, such as the mode."""
        # The prior alone gives every direction this much; less is rounding beside a thin one.
        least = np.linalg.eigvalsh(self.precision)[0]
        mean = np.mean([self.kernel.evaluate(point)[3] for point in points], axis=0)
        information, directions = np.linalg.eigh(mean)
        return directions / information.clip(least, 1e11 * least) @ directions.T

    def curves(self, logs: Array) -> Array:
        """The solution, (genes, branches, times)."""
        return self.kernel.curves(self.free(logs))


def gene_posterior(
    structure: Structure, series: PseudoSeries, priors: Priors, dispersion: float = 1.0
) -> Posterior:
    """These genes on emulated inputs, over all branches; the cells count 1 / `dispersion`."""
    targets = [target for target, _ in structure]
    return Posterior(
        ode.GenePosterior,
        kinetic_keys(structure),
        priors,
        1 / dispersion,
        wiring([logic for _, logic in structure]),
        np.array(targets, np.intc),
        priors.duration / (series.counts.shape[1] - 1),
        series.log_inputs,
        series.means[targets],
        series.counts,
        series.scatter[targets],
    )


@dataclass(frozen=True, eq=False)
class LatentCells:
    """Cells whose time and branch the whole-network fit averages over.

    `values` is (cells, genes) and `weights` (branches, times). `windows` (cells, branches, 2)
    holds the first time that a cell may have on a branch, and the one after its last.
    `variance` (genes, branches * times) multiplies each gene's noise variance. The core is
    fastest with similar cells side by side, as in `order`.
    """

    values: Array
    weights: Array
    windows: NDArray[np.intc]
    variance: Array
    order: Indices

    @property
    def seconds(self) -> float:
        """Roughly what one likelihood costs."""
        cells, genes = self.values.shape
        return self.weights.size * genes * (40 + cells / 12) / 1e9

    def thinned(self, step: int) -> Self:
        """One cell in every `step`, evenly along the branches."""
        rows = self.order[::step]
        values, windows = self.values[rows], self.windows[rows]
        return replace(self, values=values, windows=windows, order=np.arange(len(rows)))

    @classmethod
    def around(
        cls, values: Array, ordering: Ordering, times: int, reach: float, any_branch: bool
    ) -> Self:
        """Let each cell move by `reach`, a share of the duration, from its place in `ordering`."""
        along = np.r_[0.5, np.ones(times - 2), 0.5] / (times - 1)
        ends = np.rint((ordering.time[:, None] + [-reach, reach]) * (times - 1)) + np.array([0, 1])
        allowed = (ordering.weights > 0) | any_branch
        windows = ends.clip(0, times)[:, None] * allowed[:, :, None]
        weights = np.outer(ordering.weights.mean(axis=0), along)
        variance = np.ones((values.shape[1], weights.size))
        order = np.lexsort([ordering.time, ordering.weights.argmax(axis=1)])
        return cls(values, weights, windows.astype(np.intc), variance, order)


def network_keys(structure: Structure, branches: int) -> list[ParameterName]:
    """The kinetic parameters, each gene's noise, and each branch's bias on each gene."""
    genes = range(len(structure))
    biases = [ParameterName("bias", g, b) for b in range(branches) for g in genes if branches > 1]
    return [*kinetic_keys(structure), *(ParameterName("noise", g) for g in genes), *biases]


def network_posterior(
    structure: Structure, sample: LatentCells, priors: Priors, dispersion: float = 1.0
) -> Posterior:
    """All genes integrated together; the cells count 1 / `dispersion`."""
    branches, times = sample.weights.shape
    return Posterior(
        ode.NetworkPosterior,
        network_keys(structure, branches),
        priors,
        1 / dispersion,
        wiring([logic for _, logic in structure]),
        priors.duration / (times - 1),
        sample.values[sample.order],
        np.log(sample.weights).ravel() - np.log(sample.variance).sum(axis=0) / 2,
        1 / sample.variance,
        sample.windows[sample.order],
    )


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted structure: the whole network on `LatentCells`, or genes on a `PseudoSeries`.

    Unlike its posterior, it can be sent to workers and shared between threads.
    """

    structure: Structure
    cells: LatentCells | PseudoSeries
    priors: Priors
    dispersion: float
    fit: PosteriorMode

    def posterior(self) -> Posterior:
        """Its posterior."""
        if isinstance(self.cells, LatentCells):
            return network_posterior(self.structure, self.cells, self.priors, self.dispersion)
        return gene_posterior(self.structure, self.cells, self.priors, self.dispersion)

    @property
    def observations(self) -> float:
        """How many independent cells it was in effect fitted to."""
        cells = self.cells
        return (
            len(cells.values) if isinstance(cells, LatentCells) else cells.counts.sum()
        ) / self.dispersion

    def memberships(self) -> Array:
        """Under a whole network, each cell's posterior over (cells, branches, times)."""
        assert isinstance(self.cells, LatentCells)
        posterior = self.posterior()
        return posterior.kernel.memberships(posterior.free(self.fit["logs"]))[
            self.cells.order.argsort()
        ]

    @property
    def logs(self) -> dict[ParameterName, float]:
        """The logarithm of each parameter at the mode."""
        keys = (
            network_keys(self.structure, len(self.cells.weights))
            if isinstance(self.cells, LatentCells)
            else kinetic_keys(self.structure)
        )
        return dict(zip(keys, self.fit["logs"].tolist(), strict=True))

    @property
    def gradient_seconds(self) -> float:
        """Roughly what the likelihood costs with its gradient."""
        return 1.6 * self.seconds

    @property
    def seconds(self) -> float:
        """Roughly what one likelihood costs. Budgets use this, not a clock, to be repeatable."""
        if isinstance(self.cells, LatentCells):
            return self.cells.seconds
        return 2e-8 * len(self.structure) * self.cells.counts.size
