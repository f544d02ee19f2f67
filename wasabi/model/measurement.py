"""From a cell's mRNA to what the instrument reports."""

from collections.abc import Sequence

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from wasabi._kernels import core, threads
from wasabi.arrays import Floats
from wasabi.model.network import rate_at
from wasabi.model.streams import stream_key


class Instrument:
    """Measures `genes` in `cells` cells at each of `times`, each cell at a depth of its own.

    Counts are Poisson. Continuous values have log-normal noise and are 0 below a gene's limit.
    """

    def __init__(
        self, network: nx.DiGraph, genes: Sequence[str], times: ArrayLike, cells: int, seed: int
    ) -> None:
        self._counted = network.graph.get("counted", True)
        depth = rate_at(network.graph.get("depth", 1.0), times)
        gains = [rate_at(network.nodes[gene].get("gain", 1.0), times) for gene in genes]
        self._gains = (depth * gains)[:, :, None]
        sd = network.graph.get("depth_sd", 0.0)
        spread = core.draws(stream_key(seed, "", "depth"), 0, len(depth) * cells, True).astype(
            float
        )
        self._depth = np.exp(sd * (spread - sd / 2)).astype(np.float32)
        self._keys = np.array([stream_key(seed, gene, "noise") for gene in genes], np.uint64)
        self._sd, self._limit = (
            np.array([network.nodes[gene].get(name, 0.0) for gene in genes], np.float32)
            for name in ("noise_sd", "detection_limit")
        )

    def measure(self, mrna: Floats) -> Floats:
        """Measured values from `mrna` (genes, times, cells)."""
        values = np.multiply(mrna, self._gains, out=np.empty(mrna.shape, np.float32))
        values = values.reshape(len(self._keys), len(self._depth))
        team = threads() if values.size > 50_000 else 1
        core.measure(values, self._depth, self._keys, self._counted, self._sd, self._limit, team)
        return values.reshape(mrna.shape)
