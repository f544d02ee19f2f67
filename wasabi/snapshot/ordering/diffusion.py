"""The diffusion map of the graph of neighbouring cells (Coifman et al. 2005)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, ward
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh

from wasabi.arrays import Array, Indices
from wasabi.errors import InputError
from wasabi.snapshot.neighbours import as_graph, nearest

FEWEST_CELLS = 30
COMPONENTS = 10


class DisconnectedError(InputError):
    """No path through neighbouring cells joins all of them; `parts` numbers each cell's."""

    parts: Indices


@dataclass(frozen=True, eq=False)
class DiffusionMap:
    """`coordinates` (cells, components), each scaled by its eigenvalue; one step of the `walk`."""

    coordinates: Array
    eigenvalues: Array
    walk: sparse.csr_array

    @property
    def multiscale(self) -> Array:
        """Coordinates for walks of every length (Haghverdi et al. 2016), with little noise left."""
        return self.coordinates / (1 - self.eigenvalues).clip(1e-9)

    def clusters(self, count: int) -> Indices:
        """Each cell's cluster, from 0, out of at most `count` by Ward's method."""
        return np.unique(fcluster(self._dendrogram, count, "maxclust"), return_inverse=True)[1]

    @cached_property
    def _dendrogram(self) -> Array:
        return np.asarray(ward(self.coordinates))


def diffusion_map(
    values: Array, components: int = COMPONENTS, neighbours: int | None = None
) -> DiffusionMap:
    """Embed `values` (cells, genes) with a locally scaled, density-normalised sparse kernel.

    `neighbours` is by default a tenth of the cells, between 10 and 30.
    """
    cells = len(values)
    if cells < FEWEST_CELLS:
        raise InputError(f"{cells} cells are too few to order; at least {FEWEST_CELLS} are needed.")
    count = min(neighbours or int(np.clip(cells // 10, 10, 30)), cells - 1)
    distances, rows = nearest(values, values, count + 1)
    width = np.maximum(distances[:, max(1, count // 2)], 1e-3 * values.std(axis=0).max())
    spread = width[:, None] ** 2 + width[rows] ** 2
    kernel = as_graph(np.exp(-np.minimum(2 * distances**2 / spread, 12)), rows)
    _require_connected(kernel, count)

    kernel = _scaled(kernel, 1 / kernel.sum(axis=1))
    degree = kernel.sum(axis=1)
    eigenvalues, vectors = eigsh(
        _scaled(kernel, degree**-0.5),
        min(components + 1, cells - 2),
        which="LA",
        v0=np.cos(np.arange(cells)),
        tol=1e-7,
    )
    eigenvalues, vectors = eigenvalues[-2::-1], vectors[:, -2::-1]
    vectors = vectors * np.sqrt(degree.sum() / degree)[:, None]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(eigenvalues))])
    walk = sparse.diags_array(1 / degree) @ kernel
    return DiffusionMap(vectors * eigenvalues, eigenvalues, walk.tocsr())


def bridged_map(values: Array, neighbours: int | None = None) -> DiffusionMap:
    """With as many more neighbours as it takes to join all cells."""
    try:
        return diffusion_map(values, neighbours=neighbours)
    except DisconnectedError:
        return bridged_map(values, 2 * (neighbours or 15))


def _scaled(kernel: sparse.csr_array, factors: Array) -> sparse.csr_array:
    scale = sparse.diags_array(factors)
    return scale @ kernel @ scale


def _require_connected(kernel: sparse.csr_array, neighbours: int) -> None:
    parts, labels = connected_components(kernel, directed=False)
    if parts > 1:
        sizes = np.sort(np.bincount(labels))[::-1]
        shares = ", ".join(f"{size / len(labels):.0%}" for size in sizes[:5])
        error = DisconnectedError(
            f"The cell graph is disconnected: {parts} separate clusters ({shares} of the cells) "
            f"with no cells between them. Keep the cells of one process, give a --pseudotime, "
            f"or raise --neighbours above {neighbours}."
        )
        error.parts = labels
        raise error
