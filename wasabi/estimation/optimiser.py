"""Minimising a cost with spotpy, which no other module imports."""

import math
import random
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wasabi.arrays import Array

_ROUND = 10  # spotpy's walk makes one evaluation in ten at its start, and needs at least one
_NARROWING = 0.6
_LOCK = threading.Lock()


def minimise(
    cost: Callable[[Array], float],
    guesses: Sequence[ArrayLike],
    bounds: tuple[ArrayLike, ArrayLike],
    *,
    step: ArrayLike,
    rounds: int,
    seed: int,
) -> tuple[Array, float]:
    """The best point found and its cost, by spotpy's `mle`: a greedy random walk.

    It starts from the best of `guesses`. Each round takes nine normal steps, of sd `step` at first
    and shorter in later rounds.
    """
    from spotpy.algorithms import mle
    from spotpy.parameter import generate

    points = [np.clip(np.array(guess, float), *bounds) for guess in guesses]
    table = np.zeros(len(points[0]), generate([]).dtype)
    table["name"] = [f"p{number}" for number in range(len(table))]
    table["minbound"], table["maxbound"] = bounds
    setup = _Setup(cost, table, points[0])
    for point in points:
        setup.visit(point)
    with _contained():
        # An infinite threshold keeps the sampler from filling a database.
        sampler = mle(setup, dbinit=False, save_threshold=np.inf, random_state=seed % 2**32)
        for number in range(rounds):
            table["step"] = np.multiply(step, _NARROWING ** min(number, 4 * number / rounds))
            sampler.sample(_ROUND)
    return setup.best, setup.least


@dataclass
class _Setup:
    """What spotpy asks of a model. Its parameters are a table, as its own objects take 5 ms."""

    cost: Callable[[Array], float]
    table: NDArray[np.void]
    best: Array
    least: float = math.inf

    def visit(self, point: Array) -> float:
        if self.least < math.inf and (point == self.best).all():
            return self.least
        value = self.cost(point)
        if math.isnan(value):  # which spotpy would pass over in silence
            raise FloatingPointError(f"the cost is NaN at {point}")
        if value < self.least:
            self.best, self.least = point, value
        return value

    def parameters(self) -> NDArray[np.void]:
        self.table["random"] = self.best
        return self.table

    def simulation(self, point: Iterable[float]) -> float:
        return self.visit(np.array(list(point)))

    def evaluation(self) -> None:
        return None

    def objectivefunction(self, simulation: float, evaluation: None, params: object) -> float:
        return -simulation


@contextmanager
def _contained() -> Iterator[None]:
    """Undo what spotpy does to the process: it prints, and reseeds both global generators."""
    caller = threading.get_ident()

    def print_for_others(*words: object) -> None:
        if threading.get_ident() != caller:
            print(*words)

    # Redirecting sys.stdout would swallow what other threads print.
    modules = [vars(sys.modules[f"spotpy.algorithms.{name}"]) for name in ("mle", "_algorithm")]
    with _LOCK:
        states = random.getstate(), np.random.get_state()  # noqa: NPY002
        for names in modules:
            names["print"] = print_for_others
        try:
            yield
        finally:
            for names in modules:
                del names["print"]
            random.setstate(states[0])
            np.random.set_state(states[1])  # noqa: NPY002
