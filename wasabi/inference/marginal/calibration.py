"""Calibrating the edges into one gene, by simulating it on its regulators' paths."""

import math
from functools import cache
from itertools import product
from typing import NamedTuple

import networkx as nx
import numpy as np

from wasabi.arrays import Array, Floats
from wasabi.data.cells import STIMULUS
from wasabi.estimation.optimiser import minimise
from wasabi.inference.marginal.networks import Ancestry, GeneFit, ancestry, build
from wasabi.inference.marginal.schedule import Option
from wasabi.model.clock import Clock
from wasabi.model.distance import Marginals, mean_of_worst
from wasabi.model.measurement import Instrument
from wasabi.model.network import rate_at
from wasabi.model.stepper import Stepper
from wasabi.model.streams import stream_key

CELLS = 512
_THETAS = (0.6, 1.3, 2.5, 4.0, 6.0, 10.0)  # sizes from which the walk may start
_LOOP_THETAS = (0.7, 2.0, 4.0)
_SHIFTS = (0.0, -0.4, 0.4, -1.2, 1.2, 2.5)
_THETA_RANGE, _SHIFT_RANGE = (math.log(0.05), math.log(14.0)), (-8.0, 8.0)
_STEP = 0.25  # in log theta, and in the shift of log beta
_MEMORIES = 4.0  # of burn-in for a gene on its own, which leaves 2% of its start
_BALANCED_CELLS = 256
_ON_OFF = np.array([1.0, -1.0])[:, None, None]  # an edge moves the two rates in opposite ways
_MOVES = np.array([-8.0, -4, -2, -1, 0, 1, 2, 4, 8])
_MOVED = np.exp(_ON_OFF * _MOVES[:, None])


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


class Proposal(NamedTuple):
    """Add the edges of `option` to `gene`, below the fitted genes of `ancestry`.

    `like` holds the option's thetas in a similar network, from which a short walk will do.
    """

    gene: str
    end: float
    option: Option
    ancestry: Ancestry
    like: tuple[float, ...] = ()


Calibrated = tuple[tuple[tuple[str, float], ...], float, float, float, float]
"""The fields of a `GeneFit`, as a worker sends them back."""


def seconds_per_task(clock: Clock) -> float:
    """A rough CPU time of `calibrate`."""
    return 35 * (2e-4 + 1e-9 * CELLS * clock.steps)


def calibrate(inputs: FitInputs, task: Proposal) -> Calibrated:
    """Fit the gene to the samples up to `task.end`."""
    trial = _Trial(inputs, task)

    @cache
    def cost(*point: float) -> float:
        trial.tune(np.array(point))
        return trial.distance()

    sizes = min(trial.guesses(), key=lambda guess: cost(*guess, 0.0))
    best, least = minimise(
        lambda point: cost(*point),
        [[*sizes, shift] for shift in _SHIFTS],
        tuple(np.array([_THETA_RANGE] * len(sizes) + [_SHIFT_RANGE]).T),
        step=_STEP,
        rounds=len(sizes) + (not task.like),
        # One seed for all of a gene's options, so that chance favours none of them.
        seed=stream_key(inputs.seed, task.gene, "walk"),
    )
    thetas, beta_on, beta_off = trial.tune(best)
    return tuple(thetas.items()), beta_on, beta_off, task.end, least


class _Trial:
    """A gene, with any genes in a loop with it, ready to be simulated for one theta after another.

    A point holds the log size of each theta, and then a shift of the resting level (log odds).
    """

    def __init__(self, inputs: FitInputs, task: Proposal) -> None:
        self._gene, self._marginals, self._task = task.gene, inputs.marginals, task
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
            _scale_to_mean(
                paths, inputs.proteins[name], int(clock.index(min(above, default=np.inf)))
            )
        self._at_rest = {}  # how saturated each edge is in some cells, from 0 to 1
        for name in sources:
            edge, level = (
                network.edges[name, task.gene],
                proteins[needed.index(name), clock.index(0.0)],
            )
            power = (level[:_BALANCED_CELLS].astype(float) / edge["threshold"]) ** edge["gamma"]
            self._at_rest[name] = power / (1 + power)
        self._low, self._high, self._beta = (
            np.array([[[self._node[on]]], [[self._node[off]]]])
            for on, off in (
                ("kon_min", "koff_min"),
                ("kon_max", "koff_max"),
                ("beta_on", "beta_off"),
            )
        )
        self._resting = self._log_activity(self._beta)[0]
        # Unless its own protein acts on it, a gene forgets its start long before the burn-in ends.
        memory = max(1 / rate_at(self._node["d0"], times).min(), 1 / self._node["koff_min"])
        looped = loop or task.gene in sources
        self._start = 0 if looped else int(clock.index(min(times[0], 0) - _MEMORIES * memory))

    def guesses(self) -> list[list[float]]:
        old = [math.log(abs(theta)) for _, theta in self._old]
        if self._task.like:
            return [[*old, *(math.log(abs(theta)) for theta in self._task.like)]]
        option = self._task.option
        sizes = [_LOOP_THETAS if n == self._gene else _THETAS[:: len(option)] for n, _ in option]
        return [[*old, *map(math.log, new)] for new in product(*sizes)]

    def tune(self, point: Array) -> tuple[dict[str, float], float, float]:
        """Set the thetas of a point, with betas that keep the gene at rest; return all three."""
        sizes = (self._signs * np.exp(point[:-1])).tolist()
        thetas = dict(zip(self._regulators, sizes, strict=True))
        beta_on, beta_off = self._balanced_betas(thetas)
        shift = math.exp(point[-1])
        betas = beta_on * shift, beta_off / shift
        self._stepper.retune(self._gene, thetas, *betas)
        return thetas, *betas

    def distance(self) -> float:
        """The gene's fit distance with the present parameters."""
        mrna = self._stepper.run(
            self._stepper.initial_state(CELLS),
            start=self._start,
            stop=self._stops[self._judged - 1],
            inputs=self._inputs,
            mrna_at=self._stops,
        ).mrna
        measured = self._instrument.measure(mrna[:1])
        distances = self._marginals.distances(measured, [self._gene])
        return float(mean_of_worst(distances[0, : self._judged]))

    def _balanced_betas(self, thetas: dict[str, float]) -> tuple[float, float]:
        """The betas that keep the gene's mean before the stimulus, despite its regulators."""
        if not self._at_rest:
            return self._node["beta_on"], self._node["beta_off"]
        factors = np.ones((2, 1, _BALANCED_CELLS))
        for name, theta in thetas.items():
            if name != STIMULUS:
                factors *= 1 + np.expm1(theta * _ON_OFF) * self._at_rest[name]
        # That suits the typical cell. Cells differ, so the mean of them all is then set on a grid.
        beta = self._beta / np.exp(np.log(factors).sum(axis=2, keepdims=True) / _BALANCED_CELLS)
        activity = self._log_activity(beta * _MOVED * factors)
        move = math.exp(np.interp(self._resting, activity, _MOVES))
        return float(beta[0, 0, 0] * move), float(beta[1, 0, 0] / move)

    def _log_activity(self, drive: Array) -> Array:
        """Of the cells' mean promoter, from the drives (on and off, trials, cells) of its rates."""
        kon, koff = (self._low + self._high * drive) / (1 + drive)
        return np.log((kon / (kon + koff)).sum(axis=1) / drive.shape[2])


def _scale_to_mean(paths: Floats, expected: Array, start: int) -> None:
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
