"""Which network an export is of."""

import networkx as nx

from wasabi.errors import InputError, checked_count
from wasabi.loading import AnyResult
from wasabi.results.result import Result

type Source = AnyResult | nx.DiGraph


def whole_network(source: Source, candidate: int | None) -> nx.DiGraph:
    """A graph as it is, or a result's candidate, counted from 1; by default the best."""
    if not isinstance(source, Result | nx.DiGraph):
        raise InputError(
            "Give a result, as from wasabi.infer or wasabi.load, or one of its graphs."
        )
    networks = source.candidates if isinstance(source, Result) else [source]
    if candidate is None:
        return networks[0]
    return networks[checked_count("The candidate", candidate, len(networks)) - 1]
