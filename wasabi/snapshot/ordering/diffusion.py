"""The graph of neighbouring cells, and its diffusion map (Coifman et al. 2005)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh

from wasabi.arrays import Array
from wasabi.errors import InputError

Indices = NDArray[np.intp]

FEWEST_CELLS = 30
COMPONENTS = 10


class DisconnectedError(InputError):
    """No path through neighbouring cells joins all of them."""


@dataclass(frozen=True, eq=False)
class DiffusionMap:
    """`coordinates` (cells, components), each scaled by its eigenvalue; one step of the `walk`."""

    coordinates: Array
    eigenvalues: Array
    walk: sparse.csr_array


def nearest(points: Array, among: Array, count: int) -> tuple[Array, Indices]:
    """Distances to, and rows of, each point's `count` nearest in `among`; nearest first."""
    centre = among.mean(axis=0)
    among = among - centre
    lengths = (among**2).sum(axis=1)
    distances, rows = [], []
    # Blocks of brute force: k-d trees are slower beyond a few dimensions.
    for block in np.array_split(points - centre, -(-len(points) // 1000)):
        found = np.argpartition(lengths - 2 * block @ among.T, count - 1, axis=1)[:, :count]
        found.sort(axis=1)
        exact = np.stack([np.linalg.norm(among[row] - block, axis=1) for row in found.T], axis=1)
        order = exact.argsort(axis=1, kind="stable")
        distances.append(np.take_along_axis(exact, order, axis=1))
        rows.append(np.take_along_axis(found, order, axis=1))
    return np.concatenate(distances), np.concatenate(rows)


def as_graph(weights: Array, rows: Indices) -> sparse.csr_array:
    """The symmetric graph that joins each cell to its `rows`, both (cells, neighbours)."""
    cells, count = rows.shape
    starts = np.arange(cells + 1) * count
    # Sparse matrices drop zeros, which would part identical cells.
    entries = np.maximum(weights, 1e-100).ravel()
    graph = sparse.csr_array((entries, rows.ravel(), starts), shape=(cells, cells))
    return graph.maximum(graph.T)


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
        tol=1e-10,
    )
    eigenvalues, vectors = eigenvalues[-2::-1], vectors[:, -2::-1]
    vectors = vectors * np.sqrt(degree.sum() / degree)[:, None]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(eigenvalues))])
    walk = sparse.diags_array(1 / degree) @ kernel
    return DiffusionMap(vectors * eigenvalues, eigenvalues, walk.tocsr())


def _scaled(kernel: sparse.csr_array, factors: Array) -> sparse.csr_array:
    scale = sparse.diags_array(factors)
    return scale @ kernel @ scale


def _require_connected(kernel: sparse.csr_array, neighbours: int) -> None:
    parts, labels = connected_components(kernel, directed=False)
    if parts > 1:
        sizes = np.sort(np.bincount(labels))[::-1]
        shares = ", ".join(f"{size / len(labels):.0%}" for size in sizes[:5])
        raise DisconnectedError(
            f"The cell graph is disconnected: {parts} separate clusters ({shares} of the cells) "
            f"with no cells between them. Keep the cells of one process, give a --pseudotime, "
            f"or raise --neighbours above {neighbours}."
        )
