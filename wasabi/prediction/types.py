"""The types of the real cells, and of any simulated cell by its nearest real ones."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from wasabi.arrays import Array, Indices
from wasabi.data.cells import CellData
from wasabi.data.names import match_name
from wasabi.errors import InputError
from wasabi.parallel.cores import limit_libraries

UNLIKE = "unlike any"
MOST_TYPES = 100

_REFERENCE = 3000  # real cells to compare with
_COMPONENTS = 20
_NEIGHBOURS = 10
_REMOTE = 1.25  # times the distance to their neighbours that 99% of real cells stay within
_CLUSTERED = 1500
_LARGE_PANEL = 20  # genes, whose sum says more of a cell's depth than of its type
_MOST_CLUSTERS = 8
_NEARLY_BEST = 0.6  # of the best silhouette, which alone would merge sister lineages
_RIDGE = 0.05  # of the mean variance
_UNLABELLED = ("", "nan", "NA", "None")


class CellTypes:
    """Types by `labels`, one per real cell, or else by k-means clusters.

    Cells are compared on the principal components of their log expression.

    Attributes
    ----------
    column
        What the types are called in a table of cells.
    names
        The types, and then `UNLIKE` for cells that are far from every real one.
    labels : (real cells,)
        Each one's position in `names`; -1 where it has no label.
    genes
        The order in which values are taken.
    """

    def __init__(self, data: CellData, column: str, labels: Sequence[object] | None) -> None:
        from sklearn.decomposition import PCA
        from sklearn.neighbors import NearestNeighbors

        self.column, self.genes = column, sorted(data.genes)
        values = data.values[:, np.argsort(data.genes)]
        self._unit = _smallest_amounts(values)
        logs = self._logs(values)
        with _one_thread():
            if labels is None:
                labels = _clusters(self._logs(values / _depth(data)[:, None]), self.genes)
            text = pd.Series(np.asarray(labels, str))
            self.labels, names = pd.factorize(text.mask(text.isin(_UNLABELLED)), sort=True)
            if not 1 <= len(names) <= MOST_TYPES:
                raise InputError(
                    f"{column!r} has {len(names):,} labels: give --groups a column of up to "
                    f"{MOST_TYPES} cell types."
                )
            self.names = [*names, UNLIKE]
            rows = _evenly(np.flatnonzero(self.labels >= 0), self.labels)
            self._votes = np.eye(len(self.names), dtype=np.float32)[self.labels[rows]]
            self._pca = PCA(min(_COMPONENTS, *logs[rows].shape), svd_solver="full").fit(logs[rows])
            count = max(1, min(_NEIGHBOURS, len(rows) // (4 * len(names))))
            self._nearest = NearestNeighbors(n_neighbors=count, algorithm="brute")
            distances, _ = self._nearest.fit(self._pca.transform(logs[rows])).kneighbors()
            self._remote = _REMOTE * np.quantile(distances.mean(axis=1), 0.99)
            covariance = np.atleast_2d(np.cov(logs[rows].T))
            ridge = _RIDGE * covariance.diagonal().mean() + 1e-9
            self._precision = np.linalg.inv(covariance + ridge * np.eye(len(covariance)))

    def of(self, values: Array, twins: Array | None = None, forced: Sequence[str] = ()) -> Indices:
        """The position in `names` of each cell of `values` (cells, genes).

        Silencing a marker does not by itself change a cell's type. So the `forced` genes are read
        in the cells' unperturbed `twins`, and moved by their regression on the other genes.
        """
        logs = self._logs(values)
        own = np.isin(self.genes, forced)
        with _one_thread():
            if twins is not None and own.any():
                before = self._logs(twins)
                slopes = -np.linalg.solve(
                    self._precision[own][:, own], self._precision[own][:, ~own]
                )
                logs[:, own] = np.maximum(before[:, own] + (logs - before)[:, ~own] @ slopes.T, 0)
            distances, nearest = self._nearest.kneighbors(self._pca.transform(logs))
        # Nearer cells count a little more, which settles ties.
        votes = np.einsum("cnt,n->ct", self._votes[nearest], np.linspace(1, 0.9, nearest.shape[1]))
        is_remote = distances.mean(axis=1) > self._remote
        return np.where(is_remote, len(self.names) - 1, votes.argmax(axis=1))

    def shares(self, types: Indices) -> Array:
        """The share of each of `names` along the last axis of `types`."""
        return np.stack([(types == k).mean(axis=-1) for k in range(len(self.names))], axis=-1)

    def _logs(self, values: Array) -> Array:
        return np.log1p(np.maximum(values, 0) / self._unit)


def group_column(data: CellData, groups: str | None) -> str | None:
    """The column of annotations that `groups` means; by default the data's own."""
    if groups is not None and data.annotations.columns.empty:
        raise InputError(f"The fitted cells have no column {groups!r}: infer again with --groups.")
    return data.groups if groups is None else match_name(groups, data.annotations, "column")


@contextmanager
def _one_thread() -> Iterator[None]:
    """With more, sums and the order of equally near cells would depend on their number."""
    with limit_libraries("blas", 1), limit_libraries("openmp", 1):
        yield


def _depth(data: CellData) -> Array:
    """Each cell's relative total, so that clusters are not cut by it; of a small panel, 1."""
    totals = data.depth
    if totals is None:
        is_large = len(data.genes) >= _LARGE_PANEL and data.units.scale == "counts"
        totals = np.maximum(data.values.sum(axis=1), 1) if is_large else np.ones(len(data.values))
    return np.asarray(totals / np.median(totals))


def _smallest_amounts(values: Array) -> Array:
    """Per gene, what is added before the logarithm: one count, or a low continuous value."""
    if np.array_equal(values, np.round(values)):
        return np.ones(values.shape[1])
    return np.array([np.quantile(v[v > 0], 0.1) if (v > 0).any() else 1.0 for v in values.T])


def _evenly(rows: Indices, labels: Indices) -> Indices:
    """At most `_REFERENCE` of the rows, with each label in proportion."""
    ordered = rows[np.argsort(labels[rows], kind="stable")]
    return ordered[np.linspace(0, len(rows) - 1, min(len(rows), _REFERENCE)).astype(np.intp)]


def _clusters(logs: Array, genes: list[str]) -> list[str]:
    """Each cell's cluster, named after the genes that mark it."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import pairwise_distances, silhouette_score

    some = logs[:: len(logs) // _CLUSTERED + 1]
    counts = range(2, min(_MOST_CLUSTERS, len(genes) + 1, len(np.unique(some, axis=0)) - 1) + 1)
    if not counts:
        return ["all"] * len(logs)
    fits = [KMeans(count, n_init=3, random_state=0).fit(some) for count in counts]
    distances = pairwise_distances(some)
    widths = np.array(
        [silhouette_score(distances, fit.labels_, metric="precomputed") for fit in fits]
    )
    chosen = fits[np.flatnonzero(widths >= min(_NEARLY_BEST * widths.max(), widths.max()))[-1]]
    names: list[str] = []
    for number, centre in enumerate(chosen.cluster_centers_):
        lead = centre - np.delete(chosen.cluster_centers_, number, axis=0).max(axis=0)
        excess = centre - some.mean(axis=0)
        markers = [genes[g] for g in np.argsort(-lead, kind="stable")[:2] if lead[g] > 0.1]
        apart = np.argsort(-np.abs(excess), kind="stable")[:2]
        levels = [f"{genes[g]} {'high' if excess[g] > 0 else 'low'}" for g in apart]
        name = "/".join(markers) + " high" if markers else "/".join(levels)
        names.append(f"{name} ({number + 1})" if name in names else name)
    return [names[cluster] for cluster in chosen.predict(logs)]
