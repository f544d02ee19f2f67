"""Removing the effects of batches and covariates, but not the process that they may go with."""

import numpy as np
import pandas as pd

from wasabi.arrays import Array
from wasabi.data.cells import Snapshot
from wasabi.snapshot.neighbours import MOST_COMPARED, neighbour_means

ROUNDS = 10
MIXED = 0.5  # the share of a nuisance's variance that is found among neighbouring cells


def design_matrix(data: Snapshot) -> Array:
    """The covariates and indicators of the batches, standardised: (cells, any)."""
    design = data.covariates.to_numpy(float)
    if data.batches is not None:
        design = np.c_[design, pd.get_dummies(data.batches, drop_first=True)]
    design = design[:, np.ptp(design, axis=0) > 0]
    return np.asarray((design - design.mean(axis=0)) / design.std(axis=0))


def remove_nuisances(values: Array, data: Snapshot) -> tuple[Array, tuple[str, ...]]:
    """`values` (cells, genes) less a linear effect of each nuisance, and a note if there is one.

    The effects are those among neighbouring cells, so a batch that holds more late cells keeps
    them late. Batches that do not mix even then hold different stages, and are left as they are.
    """
    if not (design := design_matrix(data)).size:
        return values, ()
    some = slice(None, None, -(-len(values) // MOST_COMPARED))
    known, seen = design[some], values[some] - values[some].mean(axis=0)
    effects, both = np.linalg.lstsq(known, seen)[0], np.c_[known, seen]
    for _ in range(ROUNDS):
        local = both - neighbour_means(seen - known @ effects, both)
        effects = np.linalg.lstsq(local[:, : len(effects)], local[:, len(effects) :])[0]
    names = ", ".join([*["the batches"] * (data.batches is not None), *data.covariates])
    if local[:, : len(effects)].var() < MIXED:
        return values, (
            f"The effects of {names} cannot be told from the process, and were not removed. "
            "Check the order of the cells in the report.",
        )
    return values - design @ effects, (f"The effects of {names} were removed from every gene.",)
