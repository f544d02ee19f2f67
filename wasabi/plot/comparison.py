"""The data beside the best network, gene by gene."""

from matplotlib.figure import Figure

from wasabi.checks.simulated import FitCheck
from wasabi.loading import AnyResult
from wasabi.plot import distributions, trajectories
from wasabi.plot.genes import Genes, require
from wasabi.plot.panels import GivenAxes


def fits(result: AnyResult, *, genes: Genes = None, ax: GivenAxes = None) -> Figure:
    """A panel for each of the `genes` named, or else for those that fit worst, worst first.

    Of a time course, up to 100 genes: the observed and simulated distributions at each time.
    Of a snapshot, up to 48: the cells along pseudotime, and the model's curve on each branch.
    """
    require(result)
    if result.kind == "time-course":
        return distributions.draw(FitCheck(result), genes, ax)
    return trajectories.draw(result, genes, ax)
