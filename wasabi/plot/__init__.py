"""The report's plots, as matplotlib figures that leave pyplot and rcParams alone.

Each takes a result. `network` and `fits` take either kind; `waves`, `consensus` and `candidates`
a time course's; `embedding`, `models` and `posteriors` a snapshot's. Each draws on `ax` if that is
given: one Axes, or one for each panel.
"""

from wasabi.plot.agreement import arms, cells
from wasabi.plot.comparison import fits
from wasabi.plot.ensemble import candidates, consensus
from wasabi.plot.graph import network
from wasabi.plot.manifold import embedding
from wasabi.plot.timing import waves
from wasabi.plot.uncertainty import models, posteriors

__all__ = [
    "arms",
    "candidates",
    "cells",
    "consensus",
    "embedding",
    "fits",
    "models",
    "network",
    "posteriors",
    "waves",
]
