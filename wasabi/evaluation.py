"""Scoring inferred edges against a known network."""

from __future__ import annotations

from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wasabi.data.tables import read_edges
from wasabi.errors import InputError
from wasabi.runs.result import Result

_PAIR = ["regulator", "target"]
_CALLED = 0.5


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


def evaluate(result: Any, truth: Any) -> Evaluation:
    """Score a result, a table of scored edges or a graph against the true edges.

    `truth` is a graph, a table or a file. If it marks each pair as 0 or 1, only those pairs
    are weighed. A pair that `result` does not list scores 0.
    """
    found = _scored(result)
    true = read_edges(truth, None)
    names = {*found["regulator"], *found["target"], *true["regulator"], *true["target"]}
    pairs = pd.DataFrame([(r, t) for r in names for t in names - {"stimulus"}], columns=_PAIR)
    table = pairs[pairs["regulator"] != pairs["target"]].merge(found, how="left", on=_PAIR)
    table = table.merge(true, how="left", on=_PAIR, suffixes=("", "_true"))
    is_true, score = table["sign_true"].notna().to_numpy(), table["score"].fillna(0).to_numpy()
    if not is_true.any():
        raise InputError("The true network has no edge between two of the result's genes.")
    called = score > _CALLED
    right = (called & is_true & ~(table["sign"] * table["sign_true"] < 0).to_numpy()).sum()
    return Evaluation(
        average_precision(score, is_true),
        float(is_true.mean()),
        float(right / called.sum()) if called.any() else np.nan,
        float(right / is_true.sum()),
    )


def average_precision(score: NDArray[np.float64], is_true: NDArray[np.bool_]) -> float:
    """The mean, over true pairs, of the precision among all pairs that score at least as much."""
    own = score[is_true]
    true_above = len(own) - np.searchsorted(np.sort(own), own)
    return float((true_above / (len(score) - np.searchsorted(np.sort(score), own))).mean())


def quality(candidate: nx.DiGraph, truth: Any) -> float:
    """The share of the true edges, self-loops included, that a candidate has with their sign."""
    true = read_edges(truth, None)
    table = true.merge(_scored(candidate), how="left", on=_PAIR, suffixes=("_true", ""))
    return float((table["sign"] * table["sign_true"] >= 0).mean())


def _scored(result: Any) -> pd.DataFrame:
    if isinstance(result, nx.DiGraph):
        rows = [(*pair, sign, 1.0) for *pair, sign in result.edges(data="sign")]
        result = pd.DataFrame(rows, columns=[*_PAIR, "sign", "score"])
    edges = result.edges if isinstance(result, Result) else result
    return edges[[*_PAIR, "score"]].assign(sign=edges["sign"].map({"+": 1, "-": -1}))
