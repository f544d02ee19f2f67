"""The prior of a regulator set: on its parameters, and on its structure."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array
from wasabi.inference.joint.classes import RESIZING
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.hyperpriors import Hyperparameters
from wasabi.inference.joint.parameters import DRIFT, RegulatorSet, edge_rows
from wasabi.model.network import STIMULUS_LEVEL

_STRONGEST = 18.0  # theta; the simulator bounds it at 20
_LEEWAY = 0.7  # by which one gene's log decay may exceed the limit on the shared one
# Three prior sds. The correction for particle noise grows with its square, and would run away.
_MOST_COUPLING = 0.3


class Proteins(NamedTuple):
    """Each regulator's own protein decay and starting share (causes,), as the edges' parameters."""

    d1: Array
    start: Array


class ParameterPriors:
    """Normal priors, within limits.

    While structures are compared, each edge has its own say on its regulator's protein. Given
    `proteins`, that is fixed, as a network that can be simulated needs.
    """

    def __init__(
        self, context: Context, hyper: Hyperparameters, proteins: Proteins | None = None
    ) -> None:
        self._context, self._shared = context, hyper.priors
        observed, line, shared = context.observed, context.timeline, hyper.priors
        resting = context.mrna[:, 0, 0]
        active = np.clip((resting - 0.6 * observed.lowest) / observed.bursts, 1e-3, 0.9)
        self._resting = np.log(active / (1 - active))
        self._genes = self._of_genes()
        self._draws: Array | None = None
        self._has_protein = context.has_protein.tolist()
        self._edge_priors: dict[tuple[int, int, bool, bool, float], Array] = {}

        self._edges = np.zeros((len(context.source), 4, at.PER_EDGE))
        edges, inputs = self._edges, self._edges[context.stimulus : context.first_relay]
        edges[..., at.THETA] = (*shared["theta"], -_STRONGEST, _STRONGEST)
        edges[..., at.MIDPOINT] = (*shared["midpoint"], -20, 20)
        edges[:, at.MEAN, at.MIDPOINT] += context.midpoints
        edges[..., at.GAMMA] = (*shared["gamma"], 0, 2.2)
        edges[..., at.D1] = (*shared["d1"], -3, line.fastest("d1") + _LEEWAY)
        edges = edges[: context.genes]
        edges[:, at.LOW, at.D1] = np.log(np.maximum(context.slowest / line.d1[:, 0], 0.05))
        edges[line.knows_d1, :, at.D1] = 0
        edges[..., at.START] = (*shared["start"], -5, 0.3)
        # A protein that is absent at rest, or measured, has no start to fit.
        settled = (resting < 0.1 * observed.bursts) | (np.ptp(line.protein_gain, axis=1) > 0)
        edges[settled | (not context.stimulated), :, at.START] = 0
        self._edges[context.first_relay :, :, at.START] = 0
        if proteins is not None:
            edges = self._edges
            edges[:, :, at.D1], edges[:, :, at.START] = (row[:, None] for row in proteins)
            edges[:, at.SD, at.D1] = edges[:, at.SD, at.START] = 0
        # Equation 3 of Bonnaffoux et al. cannot inhibit by more than the stimulus' level.
        weakest = 0.1 - math.log(STIMULUS_LEVEL)
        inputs[:] = 0
        inputs[..., at.THETA] = (*context.settings.input_theta, -_STRONGEST, _STRONGEST)
        inputs[0, :, at.THETA] = (min(shared["theta"].mean, 6), 3, weakest, _STRONGEST)

    @property
    def proteins(self) -> Proteins:
        """Those expected before any edge is calibrated."""
        means = self._edges[:, at.MEAN]
        return Proteins(means[:, at.D1].copy(), means[:, at.START].copy())

    def within_limits(self, proteins: Proteins) -> Proteins:
        """The nearest values that an edge may give them."""
        low, high = (self._edges[:, end] for end in (at.LOW, at.HIGH))
        return Proteins(
            np.clip(proteins.d1, low[:, at.D1], high[:, at.D1]),
            np.clip(proteins.start, low[:, at.START], high[:, at.START]),
        )

    def randomise(self, random: np.random.Generator) -> None:
        """Move each mean to a draw from its prior."""
        self._draws = random.normal(size=(self._context.genes, at.PARAMETERS))

    def of(self, target: int, sets: Sequence[RegulatorSet], fixed_signs: Array) -> Array:
        """Means, sds and limits (sets, 4, parameters); `fixed_signs` is 0 where a sign is free."""
        context, has_protein = self._context, self._has_protein
        priors = np.repeat(self._genes[target : target + 1], len(sets), axis=0)
        for prior, (causes, signs, drifts, _) in zip(priors, sets, strict=True):
            proteins = [sign for c, sign in zip(causes, signs, strict=True) if has_protein[c]]
            count = len(proteins) + (stimulated := context.stimulus in causes)
            basal = (0.0, 2 + 0.7 * count) if count else (self._resting[target], 2)
            if count == len(proteins) == 1:
                basal = (proteins[0] * self._shared["basal"].mean, self._shared["basal"].sd)
            prior[at.MEAN, at.BASAL], prior[at.SD, at.BASAL] = basal
            if drifts:
                # Up to the first sample, a drift could not be told from the stimulus.
                knots = slice(stimulated, len(context.timeline.knots))
                prior[at.SD, DRIFT][knots] = context.settings.drift_sd
            first = at.FIRST_EDGE
            for cause, sign in zip(causes, signs, strict=True):
                key = cause, sign, count > 1, cause == target, fixed_signs[cause]
                if key not in self._edge_priors:
                    self._edge_priors[key] = self._of_edge(*key)
                prior[:, first : first + at.PER_EDGE] = self._edge_priors[key]
                first += at.PER_EDGE
        if self._draws is not None:
            priors[:, at.MEAN] += priors[:, at.SD] * self._draws[target]
        return priors

    def _of_edge(self, cause: int, sign: int, shared: bool, own: bool, fixed_sign: float) -> Array:
        edge = self._edges[cause].copy()
        if shared and self._has_protein[cause]:
            edge[:2, at.THETA] *= self._context.settings.shared_theta
            edge[at.SD, at.MIDPOINT] += 0.1
        edge[at.MEAN, at.THETA] *= sign
        edge[at.LOW, at.THETA] *= fixed_sign <= 0
        edge[at.HIGH, at.THETA] *= fixed_sign >= 0
        edge[at.SD, at.D1 :] *= not own
        return edge

    def of_relay(self, relay: int) -> RegulatorSet:
        """A typical gene, which its source switches halfway through the source's own range."""
        context, source = self._context, self._context.source[relay]
        value = np.zeros(at.PARAMETERS)
        value[at.K_LOW], value[at.K_HIGH] = np.log(context.bursts[relay] * np.array([0.05, 1]))
        value[at.D0] = self._shared["d0"].mean
        edge = edge_rows(value)[0]
        edge[:] = self._edges[source, at.MEAN]
        sign = context.source_sign[relay]
        edge[at.THETA] = max(
            sign * self._shared["theta"].mean, self._edges[source, at.LOW, at.THETA]
        )
        if source < context.genes:
            course = context.mrna[source]
            edge[at.MIDPOINT] = math.log((course.min() + course.max()) / 2 + 1e-6)
        return RegulatorSet((source,), (sign,), value=value)

    def _of_genes(self) -> Array:
        context, shared = self._context, self._shared
        observed, line = context.observed, context.timeline
        low, high = np.log(observed.lowest), np.log(observed.bursts)
        between = (low + high) / 2 + 0.05
        slowest = np.log(np.maximum(context.slowest / line.d0[:, 0], 0.05))
        priors = np.zeros((context.genes, 4, at.PARAMETERS))
        priors[:, at.LOW], priors[:, at.HIGH] = -20, 20
        rows: dict[int, tuple[Array | float, ...]] = {
            at.K_LOW: (low - 0.5, 1, -20, between),
            at.K_HIGH: (high, 0.25, between + 0.01, high + 0.7),
            at.D0: (*shared["d0"], slowest, line.fastest("d0") + _LEEWAY),
            at.SIZE: (*shared["size"], -RESIZING, RESIZING),
            at.SMALL_BURSTS: (*shared["small_bursts"], -RESIZING, RESIZING),
            at.COUPLING: (*shared["coupling"], -20, _MOST_COUPLING),
        }
        for index, columns in rows.items():
            priors[..., index] = np.column_stack(np.broadcast_arrays(*columns))
        priors[line.knows_d0, :, at.D0] = 0
        return priors


class StructurePrior:
    """Which causes a gene may have, and at what cost. Matrices are (targets, causes).

    Attributes
    ----------
    allowed, required
    fixed_signs
        +1 or -1 where an edge may have only that sign, else 0.
    """

    def __init__(self, context: Context, hyper: Hyperparameters) -> None:
        self._context, self._hyper = context, hyper
        prior = context.prior.trusting(hyper.trust)
        # Unmeasured genes are outside the user's prior, and a relay's edge counts as its source's.
        columns, width = context.source, ((0, 0), (0, len(context.unmeasured)))
        log_odds, sign_odds = (
            np.pad(matrix, width)[:, columns] for matrix in (prior.log_odds, prior.sign_log_odds)
        )
        sign_odds *= context.source_sign
        relays = log_odds[:, context.first_relay :]
        relays[np.isposinf(relays) | (np.eye(*relays.shape) > 0)] = -np.inf
        if context.genes < context.settings.relay_genes:
            relays[:] = -np.inf
        self.required = np.isposinf(log_odds)
        self.allowed = (log_odds > -np.inf) & context.responds.any()
        self.allowed[:, np.equal(columns, context.stimulus)] &= context.stimulated
        self.allowed |= self.required
        self.fixed_signs = np.where(np.isinf(sign_odds), np.sign(sign_odds), 0)
        # Left to themselves, genes only activate themselves.
        own = np.flatnonzero(~self.required.diagonal())
        self.allowed[own, own] &= self.fixed_signs[own, own] >= 0
        self.fixed_signs[own, own] = 1
        self.log_odds = np.where(np.isfinite(log_odds), log_odds, 0)
        self._sign_odds = np.where(np.isfinite(sign_odds), sign_odds, 0)
        # A perturbed gene cannot take over on its prior, since its arm tests every edge.
        self._most = np.full(len(columns), float(context.settings.hub_size))
        self._most[list(context.perturbations)] = np.inf
        self._choices = np.maximum(self.allowed[:, : context.genes].sum(axis=1), 2)

    def sign(self, target: int, cause: int, wanted: float) -> int:
        """The sign of `wanted` if the edge may have it, else the other, else 0."""
        if not self.allowed[target, cause]:
            return 0
        return int(self.fixed_signs[target, cause]) or (1 if wanted > 0 else -1)

    def regulator_costs(self, target: int, degrees: Array) -> Array:
        """Each cause's cost as a regulator, given how many other targets it has (Polya's urn).

        A new relay chooses its source as any gene would.
        """
        context, hyper = self._context, self._hyper
        genes, first, alpha = context.genes, context.first_relay, hyper.concentration
        degrees = np.minimum(degrees, self._most)
        weights, measured = alpha + degrees, degrees[:genes].sum()
        chance = np.full(len(degrees) - first, hyper.stimulated / 2)
        chance[:genes] = weights[:genes] * ((1 - hyper.stimulated) / (alpha * genes + measured))
        np.copyto(
            weights[first:], alpha * hyper.relays * genes * chance, where=degrees[first:] == 0
        )
        total = alpha * self._choices[target] + measured + degrees[first:].sum()
        costs = np.log(total / weights) - self.log_odds[target]
        costs[context.stimulus : first] = math.log(first)
        return np.asarray(costs)

    def stimulus_cost(self, target: int, *, beside: bool) -> float:
        """That of an edge from the stimulus, alone or `beside` another cause."""
        context, settings = self._context, self._context.settings
        cost = math.log(1 / self._hyper.stimulated - 1) - self.log_odds[target, context.stimulus]
        return float(cost + (settings.stimulus_beside_cost if beside else settings.stimulus_cost))

    def cost(
        self,
        target: int,
        regulators: RegulatorSet,
        costs: Array,
        loops: Mapping[int, int],
    ) -> float:
        """Minus the log prior odds of a set, given the `regulator_costs`.

        `loops` gives, for each gene downstream, the sign of the target's effect on it.
        """
        context, settings = self._context, self._context.settings
        cost, genes, driven = settings.drift_cost * regulators.drifts, 0, False
        for cause, sign in zip(regulators.causes, regulators.signs, strict=True):
            if odds := self._sign_odds[target, cause]:
                cost += math.log((1 + math.exp(-sign * odds)) / 2)
            if cause == target:
                cost += settings.self_cost - self.log_odds[target, cause]
            elif cause != context.stimulus:
                cost, source = cost + costs[cause], context.source[cause]
                genes += not context.stimulus < cause < context.first_relay
                cost += settings.positive_loop_cost * (sign * loops.get(source, 0) > 0)
                driven |= source not in loops or source in context.perturbations
        # The factor of 2 is for the two orders of a pair.
        cost -= math.log(2 * self._hyper.further) * max(genes - 1, 0)
        if context.stimulus in regulators.causes:
            cost += self.stimulus_cost(target, beside=driven)
        elif regulators.causes and not (driven or regulators.drifts):
            cost += settings.undriven_cost
        return float(cost)
