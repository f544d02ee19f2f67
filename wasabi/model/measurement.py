"""From a cell's mRNA to what the instrument reports."""

from collections.abc import Sequence

import networkx as nx
import numpy as np

from wasabi._kernels import core, threads
from wasabi.arrays import Floats
from wasabi.model.streams import stream_key


class Instrument:
    """Measures `genes` in a fixed number of cells, each with a depth factor of mean 1.

    Counts are Poisson. Continuous values have log-normal noise and are 0 below a gene's limit.
    """

    def __init__(self, network: nx.DiGraph, genes: Sequence[str], cells: int, seed: int) -> None:
        self._counted = network.graph.get("counted", True)
        sd = network.graph.get("depth_sd", 0.0)
        spread = core.draws(stream_key(seed, "", "depth"), 0, cells, True).astype(float)
        self._depth = np.exp(sd * (spread - sd / 2)).astype(np.float32)
        self._keys = np.array([stream_key(seed, gene, "noise") for gene in genes], np.uint64)
        self._sd, self._limit = (
            np.array([network.nodes[gene].get(name, 0.0) for gene in genes], np.float32)
            for name in ("noise_sd", "detection_limit")
        )

    def measure(self, mrna: Floats) -> Floats:
        """Measured values, in the shape of `mrna`: (genes, cells) or (genes, times, cells)."""
        values = np.array(mrna, np.float32, order="C").reshape(len(self._keys), len(self._depth))
        team = threads() if values.size > 50_000 else 1
        core.measure(values, self._depth, self._keys, self._counted, self._sd, self._limit, team)
        return values.reshape(mrna.shape)
