"""Calibrated wirings as networks of bursty genes, in the user's units."""

from __future__ import annotations

import math
from typing import Any

import networkx as nx
import numpy as np

from wasabi.data.cells import STIMULUS
from wasabi.inference.joint import wiring as at
from wasabi.inference.joint.beliefs import Proteins
from wasabi.inference.joint.outcomes import NOISE_SD
from wasabi.inference.joint.setting import Setting
from wasabi.inference.joint.wiring import Wiring, edge_rows
from wasabi.inference.problem import Problem
from wasabi.model.network import STIMULUS_LEVEL, Profile, Rate, interaction, rate_at

Attributes = dict[str, Any]


def steady_gene(level: float, decay: float) -> Attributes:
    """A gene whose mRNA stays at `level`."""
    rates = dict.fromkeys(("d0", "d1", "s1"), decay)
    quiet = dict.fromkeys(("kon_min", "kon_max", "burst_size"), 0.0)
    return rates | quiet | {"leak": level * decay, "mrna_start": level, "protein_start": level}


class Translator:
    """Builds on `unwired`, which holds the measurement and the genes that never vary."""

    def __init__(
        self, problem: Problem, setting: Setting, proteins: Proteins, unwired: nx.DiGraph
    ) -> None:
        self._unwired = unwired
        self._translated: dict[
            tuple[int, at.Key, bytes], tuple[Attributes, dict[str, Attributes]]
        ] = {}
        self._line, self._unit = setting.timeline, setting.timeline.unit
        self._known, self._cells, self._proteins = problem.known, setting.cells, proteins
        self._d1 = self._line.d1[:, 0] * np.exp(proteins.d1) / self._unit
        # Proteins per burst of mRNA, at steady state.
        self._yield = setting.cells.size * self._line.s1[:, 0] / self._unit / self._d1

    def network(self, wirings: list[Wiring]) -> nx.DiGraph:
        """The graph with a wiring for each gene that varies."""
        graph = self._unwired.copy()
        graph.graph["burn_in"] = float(-self._line.points[0] * self._unit)
        for gene, (name, wiring) in enumerate(zip(self._cells.genes, wirings, strict=True)):
            key = (gene, wiring.plan.key, wiring.value.tobytes())
            if key not in self._translated:
                self._translated[key] = self._gene(gene, wiring)
            node, edges = self._translated[key]
            graph.nodes[name].clear()
            graph.nodes[name].update(node)
            graph.add_edges_from((source, name, edge) for source, edge in edges.items())
        return graph

    def _gene(self, gene: int, wiring: Wiring) -> tuple[Attributes, dict[str, Attributes]]:
        """The node's attributes, and those of the edges into it, by regulator."""
        cells, known, value = self._cells, self._known, wiring.value
        name, size = cells.genes[gene], float(cells.size[gene])
        d0 = float(self._line.d0[gene, 0] / self._unit * math.exp(value[at.D0]))
        start, resting = math.exp(self._proteins.start[gene]), float(cells.mean[gene, 0])
        edges, log_beta = self._edges(wiring)
        node: Attributes = {
            "d0": known.d0.get(name, d0),
            "d1": known.d1.get(name, float(self._d1[gene])),
            "s1": self._translation(known.s1.get(name, 1.0), start),
            "burst_size": size * math.exp(value[at.SIZE]),
            "small_bursts": math.exp(value[at.SMALL_BURSTS]),
            "kon_min": d0 * math.exp(value[at.K_LOW] - value[at.SIZE]),
            "kon_max": d0 * math.exp(value[at.K_HIGH] - value[at.SIZE]),
            "beta_on": math.exp(log_beta),
            "mrna_start": resting * size,
            "protein_start": resting * start * float(self._yield[gene]),
        }
        if wiring.plan.drifts:
            knots = self._line.knots * self._unit
            steps = value[at.DRIFT][: len(knots)]
            node["drift"] = Profile(times=knots.tolist(), values=steps.cumsum().tolist())
        if (limit := cells.limits[gene]) is not None:
            node |= {"noise_sd": NOISE_SD, "detection_limit": limit}
        return node, edges

    def _edges(self, wiring: Wiring) -> tuple[dict[str, Attributes], float]:
        """The kernel centres each factor on 1, but equation 3 starts it there: beta makes up."""
        edges, log_beta = {}, float(wiring.value[at.BASAL])
        if wiring.plan.stimulus:
            effect = wiring.value[at.STIMULUS_EFFECT]
            fold = (math.exp(effect) * (1 + STIMULUS_LEVEL) - 1) / STIMULUS_LEVEL
            edges[STIMULUS] = interaction(_signed(math.log(fold), wiring.plan.stimulus))
            log_beta -= effect / 2
        for source, sign, edge in zip(*wiring.plan[:2], edge_rows(wiring.value), strict=False):
            theta, gamma = edge[at.THETA], math.exp(edge[at.GAMMA])
            threshold = self._yield[source] * math.exp(edge[at.MIDPOINT] + theta / 2 / gamma)
            edges[self._cells.genes[source]] = interaction(_signed(theta, sign), threshold, gamma)
            log_beta -= theta / 2
        return edges, log_beta

    def _translation(self, s1: Rate, start: float) -> Rate:
        """Proteins that start below their steady level were made more slowly before time 0."""
        if start == 1:
            return s1
        after = float(rate_at(s1, 0))
        return Profile(times=[-1e-6 * self._unit, 0.0], values=[start * after, after])


def _signed(theta: float, sign: int) -> float:
    """A required edge that the data do not want ends at 0, and must still keep its sign."""
    return sign * max(abs(theta), 1e-9)
