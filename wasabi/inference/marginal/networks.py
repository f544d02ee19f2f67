"""A candidate as the few numbers that set it apart from the network without edges."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import networkx as nx

from wasabi.data.cells import STIMULUS
from wasabi.model.network import interaction

_GAMMA = 2.0


class GeneFit(NamedTuple):
    """A gene's (regulator, theta) pairs and betas, and its fit `distance` `until` a time."""

    thetas: tuple[tuple[str, float], ...]
    beta_on: float
    beta_off: float
    until: float
    distance: float = 0.0


Ancestry = tuple[tuple[str, GeneFit], ...]


def ancestry(fits: Mapping[str, GeneFit], genes: Iterable[str]) -> Ancestry:
    """The fits of `genes` and of all that regulate them: everything that their paths turn on."""
    found: dict[str, GeneFit] = {}
    waiting = list(genes)
    while waiting:
        gene = waiting.pop()
        if gene in fits and gene not in found:
            found[gene] = fits[gene]
            waiting += [regulator for regulator, _ in found[gene].thetas]
    return tuple(sorted(found.items()))


def build(base: nx.DiGraph, fits: Mapping[str, GeneFit], genes: Iterable[str] = ()) -> nx.DiGraph:
    """The network of the fitted genes, their regulators and `genes`, with the rates of `base`."""
    regulators = (name for fit in fits.values() for name, _ in fit.thetas)
    network = nx.DiGraph(**base.graph)
    names = dict.fromkeys([STIMULUS, *genes, *fits, *regulators])
    network.add_nodes_from((name, base.nodes[name]) for name in names)
    for gene, fit in fits.items():
        network.nodes[gene].update(beta_on=fit.beta_on, beta_off=fit.beta_off)
        for regulator, theta in fit.thetas:
            source = base.nodes[regulator]
            gamma = source.get("gamma_auto", _GAMMA) if regulator == gene and theta > 0 else _GAMMA
            network.add_edge(regulator, gene, **interaction(theta, source.get("threshold"), gamma))
    return network
