"""The paper's two test networks, and snapshots of any network."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import expit

from wasabi.data.cells import Snapshot
from wasabi.errors import InputError

STEPS = 1500


def feed_forward_loop(gate: str = "OR") -> nx.DiGraph:
    """X activates Y and Z, and Y inhibits Z, through an "OR" or an "AND" gate: Z gives a pulse."""
    if gate.upper() not in ("OR", "AND"):
        raise InputError(f"The gate is {gate!r}; choose OR or AND.")
    network = _network(30.0)
    _add_gene(network, "X", 80, 0.1)
    _add_gene(network, "Y", 30, 0.05, X=("+", 500, 4))
    _add_gene(network, "Z", 100, 0.25, gate.upper(), X=("+", 400, 20), Y=("-", 200, 10))
    return network


def toggle_switches() -> nx.DiGraph:
    """A or B wins, and then starts the contest of C with D, or of E with F: four fates.

    The graph is symmetric, so only noise, as in `sample`, takes a cell to a fate.
    """
    network = _network(24.0)
    network.add_nodes_from("ABCDEF")
    for parent, *pair in (("", "A", "B"), ("A", "C", "D"), ("B", "E", "F")):
        for gene, rival in (pair, pair[::-1]):
            inputs = {parent: ("+", 300, 20)} if parent else {}
            _add_gene(network, gene, 100, 0.25, "AND", **inputs, **{rival: ("-", 200, 10)})
    return network


def sample(
    network: nx.DiGraph,
    cells: int = 300,
    *,
    process_noise: float = 3.0,
    measurement_noise: float = 10.0,
    seed: int = 0,
) -> tuple[Snapshot, pd.Series]:
    """Cells that each follow `network` with noise of their own, and are read at a random time.

    Returns the snapshot and each cell's true time. Cells are named in the order of time, so
    "cell0" is the root. `process_noise` is a standard deviation per square root of time.
    """
    rng = np.random.default_rng(seed)
    genes = sorted(network)
    step = network.graph["duration"] / STEPS
    stops = np.sort(rng.integers(STEPS + 1, size=cells))
    state = np.tile([float(network.nodes[gene]["initial"]) for gene in genes], (cells, 1))
    for done in range(STEPS):
        running = state[np.searchsorted(stops, done, side="right") :]
        levels = dict(zip(genes, running.T, strict=True))
        rates = np.transpose([_rate(network, gene, levels) for gene in genes])
        shocks = rng.normal(0, process_noise * np.sqrt(step), running.shape)
        running[:] = np.abs(running + step * rates + shocks)
    names = tuple(f"cell{i}" for i in range(cells))
    values = rng.normal(state, measurement_noise)
    return Snapshot(values, tuple(genes), names), pd.Series(stops * step, names, name="time")


def _rate(network: nx.DiGraph, gene: str, levels: dict[str, np.ndarray]) -> np.ndarray:
    node, hill = network.nodes[gene], {}
    for source, _, edge in network.in_edges(gene, data=True):
        logit = edge["h"] * np.log(levels[source] / edge["kappa"] + 1e-100)
        hill[source] = expit(logit if edge["sign"] == "+" else -logit)
    gate = sum(np.prod([hill[source] for source in term], axis=0) for term in node["terms"])
    return node["alpha"] * gate - node["lambda"] * levels[gene]


def _network(duration: float) -> nx.DiGraph:
    return nx.DiGraph(
        model="ode",
        duration=duration,
        time_unit="time",
        branches=["branch 1"],
        branch_weights=[1.0],
    )


def _add_gene(
    network: nx.DiGraph, gene: str, alpha: float, decay: float, gate: str = "AND", **inputs: Any
) -> None:
    words = ["NOT " * (sign == "-") + source for source, (sign, _, _) in inputs.items()]
    network.add_node(
        gene,
        **{"alpha": float(alpha), "lambda": decay, "initial": 0.0, "noise": 10.0},
        terms=[list(inputs)] if gate == "AND" else [[source] for source in inputs],
        logic=f" {gate} ".join(words) or "constitutive",
        bias=[1.0],
    )
    for source, (sign, kappa, h) in inputs.items():
        network.add_edge(source, gene, sign=sign, kappa=float(kappa), h=float(h))
