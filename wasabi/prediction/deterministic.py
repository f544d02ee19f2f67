"""Perturbing a snapshot's networks, whose cells differ only by branch and measurement noise."""

from __future__ import annotations

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from wasabi.arrays import Array
from wasabi.data.cells import TimeCourse
from wasabi.data.units import Units
from wasabi.model.condition import BEFORE, Condition
from wasabi.model.streams import stream_key
from wasabi.prediction.editing import perturbed
from wasabi.snapshot.graphs import simulate

_COARSER = 10  # than the steps of `simulate`; the error stays far below a fit's


class Deterministic:
    """Solves a network, or a part of one, at `times`."""

    def __init__(self, times: Array, units: Units) -> None:
        self._times, self._units = times, units

    def moments(self, network: nx.DiGraph, perturbation: Condition | None) -> Array:
        """The mean and variance (2, genes, times) of measured values, in the order of the nodes.

        The variance holds on a linear scale only.
        """
        paths, shares = (
            self._units.from_linear(self._paths(network, perturbation)),
            _shares(network),
        )
        mean = np.average(paths, axis=0, weights=shares)
        between = np.average((paths - mean) ** 2, axis=0, weights=shares)
        noise = np.array([sd for _, sd in network.nodes(data="noise")])
        return np.array([mean.T, (between + noise**2).T])

    def sample(
        self, network: nx.DiGraph, perturbation: Condition | None, cells: int, seed: int
    ) -> TimeCourse:
        """`cells` independent cells at each time, each on a random branch."""
        paths, branches = self._paths(network, perturbation), self.branches(network, cells, seed)
        at = np.repeat(np.arange(len(self._times)), cells)
        errors = [
            np.random.default_rng(stream_key(seed, gene)).normal(0, sd, len(at))
            for gene, sd in network.nodes(data="noise")
        ]
        values = paths[branches, at] + np.transpose(errors)
        return TimeCourse(values, tuple(network), self._times[at], counted=False)

    def branches(self, network: nx.DiGraph, cells: int, seed: int) -> NDArray[np.int64]:
        """The branch of each cell that `sample` gives, as a position in the network's."""
        shares = _shares(network)
        return np.random.default_rng(seed).choice(len(shares), len(self._times) * cells, p=shares)

    def _paths(self, network: nx.DiGraph, perturbation: Condition | None) -> Array:
        """Expression, as (branches, times, genes)."""
        if perturbation is None:
            return _solve(network, self._times)
        changed = perturbed(network, perturbation)
        if perturbation.start == BEFORE:
            return _solve(changed, self._times, state=_established(changed, perturbation))
        start = min(perturbation.start, self._times[-1])
        early = _solve(network, np.r_[self._times[self._times < start], start])
        late = _solve(changed, self._times[self._times >= start], start, early[:, -1])
        return np.concatenate([early[:, :-1], late], axis=1)


def _solve(
    network: nx.DiGraph, times: Array, start: float = 0.0, state: Array | None = None
) -> Array:
    coarse = network.copy()
    coarse.graph["duration"] *= _COARSER  # which sets nothing but the length of a step
    solved = simulate(coarse, times, start=start, state=state)
    return solved.to_numpy().reshape(-1, len(times), len(network))


def _established(changed: nx.DiGraph, perturbation: Condition) -> Array:
    """The initial state, with the genes that were knocked down or over-expressed already there."""
    return np.array(
        [
            node["alpha"] / node["lambda"]
            if gene in perturbation.overexpress
            else node["initial"] * perturbation.knockdown.get(gene, 1.0)
            for gene, node in changed.nodes(data=True)
        ]
    )


def _shares(network: nx.DiGraph) -> Array:
    weights = np.array(network.graph["branch_weights"], float)
    return np.asarray(weights / weights.sum())
