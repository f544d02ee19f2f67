"""A map of real cells, on which simulated ones can be placed."""

import numpy as np

from wasabi.arrays import Array
from wasabi.data.cells import CellData, Snapshot

_MOST_CELLS, _MOST_GENES = 5000, 500
GENES_FOR_DEPTH = 10  # With fewer, a cell's total is mostly the genes themselves.
_COMPONENTS, _NEIGHBOURS = 15, 5


class Projection:
    """The cells' own embedding, or else the first two principal components of log(1 + value).

    Counts are first brought to a common total, or the first component would be depth.

    Attributes
    ----------
    rows
        The rows of the data that the map is made from: at most 5,000, at random.
    real : (rows, 2)
        Their places.
    labels
        Of the two axes.
    """

    def __init__(self, data: CellData) -> None:
        self.rows = np.random.default_rng(0).permutation(len(data.values))[:_MOST_CELLS]
        # A snapshot's values may be logarithms already, or noisy around 0.
        values = data.values[self.rows]
        linear = not isinstance(data, Snapshot) or data.units.scale in ("ct", "log2", "log1p")
        self._logarithm = linear or bool((values == values.round()).all() and values.min() >= 0)
        counted = self._logarithm and np.array_equal(values, values.round())
        by_depth = counted and len(data.genes) >= GENES_FOR_DEPTH
        self._total = float(np.median(values.sum(axis=1))) if by_depth else 0.0
        scaled = self._scaled(values)
        self._genes = np.argsort(-scaled.var(axis=0), kind="stable")[:_MOST_GENES]
        self._centre = scaled[:, self._genes].mean(axis=0)
        centred = scaled[:, self._genes] - self._centre
        axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :_COMPONENTS]
        axes = axes * np.where(axes.sum(axis=0) < 0, -1, 1)  # LAPACK's signs are arbitrary.
        self._axes = np.pad(axes, [(0, 0), (0, max(2 - axes.shape[1], 0))])
        self._scores = centred @ self._axes
        self._own = data.embedding is not None
        self.real = self._scores[:, :2] if data.embedding is None else data.embedding[self.rows]
        name = "embedding" if self._own else "principal component"
        self.labels = f"{name} 1", f"{name} 2"

    def _scaled(self, values: Array) -> Array:
        if not self._logarithm:
            return values
        values = np.maximum(values, 0)
        if self._total:  # Tempered, or a nearly empty cell's few counts would make it an outlier.
            values = values * 1.25 / (values.sum(axis=1, keepdims=True) / self._total + 0.25)
        return np.log1p(values)

    def place(self, values: Array) -> Array:
        """The places (cells, 2) of `values` (cells, the data's genes).

        An embedding has no formula, so there a cell goes amid its nearest real cells.
        """
        scores = (self._scaled(values)[:, self._genes] - self._centre) @ self._axes
        if not self._own:
            return scores[:, :2]
        from scipy.spatial import KDTree

        count = min(_NEIGHBOURS, len(self._scores))
        nearest = KDTree(self._scores).query(scores, np.arange(1, count + 1))[1]
        return np.median(self.real[nearest], axis=1)  # A mean could fall between two clusters.
