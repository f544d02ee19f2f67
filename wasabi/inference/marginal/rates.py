"""Decay rates for every gene, and the time step and burn-in that they call for."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array
from wasabi.data.cells import TimeCourse
from wasabi.errors import InputError
from wasabi.estimation import KnownRates
from wasabi.estimation.lifetimes import UsualRates, usual_rates
from wasabi.model.network import Rate, highest
from wasabi.waves import find_waves

_PROTEINS_PER_MRNA = 100.0  # cancels out, as thresholds follow the protein's range
_FIRST_RESPONSE = 1.2  # mRNA lifetimes: ln 2 for the mRNA itself, and some for the promoter
_MAX_STEPS = 20_000


class GeneRates(NamedTuple):
    """Rates in the order of the genes; the `usual` ones stand in for unknown ones."""

    d0: list[Rate]
    d1: list[Rate]
    s1: list[Rate]
    usual: UsualRates
    dt: float
    burn_in: float


def gene_rates(data: TimeCourse, known: KnownRates, depth: Array | None) -> GeneRates:
    """Give genes without rates those of the others or, failing that, the data's own time scale."""
    times = data.sampling_times
    # Silent and constant genes have no say in what all genes share.
    varying = {gene for gene, span in zip(data.genes, np.ptp(data.values, 0), strict=True) if span}
    given_d0, given_d1 = (
        {gene: rate for gene, rate in rates.items() if gene in varying}
        for rates in (known.d0, known.d1)
    )
    guess = min(usual_rates(times, KnownRates()).d0, _highest_d0(data, depth))
    usual = usual_rates(times, replace(known, d0=given_d0, d1=given_d1), guess)
    d0 = [given_d0.get(gene, usual.d0) for gene in data.genes]
    d1 = [given_d1.get(gene, usual.d1) for gene in data.genes]
    s1 = [
        known.s1.get(gene, _PROTEINS_PER_MRNA * highest(rate))
        for gene, rate in zip(data.genes, d1, strict=True)
    ]
    fastest = max(map(highest, (*d0, *d1)))
    dt = min(1 / (10 * usual.d0), 1 / (5 * fastest))
    # Cells start at the mean of their steady state, so the burn-in has only to spread them.
    burn_in = min(3 / min(usual), 2 * times[-1]) - min(times[0], 0)
    if (times[-1] + burn_in) / dt > _MAX_STEPS:
        raise InputError(
            f"The fastest molecule would decay {fastest * times[-1]:,.0f} times over in this "
            "experiment; check that the rates and the times share one unit."
        )
    return GeneRates(d0, d1, s1, usual, dt, float(burn_in))


def _highest_d0(data: TimeCourse, depth: Array | None) -> float:
    """At which the first gene to respond could still be a direct target of the stimulus."""
    instant = np.full(len(data.genes), 1e9)
    first = find_waves(data, instant, instant, depth=depth).table["promoter_time"].min()
    return _FIRST_RESPONSE / float(first) if first > 0 else np.inf
