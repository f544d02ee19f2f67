"""Cells that do not follow the experiment: other types, and cells that never respond.

Each such population is a Gaussian in the leading principal components that stays where it is,
beside a main population that moves from one time to the next. A fate that the network produces
also forms a cluster, but is not there from the start.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, expit, logit

from wasabi.arrays import Array, Indices, Mask
from wasabi.data.cells import TimeCourse
from wasabi.estimation.samples import Samples, group_totals
from wasabi.model.streams import stream_key

_COMPONENTS = 12
_CLUSTERS = 10  # tried as starting points
_ROUNDS = 10  # of k-means, and of EM
_FEWEST_GENES, _FEWEST_CELLS = 5, 8  # with fewer, one gene's off state would pass for a type
_MANY_GENES = 15  # with fewer, one slow promoter can hold a steady share of the cells apart
_ALIKE, _APART = 2.0, 3.5  # standard deviations; at 3.5, one cell in 25 is misassigned
_GAP_Z = 3.0
_MISASSIGNED = 1 / 6  # of a component's cells; more, and it is a tail of the main population
_STAYING, _FOLLOWING = 0.25, 0.5  # of the main one's way; misassigned cells give up to the first
_ARRIVED = 0.75  # of the way from the main population to the other
_LEAST_VARIANCE = 0.2  # of a gene's usual; else a component could shrink onto counts of zero
_ABSENT = 0.01  # the p-value at which some times have under half of the usual share


class Populations(NamedTuple):
    """`of_cell` is 0 in the main population, and else one more than a position in `resting`.

    A `resting` population looks as the main one did at first, and never responds.
    """

    of_cell: Indices
    resting: list[bool]

    @property
    def names(self) -> list[str]:
        """Of each number in `of_cell`."""
        kinds = ["unresponsive" if resting else "other" for resting in self.resting]
        return ["main", *(f"{kind}{kinds[: n + 1].count(kind)}" for n, kind in enumerate(kinds))]

    def notes(self, data: TimeCourse) -> list[str]:
        """A sentence on each, with the genes that mark it."""
        lines, scale = [], data.values.std(axis=0) + 1e-12
        for number, resting in enumerate(self.resting, 1):
            members = self.of_cell == number
            excess = data.values[members].mean(axis=0) - data.values[self.of_cell == 0].mean(axis=0)
            marker = int(np.argmax(np.abs(excess / scale)))
            kind = "never respond" if resting else "are of another type, or failed"
            lines.append(
                f"{members.sum():,} cells ({members.mean():.0%}) {kind}: they have "
                f"{'more' if excess[marker] > 0 else 'less'} {data.genes[marker]} than the rest. "
                f"They were kept out of the edges; cells.csv marks them {self.names[number]!r}."
            )
        return lines


def find_populations(data: TimeCourse, samples: Samples) -> Populations:
    """Where a cell could belong to either population it is assigned at random, without bias.

    The draws are fixed: which cells are fitted must not turn on the seed of the search.
    """
    of_cell = np.zeros(len(data.times), np.intp)
    resting: list[bool] = []
    varying = np.ptp(data.values, axis=0) > 0
    if varying.sum() < _FEWEST_GENES or len(of_cell) < 10 * _FEWEST_CELLS:
        return Populations(of_cell, resting)
    random = np.random.default_rng(stream_key(0, "populations"))
    time, control = samples.time[samples.of_cell], samples.arm[samples.of_cell] == 0
    times = np.unique(time[control])
    first = control & (time == times[0])
    thirds = [control & np.isin(time, part) for part in np.array_split(times, min(3, len(times)))]
    points = _components(data, varying, time)
    clusters, luck = _k_means(points, random), random.random(len(points))
    starts = [clusters == cluster for cluster in np.argsort(np.bincount(clusters), kind="stable")]
    # A rare type may not get a cluster of its own, but lies far from the others of its time.
    off = ((points - (group_totals(points.T, time) / np.bincount(time)).T[time]) ** 2).sum(axis=1)
    for members in (*starts, off > np.quantile(off, 0.97)):
        main = np.flatnonzero(of_cell == 0)
        start = members[main]
        if start.sum() < _FEWEST_CELLS or not start[first[main]].any():
            continue
        chance, distance, position = _mixture(points[main], time[main], start)
        is_resting, apart = distance[times[0]] < _ALIKE, distance[time[main]] > _APART
        if apart.sum() < _FEWEST_CELLS:
            continue
        if is_resting:
            chance = _at_share(chance, time[main], apart)
        shares = np.bincount(time[main], chance) / np.bincount(time[main])
        # It is there from the start, and either apart then, or still there and apart later.
        lasts = all(_present(chance, each[main]) for each in thirds)
        halfway, far = _halfway_and_far(position[(first[main] | lasts) & apart])
        way = _share_of_way(points[main], chance, thirds[0][main], thirds[-1][main]) * lasts
        # One gene's rare state also lies across a gap, but its cells respond as all others do.
        gap = far - halfway > _GAP_Z * np.sqrt(far + halfway) and way < _FOLLOWING
        # Until the main population has left, nothing tells resting cells from it.
        judged = control[main] & (apart | (not is_resting))
        stays = varying.sum() >= _MANY_GENES and lasts and way < _STAYING
        stays = stays and _keeps_share(chance[judged], time[main][judged])
        # A wide component also takes in cells that are only on their way to it.
        arrived = chance * ((position > _ARRIVED) | (distance[time[main]] < _ALIKE))
        if (
            shares.max() < 0.5
            and _present(arrived, first[main])
            and _in_every_arm(arrived, samples.arm[samples.of_cell[main]])
            and (gap or stays)
        ):
            resting.append(bool(is_resting))
            drawn = (luck[main] < chance) & ~(is_resting & (data.times[main] <= 0))
            # No sample may be left without cells.
            drawn &= (np.bincount(samples.of_cell[main], ~drawn) > 1)[samples.of_cell[main]]
            of_cell[main[drawn]] = len(resting)
    return Populations(of_cell, resting)


def _components(data: TimeCourse, varying: Mask, time: Indices) -> Array:
    """(cells, components) of the logged values and of the genes outside the panel."""
    values = data.values[:, varying].astype(np.float32)
    if data.depth is not None:
        values /= np.maximum(data.depth / data.depth.mean(), 0.05)[:, None]
    values = np.log1p(2 * values / values.mean(axis=0))
    if data.background is not None:
        values = np.hstack([values, data.background.astype(np.float32)])
    values -= values.mean(axis=0)
    cells = np.bincount(time)
    between = (group_totals(values.T, time) ** 2 / cells).sum(axis=1) / len(values)
    total = (values**2).mean(axis=0)
    values /= np.sqrt(np.maximum(total - between, 0.1 * total) + 1e-12)
    _, axes = np.linalg.eigh((values.T @ values).astype(float))
    return np.asarray(values @ axes[:, -_COMPONENTS:])


def _k_means(points: Array, random: np.random.Generator) -> Indices:
    """Lloyd's algorithm from k-means++ centres. Importing a library's takes longer than the fit."""
    centres = points[random.integers(len(points), size=1)]
    nearest = np.full(len(points), np.inf)
    for _ in range(_CLUSTERS - 1):
        nearest = np.minimum(nearest, ((points - centres[-1]) ** 2).sum(axis=1) + 1e-12)
        centres = np.vstack([centres, random.choice(points, p=nearest / nearest.sum())])
    for _ in range(_ROUNDS):
        found = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
        labels = np.unique(found, return_inverse=True)[1]
        centres = (group_totals(points.T, labels) / np.bincount(labels)).T
    return labels


def _mixture(points: Array, time: Indices, start: Mask) -> tuple[Array, Array, Array]:
    """Fit a steady component beside the moving one, by EM.

    Returns each cell's probability of it, the distance between the two at each time, and each
    cell's position on the line that best parts them: 0 at the moving one and 1 at the other.
    """
    rows = [np.flatnonzero(time == each) for each in range(time.max() + 1)]
    cells, size = np.bincount(time), points.shape[1]
    # A cluster of resting cells is all of the first time, of which only a part can be another.
    chance = start * np.minimum(1, 0.25 * cells / np.maximum(np.bincount(time, start), 1))[time]
    for _ in range(_ROUNDS):
        weights = [(points[own], 1 - chance[own]) for own in rows] + [(points, chance)]
        mass = np.array([weight.sum() + 1e-9 for _, weight in weights])
        means = np.array([weight @ own for own, weight in weights]) / mass[:, None]
        squares = np.array(
            [(w * (x - mean).T) @ (x - mean) for (x, w), mean in zip(weights, means, strict=True)]
        )
        pooled = squares.sum(axis=0) / mass.sum()
        covariances = (squares + 2 * size * pooled) / (mass + 2 * size)[:, None, None]
        covariances += _LEAST_VARIANCE * np.eye(size)
        whitening = np.linalg.inv(np.linalg.cholesky(covariances))
        volume = np.log(np.einsum("tii->ti", whitening)).sum(axis=1)
        odds = volume[-1] - (((points - means[-1]) @ whitening[-1].T) ** 2).sum(axis=1) / 2
        for own, mean, matrix, log_det in zip(rows, means, whitening, volume, strict=False):
            odds[own] -= log_det - (((points[own] - mean) @ matrix.T) ** 2).sum(axis=1) / 2
        shares = np.clip((np.bincount(time, chance) / cells + chance.mean()) / 2, 1e-9, 0.99)
        chance = expit(odds + np.log(shares / (1 - shares))[time])
    gaps = means[:-1] - means[-1]
    scaled = np.linalg.solve((covariances[:-1] + covariances[-1]) / 2, gaps[..., None])[..., 0]
    squares = (gaps * scaled).sum(axis=1) + 1e-12
    position = ((means[time] - points) * scaled[time]).sum(axis=1) / squares[time]
    return chance, np.sqrt(squares), position


def _at_share(chance: Array, time: Indices, apart: Mask) -> Array:
    """Where the two overlap the share is not identified, and is taken to be as where they part."""
    shares = (np.bincount(time, chance) / np.bincount(time)).clip(1e-6, 1 - 1e-6)
    shift = logit(np.clip(chance[apart].mean(), 1e-6, 1 - 1e-6)) - logit(shares)[time]
    return np.where(apart, chance, expit(logit(chance.clip(1e-12, 1 - 1e-12)) + shift))


def _halfway_and_far(position: Array) -> tuple[int, int]:
    """How many cells lie between the two components, and in as wide a band at the steady one."""
    halfway, far = (int((np.abs(position - centre) < 0.2).sum()) for centre in (0.55, 1.0))
    return halfway, far


def _keeps_share(chance: Array, time: Indices) -> bool:
    """Whether a distinct component has much the same, notable share early and late.

    A tail of the main population is not distinct, and late cells thin out.
    """
    if len(times := np.unique(time)) < 3:
        return False
    early, late = (
        chance[side].mean() for side in (time < np.median(times), time > np.median(times))
    )
    misassigned = 1 - chance @ chance / (chance.sum() + 1e-12)
    return bool(min(early, late) > max(0.02, max(early, late) / 2) and misassigned < _MISASSIGNED)


def _share_of_way(points: Array, chance: Array, early: Mask, late: Mask) -> float:
    """How far a component goes along with the main population; near 0 if that hardly moves."""
    own, main = (
        np.average(points[late], 0, weight[late]) - np.average(points[early], 0, weight[early])
        for weight in (chance + 1e-9, 1 - chance + 1e-9)
    )
    return float(own @ main / (main @ main + 1))


def _present(chance: Array, cells: Mask) -> bool:
    found = int(chance[cells].sum().round())
    return found > 0 and bool(bdtr(found, int(cells.sum()), chance.mean() / 2) > _ABSENT)


def _in_every_arm(chance: Array, arm: Indices) -> bool:
    """A cluster that a perturbation abolishes is a fate of the network's."""
    cells = np.bincount(arm)
    p = bdtr(np.bincount(arm, chance).round().astype(int), cells, chance.mean() / 4)
    return bool((p > _ABSENT / len(cells)).all())
