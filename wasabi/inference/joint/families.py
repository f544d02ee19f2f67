"""Rewires a regulator's targets all at once.

Each of them is a witness to the others, so none would leave alone, even if all would do better.
Nor can one gene's choice reverse an edge, if the first sweep placed a target before its regulator.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from wasabi.inference.joint import wiring as at
from wasabi.inference.joint.particles import Particles
from wasabi.inference.joint.screening import Screen
from wasabi.inference.joint.shared import Normal, agreement
from wasabi.inference.joint.wiring import Plan, Wiring, edge_rows

_RIVALS = 3
_HEIRS = 2
_TRUST = 0.7  # one sample of particles serves the whole family, so its errors add up
_HOPELESS = 10.0  # nats, and two more for each member

Plans = dict[int, Plan]
Trial = dict[int, Wiring]


def regroup(
    particles: Particles, screen: Screen, genes: Sequence[int], d1: Normal
) -> dict[int, list[Wiring]]:
    """Give each family among `genes` its best arrangement.

    Returns each member's wiring in every arrangement tried, scored relative to the best.
    """
    found, own = defaultdict(list), set(genes)
    required = particles.setting.rules.required
    for head in range(particles.setting.genes):
        targets = own.intersection(particles.targets[head])
        members = [g for g in genes if g in targets and not required[g, head]] if targets else []
        if members:
            family = _Family(particles, head, members, d1)
            for gene, wiring in family.settle(screen, movable=head in own):
                found[gene].append(wiring)
    return found


def _undrifted(wiring: Wiring) -> Plan:
    return wiring.again._replace(drifts=False)


class _Family:
    def __init__(self, particles: Particles, head: int, members: list[int], d1: Normal) -> None:
        self._particles, self._head, self._d1 = particles, head, d1
        self._rules = particles.setting.rules
        self._members = {gene: _undrifted(particles.wired(gene)) for gene in members}
        self._head_wiring = particles.wired(head)
        # Lower genes are witnesses in no arrangement, as their paths hold the present one.
        self._lower = {g for gene in members for g in particles.downstream(gene) if g != gene}

    def settle(self, screen: Screen, *, movable: bool) -> Iterator[tuple[int, Wiring]]:
        """Place the best arrangement; only a `movable` head may be rewired."""
        rivals = list(self._rivals(screen)) if len(self._members) > 1 else []
        successions = list(self._successions()) if movable else []
        if not rivals and not successions:
            return
        head = self._try({self._head: _undrifted(self._head_wiring)} if successions else {})
        trials = [head | self._try(self._members)]
        scores = [wiring.score for wiring in trials[0].values()]
        trials += [head | self._try(plans, scores[len(head) :]) for plans in rivals]
        for plans in successions:
            self._particles.rewire(trials[0])
            trials.append(self._try(plans, scores))
        trials = [trial for trial in trials if len(trial) == len(scores)]
        totals = [self._total(trial) for trial in trials]
        self._particles.rewire(trials[int(np.argmax(totals))])
        for trial, total in zip(trials, totals, strict=True):
            for gene, wiring in trial.items():
                yield gene, wiring._replace(score=_TRUST * (total - max(totals)))

    def _rivals(self, screen: Screen) -> Iterator[Plans]:
        """The family under another regulator."""
        gains = np.array([screen.gains(gene)[0] for gene in self._members])
        promise = np.abs(gains).sum(axis=0)
        promise[[self._head, *self._members, *self._lower]] = 0
        for rival in np.argsort(-promise, kind="stable")[:_RIVALS].tolist():
            moves = zip(self._members, gains[:, rival], strict=True)
            plans = {gene: self._moved(gene, rival, gain) for gene, gain in moves}
            if promise[rival] > 0 and all(plans.values()):
                yield {gene: plan for gene, plan in plans.items() if plan}

    def _successions(self) -> Iterator[Plans]:
        """One member above the head and the others: the earliest, or one with a second cause."""
        head, plan = self._head, self._head_wiring.plan
        upstream = self._head_wiring.upstream(head)
        if not upstream or self._rules.required[head].any():
            return
        others = {gene: own.without(head) for gene, own in self._members.items()}
        standing = [gene for gene, own in others.items() if own.causes > (gene in own.regulators)]
        for heir in list(dict.fromkeys([*standing[:1], *self._members]))[:_HEIRS]:
            sign = self._members[heir].sign_of(head)
            above = self._rules.sign(heir, upstream[0], sign * plan.sign_of(upstream[0]))
            down = self._rules.sign(head, heir, sign)
            rest = {
                gene: self._moved(gene, heir, sign * own.sign_of(head))
                for gene, own in self._members.items()
                if gene != heir
            }
            free = not self._rules.required[heir].any() and heir not in self._lower
            if above and down and free and all(rest.values()):
                first = others[heir] if heir in standing else Plan((upstream[0],), (above,))
                plans = {heir: first, head: Plan((heir,), (down,))}
                yield plans | {gene: moved for gene, moved in rest.items() if moved}

    def _moved(self, gene: int, regulator: int, direction: float) -> Plan | None:
        plan, sign = self._members[gene], self._rules.sign(gene, regulator, direction)
        if regulator in plan.regulators:
            return plan.without(self._head)
        if not sign:
            return None
        rank = plan.regulators.index(self._head)
        regulators, signs, value = list(plan.regulators), list(plan.signs), np.array(plan.value)
        regulators[rank], signs[rank] = regulator, sign
        edge_rows(value)[rank] = np.nan
        if plan.causes == 1:
            value[at.BASAL] = np.nan
        return plan._replace(regulators=tuple(regulators), signs=tuple(signs), value=value)

    def _try(self, plans: Plans, to_beat: Sequence[float] = ()) -> Trial:
        """Each gene in turn, with only earlier ones as witnesses: the chain rule. May give up."""
        particles, trial, behind = self._particles, {}, 0.0
        hidden = self._lower | plans.keys() | self._members.keys()
        for rank, (gene, plan) in enumerate(plans.items()):
            witnesses = particles.witnesses(gene, hidden)
            (wiring,) = particles.calibrate(gene, [plan], particles.downstream(gene), witnesses)
            behind += to_beat[rank] - wiring.score if to_beat else 0
            if rank and behind > _HOPELESS + 2 * rank:
                break
            particles.place(gene, wiring)
            trial[gene] = wiring
            hidden -= {gene} - self._lower
        return trial

    def _total(self, trial: Trial) -> float:
        """The family's score, given that a regulator has one protein lifetime for all."""
        said = defaultdict(list)
        for wiring in trial.values():
            for regulator, edge in zip(
                wiring.plan.regulators, edge_rows(wiring.moments).swapaxes(0, 1), strict=False
            ):
                if edge[1, at.D1] > 0:
                    said[regulator].append(edge[:, at.D1])
        shared = (agreement(np.array(edges).T, self._d1) for edges in said.values() if edges[1:])
        return sum(wiring.score for wiring in trial.values()) + sum(shared)
