"""The data beside the best network, gene by gene."""

from __future__ import annotations

from typing import Any

from matplotlib.figure import Figure

from wasabi.plot import distributions, trajectories
from wasabi.plot.genes import Genes, require


def fits(result: Any, *, genes: Genes = None) -> Figure:
    """A panel for each of the `genes` named, or else for those that fit worst, worst first.

    Of a time course, up to 100 genes: the observed and simulated distributions at each time.
    Of a snapshot, up to 48: the cells along pseudotime, and the model's curve on each branch.
    """
    require(result)
    return (distributions if result.kind == "time-course" else trajectories).draw(result, genes)
