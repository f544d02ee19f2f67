"""Calibrated candidates as networks of bursty genes, in the user's units."""

import math
from itertools import compress
from typing import Any

import networkx as nx
import numpy as np

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array, Floats
from wasabi.estimation import KnownRates
from wasabi.inference.joint.candidates import Candidate
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.emission import NOISE_SD
from wasabi.inference.joint.parameters import DRIFT, RegulatorSet, edge_rows
from wasabi.inference.joint.priors import Proteins
from wasabi.model.network import STIMULUS_LEVEL, Profile, Rate, interaction, rate_at

Attributes = dict[str, Any]


def steady_gene(level: float, decay: float) -> Attributes:
    """A gene whose mRNA stays at `level`."""
    rates = dict.fromkeys(("d0", "d1", "s1"), decay)
    quiet = dict.fromkeys(("kon_min", "kon_max", "burst_size"), 0.0)
    return rates | quiet | {"leak": level * decay, "mrna_start": level, "protein_start": level}


def candidate_graph(
    context: Context, known: KnownRates, candidate: Candidate, base: nx.DiGraph, shrinkage: Array
) -> nx.DiGraph:
    """`base` holds the measurement, the hidden state and the genes that never vary.

    `shrinkage` (genes,) makes bursts smaller at the same mean, by the share of their variance
    that the hidden factors supply.
    """
    observed, line, graph = context.observed, context.timeline, base.copy()
    graph.graph["burn_in"] = float(-line.points[0] * line.unit)
    if arms := graph.graph.get("arms"):
        graph.graph["arms"] = {label: dict(arm) for label, arm in arms.items()}
    units = _Units(context, candidate.proteins)
    for gene, (name, fit) in enumerate(zip(observed.genes, candidate.fits, strict=True)):
        node, regulators = graph.nodes[name], fit.regulators
        del node["leak"]
        node |= units.gene(gene, regulators, float(context.mrna[gene, 0, 0]), shrinkage[gene])
        node |= {rate: getattr(known, rate).get(name, node[rate]) for rate in ("d0", "d1")}
        start = math.exp(candidate.proteins.start[gene])
        node["s1"] = _translation(known.s1.get(name, 1.0), start, line.unit)
        if regulators.drifts:
            steps = regulators.value[DRIFT][: len(line.knots)]
            times = (line.knots * line.unit).tolist()
            node["drift"] = Profile(times=times, values=steps.cumsum().tolist())
        if (limit := observed.limits[gene]) is not None:
            node |= {"noise_sd": NOISE_SD, "detection_limit": limit}
        for cause, edge in units.edges(regulators).items():
            if context.stimulus < cause < context.first_relay:
                _add_effect(graph, context.acts[cause - context.stimulus], name, edge["theta"])
            else:
                graph.add_edge(context.prior.regulators[context.source[cause]], name, **edge)
    for relay, regulators in candidate.relays.items():
        ((source, edge),) = units.edges(regulators).items()
        resting = units.resting_relay(regulators)
        graph.graph.setdefault("relays", {})[units.relay_name(relay)] = {
            "source": context.prior.regulators[source],
            "node": units.gene(relay, regulators, resting, 1.0),
            "edge": edge,
        }
    return graph


class _Units:
    """From the kernel's parameters, in bursts and the timeline's unit, to molecules and rates."""

    def __init__(self, context: Context, proteins: Proteins) -> None:
        self._context, self._start, line = (
            context,
            np.exp(proteins.start).tolist(),
            context.timeline,
        )
        d0, d1, s1 = (context.for_causes(r[:, 0]) / line.unit for r in (line.d0, line.d1, line.s1))
        size, d1 = context.for_causes(context.observed.size), d1 * np.exp(proteins.d1)
        self._d0, self._d1, self._s1, self._size = (x.tolist() for x in (d0, d1, s1, size))
        self._yields = (size * s1 / d1).tolist()  # proteins per burst
        self._small = context.for_causes(context.observed.small).tolist()

    def gene(
        self, cause: int, regulators: RegulatorSet, resting: float, shrinkage: float
    ) -> Attributes:
        """A gene's or a relay's attributes; `resting` is its mRNA at first, in bursts."""
        value, size = regulators.value.tolist(), self._size[cause]
        d0, resized = self._d0[cause] * math.exp(value[at.D0]), value[at.SIZE] + math.log(shrinkage)
        # The kernel centres each factor on 1, but equation 3 of Bonnaffoux et al. starts it there.
        centred = [
            c <= self._context.stimulus or self._context.has_protein[c] for c in regulators.causes
        ]
        thetas = edge_rows(regulators.value)[: len(centred), at.THETA]
        return {
            "d0": d0,
            "d1": self._d1[cause],
            "s1": self._s1[cause],
            "burst_size": size * math.exp(resized),
            "small_bursts": self._small[cause] * math.exp(value[at.SMALL_BURSTS]),
            "kon_min": d0 * math.exp(value[at.K_LOW] - resized),
            "kon_max": d0 * math.exp(value[at.K_HIGH] - resized),
            "beta_on": math.exp(value[at.BASAL] - float(thetas @ centred) / 2),
            "mrna_start": resting * size,
            "protein_start": resting * self._start[cause] * self._yields[cause],
        }

    def edges(self, regulators: RegulatorSet) -> dict[int, Attributes]:
        """By cause."""
        context, found = self._context, {}
        rows = edge_rows(regulators.value).tolist()
        for cause, sign, row in zip(regulators.causes, regulators.signs, rows, strict=False):
            theta, gamma = row[at.THETA], math.exp(row[at.GAMMA])
            if context.has_protein[cause]:
                threshold = self._yields[cause] * math.exp(row[at.MIDPOINT] + theta / 2 / gamma)
                found[cause] = interaction(
                    _signed(theta, sign) * context.source_sign[cause], threshold, gamma
                )
                if cause >= context.first_relay:
                    found[cause]["relay"] = self.relay_name(cause)
            elif cause == context.stimulus:
                fold = (math.exp(theta) * (1 + STIMULUS_LEVEL) - 1) / STIMULUS_LEVEL
                found[cause] = interaction(_signed(math.log(fold), sign))
            else:
                found[cause] = interaction(theta)
        return found

    def resting_relay(self, regulators: RegulatorSet) -> float:
        """A relay's mRNA before the experiment, in bursts: low or high, as its source has it."""
        (source,), value = regulators.causes, regulators.value
        level = self._context.mrna[source, 0, 0] if source < self._context.genes else 0.0
        high = level > math.exp(edge_rows(value)[0, at.MIDPOINT])
        return math.exp(value[at.K_HIGH if high == (regulators.signs[0] > 0) else at.K_LOW])

    def relay_name(self, relay: int) -> str:
        return f"<unmeasured {relay - self._context.first_relay + 1}>"


def _add_effect(graph: nx.DiGraph, acts: Floats, gene: str, theta: float) -> None:
    """In the arms where an unmeasured gene is perturbed."""
    for arm in compress(graph.graph["arms"].values(), acts):
        effects = arm.get("effects", {})
        arm["effects"] = effects | {gene: effects.get(gene, 0.0) + theta}


def _translation(s1: Rate, start: float, unit: float) -> Rate:
    """Proteins that start below their steady level were made more slowly before time 0."""
    if start == 1:
        return s1
    after = float(rate_at(s1, 0))
    return Profile(times=[-1e-6 * unit, 0.0], values=[start * after, after])


def _signed(theta: float, sign: int) -> float:
    """A required edge that the data do not want ends at 0, and must still keep its sign."""
    return sign * max(abs(theta), 1e-9)
