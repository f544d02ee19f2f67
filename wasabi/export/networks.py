"""Edges for Cytoscape and for BEELINE."""

import json
import math
from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np

from wasabi.data import LIKELY
from wasabi.data.cells import STIMULUS
from wasabi.data.names import listed
from wasabi.errors import InputError
from wasabi.export.sources import Source, whole_network
from wasabi.loading import AnyResult
from wasabi.results.csvfiles import write_csv
from wasabi.results.files import StrPath, check_destination, replacing
from wasabi.results.result import Result

_VERBS = {"+": "activates", "-": "inhibits"}


def graphml(
    source: Source,
    path: StrPath,
    *,
    cutoff: float | None = None,
    candidate: int | None = None,
    overwrite: bool = False,
) -> None:
    """Write every gene, and the edges scoring above `cutoff` (0.5), with their attributes.

    With `candidate` (1 is the best), or a graph as `source`, the edges are that network's instead.
    Values that GraphML has no type for, such as rates that vary in time, are JSON text.
    """
    check_destination(path, overwrite)
    network = _chosen(source, cutoff, candidate)
    plain = nx.DiGraph(**_plain(network.graph))
    # Cytoscape labels a node by `name`, and an edge by `interaction`.
    for gene, node in network.nodes.items():
        plain.add_node(gene, **_plain(node | {"name": gene}))
    for pair, edge in network.edges.items():
        plain.add_edge(*pair, **_plain(edge | {"interaction": _verb(edge)}))
    writer = nx.GraphMLWriter(plain, infer_numeric_types=True)
    # Cytoscape gives an attribute to the node or edge that it read last, if there is one.
    graph = writer.xml.find("graph")
    graph[:] = sorted(graph, key=lambda element: element.tag != "data")
    with replacing(path) as draft, draft.open("wb") as file:
        writer.dump(file)


def sif(
    source: Source,
    path: StrPath,
    *,
    cutoff: float | None = None,
    candidate: int | None = None,
    overwrite: bool = False,
) -> None:
    """Write the network of `graphml` as tab-separated lines: "A activates B", "A inhibits C"."""
    check_destination(path, overwrite)
    network = _chosen(source, cutoff, candidate)
    lines = [f"{a}\t{_verb(edge)}\t{b}\n" for a, b, edge in network.edges(data=True)]
    # Without any tab in the file, a reader would split the names at their spaces.
    lines += [f"{gene}\n" if lines else f"{gene}\t\n" for gene in nx.isolates(network)]
    with replacing(path) as draft:
        draft.write_text("".join(lines), encoding="utf-8", newline="\n")


def beeline(result: Result, path: StrPath, *, overwrite: bool = False) -> None:
    """Write BEELINE's rankedEdges.csv: Gene1, Gene2 and EdgeWeight of pairs of genes, with tabs."""
    check_destination(path, overwrite)
    if not isinstance(result, Result):
        raise InputError("Ranked edges need a result, as from wasabi.infer or wasabi.load.")
    names = {"regulator": "Gene1", "target": "Gene2", "score": "EdgeWeight"}
    # BEELINE would count each edge of the stimulus as a false one.
    pairs = result.edges[result.edges["regulator"] != STIMULUS]
    write_csv(pairs[list(names)].rename(columns=names), path, sep="\t")


def _chosen(source: Source, cutoff: float | None, candidate: int | None) -> nx.DiGraph:
    whole = whole_network(source, candidate)
    by_score = not isinstance(source, nx.DiGraph) and candidate is None
    if cutoff is not None and not (by_score and 0 <= cutoff <= 1):
        raise InputError("The cutoff is a score from 0 to 1, and does not apply to one candidate.")
    if broken := [gene for gene in whole if any(letter < " " for letter in str(gene))]:
        raise InputError(f"Rename {listed(broken)}: this format has no tabs or breaks in names.")
    if isinstance(source, nx.DiGraph):
        return whole
    edges = source.edges.set_index(["regulator", "target"])
    if by_score:
        # The best candidate's rates would not describe a network with other edges.
        network = nx.DiGraph()
        network.add_nodes_from(whole)
        likely = edges[edges["score"] > (LIKELY if cutoff is None else cutoff)]
        network.add_edges_from((*pair, row) for pair, row in likely.to_dict("index").items())
    else:
        network = whole.copy()
        scores = edges["score"][edges.index.isin(list(whole.edges))]
        nx.set_edge_attributes(network, scores.to_dict(), "score")
    nx.set_node_attributes(network, _about_genes(source, network))
    return network


def _about_genes(result: AnyResult, network: nx.DiGraph) -> dict[str, dict[str, Any]]:
    if result.kind != "time-course":
        best = result.best.nodes
        return {
            gene: {"logic": node.get("logic", best[gene]["logic"])}
            for gene, node in network.nodes.items()
        }
    first = result.waves[result.waves["wave"] == 1].set_index("gene")
    return (
        result.genes[["class", "status"]]
        .join(first[["direction", "promoter_time", "protein_time"]])
        .to_dict("index")
    )


def _verb(edge: Mapping[str, Any]) -> str:
    return _VERBS.get(edge.get("sign", ""), "regulates")


def _plain(attributes: Mapping[str, Any]) -> dict[str, Any]:
    plain = {}
    for name, value in attributes.items():
        value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
        if value is not None and not (isinstance(value, float) and not math.isfinite(value)):
            plain[name] = value if isinstance(value, str | int | float) else json.dumps(value)
    return plain
