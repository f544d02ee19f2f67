"""What the cells say of each edge, apart from its score."""

import numpy as np
import pandas as pd

from wasabi.checks.observed import Observed
from wasabi.data.cells import STIMULUS


def against_trend(edges: pd.DataFrame, observed: Observed) -> pd.Series:
    """Which edges are the stimulus's, with a sign opposite to the target's overall change."""
    direction = np.where(edges["sign"] == "+", 1, -1)
    opposite = observed.trend.reindex(edges["target"]).to_numpy() == -direction
    return (edges["regulator"] == STIMULUS) & opposite


def own_arms(observed: Observed) -> dict[str, str]:
    """By gene, the label of the largest arm that differs from the control in that gene alone."""
    control, found = observed.conditions[observed.arms[0]], {}
    compared = {*observed.responses.index.unique("arm")}
    for number in np.argsort(observed.cells.sum(axis=1), kind="stable"):
        condition = observed.conditions[label := observed.arms[number]]
        genes = {*condition.genes} - {*control.genes}
        if len(genes) == 1 and condition.stimulus == control.stimulus and label in compared:
            found[genes.pop()] = label
    return found


def arm_tests(edges: pd.DataFrame, observed: Observed) -> pd.DataFrame:
    """For the edges whose regulator was perturbed, under their index: what the target did.

    The columns are the `arm`, the `measured` log2 fold change, and a `verdict`: 1 for a clear
    change in the direction that the edge implies, -1 for one in the other, and 0 for neither.
    """
    arms = edges["regulator"].map(own_arms(observed))
    tested = edges[arms.notna() & (edges["regulator"] != edges["target"])]
    arms = arms[tested.index]
    found = observed.responses.reindex(pd.MultiIndex.from_arrays([arms, tested["target"]]))
    raised = np.array([bool(observed.conditions[arm].overexpress) for arm in arms], bool)
    implied = np.where((tested["sign"] == "+") == raised, 1, -1)
    change, clear = found["measured"].to_numpy(float), found["clear"].to_numpy(bool)
    verdict = (np.sign(change) * implied * clear).astype(int)
    return pd.DataFrame({"arm": arms, "measured": change, "verdict": verdict}, tested.index)
