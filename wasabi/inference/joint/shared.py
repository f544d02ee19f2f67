"""What the genes have in common, learnt from them all (empirical Bayes)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array
from wasabi.inference.joint import wiring as at
from wasabi.inference.joint.setting import Setting
from wasabi.inference.joint.wiring import Wiring, edge_rows


class Normal(NamedTuple):
    mean: float
    sd: float


class _Hyperprior(NamedTuple):
    """A law before any gene is seen, the doubt about its mean, and its usual and extreme sd."""

    start: Normal
    doubt: float
    usual_sd: float
    least_sd: float
    most_sd: float


# In logarithms but for theta. Lifetimes multiply the timeline's, and midpoints the setting's.
_HYPERPRIORS = {
    "d0": _Hyperprior(Normal(0, 0.7), 1.0, 0.4, 0.15, 0.6),
    # A wider law lets a sibling with a fleeting protein stand in for the common regulator.
    "d1": _Hyperprior(Normal(0, 0.5), 1.0, 0.4, 0.15, 0.45),
    "start": _Hyperprior(Normal(0, 0.5), 0.5, 0.2, 0.1, 0.5),
    "gamma": _Hyperprior(Normal(np.log(4), 0.3), 0.3, 0.2, 0.1, 0.3),
    "theta": _Hyperprior(Normal(7, 3), 3.0, 3.0, 1.5, 3.5),
    "midpoint": _Hyperprior(Normal(0, 0.3), 0.15, 0.3, 0.1, 0.6),
    "size": _Hyperprior(Normal(0, 0.3), 0.2, 0.3, 0.15, 0.5),
    "small_bursts": _Hyperprior(Normal(0, 0.4), 0.4, 0.4, 0.2, 0.6),
    "basal": _Hyperprior(Normal(0, 1.5), 0.5, 1.2, 0.4, 2.5),
}
_BIAS_SDS = np.geomspace(0.03, 0.08, 6)
_LEAST_STIMULATED = 0.25


@dataclass(frozen=True)
class Shared:
    """The laws that each gene's parameters are drawn from.

    Attributes
    ----------
    bias
        The sd of the log factor by which a gene's mean may be off in one sample.
    stimulated
        The share of the regulated genes that the stimulus acts on.
    """

    laws: dict[str, Normal] = field(
        default_factory=lambda: {name: law.start for name, law in _HYPERPRIORS.items()}
    )
    bias: float = 0.08
    stimulated: float = _LEAST_STIMULATED

    def learn(self, setting: Setting, chains: list[list[Wiring]]) -> Shared:
        """The laws that best explain the calibrations made under these; a wiring per gene."""
        found = defaultdict(list)
        for wirings in chains:
            for gene, wiring in enumerate(wirings):
                for name, mean, variance in _estimates(setting, gene, wiring):
                    if variance > 0:
                        found[name].append((mean, variance))
        laws = self.laws | {
            name: _pool(np.array(pairs).T, self.laws[name], _HYPERPRIORS[name], 1 / len(chains))
            for name, pairs in found.items()
        }
        # Proteins may lag behind their mRNA at time 0; an excess would only mimic the stimulus.
        limits = {"start": 0.0} | {rate: setting.timeline.fastest(rate) for rate in ("d0", "d1")}
        laws |= {
            name: Normal(min(laws[name].mean, most), laws[name].sd) for name, most in limits.items()
        }
        # Genes differ in it only as far as they lag at all.
        lag, sd = laws["start"]
        laws["start"] = Normal(lag, min(sd, 0.1 - 0.4 * lag))
        everything = [wiring for wirings in chains for wiring in wirings]
        moments = np.concatenate([wiring.moments[:, at.BIAS] for wiring in everything], axis=1)
        own, error = _without_prior(moments[:, moments[1] > 0], Normal(0, self.bias))
        spread = error + _BIAS_SDS[:, None] ** 2
        # Student's law, so that a few badly wired genes do not pass for bias in all.
        fit = -np.log(spread) / 2 - 3 * np.log1p(own**2 / spread / 4)
        stimulated = sum(wiring.plan.stimulus != 0 for wiring in everything) / len(chains)
        regulated = sum(wiring.plan.causes > 0 for wiring in everything) / len(chains)
        return Shared(
            laws,
            float(_BIAS_SDS[fit.sum(axis=1).argmax()]),
            max(_LEAST_STIMULATED, (stimulated + 1) / (regulated + 4)),
        )


def combine(moments: Array, law: Normal, share: float) -> float:
    """One posterior mean from calibrations made under `law`, each counting for `share`."""
    own, error = _without_prior(moments, law)
    weight = np.r_[share / error, 1 / law.sd**2]
    return float(np.average(np.r_[own, law.mean], weights=weight))


def agreement(moments: Array, law: Normal) -> float:
    """The log Bayes factor for calibrations under `law` being of one value, not of one each."""
    own, error = _without_prior(moments, law)
    # Some leeway remains, for what the model gets wrong in each.
    off, apart, near = own - law.mean, error + law.sd**2, error + 0.2 * law.sd**2
    common, pull, precision = 0.8 * law.sd**2, (off / near).sum(), (1 / near).sum()
    together = (off**2 / near + np.log(near)).sum() + np.log1p(common * precision)
    together -= pull**2 / (1 / common + precision)
    return float((off**2 / apart + np.log(apart)).sum() - together) / 2


def _estimates(setting: Setting, gene: int, wiring: Wiring) -> Iterable[tuple[str, float, float]]:
    plan, (mean, variance) = wiring.plan, wiring.moments
    if plan.causes:
        for name, index in (("d0", at.D0), ("size", at.SIZE), ("small_bursts", at.SMALL_BURSTS)):
            yield name, mean[index], variance[index]
    for regulator, sign, means, variances in zip(
        plan.regulators, plan.signs, *edge_rows(wiring.moments), strict=False
    ):
        if regulator == gene:
            continue
        for name, index in (("gamma", at.GAMMA), ("d1", at.D1), ("start", at.START)):
            yield name, means[index], variances[index]
        if plan.causes == 1:
            yield "theta", sign * means[at.THETA], variances[at.THETA]
            yield "basal", sign * mean[at.BASAL], variance[at.BASAL]
            offset = means[at.MIDPOINT] - setting.midpoints[regulator]
            yield "midpoint", offset, variances[at.MIDPOINT]


def _without_prior(moments: Array, law: Normal) -> tuple[Array, Array]:
    """What the data alone said, and with what variance, given `moments` (2, n) under `law`."""
    means, variances = moments
    error = 1 / np.maximum(1 / variances - 1 / law.sd**2, 1e-6)
    return law.mean + (means - law.mean) / variances * error, error


def _pool(moments: Array, law: Normal, prior: _Hyperprior, share: float) -> Normal:
    """A random-effects fit, in which each estimate counts for `share` and outliers are held in."""
    own, error = _without_prior(moments, law)
    reach, centre = 2 * np.sqrt(error + prior.usual_sd**2), law.mean
    for _ in range(5):
        weight = share * np.minimum(1, reach / (np.abs(own - centre) + 1e-9)) * 4 / reach**2
        centre = np.average(np.r_[own, law.mean], weights=np.r_[weight, prior.doubt**-2])
    own = np.clip(own, centre - reach, centre + reach) - prior.start.mean

    sds = prior.usual_sd * np.exp(np.linspace(-1.5, 1, 11))
    weight = 1 / (error + sds[:, None] ** 2)
    precision = share * weight.sum(axis=1) + prior.doubt**-2
    shift = share * (weight * own).sum(axis=1) / precision
    fit = share * (np.log(weight) - weight * (own - shift[:, None]) ** 2).sum(axis=1)
    fit -= (shift / prior.doubt) ** 2 + np.log(precision) + (2 * np.log(sds / prior.usual_sd)) ** 2
    chance = np.exp((fit - fit.max()) / 2)
    chance /= chance.sum()
    # The estimates hold only near the law that they were made under.
    step = np.clip(prior.start.mean + chance @ shift - law.mean, -1.5 * law.sd, 1.5 * law.sd)
    sd = np.clip(np.sqrt(chance @ (sds**2 + 1 / precision)), prior.least_sd, prior.most_sd)
    return Normal(float(law.mean + step), float(sd))
