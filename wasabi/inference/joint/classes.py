"""Sorts a gene's cells into a few classes, whose likelihoods the kernel reads from tables."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wasabi._kernels import likelihood
from wasabi.arrays import Array
from wasabi.inference.joint.outcomes import Outcomes

CLASSES, COARSE = likelihood.SIZES["classes"], likelihood.SIZES["coarse"]

# Expected mRNA m enters as u = m / (m + middle), up to 0.8; knots are even in its square root.
_KNOTS, _TOP = 32, 0.8
_U = np.linspace(0, 1, _KNOTS) ** 2 * _TOP
_POWERS = np.vander(2 * _U / _TOP - 1, likelihood.SIZES["terms"], increasing=True)

_STRAY = 0.01  # share of cells that may show any of the gene's values, whatever its regulators do
_STRAY_WITNESS = 0.03
_DRAWN_BURSTS = 6.0  # blurs a particle's own mRNA, so that enough particles resemble each cell

RESIZING = 1.0
"""The largest log factor by which calibration may resize bursts."""

NARROWING = 0.75
"""How far the variance is below the steady law's in a sudden fall, and above it in a rise."""


class Classes(NamedTuple):
    """One gene's classes. Likelihoods are relative to the gene's overall frequencies.

    Attributes
    ----------
    fine, coarse : (cells,)
        A cell's class when the gene is the target, and when it is a witness.
    activity : (cells,)
        What a cell's value suggests of its expected mRNA, on the scale of the knots.
    curves : (3, fine classes, terms)
        Polynomials of the likelihood while the gene is steady, falling and rising.
    resizing : (fine classes, 2, 2, terms)
        What to add to them per unit, and squared unit, of the two parameters that resize bursts.
    evidence : (2, coarse classes, knots)
        The likelihood given a particle's expected mRNA, and given its drawn mRNA.
    middle
        The expected mRNA, in bursts, at which u is a half.
    """

    fine: NDArray[np.uint8]
    coarse: NDArray[np.uint8]
    activity: Array
    curves: Array
    resizing: Array
    evidence: Array
    middle: float


def nearest_knot(mrna: NDArray[np.float32], middle: float) -> NDArray[np.intp]:
    """The column of `Classes.evidence` for each level of mRNA."""
    position = np.sqrt(mrna / (mrna + middle)) * ((_KNOTS - 1) / _TOP**0.5)
    return np.asarray(np.minimum(position + 0.5, _KNOTS - 1).astype(np.intp))


def classify(outcomes: Outcomes, lowest: float, bursts: float, size: float) -> Classes:
    """Group outcomes that say the same about a gene that runs from `lowest` to `bursts`.

    Each cell's own depth is in its likelihood, so the classes carry no trace of depth.
    """
    middle, cells = 0.6 * bursts, outcomes.cells.sum(axis=0)
    mrna = np.maximum(_U / (1 - _U), 3e-4) * middle
    steady = outcomes.probability(mrna, size)
    plausible = np.where((mrna >= 0.5 * lowest) & (mrna <= 1.3 * bursts), 1, 0.02)
    activity = (plausible * np.sqrt(_U)) @ steady / (plausible @ steady)
    fine, coarse = _partitions(activity, cells, (CLASSES, COARSE))

    def by_class(labels: NDArray[np.uint8], classes: int, law: Array) -> Array:
        """Each class's probability (classes, knots), over its frequency."""
        members = labels == np.arange(classes)[:, None]
        frequency = np.maximum(members @ cells, 1) / cells.sum()
        return np.asarray(members @ law.T / frequency[:, None])

    # What is left of old bursts varies less than the steady law says, and new bursts vary more.
    idle = np.clip(1 - mrna / bursts, 0, 1)
    passing = NARROWING * idle * np.clip(1 - 0.8 * lowest / mrna, 0, 1)
    folds = np.exp([-RESIZING, RESIZING])[:, None]
    sizes = np.vstack([1 - passing, 1 + passing, folds + 0 * idle, 1 + (folds - 1) * idle])
    laws = [steady, *outcomes.probability(mrna / sizes, size * sizes)]
    curves = np.stack([by_class(fine, CLASSES, law) for law in laws]) + _STRAY
    reached = np.where((mrna >= 0.3 * lowest) & (mrna <= 2 * bursts), 1, 0.1)

    drawn = outcomes.probability(np.full(_KNOTS, _DRAWN_BURSTS), mrna * size / _DRAWN_BURSTS)
    evidence = np.stack([by_class(coarse, COARSE, law) for law in (steady, drawn)]) + _STRAY_WITNESS
    evidence /= evidence.max(axis=-1, keepdims=True)
    fitted = _polynomials(curves, reached / (curves[0] + 0.05))
    smaller, larger = fitted[3::2] - fitted[0], fitted[4::2] - fitted[0]
    slopes, bends = (larger - smaller) / 2 / RESIZING, (larger + smaller) / 2 / RESIZING**2
    return Classes(
        fine[outcomes.of_cell],
        coarse[outcomes.of_cell],
        activity[outcomes.of_cell],
        fitted[:3],
        np.stack([slopes, bends]).transpose(2, 1, 0, 3),
        evidence,
        middle,
    )


def _polynomials(curves: Array, weight: Array) -> Array:
    """Weighted least-squares fits to `curves` (laws, classes, knots), lowest power first."""
    design = (_POWERS * weight[..., None]).swapaxes(1, 2)
    normal = design @ design.swapaxes(1, 2) + 1e-9 * np.eye(_POWERS.shape[1])
    fitted = np.linalg.solve(normal, design @ (weight * curves).transpose(1, 2, 0))
    return np.asarray(fitted.transpose(2, 0, 1))


def _partitions(points: Array, weight: Array, sizes: tuple[int, ...]) -> list[NDArray[np.uint8]]:
    """The exact weighted k-means labels of points on a line, for each k in `sizes`."""
    order = np.argsort(points, kind="stable")
    mass, moment = (np.r_[0, np.cumsum(terms[order])] for terms in (weight, weight * points))
    # Row i, column j: what a class of the points i to j - 1 takes off the sum of squares.
    span = mass - mass[:, None]
    gain = np.where(span >= 0, (moment - moment[:, None]) ** 2 / np.maximum(span, 1e-9), -np.inf)
    best, cuts = gain[0], []
    for _ in range(max(sizes) - 1):
        total = best[:, None] + gain
        best = total.max(axis=0)
        cuts.append(total.argmax(axis=0))
    partitions = []
    for size in sizes:
        labels, end = np.zeros(len(points), np.uint8), len(points)
        for cut in reversed(cuts[: size - 1]):
            end = cut[end]
            labels[order[end:]] += 1
        partitions.append(labels)
    return partitions
