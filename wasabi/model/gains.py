"""Each gene's gain: the factor by which its measured level differs from the networks' in a sample.

Libraries read some genes too high and others too low, and no network is exact. Neither matters to
the edges, but over many genes they set simulated cells apart from real ones.
"""

from collections.abc import Sequence
from itertools import compress

import networkx as nx
import numpy as np

from wasabi.arrays import Array, Floats
from wasabi.data.cells import TimeCourse
from wasabi.model.arms import baseline
from wasabi.model.network import Profile
from wasabi.model.simulator import Simulator
from wasabi.model.streams import stream_key

_NETWORKS, _CELLS = 8, 2048  # simulated, with the cells shared between the networks
_UNIT = 2.0  # of a gene's mean, and at least one count: higher values count for less
_FLOOR = 0.05  # of a gene's highest level; a ratio of lower ones would not hold when it rises
_CLEAR = 5.0  # standard errors, which are too small where genes' errors are correlated
_LARGEST = np.log(2.0)  # A larger gap is misfit, and is left to be seen.


def fit_gains(networks: Sequence[nx.DiGraph], data: TimeCourse, seed: int) -> None:
    """Give every network the same `gain` of each gene, if the control's cells call for any.

    A spread of depths that was judged from the genes at hand includes what they share for other
    reasons, which the networks supply too. So it is first narrowed, if it is clearly too wide.
    """
    some, control = networks[:_NETWORKS], baseline(networks[0])
    if data.arms is not None and len(set(data.arms)) > 1:
        if control.arm is None:
            return
        data = data.subset(data.arms == control.arm)
    times = data.sampling_times
    observed = [data.values[data.times == time].T for time in times]
    simulated = _simulated(some, data, seed)
    spread = networks[0].graph.get("depth_sd", 0.0) * (data.depth is None)
    if spread and (excess := _excess_variance(simulated, observed)):
        for network in networks:
            network.graph["depth_sd"] = max(spread**2 - excess, 0.0) ** 0.5
        simulated = _simulated(some, data, seed)
    unit = np.maximum(_UNIT * data.values.mean(axis=0), 1.0 if data.counted else 1e-12)[:, None]
    (found, error), (expected, own_error) = (
        np.transpose([_level(sample / unit) for sample in samples], (1, 2, 0))
        for samples in (observed, simulated.swapaxes(0, 1))
    )
    floor = _FLOOR * np.maximum(found, expected).max(axis=1, keepdims=True) + 1e-12
    gaps = np.log((found + floor) / (expected + floor))
    logs = _shrunk(gaps, (error + own_error) / ((found + expected) / 2 + floor) ** 2)
    logs = logs.clip(-_LARGEST, _LARGEST) * (np.ptp(data.values, axis=0) > 0)[:, None]
    for gene, gains in compress(zip(data.genes, np.exp(logs), strict=True), logs.any(axis=1)):
        profile = Profile(times=times.tolist(), values=gains.tolist())
        for network in networks:
            network.nodes[gene]["gain"] = profile


def _simulated(networks: Sequence[nx.DiGraph], data: TimeCourse, seed: int) -> Floats:
    """The control's cells (genes, times, cells), from all the networks."""
    control, cells = baseline(networks[0]), _CELLS // len(networks)
    simulator = Simulator(networks, [control], data.sampling_times)
    parts = [
        simulator.measured(network, control, cells, stream_key(seed, "gain", k), genes=data.genes)
        for k, network in enumerate(networks)
    ]
    return np.concatenate(parts, axis=2)


def _excess_variance(simulated: Floats, observed: list[Array]) -> float:
    """By how much the simulated cells' log totals vary more within a time, if they clearly do."""
    logs = [np.log1p(sample.sum(axis=0)) for sample in observed]
    squares = np.concatenate([(each - each.mean()) ** 2 for each in logs])
    variances = np.log1p(simulated.sum(axis=0, dtype=float)).var(axis=1)
    excess = np.average(variances, weights=[len(each) for each in logs]) - squares.mean()
    return float(excess) if excess > _CLEAR * squares.std() / np.sqrt(len(squares)) else 0.0


def _level(values: np.ndarray) -> tuple[Array, Array]:
    """A mean over the last axis that rare high cells do not sway, and its sampling variance."""
    logs = np.log1p(values, dtype=float)
    mean = logs.mean(axis=-1)
    return np.expm1(mean), np.exp(2 * mean) * logs.var(axis=-1) / logs.shape[-1]


def _shrunk(gaps: Array, variances: Array) -> Array:
    """Posterior means of `gaps` (genes, times), as a part per gene and a part per gene and time.

    Each part's variance is estimated by moments, and is 0 unless it clearly exceeds sampling error.
    """
    fitted, variances = np.zeros_like(gaps), variances + 1e-6
    for axis in (1, ()):
        noise = 1 / (1 / variances).sum(axis=axis, keepdims=True)
        part = noise * ((gaps - fitted) / variances).sum(axis=axis, keepdims=True)
        weights = 1 / (noise + np.median(noise)) ** 2
        spread = np.average(part**2 - noise, weights=weights)
        if spread > _CLEAR * np.sqrt(2 * ((weights * noise) ** 2).sum()) / weights.sum():
            fitted = fitted + part * spread / (spread + noise)
    return fitted
