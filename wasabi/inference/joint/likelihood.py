"""One network's simulated cells, against which a gene's possible regulators are calibrated."""

import math
from collections.abc import Container, Iterable, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array, Floats, top_positions
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.echoes import Echoes
from wasabi.inference.joint.hyperpriors import Hyperparameters
from wasabi.inference.joint.parameters import Fit, RegulatorSet, edge_rows, padded
from wasabi.inference.joint.paths import Paths, causal_order
from wasabi.inference.joint.priors import Proteins, StructurePrior
from wasabi.inference.joint.statistics import kernel_statistics
from wasabi.parallel.cancellation import check_cancelled

_MOST_STEPS = 12
_LEAST_PAIR_SD = 0.003


class Calibration(NamedTuple):
    """Fits, with their whitened residuals (sets, samples, statistics) and gradients.

    `attainable` is what the right set would gain from the correlations with these partners.
    """

    fits: list[Fit]
    residuals: Floats
    gradients: Array
    attainable: float


class Particles(Paths):
    """Paths, with their statistics. In a `sweep`, they may meet a bootstrap of the cells.

    Attributes
    ----------
    signals : (genes, times, particles)
        The score that each particle's mRNA would get on average, centred in its sample.
    """

    def __init__(
        self,
        context: Context,
        hyper: Hyperparameters,
        fits: Sequence[Fit | None],
        stream: object,
        proteins: Proteins | None = None,
        sweep: tuple[int, int] | None = None,
    ) -> None:
        self._alike: dict[int, list[int]] = {}  # by the hidden factors that they share
        self._costs: dict[int, Array] = {}  # until an edge changes
        super().__init__(context, hyper, fits, stream, proteins)
        self.structure = StructurePrior(context, hyper)
        # A factor may move a gene as much as it moves a typical one, or as it seems to.
        self._loading_variances = (hyper.loadings**2).mean(axis=0) + hyper.loadings**2
        line, count = context.timeline, len(context.arm_of_particle)
        self.signals = np.zeros((context.genes, len(line.times), count), np.float32)
        d0 = [0 if fit is None else fit.regulators.value[at.D0] for fit in fits]
        self._statistics, self.log_determinants = kernel_statistics(
            context, hyper, line.d0[:, 0] * np.exp(d0), self.signals, stream, sweep
        )
        for gene in causal_order(context, fits, np.flatnonzero(self.placed).tolist()):
            self.place(gene, self.fit_of(gene))

    def connect(self, gene: int, fit: Fit | None) -> None:
        before = self.fits[gene]
        if not (before and fit and before.regulators.causes == fit.regulators.causes):
            self._costs.clear()
        super().connect(gene, fit)

    def place(self, gene: int, fit: Fit) -> None:
        """Give a gene its regulators, and simulate it on their paths."""
        self.connect(gene, fit)
        drawn = self._simulate(gene, fit.regulators)
        at.record_signals(self._statistics, gene, drawn, self.context.observed.signals[gene])

    def partners(
        self, target: int, excluded: Container[int], causes: Iterable[int], most: int = at.PARTNERS
    ) -> list[int]:
        """The placed genes that say most about these causes: themselves, then their targets.

        The network chooses them, and not the target's own correlations: chosen by those, they would
        reward a hub for the chance agreement of a few targets and never count the others against
        it. Genes downstream must be `excluded`, or the target's effect would count as its cause.
        """
        context, causes = self.context, list(dict.fromkeys(causes))
        ranks = context.clarity_ranks.__getitem__
        # The stimulus' targets correlate only where cells hear it at different times.
        out_of_step = self.hyper.delay or self.hyper.unresponsive
        shared = [cause for cause in causes if out_of_step or cause != context.stimulus]
        groups = [sorted(self.targets[cause], key=ranks)[: 2 * at.PARTNERS] for cause in shared]
        loadings = self.hyper.loadings
        if target not in self._alike:
            shares = np.abs(loadings @ loadings[target])
            self._alike[target] = (
                top_positions(shares, 2 * at.PARTNERS).tolist() if loadings.size else []
            )
        alike = [gene for gene in self._alike[target] if gene not in excluded]
        sources = [context.source[cause] for cause in causes]
        count = min(context.settings.factor_partners * loadings.shape[1], at.PARTNERS // 2)
        in_turn = chain(sources, alike[:count], *zip_longest(*groups, fillvalue=target))
        chosen = [
            gene
            for gene in dict.fromkeys(in_turn)
            if gene < context.genes and gene not in excluded and self.placed[gene]
        ]
        return chosen[:most]

    def regulator_costs(self, target: int) -> Array:
        """Each cause's cost as a regulator of the target, given all other genes' regulators."""
        if target not in self._costs:
            degrees, fit = self.degrees.copy(), self.fits[target]
            for cause in fit.regulators.causes if fit else ():
                degrees[cause] -= cause != target
            self._costs[target] = self.structure.regulator_costs(target, degrees)
        return self._costs[target]

    def calibrate(
        self,
        target: int,
        sets: Sequence[RegulatorSet],
        below: dict[int, int],
        partners: list[int],
        *,
        margin: float = math.inf,
        steps: int = _MOST_STEPS,
    ) -> Calibration:
        """Calibrate each set, but give up on one that trails an earlier one by over `margin`.

        Scores compare only between sets that were calibrated with the same `partners`.
        """
        check_cancelled()
        structure, gene_costs = self.structure, self.regulator_costs(target)
        causes, source = padded(each.causes for each in sets), self.context.source
        self._simulate_relays(cause for each in sets for cause in each.causes)
        priors = self.priors.of(target, sets, structure.fixed_signs[target])
        values = np.array([each.value for each in sets], float)
        np.copyto(values, priors[:, at.MEAN], where=np.isnan(values) | (priors[:, at.SD] == 0))
        values = np.minimum(np.maximum(values, priors[:, at.LOW]), priors[:, at.HIGH])
        echoes = Echoes(self.context, self.fits, target, below)
        undriven = [echoes.cost(each.causes) for each in sets]
        costs = [
            structure.cost(target, each, gene_costs, below) + echo
            for each, echo in zip(sets, undriven, strict=True)
        ]
        with self._open_loops(target, echoes, {c for each in sets for c in each.causes}):
            found = at.calibrate(
                self._dynamics, self._statistics, target, np.array(partners, np.int32),
                self.hidden_covariance(target, partners), causes,
                self._reaching(causes).view(np.uint8), values, priors, np.array(costs), margin,
                steps,
            )  # fmt: skip
        thetas, fits = edge_rows(values)[..., at.THETA].tolist(), []
        for each, value, theta, cost, echo, evidence, loglik, mean, variance in zip(
            sets, values, thetas, costs, undriven, np.fmax(found["evidence"], -1e300).tolist(),
            found["loglik"].tolist(), found["mean"], found["variance"], strict=True,
        ):  # fmt: skip
            turned = tuple(-s if s * t < 0 else s for s, t in zip(each.signs, theta, strict=False))
            regulators = RegulatorSet(each.causes, turned, each.drifts, value)
            if turned != each.signs:
                cost = structure.cost(target, regulators, gene_costs, below) + echo
            feedback = frozenset(c for c in each.causes if c != target and source[c] in below)
            fits.append(Fit(regulators, feedback, evidence - cost, loglik, mean, variance))
        return Calibration(fits, found["residuals"], found["gradient"], found["attainable"])

    def excess(self, gene: int, residuals: Floats) -> float:
        """The most that a free mean in each sample could add to the gene's log-likelihood."""
        slopes = self.context.observed.by_rate[gene]
        along = (slopes * residuals[:, : at.CLASSES]).sum(axis=1)
        return float((along**2 / ((slopes**2).sum(axis=1) + 1e-9)).sum() / 2)

    def hidden_covariance(self, target: int, partners: list[int]) -> Array:
        """The prior covariance of what hidden causes add to the target's correlations."""
        context, loadings = self.context, self.hyper.loadings
        misfit = context.settings.correlation_error * context.observed.correlation[target][partners]
        covariance = np.diag(max(self.hyper.pair_sd, _LEAST_PAIR_SD) ** 2 + misfit**2)
        if loadings.size:
            theirs = loadings[partners]
            covariance += (theirs * self._loading_variances[target]) @ theirs.T
        return covariance
