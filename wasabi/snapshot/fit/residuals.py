"""What a fitted network leaves unexplained."""

from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array
from wasabi.snapshot.fit.likelihoods import LatentCells, Model

STRETCHES = 10
# The ratio below for a true model. It is under 1 because the fit picks each cell's time, and
# spreads a cell over several stretches.
RATIO_IF_TRUE = 1 / 3


class Residuals(NamedTuple):
    """Sums over the cells at each node.

    `counts` is (branches, times); `sums` and `squares` are (genes, branches, times).
    """

    counts: Array
    sums: Array
    squares: Array

    @classmethod
    def of(cls, model: Model) -> Residuals:
        """With each cell spread over the nodes as the model places it."""
        assert isinstance(model.cells, LatentCells)
        shares, curves = model.memberships(), model.posterior().curves(model.fit["logs"])
        counts = shares.sum(axis=0)
        first, second = (np.tensordot(model.cells.values.T**n, shares, axes=1) for n in (1, 2))
        squares = second - 2 * curves * first + curves**2 * counts
        return cls(counts, first - curves * counts, squares.clip(0))

    def dispersion(self) -> float:
        """How many times more the curves miss stretches of cells than a true model's would."""
        stretches = np.arange(STRETCHES) * self.counts.shape[1] // STRETCHES
        counts, sums, squares = (np.add.reduceat(part, stretches, axis=-1) for part in self)
        seen = counts > 3
        between = sums[:, seen] ** 2 / counts[seen]
        within = (squares[:, seen] - between) / (counts[seen] - 1)
        floor = 0.1 * squares.sum(axis=(1, 2))[:, None] / counts.sum() + 1e-100
        return float((between / (within + floor)).sum() / max(between.size, 1) / RATIO_IF_TRUE)

    def variance(self) -> Array:
        """How each gene's noise varies along the branches, (genes, nodes), shrunk towards 1."""
        times = np.linspace(0, 1, self.counts.shape[1])
        kernel = np.exp(-0.5 * ((times[:, None] - times) / 0.05) ** 2)
        overall = self.squares.sum(axis=(1, 2), keepdims=True) / self.counts.sum() + 1e-100
        ratio = (self.squares / overall @ kernel + 5) / (self.counts @ kernel + 5)
        return ratio.reshape(len(ratio), -1)
