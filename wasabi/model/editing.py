"""A network under a perturbation. Nothing is refitted: basal rates stay as they were."""

from collections.abc import Iterable, Mapping
from typing import Any

import networkx as nx

from wasabi.model.clock import longest_step, network_step
from wasabi.model.condition import Condition
from wasabi.model.network import highest

_TRANSCRIPTION = ("s0", "burst_size", "leak", "alpha")


def with_parameters(network: nx.DiGraph, condition: Condition) -> nx.DiGraph:
    """A copy of either kind of network, with the condition's changes and knock-downs.

    Genes and edges that the network lacks are passed over.
    """
    changed = network.copy()
    for parameter, place, value, relative in condition.changes:
        holder = (changed.nodes if isinstance(place, str) else changed.edges).get(place, {})
        if relative:
            scale(holder, [parameter], value)
        elif parameter in holder:
            holder[parameter] = value
    for gene, share in condition.knockdown.items():
        scale(changed.nodes.get(gene, {}), _TRANSCRIPTION, share)
    return changed


def perturbed(network: nx.DiGraph, condition: Condition) -> nx.DiGraph:
    """A time course's network under a condition, with a time step that resolves its new rates."""
    changed, step = with_parameters(network, condition), network_step(network)
    nx.set_edge_attributes(changed, dict.fromkeys(condition.removed, 0.0), "theta")
    for gene in condition.overexpress.keys() & changed.nodes:
        _overexpress(changed.nodes[gene], condition.overexpress[gene])
    shortened = [
        longest_step(changed.nodes[gene]) / min(step, longest_step(network.nodes[gene]))
        for gene in condition.forced & set(network)
    ]
    changed.graph["dt"] = step * min([1.0, *shortened])
    return changed


def scale(holder: dict[str, Any], names: Iterable[str], factor: float) -> None:
    """Multiply those of the named numbers or profiles that a gene or an edge has."""
    for name in holder.keys() & names:
        if isinstance(rate := holder[name], Mapping):
            holder[name] = {**rate, "values": [value * factor for value in rate["values"]]}
        else:
            holder[name] = rate * factor


def _overexpress(gene: dict[str, Any], level: float) -> None:
    """Transcribe the gene at `level` times its fully active rate, whatever its regulators do."""
    if "burst_size" in gene:
        full = gene["burst_size"] * gene["kon_max"]
    else:
        full = highest(gene["s0"]) * gene["kon_max"] / (gene["kon_max"] + gene["koff_min"])
    full += highest(gene.get("leak", 0.0))
    scale(gene, _TRANSCRIPTION, 0.0)
    gene["leak"] = level * full
