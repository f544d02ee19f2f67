"""`predict`: the effects of a perturbation, and the cells that it would give."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wasabi.arrays import Array, Indices
from wasabi.data.cells import TimeCourse
from wasabi.data.names import amount
from wasabi.data.units import Units
from wasabi.errors import names_keywords
from wasabi.loading import AnyResult
from wasabi.model.keywords import Edges, Genes, Numbers, Stimulus
from wasabi.model.simulation import check_sampling
from wasabi.prediction.assumptions import assumptions
from wasabi.prediction.ensemble import Ensemble, Source
from wasabi.prediction.fates import Twins, fate_table
from wasabi.prediction.responses import CELLS, Responses
from wasabi.prediction.types import CellTypes, group_column
from wasabi.results.csvfiles import write_csv
from wasabi.results.display import summary
from wasabi.results.files import StrPath, check_destination
from wasabi.results.provenance import checked_seed

if TYPE_CHECKING:
    from anndata import AnnData

_NEGLIGIBLE = 0.05  # of a gene's level
_FATE_NETWORKS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """What the networks expect of a perturbation.

    Attributes
    ----------
    effects
        A row per `gene` and `time`: the means `baseline` and `perturbed`, in the data's units;
        `perturbed_low` and `perturbed_high`, which hold 95% of the networks' weight; and the
        difference `effect`, with `effect_low` and `effect_high`.
    perturbation
        In words.
    notes
        What was assumed, in sentences for the user.
    twins
        What simulates the cells, with and without the perturbation.
    """

    effects: pd.DataFrame
    perturbation: str
    notes: list[str]
    twins: Twins
    _cells: int
    _groups: str | None
    _sizes: Array

    @property
    def result(self) -> AnyResult | None:
        """What the prediction was made from, unless that was a bare network."""
        return self.twins.ensemble.result

    @property
    def condition(self) -> str | None:
        """The label of the fitted arm that is the baseline, if the fit had arms."""
        return self.twins.baseline.arm

    @property
    def perturbed_genes(self) -> list[str]:
        """The genes that the perturbation itself knocks out, knocks down or over-expresses."""
        return self.twins.conditions[0].genes

    @cached_property
    def types(self) -> CellTypes:
        """The types of the fitted cells, by which simulated ones are typed."""
        return self.twins.ensemble.cell_types(self._groups)

    @cached_property
    def fates(self) -> pd.DataFrame:
        """As `effects`, for the share of each `group` of cells; the baseline has an interval."""
        twins = replace(self.twins, ensemble=self.twins.ensemble.thinned(_FATE_NETWORKS))
        return fate_table(twins, self.types, self._cells)

    @cached_property
    def cells(self) -> TimeCourse:
        """Perturbed cells on a linear scale, drawn from the networks by weight on first use."""
        (condition,) = self.twins.conditions
        cells = self.twins.sample(condition, self._cells)
        if self.result is None:
            return cells
        return self._typed(
            cells, self.types.of(cells.values, self.baseline_cells.values, condition.genes)
        )

    @cached_property
    def baseline_cells(self) -> TimeCourse:
        """The same cells as `cells`, without the perturbation."""
        cells = self.twins.sample(self.twins.baseline, self._cells)
        return cells if self.result is None else self._typed(cells, self.types.of(cells.values))

    @property
    def largest(self) -> pd.DataFrame:
        """The row of `effects` where each gene moves most, by falling share of its level.

        Effects under 5% of that level, or within the simulation's sampling error, are left out.
        """
        order = np.argsort(-self._sizes, kind="stable")[: np.count_nonzero(self._sizes)]
        return self.effects.iloc[order].drop_duplicates("gene").reset_index(drop=True)

    def _typed(self, cells: TimeCourse, types: Indices) -> TimeCourse:
        column = {self.types.column: np.take(self.types.names, types)}
        return replace(
            cells, annotations=cells.annotations.assign(**column), groups=self.types.column
        )

    def to_anndata(self) -> AnnData:
        """The perturbed `cells`, with `obs["time"]` and `uns["perturbation"]`."""
        adata = self.cells.to_anndata()
        adata.uns["perturbation"] = self.perturbation
        return adata

    def save(self, path: StrPath, overwrite: bool = False) -> None:
        """Write `effects` as CSV; `overwrite` replaces a file that is there."""
        check_destination(path, overwrite)
        write_csv(self.effects, path)

    def _headline(self) -> str:
        genes, times = (self.effects[column].nunique() for column in ("gene", "time"))
        extent = f"{amount(genes, 'gene')} at {amount(times, 'time')}"
        return f"prediction for {self.perturbation}: {extent}"

    def __repr__(self) -> str:
        return f"<{self._headline()}>"

    def _repr_html_(self) -> str:
        return summary(self._headline(), self.largest, self.notes)


@names_keywords()
def predict(
    result: Source,
    *,
    condition: str | None = None,
    knockout: Genes | None = None,
    knockdown: Numbers | None = None,
    overexpress: Numbers | None = None,
    remove_edge: Edges | None = None,
    scale: Numbers | None = None,
    set_to: Numbers | None = None,
    stimulus: Stimulus | None = None,
    start: float | str = 0.0,
    groups: str | None = None,
    times: ArrayLike | None = None,
    cells: int = CELLS,
    seed: int = 0,
    progress: bool | None = None,
) -> Prediction:
    """Simulate the candidate networks with and without a perturbation. Keywords combine.

    Parameters
    ----------
    result
        Of `infer` or `infer_snapshot`, or its folder; or a network, or a list of them.
    condition
        The label of the fitted arm that the perturbation is added to; by default the control.
    knockout
        Genes that are no longer transcribed.
    knockdown
        Genes, or {gene: share of its transcription that is left}; by default 0.2.
    overexpress
        Genes, or {gene: level}. The gene is transcribed at that many times its fully active rate,
        by default 2, whatever its regulators do.
    remove_edge
        ``"A->B"``, ``("A", "B")`` or a list of these. B behaves as if A were absent.
    scale, set_to
        Factors for parameters, or their new values: ``{"d0:B": 3, "threshold:A->B": 0.5}``.
    stimulus
        A dose, or {time: dose from then on}, where 1 is that of the experiment. Withdrawal at
        24 is ``{0: 1, 24: 0}``.
    start
        When all but the stimulus begins to act: a time, or "before" for an established cell line.
    groups
        The fitted cells' column of types, for the fates. By default the one given to the
        inference, or else a snapshot's branches, or clusters.
    times
        By default the data's; for a snapshot, 11 over its duration.
    cells
        Simulated at each time.
    progress
        Whether to show it; by default once the work has turned out to be long.
    """
    candidates = Ensemble.of(result)
    perturbation = candidates.condition(
        condition=condition,
        knockout=knockout,
        knockdown=knockdown,
        overexpress=overexpress,
        remove_edge=remove_edge,
        scale=scale,
        set_to=set_to,
        stimulus=stimulus,
        start=start,
    )
    baseline = candidates.condition(condition=condition)
    stops = candidates.stops(times)
    check_sampling(cells, len(stops) * len(candidates.genes))
    ensemble, seed = candidates.with_posterior().thinned(), checked_seed(seed)
    if groups is not None and ensemble.result is not None:
        group_column(ensemble.result.data, groups)
    responses = Responses(
        ensemble,
        [perturbation],
        stops,
        baseline=baseline,
        cells=cells,
        units=ensemble.units,
        seed=seed,
        progress=progress,
    )
    means, variances = responses.under(perturbation)
    effects = ensemble.compare(responses.baseline, means, gene=ensemble.genes, time=stops)
    variance = np.average(variances + responses.baseline_variance, axis=0, weights=ensemble.weights)
    return Prediction(
        effects,
        perturbation.describe(baseline.stimulus),
        assumptions(candidates, ensemble, baseline, perturbation, stops),
        Twins(ensemble, baseline, [perturbation], stops, seed, progress),
        cells,
        groups,
        _sizes(effects, ensemble.units, np.sqrt(variance / cells)),
    )


def _sizes(effects: pd.DataFrame, units: Units, errors: Array) -> Array:
    """Each row's effect as a share of its gene's highest level; 0 where it is negligible."""
    before, after = (
        units.to_linear(effects[name]).reshape(errors.shape) for name in ("baseline", "perturbed")
    )
    level = np.maximum(np.abs(before), np.abs(after)).max(axis=1, keepdims=True)
    sizes = (np.abs(after - before) / np.maximum(level, 1e-300)).ravel()
    return np.where((sizes >= _NEGLIGIBLE) & (effects["effect"].abs() > errors.ravel()), sizes, 0.0)
