"""Each cell's time and branch, and the way from distances to times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wasabi.arrays import Array, Indices
from wasabi.snapshot.ordering.branches import Branches, share_cells
from wasabi.snapshot.ordering.diffusion import DiffusionMap
from wasabi.snapshot.ordering.wanderlust import wanderlust

EARLY = 0.2  # the share of the cells, nearest the root, among which a single branch starts
AT_END = 0.05  # a root with no more of the cells beyond it is the start itself


@dataclass(frozen=True, eq=False)
class Ordering:
    """Where each cell is in the process.

    Attributes
    ----------
    time : (cells,)
        From 0 to 1; NaN for a cell that was left out.
    weights : (cells, branches)
        Each cell's share in each branch. Early cells are on several.
    embedding : (cells, components)
    time_given, branches_given
        Whether these came from the user, so that no fit may revise them.
    """

    time: Array
    weights: Array
    branches: tuple[str, ...]
    embedding: Array
    root: str
    time_given: bool = False
    branches_given: bool = False
    notes: tuple[str, ...] = ()

    def take(self, rows: Indices) -> Ordering:
        """The same ordering of fewer cells."""
        return replace(
            self, time=self.time[rows], weights=self.weights[rows], embedding=self.embedding[rows]
        )

    def to_frame(self, cells: Sequence[str], duration: float = 1.0) -> pd.DataFrame:
        """A row per cell: pseudotime, likeliest branch, share in each branch, and embedding."""
        likeliest = np.array(self.branches)[self.weights.argmax(axis=1)]
        return pd.DataFrame(
            {
                "cell": list(cells),
                "pseudotime": self.time * duration,
                "branch": np.where(np.isnan(self.time), "", likeliest),
                **{f"on {name}": self.weights[:, b] for b, name in enumerate(self.branches)},
                **{f"DC{c + 1}": column for c, column in enumerate(self.embedding.T[:3])},
            }
        )


def positions(
    embedding: DiffusionMap, origin: int, tree: Branches, seed: int, graphs: int = 5
) -> Array:
    """Each cell's distance from the root, by Wanderlust in the multiscale diffusion space.

    A single branch starts at its end nearest the root, which one noisy cell may miss.
    """
    points = embedding.multiscale
    if tree.count > 1:
        by_branch = wanderlust(points, origin, tree, seed, graphs)
        return np.asarray(np.nansum(by_branch * share_cells(tree.members), axis=1))
    distances = np.linalg.norm(points - points[origin], axis=1)
    early = np.flatnonzero(distances <= np.quantile(distances, EARLY))
    from_end = np.linalg.norm(points - points[distances.argmax()], axis=1)
    if np.mean(from_end > from_end[origin]) > AT_END:
        origin = int(early[from_end[early].argmax()])
    along = wanderlust(points, origin, None, seed, graphs)[:, 0]
    along[origin] = along.min()
    return along


def rank_in_time(position: Array, weights: Array) -> Array:
    """Times from 0 to 1. Ranks within a branch allow for its speed; those over all are steadier."""
    cells = weights.sum(axis=1)
    within = sum(share / cells * weighted_rank(position, share) for share in weights.T)
    return weighted_rank(within + weighted_rank(position, cells), cells)


def weighted_rank(position: Array, weights: Array) -> Array:
    """The share of the weight that comes earlier; equal positions share a rank."""
    _, index = np.unique(position, return_inverse=True)
    mass = np.bincount(index, weights)
    return ((np.cumsum(mass) - mass / 2) / mass.sum())[index]
