"""Spreads the hidden factors' scores so that simulated genes covary as the real ones do.

The scores were read from the cells as if nothing else made genes covary. In a simulation the
network and the depth do so too, by an amount that changes with time.
"""

from __future__ import annotations

from typing import Any

import networkx as nx
import numpy as np

from wasabi.arrays import Array, Floats
from wasabi.data.cells import TimeCourse
from wasabi.model.hidden import scores_and_depths

_UNIT = 0.2  # of a gene's mean: continuous values are compared as log(1 + x / unit), like counts
_CHANGE = 2.0  # of any direction's variance; beyond it, extreme cells make the step overshoot
_PRIOR_CELLS = 20  # a sample of so few corrects half of what it shows
_RIDGE = 1e-4


def respread(network: nx.DiGraph, data: TimeCourse, simulated: Floats) -> dict[str, Any]:
    """`graph["factors"]`, after one Newton step toward the covariances of the control's `data`.

    `simulated` is (genes, times, cells). Any depths are a factor on which all genes load alike.
    """
    factors = network.graph["factors"]
    tables = scores_and_depths(factors)
    free = np.ptp(np.concatenate(tables), axis=0) > 0
    none = [0.0] * (len(free) - 1)
    loadings = np.array([[*network.nodes[gene].get("loadings", none), 1] for gene in data.genes])
    unit = 1.0 if data.counted else _UNIT * data.values.mean(axis=0)[:, None] + 1e-12
    for time, table in zip(factors["times"], tables, strict=True):
        nearest = np.abs(data.sampling_times - time).argmin()
        real = data.values[data.time_index == nearest].T / unit
        gap = _latent_gap(real, simulated[:, nearest] / unit, loadings[:, free])
        table[:, free] = _stepped(table[:, free], gap).round(2)
    return dict(
        factors,
        scores=[table[:, :-1].tolist() for table in tables],
        depths=[table[:, -1].tolist() for table in tables],
    )


def _latent_gap(real: Array, simulated: Array, loadings: Array) -> Array:
    """What the factors' covariance lacks, by least squares over all pairs of genes."""
    slopes = loadings * (simulated / (1 + simulated)).mean(axis=1, keepdims=True)
    seen, made = (_covariance(np.log1p(each).T @ slopes) for each in (real, simulated))
    cells, (weights, axes) = real.shape[1], np.linalg.eigh(slopes.T @ slopes)
    gap = axes.T @ (seen - made) @ axes / (np.outer(weights, weights) + 1 / cells)
    return np.asarray(axes @ gap @ axes.T * cells / (cells + _PRIOR_CELLS))


def _stepped(scores: Array, gap: Array) -> Array:
    """The scores, stretched along the axes in which their covariance must change."""
    root = np.linalg.cholesky(_covariance(scores) + _RIDGE * np.eye(len(gap)))
    changes, axes = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, gap).T))
    stretch = axes * np.sqrt((1 + changes).clip(1 / _CHANGE, _CHANGE)) @ axes.T
    return np.asarray((root @ stretch @ np.linalg.solve(root, (scores - scores.mean(axis=0)).T)).T)


def _covariance(columns: Array) -> Array:
    centred = columns - columns.mean(axis=0)
    return np.asarray(centred.T @ centred / len(centred))
