"""A network under a perturbation. Nothing is refitted: basal rates stay as they were."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import networkx as nx

from wasabi.model.clock import longest_step, network_step
from wasabi.model.condition import Condition
from wasabi.model.network import Rate, highest

_TRANSCRIPTION = ("s0", "burst_size", "leak", "alpha")


def perturbed(network: nx.DiGraph, perturbation: Condition) -> nx.DiGraph:
    """A changed copy with the same edges; genes and edges that it lacks are passed over."""
    changed, is_ode = network.copy(), network.graph.get("model") == "ode"
    for parameter, place, value, relative in perturbation.changes:
        holder = (changed.nodes if isinstance(place, str) else changed.edges).get(place, {})
        if parameter in holder:
            holder[parameter] = _times(holder[parameter], value) if relative else value
    for edge in perturbation.removed:
        if changed.has_edge(*edge):
            changed.edges[edge].update({"kappa": math.inf} if is_ode else {"theta": 0.0})
    for gene, share in perturbation.knockdown.items():
        _scale_transcription(changed.nodes.get(gene, {}), share)
    for gene in perturbation.overexpress.keys() & changed.nodes:
        _overexpress(changed.nodes[gene], perturbation.overexpress[gene])
    if not is_ode:
        changed.graph["dt"] = _step_under(network, changed, perturbation)
    return changed


def _step_under(network: nx.DiGraph, changed: nx.DiGraph, perturbation: Condition) -> float:
    """The network's time step, shortened for the rates that have become faster."""
    step = network_step(network)
    shortened = [
        longest_step(changed.nodes[gene]) / min(step, longest_step(network.nodes[gene]))
        for gene in perturbation.forced & set(network)
    ]
    return step * min([1.0, *shortened])


def _times(rate: Rate, factor: float) -> Rate:
    if isinstance(rate, Mapping):
        return {"times": rate["times"], "values": [value * factor for value in rate["values"]]}
    return rate * factor


def _scale_transcription(gene: dict[str, Any], factor: float) -> None:
    gene.update({name: _times(gene[name], factor) for name in _TRANSCRIPTION if name in gene})


def _overexpress(gene: dict[str, Any], level: float) -> None:
    """Transcribe the gene at `level` times its fully active rate, whatever its regulators do."""
    if "alpha" in gene:
        gene.update(alpha=level * gene["alpha"] * len(gene["terms"]), terms=[[]])
        return
    if "burst_size" in gene:
        full = gene["burst_size"] * gene["kon_max"]
    else:
        full = highest(gene["s0"]) * gene["kon_max"] / (gene["kon_max"] + gene["koff_min"])
    full += highest(gene.get("leak", 0.0))
    _scale_transcription(gene, 0.0)
    gene["leak"] = level * full
