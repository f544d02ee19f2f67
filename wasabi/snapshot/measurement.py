"""How a gene's level, the state of its equation, relates to the values that were measured.

=============  ======================  ==========================  ===============================
`measurement`  Values                  Level                       A simulated value
=============  ======================  ==========================  ===============================
normal         some are negative       the value                   normal, with the sd `noise`
positive       continuous              the value                   gamma, with variance `fano` * x
counts         whole numbers           counts at the median depth  negative binomial at a depth
hurdle         logarithms, non-detects log2 above the limit        not detected, or else gamma
=============  ======================  ==========================  ===============================

Each has the level x as its mean. The graph holds `measurement`, and what its kind needs of
`depth_sd`, `log_floor` and `pseudocount`; the nodes hold the rest.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from wasabi.arrays import Array, Indices
from wasabi.data.cells import Snapshot
from wasabi.io.scales import are_counts
from wasabi.model.streams import stream_key
from wasabi.snapshot.neighbours import neighbour_means
from wasabi.snapshot.nuisances import remove_nuisances

if TYPE_CHECKING:
    import networkx as nx

FEWEST_GENES = 10  # whose total can stand for depth; with fewer it is mostly the process
PRIOR_COUNTS = 5.0  # added to a total, since a few counts say little about depth
NON_DETECTS = 0.05  # the share of zeros from which continuous values are taken to have a limit
HEAVY_TAIL = 1.8  # the 99th centile over the 90th, as for a log-normal with an sd of 0.56


@dataclass(frozen=True, eq=False)
class Expression:
    """The cells' `levels`, and the same `stabilised` to about even noise; both (cells, genes).

    `depth` (cells,) is the factor that counts were divided by. Where the values are amounts
    and the levels logarithms, level = log2((value + pseudocount) / log_floor).
    """

    levels: Array
    stabilised: Array
    measurement: str
    depth: Array
    log_floor: float = 0.0
    pseudocount: float = 0.0
    notes: tuple[str, ...] = ()

    def take(self, cells: Indices, genes: Indices | slice = slice(None)) -> Expression:
        """Some of the cells and genes."""
        levels, stabilised = self.levels[cells][:, genes], self.stabilised[cells][:, genes]
        return replace(self, levels=levels, stabilised=stabilised, depth=self.depth[cells])

    def graph_attributes(self) -> dict[str, str | float]:
        """What a network needs to be measured as these cells were, beside `node_attributes`."""
        attributes: dict[str, str | float] = {"measurement": self.measurement}
        if self.measurement == "counts":
            attributes["depth_sd"] = float(np.log(self.depth).std())
        if self.log_floor:
            attributes |= {"log_floor": self.log_floor, "pseudocount": self.pseudocount}
        return attributes

    def node_attributes(self, gene: int, expected: Array) -> dict[str, float]:
        """A gene's noise, by the method of moments, from each cell's `expected` level."""
        levels, expected = self.levels[:, gene], expected.clip(1e-9)
        squares = (levels - expected) ** 2
        if self.measurement == "positive":
            return {"fano": float(squares.sum() / expected.sum())}
        if self.measurement == "counts":
            excess = (squares - expected / self.depth).sum() / (expected**2).sum()
            return {"overdispersion": float(np.clip(excess, 1e-4, 100))}
        if self.measurement == "normal":
            return {}
        x, y = expected[levels > 0], levels[levels > 0]
        slope = np.clip(np.mean((x - x.mean()) * y) / (x.var() + 1e-12), 0, 1)
        base = max(y.mean() - slope * x.mean(), 0)
        sd = np.std(y - np.maximum(base + slope * x, x))
        return {
            "detected_base": float(base),
            "detected_slope": float(slope),
            "detected_sd": float(sd),
        }


def varying_genes(data: Snapshot) -> Snapshot:
    """The genes that can be modelled; a constant one neither regulates nor responds."""
    varies = np.ptp(data.values, axis=0) > 0
    genes = tuple(np.array(data.genes)[varies].tolist())
    return replace(data, values=data.values[:, varies], genes=genes)


def expression_of(data: Snapshot) -> Expression:
    """Levels on the scale that suits the values, without the effects of batches and covariates."""
    values, depth = data.values, np.ones(len(data.values))
    if are_counts(values) and data.units.scale != "ct":
        return _from_counts(data)
    floor, pseudocount = _logarithm(data)
    notes: tuple[str, ...] = ()
    if floor:
        values = _logs(values, floor, pseudocount)
        notes = ("Levels, and so alpha and kappa, are in log2 units above the limit of detection.",)
    if values.min() < 0:
        levels, removed = remove_nuisances(values, data)
        return Expression(levels, levels, "normal", depth, notes=removed)
    if floor or np.mean(values == 0) > NON_DETECTS:
        # Rounded, so that the same cells give the same bits from Ct as from 28 - Ct.
        values = values.round(9)
        sized = _without_size(values)
        stabilised, removed = remove_nuisances(sized, data)
        levels = np.where(values > 0, (values + (stabilised - sized)).clip(0), 0)
        return Expression(levels, stabilised, "hurdle", depth, floor, pseudocount, notes + removed)
    stabilised, removed = remove_nuisances(np.sqrt(values), data)
    levels = stabilised.clip(0) ** 2 if removed else values
    return Expression(levels, stabilised, "positive", depth, notes=removed)


def _logarithm(data: Snapshot) -> tuple[float, float]:
    """The floor and pseudocount of the logarithm that suits these amounts; zeros if none does."""
    values, units = data.values, data.units
    if units.scale == "ct":
        return 1.0, 0.0
    if units.scale == "log1p" or units.pseudocount:
        return 1.0, 1.0
    if values.min() < 0:
        return 0.0, 0.0
    tails = [np.quantile(own[own > 0], [0.9, 0.99]) for own in values.T if own.any()]
    if units.scale == "log2" or np.median([top / high for high, top in tails]) > HEAVY_TAIL:
        return float(values[values > 0].min()) / (1 if values.all() else 1.001), 0.0
    return 0.0, 0.0


def _without_size(logs: Array) -> Array:
    """Less each cell's mean departure from the genes' means: a large cell has more of all."""
    if logs.shape[1] < FEWEST_GENES:
        return logs
    detected = logs > 0
    departures = detected * (logs - logs.sum(axis=0) / detected.sum(axis=0).clip(1))
    return logs - detected * (departures.sum(axis=1) / detected.sum(axis=1).clip(1))[:, None]


def _from_counts(data: Snapshot) -> Expression:
    counts = data.values
    own_totals = data.depth is None and len(data.genes) >= FEWEST_GENES
    totals = counts.sum(axis=1) if own_totals else data.depth
    depth = np.ones(len(counts)) if totals is None else totals.clip(totals[totals > 0].min())
    depth = depth / np.median(depth)
    # Sparse counts need a smaller pseudocount, or their logarithm is no logarithm at all.
    pseudocount = min(1.0, counts.mean())
    logs = np.log1p(counts / depth[:, None] / pseudocount)
    stabilised, removed = remove_nuisances(logs, data)
    note = "Counts were divided by each cell's depth."
    if own_totals:
        # These genes' total also follows the process, so depth is a cell's total over its likes'.
        total = counts.sum(axis=1) + PRIOR_COUNTS
        depth = total / np.exp(neighbour_means(stabilised, np.log(total)))
        note = "Depth was estimated from these genes alone; each cell's total (--depth) is better."
    elif totals is None:
        note = "Counts were taken to have equal depth; give each cell's total with --depth."
    levels = counts / depth[:, None]
    if removed:  # as a factor for each gene and cell, which leaves zeros as they are
        effect = logs - stabilised
        levels = levels * np.exp(-effect / (counts > 0).mean(axis=0).clip(0.2))
    return Expression(levels, stabilised, "counts", depth, notes=(note, *removed))


def to_levels(network: nx.DiGraph, values: Array) -> Array:
    """Values on the scale of the network's levels, with no regard to depth or nuisances."""
    floor = network.graph.get("log_floor")
    return _logs(values, floor, network.graph["pseudocount"]) if floor else values


def _logs(values: Array, floor: float, pseudocount: float) -> Array:
    return np.log2(np.maximum((values + pseudocount) / floor, 1))


def to_values(network: nx.DiGraph, levels: Array) -> Array:
    """Levels on the scale of the data's `values`."""
    if not (floor := network.graph.get("log_floor")):
        return levels
    return np.where(levels > 0, floor * np.exp2(levels) - network.graph["pseudocount"], 0.0)


def noise_variance(network: nx.DiGraph, levels: Array) -> Array:
    """The variance of a measured level, for `levels` (..., genes) in the order of the nodes."""
    kind = network.graph.get("measurement", "normal")
    if kind == "normal":
        return np.broadcast_to(_each(network, "noise") ** 2, levels.shape)
    if kind == "positive":
        return _each(network, "fano") * levels
    if kind == "counts":
        spread = np.exp(network.graph["depth_sd"] ** 2)
        return levels + ((1 + _each(network, "overdispersion")) * spread - 1) * levels**2
    mean = _detected_mean(network, levels)
    return levels / mean * (_each(network, "detected_sd") ** 2 + mean**2) - levels**2


def measure(network: nx.DiGraph, levels: Array, seed: int) -> Array:
    """Values (cells, genes) that cells at these `levels` could give, on the data's scale."""
    kind, levels = network.graph.get("measurement", "normal"), levels.clip(0)
    sd = network.graph.get("depth_sd", 0.0)
    depth = np.random.default_rng(stream_key(seed, "depth")).lognormal(
        -(sd**2) / 2, sd, len(levels)
    )
    means = _detected_mean(network, levels) if kind == "hurdle" else levels
    measured = np.empty_like(levels)
    for g, (gene, node) in enumerate(network.nodes(data=True)):
        rng, level, mean = np.random.default_rng(stream_key(seed, gene)), levels[:, g], means[:, g]
        if kind == "normal":
            measured[:, g] = rng.normal(level, node["noise"])
        elif kind == "positive":
            measured[:, g] = _gamma(rng, level, node.get("fano", 0) * level)
        elif kind == "counts":
            variance = node.get("overdispersion", 0) * level**2
            measured[:, g] = rng.poisson(depth * _gamma(rng, level, variance))
        else:
            detected = rng.random(len(level)) < level / mean
            measured[:, g] = detected * _gamma(rng, mean, node.get("detected_sd", 0) ** 2)
    return to_values(network, measured)


def _each(network: nx.DiGraph, name: str) -> Array:
    return np.array([value for _, value in network.nodes(data=name, default=0.0)])


def _detected_mean(network: nx.DiGraph, levels: Array) -> Array:
    """A gene that is seldom detected is still well above the limit where it is."""
    line = _each(network, "detected_base") + _each(network, "detected_slope") * levels
    return np.maximum(line, levels).clip(1e-12)


def _gamma(rng: np.random.Generator, mean: Array, variance: Array | float) -> Array:
    scale = np.maximum(variance / mean.clip(1e-12), 1e-12)
    return rng.gamma(mean / scale, scale)
