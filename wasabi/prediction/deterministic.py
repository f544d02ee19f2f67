"""Predicting with a snapshot's networks, whose cells differ only by branch and noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wasabi.arrays import Array
from wasabi.data.cells import TimeCourse
from wasabi.data.units import Units
from wasabi.errors import InputError
from wasabi.model.condition import BEFORE, Condition
from wasabi.model.editing import with_parameters
from wasabi.model.network import part_above
from wasabi.prediction.ensemble import Ensemble
from wasabi.snapshot.graphs import simulate
from wasabi.snapshot.measurement import measure, noise_variance, to_levels, to_values
from wasabi.snapshot.result import SnapshotResult

_COMMITTED = 0.75  # the chance of being on one branch, from which a cell has that fate
_POSTERIOR_DRAWS = 20
_STEPS = 10  # between the times that are read by default
_COARSER = 10  # than the steps of `simulate`; the error stays far below a fit's


@dataclass(frozen=True, kw_only=True)
class _Levels(Units):
    """The scale of a network's state, which for Ct values is logarithmic."""

    network: nx.DiGraph

    def from_linear(self, linear: ArrayLike) -> Array:
        return to_levels(self.network, np.asarray(linear, float))


class SnapshotEnsemble(Ensemble):
    """Networks of differential equations."""

    result: SnapshotResult | None

    def solver(self, conditions: Sequence[Condition], times: Array, units: Units) -> Deterministic:
        if times[0] < 0:
            raise InputError("A snapshot's process starts at time 0: give no earlier time.")
        return Deterministic(times, units)

    @property
    def sampling_times(self) -> Array:
        duration = self.networks[0].graph["duration"]
        return np.r_[np.arange(_STEPS) * duration / _STEPS, duration]

    @property
    def modelled_units(self) -> Units:
        return _Levels(network=self.networks[0])

    def condition(self, **keywords: Any) -> Condition:
        if keywords.get("stimulus") is not None:
            raise InputError("A snapshot's network has no stimulus: perturb one of its genes.")
        if BEFORE < (condition := super().condition(**keywords)).start < 0:
            raise InputError("--start must be a time from 0 on, or 'before'.")
        return condition

    def _branches(self) -> pd.Series | None:
        if self.result is None:
            return None
        branches, chances = self.result.cells["branch"], self.result.cells.filter(regex="^on ")
        return branches.mask((chances.max(axis=1) < _COMMITTED) & (branches != ""), "uncommitted")

    def with_posterior(self) -> Self:
        """The best network gives way to posterior draws, which share its weight."""
        if self.result is None or not self.result.draws.size:
            return self
        draws = self.result.posterior_networks(min(_POSTERIOR_DRAWS, len(self.result.draws)))
        weights = np.r_[np.full(len(draws), self.weights[0] / len(draws)), self.weights[1:]]
        return replace(self, networks=[*draws, *self.networks[1:]], weights=weights)


class Deterministic:
    """The `Solver` of differential equations."""

    def __init__(self, times: Array, units: Units) -> None:
        self._times, self._units = times, units

    def moments(
        self, network: nx.DiGraph, condition: Condition, genes: list[str], cells: int, seed: int
    ) -> Array:
        """These need no cells."""
        network = part_above(network, genes)
        levels, shares = self._paths(network, condition), _shares(network)
        paths = self._units.from_linear(to_values(network, levels))
        above = levels + np.sqrt(noise_variance(network, levels))
        noise = (self._units.from_linear(to_values(network, above)) - paths) ** 2
        mean = np.average(paths, axis=0, weights=shares)
        variance = np.average((paths - mean) ** 2 + noise, axis=0, weights=shares)
        return np.array([mean.T, variance.T])[:, pd.Index(network).get_indexer(genes)]

    def measured(
        self, network: nx.DiGraph, condition: Condition, cells: int, seed: int, *, genes: list[str]
    ) -> Array:
        sample = self.sample(part_above(network, genes), condition, cells, seed)
        values = sample.values[:, pd.Index(sample.genes).get_indexer(genes)]
        return values.T.reshape(len(genes), len(self._times), cells)

    def sample(
        self, network: nx.DiGraph, condition: Condition, cells: int, seed: int
    ) -> TimeCourse:
        """`cells` independent cells at each time, each on a random branch."""
        paths, shares = self._paths(network, condition), _shares(network)
        count = len(self._times) * cells
        branches = np.random.default_rng(seed).choice(len(shares), count, p=shares)
        at = np.repeat(np.arange(len(self._times)), cells)
        values = measure(network, paths[branches, at], seed)
        about = pd.DataFrame({"branch": np.take(network.graph["branches"], branches)})
        return TimeCourse(values, tuple(network), self._times[at], False, annotations=about)

    def _paths(self, network: nx.DiGraph, condition: Condition) -> Array:
        """Expression, as (branches, times, genes)."""
        if not condition.forced:
            return _solve(network, self._times)
        changed = _perturbed(network, condition)
        if condition.start == BEFORE:
            return _solve(changed, self._times, state=_established(changed, condition))
        start = min(condition.start, self._times[-1])
        early = _solve(network, np.r_[self._times[self._times < start], start])
        late = _solve(changed, self._times[self._times >= start], start, early[:, -1])
        return np.concatenate([early[:, :-1], late], axis=1)


def _perturbed(network: nx.DiGraph, condition: Condition) -> nx.DiGraph:
    changed = with_parameters(network, condition)
    nx.set_edge_attributes(changed, dict.fromkeys(condition.removed, np.inf), "kappa")
    for gene in condition.overexpress.keys() & changed.nodes:
        node = changed.nodes[gene]
        node.update(
            alpha=condition.overexpress[gene] * node["alpha"] * len(node["terms"]), terms=[[]]
        )
    return changed


def _solve(
    network: nx.DiGraph, times: Array, start: float = 0.0, state: Array | None = None
) -> Array:
    coarse = network.copy()
    coarse.graph["duration"] *= _COARSER  # which sets nothing but the length of a step
    solved = simulate(coarse, times, start=start, state=state)
    return solved.to_numpy().reshape(-1, len(times), len(network))


def _established(changed: nx.DiGraph, condition: Condition) -> Array:
    """The initial state, with the genes that were knocked down or over-expressed already there."""
    return np.array(
        [
            node["alpha"] / node["lambda"]
            if gene in condition.overexpress
            else node["initial"] * condition.knockdown.get(gene, 1.0)
            for gene, node in changed.nodes(data=True)
        ]
    )


def _shares(network: nx.DiGraph) -> Array:
    weights = np.array(network.graph["branch_weights"], float)
    return np.asarray(weights / weights.sum())
