"""Evidence for each edge that needs no kinetic model."""

from __future__ import annotations

import numpy as np

from wasabi.runs.run import Run
from wasabi.snapshot.diffusion import Array
from wasabi.snapshot.genie3 import genie3
from wasabi.snapshot.ordering import Ordering
from wasabi.snapshot.screening import Beliefs


def weigh_edges(values: Array, ordering: Ordering, run: Run, seed: int = 0) -> Beliefs:
    """Prior odds of each edge, from GENIE3."""
    log_odds = np.log(genie3(values, run, seed) + 1e-4) - 0.5
    np.fill_diagonal(log_odds, -np.inf)
    return Beliefs(log_odds, np.zeros_like(log_odds))
