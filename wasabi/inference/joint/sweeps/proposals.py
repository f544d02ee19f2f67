"""The regulator sets that are worth calibrating for one gene."""

import math
from collections.abc import Iterator

import numpy as np

from wasabi._kernels import likelihood as at
from wasabi.arrays import Mask, top_positions
from wasabi.inference.joint.echoes import Echoes
from wasabi.inference.joint.likelihood import Particles
from wasabi.inference.joint.parameters import Fit, Key, RegulatorSet, edge_rows
from wasabi.inference.joint.sweeps.gates import GateScreen
from wasabi.inference.joint.sweeps.screening import Screen

_STRONG = 10.0  # nats that screening expects, beyond which a calibration starts afresh
_DIRECT = 5  # arms whose causes are tried together
_LOOPS = 2  # new ones, that are followed to the descendants


class Proposals:
    """None stands for a set that is not allowed. `below` is the target and the genes downstream."""

    def __init__(
        self,
        particles: Particles,
        screen: Screen,
        gates: GateScreen,
        target: int,
        random: np.random.Generator,
    ) -> None:
        self._particles, self._context = particles, particles.context
        self._screen, self._gates, self._target, self._random = screen, gates, target, random
        self._settings, self._prior = particles.context.settings, particles.structure
        self.below = particles.downstream(target)
        self.required = np.flatnonzero(self._prior.required[target]).tolist()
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
        self.responds_early = self._onset <= 2
        self._direction, self._trend = float(change[self._onset]), float(change.mean())

    def undoes_stimulus(self, regulators: RegulatorSet) -> bool:
        """Whether a drift makes the gene's main change against the sign of its stimulus edge."""
        if not (regulators.drifts and self._context.stimulus in regulators.causes):
            return False
        return regulators.sign_of(self._context.stimulus) * self._trend < 0

    def loops(self, best: RegulatorSet) -> list[RegulatorSet | None]:
        """The set with positive feedback from each main regulator below."""
        degrees, best = self._particles.degrees, best._replace(drifts=False)
        hubs = [gene for gene in self.below if degrees[gene] > 1 and self._open[gene]]
        hubs.sort(key=lambda gene: -degrees[gene])
        return [self.with_cause(best, gene, self.below[gene] * math.inf) for gene in hubs[:_LOOPS]]

    def drifting(self, base: RegulatorSet) -> RegulatorSet:
        """What its regulators leave of an early response is the stimulus' doing."""
        if not len(self._context.timeline.knots):
            return base
        early = self.with_cause(base, self._context.stimulus, self._direction)
        return (early if early and self._onset <= 1 else base)._replace(drifts=True)

    def _upstream(self) -> Mask:
        """The open causes that would not just echo the target."""
        context, upstream = self._context, self._open.copy()
        below = np.array([gene for gene in self.below if gene not in context.perturbations], int)
        upstream[below] = upstream[context.first_relay + below] = False
        return upstream

    def gates(self) -> Iterator[RegulatorSet]:
        """Pairs of causes upstream, the stimulus and the relays in use, the likeliest first."""
        context, allowed = self._context, self._upstream()
        allowed[context.first_relay :] &= self._particles.degrees[context.first_relay :] > 0
        allowed[context.stimulus] = self._prior.allowed[self._target, context.stimulus]
        return self._gates.sets(self._target, allowed, self.below, self._random)

    def simplest(self, current: Fit | None) -> list[RegulatorSet | None]:
        """What is required: alone, or with the stimulus, a drift or one cause upstream."""
        context, gains, base = self._context, self._screen.alone(self._target), RegulatorSet()
        for cause in self.required:
            direction = self._direction if cause == context.stimulus else gains.gain[cause]
            base = self.with_cause(base, cause, direction) or base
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
        sets = [self.with_cause(base, cause, direction) for cause, direction in directions.items()]
        stimulated = self.with_cause(base, context.stimulus, self._direction)
        early = stimulated if stimulated and self.responds_early else base
        drifts = not base.causes and len(context.timeline.knots) > 0
        return [*sets, stimulated, base, early._replace(drifts=drifts), self._direct(base)]

    def _direct(self, base: RegulatorSet) -> RegulatorSet:
        """With the cause of every arm that moves the target, strongest first.

        Student's tail leaves little to gain from explaining one such arm while others misfit.
        """
        context, z = self._context, self._context.contrasts.z[self._target]
        moving = np.flatnonzero(np.abs(z) > self._settings.sure_z)
        for arm in moving[top_positions(np.abs(z[moving]), _DIRECT)].tolist():
            for cause in np.flatnonzero(self._open & context.treats[:, arm]).tolist():
                lowered = cause < context.genes and context.conditions[arm].knockdown
                base = self.with_cause(base, cause, -z[arm] if lowered else z[arm]) or base
        return base._replace(value=RegulatorSet().value)

    def neighbours(self, base: RegulatorSet, thorough: bool) -> list[RegulatorSet | None]:
        """The sets with one cause less, or one more."""
        context, target = self._context, self._target
        several_arms = len(context.conditions) > 1
        if base.key in self._extended or not (several_arms or (base.causes and not base.drifts)):
            return []
        self._extended.add(base.key)
        optional = [cause for cause in base.causes if cause not in self.required]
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
            sets.append(self.with_cause(base, cause, direction))
        # An echo leaves no residual for screening to see, so the arm's own cause is offered.
        undriven = Echoes(context, self._particles.fits, target, self.below).arms(base.causes)
        for cause in np.flatnonzero(allowed).tolist() if undriven else ():
            if context.treated_in[cause] & undriven:
                sets.append(self.with_cause(base, cause, self._screen.alone(target).gain[cause]))
        if thorough:
            sets.append(self.with_cause(base, context.stimulus, gains.gain[context.stimulus]))
            sets.append(self.with_cause(base, target, 1))
        return sets

    def with_cause(self, base: RegulatorSet, cause: int, direction: float) -> RegulatorSet | None:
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
