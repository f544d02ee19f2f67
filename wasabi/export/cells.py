"""Simulated cells as AnnData."""

from numpy.typing import ArrayLike

from wasabi.data.units import Units
from wasabi.export.sources import Source, whole_network
from wasabi.model.simulation import check_sampling
from wasabi.prediction.ensemble import Ensemble
from wasabi.results.files import StrPath, check_destination, replacing
from wasabi.results.provenance import checked_seed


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
    check_sampling(cells, len(stops) * len(ensemble.genes))
    condition = ensemble.condition()
    solver = Ensemble.of(network).solver([condition], stops, Units())
    adata = solver.sample(network, condition, cells, checked_seed(seed)).to_anndata()
    with replacing(path) as draft:
        adata.write_h5ad(draft)
