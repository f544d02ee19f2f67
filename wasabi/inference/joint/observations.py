"""The statistics of the cells that the likelihood scores, worked out once."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array, Floats, Mask
from wasabi.data.cells import TimeCourse
from wasabi.estimation.samples import Samples
from wasabi.inference.joint.bursts import LOWEST_ACTIVITY, burst_likelihood, shrunk_bursts
from wasabi.inference.joint.classes import Classes, classify
from wasabi.inference.joint.emission import bin_cells, detection_limit
from wasabi.parallel.cancellation import check_cancelled

_FADING_WEIGHT = 0.1  # what is left of old bursts is not gamma, and would pass for many small ones
_PRIOR_CELLS = 3  # weight of the overall variance in a sample's, which may hold only zeros


@dataclass(frozen=True, eq=False)
class Observations:
    """The genes that vary, with mRNA measured in bursts.

    Attributes
    ----------
    usable : (genes, samples)
        False where the gene is perturbed, since its mRNA then says nothing of its activity.
    bursts, size, small, lowest : (genes,)
        Bursts per lifetime when fully active, their size, the share of that size which they have
        when barely active, and the lowest mean observed.
    mean, variance : (genes, samples)
        The mean, and its sampling variance.
    limits
        Of detection, by gene; None for counts.
    class_of_cell : (genes, cells)
    scores : (genes, padded cells)
        Each cell's class score, standardised in its sample. Samples begin at `first_cell`.
    counts, class_scores, curves, resizing, signals
        Those of `Classes`, stacked over the genes, with scores standardised likewise.
    spread : (genes, samples)
        The standardised scores' variance, which is below 1 where they hardly vary.
    by_rate, by_scale : (genes, samples, classes)
        How the deviance residuals change with the log of the burst rate, and of the offset.
    sensitivity : (genes, samples)
        How the mean score changes with the log of the burst rate.
    background : (components, cells)
        Of the genes outside the panel, whitened within samples; there may be none.
    """

    genes: tuple[str, ...]
    samples: Samples
    usable: Mask
    bursts: Array
    size: Array
    small: Array
    lowest: Array
    mean: Array
    variance: Array
    limits: list[float | None]
    class_of_cell: NDArray[np.uint8]
    scores: Floats
    first_cell: NDArray[np.int32]
    counts: Floats
    class_scores: Floats
    curves: Floats
    resizing: Floats
    signals: Floats
    spread: Floats
    by_rate: Array
    by_scale: Array
    sensitivity: Array
    background: Array

    def scores_of(self, sample: int) -> Floats:
        """Those of one sample's cells, as (genes, cells)."""
        first = self.first_cell[sample]
        return self.scores[:, first : first + self.samples.cells[sample]]

    def reweighted(self, weights: Array) -> Observations:
        """The counts and correlations if each cell had this weight, of mean 1 in its sample."""
        scores, counts = np.zeros_like(self.scores), np.zeros_like(self.counts)
        for sample, members in enumerate(self.samples.members):
            weight, own, first = weights[members], self.scores_of(sample), self.first_cell[sample]
            centred = (own - (own @ weight / len(members))[:, None]) * np.sqrt(weight)
            scale = np.sqrt(self.spread[:, sample] / ((centred**2).mean(axis=1) + 1e-6))
            scores[:, first : first + len(members)] = centred * scale[:, None]
            for number in range(at.CLASSES):
                counts[:, sample, number] = (self.class_of_cell[:, members] == number) @ weight
        return replace(self, scores=scores, counts=counts * self.usable[..., None])

    def log_loadings(self, loadings: Array) -> Array:
        """A factor's loadings on the scores (genes, factors), as log fold changes."""
        return np.asarray(loadings / np.maximum(self._usual_sensitivity, 0.2))

    @cached_property
    def _usual_sensitivity(self) -> Array:
        squares = np.average(self.sensitivity**2, axis=1, weights=self.samples.cells)
        return np.asarray(squares[:, None] ** 0.5 + 1e-9)

    @cached_property
    def exposure(self) -> Floats:
        """`sensitivity` over its root mean square: how far a hidden cause shows in each sample."""
        return _floats(self.sensitivity / self._usual_sensitivity)

    @cached_property
    def freedom(self) -> Array:
        """The degrees of freedom (genes,) of the counts; a class that is all but empty has few."""
        classes = np.minimum(self.counts + 0.5 * self.counts.any(axis=1, keepdims=True), 1.0)
        return np.asarray(((classes.sum(axis=-1, dtype=float) - 1) * self.usable).sum(axis=1))

    @cached_property
    def background_directions(self) -> Array:
        """Unit vectors (genes, few) along which genes correlate with those outside the panel."""
        total = np.zeros((len(self.genes), len(self.background)))
        for sample, members in enumerate(self.samples.members):
            weighted = self.scores_of(sample) * self.exposure[:, sample, None]
            total += weighted @ self.background[:, members].T
        return np.asarray(np.linalg.svd(total, full_matrices=False)[0])

    @cached_property
    def skew(self) -> Floats:
        """The skewness (genes, samples) of the scores."""
        return _floats((self.counts * self.class_scores**3).sum(axis=-1) / self.samples.cells)

    @cached_property
    def information(self) -> Array:
        """The effective number of cells (genes, genes) behind each pooled correlation."""
        squares = self.exposure.astype(float) ** 2
        return np.asarray((squares * self.samples.cells) @ squares.T + 1)

    @cached_property
    def correlation(self) -> Array:
        """Of two genes' scores within samples (genes, genes), pooled by their exposure."""
        weighted = self.scores * np.repeat(self.exposure, np.diff(self.first_cell), axis=1)
        return np.asarray(weighted @ weighted.T / self.information)


def observe(
    data: TimeCourse,
    genes: tuple[str, ...],
    values: Array,
    offsets: Array,
    samples: Samples,
    usable: Mask,
) -> Observations:
    """Fit the genes' bursts and classify their cells; `values` and `offsets` are (genes, cells)."""
    counted, depth = data.counted, data.depth
    cells, exposed = samples.cells, samples.total(offsets)
    mean = samples.total(values) / exposed
    histograms, likelihoods, variance = [], [], np.empty_like(mean)
    for gene, (row, factors) in enumerate(zip(values, offsets, strict=True)):
        check_cancelled()
        squares = (row - mean[gene, samples.of_cell] * factors) ** 2
        variance[gene] = np.bincount(samples.of_cell, squares) / exposed[gene] ** 2
        histograms.append(bin_cells(row, factors, samples.of_cell, mean[gene], counted))
        seen = mean[gene, usable[gene]]
        level = np.clip(mean[gene], seen.min(), seen.max())
        weights = np.where(_fading(level, samples), _FADING_WEIGHT, 1) * usable[gene]
        likelihoods.append(burst_likelihood(histograms[gene], level, weights))
    bursts, size, small, floor = shrunk_bursts(
        np.array(likelihoods), np.where(usable, mean, 0).max(axis=1)
    )
    mean, variance = mean / size[:, None], variance / size[:, None] ** 2
    # A sample of zeros still has the error that its missing bursts would give.
    least = (mean + 0.02 * bursts[:, None]) * (1 + counted / size[:, None]) / cells
    lowest = np.maximum(
        floor * np.where(usable, mean, np.inf).min(axis=1), LOWEST_ACTIVITY * bursts
    )

    found = []
    for arguments in zip(histograms, lowest, bursts, size, small, strict=True):
        check_cancelled()
        each = classify(*arguments)
        found.append(each._replace(of_cell=each.of_cell.astype(np.uint8)))
    classes = Classes(*map(np.array, zip(*found, strict=True)))
    counts = classes.counts * usable[..., None]
    centred = classes.scores[:, None] - classes.counts @ classes.scores[..., None] / cells[:, None]
    squares = (classes.counts * centred**2).sum(axis=-1)
    overall = squares.sum(axis=1, keepdims=True) / cells.sum() + 1e-12
    scale = usable * ((squares + _PRIOR_CELLS * overall) / (cells - 1 + _PRIOR_CELLS)) ** -0.5
    class_scores = centred * scale[..., None]
    first_cell = np.r_[0, (-(-cells // at.BLOCK) * at.BLOCK).cumsum()].astype(np.int32)
    scores = np.zeros((len(genes), first_cell[-1]), np.float32)
    for sample, members in enumerate(samples.members):
        block = np.take_along_axis(class_scores[:, sample], classes.of_cell[:, members], axis=1)
        if depth is not None:
            block = _without_trend(block, np.log(np.maximum(depth[members], 0.02 * depth.mean())))
        scores[:, first_cell[sample] : first_cell[sample] + len(members)] = block
    per_residual = usable[..., None] * cells[:, None] / np.sqrt(classes.counts + 1)
    return Observations(
        genes=genes,
        samples=samples,
        usable=usable,
        bursts=bursts,
        size=size,
        small=small,
        lowest=lowest,
        mean=mean,
        variance=np.maximum(variance, least),
        limits=[None if counted else detection_limit(row) for row in values],
        class_of_cell=classes.of_cell.astype(np.uint8, copy=False),
        scores=scores,
        first_cell=first_cell,
        counts=_floats(counts),
        class_scores=_floats(class_scores),
        curves=_floats(classes.curves),
        resizing=_floats(classes.resizing),
        signals=_floats(classes.signals),
        spread=_floats((counts * class_scores**2).sum(axis=-1) / cells),
        by_rate=classes.by_rate * per_residual,
        by_scale=classes.by_scale * per_residual,
        sensitivity=np.abs((classes.by_rate * class_scores).sum(axis=-1)),
        background=_whitened_background(data, samples),
    )


def _whitened_background(data: TimeCourse, samples: Samples) -> Array:
    if data.background is None:
        return np.zeros((0, len(data.times)))
    centred = data.background.T - samples.mean(data.background.T)[:, samples.of_cell]
    variances, axes = np.linalg.eigh(centred @ centred.T / len(data.times))
    kept = variances > 1e-6 * variances.max()
    return np.asarray((axes[:, kept] / np.sqrt(variances[kept])).T @ data.background.T)


def _fading(mean: Array, samples: Samples) -> Mask:
    """The samples in which a gene is well below an earlier level of the same arm."""
    table = np.zeros((samples.arm.max() + 1, len(samples.times)))
    table[samples.arm, samples.time] = mean
    return np.asarray(mean < 0.8 * np.maximum.accumulate(table, axis=1)[samples.arm, samples.time])


def _without_trend(scores: Array, depth: Array) -> Array:
    """A shallow cell's scores are all drawn toward the middle, which would correlate them."""
    centred = depth - depth.mean()
    return np.asarray(scores - np.outer(scores @ centred / (centred @ centred + 0.1), centred))


def _floats(array: Array) -> Floats:
    return np.ascontiguousarray(array, np.float32)
