"""The report's plots, as matplotlib figures that leave pyplot and rcParams alone.

`network` and `fits` take either kind of result; `cells`, `arms`, `waves`, `consensus` and
`candidates` a time course's; `embedding`, `models` and `posteriors` a snapshot's; and `courses`,
`fates` and `shift` a prediction. Each draws on `ax` if given: one Axes, or one for each panel.
"""

from wasabi.plot.agreement import arms, cells
from wasabi.plot.comparison import fits
from wasabi.plot.ensemble import candidates, consensus
from wasabi.plot.graph import network
from wasabi.plot.manifold import embedding
from wasabi.plot.predictions import courses, fates, shift
from wasabi.plot.timing import waves
from wasabi.plot.uncertainty import models, posteriors

__all__ = [
    "arms",
    "candidates",
    "cells",
    "consensus",
    "courses",
    "embedding",
    "fates",
    "fits",
    "models",
    "network",
    "posteriors",
    "shift",
    "waves",
]
