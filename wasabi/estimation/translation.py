"""Translation and protein decay rates, fitted to bulk proteomics."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array
from wasabi.estimation.optimiser import minimise
from wasabi.estimation.protein import fine_times, mean_protein
from wasabi.model.network import Profile, Rate, rate_at

_GOOD_FIT = 0.1  # root mean squared error, over the mean level
_DECAY_RANGE = (0.5, 50.0)  # protein lifetimes per experiment that its samples can tell apart
_TYPICAL_DECAY = 5.0  # in the same unit: the paper's 20 h in 100 h
_SLOPE = 0.81  # of log s1 against log protein, in the paper
_GENES_FOR_SLOPE = 10


class Translation(NamedTuple):
    """A gene's rates, and their root mean squared error over the mean protein level."""

    d1: Rate
    s1: Rate
    error: float


class _Gene:
    """A gene's mean mRNA and measured protein, on one grid of times."""

    def __init__(self, times: Array, mrna: Array, protein: Profile, dilution: float) -> None:
        self.knots, self.measured = np.array(protein["times"]), np.array(protein["values"])
        self.times = fine_times(np.union1d(times, self.knots))
        self.mrna = np.maximum(np.interp(self.times, times, mrna), 1e-3 * mrna.max())
        slowest, fastest = np.divide(_DECAY_RANGE, np.ptp(times))
        self.bounds = np.log(max(slowest, dilution)), np.log(max(fastest, 2 * dilution))

    def fit(self, d1: Rate, s1: Rate, *, rescale: bool) -> Translation:
        """The error of these rates; if asked, with the multiple of s1 that makes it least."""
        rates = (rate_at(rate, self.times) for rate in (d1, s1))
        level = np.interp(self.knots, self.times, mean_protein(self.times, self.mrna, *rates))
        factor = float(level @ self.measured / (level @ level)) if rescale else 1.0
        error = np.sqrt(np.mean((factor * level - self.measured) ** 2)) / self.measured.mean()
        if isinstance(s1, Mapping):
            return Translation(d1, self.profile(factor * np.array(s1["values"])), float(error))
        return Translation(d1, factor * s1, float(error))

    def profile(self, values: Array) -> Profile:
        return {"times": self.knots.tolist(), "values": values.tolist()}

    def constant(self, d1: Rate | None, s1: Rate | None, usual: float) -> Translation:
        def fit(rate: Rate) -> Translation:
            return self.fit(rate, s1 or 1.0, rescale=s1 is None)

        def cost(point: Array) -> float:
            # Where the trace says little, as a flat one does, the rate stays near the usual one.
            return fit(float(np.exp(point[0]))).error + 2e-3 * abs(point[0] - np.log(usual))

        if d1 is not None:
            return fit(d1)
        guesses = [[guess] for guess in (np.log(usual), *np.linspace(*self.bounds, 12))]
        best, _ = minimise(cost, guesses, self.bounds, step=0.3, rounds=3, seed=0)
        return fit(float(np.exp(best[0])))

    def varying_s1(self, d1: Rate) -> Translation:
        steady = rate_at(d1, self.knots) * self.measured
        guess = np.log(np.maximum(steady + self._slopes(), 0.02 * steady.max()) / self._mrna_seen())

        def fit(point: Array) -> Translation:
            return self.fit(d1, self.profile(np.exp(point)), rescale=True)

        bounds, rounds = (guess - 5, guess + 5), 4 * len(guess)
        best, _ = minimise(lambda p: fit(p).error, [guess], bounds, step=0.2, rounds=rounds, seed=0)
        return fit(best)

    def varying_d1(self, s1: Rate | None, usual: float) -> Translation:
        mrna, level = self._mrna_seen(), np.maximum(self.measured, 1e-3 * self.measured.max())
        made = s1 or float(max(usual * level[0] / mrna[0], 1.5 * (self._slopes() / mrna).max()))
        lost = (rate_at(made, self.knots) * mrna - self._slopes()) / level
        guess = np.log(np.maximum(lost, np.exp(self.bounds[0])))

        def fit(point: Array) -> Translation:
            return self.fit(self.profile(np.exp(point)), made, rescale=s1 is None)

        best, _ = minimise(
            lambda p: fit(p).error, [guess], self.bounds, step=0.2, rounds=4 * len(guess), seed=0
        )
        return fit(best)

    def protein_varies_more(self) -> bool:
        return bool(
            np.ptp(self.measured) / self.measured.max() > np.ptp(self.mrna) / self.mrna.max()
        )

    def _mrna_seen(self) -> Array:
        return np.asarray(np.interp(self.knots, self.times, self.mrna))

    def _slopes(self) -> Array:
        """Of the measured protein, which is at rest at first."""
        return np.asarray(np.r_[0, np.gradient(self.measured, self.knots)[1:]])


def fit_translation(
    times: Array,
    mrna: Mapping[str, Array],
    proteins: Mapping[str, Profile],
    d1: Mapping[str, Rate],
    s1: Mapping[str, Rate],
    dilution: float,
) -> dict[str, Translation]:
    """Fit P' = s1 M - d1 P to each protein, keeping any rate that `d1` or `s1` gives.

    Rates are constant if that fits. Otherwise d1 varies where the protein moves more than its
    mRNA, and s1 where it moves less.
    """
    genes = {name: _Gene(times, mrna[name], trace, dilution) for name, trace in proteins.items()}
    usual = max(_TYPICAL_DECAY / float(np.ptp(times)), dilution)
    fits = {name: gene.constant(d1.get(name), s1.get(name), usual) for name, gene in genes.items()}
    good = [rate_at(fit.d1, times).mean() for fit in fits.values() if fit.error <= _GOOD_FIT]
    usual = float(np.median(good)) if good else usual
    for name, gene in genes.items():
        if fits[name].error <= _GOOD_FIT or len(gene.knots) < 2 or (name in d1 and name in s1):
            continue
        if name not in d1 and (name in s1 or gene.protein_varies_more()):
            varying = gene.varying_d1(s1.get(name), usual)
        else:
            varying = gene.varying_s1(d1.get(name, usual))
        # Noise alone is fitted a little better by more parameters.
        if varying.error < fits[name].error / 2:
            fits[name] = varying
    return fits


def undetected_rates(mrna: float, levels: Array, d1: Array, s1: Array) -> tuple[float, float]:
    """d1 and s1 of a protein taken to be as scarce as the scarcest of the detected ones.

    `levels`, `d1` and `s1` are the means of the detected proteins, and `mrna` is this gene's.
    """
    x, y = np.log(levels), np.log(s1)
    slope = np.polyfit(x, y, 1)[0] if len(x) >= _GENES_FOR_SLOPE and np.ptp(x) > 1 else _SLOPE
    made = np.exp(y.mean() + slope * (x.min() - x.mean()))
    lost = float(np.clip(made * mrna / levels.min(), d1.min(), d1.max()))
    return lost, float(made)
