"""Decay rates for the genes that have none given."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array
from wasabi.estimation.known import KnownRates
from wasabi.model.network import Rate, rate_at

# The sampling times were chosen to catch the response, so they tell its time scale.
_MRNA_LIFETIMES = 9.0  # by the mean sampling time
_PROTEIN_TO_MRNA_LIFETIME = 4.0


class UsualRates(NamedTuple):
    """The decay of mRNA and of protein, per unit of time."""

    d0: float
    d1: float


def usual_rates(times: Array, known: KnownRates, d0: float | None = None) -> UsualRates:
    """The medians of the known rates. Without any, `d0` or else a guess from the sampling times."""

    def median(given: Mapping[str, Rate], guess: float) -> float:
        rates = [rate_at(rate, times).mean() for rate in given.values()]
        return max(float(np.median(rates)) if rates else guess, known.dilution)

    d0 = median(known.d0, d0 or _MRNA_LIFETIMES / float(np.maximum(times, 0).mean()))
    return UsualRates(d0, median(known.d1, d0 / _PROTEIN_TO_MRNA_LIFETIME))
