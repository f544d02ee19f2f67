"""Cells with the troubles of measured ones, from a simulator that shares no code with wasabi.

A promoter switches on and off, and its regulators set the rate of switching on through an AND or
an OR of Hill curves. Times are hours.

    depth       cells differ in depth (gamma, cv 0.45), and so do times (sd 0.3); `total` tells it
    batch       three batches, each with its own bias per gene and its own share of ambient RNA
    cycle       cells double in size, and a quarter of the genes have a phase of their own
    clock       each cell has its own delay (up to 16 h) and its own pace (sd 0.25)
    hidden      a quarter of the factors are not measured, nor is a slow signal on a third of genes
    bystanders  10% of the cells never respond, and 5% are of another type
    foreign     5% of the cells are of another type
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

TROUBLES = ("depth", "batch", "cycle", "clock", "hidden", "bystanders")
TIMES = (0, 3, 7, 12, 20, 30, 44, 62, 84)
_STEP, _BURN_IN = 0.5, 70.0
_PERIOD, _SIGNAL_MEMORY = 22.0, 40.0
_EDITED = 0.85
_HILL = 3
_BLOCK = 50_000  # values simulated at once, which then stay in the processor's cache


class Arm(NamedTuple):
    """The stimulus has this `dose` from time 0 `until` a time; a `knockout` acts from `start`."""

    knockout: str | None = None
    dose: float = 1.0
    until: float = np.inf
    start: float = 0.0
    edited: float = _EDITED


@dataclass
class Circuit:
    """Arrays over genes, whose first `factors` may regulate. The stimulus is number `len(names)`.

    `inputs`, `signs` and `thresholds` are (2, genes); a gene with one regulator has it twice.
    """

    names: np.ndarray
    factors: int
    inputs: np.ndarray
    signs: np.ndarray
    thresholds: np.ndarray
    needs_both: np.ndarray
    d0: np.ndarray
    d1: np.ndarray
    kon: np.ndarray  # when fully active
    koff: np.ndarray
    leak: np.ndarray  # kon when inactive, over that
    counts: np.ndarray  # the mean when fully active
    phase: np.ndarray  # of the cycle, from 0 to 1; NaN for most genes
    signal: np.ndarray  # the log effect of the unmeasured signal
    foreign: np.ndarray  # activity in the other cell type
    unmeasured: np.ndarray

    def measured(self, troubles) -> np.ndarray:
        return ~self.unmeasured if "hidden" in troubles else np.ones_like(self.unmeasured)

    def truth(self, troubles=()) -> pd.DataFrame:
        """The edges between measured genes; one that passes through unmeasured ones counts."""
        names, seen = [*self.names, "stimulus"], [*self.measured(troubles), True]

        def causes(gene):
            for source, sign in zip(self.inputs[:, gene], self.signs[:, gene], strict=True):
                further = [(source, 1)] if seen[source] else causes(source)
                yield from ((cause, sign * other) for cause, other in further)

        rows = [
            (names[cause], names[gene], "+" if sign > 0 else "-")
            for gene in np.flatnonzero(seen[:-1])
            for cause, sign in causes(gene)
        ]
        table = pd.DataFrame(rows, columns=["regulator", "target", "sign"])
        return table.drop_duplicates(["regulator", "target"], ignore_index=True)


def circuit(seed: int, genes: int = 30) -> Circuit:
    """A factor with many targets is likelier to get another, up to three levels of factors."""
    random, factors = np.random.default_rng([genes, seed, 7]), max(3, round(0.3 * genes))
    inputs, signs = np.full((2, genes), genes), random.choice([1, -1], (2, genes), p=[0.65, 0.35])
    targets, level = np.zeros(genes + 1), np.zeros(genes + 1, int)
    for gene in range(genes):
        pool = np.r_[np.flatnonzero(level[: min(gene, factors)] < 3 + (gene >= factors)), genes]
        if gene >= 2:
            appeal = np.sqrt(1 + targets[pool] * (pool < genes))
            inputs[:, gene] = random.choice(pool, 2, replace=False, p=appeal / appeal.sum())
        if gene < 2 or random.random() > 0.3:
            inputs[1, gene], signs[1, gene] = inputs[0, gene], signs[0, gene]
        targets[inputs[:, gene]] += 1
        level[gene] = 1 + level[inputs[:, gene]].max()

    def around(median, sd):
        return median * random.lognormal(0, sd, genes)

    d0, thresholds = np.log(2) / around(4.0, 0.4), random.uniform(0.3, 0.55, (2, genes))
    unmeasured = np.isin(np.arange(genes), random.choice(factors, max(1, factors // 4), False))
    return Circuit(
        names=np.array([f"G{number:03}" for number in random.permutation(genes)]),
        factors=factors,
        inputs=inputs,
        signs=signs,
        thresholds=thresholds,
        needs_both=random.random(genes) < 0.5,
        d0=d0,
        d1=np.log(2) / around(10.0, 0.35),
        kon=d0 * around(2.0, 0.35),
        koff=d0 * around(8.0, 0.3),
        leak=random.uniform(0.02, 0.1, genes),
        counts=around(8.0, 0.9),
        phase=np.where(random.random(genes) < 0.25, random.random(genes), np.nan),
        signal=np.where(random.random(genes) < 1 / 3, random.normal(0, 0.5, genes), 0.0),
        foreign=random.beta(0.4, 0.4, genes),
        unmeasured=unmeasured,
    )


def _levels(net: Circuit, times: np.ndarray, arm: Arm, troubles, random) -> np.ndarray:
    """mRNA (cells, genes) over its fully active mean, at each cell's time."""
    cells, genes = len(times), len(net.names)
    kind = random.random(cells)
    foreign = (kind < 0.05) & ("bystanders" in troubles or "foreign" in troubles)
    deaf = (kind > 0.9) & ("bystanders" in troubles)
    delay = random.uniform(0, 16, cells) * ("clock" in troubles)
    pace = random.lognormal(0, 0.25 * ("clock" in troubles), cells)
    edited = np.outer(net.names == arm.knockout, random.random(cells) < arm.edited)
    born, signal = random.random(cells), random.normal(size=cells)

    def column(values):
        return np.asarray(values, np.float32)[..., None]

    kon, koff, leak = column(net.kon), column(net.koff), column(net.leak)
    step = (_STEP * pace).astype(np.float32)
    mrna_lost, protein_lost = (-np.expm1(-column(rate) * step) for rate in (net.d0, net.d1))
    single = column(net.inputs[0] == net.inputs[1]) > 0
    on = np.zeros((genes, cells), np.float32)
    mrna, protein, read = on + 0.3, np.full((genes + 1, cells), 0.3, np.float32), on.copy()
    last_step = np.round((times + _BURN_IN) / _STEP)
    for number in range(int(last_step.max()) + 1):
        now = number * _STEP - _BURN_IN
        read[:, last_step == number] = mrna[:, last_step == number]
        protein[genes] = arm.dose * ((now >= delay) & (now < arm.until) & ~deaf)
        ratio = protein[net.inputs] / column(net.thresholds)
        bound = 1 - 1 / (1 + ratio**_HILL)
        first, second = np.where(column(net.signs) > 0, bound, 1 - bound)
        both = first * second
        activity = np.where(column(net.needs_both) > 0, both, first + second - both)
        activity = np.where(single, first, activity)
        activity[:, foreign] = column(net.foreign)
        rate = kon * (leak + (1 - leak) * activity)
        if "cycle" in troubles:
            cycling = ~np.isnan(net.phase)
            in_phase = (born + now / _PERIOD - net.phase[cycling, None]) % 1 < 0.35
            rate[cycling] *= np.where(in_phase, 2.2, 0.35)
        if "hidden" in troubles:
            kept = np.exp(-_STEP / _SIGNAL_MEMORY)
            signal = kept * signal + np.sqrt(1 - kept**2) * random.normal(size=cells)
            rate *= np.exp(column(net.signal) * signal.astype(np.float32))
        steady = rate / (rate + koff)
        chance = steady + (on - steady) * np.exp(-(rate + koff) * step)
        on = (random.random(on.shape, np.float32) < chance).astype(np.float32)
        mrna += (on * (kon + koff) / kon - mrna) * mrna_lost
        translated = np.where(edited, 0, mrna) if now >= arm.start else mrna
        protein[:genes] += (translated - protein[:genes]) * protein_lost
    size = 2 ** ((born + times / _PERIOD) % 1 - 0.5) if "cycle" in troubles else 1.0
    return (read * size).T


def cells_of(
    net: Circuit, seed: int, troubles=(), arms=None, times=TIMES, cells: int = 200
) -> pd.DataFrame:
    """Counts of `cells` cells per time in each of `arms` ({label: Arm}), which share libraries."""
    random, genes = np.random.default_rng([seed, 8]), len(net.names)
    time_index = np.repeat(np.arange(len(times)), cells)
    when, batch = np.asarray(times, float)[time_index], random.integers(3, size=len(time_index))
    by_time = random.lognormal(0, 0.3, len(times))
    bias = random.lognormal(0, 0.25, (3, 1, genes))
    bias = bias * random.lognormal(0, 0.1, (3, len(times), genes))
    ambient, tables = np.array([0.0, 0.04, 0.1])[batch, None], []
    for label, arm in (arms or {"control": Arm()}).items():
        blocks = np.array_split(when, -(-len(when) * genes // _BLOCK))
        mean = net.counts * np.vstack([_levels(net, b, arm, troubles, random) for b in blocks])
        about = pd.DataFrame({"time": when, "arm": label})
        if "batch" in troubles:
            mean = ((1 - ambient) * mean + ambient * mean.mean(axis=0)) * bias[batch, time_index]
            about["batch"] = np.array(["A", "B", "C"])[batch]
        if "depth" in troubles:
            depth = random.gamma(5, 1 / 5, len(when)) * by_time[time_index]
            mean, about["total"] = mean * depth[:, None], random.poisson(8000 * depth)
        counts = pd.DataFrame(random.poisson(mean).astype(np.int32), columns=net.names)
        tables.append(about.join(counts[sorted(net.names[net.measured(troubles)])]))
    return pd.concat(tables, ignore_index=True)
