"""Sorts a gene's cells into a few classes, whose probabilities the kernel has as polynomials."""

from typing import NamedTuple

import numpy as np

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array, Floats, Indices
from wasabi.inference.joint.emission import Histogram

# Expected mRNA m enters as u = m / (m + half level), up to 0.8; knots are even in its square root.
_KNOTS, _TOP = at.LEVELS, 0.8
_U = np.linspace(0, 1, _KNOTS) ** 2 * _TOP
_POWERS = np.vander(2 * _U / _TOP - 1, at.TERMS, increasing=True)

_STRAY = 0.01  # share of cells that may show any of the gene's values, whatever its regulators do
_SHARP = 20.0  # the shape of a gamma distribution that stands for a known amount of mRNA
_MIXTURE_ROUNDS = 12

HALF_LEVEL = 0.6
"""The expected mRNA at which u is a half, as a share of the fully active level."""

RESIZING = 1.0
"""The largest log factor by which calibration may resize bursts."""

NARROWING = 0.75
"""How far the variance is below the steady one in a sudden fall, and above it in a rise."""


class Classes(NamedTuple):
    """One gene's classes. Probabilities differ between samples only through their offsets.

    Attributes
    ----------
    of_cell : (cells,)
    counts : (samples, classes)
    scores : (classes,)
        What a class suggests of the expected mRNA.
    curves : (samples, 3, classes, terms)
        Polynomials of the probabilities while the gene is steady, falling and rising.
    resizing : (samples, classes, 2, 3, terms)
        What to add to them for each of the two parameters that resize bursts: per unit, per
        squared unit, and per unit of their product.
    signals : (2, samples, knots)
        The expected score and its square, given the mRNA itself.
    by_rate, by_scale : (samples, classes)
        How the observed frequencies change with the log of the burst rate, and of the offset.
    """

    of_cell: Indices
    counts: Array
    scores: Array
    curves: Array
    resizing: Array
    signals: Array
    by_rate: Array
    by_scale: Array


def nearest_knot(mrna: Floats, bursts: float) -> Indices:
    """The column of `Classes.signals` for each level of mRNA."""
    position = np.sqrt(mrna / (mrna + HALF_LEVEL * bursts)) * ((_KNOTS - 1) / _TOP**0.5)
    return np.asarray(np.minimum(position + 0.5, _KNOTS - 1).astype(np.intp))


def class_probabilities(curves: Floats, bursts: float, sample: Indices, mrna: Floats) -> Array:
    """Of a steady gene (classes, ...), for expected `mrna` (...) in the `sample` of each."""
    table = np.maximum(curves[:, 0] @ _POWERS.T, 1e-3).swapaxes(0, 1)
    return np.asarray(table[:, sample, nearest_knot(mrna, bursts)])


def classify(
    histogram: Histogram, lowest: float, bursts: float, size: float, small: float
) -> Classes:
    """Group the bins that say the same about a gene that runs from `lowest` to `bursts`.

    Its bursts have this `size` when it is fully active, and the share `small` of it when barely.
    """
    mrna = np.maximum(_U / (1 - _U), 3e-4) * HALF_LEVEL * bursts
    # What is left of old bursts varies less than a steady gene does, and new bursts vary more.
    idle = np.clip(1 - mrna / bursts, 0, 1)
    passing = NARROWING * idle * np.clip(1 - 0.8 * lowest / mrna, 0, 1)
    folds, ones = np.exp([-RESIZING, RESIZING])[:, None], np.ones(_KNOTS)
    usual, *resized = (1 + (small * fold - 1) * idle for fold in (1, *folds))
    # Steady, falling and rising; each resizing down and up; both at once; and a known mRNA.
    changed = np.vstack([ones, 1 - passing, 1 + passing, folds * ones]) * usual
    sizes = np.vstack([changed, *resized, folds[1] * resized[0], mrna / _SHARP])
    bins = histogram.probability(mrna / sizes, size * sizes)

    plausible = np.where((mrna >= 0.5 * lowest) & (mrna <= 1.3 * bursts), 1, 0.02)
    steady, cells = bins[0].reshape(_KNOTS, -1), histogram.cells.sum(axis=0).ravel()
    activity = (plausible * np.sqrt(_U)) @ steady / (plausible @ steady)
    labels = _partition(activity, cells)
    members = (labels[:, None] == np.arange(at.CLASSES)) * 1.0
    counts = histogram.cells.reshape(len(histogram.cells), -1) @ members
    frequency = cells @ members / cells.sum()
    scores = (cells * activity) @ members / np.maximum(cells @ members, 1)

    # Axes from here: stratum or sample, distribution, class, then knot or term.
    by_stratum = members.reshape(*bins.shape[2:], at.CLASSES).transpose(1, 2, 0)[:, None]
    curves = (1 - _STRAY) * by_stratum @ bins.transpose(3, 0, 2, 1) + _STRAY * frequency[:, None]
    shares = histogram.cells.sum(axis=1) / counts.sum(axis=1, keepdims=True)
    reached = np.where((mrna >= 0.3 * lowest) & (mrna <= 2 * bursts), 1, 0.1)
    typical = np.tensordot(shares.mean(axis=0), curves[:, 0], 1)
    weight = reached / (typical + 0.05 * frequency[:, None] + 1e-4)
    fitted = np.tensordot(shares, _polynomials(curves[:, :-1], weight), 1)
    changes = fitted[:, 3:] - fitted[:, :1]
    smaller, larger = changes[:, 0:4:2], changes[:, 1:4:2]
    crossed = (larger[:, :1] + smaller[:, 1:] - changes[:, 4:]) / RESIZING**2
    slopes, bends = (larger - smaller) / 2 / RESIZING, (larger + smaller) / 2 / RESIZING**2

    chance = np.tensordot(shares, curves[:, 0], 1)
    mixture = _mixture(chance, counts, plausible)[..., None]
    by_rate = (np.gradient(chance, np.log(mrna), axis=-1) @ mixture)[..., 0]
    return Classes(
        labels.reshape(bins.shape[2:])[histogram.level, histogram.stratum],
        counts,
        scores,
        fitted[:, :3],
        np.stack(np.broadcast_arrays(slopes, bends, crossed)).transpose(1, 3, 2, 0, 4),
        np.tensordot(shares, np.array([scores, scores**2]) @ curves[:, -1], 1).swapaxes(0, 1),
        by_rate,
        by_rate + (slopes[:, 0] @ (_POWERS.T @ mixture))[..., 0],
    )


def _mixture(chance: Array, counts: Array, start: Array) -> Array:
    """Weights on the knots (samples, knots) that reproduce each sample's counts, by EM."""
    weights, shares = np.tile(start, (len(counts), 1)), counts / counts.sum(axis=1, keepdims=True)
    for _ in range(_MIXTURE_ROUNDS):
        ratio = shares / ((chance @ weights[..., None])[..., 0] + 1e-12)
        weights = weights * (ratio[:, None] @ chance)[:, 0]
    return weights


def _polynomials(curves: Array, weight: Array) -> Array:
    """Least-squares fits to `curves` (..., classes, knots), lowest power first."""
    design = (_POWERS * weight[..., None]).swapaxes(1, 2)
    normal = design @ design.swapaxes(1, 2) + 1e-9 * np.eye(at.TERMS)
    projector = np.linalg.solve(normal, design * weight[:, None])
    return np.asarray((projector @ curves[..., None])[..., 0])


def _partition(points: Array, weight: Array) -> Indices:
    """The exact weighted k-means labels of points on a line."""
    order = np.argsort(points, kind="stable")
    mass, moment = (np.r_[0, np.cumsum(terms[order])] for terms in (weight, weight * points))
    # Row i, column j: what a class of the points i to j - 1 takes off the sum of squares.
    span = mass - mass[:, None]
    gain = np.where(span >= 0, (moment - moment[:, None]) ** 2 / np.maximum(span, 1e-9), -np.inf)
    best, cuts = gain[0], []
    for _ in range(at.CLASSES - 1):
        total = best[:, None] + gain
        best = total.max(axis=0)
        cuts.append(total.argmax(axis=0))
    labels, end = np.zeros(len(points), np.intp), len(points)
    for cut in reversed(cuts):
        end = cut[end]
        labels[order[end:]] += 1
    return labels
