"""Calibrating the edges into one gene, by simulating it on its regulators' paths."""

from __future__ import annotations

import math
from typing import NamedTuple

import networkx as nx
import numpy as np

from wasabi.arrays import Array, Floats
from wasabi.data.cells import STIMULUS
from wasabi.estimation.optimiser import minimise
from wasabi.inference.marginal.networks import GeneFit, ancestry, build
from wasabi.inference.marginal.schedule import Option
from wasabi.model.clock import Clock
from wasabi.model.distance import Marginals, mean_of_worst
from wasabi.model.measurement import Instrument
from wasabi.model.network import hill
from wasabi.model.stepper import Stepper
from wasabi.model.streams import stream_key

CELLS = 512
_THETAS = (0.6, 1.3, 2.5, 4.0, 6.0, 10.0)  # sizes from which the walk may start
_LOOP_THETAS = (0.7, 2.0, 4.0)
_SHIFTS = (0.0, -0.4, 0.4, -1.2, 1.2, 2.5)
_THETA_RANGE, _SHIFT_RANGE = (math.log(0.05), math.log(14.0)), (-8.0, 8.0)
_STEP = 0.25  # in log theta, and in the shift of log beta


class FitInputs(NamedTuple):
    """What all calibrations of a search share.

    `base` is the network without edges, and `proteins` the mean of each protein over the clock's
    times that the observed mRNA implies.
    """

    base: nx.DiGraph
    proteins: dict[str, Array]
    marginals: Marginals
    clock: Clock
    seed: int


class Calibration(NamedTuple):
    """Add the edges of `option` to `gene`, below the fitted genes of `ancestry`."""

    gene: str
    end: float
    option: Option
    ancestry: tuple[tuple[str, GeneFit], ...]


Calibrated = tuple[float, list[float], float, float]
"""What a worker sends back: the fit distance, the thetas (old edges first) and the two betas."""


def fitted(task: Calibration, found: Calibrated) -> GeneFit:
    """The outcome of a calibration, with its regulators' names."""
    distance, thetas, beta_on, beta_off = found
    old = dict(task.ancestry).get(task.gene)
    names = [name for name, _ in (*(old.thetas if old else ()), *task.option)]
    return GeneFit(tuple(zip(names, thetas, strict=True)), beta_on, beta_off, task.end, distance)


def seconds_per_task(clock: Clock) -> float:
    """A rough CPU time of `calibrate`."""
    return 35 * (2e-4 + 1e-9 * CELLS * clock.steps)


def calibrate(inputs: FitInputs, task: Calibration) -> Calibrated:
    """Fit the gene to the samples up to `task.end`."""
    trial = _Trial(inputs, task)

    def cost(point: Array) -> float:
        trial.tune(point)
        return trial.distance()

    sizes = min((np.array([*guess, 0.0]) for guess in trial.guesses()), key=cost)[:-1]
    best, least = minimise(
        cost,
        [[*sizes, shift] for shift in _SHIFTS],
        tuple(np.array([_THETA_RANGE] * len(sizes) + [_SHIFT_RANGE]).T),
        step=_STEP,
        rounds=len(sizes) + 1,
        # One seed for all of a gene's options, so that chance favours none of them.
        seed=stream_key(inputs.seed, task.gene, "walk"),
    )
    return least, *trial.tune(best)


class _Trial:
    """A gene, with any genes in a loop with it, ready to be simulated for one theta after another.

    A point holds the log size of each theta, and then a shift of the resting level (log odds).
    """

    def __init__(self, inputs: FitInputs, task: Calibration) -> None:
        self._gene, self._marginals, self._option = task.gene, inputs.marginals, task.option
        self._node, clock = inputs.base.nodes[task.gene], inputs.clock
        fits = dict(task.ancestry)
        self._old = fits[task.gene].thetas if task.gene in fits else ()
        thetas = (*self._old, *task.option)
        self._regulators = [name for name, _ in thetas]
        self._signs = np.sign([theta for _, theta in thetas])

        network = build(inputs.base, fits | {task.gene: GeneFit(thetas, 1.0, 1.0, task.end)})
        loop = nx.ancestors(network, task.gene) & nx.descendants(network, task.gene)
        self._stepper = Stepper(network, clock, inputs.seed, [task.gene, *sorted(loop)])
        times = inputs.marginals.times
        self._stops = clock.index(times)
        self._judged = int(np.searchsorted(times, task.end, "right"))
        self._instrument = Instrument(network, [task.gene], times, CELLS, inputs.seed)

        sources = [name for name in self._regulators if name != STIMULUS]
        needed = sorted({*sources, *self._stepper.inputs})
        proteins = _protein_paths(build(inputs.base, fits, needed), needed, inputs)
        self._inputs = proteins[[needed.index(name) for name in self._stepper.inputs]]
        for name, paths in zip(self._stepper.inputs, self._inputs, strict=True):
            above = [fit.until for _, fit in ancestry(fits, [name])]
            _steer(paths, inputs.proteins[name], int(clock.index(min(above, default=np.inf))))
        self._at_rest = {
            name: (proteins[needed.index(name), clock.index(0.0)], network.edges[name, task.gene])
            for name in sources
        }

    def guesses(self) -> list[list[float]]:
        old = [math.log(abs(theta)) for _, theta in self._old]
        new: list[list[float]] = [[]]
        for name, _ in self._option:
            sizes = _LOOP_THETAS if name == self._gene else _THETAS[:: len(self._option)]
            new = [[*guess, math.log(size)] for guess in new for size in sizes]
        return [[*old, *guess] for guess in new]

    def tune(self, point: Array) -> tuple[list[float], float, float]:
        """Set the thetas of a point, with betas that keep the gene at rest; return all three."""
        sizes = np.exp(point[:-1])
        thetas = dict(zip(self._regulators, (self._signs * sizes).tolist(), strict=True))
        beta_on, beta_off = self._balance(thetas)
        shift = math.exp(point[-1])
        self._stepper.retune(self._gene, thetas, beta_on * shift, beta_off / shift)
        return list(thetas.values()), beta_on * shift, beta_off / shift

    def distance(self) -> float:
        """The gene's fit distance with the present parameters."""
        mrna = self._stepper.run(
            self._stepper.initial_state(CELLS),
            stop=self._stops[self._judged - 1],
            inputs=self._inputs,
            mrna_at=self._stops,
        ).mrna
        measured = self._instrument.measure(mrna[:1])
        distances = self._marginals.distances(measured, [self._gene])
        return float(mean_of_worst(distances[0, : self._judged]))

    def _balance(self, thetas: dict[str, float]) -> tuple[float, float]:
        """The betas that offset the regulators before the stimulus."""
        node = self._node
        if not self._at_rest:
            return node["beta_on"], node["beta_off"]
        factors = np.ones((2, CELLS))
        for name, (protein, edge) in self._at_rest.items():
            for row, sign in enumerate((1, -1)):
                factors[row] *= hill(protein, sign * thetas[name], edge["threshold"], edge["gamma"])
        return balanced_betas(node, factors)


def balanced_betas(node: dict[str, float], factors: Array) -> tuple[float, float]:
    """The betas at which cells with Hill `factors` (on and off, cells) are as active as `node`."""
    low, high, beta = (
        np.array([[node[on]], [node[off]]])
        for on, off in (("kon_min", "koff_min"), ("kon_max", "koff_max"), ("beta_on", "beta_off"))
    )

    def log_activity(drive: Array) -> float:
        kon, koff = (low + high * drive) / (1 + drive)
        return math.log((kon / (kon + koff)).sum() / len(kon))

    wanted = log_activity(beta)
    beta = beta / np.exp(np.log(factors).mean(axis=1, keepdims=True))
    # That suits the typical cell. Cells differ, so secant steps then set the mean of them all.
    slope, error = 1.0, log_activity(beta * factors) - wanted
    for _ in range(4):
        if abs(error) < 0.01:
            break
        move = min(max(-error / slope, -3.0), 3.0)
        beta = beta * np.exp([[move], [-move]])
        before, error = error, log_activity(beta * factors) - wanted
        slope = max((error - before) / move, 0.05)
    return float(beta[0, 0]), float(beta[1, 0])


def _steer(paths: Floats, expected: Array, start: int) -> None:
    """From step `start` on, scale a protein's paths (steps + 1, cells) to follow `expected`.

    Its later waves have no cause yet, but a target must be calibrated against them all the same.
    """
    if start < len(paths) - 1:
        ratio = (expected[start:] + 1e-9) / (paths[start:].mean(axis=1) + 1e-9)
        paths[start:] *= (ratio / ratio[0]).astype(np.float32)[:, None]


def _protein_paths(network: nx.DiGraph, genes: list[str], inputs: FitInputs) -> Floats:
    """The proteins (genes, steps + 1, cells) of some genes of a network."""
    steps = inputs.clock.steps
    if not genes:
        return np.empty((0, steps + 1, CELLS), np.float32)
    stepper = Stepper(network, inputs.clock, inputs.seed)
    paths = stepper.run(stepper.initial_state(CELLS), protein_at=np.arange(steps + 1))
    return paths.protein[[stepper.genes.index(gene) for gene in genes]]
