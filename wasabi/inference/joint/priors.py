"""The prior of a regulator set: on its parameters, and on its structure."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array
from wasabi.inference.joint.classes import RESIZING
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.hyperpriors import Hyperparameters
from wasabi.inference.joint.parameters import DRIFT, RegulatorSet, edge_rows
from wasabi.model.network import STIMULUS_LEVEL

_STRONGEST = 18.0  # theta; the simulator bounds it at 20
_LEEWAY = 0.7  # by which one gene's log decay may exceed the limit on the shared one


class Proteins(NamedTuple):
    """Each gene's own protein decay and starting share (genes,), as the edges' parameters."""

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

        # A row for each cause, and a last one of zeros for the padding.
        self._edges = np.zeros((context.genes + len(context.acts) + 1, 4, at.PER_EDGE))
        edges, inputs = self._edges[: context.genes], self._edges[context.genes : -1]
        edges[..., at.THETA] = (*shared["theta"], -_STRONGEST, _STRONGEST)
        edges[..., at.MIDPOINT] = (*shared["midpoint"], -20, 20)
        edges[:, at.MEAN, at.MIDPOINT] += context.midpoints
        edges[..., at.GAMMA] = (*shared["gamma"], 0, 2.2)
        edges[..., at.D1] = (*shared["d1"], -3, line.fastest("d1") + _LEEWAY)
        edges[:, at.LOW, at.D1] = np.log(np.maximum(context.slowest / line.d1[:, 0], 0.05))
        edges[line.knows_d1, :, at.D1] = 0
        edges[..., at.START] = (*shared["start"], -5, 0.3)
        # A protein that is absent at rest, or measured, has no start to fit.
        settled = (resting < 0.1 * observed.bursts) | (np.ptp(line.protein_gain, axis=1) > 0)
        edges[settled | (not context.stimulated), :, at.START] = 0
        if proteins is not None:
            edges[:, :, at.D1], edges[:, :, at.START] = (row[:, None] for row in proteins)
            edges[:, at.SD, at.D1] = edges[:, at.SD, at.START] = 0
        # Equation 3 of Bonnaffoux et al. cannot inhibit by more than the stimulus' level.
        weakest = 0.1 - math.log(STIMULUS_LEVEL)
        inputs[..., at.THETA] = (*context.settings.input_theta, -_STRONGEST, _STRONGEST)
        inputs[0, :, at.THETA] = (min(shared["theta"].mean, 6), 3, weakest, _STRONGEST)

    @property
    def proteins(self) -> Proteins:
        """Those expected before any edge is calibrated."""
        means = self._edges[: self._context.genes, at.MEAN]
        return Proteins(means[:, at.D1].copy(), means[:, at.START].copy())

    def within_limits(self, proteins: Proteins) -> Proteins:
        """The nearest values that an edge may give them."""
        low, high = (self._edges[: self._context.genes, end] for end in (at.LOW, at.HIGH))
        return Proteins(
            np.clip(proteins.d1, low[:, at.D1], high[:, at.D1]),
            np.clip(proteins.start, low[:, at.START], high[:, at.START]),
        )

    def randomise(self, random: np.random.Generator) -> None:
        """Move each mean to a draw from its prior."""
        self._draws = random.normal(size=(self._context.genes, at.PARAMETERS))

    def of(
        self,
        target: int,
        causes: NDArray[np.int32],
        signs: NDArray[np.int32],
        drifts: list[bool],
        fixed_signs: Array,
    ) -> Array:
        """Means, sds and limits (sets, 4, parameters); `fixed_signs` is 0 where a sign is free."""
        context = self._context
        priors = np.repeat(self._genes[target : target + 1], len(causes), axis=0)
        edges = self._edges[causes]
        is_gene = (causes >= 0) & (causes < context.genes)
        count = (is_gene | (causes == context.stimulus)).sum(axis=1)
        beside = is_gene & (count > 1)[:, None]
        edges[beside, :2, at.THETA] = context.settings.shared_theta
        edges[beside, at.SD, at.MIDPOINT] += 0.1
        edges[..., at.MEAN, at.THETA] *= signs
        edges[..., at.LOW, at.THETA] *= fixed_signs[causes] <= 0
        edges[..., at.HIGH, at.THETA] *= fixed_signs[causes] >= 0
        edges[causes == target, at.SD, at.D1 :] = 0
        edge_rows(priors)[:] = edges.swapaxes(1, 2)

        basal, alone = priors[..., at.BASAL], (count == 1) & is_gene.any(axis=1)
        sign = (signs * is_gene).sum(axis=1)
        basal[:, at.MEAN] = alone * sign * self._shared["basal"].mean
        basal[count == 0, at.MEAN] = self._resting[target]
        basal[:, at.SD] = np.where(alone, self._shared["basal"].sd, 2 + 0.7 * count)
        steps = priors[:, at.SD, DRIFT]
        steps[drifts, : len(context.timeline.knots)] = context.settings.drift_sd
        # Up to the first sample, a drift could not be told from the stimulus, and might undo it.
        steps[(causes == context.stimulus).any(axis=1), 0] = 0
        if self._draws is not None:
            priors[:, at.MEAN] += priors[:, at.SD] * self._draws[target]
        return priors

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
        # Unmeasured genes are outside the user's prior; the last column serves the padding.
        width = ((0, 0), (0, len(context.acts)))
        log_odds, sign_odds = np.pad(prior.log_odds, width), np.pad(prior.sign_log_odds, width)
        self.required = np.isposinf(log_odds)
        self.allowed = (log_odds > -np.inf) & context.responds.any()
        self.allowed[:, context.stimulus] &= context.stimulated
        self.allowed |= self.required
        self.fixed_signs = np.where(np.isinf(sign_odds), np.sign(sign_odds), 0)
        # Left to themselves, genes only activate themselves.
        own = np.flatnonzero(~self.required.diagonal())
        self.allowed[own, own] &= self.fixed_signs[own, own] >= 0
        self.fixed_signs[own, own] = 1
        self.log_odds = np.where(np.isfinite(log_odds), log_odds, 0)
        self._sign_odds = np.where(np.isfinite(sign_odds), sign_odds, 0)
        self._choices = np.maximum(self.allowed[:, : context.genes].sum(axis=1), 2)
        self._log_inputs = math.log(len(context.unmeasured) + context.genes)

    def sign(self, target: int, cause: int, wanted: float) -> int:
        """The sign of `wanted` if the edge may have it, else the other, else 0."""
        if not self.allowed[target, cause]:
            return 0
        return int(self.fixed_signs[target, cause]) or (1 if wanted > 0 else -1)

    def regulator_costs(self, target: int, degrees: Array) -> Array:
        """Each gene's cost as a regulator, given how many other targets it has (Polya's urn)."""
        genes, alpha = self._context.genes, self._hyper.concentration
        share = (alpha + degrees) / (alpha * self._choices[target] + degrees.sum())
        return np.asarray(-np.log(share) - self.log_odds[target, :genes])

    def cost(
        self, target: int, regulators: RegulatorSet, costs: list[float], loops: Mapping[int, int]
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
            elif cause > context.stimulus:
                cost, driven = cost + self._log_inputs, True
            elif cause < context.stimulus:
                cost, genes = cost + costs[cause], genes + 1
                if cause in loops:
                    positive = sign * loops[cause] > 0
                    cost += settings.feedback_cost + settings.positive_loop_cost * positive
                driven |= cause not in loops or cause in context.perturbations
        cost += settings.further_cost * max(genes - 1, 0)
        if context.stimulus in regulators.causes:
            cost += math.log(1 / self._hyper.stimulated - 1) - self.log_odds[target, context.genes]
            cost += settings.stimulus_beside_cost if driven else settings.stimulus_cost
        elif regulators.causes and not (driven or regulators.drifts):
            cost += settings.undriven_cost
        return float(cost)
