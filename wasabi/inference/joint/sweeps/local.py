"""One gene's choice of regulators, with the rest of the network held as it is."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from wasabi._kernels import likelihood as at
from wasabi.arrays import Floats, Mask
from wasabi.inference.joint.echoes import Echoes
from wasabi.inference.joint.likelihood import Calibration, Particles
from wasabi.inference.joint.parameters import Fit, Key, RegulatorSet, edge_rows
from wasabi.inference.joint.posterior import bagged_probabilities
from wasabi.inference.joint.sweeps.descendants import Descendants, may_be_switch
from wasabi.inference.joint.sweeps.gates import GateScreen
from wasabi.inference.joint.sweeps.screening import Screen

_STRONG = 10.0  # nats that screening expects, beyond which a calibration starts afresh
_FINALISTS = 10
_COMMON = 0.15  # where fewer genes have several regulators, gates are not tried in every sweep
_FOLLOWED, _LOOPS = 3, 2  # best sets, and new loops, that are followed to the descendants


class Choice(NamedTuple):
    """The fit that the gene's particles should follow, and all fits by their score."""

    placed: Fit
    ranked: list[Fit]


class LocalSearch:
    """Hill climbing over one target's regulator sets. `tried` holds a fit for each."""

    def __init__(
        self,
        particles: Particles,
        screen: Screen,
        gates: GateScreen,
        target: int,
        random: np.random.Generator,
    ) -> None:
        self.tried: dict[Key, Fit] = {}
        self._particles, self._context, self._screen = particles, particles.context, screen
        self._gates, self._target, self._random = gates, target, random
        self._settings, self._prior = particles.context.settings, particles.structure
        self._below = particles.downstream(target)
        self._required = np.flatnonzero(self._prior.required[target]).tolist()
        self._open = self._prior.allowed[target] & ~self._prior.required[target]
        context = self._context
        self._open &= np.r_[particles.placed, np.ones(len(context.acts), bool)][context.source]
        self._open[[target, context.stimulus]] = False
        # Of the stimulus' relays that have no target, one of each kind will do.
        wanted = particles.degrees > 0
        wanted[: context.first_relay + context.stimulus] = True
        wanted[list(particles.spare_relays(context.stimulus))] = True
        self._open &= wanted
        self._costs = particles.regulator_costs(target)
        self._extended: set[Key] = set()
        course = self._context.mrna[target, 0, self._context.timeline.time_of_point >= 0]
        change = course - course[0]
        self._onset = int(np.argmax(np.abs(change) >= 0.4 * np.abs(change).max()))
        self._direction, self._trend = float(change[self._onset]), float(change.mean())

    @property
    def ranked(self) -> list[Fit]:
        return sorted(self.tried.values(), key=lambda fit: -fit.score)

    def search(self, earlier: list[Fit], with_siblings: list[Fit], wide: bool = True) -> Choice:
        """Climb from the simplest sets and from those that did well before.

        `earlier` are the best fits of the sweep before. Without any, the search settles for little
        more than one regulator, as later genes are missing. `with_siblings` is the target's entry
        from `move_siblings`. Unless the search is `wide`, it stays near a set that is still best.
        """
        settled = [fit.regulators for fit in with_siblings if fit.score == 0][-1:]
        kept = [fit.regulators for fit in earlier]
        self._try([*settled, *kept, *self._simplest(earlier[0] if earlier else None)])
        thorough = bool(earlier) and (wide or self.ranked[0].regulators.key != kept[0].key)
        likely = self._random.random() * _COMMON < self._particles.hyper.further
        if wide and likely and self._context.responds[self._target] and not self._required:
            self._try(islice(self._new_gates(), self._settings.gates_tried))
        for step in range(1 + 2 * thorough + 2 * (len(self._context.conditions) > 1)):
            best = self.ranked[0].regulators
            if not (best.causes or best.drifts or self._context.responds[self._target]):
                break
            self._climb(thorough=thorough, from_singles=thorough and wide and step == 0)
            if self.ranked[0].regulators.key == best.key:
                break
        return self._weigh(settled, with_siblings)

    def _climb(self, *, thorough: bool, from_singles: bool) -> None:
        """Try the neighbours of the best sets, and perhaps of the best with a single cause."""
        ranked, sets = self.ranked, []
        bases = [
            fit
            for fit in ranked[: 1 + thorough]
            if fit.score > ranked[0].score - self._settings.margin
        ]
        if from_singles:
            singles = [f for f in ranked if len(f.regulators.causes) == 1]
            singles = [fit for fit in singles if not fit.regulators.drifts]
            early = (self._context.stimulus,) if self._onset <= 2 else ()
            bases += singles[:1] + [fit for fit in singles if fit.regulators.causes == early]
            # Without it, siblings that activate themselves pass for each other's regulators.
            sets += [
                self._with(fit.regulators, self._target, 1)
                for fit in singles[:3]
                if fit.score > singles[0].score - 2.5 * self._settings.margin
            ]
        for base in bases:
            sets += self._neighbours(base.regulators, thorough)
        self._try(sets)

    def _calibrate(self, sets: list[RegulatorSet], margin: float) -> Calibration:
        causes = (cause for each in sets for cause in each.causes)
        self._partners = self._particles.partners(self._target, self._below, causes)
        self._last = self._particles.calibrate(
            self._target, sets, self._below, self._partners, margin=margin
        )
        return self._last

    def _try(self, sets: Iterable[RegulatorSet | None]) -> None:
        """Each batch has its own partners, so the best set so far is scored again, to anchor it."""
        new: dict[Key, RegulatorSet] = {}
        for each in sets:
            if each is not None and each.key not in self.tried:
                new.setdefault(each.key, each)
        if new:
            anchor = [self.ranked[0].regulators] if self.tried else []
            self._record(self._calibrate([*anchor, *new.values()], self._settings.margin).fits)

    def _record(self, fits: list[Fit]) -> None:
        cost = self._settings.undriven_cost
        scores = [fit.score - cost * self._undoes_stimulus(fit.regulators) for fit in fits]
        anchor = self.tried.get(fits[0].regulators.key)
        level = scores[0] if anchor is None else anchor.score
        for fit, score in zip(fits, scores, strict=True):
            self.tried[fit.regulators.key] = fit._replace(score=score + level - scores[0])

    def _undoes_stimulus(self, regulators: RegulatorSet) -> bool:
        """Whether a drift makes the gene's main change against the sign of its stimulus edge."""
        if not (regulators.drifts and self._context.stimulus in regulators.causes):
            return False
        return regulators.sign_of(self._context.stimulus) * self._trend < 0

    def _weigh(self, settled: list[RegulatorSet], with_siblings: list[Fit]) -> Choice:
        """Draw the set to place from the best ones, and give all sets their probabilities."""
        switch = may_be_switch(self._particles, self._target, self.ranked[0])
        loops = self._loops() if switch else []
        final = self._rescore([*settled, *loops])
        residuals = {f.regulators.key: r for f, r in zip(final.fits, final.residuals, strict=True)}
        if switch:
            drawn, lower = self._draw_with_descendants(final.fits, loops)
        else:
            drawn, lower = final.fits[self._draw(final.fits)], {}
        placed = self._with_any_drift(drawn, residuals)
        if lower:
            usual = next(iter(lower.values()))
            residuals = {key: np.append(r, lower.get(key, usual)) for key, r in residuals.items()}
        # A gene's regulator is no surer than that its siblings would not all leave it together.
        for fit in with_siblings if settled else ():
            score = self.tried[settled[0].key].score + min(fit.score, -1e-6)
            alone = self.tried.get(fit.regulators.key)
            if alone is None or score > alone.score:
                self.tried[fit.regulators.key] = fit._replace(score=score)
                residuals[fit.regulators.key] = residuals[settled[0].key]
        ranked = self.ranked
        chances = bagged_probabilities(
            np.array([fit.score for fit in ranked]),
            [residuals.get(fit.regulators.key) for fit in ranked],
            self._settings,
            self._random,
        )
        weighed = [f._replace(probability=p) for f, p in zip(ranked, chances.tolist(), strict=True)]
        return Choice(placed, weighed)

    def _draw(self, fits: list[Fit]) -> int:
        return int(np.argmax(self._random.gumbel(size=len(fits)) + [fit.score for fit in fits]))

    def _loops(self) -> list[RegulatorSet]:
        """The best set with positive feedback from each main regulator below, calibrated."""
        degrees, best = self._particles.degrees, self.ranked[0].regulators._replace(drifts=False)
        hubs = [gene for gene in self._below if degrees[gene] > 1 and self._open[gene]]
        hubs.sort(key=lambda gene: -degrees[gene])
        sets = [self._with(best, gene, self._below[gene] * math.inf) for gene in hubs[:_LOOPS]]
        self._try(sets)
        return [self.tried[each.key].regulators for each in sets if each]

    def _draw_with_descendants(
        self, finalists: list[Fit], loops: list[RegulatorSet]
    ) -> tuple[Fit, dict[Key, Floats]]:
        """Add the descendants' evidence to the main sets; also returns their residuals in each."""
        particles, target, weight = self._particles, self._target, self._settings.sibling_weight
        wanted = {each.key for each in (*loops, particles.fit_of(target).regulators)}
        ranked = sorted(finalists, key=lambda fit: -fit.score)
        floor = ranked[0].score - 1.5 * self._settings.margin
        wanted |= {fit.regulators.key for fit in ranked[:_FOLLOWED] if fit.score > floor}
        fits = {fit.regulators.key: fit for fit in ranked if fit.regulators.key in wanted}
        if len(fits) == 1:
            return ranked[0], {}
        below, residuals = Descendants(particles, target, [*fits.values()], self._partners), {}
        for key, outcome in zip(fits, below.outcomes, strict=True):
            score = self.tried[key].score + weight * (outcome.score - below.outcomes[0].score)
            self.tried[key] = outcome.fits[target]._replace(score=score)
            residuals[key] = weight * outcome.residuals
        drawn = below.outcomes[self._draw([self.tried[key] for key in fits])]
        below.place(drawn)
        return drawn.fits[target], residuals

    def _rescore(self, settled: list[RegulatorSet]) -> Calibration:
        """The best sets and the `settled` ones, on the same partners."""
        ranked, margin = self.ranked, self._settings.margin
        close = [fit for fit in ranked[:_FINALISTS] if fit.score > ranked[0].score - 1.5 * margin]
        finalists = {fit.regulators.key: fit.regulators for fit in close}
        for each in settled:
            finalists.setdefault(each.key, each)
        if not finalists.keys() <= {fit.regulators.key for fit in self._last.fits}:
            self._record(self._calibrate(list(finalists.values()), 2 * margin).fits)
        return self._last

    def _with_any_drift(self, fit: Fit, residuals: dict[Key, Floats]) -> Fit:
        """The gene's targets should see the course that it really takes, whatever causes it."""
        regulators, knots = fit.regulators, len(self._context.timeline.knots)
        needed, own = self._settings.drift_gain * knots, residuals[regulators.key]
        if not knots or regulators.drifts or self._particles.excess(self._target, own) <= needed:
            return fit
        pair = self._calibrate([regulators, self._drifting(regulators)], 2 * self._settings.margin)
        self._record(pair.fits)
        plain, freer = pair.fits
        residuals[freer.regulators.key] = own
        return freer if freer.loglik > plain.loglik + needed else fit

    def _drifting(self, base: RegulatorSet) -> RegulatorSet:
        """What its regulators leave of an early response is the stimulus' doing."""
        if not len(self._context.timeline.knots):
            return base
        early = self._with(base, self._context.stimulus, self._direction)
        return (early if early and self._onset <= 1 else base)._replace(drifts=True)

    def _upstream(self) -> Mask:
        """The open causes that would not just echo the target."""
        context, upstream = self._context, self._open.copy()
        below = np.array([gene for gene in self._below if gene not in context.perturbations], int)
        upstream[below] = upstream[context.first_relay + below] = False
        return upstream

    def _new_gates(self) -> Iterator[RegulatorSet]:
        """Of causes upstream, the stimulus, and the relays that are in use."""
        context, allowed = self._context, self._upstream()
        allowed[context.first_relay :] &= self._particles.degrees[context.first_relay :] > 0
        allowed[context.stimulus] = self._prior.allowed[self._target, context.stimulus]
        gates = self._gates.sets(self._target, allowed, self._below, self._random)
        return (each for each in gates if each.key not in self.tried)

    def _simplest(self, current: Fit | None) -> list[RegulatorSet | None]:
        """What is required: alone, or with the stimulus, a drift or one cause upstream."""
        context, gains, base = self._context, self._screen.alone(self._target), RegulatorSet()
        for cause in self._required:
            direction = self._direction if cause == context.stimulus else gains.gain[cause]
            base = self._with(base, cause, direction) or base
        upstream = self._upstream()
        directions = gains.pick(upstream, self._costs, self._settings.first_tried, self._random)
        # A regulator's own regulator has much the same timing.
        parents = current.upstream(self._target) if current else []
        if current and parents:
            parent, sign = parents[0], current.regulators.sign_of(parents[0])
            above = self._particles.fits[parent] if parent < context.genes else None
            if parent >= context.first_relay:
                directions[context.source[parent]] = sign * context.source_sign[parent]
            if above:
                for cause in above.upstream(parent):
                    direction = sign * above.regulators.sign_of(cause)
                    options = {cause: 1} | self._particles.spare_relays(cause)
                    directions |= {c: direction * s for c, s in options.items() if upstream[c]}
        sets = [self._with(base, cause, direction) for cause, direction in directions.items()]
        stimulated = self._with(base, context.stimulus, self._direction)
        early = stimulated if stimulated and self._onset <= 2 else base
        drifts = not base.causes and len(context.timeline.knots) > 0
        return [*sets, stimulated, base, early._replace(drifts=drifts)]

    def _neighbours(self, base: RegulatorSet, thorough: bool) -> list[RegulatorSet | None]:
        """The sets with one cause less, or one more."""
        context, target = self._context, self._target
        several_arms = len(context.conditions) > 1
        if base.key in self._extended or not (several_arms or (base.causes and not base.drifts)):
            return []
        self._extended.add(base.key)
        optional = [cause for cause in base.causes if cause not in self._required]
        sets: list[RegulatorSet | None] = [
            base.without(cause)._replace(drifts=base.drifts) for cause in optional
        ]
        allowed = self._open.copy()
        allowed[list(base.causes)] = False
        if (
            sum(context.has_protein[c] for c in optional if c != target)
            >= self._settings.most_regulators
        ):
            # An arm of its own can still show a gene's effect.
            shown = [
                g for g in context.perturbations if context.treated_in[g] & context.moved_in[target]
            ]
            perturbed = allowed[shown]
            allowed[context.has_protein], allowed[shown] = False, perturbed
        expected = self._particles.sample_means(target, base)
        gains = self._screen.further(target, base.causes, expected)
        count = self._settings.further_tried if thorough else 1 + several_arms
        for cause, direction in gains.pick(allowed, self._costs, count, self._random).items():
            sets.append(self._with(base, cause, direction))
        # An echo leaves no residual for screening to see, so the arm's own cause is offered.
        undriven = Echoes(context, self._particles.fits, target, self._below).arms(base.causes)
        for cause in np.flatnonzero(allowed).tolist() if undriven else ():
            if context.treated_in[cause] & undriven:
                sets.append(self._with(base, cause, self._screen.alone(target).gain[cause]))
        if thorough:
            sets.append(self._with(base, context.stimulus, gains.gain[context.stimulus]))
            sets.append(self._with(base, target, 1))
        return sets

    def _with(self, base: RegulatorSet, cause: int, direction: float) -> RegulatorSet | None:
        """The set with one more cause, if that is allowed; it starts too weak to undo the fit."""
        context, sign = self._context, self._prior.sign(self._target, cause, direction)
        sources = [context.source[each] for each in base.causes]
        if not sign or context.source[cause] in sources or len(sources) == at.CAUSES:
            return None
        value = base.value.copy()
        edge = edge_rows(value)[len(base.causes)]
        edge[:] = np.nan
        if not math.isnan(value[at.BASAL]):
            edge[at.THETA] = sign
            if context.has_protein[cause]:
                strong = abs(direction) > _STRONG and len(base.causes) <= 2
                if strong:
                    # The fit so far is a poor compromise, and a poor place to start from.
                    value[:] = np.nan
                    value[at.BASAL] = 0
                edge[at.THETA] = (7 if strong else 1.5) * sign
                half = math.exp(edge[at.THETA] / 2)
                power = (self._screen.protein[cause, 0] / math.exp(context.midpoints[cause])) ** 3
                effect = np.log((1 + half * power) / (half + power))
                value[at.BASAL] -= effect[0] if strong else (effect[0] + effect.mean()) / 2
        return RegulatorSet((*base.causes, cause), (*base.signs, sign), base.drifts, value)
