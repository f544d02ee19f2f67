"""Calibrates drawn networks so that they can be simulated as they are."""

from __future__ import annotations

from typing import Any

import networkx as nx
import numpy as np

from wasabi.arrays import Array
from wasabi.inference.fit import measure_fits
from wasabi.inference.joint import wiring as at
from wasabi.inference.joint.beliefs import Beliefs, Proteins
from wasabi.inference.joint.draws import Drawn
from wasabi.inference.joint.graphs import Translator
from wasabi.inference.joint.particles import Particles, causal_order
from wasabi.inference.joint.setting import Setting
from wasabi.inference.joint.shared import Shared, combine
from wasabi.inference.joint.sweeps import Chain, sweep_seconds, with_drift
from wasabi.inference.joint.wiring import Wiring, edge_rows, pack, unpack
from wasabi.inference.problem import Problem
from wasabi.model.distance import Marginals
from wasabi.parallel.run import Run

_DRIFT_GAIN = 1.5  # nats per knot; chance alone reaches it once in a thousand
_POOR_FIT = 1.2  # times the best candidate's fit distance


def calibrate_candidates(
    problem: Problem,
    setting: Setting,
    shared: Shared,
    chains: list[Chain],
    drawn: list[Drawn],
    unwired: nx.DiGraph,
    run: Run,
) -> list[nx.DiGraph]:
    """The drawn networks as graphs, each with its weight and fit distance.

    Each wiring is calibrated once, within the first network. Only a network in which they then
    fit together poorly is calibrated on its own.
    """
    proteins, marginals = _proteins(setting, shared, chains), Marginals(problem.data)
    translator = Translator(problem, setting, proteins, unwired)

    def refit(wanted: list[list[list[Wiring]]]) -> list[list[list[Wiring]]]:
        tasks = [(shared, proteins, chains[0].order, pack(lists)) for lists in wanted]
        seconds = len(tasks) * refit_seconds(setting)
        found = run.map(_refit, setting, tasks, label="calibrating", seconds=seconds, threads=True)
        return [unpack(packed) for packed in found]

    def measured(networks: list[list[Wiring]]) -> list[nx.DiGraph]:
        graphs = [translator.network(wirings) for wirings in networks]
        measure_fits(graphs, marginals, problem.seed, run)
        return graphs

    distinct: list[dict[at.Key, Wiring]] = [{} for _ in range(setting.genes)]
    for network in drawn:
        for own, wiring in zip(distinct, network.wirings, strict=True):
            own.setdefault(wiring.plan.key, wiring)
    (found,) = refit([[list(own.values()) for own in distinct]])
    fitted = [dict(zip(*pair, strict=True)) for pair in zip(distinct, found, strict=True)]
    graphs = measured(
        [[own[w.plan.key] for own, w in zip(fitted, each.wirings, strict=True)] for each in drawn]
    )
    distances = np.array([graph.graph["fit_distance"] for graph in graphs])
    poor = np.flatnonzero(distances > _POOR_FIT * distances.min()).tolist()
    again = refit([[[wiring] for wiring in drawn[number].wirings] for number in poor])
    for number, graph in zip(poor, measured([[w for (w,) in n] for n in again]), strict=True):
        if graph.graph["fit_distance"] < distances[number]:
            graphs[number] = graph
    for graph, network in zip(graphs, drawn, strict=True):
        graph.graph["weight"] = float(network.weight)
    return graphs


def refit_seconds(setting: Setting) -> float:
    """A rough CPU time for calibrating one network."""
    return 0.2 * sweep_seconds(setting, 1)


def _proteins(setting: Setting, shared: Shared, chains: list[Chain]) -> Proteins:
    """One protein lifetime and start per gene, from what each of its targets made of them."""
    said: dict[int, list[Array]] = {}
    for chain in chains:
        for wiring, *_ in chain.options[-1]:
            for rank, gene in enumerate(wiring.plan.regulators):
                said.setdefault(gene, []).append(edge_rows(wiring.moments)[:, rank])
    beliefs = Beliefs(setting, shared)
    proteins = beliefs.proteins
    for gene, moments in said.items():
        for name, index in (("d1", at.D1), ("start", at.START)):
            found = np.array([pair[:, index] for pair in moments if pair[1, index] > 0]).T
            if found.size:
                getattr(proteins, name)[gene] = combine(found, shared.laws[name], 1 / len(chains))
    return beliefs.within_limits(proteins)


def _refit(setting: Setting, task: tuple[Shared, Proteins, list[int], Any]) -> dict[str, Any]:
    """Calibrate each gene's wirings on the network of the first ones, with no free bias."""
    shared, proteins, order, packed = task
    wanted = unpack(packed)
    best = [wirings[0] for wirings in wanted]
    particles = Particles(setting, Beliefs(setting, shared, proteins), best, "refit")
    passes = 2 if any(wiring.feedback for wiring in best) else 1
    for left in reversed(range(passes)):
        for gene in causal_order(best, order):
            below = particles.downstream(gene)
            plans = [wiring.again for wiring in wanted[gene][: 1 if left else None]]
            found = particles.calibrate(gene, plans, below, particles.witnesses(gene, below))
            first = with_drift(particles, gene, found[0], _DRIFT_GAIN)
            particles.place(gene, first)
            if not left:
                # A drift that the best wiring needs, its rivals may need too.
                rivals = found[1:]
                if first.plan.drifts:
                    rivals = [with_drift(particles, gene, w, _DRIFT_GAIN) for w in rivals]
                wanted[gene] = [first, *rivals]
    return pack(wanted)
