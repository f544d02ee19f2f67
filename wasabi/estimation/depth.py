"""The factor that scales all of a cell's values: its size, and how deeply it was read."""

from typing import NamedTuple

import networkx as nx
import numpy as np

from wasabi.arrays import Array
from wasabi.data.cells import TimeCourse
from wasabi.estimation.moments import winsorised
from wasabi.model.network import Profile, new_network

_FEWEST_GENES = 6  # with fewer, one regulator's targets would pass for depth
_FEWEST_DETECTED = 5
_LEAST_NOISE = 0.1  # squared coefficient of variation; keeps one gene from setting the depth
_RANGE = (0.02, 50.0)


class Depth(NamedTuple):
    """`factors` (cells,) have mean 1; `sd` is the spread of their logarithm within a time."""

    factors: Array
    sd: float


def estimate_depth(data: TimeCourse) -> Depth:
    """From each cell's whole transcriptome where that is known, else from the genes at hand."""
    cells = [np.flatnonzero(data.time_index == time) for time in range(len(data.sampling_times))]
    if data.depth is not None:
        factors = np.clip(data.depth / data.depth.mean(), *_RANGE)
        spread = sum(len(rows) * np.log(factors[rows]).var() for rows in cells) / len(factors)
        return Depth(factors, float(np.sqrt(spread)))
    values = winsorised(data.values[:, np.ptp(data.values, axis=0) > 0])
    departures = [_departures(values[rows]) for rows in cells]
    variance = _shared_variance(departures)
    # Depth makes the totals vary at least as much; the genes of rival fates covary and do not.
    totals = [values[rows].sum(axis=1) for rows in cells]
    spreads = [total.var() / (total.mean() ** 2 + 1e-300) for total in totals]
    variance = min(variance, float(np.median(spreads)))
    factors = np.ones(len(values))
    if variance > 0:
        for rows, departure in zip(cells, departures, strict=True):
            factors[rows] = _factors(departure, variance)
    return Depth(factors, float(np.sqrt(np.log1p(variance))))


def sample_depths(data: TimeCourse, depth: Depth) -> Array:
    """How deeply each time was read, which only whole transcriptomes can tell from a response."""
    if data.depth is None:
        return np.ones(len(data.sampling_times))
    return np.bincount(data.time_index, depth.factors) / np.bincount(data.time_index)


def network_measured_like(data: TimeCourse, depth: Depth, burn_in: float) -> nx.DiGraph:
    """A network without genes, whose cells will be measured as those of `data` were."""
    network = new_network(burn_in=burn_in, counted=data.counted, depth_sd=depth.sd)
    if data.depth is not None:
        means = sample_depths(data, depth)
        network.graph["depth"] = Profile(times=data.sampling_times.tolist(), values=means.tolist())
    return network


def _departures(sample: Array) -> Array:
    """Values over their gene's mean, less 1, for the genes that are seen at this time."""
    seen = sample[:, ((sample > 0).sum(axis=0) >= _FEWEST_DETECTED) & (np.ptp(sample, axis=0) > 0)]
    return np.asarray(seen / seen.mean(axis=0) - 1)


def _shared_variance(departures: list[Array]) -> float:
    """Depth's squared coefficient of variation: the relative covariance of any two genes.

    A shared response also makes genes covary, but only its own genes and only while it lasts. So
    steady genes weigh most, and times far above the others are held back.
    """
    estimates = []
    for departure in departures:
        if departure.shape[1] >= _FEWEST_GENES:
            weight = np.maximum(departure.var(axis=0), _LEAST_NOISE) ** -2
            weighted = departure * weight
            pairs = weighted.sum(axis=1) ** 2 - (weighted**2).sum(axis=1)
            total = weight.sum() ** 2 - (weight**2).sum()
            estimates.append((pairs.mean() / total, pairs.std() / total / np.sqrt(len(pairs))))
    if not estimates:
        return 0.0
    shared, error = np.array(estimates).T
    error = np.maximum(error, 1e-6)
    # An error grows with its estimate; weighing by it alone would favour the low times.
    weight = 1 / (error**2 + np.median(error) ** 2)
    level = float(np.average(np.minimum(shared, np.median(shared) + 2 * error), weights=weight))
    return level if level > 3 / np.sqrt(2 * weight.sum()) else 0.0


def _factors(departure: Array, variance: float) -> Array:
    own = np.maximum((departure.var(axis=0) - variance) / (1 + variance), _LEAST_NOISE)
    precision = 1 / variance + (1 / own).sum()
    expected = np.clip(1 + (departure / own).sum(axis=1) / precision, *_RANGE)
    # The expectation holds some of every gene's noise, and dividing by it would leave the genes
    # negatively correlated; this power leaves them uncorrelated.
    factors = expected ** (1 / (1 + np.sqrt(1 / variance / precision)))
    return np.asarray(factors / factors.mean())
