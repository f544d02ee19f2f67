"""Whether the cells lie along any trajectory: a walk through a cloud of noise finds one anyway."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri, softmax

from wasabi.arrays import Array, Indices
from wasabi.data.cells import Snapshot
from wasabi.snapshot.measurement import Expression
from wasabi.snapshot.nuisances import design_matrix

MOST_CELLS = 2500
CELLS_TO_SPLIT = (150, 600)  # into two and three clusters; fewer would hide a real trajectory
FEWEST_DETECTED = 10  # two rarer genes may correlate through a single cell
LEVEL = 1e-4  # of each of up to six tests


def has_trajectory(data: Snapshot, expression: Expression, *, clusters: bool = True) -> bool:
    """Whether genes depend on each other within clusters of cells, given depth and nuisances.

    The null hypothesis is independent genes, in one cluster or in up to three `clusters`.
    """
    some = slice(None, None, -(-len(data.cells) // MOST_CELLS))
    values, points, design = data.values[some], expression.stabilised[some], design_matrix(data)
    counted = expression.measurement == "counts"
    if counted and data.depth is not None:
        design = np.c_[design, np.log(expression.depth)[:, None] ** [1, 2]]
    design = np.c_[design[some], np.ones(len(values))]
    if unknown_depth := counted and data.depth is None and len(data.genes) > 3:
        points = points - points.mean(axis=1, keepdims=True)
    most = 1 + clusters * sum(len(values) >= cells for cells in CELLS_TO_SPLIT)
    for count in range(min(2, most), most + 1):
        labels = _draw_clusters(points[:, np.ptp(points, axis=0) > 0], count)
        if not any(
            _dependent(values[labels == k], design[labels == k], unknown_depth)
            for k in range(count)
        ):
            return False
    return True


def _dependent(values: Array, design: Array, unknown_depth: bool) -> bool:
    """By the sum of squared correlations of normal scores (Schott 2005), or by their largest."""
    if (cells := len(values) - design.shape[1]) < 10:
        return False
    values = values[:, (values != np.median(values, axis=0)).sum(axis=0) >= FEWEST_DETECTED]
    if (genes := values.shape[1]) < 2:
        return False
    scores = ndtri(pd.DataFrame(values).rank().to_numpy() / (len(values) + 1))
    correlation = np.corrcoef((scores - design @ np.linalg.lstsq(design, scores)[0]).T)
    pairs = np.triu_indices(genes, 1)
    if unknown_depth and genes > 3:  # one factor that raises all genes, by principal axes
        loadings = np.zeros(genes)
        for _ in range(20):
            np.fill_diagonal(correlation, loadings**2)
            sizes, axes = np.linalg.eigh(correlation)
            loadings = np.sqrt(sizes[-1]) * (axes[:, -1] * np.sign(axes[:, -1].sum())).clip(0)
        correlation -= np.outer(loadings, loadings)
    squares = cells * correlation[pairs] ** 2
    overall, largest = chdtrc(len(squares), squares.sum()), len(squares) * chdtrc(1, squares.max())
    return bool(min(overall, largest) < LEVEL)


def _draw_clusters(values: Array, count: int) -> Indices:
    """Labels from a mixture of independent normal genes, fitted by EM.

    They are drawn: the likeliest labels would cut the cloud, and so make its genes dependent.
    """
    standard = (values - values.mean(axis=0)) / values.std(axis=0)
    first = np.linalg.svd(standard, full_matrices=False)[0][:, 0]
    shares = np.eye(count)[first.argsort().argsort() * count // len(first)]
    for _ in range(40):
        sizes = shares.sum(axis=0)[:, None] + 1e-9
        means = shares.T @ standard / sizes
        variances = (shares.T @ standard**2 / sizes - means**2).clip(0) + 1e-3
        constant = np.log(sizes[:, 0]) - (np.log(variances) + means**2 / variances).sum(axis=1) / 2
        fit = standard @ (means / variances).T - standard**2 @ (0.5 / variances).T
        shares = softmax(constant + fit, axis=1)
    uniform = np.random.default_rng(0).random((len(values), 1))
    return np.asarray((shares.cumsum(axis=1)[:, :-1] < uniform).sum(axis=1))
