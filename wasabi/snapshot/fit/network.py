"""The whole-network fit, which averages over each cell's time and branch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wasabi.arrays import Array
from wasabi.parallel.cancellation import check_cancelled
from wasabi.snapshot.fit.emulators import TIMES, PseudoSeries
from wasabi.snapshot.fit.likelihoods import LatentCells, Model, PosteriorMode, network_posterior
from wasabi.snapshot.fit.priors import ParameterName, Priors
from wasabi.snapshot.fit.residuals import Residuals
from wasabi.snapshot.logic import Structure
from wasabi.snapshot.ordering.times import Ordering
from wasabi.snapshot.tasks import Runner

MOST_CELLS = 1000
PINNED = 0.08  # how far a cell may move from its pseudotime, as a share of the duration
# Biases to start from, per unit of a branch's lead over the others at its end.
LEANS = (0.07, 0.16)
ANNEALED = 20
VARYING_NOISE = 10.0  # nats for each gene and branch
LEAST_DISPERSION = 1.5  # cells have noise of their own on the way, which an ODE lacks


@dataclass(frozen=True, eq=False)
class NetworkFitter:
    """Fits structures to the same cells, first `pinned` near their pseudotime and then `free`.

    Near a switch, a small change of the parameters sends a branch to another fate, from where
    the free likelihood has no slope back. Pinned cells pull each branch to its own fate.
    """

    pinned: LatentCells
    free: LatentCells
    priors: Priors
    lead: Array
    dispersion: float = 1.0

    @classmethod
    def of(
        cls, values: Array, ordering: Ordering, series: PseudoSeries, priors: Priors, seed: int = 0
    ) -> Self:
        """For at most 1,000 cells, on a grid so fine that its steps are about twice the noise."""
        rows = np.sort(np.random.default_rng(seed).permutation(len(values))[:MOST_CELLS])
        values, ordering = values[rows], ordering.take(rows)
        stride = np.linalg.norm(np.diff(series.curves) / series.noise[:, None, None], axis=0)
        times = int(np.clip(np.quantile(stride, 0.95) * (TIMES - 1) / 2.2, 50, 240)) + 1
        reach = PINNED / 2 if ordering.time_given else 1
        return cls(
            LatentCells.around(values, ordering, times, min(PINNED, reach), False),
            LatentCells.around(values, ordering, times, reach, not ordering.branches_given),
            priors,
            series.lead,
        )

    @property
    def branched(self) -> bool:
        """Whether there are several fates."""
        return self.lead.shape[1] > 1

    @property
    def seconds(self) -> float:
        """Roughly what one fit costs."""
        return 12 * self.free.seconds * (4 + self.free.values.shape[1])

    def fit(
        self, structure: Structure, starts: Sequence[Mapping[ParameterName, float]], pin: bool
    ) -> PosteriorMode:
        """The best mode found from `starts`."""
        check_cancelled()
        posterior = network_posterior(structure, self.free, self.priors, self.dispersion)
        points = np.array([posterior.free(start) for start in starts])
        # At first the cells count for little, so that the priors keep the curves smooth.
        for dispersion in (ANNEALED * self.dispersion, self.dispersion) if pin else ():
            pinned = network_posterior(structure, self.pinned, self.priors, dispersion)
            pinned.kernel.maximise(points, 20, 0.45 / dispersion)
        return posterior.fit(points)

    def thinned(self) -> Self:
        """Fewer cells that each count for more: as much information, where the misfit is large."""
        step = int(np.clip(self.dispersion // 3, 1, 4))
        pinned, free = self.pinned.thinned(step), self.free.thinned(step)
        return replace(self, pinned=pinned, free=free, dispersion=self.dispersion / step)

    def model(self, structure: Structure, fit: PosteriorMode) -> Model:
        """A fit, with all that it was made from."""
        return Model(structure, self.free, self.priors, self.dispersion, fit)

    def fresh_starts(self, logs: Mapping[ParameterName, float]) -> list[dict[ParameterName, float]]:
        """`logs`, and the priors, with biases that lean each branch towards its fate."""
        if not self.branched:
            return [{}]
        leads = {
            ParameterName("bias", g, b): float(lead) for (g, b), lead in np.ndenumerate(self.lead)
        }
        biases = [{key: lean * lead for key, lead in leads.items()} for lean in LEANS]
        return [*({**logs, **bias} for bias in biases), biases[-1]]

    def settle(
        self, structure: Structure, logs: Mapping[ParameterName, float], run: Runner
    ) -> Model:
        """Fit from `logs` as they are, and from fresh starts."""
        starts = [dict(logs), *self.fresh_starts(logs)]
        tasks = [(structure, [starts[0]], False), *((structure, [s], True) for s in starts)]
        return max(self.fit_all(tasks, run), key=lambda model: model.fit["log_evidence"])

    def fit_all(
        self, tasks: list[tuple[Structure, list[dict[ParameterName, float]], bool]], run: Runner
    ) -> list[Model]:
        """`fit` for each task."""
        seconds = self.seconds * len(tasks)
        fits = run.map(_fit, self, tasks, label="fitting networks", seconds=seconds, threads=True)
        return [self.model(task[0], fit) for task, fit in zip(tasks, fits, strict=True)]


def _fit(
    fitter: NetworkFitter, task: tuple[Structure, list[dict[ParameterName, float]], bool]
) -> PosteriorMode:
    return fitter.fit(*task)


def calibrate(
    fitter: NetworkFitter, structure: Structure, logs: Mapping[ParameterName, float], run: Runner
) -> tuple[NetworkFitter, Model]:
    """Fit a structure from its genes' own fits; returns too a fitter with the noise it found.

    The noise may vary along the branches, as that of counts does, if this clearly fits better.
    """
    model = fitter.settle(structure, logs, run)
    variance = Residuals.of(model).variance()
    varied = replace(
        fitter,
        pinned=replace(fitter.pinned, variance=variance),
        free=replace(fitter.free, variance=variance),
    )
    (other,) = varied.fit_all([(structure, [model.logs], False)], run)
    gain = other.fit["log_likelihood"] - model.fit["log_likelihood"]
    if gain > VARYING_NOISE * fitter.lead.size:
        fitter, model = varied, other
    return update_dispersion(fitter, model, run)


def update_dispersion(
    fitter: NetworkFitter, model: Model, run: Runner
) -> tuple[NetworkFitter, Model]:
    """Count the cells for as little as the model's dispersion warrants, and refit."""
    fitter = replace(fitter, dispersion=max(LEAST_DISPERSION, Residuals.of(model).dispersion()))
    return fitter, fitter.fit_all([(model.structure, [model.logs], False)], run)[0]
