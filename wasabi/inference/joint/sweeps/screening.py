"""Picks the regulators worth calibrating, by their course and their correlation with the target."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array, Floats, Mask, top_positions
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.hyperpriors import Hyperparameters

_THRESHOLDS = np.array([0.25, 0.5, 0.9])[:, None, None]  # of a protein's range
_MISFIT = 0.04  # of a course, as a share of its highest mean
_BY_CORRELATION, _CLEAR_Z = 2, 2.5  # so many more are picked if their z-score is so high


class Gains(NamedTuple):
    """By cause: a rough gain in log-likelihood, signed as the edge, and a correlation's z."""

    gain: Array
    z: Array

    def pick(
        self, allowed: Mask, costs: Array, count: int, random: np.random.Generator
    ) -> dict[int, float]:
        """The gains of about `count` likely causes, drawn so that each sweep tries others."""
        causes = np.flatnonzero(allowed)
        worth = np.abs(self.gain[causes]) - costs[causes] + random.gumbel(size=len(causes))
        best = causes[top_positions(worth, count)].tolist()
        correlated = causes[top_positions(np.abs(self.z[causes]), _BY_CORRELATION)]
        picked = {c: self.z[c] for c in correlated.tolist() if abs(self.z[c]) > _CLEAR_Z}
        return {cause: self.gain[cause] for cause in best} | {
            cause: z for cause, z in picked.items() if cause not in best
        }


class Screen:
    """`protein` (causes, arms, points) is each one's mean, under the shared lifetimes.

    Those are `d1` (genes, points) and, for any target, `d0` (points,).
    """

    def __init__(self, context: Context, hyper: Hyperparameters) -> None:
        self._context, line, samples = context, context.timeline, context.observed.samples
        acting = context.started * hyper.efficiency[:, None]
        mrna = context.mrna.copy()
        for gene, perturbations in context.perturbations.items():
            for arm, left, added in perturbations:
                own = mrna[gene, arm]
                own += acting[arm] * (added * context.observed.bursts[gene] - (1 - left) * own)
        d1 = line.d1 * np.exp(hyper.priors["d1"].mean * ~line.knows_d1[:, None])
        self.protein = line.relax(mrna * line.protein_gain[:, None], d1[:, None])
        doses = [
            sum(
                step * line.since(line.scaled(time))
                for time, step in zip(
                    c.stimulus, np.diff([0, *c.stimulus.values()]).tolist(), strict=True
                )
            )
            + np.zeros(len(line.points))
            for c in context.conditions
        ]
        levels = np.concatenate([self.protein, [doses], context.acts[1:, :, None] * acting])
        above = levels - levels.min(axis=(1, 2), keepdims=True)
        level = (above / (above.max(axis=(1, 2), keepdims=True) + 1e-9))[:, None]
        d0 = np.median(line.d0 * np.exp(hyper.priors["d0"].mean * ~line.knows_d0[:, None]), axis=0)
        power = (2 * level[context.source[context.first_relay :], 0]) ** 4 + 1e-12
        power **= np.reshape(context.source_sign[context.first_relay :], (-1, 1, 1))
        relays = line.relax(line.relax(power / (1 + power), d0), np.median(d1, axis=0))
        self.d0, self.d1 = d0, d1
        self.protein = np.concatenate([levels, relays * context.bursts[-1]])
        level = np.concatenate(
            [level, relays[:, None] / (relays.max(axis=(1, 2)) + 1e-9)[:, None, None, None]]
        )
        power = (level / _THRESHOLDS) ** 3
        responses = line.relax(np.concatenate([power / (1 + power), level], axis=1), d0)
        responses = responses[..., line.time_of_point >= 0][..., samples.arm, samples.time]
        self._responses = np.ascontiguousarray(responses.T, np.float32).reshape(len(samples), -1)
        self._squares = self._responses**2
        self._alone: dict[int, Gains] = {}
        self._libraries = np.eye(len(samples.batches))[samples.library] * (
            hyper.library_sd / samples.batches**0.5
        )
        # What hidden factors add to a correlation is no reason to try an edge.
        self._correlation = context.observed.correlation - hyper.loadings @ hyper.loadings.T
        np.fill_diagonal(self._correlation, 1)

    def alone(self, target: int) -> Gains:
        """What each cause might explain alone."""
        if target not in self._alone:
            self._alone[target] = self.further(target, (), None)
        return self._alone[target]

    def regress(
        self, target: int, courses: Floats, squared: Floats, expected: Array | None = None
    ) -> tuple[Array, Array]:
        """The weighted products of `courses` (samples, any) with the means, and with themselves.

        What a level, the `expected` means and the libraries' factors can explain is taken out.
        """
        observed, precision = self._context.observed, courses.dtype
        mean = observed.mean[target]
        weight = observed.usable[target] / np.sqrt(
            observed.variance[target] + (_MISFIT * mean.max()) ** 2
        )
        shape = [] if expected is None or np.ptp(expected) < 1e-4 else [expected]
        design = np.column_stack([np.ones(len(mean)), *shape, self._libraries * mean[:, None]])
        design *= weight[:, None]
        ridge = np.diag(np.r_[np.full(1 + len(shape), 1e-6), np.ones(self._libraries.shape[1])])
        basis = np.linalg.solve(np.linalg.cholesky(design.T @ design + ridge), design.T)
        left = weight * mean - (basis @ (weight * mean)) @ basis
        shown = (basis * weight).astype(precision) @ courses
        squares = (weight**2).astype(precision) @ squared - np.einsum("ij,ij->j", shown, shown)
        products = (weight * left).astype(precision) @ courses
        squares = np.maximum(squares, 0) + 1e-4
        # These few shapes fit only roughly, so differences count for less than the errors suggest.
        misfit = max(1, float(left @ (weight * mean) - (products**2 / squares).max()) / len(left))
        return products / misfit, squares / misfit

    def further(self, target: int, causes: Sequence[int], expected: Array | None) -> Gains:
        """What each cause might add to `causes`, which give the `expected` means."""
        context, observed = self._context, self._context.observed
        products, squares = self.regress(target, self._responses, self._squares, expected)
        courses = products / np.sqrt(squares * (3 if expected is None else 1.5))
        courses = courses.reshape(-1, len(context.source))
        high, low = courses.max(axis=0), courses.min(axis=0)
        course = np.where(high >= -low, high, low)

        partial = self._correlation[target]
        if others := [cause for cause in causes if cause != target and cause < context.genes]:
            among = self._correlation[np.ix_(others, others)] + 1e-3 * np.eye(len(others))
            partial = partial - np.linalg.solve(among, partial[others]) @ self._correlation[others]
        z = np.zeros(len(course))
        z[: context.genes] = partial * observed.information[target] ** 0.5
        return Gains((course * np.abs(course) + z * np.abs(z)) / 2, z)
