"""`predict`: the effects of a perturbation, and the cells that it would give."""

from __future__ import annotations

import html
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wasabi.arrays import Array
from wasabi.data.cells import TimeCourse
from wasabi.data.names import amount, listed
from wasabi.model.condition import Condition
from wasabi.model.keywords import Edges, Genes, Numbers, Stimulus
from wasabi.model.simulation import check_sampling
from wasabi.model.streams import stream_key
from wasabi.prediction.ensemble import Ensemble, Source
from wasabi.prediction.responses import CELLS, Responses
from wasabi.results.csvfiles import write_csv
from wasabi.results.files import StrPath, check_destination
from wasabi.results.provenance import checked_seed

if TYPE_CHECKING:
    from anndata import AnnData

_INTERVAL = (0.025, 0.975)
_SHOWN = 10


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
    """

    effects: pd.DataFrame
    perturbation: str
    notes: list[str]
    _sample: Callable[[bool], TimeCourse] = field(compare=False)

    @cached_property
    def cells(self) -> TimeCourse:
        """Perturbed cells on a linear scale, drawn from the networks by weight on first use."""
        return self._sample(True)

    @cached_property
    def baseline_cells(self) -> TimeCourse:
        """As `cells`, without the perturbation."""
        return self._sample(False)

    @property
    def largest(self) -> pd.DataFrame:
        """The row of `effects` where each gene moves most, by falling share of its level."""
        table = self.effects
        size = table[["baseline", "perturbed"]].abs().max(axis=1).groupby(table["gene"])
        share = (table["effect"].abs() / size.transform("max")).loc[lambda share: share > 0]
        order = share.sort_values(ascending=False, kind="stable").index
        return table.loc[order].drop_duplicates("gene").reset_index(drop=True)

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
        table = self.largest.head(_SHOWN).to_html(index=False, float_format="{:.3g}".format)
        notes = "".join(f"<li>{html.escape(note)}</li>" for note in self.notes)
        headline = html.escape(self._headline())
        return f"<p><b>{headline}</b><br>The largest effects:</p>{table}<ul>{notes}</ul>"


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
    times: ArrayLike | None = None,
    cells: int = CELLS,
    seed: int = 0,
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
    times
        By default the data's; for a snapshot, 11 over its duration.
    cells
        Simulated at each time.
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
    ensemble = candidates.with_posterior().thinned()
    responses = Responses(
        ensemble,
        [perturbation],
        stops,
        baseline=baseline,
        cells=cells,
        units=ensemble.units,
        seed=checked_seed(seed),
    )
    return Prediction(
        _table(ensemble, stops, responses.baseline, responses.under(perturbation)[0]),
        perturbation.describe(baseline.stimulus),
        _notes(candidates, ensemble, perturbation, stops),
        partial(_cells, ensemble, responses, perturbation, cells, seed),
    )


def _table(ensemble: Ensemble, times: Array, baseline: Array, perturbed: Array) -> pd.DataFrame:
    weights = ensemble.weights

    def average(values: Array) -> Array:  # exact where the networks agree
        return values[0] + np.average(values - values[0], axis=0, weights=weights)

    columns = {"baseline": average(baseline)}
    for name, values in (("perturbed", perturbed), ("effect", perturbed - baseline)):
        low, high = np.quantile(values, _INTERVAL, axis=0, weights=weights, method="inverted_cdf")
        mean = average(values)
        # A rare network with a large effect can pull the mean out of the interval.
        bounds = {f"{name}_low": np.minimum(low, mean), f"{name}_high": np.maximum(high, mean)}
        columns |= {name: mean, **bounds}
    index = pd.MultiIndex.from_product([ensemble.genes, times], names=["gene", "time"])
    return pd.DataFrame(
        {name: array.ravel() for name, array in columns.items()}, index
    ).reset_index()


def _cells(
    ensemble: Ensemble,
    responses: Responses,
    perturbation: Condition,
    cells: int,
    seed: int,
    applied: bool,
) -> TimeCourse:
    acting, counts = (
        perturbation if applied else responses.condition,
        ensemble.allot(cells).tolist(),
    )
    samples = [
        responses.solver.sample(network, acting, count, stream_key(seed, "cells", number))
        for number, (network, count) in enumerate(zip(ensemble.networks, counts, strict=True))
        if count
    ]
    values = np.concatenate([sample.values[:, np.argsort(sample.genes)] for sample in samples])
    times = np.concatenate([sample.times for sample in samples])
    order, genes = np.argsort(times, kind="stable"), tuple(ensemble.genes)
    return TimeCourse(values[order], genes, times[order], samples[0].counted, units=ensemble.units)


def _notes(
    candidates: Ensemble, simulated: Ensemble, perturbation: Condition, times: Array
) -> list[str]:
    count, notes = len(candidates.networks), []
    if len(simulated.networks) == 1:
        notes.append("One network was simulated, so there is no spread.")
    elif any(network not in candidates.networks for network in simulated.networks):
        notes.append("The spread is over the best network's posterior and the other candidates.")
    elif len(simulated.networks) < count:
        notes.append(
            f"{len(simulated.networks)} of the {count} candidates, taken by weight, stand for all."
        )
    if candidates.units.scale in ("ct", "log2", "log1p"):
        lower = ", on which a lower value is more expression" * (candidates.units.scale == "ct")
        notes.append(f"Means are taken on the data's {candidates.units.scale} scale{lower}.")
    if set(perturbation.stimulus.values()) - {0, 1}:
        notes.append(
            "The data hold one dose. Others are assumed to scale the logarithm of its effect."
        )
    if perturbation.restimulates and not all(perturbation.stimulus.values()):
        notes.append("The stimulus is assumed to stop acting as soon as it is withdrawn.")
    if candidates.result is not None and times[-1] > (end := candidates.sampling_times[-1]):
        notes.append(f"The data end at time {end:g}; later times are extrapolated.")
    if perturbation.forced and perturbation.start >= times[-1]:
        notes.append(
            "The perturbation starts after the last time asked for, and so shows no effect."
        )
    networks = simulated.networks
    if idle := sorted(
        g for g in perturbation.forced if not any(n.succ.get(g, True) for n in networks)
    ):
        notes.append(f"No network has a target of {listed(idle)}, so no other gene follows.")
    return notes
