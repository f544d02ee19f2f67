"""What the search found, as sentences for the user."""

from collections.abc import Sequence

import networkx as nx
import numpy as np
import pandas as pd

from wasabi.data.names import amount
from wasabi.inference.genes import gene_notes
from wasabi.inference.marginal.rates import GeneRates
from wasabi.inference.problem import Problem


def notes(
    problem: Problem,
    rates: GeneRates,
    unit: float,
    candidates: Sequence[nx.DiGraph],
    genes: pd.DataFrame,
) -> list[str]:
    """What was assumed, which genes have no regulator, and how well the candidates fit."""
    known, best, lines = problem.known, candidates[0], []
    for name, molecule, given, usual, fallback in (
        ("d0", "mRNA", known.d0, rates.usual.d0, "from the sampling times"),
        ("d1", "protein", known.d1, rates.usual.d1, "from that of the mRNA"),
    ):
        if missing := len(genes) - len(given):
            lines.append(
                f"No {name} was given for {missing} of {amount(len(genes), 'gene')}: the usual "
                f"{molecule} half-life was taken as {np.log(2) * unit / usual:.3g} units of time, "
                f"{'the median of the other genes' if given else fallback}. --rates sets it."
            )
    if problem.data.batches is not None or len(problem.data.covariates.columns):
        lines.append("Batches and covariates were not allowed for: the joint method does that.")
    lines += gene_notes(problem.data, best, genes)
    accepted = sum(network.graph["accepted"] for network in candidates)
    lines.append(
        f"The best candidate's fit distance is {best.graph['fit_distance']:.3f}, against "
        f"{best.graph['unregulated_fit_distance']:.3f} without any edge. {accepted} of "
        f"{len(candidates)} candidates are within {best.graph['acceptance_threshold']:.3f}, as are "
        "95% of repeated calibrations of the best one's edges."
    )
    return lines
