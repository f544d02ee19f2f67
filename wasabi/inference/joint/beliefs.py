"""The prior of a plan: on its parameters, and on its structure."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array
from wasabi.estimation.moments import Means
from wasabi.inference.joint import wiring as at
from wasabi.inference.joint.classes import RESIZING
from wasabi.inference.joint.setting import Setting
from wasabi.inference.joint.shared import Shared
from wasabi.inference.joint.wiring import PARAMETERS, Plan, edge_rows
from wasabi.model.network import STIMULUS_LEVEL

MEAN, SD, LOW, HIGH = range(4)

_FURTHER_THETA = (6.0, 4.0)  # mean and sd for a regulator after the first
_DRIFT_SD = 1.5
_STRONGEST = 18.0
_LEEWAY = 0.7  # by which one gene's log decay may exceed the limit on the shared one

# Minus the log prior odds, on top of the log of the number of genes for each regulator.
_FURTHER_COST = 0.5
_SELF_COST = 3.0
_STIMULUS_COST, _STIMULUS_BESIDE_COST = 0.4, 2.0
_FEEDBACK_COST = 1.0
_POSITIVE_LOOP_COST = 3.0
_DRIFT_COST = 3.0
_COINCIDENCE_COST = 10.0


class Proteins(NamedTuple):
    """Each gene's own protein decay and starting share (genes,), as the edges' parameters."""

    d1: Array
    start: Array


class Beliefs:
    """Priors under the `shared` laws.

    While structures are compared, each edge has its own say on its regulator's protein, and each
    sample its bias. Given `proteins`, both are fixed, as a network that can be simulated needs.
    """

    def __init__(self, setting: Setting, shared: Shared, proteins: Proteins | None = None) -> None:
        self._setting, self._shared = setting, shared
        self._bias = shared.bias if proteins is None else 1e-3
        cells, line, laws = setting.cells, setting.timeline, shared.laws
        active = np.clip((cells.mean[:, 0] - 0.6 * cells.lowest) / cells.bursts, 1e-3, 0.9)
        self._resting = np.log(active / (1 - active))
        self._changing = Means(cells.mean, np.sqrt(cells.variance)).changing()
        self._fastest_d0 = line.fastest("d0") + _LEEWAY
        self._edges = edges = np.empty((setting.genes, 4, at.PER_EDGE))
        edges[..., at.THETA] = (*laws["theta"], -_STRONGEST, _STRONGEST)
        edges[..., at.MIDPOINT] = (*laws["midpoint"], -20, 20)
        edges[:, MEAN, at.MIDPOINT] += setting.midpoints
        edges[..., at.GAMMA] = (*laws["gamma"], 0, 2.2)
        edges[..., at.D1] = (*laws["d1"], -3, line.fastest("d1") + _LEEWAY)
        edges[:, LOW, at.D1] = np.log(np.maximum(setting.slowest / line.d1[:, 0], 0.05))
        edges[line.knows_d1, :, at.D1] = 0
        edges[..., at.START] = (*laws["start"], -5, 0.3)
        # A protein that is absent at rest, or measured, has no start to fit.
        settled = (cells.mean[:, 0] < 0.1 * cells.bursts) | (np.ptp(line.protein_gain, axis=1) > 0)
        edges[settled, :, at.START] = 0
        if proteins is not None:
            edges[:, :, at.D1], edges[:, :, at.START] = (row[:, None] for row in proteins)
            edges[:, SD, at.D1] = edges[:, SD, at.START] = 0

    @property
    def proteins(self) -> Proteins:
        """Those expected before any edge is calibrated."""
        return Proteins(self._edges[:, MEAN, at.D1].copy(), self._edges[:, MEAN, at.START].copy())

    def within_limits(self, proteins: Proteins) -> Proteins:
        """The nearest values that an edge may give them."""
        low, high = self._edges[:, LOW], self._edges[:, HIGH]
        return Proteins(
            np.clip(proteins.d1, low[:, at.D1], high[:, at.D1]),
            np.clip(proteins.start, low[:, at.START], high[:, at.START]),
        )

    def parameters(self, target: int, plans: list[Plan]) -> Array:
        """Means, sds and limits, as (plans, 4, parameters)."""
        rules, laws = self._setting.rules, self._shared.laws
        priors = np.tile(self._gene(target), (len(plans), 1, 1))
        for plan, prior, edges in zip(plans, priors, edge_rows(priors), strict=True):
            alone = plan.causes == 1 and not plan.stimulus
            prior[:2, at.BASAL] = (
                (plan.signs[0] * laws["basal"].mean, laws["basal"].sd)
                if alone
                else (0, 2 + 0.7 * plan.causes)
            )
            if not plan.causes:
                prior[:2, at.BASAL] = (self._resting[target], 2)
            if plan.stimulus:
                # Equation 3 cannot inhibit by more than the stimulus' level.
                prior[:, at.STIMULUS_EFFECT] = (
                    plan.stimulus * min(laws["theta"].mean, 6),
                    3,
                    (0.1 - math.log(STIMULUS_LEVEL)) * rules.inhibits[target, -1],
                    _STRONGEST * rules.activates[target, -1],
                )
            if plan.drifts:
                prior[SD, at.DRIFT][: len(self._setting.timeline.knots)] = _DRIFT_SD
            for rank, (regulator, sign) in enumerate(zip(plan.regulators, plan.signs, strict=True)):
                edge = edges[:, rank]
                edge[:] = self._edges[regulator]
                if rank or plan.stimulus:
                    edge[:2, at.THETA] = _FURTHER_THETA
                edge[MEAN, at.THETA] *= sign
                edge[LOW, at.THETA] *= rules.inhibits[target, regulator]
                edge[HIGH, at.THETA] *= rules.activates[target, regulator]
                edge[SD, at.MIDPOINT] += 0.1 * (not alone)
                if regulator == target:
                    edge[SD, at.D1] = edge[SD, at.START] = 0
        return priors

    def _gene(self, gene: int) -> Array:
        cells, line = self._setting.cells, self._setting.timeline
        low, high = math.log(cells.lowest[gene]), math.log(cells.bursts[gene])
        between = (low + high) / 2 + 0.05
        prior = np.zeros((4, PARAMETERS))
        prior[LOW], prior[HIGH] = -20, 20
        prior[:, at.K_LOW] = (low - 0.5, 1, -20, between)
        prior[:, at.K_HIGH] = (high, 0.25, between + 0.01, high + 0.7)
        if not line.knows_d0[gene]:
            slowest = math.log(max(self._setting.slowest / line.d0[gene, 0], 0.05))
            prior[:, at.D0] = (*self._shared.laws["d0"], slowest, self._fastest_d0)
        prior[SD, at.BIAS] = self._bias
        for name, index in (("size", at.SIZE), ("small_bursts", at.SMALL_BURSTS)):
            prior[:, index] = (*self._shared.laws[name], -RESIZING, RESIZING)
        return prior

    def cost(self, target: int, plan: Plan, loops: dict[int, int]) -> float:
        """Minus the log prior odds of the plan's structure.

        `loops` gives, for each gene downstream, the sign of the target's effect on it.
        """
        signs = dict(zip(plan.regulators, plan.signs, strict=True))
        cost = _SELF_COST * (signs.pop(target, 0) != 0) + _DRIFT_COST * plan.drifts
        cost += len(signs) * math.log(self._setting.genes) + max(len(signs) - 1, 0) * _FURTHER_COST
        fed_back = [sign * loops[gene] for gene, sign in signs.items() if gene in loops]
        cost += _FEEDBACK_COST * len(fed_back) + _POSITIVE_LOOP_COST * fed_back.count(1)
        driven = len(signs) > len(fed_back)
        if plan.stimulus:
            cost += math.log(1 / self._shared.stimulated - 1)
            cost += _STIMULUS_BESIDE_COST if driven else _STIMULUS_COST
        elif plan.regulators and not (driven or plan.drifts) and self._changing[target]:
            # A loop alone could move a gene only by leaving its rest just as the stimulus came.
            cost += _COINCIDENCE_COST
        return cost
