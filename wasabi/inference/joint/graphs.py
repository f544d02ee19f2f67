"""Calibrated candidates as networks of bursty genes, in the user's units."""

from __future__ import annotations

import math
from typing import Any

import networkx as nx

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array
from wasabi.data.cells import STIMULUS
from wasabi.estimation import KnownRates
from wasabi.inference.joint.candidates import Candidate
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.emission import NOISE_SD
from wasabi.inference.joint.parameters import DRIFT, RegulatorSet, edge_rows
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
    observed, line, proteins = context.observed, context.timeline, candidate.proteins
    graph = base.copy()
    graph.graph["burn_in"] = float(-line.points[0] * line.unit)
    if arms := graph.graph.get("arms"):
        arms = graph.graph["arms"] = {label: dict(arm) for label, arm in arms.items()}
    d1 = [
        float(rate * math.exp(factor) / line.unit)
        for rate, factor in zip(line.d1[:, 0], proteins.d1, strict=True)
    ]
    yields = (observed.size * line.s1[:, 0] / line.unit / d1).tolist()  # proteins per burst
    for gene, (name, fit) in enumerate(zip(observed.genes, candidate.fits, strict=True)):
        value, size = fit.regulators.value.tolist(), float(observed.size[gene])
        d0 = float(line.d0[gene, 0] / line.unit * math.exp(value[at.D0]))
        start, resting = math.exp(proteins.start[gene]), float(context.mrna[gene, 0, 0])
        resized = value[at.SIZE] + math.log(shrinkage[gene])
        node = graph.nodes[name]
        del node["leak"]
        node |= {
            "d0": known.d0.get(name, d0),
            "d1": known.d1.get(name, d1[gene]),
            "s1": _translation(known.s1.get(name, 1.0), start, line.unit),
            "burst_size": size * math.exp(resized),
            "small_bursts": math.exp(value[at.SMALL_BURSTS]),
            "kon_min": d0 * math.exp(value[at.K_LOW] - resized),
            "kon_max": d0 * math.exp(value[at.K_HIGH] - resized),
            "beta_on": math.exp(_add_causes(graph, context, name, fit.regulators, yields)),
            "mrna_start": resting * size,
            "protein_start": resting * start * yields[gene],
        }
        if fit.regulators.drifts:
            steps = fit.regulators.value[DRIFT][: len(line.knots)]
            times = (line.knots * line.unit).tolist()
            node["drift"] = Profile(times=times, values=steps.cumsum().tolist())
        if (limit := observed.limits[gene]) is not None:
            node |= {"noise_sd": NOISE_SD, "detection_limit": limit}
    return graph


def _add_causes(
    graph: nx.DiGraph, context: Context, name: str, regulators: RegulatorSet, yields: list[float]
) -> float:
    """Add a gene's edges and the arms' effects on it, and return the log of its beta.

    The kernel centres each factor on 1, but equation 3 of Bonnaffoux et al. starts it there.
    """
    log_beta = float(regulators.value[at.BASAL])
    edges = edge_rows(regulators.value).tolist()
    for cause, sign, edge in zip(regulators.causes, regulators.signs, edges, strict=False):
        theta = edge[at.THETA]
        if cause > context.stimulus:
            acts = context.acts[cause - context.stimulus]
            for arm, acting in zip(graph.graph["arms"].values(), acts, strict=True):
                if acting:
                    effects = arm.get("effects", {})
                    arm["effects"] = effects | {name: effects.get(name, 0.0) + theta}
            continue
        log_beta -= theta / 2
        if cause == context.stimulus:
            fold = (math.exp(theta) * (1 + STIMULUS_LEVEL) - 1) / STIMULUS_LEVEL
            graph.add_edge(STIMULUS, name, **interaction(_signed(math.log(fold), sign)))
        else:
            gamma = math.exp(edge[at.GAMMA])
            threshold = yields[cause] * math.exp(edge[at.MIDPOINT] + theta / 2 / gamma)
            attributes = interaction(_signed(theta, sign), threshold, gamma)
            graph.add_edge(context.observed.genes[cause], name, **attributes)
    return log_beta


def _translation(s1: Rate, start: float, unit: float) -> Rate:
    """Proteins that start below their steady level were made more slowly before time 0."""
    if start == 1:
        return s1
    after = float(rate_at(s1, 0))
    return Profile(times=[-1e-6 * unit, 0.0], values=[start * after, after])


def _signed(theta: float, sign: int) -> float:
    """A required edge that the data do not want ends at 0, and must still keep its sign."""
    return sign * max(abs(theta), 1e-9)
