"""The weighted networks behind a prediction, from either kind of result or from bare graphs."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike, NDArray

from wasabi.arrays import Array
from wasabi.data.cells import TimeCourse
from wasabi.data.units import Units
from wasabi.errors import InputError
from wasabi.loading import load
from wasabi.model.condition import BEFORE, Condition
from wasabi.model.keywords import read_condition, several
from wasabi.model.network import genes_of
from wasabi.model.simulation import MAX_VALUES, check_network
from wasabi.results.provenance import checked_seed
from wasabi.results.result import Result

MOST_NETWORKS = 50
MOST_TIMES = 1000
_POSTERIOR_DRAWS = 20
_SNAPSHOT_STEPS = 10


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Networks over the same genes, best first, with `weights` that sum to 1."""

    networks: list[nx.DiGraph]
    weights: Array
    result: Any = None

    @classmethod
    def of(cls, source: Any) -> Ensemble:
        """From a result, its folder, a graph or a list of graphs."""
        if isinstance(source, str | os.PathLike):
            source = load(source)
        result = source if isinstance(source, Result) else None
        networks = result.candidates if result else source
        networks = [networks] if isinstance(networks, nx.DiGraph) else networks
        if result is None:
            _check_graphs(networks)
        weights = np.array([network.graph.get("weight", 1.0) for network in networks], float)
        if len(networks) == 1:
            weights = np.ones(1)
        if not (np.all(weights >= 0) and 0 < weights.sum() < np.inf):
            raise InputError("The networks' weights must be 0 or more, and not all 0.")
        return cls(list(networks), weights / weights.sum(), result)

    @property
    def genes(self) -> list[str]:
        return sorted(genes_of(self.networks[0]))

    @property
    def from_snapshot(self) -> bool:
        return bool(self.networks[0].graph.get("model") == "ode")

    @property
    def course(self) -> TimeCourse | None:
        """The time course that the networks were fitted to, if there is one."""
        return None if self.result is None or self.from_snapshot else self.result.data

    @property
    def units(self) -> Units:
        """The data's, with a floor for logarithms, which a silenced gene would fall through."""
        if self.result is None:
            return Units("counts" if self.networks[0].graph.get("counted", True) else "molecules")
        units, values = self.result.data.units, self.result.data.values
        if units.scale == "log2" and units.limit is None and not units.pseudocount:
            return replace(units, limit=float(np.log2(values[values > 0].min())))
        return units

    def stops(self, times: ArrayLike | None) -> Array:
        """The distinct `times` in order; by default the data's."""
        if times is None and self.from_snapshot:
            duration = self.networks[0].graph["duration"]
            return np.r_[np.arange(_SNAPSHOT_STEPS) * duration / _SNAPSHOT_STEPS, duration]
        if times is None and self.course is not None:
            return self.course.sampling_times
        if times is None:
            raise InputError("A bare network has no sampling times: give times=[...].")
        try:
            parts = [each.split(",") if isinstance(each, str) else each for each in several(times)]
            stops = np.unique(np.hstack([[], *parts]).astype(float))
        except (TypeError, ValueError):
            raise InputError(f"Times must be numbers in the data's unit, not {times!r}.") from None
        if not 1 <= len(stops) <= MOST_TIMES or not np.isfinite(stops).all():
            raise InputError(f"Give from 1 to {MOST_TIMES:,} times, each a finite number.")
        if self.from_snapshot and stops[0] < 0:
            raise InputError("A snapshot's process starts at time 0: give no earlier time.")
        return stops

    def condition(self, **keywords: Any) -> Condition:
        """From the keywords of `predict`."""
        condition = read_condition(self.genes, self.networks, **keywords)
        if self.from_snapshot and keywords.get("stimulus") is not None:
            raise InputError("A snapshot's network has no stimulus: perturb one of its genes.")
        if self.from_snapshot and BEFORE < condition.start < 0:
            raise InputError("--start must be a time from 0 on, or 'before'.")
        return condition

    def check_sampling(self, cells: int, times: int, seed: int) -> None:
        if not isinstance(cells, Integral) or cells < 1:
            raise InputError(f"--cells must be a whole number of at least 1, not {cells!r}.")
        if cells * times * len(self.genes) > MAX_VALUES:
            raise InputError(f"Cells x times x genes is over {MAX_VALUES:,}; ask for fewer.")
        checked_seed(seed)

    def with_posterior(self) -> Ensemble:
        """A snapshot's best network gives way to posterior draws, which share its weight."""
        if not self.from_snapshot or self.result is None or not self.result.draws.size:
            return self
        draws = self.result.posterior_networks(min(_POSTERIOR_DRAWS, len(self.result.draws)))
        weights = np.r_[np.full(len(draws), self.weights[0] / len(draws)), self.weights[1:]]
        return Ensemble([*draws, *self.networks[1:]], weights, self.result)

    def thinned(self) -> Ensemble:
        """At most `MOST_NETWORKS` that stand for all, taken at even steps of their total weight."""
        few = len(self.networks) <= MOST_NETWORKS
        shares = self.weights if few else self.allot(MOST_NETWORKS) / MOST_NETWORKS
        kept = np.flatnonzero(shares)
        return replace(self, networks=[self.networks[k] for k in kept], weights=shares[kept])

    def allot(self, count: int) -> NDArray[np.intp]:
        """How many of `count` things fall to each network, by its weight."""
        return np.diff(np.round(self.weights.cumsum() * count).astype(np.intp), prepend=0)


def _check_graphs(networks: Any) -> None:
    if not (
        isinstance(networks, Sequence)
        and networks
        and all(isinstance(network, nx.DiGraph) for network in networks)
    ):
        raise InputError(
            "Expected a result, its folder, or a network such as result.best. To use a list of "
            "edges, calibrate it first with wasabi.infer(data, network=edges)."
        )
    if len({(n.graph.get("model") == "ode", frozenset(genes_of(n))) for n in networks}) > 1:
        raise InputError("The networks must be of one kind and have the same genes.")
    if networks[0].graph.get("model") != "ode":
        for network in networks:
            check_network(network)
