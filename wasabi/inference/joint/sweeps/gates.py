"""Picks the AND and OR gates worth calibrating, from how the particles' regulators switch.

Neither input of a gate need resemble its target, so adding one cause at a time misses many. And a
regulator's protein shows less in its own mRNA than in its other targets, which the particles know.
"""

from collections.abc import Container, Iterator

import numpy as np

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array, Floats, Indices, Mask, top_positions
from wasabi.inference.joint.likelihood import Particles
from wasabi.inference.joint.parameters import Fit, RegulatorSet
from wasabi.inference.joint.sweeps.screening import Screen

_INPUTS, _PARTNERS = 32, 48  # at most, for one target
_RESEMBLANCE = 3.0  # nats by which the cause that best fits alone is preferred as an input
_SPAN_SD = 0.35  # of a gate's effect, as a share of the gene's range
_COURSE_WEIGHT, _CORRELATION_WEIGHT = 0.4, 0.7  # the parameters are only typical
_BASAL = 3.0  # log odds that turn two strong edges into an AND, or an OR


class GateScreen:
    """Regresses a target's means and correlations on the product of two causes' activities.

    An activity h is the Hill function of a typical edge, in each particle. The products of h or
    1 - h with another such, times a slope of either sign, are the eight AND and OR gates.
    """

    def __init__(self, particles: Particles, screen: Screen) -> None:
        self._particles, self._screen, context = particles, screen, particles.context
        line, priors = context.timeline, particles.hyper.priors
        impulses = np.eye(len(line.points))
        # The filters are linear, so each is a matrix; most genes share theirs.
        rates = context.for_causes(np.stack([line.protein_gain, screen.d1], axis=1))
        kinds: dict[bytes, int] = {}
        alike = [kinds.setdefault(row.tobytes(), cause) for cause, row in enumerate(rates)]
        firsts, self._kind = np.unique(alike, return_inverse=True)
        rates = rates[firsts]
        proteins = line.relax(impulses * rates[:, :1], rates[:, 1:])
        self._translation = proteins.transpose(0, 2, 1).astype(np.float32)
        self._decay = line.relax(impulses, screen.d0).T[line.time_of_point >= 0].astype(np.float32)
        self._midpoints = np.exp(context.midpoints + priors["midpoint"].mean).tolist()
        self._gamma = np.exp(priors["gamma"].mean).item()
        self._activities: dict[int, tuple[Fit | None, Floats, Floats]] = {}

    def sets(
        self,
        target: int,
        allowed: Mask,
        below: Container[int],
        random: np.random.Generator,
    ) -> Iterator[RegulatorSet]:
        """Pairs of `allowed` causes, the likeliest first; each sweep draws a different order."""
        particles, context = self._particles, self._particles.context
        costs = particles.regulator_costs(target).copy()
        costs[context.stimulus] = particles.structure.stimulus_cost(target, beside=True)
        alone, causes = np.abs(self._screen.alone(target).gain), np.flatnonzero(allowed)
        worth = _RESEMBLANCE * alone / (alone[causes].max(initial=0) + 1) - costs
        if fit := particles.fits[target]:
            worth[list(fit.regulators.causes)] = np.inf
        causes = causes[top_positions(worth[causes] + random.gumbel(size=len(causes)), _INPUTS)]
        if len(causes) < 2:
            return
        gains, slopes = self._regress(target, causes, below)
        first, second = np.triu_indices(len(causes), 1)
        gains, slopes = gains[:, first, :, second].reshape(-1, 4), slopes[:, first, :, second]
        worth = gains.max(axis=1) - costs[causes[first]] - costs[causes[second]]
        for n in np.argsort(-worth - random.gumbel(size=len(worth))):
            pair = int(causes[first[n]]), int(causes[second[n]])
            if context.source[pair[0]] != context.source[pair[1]]:
                negated = divmod(int(gains[n].argmax()), 2)
                yield self._gate(target, pair, negated, 1 if slopes[n][negated] > 0 else -1)

    def _gate(
        self, target: int, pair: tuple[int, int], negated: tuple[int, int], slope: int
    ) -> RegulatorSet:
        sign = self._particles.structure.sign
        signs = [sign(target, c, slope * (-1) ** n) for c, n in zip(pair, negated, strict=True)]
        value = RegulatorSet().value.copy()
        value[at.BASAL] = -_BASAL * slope
        return RegulatorSet(pair, tuple(signs), value=value)

    def _regress(self, target: int, causes: Indices, below: Container[int]) -> tuple[Array, Array]:
        """Each gate's log evidence and slope, as (negated, cause, negated, cause)."""
        observed, count = self._particles.context.observed, len(causes)
        samples = observed.samples
        means, responses = map(np.array, zip(*map(self._activity, causes.tolist()), strict=True))
        means = np.concatenate([means, 1 - means]).swapaxes(0, 1)[samples.arm]
        filtered = means * self._decay[samples.time, None]
        courses = (filtered @ means.swapaxes(1, 2)).reshape(len(samples), -1)
        products, squares = self._screen.regress(target, courses, courses**2)

        # To first order, each input passes on its covariances as far as the other lets it.
        passed, sign = filtered.sum(axis=2), np.array([1, -1], np.float32).repeat(count)
        agreement, gram = self._covariances(target, causes, responses, below)
        along = (np.tile(agreement, 2) * sign).T @ passed
        own = np.tile(gram.diagonal(axis1=1, axis2=2), 2).T @ passed**2
        signed = (passed * sign).reshape(-1, 2, count)
        crossed = np.einsum("saij,sbj->aibj", signed[..., None] * gram[:, None], signed)
        shape = crossed.shape
        products = _COURSE_WEIGHT * products.reshape(shape)
        products += _CORRELATION_WEIGHT * (along + along.T).reshape(shape)
        squares = _COURSE_WEIGHT * squares.reshape(shape)
        squares += _CORRELATION_WEIGHT * ((own + own.T).reshape(shape) + 2 * crossed)

        span = observed.bursts[target] - observed.lowest[target]
        prior = float(_SPAN_SD * span) ** -2
        precision = np.maximum(squares, 0) + prior
        gains = (np.abs(products) + prior * float(span)) ** 2 / precision - np.log(precision)
        return gains / 2, products

    def _covariances(
        self, target: int, causes: Indices, responses: Floats, below: Container[int]
    ) -> tuple[Floats, Floats]:
        """The correlations that each cause would give the target, over their error.

        Returns their products with the observed (samples, causes), and with each other's.
        """
        particles, context = self._particles, self._particles.context
        observed, samples = context.observed, context.observed.samples
        partners = particles.partners(target, below, causes.tolist(), _PARTNERS)
        signals = particles.signals[partners].reshape(-1, *responses.shape[2:0:-1], at.BLOCK)
        given = context.by_arm(responses.transpose(1, 2, 0, 3) @ signals.transpose(2, 1, 3, 0))
        scores = observed.scores[partners] * observed.scores[target]
        seen = np.add.reduceat(scores, observed.first_cell[:-1], axis=1).T[..., None]
        error = np.eye(len(partners))
        error += samples.cells.sum() * particles.hidden_covariance(target, partners)
        whitening = np.linalg.inv(np.linalg.cholesky(error)).astype(np.float32)
        per_burst = observed.sensitivity[target] * observed.usable[target]
        per_burst /= observed.mean[target] + 0.1 * observed.bursts[target]
        given = given[samples.arm, samples.time] * per_burst.astype(np.float32)[:, None, None]
        given = given @ whitening.T
        gram = given @ given.swapaxes(1, 2) * samples.cells.astype(np.float32)[:, None, None]
        return (given @ (whitening @ seen))[..., 0], gram

    def _activity(self, cause: int) -> tuple[Floats, Floats]:
        """Its mean (arms, points), and a target's response to it (blocks, times, particles)."""
        particles, context = self._particles, self._particles.context
        source = context.source[cause]
        fit = particles.fits[source] if source < context.genes else None
        if cause not in self._activities or self._activities[cause][0] is not fit:
            active = particles.path(cause)
            if context.has_protein[cause]:
                protein = self._translation[self._kind[cause]] @ active / self._midpoints[cause]
                active = 1 - 1 / (1 + np.maximum(protein, 1e-3) ** self._gamma)
            self._activities[cause] = fit, context.by_arm(active.sum(axis=2)), self._decay @ active
        return self._activities[cause][1:]
