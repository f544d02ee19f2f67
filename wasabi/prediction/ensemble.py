"""The weighted networks behind a prediction: one interface for both kinds."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product, zip_longest
from typing import Any, Protocol, Self, cast

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wasabi.arrays import Array, Floats, Indices
from wasabi.data.cells import ARM_KINDS, TimeCourse
from wasabi.data.names import listed, several
from wasabi.data.units import Units
from wasabi.errors import InputError
from wasabi.loading import AnyResult, load
from wasabi.model.arms import arms_under, perturbable
from wasabi.model.condition import Condition
from wasabi.model.keywords import Genes, condition_for
from wasabi.model.network import genes_of
from wasabi.model.simulation import check_network
from wasabi.model.simulator import Simulator
from wasabi.prediction.types import CellTypes, group_column
from wasabi.results.files import StrPath
from wasabi.results.result import Result

type Source = AnyResult | StrPath | nx.DiGraph | Sequence[nx.DiGraph]

MOST_NETWORKS = 50
MOST_TIMES = 1000
_INTERVAL = (0.025, 0.975)
_LEAST_FREEDOM = 3  # With two chains, Student's interval would say nothing.


class Solver(Protocol):
    """Runs an ensemble's networks under conditions, and reads their cells at fixed times."""

    def moments(
        self, network: nx.DiGraph, condition: Condition, genes: list[str], cells: int, seed: int
    ) -> Array:
        """The mean and variance (2, genes, times) of measured values."""

    def measured(
        self, network: nx.DiGraph, condition: Condition, cells: int, seed: int, *, genes: list[str]
    ) -> Array | Floats:
        """Measured values (genes, times, cells) on a linear scale; a cell may recur in time."""

    def sample(
        self, network: nx.DiGraph, condition: Condition, cells: int, seed: int
    ) -> TimeCourse:
        """`cells` independent cells at each time, on a linear scale."""


class Stochastic(Simulator):
    """The `Solver` of stochastic networks."""

    def __init__(
        self, ensemble: Ensemble, conditions: Sequence[Condition], times: Array, units: Units
    ) -> None:
        super().__init__(ensemble.networks, conditions, times)
        self._units = units

    def moments(
        self, network: nx.DiGraph, condition: Condition, genes: list[str], cells: int, seed: int
    ) -> Array:
        values = self.measured(network, condition, cells, seed, genes=genes)
        scaled = self._units.from_linear(values)
        return np.array([scaled.mean(axis=2), scaled.var(axis=2)])


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Networks over the same genes, best first, with `weights` that sum to 1.

    They are a time course's; `SnapshotEnsemble` overrides what differs for a snapshot's.
    """

    networks: list[nx.DiGraph]
    weights: Array
    result: AnyResult | None = None

    @staticmethod
    def of(source: Source) -> Ensemble:
        """From a result, its folder, a graph or a list of graphs."""
        if isinstance(source, str | os.PathLike):
            source = load(source)
        result = cast("AnyResult", source) if isinstance(source, Result) else None
        networks = source.candidates if isinstance(source, Result) else _checked(source)
        weights = np.array([network.graph.get("weight", 1.0) for network in networks], float)
        if len(networks) == 1:
            weights = np.ones(1)
        if not (np.all(weights >= 0) and 0 < weights.sum() < np.inf):
            raise InputError("The networks' weights must be 0 or more, and not all 0.")
        # On demand, so that a time course does not pay for a snapshot's libraries.
        if networks[0].graph.get("model") == "ode":
            from wasabi.prediction.deterministic import SnapshotEnsemble

            return SnapshotEnsemble(networks, weights / weights.sum(), result)
        for network in () if result else networks:
            check_network(network)
        return Ensemble(networks, weights / weights.sum(), result)

    def solver(self, conditions: Sequence[Condition], times: Array, units: Units) -> Solver:
        """For all the `conditions` that will be asked of it, with moments in `units`."""
        return Stochastic(self, conditions, times, units)

    @property
    def sampling_times(self) -> Array:
        """The data's times, or some that span its process."""
        if self.result is None or not isinstance(self.result.data, TimeCourse):
            raise InputError("A bare network has no sampling times: give times=[...].")
        return self.result.data.sampling_times

    @property
    def genes(self) -> list[str]:
        return sorted(genes_of(self.networks[0]))

    @property
    def units(self) -> Units:
        """The data's, with a floor for logarithms, which a silenced gene would fall through."""
        if self.result is None:
            return Units("counts" if self.networks[0].graph.get("counted", True) else "molecules")
        units, values = self.result.data.units, self.result.data.values
        if units.scale == "log2" and units.limit is None and not units.pseudocount:
            return replace(units, limit=float(np.log2(values[values > 0].min())))
        return units

    @property
    def modelled_units(self) -> Units:
        """The scale on which the networks give the cells' means, and so are judged by them."""
        return Units()

    def stops(self, times: ArrayLike | None) -> Array:
        """The distinct `times` in order; by default the data's."""
        if times is None:
            return self.sampling_times
        try:
            parts = [each.split(",") if isinstance(each, str) else each for each in several(times)]
            stops = np.unique(np.hstack([[], *parts]).astype(float))
        except TypeError, ValueError:
            raise InputError(f"Times must be numbers in the data's unit, not {times!r}.") from None
        if not 1 <= len(stops) <= MOST_TIMES or not np.isfinite(stops).all():
            raise InputError(f"Give from 1 to {MOST_TIMES:,} times, each a finite number.")
        return stops

    def condition(self, **keywords: Any) -> Condition:
        """From the keywords of `predict`."""
        return condition_for(self.networks, **keywords)

    def single_genes(
        self, kinds: str | Iterable[str], genes: Genes | None, **shared: Any
    ) -> dict[tuple[str, str], Condition]:
        """By kind and gene, each perturbation of one of `genes`; by default of all that can be."""
        if unknown := [kind for kind in several(kinds) if kind not in ARM_KINDS]:
            raise InputError(f"There is no kind {unknown[0]!r}; choose from {listed(ARM_KINDS)}.")
        names = self.condition(knockout=genes, **shared).genes
        if genes is None:
            arm = arms_under(self.networks[0], self.condition(**shared))[0]
            names = sorted(set(perturbable(self.networks[0])).difference(arm.condition.genes))
        pairs = product(several(kinds), names)
        return {(kind, gene): self.condition(**{kind: [gene]}, **shared) for kind, gene in pairs}

    def cell_types(self, groups: str | None) -> CellTypes:
        """Of the fitted cells: by the column `groups`, or else their own, branches, or clusters."""
        if self.result is None:
            raise InputError("Cell types need real cells: give a result, not a bare network.")
        data = self.result.data
        if (column := group_column(data, groups)) is not None:
            return CellTypes(data, column, data.annotations[column].tolist())
        if (branches := self._branches()) is not None and branches.nunique() > 1:
            return CellTypes(data, "fate", branches.fillna("").tolist())
        return CellTypes(data, "cluster", None)

    def _branches(self) -> pd.Series | None:
        return None

    def compare(
        self, baseline: Array, perturbed: Array, *, shares: bool = False, **axes: Iterable[object]
    ) -> pd.DataFrame:
        """Means by weight, with 95% intervals, of arrays (networks, *axes): a row per element.

        The intervals of `shares` stop at 1.
        """

        def average(values: Array) -> Array:  # exact where the networks agree
            return values[0] + np.average(values - values[0], axis=0, weights=self.weights)

        before, effects = average(baseline), perturbed - baseline
        columns = {"baseline": before}
        least, most = self._of_another_chain(effects)
        least = np.maximum(least, np.minimum(perturbed.min(axis=0), 0) - before)
        most = np.minimum(most, 1 - before) if shares else most
        for name, values, origin in (("perturbed", perturbed, before), ("effect", effects, 0)):
            low, high = np.quantile(
                values, _INTERVAL, 0, weights=self.weights, method="inverted_cdf"
            )
            # A rare network with a large effect can pull the mean out of the interval.
            columns[name] = mean = average(values)
            columns[f"{name}_low"] = np.fmin(np.minimum(low, mean), origin + least)
            columns[f"{name}_high"] = np.fmax(np.maximum(high, mean), origin + most)
        index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
        return pd.DataFrame(
            {name: each.ravel() for name, each in columns.items()}, index
        ).reset_index()

    def _of_another_chain(self, effects: Array) -> tuple[Array, Array]:
        """The 95% prediction interval of one more chain's mean effect; NaN without chains.

        Each chain of a search settles near one of many networks, and the range of four would hold
        a fifth only three times in five. No effect is given a sign that no network gives it.
        """
        drawn = [network.graph.get("chains", ()) for network in self.networks]
        counts = np.array(list(zip_longest(*drawn, fillvalue=0))).reshape(-1, len(drawn))
        counts = counts[counts.any(axis=1)]
        if (chains := len(counts)) < 2:
            return (unknown := np.full(effects.shape[1:], np.nan)), unknown
        from scipy.special import stdtrit

        means = np.array([np.average(effects, axis=0, weights=row) for row in counts])
        t = stdtrit(max(chains - 1, _LEAST_FREEDOM), _INTERVAL[1])
        centre, reach = means.mean(axis=0), t * means.std(axis=0, ddof=1) * (1 + 1 / chains) ** 0.5
        low, high = centre - reach, centre + reach
        return (
            np.where((effects < 0).any(axis=0), low, np.maximum(low, 0)),
            np.where((effects > 0).any(axis=0), high, np.minimum(high, 0)),
        )

    def with_posterior(self) -> Self:
        """With draws of the parameters too, where the candidates do not hold them."""
        return self

    def thinned(self, most: int = MOST_NETWORKS) -> Self:
        """At most so many that stand for all, taken at even steps of their total weight."""
        shares = self.weights if len(self.networks) <= most else self.allot(most) / most
        kept = np.flatnonzero(shares)
        return replace(self, networks=[self.networks[k] for k in kept], weights=shares[kept])

    def allot(self, count: int) -> Indices:
        """How many of `count` things fall to each network, by its weight."""
        return np.diff(np.round(self.weights.cumsum() * count), prepend=0).astype(np.intp)


def _checked(source: object) -> list[nx.DiGraph]:
    networks = [source] if isinstance(source, nx.DiGraph) else several(source)
    if not (networks and all(isinstance(network, nx.DiGraph) for network in networks)):
        raise InputError(
            "Expected a result, its folder, or a network such as result.best. To use a list of "
            "edges, calibrate it first with wasabi.infer(data, network=edges)."
        )
    if len({(n.graph.get("model", "pdmp"), frozenset(genes_of(n))) for n in networks}) > 1:
        raise InputError("The networks must be of one kind and have the same genes.")
    return networks
