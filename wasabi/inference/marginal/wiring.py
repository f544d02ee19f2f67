"""A candidate as the few numbers that set it apart from the network without edges."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import networkx as nx

from wasabi.data.cells import STIMULUS
from wasabi.model.network import interaction

_GAMMA = 2.0


class Wiring(NamedTuple):
    """A gene's (regulator, theta) pairs and betas, which explain its values `until` a time."""

    thetas: tuple[tuple[str, float], ...]
    beta_on: float
    beta_off: float
    until: float


def ancestry(wirings: Mapping[str, Wiring], genes: Iterable[str]) -> tuple[tuple[str, Wiring], ...]:
    """The wirings of `genes` and of all that regulate them: everything that their paths turn on."""
    found: dict[str, Wiring] = {}
    waiting = list(genes)
    while waiting:
        gene = waiting.pop()
        if gene in wirings and gene not in found:
            found[gene] = wirings[gene]
            waiting += [regulator for regulator, _ in found[gene].thetas]
    return tuple(sorted(found.items()))


def build(base: nx.DiGraph, wirings: Mapping[str, Wiring], genes: Iterable[str] = ()) -> nx.DiGraph:
    """The network of the wired genes, their regulators and `genes`, with the rates of `base`."""
    regulators = (name for wiring in wirings.values() for name, _ in wiring.thetas)
    network = nx.DiGraph(**base.graph)
    names = dict.fromkeys([STIMULUS, *genes, *wirings, *regulators])
    network.add_nodes_from((name, base.nodes[name]) for name in names)
    for gene, wiring in wirings.items():
        network.nodes[gene].update(beta_on=wiring.beta_on, beta_off=wiring.beta_off)
        for regulator, theta in wiring.thetas:
            source = base.nodes[regulator]
            gamma = source.get("gamma_auto", _GAMMA) if regulator == gene and theta > 0 else _GAMMA
            network.add_edge(regulator, gene, **interaction(theta, source.get("threshold"), gamma))
    return network
