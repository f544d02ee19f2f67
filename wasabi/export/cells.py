"""Simulated cells as AnnData."""

import numpy as np
from numpy.typing import ArrayLike

from wasabi.data.units import Units
from wasabi.export.sources import Source, whole_network
from wasabi.model.simulation import simulate
from wasabi.prediction.ensemble import Ensemble
from wasabi.results.files import StrPath, check_destination, replacing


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
    ensemble = Ensemble.of(source)
    stops = ensemble.stops(times)
    ensemble.check_sampling(cells, len(stops), seed)
    if ensemble.from_snapshot:
        from wasabi.prediction.deterministic import Deterministic

        solver = Deterministic(stops, Units())
        adata = solver.sample(network, None, cells, seed).to_anndata()
        branches = solver.branches(network, cells, seed)
        adata.obs["branch"] = np.take(network.graph["branches"], branches)
    else:
        adata = simulate(network, stops, cells, seed=seed).to_anndata()
    with replacing(path) as draft:
        adata.write_h5ad(draft)
