"""The rises and falls of a noisy trace, and the time at which each is half done."""

from itertools import combinations, pairwise

import numpy as np

from wasabi.arrays import Array
from wasabi.estimation.moments import Means

SMALLEST_WAVE = 0.2  # of the trace's range
_REVERSAL_Z = 3.3  # standard errors
_BREAKPOINTS = 3
_PLACES = 10  # at most so many times are tried as breakpoints


def broken_lines(times: Array, trace: Means) -> Array:
    """Each gene's least-squares line of four segments, at `times`, as (genes, times)."""
    if len(times) <= _BREAKPOINTS + 2:
        return trace.mean
    places = np.unique(np.linspace(1, len(times) - 2, _PLACES).round().astype(int))
    best, least = trace.mean.copy(), np.full(len(trace.mean), np.inf)
    for breaks in combinations(places, _BREAKPOINTS):
        knots = times[[0, *breaks, -1]]
        basis = np.column_stack([np.interp(times, knots, unit) for unit in np.eye(len(knots))])
        fitted = trace.mean @ basis @ np.linalg.solve(basis.T @ basis, basis.T)
        misfit = ((fitted - trace.mean) ** 2).sum(axis=1)
        better = misfit < least * (1 - 1e-9)
        best[better], least[better] = fitted[better], misfit[better]
    return best


def legs(trace: Array, error: Array) -> list[tuple[int, int, int]]:
    """The first position, last position and direction (+1 or -1) of each rise or fall.

    A reversal counts if it exceeds both the sampling error and a fifth of the range.
    """
    level, spread = trace.tolist(), error.tolist()
    smallest = SMALLEST_WAVE * (max(level) - min(level))

    def apart(a: int, b: int) -> bool:
        noise = _REVERSAL_Z * (spread[a] ** 2 + spread[b] ** 2) ** 0.5
        return abs(level[a] - level[b]) > max(smallest, noise)

    turns, direction, low, high = [], 0, 0, 0
    for now in range(1, len(level)):
        low = now if level[now] < level[low] else low
        high = now if level[now] > level[high] else high
        if direction <= 0 and apart(low, now):
            turns.append((low, 1))
            direction, high = 1, now
        elif direction >= 0 and apart(high, now):
            turns.append((high, -1))
            direction, low = -1, now
    first = turns[0][1] if turns else (1 if high > low else -1)
    bounds = [0, *(position for position, _ in turns[1:]), len(level) - 1]
    return [(a, b, first * (-1) ** number) for number, (a, b) in enumerate(pairwise(bounds))]


def crossing(times: Array, rising: Array, share: float = 0.5) -> float:
    """When a trace first gets a `share` of the way from its first level to its highest."""
    level = rising[0] + share * (rising.max() - rising[0])
    after = int(np.argmax(rising >= level))
    if after == 0:
        return float(times[0] + times[-1]) / 2
    return float(np.interp(level, rising[after - 1 : after + 1], times[after - 1 : after + 1]))
