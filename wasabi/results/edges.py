"""The table of scored edges."""

from collections.abc import Sequence

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wasabi.arrays import Array, Mask
from wasabi.data.cells import STIMULUS


def edge_table(
    genes: Sequence[str],
    probability: Array,
    activation: Array,
    weighed: Mask,
    **columns: ArrayLike,
) -> pd.DataFrame:
    """`regulator`, `target`, `sign`, `score` and `columns` of each pair `weighed`, best first.

    All are matrices (targets, regulators), with the stimulus, if any, in a last column.
    `activation` is the probability that an edge's sign is +.
    """
    names = np.array([*genes, STIMULUS], object)
    targets, regulators = np.nonzero(weighed)
    rank = np.argsort(np.argsort(names))
    order = np.lexsort([rank[targets], rank[regulators], -probability[weighed]])
    targets, regulators = at = targets[order], regulators[order]
    signs = np.array(["-", "+"], object)[(activation[at] >= 0.5).astype(int)]
    table = pd.DataFrame({"regulator": names[regulators], "target": names[targets], "sign": signs})
    further = {name: np.asarray(matrix)[at] for name, matrix in columns.items()}
    return table.astype(str).assign(score=probability[at], **further)


def candidate_columns(genes: Sequence[str], candidates: Sequence[nx.DiGraph]) -> dict[str, Array]:
    """The share of candidates with each edge (`consensus`), and its `theta` in the first."""
    number = {name: index for index, name in enumerate((*genes, STIMULUS))}
    counts, theta = (np.full((len(genes), len(number)), empty) for empty in (0.0, np.nan))
    for regulator, target in (edge for network in candidates for edge in network.edges):
        if regulator in number and target in number:
            at = number[target], number[regulator]
            counts[at] += 1
            theta[at] = candidates[0].succ[regulator].get(target, {}).get("theta", np.nan)
    return {"consensus": counts / len(candidates), "theta": theta}
