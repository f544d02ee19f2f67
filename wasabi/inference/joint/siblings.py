"""Moves a regulator's targets to another regulator, all at once.

Each of them is a witness to the others, so none would leave alone, even if all would do better.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wasabi.inference.joint import wiring as at
from wasabi.inference.joint.particles import Particles
from wasabi.inference.joint.screening import Screen
from wasabi.inference.joint.shared import Normal, agreement
from wasabi.inference.joint.wiring import Plan, Wiring, edge_rows

_RIVALS = 3
_TRUST = 0.7  # one sample of particles serves all the siblings, so their errors add up
_HOPELESS = 12.0  # nats


def regroup(
    particles: Particles, screen: Screen, genes: Sequence[int], d1: Normal
) -> dict[int, list[Wiring]]:
    """Give each family among `genes` its best common regulator.

    Returns each member's wiring under every regulator tried, scored relative to the best.
    """
    families: dict[int, list[int]] = {}
    for gene in genes:
        wiring = particles.wirings[gene]
        for regulator in wiring.upstream(gene)[:1] if wiring else ():
            if not particles.setting.rules.required[gene, regulator]:
                families.setdefault(regulator, []).append(gene)
    found: dict[int, list[Wiring]] = {}
    for regulator, family in families.items():
        if len(family) > 1:
            found |= _Family(particles, regulator, family).settle(screen, d1)
    return found


class _Family:
    def __init__(self, particles: Particles, regulator: int, genes: list[int]) -> None:
        self._particles, self._regulator = particles, regulator
        self._wirings = {gene: w for gene in genes if (w := particles.wirings[gene])}
        self._below = [particles.downstream(gene) for gene in genes]

    def settle(self, screen: Screen, d1: Normal) -> dict[int, list[Wiring]]:
        trials = [self._under(self._regulator, [w.again for w in self._wirings.values()], None)]
        trials += [self._under(*rival, trials[0]) for rival in self._rivals(screen)]
        trials = [trial for trial in trials if len(trial) == len(self._wirings)]
        totals = [self._total(trial, d1) for trial in trials]
        for gene, wiring in zip(self._wirings, trials[int(np.argmax(totals))], strict=True):
            self._particles.place(gene, wiring)
        return {
            gene: [
                trial[rank]._replace(score=_TRUST * (total - max(totals)))
                for trial, total in zip(trials, totals, strict=True)
            ]
            for rank, gene in enumerate(self._wirings)
        }

    def _rivals(self, screen: Screen) -> list[tuple[int, list[Plan]]]:
        gains = np.array([screen.gains(gene)[0] for gene in self._wirings])
        promise = np.abs(gains).sum(axis=0)
        for below, wiring in zip(self._below, self._wirings.values(), strict=True):
            promise[[*below, *wiring.plan.regulators]] = 0
        rivals, rules = [], self._particles.setting.rules
        for rival in np.argsort(-promise, kind="stable")[:_RIVALS].tolist():
            signs = [
                rules.sign(g, rival, gain)
                for g, gain in zip(self._wirings, gains[:, rival], strict=True)
            ]
            if promise[rival] > 0 and all(signs):
                moved = zip(self._wirings.values(), signs, strict=True)
                rivals.append((rival, [self._moved(w.again, rival, sign) for w, sign in moved]))
        return rivals

    def _moved(self, plan: Plan, rival: int, sign: int) -> Plan:
        rank = plan.regulators.index(self._regulator)
        regulators, signs, value = list(plan.regulators), list(plan.signs), np.array(plan.value)
        regulators[rank], signs[rank] = rival, sign
        edge_rows(value)[rank] = np.nan
        if plan.causes == 1:
            value[at.BASAL] = np.nan
        return plan._replace(regulators=tuple(regulators), signs=tuple(signs), value=value)

    def _under(
        self, regulator: int, plans: list[Plan], current: list[Wiring] | None
    ) -> list[Wiring]:
        """Each sibling in turn, with only the earlier ones as witnesses: the chain rule."""
        particles, wirings, behind = self._particles, [], 0.0
        for rank, (gene, plan) in enumerate(zip(self._wirings, plans, strict=True)):
            later = {other: 1 for below in self._below[rank:] for other in below}
            witnesses = particles.witnesses(gene, later)
            (wiring,) = particles.calibrate(gene, [plan], particles.downstream(gene), witnesses)
            behind += current[rank].score - wiring.score if current else 0
            if behind > _HOPELESS + 2 * rank:
                break
            particles.place(gene, wiring)
            wirings.append(wiring)
        return wirings

    def _total(self, trial: list[Wiring], d1: Normal) -> float:
        """The family's score, given that its regulator has one protein lifetime for all."""
        ranks = [w.plan.regulators.index(self._regulator) for w in self._wirings.values()]
        said = np.array(
            [edge_rows(w.moments)[:, r, at.D1] for w, r in zip(trial, ranks, strict=True)]
        ).T
        return sum(wiring.score for wiring in trial) + agreement(said[:, said[1] > 0], d1)
