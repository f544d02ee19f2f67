"""The best network's cells under the experiment's own conditions, beside the real ones."""

from functools import cached_property

import numpy as np
import pandas as pd

from wasabi.arrays import Array, Indices
from wasabi.checks.observed import Observed
from wasabi.checks.projection import GENES_FOR_DEPTH
from wasabi.inference.result import TimeCourseResult
from wasabi.model.arms import baseline
from wasabi.model.clock import network_step
from wasabi.model.simulator import Simulator

_GENE_CELL_STEPS = 1e8  # for each arm: about a fifth of a second
_CORRELATED_GENES = 200
_FEWEST_CELLS, _FEWEST_DETECTED = 30, 10
_NOTABLE = 0.25  # a gap between two correlations
_FAINT = 0.25  # of the sampling noise, which is known only roughly for sparse counts
_CLEAR = 4.0  # standard errors; there are many pairs
_COLUMNS = [
    "time",
    "first",
    "second",
    "real",
    "simulated",
    "real_noise",
    "simulated_noise",
    "missed",
]


class FitCheck:
    """Simulates each arm on first use, with the same random numbers in all."""

    def __init__(self, result: TimeCourseResult) -> None:
        self.result, self.observed = result, Observed(result)
        times, best = self.observed.times, result.best
        steps = (times[-1] + best.graph["burn_in"]) / network_step(best)
        affordable = _GENE_CELL_STEPS / (len(result.data.genes) * max(steps, 1))
        self._cells = int(np.clip(affordable, 256, 1024))
        fitted = best.graph.get("arms", {})
        self._conditions = [
            baseline(best, label) if label in fitted else condition
            for label, condition in result.conditions.items()
        ]
        self._simulator = Simulator([best], self._conditions, times)
        self._means: dict[int, Array] = {}

    def _simulate(self, arm: int) -> Array:
        best, genes = self.result.best, self.result.data.genes
        values = self._simulator.measured(best, self._conditions[arm], self._cells, 0, genes=genes)
        return values.transpose(1, 2, 0).astype(float)

    @cached_property
    def simulated(self) -> Array:
        """The control's cells (times, cells, genes)."""
        return self._simulate(0)

    @cached_property
    def rows(self) -> list[Indices]:
        """At each time, the rows of the data that hold the control's cells."""
        control, index = self.observed.arm_index == 0, self.result.data.time_index
        return [np.flatnonzero(control & (index == t)) for t in range(len(self.observed.times))]

    def means(self, arm: int = 0) -> Array:
        """Simulated means (times, genes), comparable with the observed ones."""
        if arm not in self._means:
            samples = self._simulate(arm) if arm else self.simulated
            self._means[arm] = samples.mean(axis=1) / self.observed.time_depth[:, None]
        return self._means[arm]

    def responses(self, label: str) -> pd.DataFrame:
        """By gene, an arm's `measured` and `fitted` log2 fold change, without its own genes."""
        arm = self.observed.arms.index(label)
        fitted = self.observed.fold_change(arm, self.means(arm), self.means())
        table = self.observed.responses.loc[label].assign(fitted=fitted)
        return table.drop(self.observed.conditions[label].genes, errors="ignore")

    def strongest_arms(self) -> list[str]:
        """The arms that can be compared with the control, by their clear changes' total size."""
        table = self.observed.responses
        own = [(a, gene) for a, each in self.observed.conditions.items() for gene in each.genes]
        sizes = (
            (~table.index.isin(own) * table["measured"].abs() * table["clear"])
            .groupby("arm", sort=False)
            .sum()
        )
        return sizes.sort_values(ascending=False, kind="stable").index.tolist()

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """Of log(1 + value) between the control's cells of one time, for the variable genes.

        A row per `time` and pair (`first`, `second`): the `real` and `simulated` correlation,
        their sampling variances `real_noise` and `simulated_noise`, and whether they clearly
        differ (`missed`). Each cell's total is regressed out: depth alone makes all genes
        correlate, and every network would seem to reproduce that.
        """
        values, genes = self.result.data.values, np.array(self.result.data.genes)
        tables = []
        for time, rows, cells in zip(self.observed.times, self.rows, self.simulated, strict=True):
            if len(kept := _variable(values[rows], cells)) > 1:
                first, second = np.triu_indices(len(kept), 1)
                real, model = (
                    _correlated(own, kept)[first, second] for own in (values[rows], cells)
                )
                noise = 1 / len(rows), 1 / len(cells)
                missed = abs(real - model) > max(_NOTABLE, _CLEAR * np.sqrt(sum(noise)))
                columns = time, genes[kept][first], genes[kept][second], real, model, *noise, missed
                tables.append(pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True))))
        if not tables:
            return pd.DataFrame(columns=_COLUMNS).astype({"missed": bool})
        return pd.concat(tables, ignore_index=True)

    def covariation_reproduced(self) -> float | None:
        """1 - sum((real - simulated)^2) / sum(real^2) over `correlations`, net of sampling noise.

        It is 0 for independent genes or worse, and None if the real genes barely correlate.
        """
        pairs = self.correlations
        signal = (pairs["real"] ** 2 - pairs["real_noise"]).sum()
        doubt = np.sqrt(2 * (pairs["real_noise"] ** 2).sum())
        if signal <= max(_CLEAR * doubt, _FAINT * pairs["real_noise"].sum()):
            return None
        gaps = (pairs["real"] - pairs["simulated"]) ** 2
        excess = (gaps - pairs["real_noise"] - pairs["simulated_noise"]).sum()
        return float(np.clip(1 - excess / signal, 0, 1))


def _correlated(values: Array, genes: Indices) -> Array:
    logs = np.log1p(values[:, genes])
    if values.shape[1] >= GENES_FOR_DEPTH:
        # A square too, since log(1 + count) is not linear in log depth at low counts.
        design = np.vander(np.log1p(values.sum(axis=1)), 3)
        logs = logs - design @ np.linalg.lstsq(design, logs)[0]
    return np.corrcoef(logs.T)


def _variable(real: Array, simulated: Array) -> Indices:
    """The genes that vary most, among those that are seen often enough for a correlation."""
    if len(real) < _FEWEST_CELLS:
        return np.empty(0, np.intp)
    spread = np.log1p(real).std(axis=0)
    for each in (real, simulated):
        spread *= ((each > 0).sum(axis=0) >= _FEWEST_DETECTED) & (np.ptp(each, axis=0) > 0)
    order = np.argsort(-spread, kind="stable")[:_CORRELATED_GENES]
    return np.sort(order[spread[order] > 0])
