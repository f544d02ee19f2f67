"""One gene's choice of regulators, with the rest of the network held as it is."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from wasabi.inference.joint import wiring as at
from wasabi.inference.joint.particles import Particles
from wasabi.inference.joint.screening import Screen, pick
from wasabi.inference.joint.wiring import MOST_REGULATORS, Key, Plan, Wiring, edge_rows

FIRST_TRIED = 6  # single regulators calibrated per sweep
FURTHER_TRIED = 3  # and further regulators for each of the best plans
RETRIED = 6  # of the best plans of the sweep before
_MOST_CHOSEN = 3  # regulators, besides the stimulus, the gene itself and required ones
_EARLY = 2  # samples; a gene that has moved by then may answer to the stimulus
_STRONG = 10.0  # nats

# How far, in nats, a plan may trail the best and still be: calibrated to the end (when it has one
# regulator, or more), extended, tried with self-activation, or tried again in the next sweep.
_SINGLE_MARGIN, _MARGIN, _EXTENDED, _SELF_TRIED, _KEPT = 8.0, 5.0, 4.0, 15.0, 7.0


class Choice:
    """A local search over one target's plans. `tried` holds the best wiring for each set."""

    def __init__(
        self, particles: Particles, screen: Screen, target: int, random: np.random.Generator
    ) -> None:
        self.tried: dict[Key, Wiring] = {}
        self._below = particles.downstream(target)
        self._witnesses = particles.witnesses(target, self._below)
        self._particles, self._setting, self._screen = particles, particles.setting, screen
        self._target, self._random = target, random
        self._rules = rules = particles.setting.rules
        placed = np.array([wiring is not None for wiring in particles.wirings])
        self._open = placed & (rules.activates[target] | rules.inhibits[target])[:-1]
        self._open[target] = False
        self._open &= ~rules.required[target, :-1]
        self._extended: set[Key] = set()
        change = self._setting.cells.mean[target] - self._setting.cells.mean[target, 0]
        self._onset = int(np.argmax(np.abs(change) >= 0.4 * np.abs(change).max()))
        self._direction = float(change[self._onset])

    @property
    def ranked(self) -> list[Wiring]:
        return sorted(self.tried.values(), key=lambda wiring: -wiring.score)

    def search(self, earlier: list[Wiring], in_family: list[Wiring]) -> list[Wiring]:
        """All that was calibrated, best first. `earlier` is that of the sweep before, if any.

        The first sweep settles for little more than one regulator, as later genes are missing.
        `in_family` is the target's entry from `regroup`.
        """
        kept = [w.again for w in earlier if w.score > earlier[0].score - _KEPT]
        settled = [wiring.again for wiring in in_family if wiring.score == 0][-1:]
        simplest = self._simplest(earlier[0] if earlier else None)
        self._try([*settled, *kept, *simplest], _SINGLE_MARGIN)
        for step in range(3 if earlier else 1):
            best = self.ranked[0]
            if best.plan.causes or best.plan.drifts:
                self._climb(thorough=bool(earlier), from_singles=bool(earlier) and step == 0)
            if self.ranked[0] is best:
                break
        plan = self.ranked[0].again
        if earlier and plan.causes:
            # What its regulators leave of an early response is the stimulus' doing.
            early = self._with(plan, at.STIMULUS, self._direction) if self._onset <= 1 else None
            self._try([(early or plan)._replace(drifts=True)], _MARGIN)
        if settled:
            self._admit(in_family, self.tried[settled[0].key].score)
        return self.ranked

    def _climb(self, *, thorough: bool, from_singles: bool) -> None:
        """Try the neighbours of the best plans, and perhaps of the best with a single cause."""
        ranked, plans = self.ranked, []
        bases = [wiring for wiring in ranked[:2] if wiring.score > ranked[0].score - _EXTENDED]
        if from_singles:
            singles = [w for w in ranked if w.plan.causes == 1 and not w.plan.drifts]
            bases += singles[:1] + [w for w in singles if w.plan.stimulus and self._onset <= _EARLY]
            # Without it, siblings that activate themselves pass for each other's regulators.
            plans += [
                self._with(wiring.again, self._target, 1)
                for wiring in singles[:3]
                if wiring.score > singles[0].score - _SELF_TRIED
            ]
        for base in bases:
            plans += self._neighbours(base, thorough)
        self._try(plans, _MARGIN)

    def _admit(self, in_family: list[Wiring], settled_score: float) -> None:
        """A family vouches for its regulator, but only as far as it would not leave as a whole."""
        for wiring in in_family:
            score, alone = settled_score + min(wiring.score, -1e-6), self.tried.get(wiring.plan.key)
            if alone is None or score > alone.score:
                self.tried[wiring.plan.key] = wiring._replace(score=score)

    def _try(self, plans: Iterable[Plan | None], margin: float) -> None:
        new: dict[Key, Plan] = {}
        for plan in plans:
            if plan is not None and plan.key not in self.tried:
                new.setdefault(plan.key, plan)
        best = max((wiring.score for wiring in self.tried.values()), default=-math.inf)
        for wiring in self._particles.calibrate(
            self._target, list(new.values()), self._below, self._witnesses, best=best, margin=margin
        ):
            self.tried[wiring.plan.key] = wiring

    def _simplest(self, current: Wiring | None) -> list[Plan | None]:
        """What is required: alone, or with the stimulus, a drift or one regulator upstream."""
        gains, z = self._screen.gains(self._target)
        base = Plan()
        for cause in np.flatnonzero(self._rules.required[self._target]).tolist():
            stimulus = cause == self._setting.genes
            direction = self._direction if stimulus else gains[cause]
            base = self._with(base, at.STIMULUS if stimulus else cause, direction) or base
        upstream = self._open.copy()
        upstream[list(self._below)] = False
        directions = pick(gains, z, upstream, FIRST_TRIED, self._random)
        # A regulator's own regulator has much the same timing.
        if current and current.plan.regulators:
            above = self._particles.wirings[current.plan.regulators[0]]
            for gene, sign in zip(*above.plan[:2], strict=True) if above else ():
                if upstream[gene]:
                    directions[gene] = sign * current.plan.signs[0]
        stimulated = self._with(base, at.STIMULUS, self._direction)
        plans = [self._with(base, gene, direction) for gene, direction in directions.items()]
        early = stimulated if stimulated and self._onset <= _EARLY else base
        drifting = [] if base.causes else [early._replace(drifts=True)]
        return [*plans, stimulated, base, *drifting]

    def _neighbours(self, base: Wiring, thorough: bool) -> list[Plan | None]:
        """The plans with one cause less, or one more."""
        plan = base.again
        if plan.key in self._extended or plan.drifts or not plan.causes:
            return []
        self._extended.add(plan.key)
        causes = [*plan.regulators, *[at.STIMULUS] * abs(plan.stimulus)]
        optional = [cause for cause in causes if not self._rules.required[self._target, cause]]
        plans: list[Plan | None] = [plan.without(cause) for cause in optional]
        if len(set(optional) - {at.STIMULUS, self._target}) < _MOST_CHOSEN:
            expected = self._particles.expected(self._target, base)
            allowed = self._open.copy()
            allowed[list(plan.regulators)] = False
            gains, z = self._screen.gains(self._target, plan.regulators, expected)
            picked = pick(gains, z, allowed, FURTHER_TRIED if thorough else 1, self._random)
            plans += [self._with(plan, gene, direction) for gene, direction in picked.items()]
            if thorough:
                left = self._setting.cells.mean[self._target] - expected
                plans.append(self._with(plan, at.STIMULUS, left[1:3].mean() - left[0]))
        return [*plans, self._with(plan, self._target, 1)] if thorough else plans

    def _with(self, plan: Plan, cause: int, direction: float) -> Plan | None:
        """The plan with one more cause, if that is allowed; it starts too weak to undo the fit."""
        sign = self._rules.sign(self._target, cause, direction)
        value = None if plan.value is None else plan.value.copy()
        if cause == at.STIMULUS:
            if value is not None:
                value[at.STIMULUS_EFFECT] = sign
            return plan._replace(stimulus=sign, value=value) if sign and not plan.stimulus else None
        if not sign or cause in plan.regulators or len(plan.regulators) == MOST_REGULATORS:
            return None
        if value is not None:
            edge = edge_rows(value)[len(plan.regulators)]
            strong = abs(direction) > _STRONG
            if strong:
                # The fit so far is a poor compromise, and a poor place to start from.
                value[:] = np.nan
                value[at.BASAL] = 0
            edge[:], edge[at.THETA] = np.nan, (7 if strong else 1.5) * sign
            half = math.exp(edge[at.THETA] / 2)
            power = (self._screen.protein[cause] / math.exp(self._setting.midpoints[cause])) ** 3
            effect = np.log((1 + half * power) / (half + power))
            value[at.BASAL] -= effect[0] if strong else (effect[0] + effect.mean()) / 2
        return Plan((*plan.regulators, cause), (*plan.signs, sign), plan.stimulus, False, value)
