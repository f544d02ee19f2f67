"""Whole cells with and without perturbations, and the shares of types among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from wasabi.arrays import Array, Mask
from wasabi.data.cells import TimeCourse
from wasabi.data.units import Units
from wasabi.model.condition import Condition
from wasabi.model.streams import stream_key
from wasabi.parallel.progress import tracked
from wasabi.prediction.ensemble import Ensemble, Solver
from wasabi.prediction.responses import reached
from wasabi.prediction.types import CellTypes

Readout = Callable[[Array, Array, list[str]], Array]
"""Numbers (times, quantities) from cells (times, cells, genes), their twins, and forced genes."""

_Z = 1.96


@dataclass(frozen=True, eq=False)
class Twins:
    """Simulates cells under `conditions`, each beside its twin, which is under the `baseline`.

    Twins meet the same noise. Each network has noise of its own, so that it averages out.
    """

    ensemble: Ensemble
    baseline: Condition
    conditions: Sequence[Condition]
    times: Array
    seed: int
    progress: bool | None = None

    def read(self, readout: Readout, cells: int, genes: list[str]) -> Array:
        """(1 + conditions, networks, times, quantities), with the baseline first."""
        networks, columns = self.ensemble.networks, pd.Index(genes)
        tasks = [(k, each) for k in range(len(networks)) for each in (None, *self.conditions)]
        found: list[Array] = []
        for number, condition in tracked(tasks, "simulating cells", self.progress):
            network, seed = networks[number], stream_key(self.seed, "cells", number)
            if condition is None:
                measured = self._solver.measured(network, self.baseline, cells, seed, genes=genes)
                twins = measured.astype(float).T
                found.append(unchanged := readout(twins.swapaxes(0, 1), twins.swapaxes(0, 1), []))
            elif moved := sorted(reached(network, condition, self.baseline).intersection(genes)):
                values = twins.copy()
                changed = self._solver.measured(network, condition, cells, seed, genes=moved)
                values[..., columns.get_indexer(moved)] = changed.T
                found.append(readout(values.swapaxes(0, 1), twins.swapaxes(0, 1), condition.genes))
            else:
                found.append(unchanged)
        return np.reshape(found, (len(networks), -1, *found[0].shape)).swapaxes(0, 1)

    def shares(self, types: CellTypes, cells: int) -> Array:
        """Of each type, as from `read`."""

        def readout(values: Array, twins: Array, forced: list[str]) -> Array:
            found = types.of(np.concatenate(values), np.concatenate(twins), forced)
            return types.shares(found.reshape(values.shape[:2]))

        return self.read(readout, cells, types.genes)

    def sample(self, condition: Condition, cells: int) -> TimeCourse:
        """`cells` independent cells at each time, drawn from the networks by weight."""
        counts = self.ensemble.allot(cells).tolist()
        samples = [
            self._solver.sample(network, condition, count, stream_key(self.seed, "cells", number))
            for number, (network, count) in enumerate(
                zip(self.ensemble.networks, counts, strict=True)
            )
            if count
        ]
        times = np.concatenate([sample.times for sample in samples])
        order = np.argsort(times, kind="stable")
        return replace(
            samples[0],
            values=np.concatenate([each.values[:, np.argsort(each.genes)] for each in samples])[
                order
            ],
            genes=tuple(self.ensemble.genes),
            times=times[order],
            cells=(),
            annotations=pd.concat([sample.annotations for sample in samples]).iloc[order],
            units=self.ensemble.units,
        )

    def real_baseline(self) -> tuple[TimeCourse, Mask] | None:
        """The fitted cells, and which were under the baseline; None if they have no times."""
        if (result := self.ensemble.result) is None or result.kind != "time-course":
            return None
        data, label = result.data, self.baseline.arm
        if data.arms is None:
            return data, np.ones(len(data.times), bool)
        first, condition = next(iter(result.conditions.items()))
        # If even the first arm was perturbed, the unperturbed baseline has no real cells.
        return data, data.arms == (first if label is None and not condition.forced else label)

    @cached_property
    def _solver(self) -> Solver:
        return self.ensemble.solver([self.baseline, *self.conditions], self.times, Units())


def fate_table(twins: Twins, types: CellTypes, cells: int) -> pd.DataFrame:
    """The shares under the baseline and the only condition, with 95% intervals.

    The networks' spread cannot show an error that they share. The baseline's misfit to the real
    cells is one measure of that, and is added in quadrature.
    """
    baseline, perturbed = twins.shares(types, cells).swapaxes(2, 3)
    table = twins.ensemble.compare(
        baseline, perturbed, shares=True, group=types.names, time=twins.times
    )
    alone = twins.ensemble.compare(baseline, baseline, group=types.names, time=twins.times)
    table[["baseline_low", "baseline_high"]] = alone[["perturbed_low", "perturbed_high"]]
    real, error = (each.ravel() for each in _real_shares(twins, types))
    misfit = np.hypot(np.nan_to_num(table["baseline"].to_numpy() - real), error)
    for name in ("baseline", "perturbed"):
        for side, sign in (("low", -1), ("high", 1)):
            width = np.hypot(table[f"{name}_{side}"] - table[name], _Z * misfit)
            table[f"{name}_{side}"] = (table[name] + sign * width).clip(0, 1)
    first = ["group", "time", "baseline", "perturbed", "baseline_low", "baseline_high"]
    return table[[*first, *table.columns.drop(first)]]


def _real_shares(twins: Twins, types: CellTypes) -> tuple[Array, Array]:
    """In the baseline's real cells, as (types, times), with standard errors; NaN at other times."""
    shares = np.full((len(types.names), len(twins.times)), np.nan)
    errors = np.zeros_like(shares)
    if found := twins.real_baseline():
        data, own = found[0], found[1] & (types.labels >= 0)
        for column, time in enumerate(twins.times):
            if count := np.count_nonzero(read := own & (data.times == time)):
                shares[:, column] = types.shares(types.labels[read])
                padded = (shares[:, column] * count + 1) / (count + 2)
                errors[:, column] = np.sqrt(padded * (1 - padded) / count)
    return shares, errors
