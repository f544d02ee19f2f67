"""What the search found, as tables and sentences for the user."""

from collections.abc import Mapping, Sequence

import networkx as nx
import numpy as np
import pandas as pd

from wasabi.arrays import Array
from wasabi.data.names import amount
from wasabi.inference.marginal.lifetimes import Lifetimes
from wasabi.inference.problem import Problem
from wasabi.inference.tables import gene_notes
from wasabi.waves import Waves

PARAMETERS = (
    "d0", "d1", "s0", "s1", "kon_min", "kon_max", "koff_min", "koff_max", "threshold", "gamma_auto"
)  # fmt: skip


def weighed_edges(
    evidence: Mapping[tuple[str, str], Mapping[int, float]], best: nx.DiGraph
) -> pd.DataFrame:
    """A row per pair weighed, with its sign in the best candidate or else its likelier one."""
    rows = []
    for pair, signs in evidence.items():
        likelier = "+" if signs.get(1, 0) >= signs.get(-1, 0) else "-"
        sign = best.edges[pair]["sign"] if best.has_edge(*pair) else likelier
        rows.append((*pair, sign, min(sum(signs.values()), 1.0)))
    return pd.DataFrame(rows, columns=["regulator", "target", "sign", "score"])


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
        ("d0", "mRNA", known.d0, rates.usual_d0, "from how fast the genes respond"),
        ("d1", "protein", known.d1, rates.usual_d1, "from that of the mRNA"),
    ):
        if missing := len(genes) - len(given):
            lines.append(
                f"No {name} was given for {missing} of {amount(len(genes), 'gene')}: the usual "
                f"{molecule} half-life was taken as {np.log(2) * unit / usual:.3g} units of time, "
                f"{'the median of the other genes' if given else fallback}. --rates sets it."
            )
    lines += gene_notes(problem.data, best, genes)
    accepted = sum(network.graph["accepted"] for network in candidates)
    lines.append(
        f"The best candidate's fit distance is {best.graph['fit_distance']:.3f}, against "
        f"{best.graph['unregulated_fit_distance']:.3f} without any edge. {accepted} of "
        f"{len(candidates)} candidates are within {best.graph['acceptance_threshold']:.3f}, as are "
        "95% of repeated calibrations of the best one's edges."
    )
    return lines
