"""One network's simulated cells, against which a gene's possible regulators are calibrated."""

from __future__ import annotations

import math
from collections.abc import Container, Sequence

import numpy as np
from numpy.typing import NDArray

from wasabi._kernels import likelihood
from wasabi.arrays import Array
from wasabi.inference.joint import wiring as at
from wasabi.inference.joint.beliefs import HIGH, LOW, MEAN, SD, Beliefs
from wasabi.inference.joint.classes import COARSE, NARROWING, nearest_knot
from wasabi.inference.joint.setting import Setting
from wasabi.inference.joint.wiring import MOST_REGULATORS, Plan, Wiring, edge_rows, padded
from wasabi.model.streams import stream_key
from wasabi.parallel.cancellation import check_cancelled

_WITNESSES = likelihood.SIZES["witnesses"]
_TELLING = 1.5  # z-score below which a witness would add only noise
_SETTLING_PASSES = 3  # each takes the signal once more around a loop


class Particles:
    """The paths of a network that is being built, gene by gene.

    The edges that are not feedback have no cycle, and say which genes lie downstream. A gene that
    is not yet placed follows its observed mean. `stream` names the random numbers.
    """

    def __init__(
        self, setting: Setting, beliefs: Beliefs, wirings: Sequence[Wiring | None], stream: object
    ) -> None:
        self.setting, self.beliefs = setting, beliefs
        self.wirings: list[Wiring | None] = [None] * setting.genes
        self.targets: list[dict[int, int]] = [{} for _ in range(setting.genes)]
        cells, line = setting.cells, setting.timeline
        times = len(cells.times)
        self._bias_of_time = np.arange(times) * min(times, likelihood.SIZES["biases"]) // times
        self.mrna = np.repeat(setting.mrna.astype(np.float32)[..., None], setting.particles, axis=2)
        self._evidence = np.ones((2 * setting.genes, times, COARSE, setting.particles), np.float32)
        d0 = line.d0[:, 0] * np.exp([0 if w is None else w.value[at.D0] for w in wirings])
        rates = [line.d0 * line.steps, line.d0[:, :1] / line.d0, line.d1 * line.steps]
        self._kernel = likelihood.Kernel(
            np.stack([*rates, line.protein_gain], axis=1).astype(np.float32),
            line.inputs,
            line.sampled,
            line.rest,
            np.array([stream_key(setting.seed, stream, gene) for gene in cells.genes], np.uint64),
            cells.fine,
            cells.coarse,
            cells.bounds,
            _curves(setting, d0),
            cells.resizing,
            np.column_stack([cells.middle, cells.mean[:, 0]]).astype(np.float32),
            self.mrna,
            self._evidence,
        )
        placed = {gene: wiring for gene, wiring in enumerate(wirings) if wiring is not None}
        for gene, wiring in placed.items():
            self._connect(gene, wiring)
        order = causal_order(wirings, list(placed))
        for _ in range((_SETTLING_PASSES - 1) * any(w.feedback for w in placed.values())):
            for gene in order:
                self._follow(gene, placed[gene], keep=True)
        for gene in order:
            self.place(gene, placed[gene])

    def place(self, gene: int, wiring: Wiring) -> None:
        """Give a gene its regulators, and simulate it on their paths."""
        self._connect(gene, wiring)
        mrna = self._follow(gene, wiring, keep=True)
        mrna *= np.exp(wiring.value[at.BIAS][self._bias_of_time, None]).astype(np.float32)
        knots = nearest_knot(mrna, float(self.setting.cells.middle[gene]))
        for kind, table in enumerate(self.setting.cells.evidence[gene]):
            self._evidence[2 * gene + kind] = table.take(knots[kind], axis=1).swapaxes(0, 1)

    def rewire(self, wirings: dict[int, Wiring]) -> None:
        """Place several genes, in an order in which regulators come first."""
        for gene, wiring in wirings.items():
            self.place(gene, wiring)

    def wired(self, gene: int) -> Wiring:
        """The wiring of a gene that has been placed."""
        wiring = self.wirings[gene]
        assert wiring is not None
        return wiring

    def expected(self, gene: int, wiring: Wiring) -> Array:
        """The gene's mean at each time, were it so wired."""
        return np.asarray(self._follow(gene, wiring, keep=False)[0].mean(axis=1, dtype=float))

    def downstream(self, gene: int) -> dict[int, int]:
        """The sign of a gene's effect on itself and on each gene below it, by a shortest path."""
        signs, queue = {gene: 1}, [gene]
        for regulator in queue:
            for target, sign in sorted(self.targets[regulator].items()):
                if target not in signs:
                    signs[target] = signs[regulator] * sign
                    queue.append(target)
        return signs

    def witnesses(self, target: int, below: Container[int]) -> list[int]:
        """The placed genes that say most about the target in a cell, other than those `below` it.

        All of a target's plans get the same ones, so that none wins by merely seeing more.
        """
        strength = np.abs(self.setting.cells.association(target))
        ranked = np.argsort(-strength, kind="stable")[: (strength > _TELLING).sum()].tolist()
        return [gene for gene in ranked if gene not in below and self.wirings[gene]][:_WITNESSES]

    def calibrate(
        self,
        target: int,
        plans: list[Plan],
        below: dict[int, int],
        witnesses: list[int],
        *,
        best: float = -math.inf,
        margin: float = math.inf,
    ) -> list[Wiring]:
        """Calibrate each plan, but give up on one that cannot score within `margin` of the best."""
        check_cancelled()
        if not plans:
            return []
        priors = self.beliefs.parameters(target, plans)
        values = np.array(
            [np.full(at.PARAMETERS, np.nan) if p.value is None else p.value for p in plans]
        )
        values = np.where(np.isnan(values) | (priors[:, SD] == 0), priors[:, MEAN], values)
        values = np.minimum(np.maximum(values, priors[:, LOW]), priors[:, HIGH])
        costs = [self.beliefs.cost(target, plan, below) for plan in plans]
        (logliks, evidences), moments = self._kernel.calibrate(
            target,
            padded((plan.regulators for plan in plans), MOST_REGULATORS),
            padded((_seen(plan, below, witnesses) for plan in plans), _WITNESSES),
            values,
            priors,
            np.array(costs),
            self.setting.weight,
            best,
            margin,
        )
        evidences = np.fmax(evidences, -1e300)
        signs = np.where(edge_rows(values)[..., at.THETA] < 0, -1, 1).tolist()
        wirings = []
        for row, plan in enumerate(plans):
            value, effect = values[row], values[row, at.STIMULUS_EFFECT]
            plan = Plan(
                plan.regulators,
                tuple(signs[row][: len(plan.regulators)]),
                plan.stimulus and (int(np.sign(effect)) or plan.stimulus),
                plan.drifts,
            )
            feedback = frozenset(g for g in plan.regulators if g != target and g in below)
            # Only the cost of a loop depends on the signs, which calibration may have turned.
            cost = self.beliefs.cost(target, plan, below) if feedback else costs[row]
            score = float(evidences[row]) - cost
            wirings.append(Wiring(plan, value, feedback, score, float(logliks[row]), moments[row]))
        return wirings

    def _connect(self, gene: int, wiring: Wiring) -> None:
        if before := self.wirings[gene]:
            for regulator in before.upstream(gene):
                del self.targets[regulator][gene]
        for regulator in wiring.upstream(gene):
            self.targets[regulator][gene] = wiring.plan.sign_of(regulator)
        self.wirings[gene] = wiring

    def _follow(self, gene: int, wiring: Wiring, *, keep: bool) -> NDArray[np.float32]:
        (regulators,) = padded([wiring.plan.regulators], MOST_REGULATORS)
        return self._kernel.follow(gene, regulators, wiring.value, keep)


def causal_order(wirings: Sequence[Wiring | None], genes: Sequence[int]) -> list[int]:
    """`genes` in their order, except that each comes after the regulators upstream of it."""
    ordered: dict[int, None] = {}
    stack = list(reversed(genes))
    while stack:
        wiring = wirings[stack[-1]]
        upstream = wiring.upstream(stack[-1]) if wiring else []
        if waiting := [gene for gene in upstream if gene not in ordered and wirings[gene]]:
            stack.extend(waiting)
        else:
            ordered[stack.pop()] = None
    return list(ordered)


def _seen(plan: Plan, below: dict[int, int], witnesses: list[int]) -> list[int]:
    """The kernel's witnesses: the regulators by their own bursts, the others by their law.

    A gene downstream gets no credit for correlation, which the target's effect on it explains.
    """
    regulators = [gene for gene in plan.regulators if gene not in below]
    others = [2 * gene for gene in witnesses if gene not in regulators] if regulators else []
    return [*(2 * gene + 1 for gene in regulators), *others][:_WITNESSES]


def _curves(setting: Setting, d0: Array) -> NDArray[np.float32]:
    """Each class's polynomial at each time, as (genes, times, classes, terms).

    The mRNA's variance follows transcription twice as fast as its mean does. So the observed
    means say how far the law is from the steady one, toward that of a fall or of a rise.
    """
    cells = setting.cells
    mean, variance = cells.mean, cells.mean.copy()
    for time, gap in enumerate(np.diff(setting.timeline.times), 1):
        kept, change = np.exp(-d0 * gap - 1e-9), mean[:, time] - mean[:, time - 1]
        bursts = np.maximum(mean[:, time - 1] + change / (1 - kept), 0)
        stepwise = kept**2 * variance[:, time - 1] + (1 - kept**2) * bursts
        gradual = mean[:, time] + change / (2 * d0 * gap + 1e-9)
        variance[:, time] = np.where(kept < 0.3, (stepwise + gradual) / 2, stepwise)
    high = cells.bursts[:, None]
    moving = np.maximum(mean - 0.8 * cells.lowest[:, None], 0.02 * high)
    full = NARROWING * moving * np.maximum(1 - mean / high, 0.25)
    share = np.clip((variance - mean) / full, -1, 1)[..., None, None]
    steady, falling, rising = cells.curves.swapaxes(0, 1)[:, :, None]
    blended = steady + np.abs(share) * (np.where(share < 0, falling, rising) - steady)
    return np.ascontiguousarray(blended, np.float32)
