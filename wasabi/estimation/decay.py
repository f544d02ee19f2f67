"""mRNA decay rates from what is left after transcription is blocked."""

import numpy as np
import pandas as pd

from wasabi.arrays import Array
from wasabi.model.network import Rate


def decay_rate(chase: Array, values: Array) -> float:
    """The rate of an exponential through the positive values, or NaN if they do not define one."""
    chase, values = chase[values > 0], values[values > 0]
    if len(np.unique(chase)) < 2:
        return np.nan
    # A line through the logarithms would heed most the last values, which are the least sure.
    return float(-np.polyfit(chase, np.log(values), 1, w=np.sqrt(values / values.max()))[0])


def mrna_decay(table: pd.DataFrame, dilution: float) -> dict[str, Rate]:
    """d0 of each gene that loses mRNA: a profile if it was chased at several times."""
    found: dict[str, dict[float, float]] = {}
    for (gene, time), rows in table.sort_values(["chase", "value"]).groupby(["gene", "time"]):
        rate = decay_rate(rows["chase"].to_numpy(float), rows["value"].to_numpy(float))
        total = np.maximum(rate, 0) + dilution
        if total * np.ptp(rows["chase"]) > 1e-9:
            found.setdefault(gene, {})[float(time)] = float(total)
    return {
        gene: {"times": [*by_time], "values": [*by_time.values()]}
        if len(by_time) > 1
        else next(iter(by_time.values()))
        for gene, by_time in found.items()
    }
