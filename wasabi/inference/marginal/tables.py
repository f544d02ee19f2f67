"""What the search found, as tables and sentences for the user."""

from collections import Counter
from collections.abc import Mapping, Sequence

import networkx as nx
import numpy as np
import pandas as pd

from wasabi.data.cells import TimeCourse
from wasabi.estimation.means import Array
from wasabi.inference.marginal.lifetimes import Lifetimes
from wasabi.inference.problem import Problem
from wasabi.model.network import rate_at
from wasabi.waves import Waves

_PARAMETERS = (
    "d0", "d1", "s0", "s1", "kon_min", "kon_max", "koff_min", "koff_max", "threshold", "gamma_auto"
)  # fmt: skip
_LEFT_OUT = {
    "silent": "Never detected",
    "constant": "The same in every cell",
    "flat": "No change over time beyond sampling error",
    "unexplained": "No regulator improves the fit",
}
_NAMES_SHOWN = 10


def edge_table(
    evidence: Mapping[tuple[str, str], Mapping[int, float]], candidates: Sequence[nx.DiGraph]
) -> pd.DataFrame:
    """A row per pair weighed, with the share of candidates that have it and the best's theta."""
    counts = Counter(pair for network in candidates for pair in network.edges)
    thetas = nx.get_edge_attributes(candidates[0], "theta")
    rows = [
        (
            *pair,
            "+" if thetas.get(pair, signs.get(1, 0) - signs.get(-1, 0)) >= 0 else "-",
            min(sum(signs.values()), 1.0),
            counts[pair] / len(candidates),
            thetas.get(pair, np.nan),
        )
        for pair, signs in evidence.items()
    ]
    columns = {"regulator": str, "target": str, "sign": str}
    numbers = dict.fromkeys(("score", "consensus", "theta"), float)
    return pd.DataFrame(rows, columns=[*columns, *numbers]).astype(columns | numbers)


def gene_table(data: TimeCourse, best: nx.DiGraph, waves: Waves) -> pd.DataFrame:
    """Each gene's parameters (a varying rate by its mean over the samples), class and status."""
    table = pd.DataFrame(
        [
            [rate_at(node.get(name, np.nan), data.sampling_times).mean() for name in _PARAMETERS]
            for node in (best.nodes[gene] for gene in data.genes)
        ],
        index=pd.Index(data.genes, name="gene"),
        columns=_PARAMETERS,
    )
    table["class"] = waves.classes
    table["status"] = np.select(
        [
            ~data.values.any(axis=0),
            np.ptp(data.values, axis=0) == 0,
            np.array([best.in_degree[gene] > 0 for gene in data.genes]),
            table["class"] == "flat",
        ],
        ["silent", "constant", "regulated", "flat"],
        "unexplained",
    )
    return table


def wave_table(waves: Waves, times: Array, unit: float) -> pd.DataFrame:
    """The waves in the data's unit of time."""
    table = waves.table.copy()
    table[["start", "end", "promoter_time", "protein_time"]] *= unit
    for bound in ("start", "end"):
        table[bound] = times[np.abs(table[bound].to_numpy()[:, None] - times).argmin(axis=1)]
    return table


def notes(
    problem: Problem,
    rates: Lifetimes,
    unit: float,
    candidates: Sequence[nx.DiGraph],
    genes: pd.DataFrame,
) -> list[str]:
    """What was assumed, which genes have no regulator, and how well the candidates fit."""
    known, best, lines = problem.known, candidates[0], []
    for name, molecule, given, usual, fallback in (
        ("d0", "mRNA", known.d0, rates.usual_d0, "from the speed of the first genes' response"),
        ("d1", "protein", known.d1, rates.usual_d1, "from that of the mRNA"),
    ):
        if missing := len(genes) - len(given):
            lines.append(
                f"No {name} was given for {missing} of {len(genes)} genes: their {molecule} "
                f"half-life was taken as {np.log(2) * unit / usual:.3g} units of time, "
                f"{'the median of the other genes' if given else fallback}. --rates sets it."
            )
    if problem.data.sampling_times[0] > 0:
        lines.append("No sample precedes the stimulus, so the genes' resting levels were fitted.")
    for status, reason in _LEFT_OUT.items():
        if names := genes.index[genes["status"] == status].tolist():
            more = f" and {len(names) - _NAMES_SHOWN} more" * (len(names) > _NAMES_SHOWN)
            lines.append(f"{reason}: {', '.join(names[:_NAMES_SHOWN])}{more}.")
    if not best.number_of_edges():
        lines.append("The network is empty: no allowed edge explains a change over time.")
    accepted = sum(network.graph["accepted"] for network in candidates)
    lines.append(
        f"The best candidate's fit distance is {best.graph['fit_distance']:.3f}, against "
        f"{best.graph['unregulated_fit_distance']:.3f} without any edge. {accepted} of "
        f"{len(candidates)} candidates are within {best.graph['acceptance_threshold']:.3f}, as are "
        "95% of repeated calibrations of the best one's edges."
    )
    return lines
