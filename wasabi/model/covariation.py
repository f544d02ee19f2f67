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

_UNIT = 0.2  # of a gene's mean, and at least one count: values are compared as log(1 + x / unit)
_CHANGE = 2.0  # of any direction's variance; beyond it, extreme cells make the step overshoot
_PRIOR_CELLS = 20  # a sample of so few corrects half of what it shows
_RIDGE = 1e-4


def respread(network: nx.DiGraph, data: TimeCourse, simulated: Floats) -> dict[str, Any]:
    """New graph attributes, after one Newton step toward the covariances of the control's `data`.

    `simulated` is (genes, times, cells). A depth that was not measured is one more factor, on which
    all genes load alike, since it cannot be told from the others.
    """
    factors, depth_sd = network.graph["factors"], network.graph.get("depth_sd", 0.0)
    tables = [np.c_[scores, np.zeros(len(scores))] for scores in factors["scores"]]
    free = np.r_[np.concatenate(tables)[:, :-1].any(axis=0), data.depth is None]
    none = [0.0] * (len(free) - 1)
    loadings = np.array([[*network.nodes[gene].get("loadings", none), 1] for gene in data.genes])
    unit = np.maximum(_UNIT * data.values.mean(axis=0), 1.0 if data.counted else 1e-12)[:, None]
    independent, wanted = np.diag(np.r_[none, depth_sd**2][free]), []
    for time, table in zip(factors["times"], tables, strict=True):
        nearest = np.abs(data.sampling_times - time).argmin()
        real = data.values[data.time_index == nearest].T / unit
        gap = _latent_gap(real, simulated[:, nearest] / unit, loadings[:, free])
        wanted.append(_stepped(_covariance(table[:, free]) + independent, gap))
    if free[-1]:
        # What the scores can predict of the depth goes with them, and the rest stays.
        depth_sd = min(np.linalg.inv(each)[-1, -1] ** -0.5 for each in wanted)
        independent[-1, -1] = depth_sd**2
    for table, covariance in zip(tables, wanted, strict=True):
        table[:, free] = _with_covariance(table[:, free], covariance - independent).round(2)
    spread = {
        "scores": [table[:, :-1].tolist() for table in tables],
        "depths": [table[:, -1].tolist() for table in tables],
    }
    return {"factors": factors | spread, "depth_sd": float(depth_sd)}


def _latent_gap(real: Array, simulated: Array, loadings: Array) -> Array:
    """What the factors' covariance lacks, by least squares over all pairs of genes."""
    logs = [np.log1p(each) for each in (real, simulated)]
    scale = np.sqrt(sum(each.var(axis=1) for each in logs) + 1e-6)[:, None]
    slopes = loadings * (simulated / (1 + simulated)).mean(axis=1, keepdims=True) / scale
    seen, made = (_covariance((each / scale).T @ slopes) for each in logs)
    cells, (weights, axes) = real.shape[1], np.linalg.eigh(slopes.T @ slopes)
    gap = axes.T @ (seen - made) @ axes / (np.outer(weights, weights) + 1 / cells)
    return np.asarray(axes @ gap @ axes.T * cells / (cells + _PRIOR_CELLS))


def _stepped(covariance: Array, gap: Array) -> Array:
    root = _root(covariance)
    changes, axes = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, gap).T))
    return np.asarray((root @ axes * (1 + changes).clip(1 / _CHANGE, _CHANGE)) @ (root @ axes).T)


def _with_covariance(scores: Array, covariance: Array) -> Array:
    """Each column is remade from those up to it, so the depth's is made from all."""
    white = np.linalg.solve(_root(_covariance(scores)), (scores - scores.mean(axis=0)).T)
    return np.asarray((_root(covariance) @ white).T)


def _root(covariance: Array) -> Array:
    return np.asarray(np.linalg.cholesky(covariance + _RIDGE * np.eye(len(covariance))))


def _covariance(columns: Array) -> Array:
    centred = columns - columns.mean(axis=0)
    return np.asarray(centred.T @ centred / len(centred))
