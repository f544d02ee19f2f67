"""Every network's response to perturbations, simulating what they share only once.

A gene's course depends on nothing but its ancestors. So it is the same in all networks that agree
on those, and a perturbation changes it only from above.
"""

from collections.abc import Iterable, Sequence

import networkx as nx
import numpy as np

from wasabi.arrays import Array
from wasabi.data.cells import STIMULUS
from wasabi.data.units import Units
from wasabi.model.arms import arms_under
from wasabi.model.condition import Condition
from wasabi.model.network import linked
from wasabi.parallel.progress import tracked
from wasabi.prediction.ensemble import Ensemble

Ancestry = tuple[str, int]
"""A gene, and the bits of itself and its ancestors, which all genes of a loop have in common."""

CELLS = 500
_NOT_SIMULATED = dict.fromkeys(
    ("weight", "chains", "accepted", "fit_distance", "worst_fit_distance")
)


class Responses:
    """Means and variances of measured values, each as (networks, genes, times).

    `perturbations` are all that will be asked for: their times go into one clock, on which a
    perturbed cell and its unperturbed twin meet the same noise. They build on the `baseline`, by
    default the control.
    """

    def __init__(
        self,
        ensemble: Ensemble,
        perturbations: Sequence[Condition],
        times: Array,
        *,
        baseline: Condition | None = None,
        cells: int = CELLS,
        units: Units,
        seed: int = 0,
        progress: bool | None = False,
    ) -> None:
        self._networks = ensemble.networks
        self._rows = {gene: row for row, gene in enumerate(ensemble.genes)}
        self._cells, self._seed, self._progress = cells, seed, progress
        self._condition = baseline or ensemble.condition()
        self._solver = ensemble.solver([self._condition, *perturbations], times, units)
        variants = _Variants()
        self._ancestries = [variants.ancestries(network) for network in self._networks]
        self._baseline = np.empty((2, len(self._networks), len(self._rows), len(times)))
        self._fill(self._baseline, self._condition, [self._rows] * len(self._networks))
        self.baseline, self.baseline_variance = self._baseline

    def under(self, perturbation: Condition) -> tuple[Array, Array]:
        """The means and variances under a perturbation."""
        moments = self._baseline.copy()
        self._fill(
            moments,
            perturbation,
            [reached(n, perturbation, self._condition) for n in self._networks],
        )
        return moments[0], moments[1]

    def _fill(
        self, moments: Array, perturbation: Condition, wanted: Sequence[Iterable[str]]
    ) -> None:
        known: dict[Ancestry, Array] = {}
        for k in tracked(range(len(self._networks)), "simulating", self._progress):
            network, ancestry = self._networks[k], self._ancestries[k]
            if missing := [gene for gene in wanted[k] if ancestry[gene] not in known]:
                found = self._solver.moments(
                    network, perturbation, missing, self._cells, self._seed
                )
                known.update(
                    zip(map(ancestry.__getitem__, missing), found.swapaxes(0, 1), strict=True)
                )
            for gene in wanted[k]:
                moments[:, k, self._rows[gene]] = known[ancestry[gene]]


def reached(network: nx.DiGraph, perturbation: Condition, baseline: Condition) -> set[str]:
    """The genes that a perturbation can move from their baseline."""
    added = arms_under(network, perturbation)[-1]
    sources = added.rewired(network)
    if perturbation.stimulus != baseline.stimulus:
        sources.update(network.succ.get(STIMULUS, ()))
        sources.update(nx.get_node_attributes(network, "drift"))
    shifted = nx.get_node_attributes(network, "loadings") if any(added.shifts) else {}
    return linked(network.succ, sources).union(shifted)


class _Variants:
    """Gives one bit to each distinct set of parameters and regulators that a gene has."""

    def __init__(self) -> None:
        self._wholes: list[object] = []
        self._bits: dict[str, int] = {}
        self._latest: dict[str, tuple[object, int]] = {}

    def ancestries(self, network: nx.DiGraph) -> dict[str, Ancestry]:
        """What each gene's course depends on."""
        # A perturbed gene's shift of the factors reaches genes that are not below it.
        shifts = nx.get_node_attributes(network, "knockout_shifts")
        if (whole := [network.graph | _NOT_SIMULATED, shifts]) not in self._wholes:
            self._wholes.append(whole)
        shared = self._wholes.index(whole)
        masks = {
            gene: self._bit(gene, [node | _NOT_SIMULATED, dict(network.pred[gene]), shared])
            for gene, node in network.nodes(data=True)
        }
        waiting = list(masks)
        for regulator in waiting:  # The list grows until loops have settled.
            for target in network.succ[regulator]:
                if masks[regulator] & ~masks[target]:
                    masks[target] |= masks[regulator]
                    waiting.append(target)
        return {gene: (gene, mask) for gene, mask in masks.items()}

    def _bit(self, gene: str, description: object) -> int:
        # Comparing is ten times quicker than printing, and most genes are as in the last network.
        if gene not in self._latest or self._latest[gene][0] != description:
            bit = self._bits.setdefault(repr((gene, description)), 1 << len(self._bits))
            self._latest[gene] = description, bit
        return self._latest[gene][1]
