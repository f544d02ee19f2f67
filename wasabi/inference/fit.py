"""How far a whole network, simulated, is from the observed cells."""

from collections.abc import Sequence

import networkx as nx

from wasabi.arrays import Array
from wasabi.model.arms import baseline
from wasabi.model.clock import network_step
from wasabi.model.distance import Marginals, mean_of_worst
from wasabi.model.network import genes_of
from wasabi.model.simulator import Simulator
from wasabi.model.streams import stream_key
from wasabi.parallel.run import Run

CELLS = 512
_SECONDS_PER_STEP = 1.5e-9  # for one gene in one cell


def gene_distances(
    network: nx.DiGraph, marginals: Marginals, seed: int = 0, cells: int = CELLS
) -> Array:
    """Each gene's mean of its three worst scaled distances, in the order of `genes_of`."""
    control = baseline(network)
    simulator = Simulator([network], [control], marginals.times)
    measured = simulator.measured(network, control, cells, seed)
    return mean_of_worst(marginals.distances(measured, genes_of(network)))


def record_fit(network: nx.DiGraph, distances: Array) -> None:
    """Set each gene's `fit_distance`, and the graph's `fit_distance` and `worst_fit_distance`."""
    for gene, distance in zip(genes_of(network), distances.tolist(), strict=True):
        network.nodes[gene]["fit_distance"] = distance
    network.graph["fit_distance"] = float(distances.mean())
    network.graph["worst_fit_distance"] = float(mean_of_worst(distances))


def measure_fits(networks: Sequence[nx.DiGraph], marginals: Marginals, seed: int, run: Run) -> None:
    """Simulate each network, with noise that no calibration has seen, and record its fit."""
    steps = (marginals.times[-1] + networks[0].graph["burn_in"]) / network_step(networks[0])
    seconds = len(networks) * len(marginals.genes) * steps * CELLS * _SECONDS_PER_STEP
    shared = ([network.copy() for network in networks], marginals, stream_key(seed, "fit"))
    found = run.map(
        _fit_task, shared, range(len(networks)), label="simulating", seconds=seconds, threads=True
    )
    for network, distances in zip(networks, found, strict=True):
        record_fit(network, distances)


def _fit_task(shared: tuple[list[nx.DiGraph], Marginals, int], number: int) -> Array:
    networks, marginals, seed = shared
    return gene_distances(networks[number], marginals, seed)
