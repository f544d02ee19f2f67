"""Predicting with a time course's networks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np

from wasabi.arrays import Array
from wasabi.data.cells import TimeCourse
from wasabi.data.units import Units
from wasabi.errors import InputError
from wasabi.model.condition import Condition
from wasabi.model.simulator import Simulator
from wasabi.prediction.ensemble import Ensemble


class CourseEnsemble(Ensemble):
    """Stochastic networks."""

    def solver(self, conditions: Sequence[Condition], times: Array, units: Units) -> Stochastic:
        return Stochastic(Simulator(self.networks, conditions, times), units)

    @property
    def sampling_times(self) -> Array:
        if self.result is None or not isinstance(self.result.data, TimeCourse):
            raise InputError("A bare network has no sampling times: give times=[...].")
        return self.result.data.sampling_times


@dataclass(frozen=True)
class Stochastic:
    """The `Solver` of stochastic networks."""

    simulator: Simulator
    units: Units

    def moments(
        self, network: nx.DiGraph, condition: Condition, genes: list[str], cells: int, seed: int
    ) -> Array:
        scaled = self.units.from_linear(self.values(network, condition, genes, cells, seed))
        return np.array([scaled.mean(axis=2), scaled.var(axis=2)])

    def values(
        self, network: nx.DiGraph, condition: Condition, genes: list[str], cells: int, seed: int
    ) -> Array:
        return self.simulator.measured(network, condition, cells, seed, genes=genes).astype(float)

    def sample(
        self, network: nx.DiGraph, condition: Condition, cells: int, seed: int
    ) -> TimeCourse:
        return self.simulator.sample(network, condition, cells, seed)
