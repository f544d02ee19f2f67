"""The points in time at which particles are followed, and the rates between them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wasabi._kernels import likelihood
from wasabi.arrays import Array
from wasabi.estimation import KnownRates
from wasabi.model.network import Rate, rate_at

# Lifetimes that fit into an experiment, since its times were chosen to catch the response.
_MRNA_LIFETIMES, _PROTEIN_LIFETIMES = 18.0, 4.5
_LIFETIMES_PER_GAP = {"d0": 6.0, "d1": 1.5}
_STEPS = 24
_BURN_IN_STEPS, _BURN_IN_LIFETIMES = 5, 2.0
_DRIFTS = likelihood.SIZES["inputs"] - 2


@dataclass(frozen=True, eq=False)
class Timeline:
    """Time 0 comes twice, without and with the stimulus. Times are in units of `unit`.

    Attributes
    ----------
    points : (points,)
    sampled : (points,)
        The sample that was taken at each point, or -1.
    rest
        The last point without the stimulus.
    inputs : (inputs, points)
        What a promoter's log-odds may follow: a constant, the stimulus, and the steps of a drift.
    knots
        The times between which a drift is linear.
    d0, d1, s1 : (genes, points)
        The given rates; else the guess that the parameters multiply.
    knows_d0, knows_d1 : (genes,)
    """

    unit: float
    points: Array
    sampled: NDArray[np.int32]
    rest: int
    inputs: NDArray[np.float32]
    knots: Array
    d0: Array
    d1: Array
    s1: Array
    knows_d0: NDArray[np.bool_]
    knows_d1: NDArray[np.bool_]

    @property
    def steps(self) -> Array:
        """The time since the point before."""
        return np.diff(self.points, prepend=self.points[0])

    @property
    def times(self) -> Array:
        """Those of the samples."""
        return self.points[self.sampled >= 0]

    @property
    def protein_gain(self) -> Array:
        """Steady protein per mRNA (genes, points), over that before the stimulus."""
        return np.asarray(self.s1 / self.d1 * (self.d1 / self.s1)[:, :1])

    def fastest(self, rate: str) -> float:
        """The highest log factor on the guessed "d0" or "d1" that the samples could resolve.

        Beyond it, a fit would gain only by mimicking correlations that have other causes.
        """
        gap = np.median(np.diff(np.unique(np.r_[0, self.times])))
        return max(
            0.0, float(np.log(_LIFETIMES_PER_GAP[rate] / gap / np.median(getattr(self, rate))))
        )

    def trace(self, means: Array) -> Array:
        """Means (genes, times) at every point."""
        return np.array([np.interp(self.points, self.times, row) for row in means])

    def relax(self, source: Array, decay: Array) -> Array:
        """What follows `source` (..., points) at the rate `decay`, from a steady state."""
        elapsed = decay * self.steps + 1e-9
        kept, average = np.exp(-elapsed), -np.expm1(-elapsed) / elapsed
        level = source * (1 - average)
        level[..., 1:] += source[..., :-1] * (average - kept)[..., 1:]
        level[..., 0] = source[..., 0]
        for point in range(1, len(self.points)):
            level[..., point] += kept[..., point] * level[..., point - 1]
        return np.asarray(level)


def timeline(times: Array, genes: Sequence[str], known: KnownRates) -> Timeline:
    """Points for samples at `times`, which are 0 or later."""
    unit = float(2 * times.mean())
    # Rounded, so that the user's unit of time leaves no trace.
    after = np.round(times[times > 0] / unit, 9)

    def usual(given: Mapping[str, Rate], guess: float) -> float:
        rates = [rate_at(given[gene], times).mean() * unit for gene in genes if gene in given]
        return _rounded(np.median(rates) if rates else max(guess, 2 * known.dilution * unit)).item()

    d0, d1 = usual(known.d0, _MRNA_LIFETIMES), usual(known.d1, _PROTEIN_LIFETIMES)
    points = [*np.linspace(-_BURN_IN_LIFETIMES / d1, 0, _BURN_IN_STEPS + 1), 0.0]
    positions = [_BURN_IN_STEPS] * int(times[0] == 0)
    fewest = 2 if len(after) <= _STEPS // 2 else 1
    for time in after:
        steps = max(fewest, int(np.ceil((time - points[-1]) / after[-1] * _STEPS - 0.3)))
        points.extend(np.linspace(points[-1], time, steps + 1)[1:])
        positions.append(len(points) - 1)
    sampled = np.full(len(points), -1, np.int32)
    sampled[positions] = np.arange(len(times))

    stimulated = np.arange(len(points)) > _BURN_IN_STEPS
    knots = after[np.unique(np.linspace(0, len(after) - 1, _DRIFTS).round().astype(int))]
    inputs = np.zeros((2 + _DRIFTS, len(points)), np.float32)
    inputs[0], inputs[1] = 1, stimulated - 0.5
    for step in range(len(knots)):
        inputs[2 + step] = stimulated * np.interp(points, knots, np.arange(len(knots)) >= step)

    def rates(given: Mapping[str, Rate], otherwise: float) -> Array:
        at = np.maximum(points, 0) * unit
        return _rounded([rate_at(given.get(gene, otherwise / unit), at) * unit for gene in genes])

    return Timeline(
        unit,
        np.array(points),
        sampled,
        _BURN_IN_STEPS,
        inputs,
        knots,
        rates(known.d0, d0),
        rates(known.d1, d1),
        rates(known.s1, unit),
        np.isin(genes, list(known.d0)),
        np.isin(genes, list(known.d1)),
    )


def _rounded(rates: object) -> Array:
    return np.asarray(rates, np.float32).astype(float)
