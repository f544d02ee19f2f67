"""Many networks in one record that holds each distinct node and edge once."""

import gc
import pickle
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import networkx as nx


class _Catalogue:
    """Numbers the distinct pairs of a node or edge and its attributes."""

    def __init__(self) -> None:
        self.entries: list[tuple[Any, dict[str, Any]]] = []
        self._latest: dict[Hashable, int] = {}
        self._by_content: dict[bytes, int] = {}

    def numbers(self, items: Iterable[tuple[Hashable, dict[str, Any]]]) -> list[int]:
        return [self._number(name, attributes) for name, attributes in items]

    def _number(self, name: Hashable, attributes: dict[str, Any]) -> int:
        latest = self._latest.get(name)
        if latest is not None:
            with suppress(ValueError):  # Arrays among the attributes do not compare with ==.
                if self.entries[latest][1] == attributes:
                    return latest
        content = pickle.dumps((name, attributes))  # A fingerprint only: never saved or loaded.
        number = self._latest[name] = self._by_content.setdefault(content, len(self.entries))
        if number == len(self.entries):
            self.entries.append((name, attributes))
        return number


def merge(networks: Sequence[nx.DiGraph]) -> dict[str, Any]:
    """Lists of all `nodes` and `edges`, and for each of the `networks` its positions in them."""
    nodes, edges = _Catalogue(), _Catalogue()
    members = [
        {
            "graph": network.graph,
            "nodes": nodes.numbers(network.nodes(data=True)),
            "edges": edges.numbers(_edges_by_target(network)),
        }
        for network in networks
    ]
    return {
        "nodes": [[name, attributes] for name, attributes in nodes.entries],
        "edges": [[*pair, attributes] for pair, attributes in edges.entries],
        "networks": members,
    }


def _edges_by_target(network: nx.DiGraph) -> Iterable[tuple[Hashable, dict[str, Any]]]:
    # This keeps the order of each gene's regulators, and so the rounding of its simulation.
    return (((regulator, target), data) for regulator, target, data in network.in_edges(data=True))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Searching a million new dicts for garbage takes three times as long as making them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def split(merged: dict[str, Any]) -> list[nx.DiGraph]:
    """The inverse of `merge`."""
    nodes = [tuple(node) for node in merged["nodes"]]
    networks = []
    for member in merged["networks"]:
        network = nx.DiGraph()
        network.graph.update(member["graph"])
        network.add_nodes_from(nodes[number] for number in member["nodes"])
        network.add_edges_from(merged["edges"][number] for number in member["edges"])
        networks.append(network)
    return networks
