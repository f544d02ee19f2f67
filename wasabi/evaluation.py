"""Scoring inferred edges against a known network."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from wasabi.data import LIKELY
from wasabi.data.cells import STIMULUS
from wasabi.errors import InputError
from wasabi.io.edge_tables import links_in, read_edges
from wasabi.results.result import Result

if TYPE_CHECKING:
    from wasabi.io.argument_types import EdgeList
_PAIR = ["regulator", "target"]


class Evaluation(NamedTuple):
    """Scores over directed pairs, self-loops left out.

    Attributes
    ----------
    average_precision
        Of the ranking, whatever the signs.
    chance
        The share of pairs that are true, which is the average precision of a constant score.
    precision, recall
        Of the edges scored above 0.5, which must have the true sign where that is known.
        The precision of no edge is NaN.
    """

    average_precision: float
    chance: float
    precision: float
    recall: float


def evaluate(result: Result | EdgeList, truth: EdgeList) -> Evaluation:
    """Score a result, a graph, or a table or file of scored edges against the true edges.

    `truth` is a graph, a table or a file. If it marks each pair as 0 or 1, only those pairs
    are weighed. A pair that `result` does not list scores 0. True edges of genes that a result
    or graph does not hold are left out.
    """
    from sklearn.metrics import average_precision_score

    found = _scored(result)
    graph = result.best if isinstance(result, Result) else result
    genes = list(map(str, graph)) if isinstance(graph, nx.DiGraph) else None
    true = read_edges(truth, genes)
    tested = pd.DataFrame(true.attrs.get("tested", []), columns=_PAIR)
    listed = (
        name for table in (found, true, tested) for end in _PAIR for name in table[end].unique()
    )
    names = pd.Index(sorted({*listed, *(genes or ())}))

    def matrix(table: pd.DataFrame, values: ArrayLike) -> NDArray[np.float64]:
        filled = np.zeros((len(names), len(names)))
        filled[names.get_indexer(table["regulator"]), names.get_indexer(table["target"])] = values
        return filled

    weighed = ~np.eye(len(names), dtype=bool) & np.asarray(names != STIMULUS)
    if len(tested):
        weighed &= matrix(tested, 1) > 0
    is_true, score = matrix(true, 1)[weighed] > 0, matrix(found, found["score"])[weighed]
    if not is_true.any():
        raise InputError("The true network has no edge between two of the result's genes.")
    opposed = (matrix(found, found["sign"]) * matrix(true, true["sign"]))[weighed] < 0
    called = score > LIKELY
    right = (called & is_true & ~opposed).sum()
    return Evaluation(
        float(average_precision_score(is_true, score)),
        float(is_true.mean()),
        float(right / called.sum()) if called.any() else np.nan,
        float(right / is_true.sum()),
    )


def quality(candidate: nx.DiGraph, truth: EdgeList) -> float:
    """The share of the true edges, self-loops included, that a candidate has with their sign."""
    true = read_edges(truth, None)
    table = true.merge(_scored(candidate), how="left", on=_PAIR, suffixes=("_true", ""))
    return float((table["sign"] * table["sign_true"] >= 0).mean())


def _scored(result: Result | EdgeList) -> pd.DataFrame:
    """Each pair once: `regulator`, `target`, `score`, and a `sign` of +1, -1 or 0."""
    edges = result.edges if isinstance(result, Result) else result
    if isinstance(edges, pd.DataFrame) and {*_PAIR, "score"} <= set(edges.columns):
        # Another tool's scores need not lie between 0 and 1.
        signs = (
            edges["sign"].map({"+": 1, "-": -1, 1: 1, -1: -1}).fillna(0) if "sign" in edges else 0
        )
        table = edges[_PAIR].astype(str).assign(score=edges["score"], sign=signs)
    else:
        table = links_in(edges)[1]
        table = table.assign(score=table["weight"].abs())
    if not np.isfinite(pd.to_numeric(table["score"], errors="coerce")).all():
        raise InputError("Every score must be a number: drop the rows that have none.")
    return table.astype({"score": float}).sort_values("score").drop_duplicates(_PAIR, keep="last")
