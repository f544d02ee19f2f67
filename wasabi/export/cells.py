"""Simulated cells as AnnData."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import wasabi
from wasabi.errors import InputError
from wasabi.export.sources import Source, whole_network
from wasabi.model.simulation import MAX_VALUES
from wasabi.runs.files import StrPath, check_destination, replacing

if TYPE_CHECKING:
    from anndata import AnnData

_STAGES = 11


def h5ad(
    source: Source,
    path: StrPath,
    *,
    times: ArrayLike | None = None,
    cells: int = 500,
    candidate: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> None:
    """Simulate `cells` cells at each of `times` from the best network, or from `candidate`.

    `times` are by default the data's own or, for a snapshot, eleven from its start to its end.
    `X` holds the values on a linear scale; `obs` has `time`, and `branch` for a snapshot.
    """
    check_destination(path, overwrite)
    network = whole_network(source, candidate)
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"--seed must be a whole number of 0 or more, not {seed!r}.")
    if network.graph.get("model") == "ode":
        stages = np.linspace(0, network.graph["duration"], _STAGES)
        adata = _snapshot_cells(network, stages if times is None else times, cells, seed)
    else:
        times = _sampling_times(source) if times is None else times
        adata = wasabi.simulate(network, times, cells, seed=seed).to_anndata()
    with replacing(path) as draft:
        adata.write_h5ad(draft)


def _sampling_times(source: Any) -> ArrayLike:
    if isinstance(source, nx.DiGraph):
        raise InputError("A graph has no sampling times of its own: give times=.")
    return source.data.sampling_times


def _snapshot_cells(network: nx.DiGraph, times: ArrayLike, cells: int, seed: int) -> AnnData:
    """Each cell takes a branch by its weight, and is measured with the fitted noise."""
    stops = np.unique(np.asarray(times, float))
    if not isinstance(cells, Integral) or not 0 < cells * stops.size * len(network) <= MAX_VALUES:
        raise InputError(f"Cells x times x genes must be a whole number from 1 to {MAX_VALUES:,}.")
    random = np.random.default_rng(seed)
    weights = np.array(network.graph["branch_weights"])
    time = np.repeat(stops, cells)
    branch = random.choice(network.graph["branches"], len(time), p=weights / weights.sum())
    paths = wasabi.snapshot.simulate(network, stops).reindex(
        pd.MultiIndex.from_arrays([branch, time])
    )
    values = random.normal(paths, [network.nodes[gene]["noise"] for gene in paths])
    names = tuple(f"cell{number}" for number in range(len(time)))
    adata = wasabi.Snapshot(values, tuple(paths), names).to_anndata()
    adata.obs["time"], adata.obs["branch"] = time, branch
    return adata
