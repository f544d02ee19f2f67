"""The points in time at which particles are followed, and the rates between them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array, Mask
from wasabi.estimation import KnownRates
from wasabi.estimation.lifetimes import usual_rates
from wasabi.estimation.protein import mean_protein
from wasabi.model.condition import BEFORE, Condition
from wasabi.model.network import Rate, rate_at

_SCREEN_D0 = 0.2  # per hour; cells that are read at one time tell only ratios of rates
_LIFETIMES_PER_GAP = {"d0": 6.0, "d1": 1.5}
_STEPS = 20
_BURN_IN, _SCREEN_BURN_IN = np.linspace(2, 0, 5), np.geomspace(7, 1, 9) - 1  # protein lifetimes


@dataclass(frozen=True, eq=False)
class Timeline:
    """Times are in units of `unit`. A time at which a condition changes comes twice.

    Attributes
    ----------
    points : (points,)
    time_of_point : (points,)
        The sampling time that each point is, or -1.
    rest
        The last point before anything is done to the cells.
    knots
        The times between which a drift is linear.
    d0, d1, s1 : (genes, points)
        The given rates; else the guess that the parameters multiply.
    knows_d0, knows_d1 : (genes,)
    """

    unit: float
    points: Array
    time_of_point: NDArray[np.int32]
    rest: int
    knots: Array
    d0: Array
    d1: Array
    s1: Array
    knows_d0: Mask
    knows_d1: Mask

    @cached_property
    def steps(self) -> Array:
        """The time since the point before."""
        return np.diff(self.points, prepend=self.points[0])

    @cached_property
    def times(self) -> Array:
        """Those of the samples."""
        return self.points[self.time_of_point >= 0]

    @cached_property
    def protein_gain(self) -> Array:
        """Steady protein per mRNA (genes, points), over that at rest."""
        return np.asarray(self.s1 / self.d1 * (self.d1 / self.s1)[:, :1])

    def scaled(self, time: float) -> float:
        """One of the user's times, on this scale."""
        return _scaled(time, self.unit)

    def since(self, onset: Array | float) -> Array:
        """The share (..., points) of each point's stretch of time that lies after `onset`."""
        low = self.points - self.steps / 2
        high = np.r_[low[1:], self.points[-1] + self.steps[-1] / 2 + 1e-9]
        return np.clip((high - np.asarray(onset)[..., None]) / (high - low), 0, 1)

    def fastest(self, rate: str) -> float:
        """The highest log factor on the guessed "d0" or "d1" that the samples could resolve.

        Beyond it, a fit would gain only by mimicking correlations that have other causes.
        """
        gaps = np.diff(np.unique(np.r_[self.points[self.rest], self.times]))
        if not gaps.size:
            return 0.0
        resolved = _LIFETIMES_PER_GAP[rate] / np.median(gaps)
        return max(0.0, float(np.log(resolved / np.median(getattr(self, rate)))))

    def relax(self, source: Array, decay: Array) -> Array:
        """What follows `source` (..., points) at the rate `decay`, from a steady state."""
        rate = np.broadcast_to(decay, source.shape)
        return mean_protein(self.points + 1e-9 * np.arange(len(self.points)), source, rate, rate)


def changes(conditions: Collection[Condition]) -> list[float]:
    """Time 0, and every other time at which something is done to the cells, in order."""
    times = {time for c in conditions for time in (*c.stimulus, *[c.start] * bool(c.genes))}
    return sorted({0.0, *times} - {BEFORE})


def timeline(
    times: Array, conditions: Collection[Condition], genes: Sequence[str], known: KnownRates
) -> Timeline:
    """Points for samples at `times`, none of which is before the first change."""
    origin = changes(conditions)[0]
    elapsed = float((times - origin).mean())
    usual = usual_rates(times - origin, known, None if elapsed else _SCREEN_D0)
    unit = 2 * elapsed or 1 / usual.d0
    d0, d1 = _rounded(np.multiply(usual, unit)).tolist()
    sampled = [_scaled(time, unit) for time in times.tolist()]
    changing = [_scaled(time, unit) for time in changes(conditions) if time < times[-1]]
    first, span = _scaled(origin, unit), sampled[-1] - _scaled(origin, unit)
    # A screen has only its steady state, which loops are slow to reach; its last steps are finest.
    lifetimes = _BURN_IN if span else _SCREEN_BURN_IN
    points = [*(first - lifetimes / d1)]
    fewest = 2 if len(sampled) <= _STEPS // 2 + 1 else 1
    for stop in sorted({*sampled, *changing}):
        if stop > first:
            steps = max(fewest, int(np.ceil((stop - points[-1]) / span * _STEPS - 0.3)))
            points.extend(np.linspace(points[-1], stop, steps + 1)[1:])
        points += [stop] * (stop in changing)
    time_of_point = np.full(len(points), -1, np.int32)
    time_of_point[np.searchsorted(points, sampled)] = np.arange(len(times))
    later = np.array([time for time in sampled if time > first])
    picks = np.unique(np.linspace(0, len(later) - 1, at.KNOTS).round().astype(int))

    def rates(given: Mapping[str, Rate], otherwise: float) -> Array:
        when = np.maximum(points, 0) * unit
        return _rounded([rate_at(given.get(gene, otherwise / unit), when) * unit for gene in genes])

    return Timeline(
        unit,
        np.array(points),
        time_of_point,
        len(lifetimes) - 1,
        later[picks] if later.size else later,
        rates(known.d0, d0),
        rates(known.d1, d1),
        rates(known.s1, unit),
        np.isin(genes, list(known.d0)),
        np.isin(genes, list(known.d1)),
    )


def _scaled(time: float, unit: float) -> float:
    """Rounded, so that the user's unit of time leaves no trace."""
    return round(time / unit, 9)


def _rounded(rates: object) -> Array:
    return np.asarray(rates, np.float32).astype(float)
