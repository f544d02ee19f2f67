"""What either method reports about the genes."""

from collections.abc import Sequence

import networkx as nx
import numpy as np
import pandas as pd

from wasabi.data.cells import TimeCourse
from wasabi.data.names import listed
from wasabi.model.network import rate_at
from wasabi.waves import Waves

_REASONS = {
    "flat": "No change beyond sampling error",
    "unexplained": "Changing, but no regulator explains it",
    "partly explained": "Changing in ways that their regulators explain only in part",
}
_NAMES_SHOWN = 10


def gene_table(
    data: TimeCourse, best: nx.DiGraph, waves: Waves, parameters: Sequence[str]
) -> pd.DataFrame:
    """Each gene's parameters (a varying rate by its mean over the samples), class and status."""
    nodes = [best.nodes[gene] for gene in data.genes]
    table = pd.DataFrame(
        [
            [rate_at(node.get(name, np.nan), data.sampling_times).mean() for name in parameters]
            for node in nodes
        ],
        index=pd.Index(data.genes, name="gene"),
        columns=list(parameters),
    )
    table["class"] = waves.classes
    regulated = np.array([bool(set(best.pred[gene]) - {gene}) for gene in data.genes])
    drifting = np.array(["drift" in node for node in nodes])
    table["status"] = np.select(
        [
            ~data.values.any(axis=0),
            np.ptp(data.values, axis=0) == 0,
            regulated & drifting,
            regulated,
            table["class"] == "flat",
        ],
        ["silent", "constant", "partly explained", "regulated", "flat"],
        "unexplained",
    )
    return table


def gene_notes(data: TimeCourse, best: nx.DiGraph, genes: pd.DataFrame) -> list[str]:
    """Sentences on the varying genes that the best network does not account for."""
    lines = []
    if data.sampling_times[0] > 0:
        lines.append("The genes' resting levels were fitted to the later samples.")
    for status, reason in _REASONS.items():
        if names := genes.index[genes["status"] == status].tolist():
            rest = " (genes.csv lists all)" * (len(names) > _NAMES_SHOWN)
            lines.append(f"{reason}: {listed(names, _NAMES_SHOWN)}{rest}.")
    if not best.number_of_edges():
        lines.append("The network is empty: no allowed edge explains a change.")
    return lines
