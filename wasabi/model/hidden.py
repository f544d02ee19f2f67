"""The hidden state of simulated cells: their delays, populations and factors."""

from collections.abc import Sequence
from functools import cached_property

import networkx as nx
import numpy as np

from wasabi.arrays import Array, Floats, Indices, Mask
from wasabi.model.network import genes_of, rate_at
from wasabi.model.streams import stream_key

NETWORK = "network"  # the population of the cells that follow it
_LARGEST_EXPONENT = 12.0


class HiddenState:
    """What is drawn for `cells` cells at each of `times`; each array is (times, cells).

    A draw depends on the seed and the cell alone, never on the condition. Unless they are
    `independent`, the cells are the same at every time.
    """

    def __init__(
        self, network: nx.DiGraph, times: Array, cells: int, seed: int, independent: bool
    ) -> None:
        self._network, self._graph, self._times, self._seed = network, network.graph, times, seed
        self._shape = (len(times), cells)
        self._drawn = (len(times) if independent else 1, cells)
        self._rows = {gene: row for row, gene in enumerate(genes_of(network))}

    @cached_property
    def delays(self) -> Floats | None:
        """How late each cell hears the stimulus, if any does; infinite for one that never does."""
        delay, never = self._graph.get("delay", {"mean": 0}), self._graph.get("unresponsive", 0)
        if not ((delay["mean"] > 0 or never) and self._graph.get("timed", True)):
            return None
        shape = delay.get("shape", 1)
        delays = self._stream("delay").gamma(shape, delay["mean"] / shape, self._drawn)
        return np.where(self._uniform("unresponsive") < never, np.inf, delays.astype(np.float32))

    @cached_property
    def populations(self) -> Indices:
        """Each cell's position in `graph["populations"]`; their number for a network's cell."""
        shares = [
            rate_at(each["share"], self._times) for each in self._graph.get("populations", ())
        ]
        bounds = np.cumsum(np.reshape(shares, (-1, len(self._times), 1)), axis=0)
        return np.asarray((self._uniform("population") >= bounds).sum(axis=0))

    def perturbed(self, efficiency: float) -> Mask:
        """The cells that did not escape an arm's perturbation."""
        return self._uniform("escape") < efficiency

    def loadings(self, genes: Sequence[str]) -> Array:
        """(genes, factors)."""
        return self._loadings[[self._rows[gene] for gene in genes]]

    def apply(self, mrna: Floats, genes: Sequence[str]) -> None:
        """Let the factors and the other populations act on `mrna` (genes, times, cells)."""
        depths = np.ones(self._shape)
        if "factors" in self._graph:
            scores, means = self._factors
            depths = np.exp(scores[-1]) / means[-1, :, None]
            mrna *= _folds(np.c_[self.loadings(genes), np.ones(len(genes))], scores)
            mrna /= means[[self._rows[gene] for gene in genes], :, None]
        for number, population in enumerate(self._graph.get("populations", ())):
            members = self.populations == number
            count = int(members.sum())
            for row, gene in enumerate(genes):
                spread = max(population["dispersion"].get(gene, 0.0), 1e-9)
                draws = self._stream("population", number, gene).gamma(1 / spread, spread, count)
                mrna[row, members] = population["mean"].get(gene, 0.0) * draws * depths[members]

    def annotations(self, efficiency: float | None) -> dict[str, np.ndarray]:
        """A column for each kind of hidden state that the network has, time after time."""
        others = [each["name"] for each in self._graph.get("populations", ())]
        inside = self.populations == len(others)
        columns = {"population": np.take([*others, NETWORK], self.populations)} if others else {}
        if self.delays is not None:
            columns["delay"] = np.where(inside, self.delays, np.nan)
        if "factors" in self._graph:
            for number, scores in enumerate(self._factors[0][:-1], 1):
                columns[f"factor_{number}"] = np.where(inside, scores, np.nan)
        if efficiency is not None:
            columns["perturbed"] = inside & self.perturbed(efficiency)
        return {name: column.ravel() for name, column in columns.items()}

    @cached_property
    def _loadings(self) -> Array:
        none = [0.0] * len(self._graph["factors"]["scores"][0][0])
        return np.array([self._network.nodes[gene].get("loadings", none) for gene in self._rows])

    @cached_property
    def _factors(self) -> tuple[Floats, Floats]:
        """Scores (factors, times, cells) and mean folds (genes, times); the depth's come last."""
        fitted = self._graph["factors"]
        nearest = np.abs(np.subtract.outer(self._times, fitted["times"])).argmin(axis=1).tolist()
        loadings = np.pad(self._loadings, (0, 1))
        loadings[:, -1] = 1
        depths = fitted.get("depths") or [np.zeros(len(own)) for own in fitted["scores"]]
        listed = [
            np.c_[each].T.astype(np.float32) for each in zip(fitted["scores"], depths, strict=True)
        ]
        means = {at: _folds(loadings, listed[at]).mean(axis=1) for at in set(nearest)}
        drawn = [
            listed[at][:, (picks * listed[at].shape[1]).astype(np.intp)]
            for at, picks in zip(nearest, self._uniform("factors"), strict=True)
        ]
        return np.stack(drawn, axis=1), np.column_stack([means[at] for at in nearest])

    def _uniform(self, name: str) -> Array:
        return np.broadcast_to(self._stream(name).random(self._drawn), self._shape)

    def _stream(self, *names: object) -> np.random.Generator:
        return np.random.default_rng(stream_key(self._seed, "", *names))


def _folds(loadings: Array, scores: Floats) -> Floats:
    """exp(loadings . scores), summed in a fixed order so that no gene depends on the others."""
    logs = np.zeros((len(loadings), *scores.shape[1:]), np.float32)
    for weights, own in zip(loadings.T.astype(np.float32), scores, strict=True):
        logs += np.multiply.outer(weights, own)
    return np.exp(logs.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT, out=logs), out=logs)
