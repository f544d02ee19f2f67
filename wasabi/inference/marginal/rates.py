"""Decay rates for every gene, and the time step and burn-in that they call for."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array
from wasabi.data.cells import TimeCourse
from wasabi.errors import InputError
from wasabi.estimation import KnownRates
from wasabi.estimation.lifetimes import UsualRates, usual_rates
from wasabi.estimation.moments import time_means
from wasabi.model.network import Rate, highest
from wasabi.waves import find_waves

_MRNA_LIFETIMES = (5.0, 50.0)  # that an experiment is taken to last
_PROTEINS_PER_MRNA = 100.0  # cancels out, as thresholds follow the protein's range
_FIRST_SHARE, _FALLING_QUANTILE = 0.1, 0.75
_ERRORS = 1.5  # on each of two means, so that noise seldom passes for a fall
_FASTEST = 2.0  # times the usual rates; more would shorten the time step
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
    times, falling = data.sampling_times, _falling_rates(data, depth)
    # Silent and constant genes have no say in what all genes share.
    varying = {gene for gene, span in zip(data.genes, np.ptp(data.values, 0), strict=True) if span}
    given_d0, given_d1 = (
        {gene: rate for gene, rate in rates.items() if gene in varying}
        for rates in (known.d0, known.d1)
    )
    implied = None if given_d0 else _implied_decay(data, depth, falling)
    usual_d0, usual_d1 = usual = usual_rates(
        times, replace(known, d0=given_d0, d1=given_d1), implied
    )
    # A gene that is seen to fall faster than the usual d0 allows has a shorter life.
    speed = dict(zip(data.genes, np.clip(falling / usual_d0, 1, _FASTEST).tolist(), strict=True))
    d0 = [given_d0.get(gene, usual_d0 * speed[gene]) for gene in data.genes]
    d1 = [given_d1.get(gene, usual_d1 * (1 if given_d1 else speed[gene])) for gene in data.genes]
    s1 = [
        known.s1.get(gene, _PROTEINS_PER_MRNA * highest(rate))
        for gene, rate in zip(data.genes, d1, strict=True)
    ]
    fastest = max(map(highest, (*d0, *d1)))
    dt = min(1 / (10 * usual_d0), 1 / (5 * fastest))
    # Cells start at the mean of their steady state, so the burn-in has only to spread them.
    burn_in = min(3 / min(usual_d0, usual_d1), 2 * times[-1]) - min(times[0], 0)
    if (times[-1] + burn_in) / dt > _MAX_STEPS:
        raise InputError(
            f"The fastest molecule would decay {fastest * times[-1]:,.0f} times over in this "
            "experiment; check that the rates and the times share one unit."
        )
    return GeneRates(d0, d1, s1, usual, dt, float(burn_in))


def _implied_decay(data: TimeCourse, depth: Array | None, falling: Array) -> float:
    """The least d0 at which genes can respond, and fall, as fast as they are seen to."""
    instant, span = np.full(len(data.genes), 1e9), float(np.ptp(data.sampling_times))
    seen = find_waves(data, instant, instant, depth=depth).table["promoter_time"]
    half_life = float(seen.quantile(_FIRST_SHARE)) if len(seen) else span
    fall = np.quantile(falling[falling > 0], _FALLING_QUANTILE) if falling.any() else 0.0
    rate = max(np.log(2) / max(half_life, 1e-9), fall)
    return float(np.clip(rate * span, *_MRNA_LIFETIMES)) / span


def _falling_rates(data: TimeCourse, depth: Array | None) -> Array:
    """The fastest fall of each gene's mean between two samples, beyond their errors."""
    mean, error = time_means(data, depth)
    before, after = (mean - _ERRORS * error)[:, :-1], (mean + _ERRORS * error)[:, 1:]
    falls = np.divide(before, after, out=np.ones_like(before), where=before > after)
    return np.asarray((np.log(falls) / np.diff(data.sampling_times)).max(axis=1))
