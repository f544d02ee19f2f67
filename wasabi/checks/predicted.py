"""A prediction's baseline beside the real cells, and its changes in plain terms."""

import numpy as np
import pandas as pd

from wasabi.prediction.effects import Prediction

AGREE, OPPOSE = "all agree", "some show the opposite"
_SLIGHT = 0.05  # of the mean effect
_NOTABLE_SHARE = 0.02


def real_means(prediction: Prediction) -> pd.DataFrame:
    """Times by genes, in the units of `effects`."""
    if (found := prediction.twins.real_baseline()) is None:
        return pd.DataFrame()
    data, own = found
    values = pd.DataFrame(data.units.from_linear(data.values[own]), columns=list(data.genes))
    return values.groupby(data.times[own]).mean()


def real_shares(prediction: Prediction) -> pd.DataFrame:
    """Times by cell types."""
    if (found := prediction.twins.real_baseline()) is None:
        return pd.DataFrame()
    (data, own), types = found, prediction.types
    own = own & (types.labels >= 0)
    labels = np.take(types.names, types.labels[own])
    return pd.crosstab(data.times[own], labels, normalize="index")


def agreement(table: pd.DataFrame) -> pd.Series:
    """For rows of `effects` or `fates`: what the networks within the 95% interval show."""
    ends = table[["effect_low", "effect_high"]].mul(np.sign(table["effect"]), axis=0).min(axis=1)
    slack = _SLIGHT * table["effect"].abs()
    words = np.select([ends > slack, ends >= -slack], [AGREE, "some show none"], OPPOSE)
    return pd.Series(words, table.index)


def changed_fates(prediction: Prediction) -> pd.DataFrame:
    """The row of `fates` where each type changes most, if by 2% of all cells or more."""
    table = prediction.fates.sort_values("effect", key=abs, ascending=False, kind="stable")
    return table[table["effect"].abs() >= _NOTABLE_SHARE].drop_duplicates("group")
