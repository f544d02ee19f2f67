"""A summary of the genes that are not fitted, which tells of each cell's state."""

import numpy as np
from numpy.typing import NDArray

from wasabi.arrays import Array, Indices, Mask
from wasabi.io.gene_choice import best, technical
from wasabi.io.sums import LOG_STEPS, GeneSums

COMPONENTS = 20
FEWEST_GENES, MOST_GENES = 30, 500
_EXACT = 2**24  # whole numbers up to this are exact in single precision
_BLOCK_ROWS = 2048


def background_genes(genes: list[str], outside: Mask, sums: GeneSums) -> Indices:
    """The most dispersed of the genes outside the panel; none if there are few."""
    ranked = best(sums.dispersion, genes)
    chosen = ranked[(outside & (sums.spread > 0) & ~technical(genes))[ranked]][:MOST_GENES]
    return chosen if len(chosen) >= FEWEST_GENES else chosen[:0]


def principal_components(levels: NDArray[np.uint8]) -> Array:
    """The leading components (cells, up to 20) of logged levels (cells, genes), in log units.

    Every sum is one of whole numbers, and exact. So the components are the same to the last bit
    in any order of the cells, which those of a library's PCA are not.
    """
    from threadpoolctl import threadpool_limits

    cells, genes = levels.shape
    height = min(_BLOCK_ROWS, _EXACT // max(int(levels.max()), 1) ** 2)
    blocks = np.array_split(levels, -(-cells // height))
    products = np.zeros((genes, genes))
    for block in blocks:
        rows = block.astype(np.float32)
        products += rows.T @ rows
    means = levels.sum(axis=0) / cells
    with threadpool_limits(1):
        variances, axes = np.linalg.eigh(products / cells - np.outer(means, means))
    leading = np.flatnonzero(variances > 1e-9 * max(variances[-1], 1))[::-1][:COMPONENTS]
    loadings = np.rint(2**16 * axes[:, leading])
    scores = np.concatenate([block @ loadings for block in blocks])
    return (scores - levels.sum(axis=0) @ loadings / cells) / (2**16 * LOG_STEPS)
