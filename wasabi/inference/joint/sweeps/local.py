"""One gene's choice of regulators, with the rest of the network held as it is."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from wasabi.arrays import Floats
from wasabi.inference.joint.likelihood import Calibration, Particles
from wasabi.inference.joint.parameters import Fit, Key, RegulatorSet
from wasabi.inference.joint.posterior import bagged_probabilities
from wasabi.inference.joint.sweeps.descendants import Descendants, may_be_switch
from wasabi.inference.joint.sweeps.gates import GateScreen
from wasabi.inference.joint.sweeps.proposals import Proposals
from wasabi.inference.joint.sweeps.screening import Screen

_FINALISTS = 10
_COMMON = 0.15  # where fewer genes have several regulators, gates are not tried in every sweep
_FOLLOWED = 3  # best sets that are followed to the descendants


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
        self._particles, self._context = particles, particles.context
        self._target, self._random, self._settings = target, random, particles.context.settings
        self._proposals = Proposals(particles, screen, gates, target, random)
        self._below = self._proposals.below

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
        self._try([*settled, *kept, *self._proposals.simplest(earlier[0] if earlier else None)])
        thorough = bool(earlier) and (wide or self.ranked[0].regulators.key != kept[0].key)
        likely = self._random.random() * _COMMON < self._particles.hyper.further
        if (
            wide
            and likely
            and self._context.responds[self._target]
            and not self._proposals.required
        ):
            new = (each for each in self._proposals.gates() if each.key not in self.tried)
            self._try(islice(new, self._settings.gates_tried))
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
            early = (self._context.stimulus,) if self._proposals.responds_early else ()
            bases += singles[:1] + [fit for fit in singles if fit.regulators.causes == early]
            # Without it, siblings that activate themselves pass for each other's regulators.
            sets += [
                self._proposals.with_cause(fit.regulators, self._target, 1)
                for fit in singles[:3]
                if fit.score > singles[0].score - 2.5 * self._settings.margin
            ]
        for base in bases:
            sets += self._proposals.neighbours(base.regulators, thorough)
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
        scores = [
            fit.score - cost * self._proposals.undoes_stimulus(fit.regulators) for fit in fits
        ]
        anchor = self.tried.get(fits[0].regulators.key)
        level = scores[0] if anchor is None else anchor.score
        for fit, score in zip(fits, scores, strict=True):
            self.tried[fit.regulators.key] = fit._replace(score=score + level - scores[0])

    def _weigh(self, settled: list[RegulatorSet], with_siblings: list[Fit]) -> Choice:
        """Draw the set to place from the best ones, and give all sets their probabilities."""
        switch = may_be_switch(self._particles, self._target, self.ranked[0])
        closing = self._proposals.loops(self.ranked[0].regulators) if switch else []
        self._try(closing)
        loops = [self.tried[each.key].regulators for each in closing if each]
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
        pair = self._calibrate(
            [regulators, self._proposals.drifting(regulators)], 2 * self._settings.margin
        )
        self._record(pair.fits)
        plain, freer = pair.fits
        residuals[freer.regulators.key] = own
        return freer if freer.loglik > plain.loglik + needed else fit
