"""What the genes have in common, learnt from them all (empirical Bayes)."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array, Indices
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.parameters import Fit, edge_rows
from wasabi.model.trust import Trust


class Normal(NamedTuple):
    mean: float
    sd: float


class _Hyperprior(NamedTuple):
    """A prior before any gene is seen, the sd of its mean, and its usual and extreme sd."""

    start: Normal
    mean_sd: float
    usual_sd: float
    least_sd: float
    most_sd: float


# In logarithms but for theta. Lifetimes multiply the timeline's, and midpoints the context's.
_HYPERPRIORS = {
    "d0": _Hyperprior(Normal(0, 0.7), 1.0, 0.4, 0.15, 0.6),
    # A wider prior lets a sibling with a fleeting protein stand in for the common regulator.
    "d1": _Hyperprior(Normal(0, 0.5), 1.0, 0.4, 0.15, 0.45),
    "start": _Hyperprior(Normal(0, 0.5), 0.5, 0.2, 0.1, 0.5),
    "gamma": _Hyperprior(Normal(np.log(4), 0.3), 0.3, 0.2, 0.1, 0.3),
    "theta": _Hyperprior(Normal(7, 3), 3.0, 3.0, 1.5, 3.5),
    "midpoint": _Hyperprior(Normal(0, 0.3), 0.15, 0.3, 0.1, 0.6),
    "size": _Hyperprior(Normal(0, 0.3), 0.2, 0.3, 0.15, 0.5),
    "small_bursts": _Hyperprior(Normal(0, 0.4), 0.4, 0.4, 0.2, 0.6),
    # Narrow, since an edge must not escape the correlation that it predicts.
    "coupling": _Hyperprior(Normal(0, 0.1), 0.15, 0.08, 0.08, 0.1),
    "basal": _Hyperprior(Normal(0, 1.5), 0.5, 1.2, 0.4, 2.5),
}
_OF_GENES = {
    "d0": at.D0,
    "size": at.SIZE,
    "small_bursts": at.SMALL_BURSTS,
    "coupling": at.COUPLING,
}
_OF_EDGES = {"gamma": at.GAMMA, "d1": at.D1, "start": at.START}
_LEAST_STIMULATED = 0.25
_SHAPE_IN_STEP = 1e6  # of a gamma distribution that stands for a fixed time
_CONCENTRATIONS = np.geomspace(0.3, 30, 13)


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    """All that the genes share.

    Attributes
    ----------
    priors
        The distributions that each gene's parameters are drawn from, by name.
    stimulated
        The share of the regulated genes that the stimulus acts on.
    concentration
        Of the Dirichlet prior on the regulators' shares of all edges: small where there are hubs.
    relays
        Unmeasured regulators per measured one. It starts high, so that they can be found, and each
        estimate is the next one's prior, so that it fades where none is.
    further
        The share of the regulated genes that have several regulators.
    trust
        In the user's weighted edges.
    dispersion
        The classes' chi-squared per degree of freedom, in a typical gene.
    library_sd
        Of the log factor by which one batch misreads one gene at one time.
    shape_sd
        Of the log factor by which one of a gene's classes is off in all samples.
    latency, delay
        The time until a cell hears the stimulus has the sd `delay`, and a mean of the two together,
        in the timeline's unit. Without a latency it is exponential.
    unresponsive
        The share of the cells that never hear it.
    efficiency : (arms,)
        The share of the cells that are perturbed.
    loadings : (genes, factors)
        Hidden factors, whose products are the correlations that they cause.
    pair_sd
        Of the correlation of two genes that neither they nor the network explain.
    """

    library_sd: float
    shape_sd: float
    efficiency: Array
    loadings: Array
    priors: dict[str, Normal] = field(
        default_factory=lambda: {name: each.start for name, each in _HYPERPRIORS.items()}
    )
    stimulated: float = _LEAST_STIMULATED
    concentration: float = float(_CONCENTRATIONS[-1])
    relays: float = 0.2
    further: float = 0.3
    trust: Trust = field(default_factory=Trust)
    dispersion: float = 1.5
    latency: float = 0.0
    delay: float = 0.0
    unresponsive: float = 0.0
    pair_sd: float = 0.0

    @property
    def delay_distribution(self) -> tuple[float, float]:
        """The mean and shape of that time's gamma distribution."""
        mean = self.latency + self.delay
        return mean, (mean / self.delay) ** 2 if self.delay else _SHAPE_IN_STEP


def learn_priors(
    hyper: Hyperparameters, context: Context, networks: list[list[Fit]]
) -> Hyperparameters:
    """The priors that best explain the fits made under these; each network has a fit per gene."""
    found = defaultdict(list)
    for fits in networks:
        for gene, fit in enumerate(fits):
            for name, mean, variance in _estimates(context, gene, fit):
                if variance > 0:
                    found[name].append((mean, variance))
    priors = hyper.priors | {
        name: _random_effects(np.array(pairs).T, hyper.priors[name], name, 1 / len(networks))
        for name, pairs in found.items()
    }
    # Where cells are out of step, short lifetimes mimic the edges that are still missing, and then
    # keep them from being found.
    quickening = context.settings.quickening if hyper.delay else np.inf
    # Proteins may lag behind their mRNA at time 0; an excess would only mimic the stimulus.
    # Nor may genes be coupled more than the model says, which would mimic hidden factors.
    limits = {"start": 0.0, "coupling": 0.0} | {
        rate: min(context.timeline.fastest(rate), hyper.priors[rate].mean + quickening)
        for rate in ("d0", "d1")
    }
    priors |= {n: Normal(min(priors[n].mean, most), priors[n].sd) for n, most in limits.items()}
    # Genes differ in it only as far as they lag at all.
    lag, sd = priors["start"]
    priors["start"] = Normal(lag, min(sd, 0.1 - 0.4 * lag))
    return replace(hyper, priors=priors)


def learn_structure(
    hyper: Hyperparameters, context: Context, networks: list[list[Fit]]
) -> Hyperparameters:
    """The prior on edges. The networks are draws, as the likeliest ones lack every weak edge."""
    sets = [fit.regulators.causes for fits in networks for fit in fits]
    stimulated = sum(context.stimulus in causes for causes in sets) / len(networks)
    regulated = sum(map(bool, sets)) / len(networks)
    degrees = np.array([_out_degrees(context, fits) for fits in networks])
    measured = (degrees[:, : context.genes] > 0).sum() / len(networks)
    sure = degrees[:, context.first_relay :] >= context.settings.relay_size
    per_gene = np.array([_in_degrees(context, fits) for fits in networks])
    several, some = (np.sum(per_gene > least) / len(networks) for least in (1, 0))
    return replace(
        hyper,
        stimulated=max(_LEAST_STIMULATED, (stimulated + 1) / (regulated + 4)),
        concentration=_concentration(context, degrees),
        relays=(sure.sum() / len(networks) + 10 * hyper.relays) / (measured + 10),
        further=(several + 0.6) / (some + 2),
    )


def combine(moments: Array, prior: Normal, share: float) -> Normal:
    """One posterior from fits made under `prior`, each counting for `share`."""
    own, error = _without_prior(moments, prior)
    weight = np.r_[share / error, 1 / prior.sd**2]
    return Normal(float(np.average(np.r_[own, prior.mean], weights=weight)), weight.sum() ** -0.5)


def agreement(moments: Array, prior: Normal) -> float:
    """The log Bayes factor for fits under `prior` being of one value, not of one each."""
    own, error = _without_prior(moments, prior)
    # Some leeway remains, for what the model gets wrong in each.
    off, apart, near = own - prior.mean, error + prior.sd**2, error + 0.2 * prior.sd**2
    common, pull, precision = 0.8 * prior.sd**2, (off / near).sum(), (1 / near).sum()
    together = (off**2 / near + np.log(near)).sum() + np.log1p(common * precision)
    together -= pull**2 / (1 / common + precision)
    return float((off**2 / apart + np.log(apart)).sum() - together) / 2


def _estimates(context: Context, gene: int, fit: Fit) -> Iterable[tuple[str, float, float]]:
    causes, signs = fit.regulators.causes, fit.regulators.signs
    if causes:
        for name, index in _OF_GENES.items():
            yield name, fit.mean[index], fit.variance[index]
    for cause, sign, means, variances in zip(
        causes, signs, edge_rows(fit.mean), edge_rows(fit.variance), strict=False
    ):
        if cause == gene or cause >= context.genes:
            continue
        for name, index in _OF_EDGES.items():
            yield name, means[index], variances[index]
        if len(causes) == 1:
            yield "theta", sign * means[at.THETA], variances[at.THETA]
            yield "basal", sign * fit.mean[at.BASAL], fit.variance[at.BASAL]
            yield "midpoint", means[at.MIDPOINT] - context.midpoints[cause], variances[at.MIDPOINT]


def _out_degrees(context: Context, fits: list[Fit]) -> Indices:
    causes = [c for gene, fit in enumerate(fits) for c in fit.regulators.causes if c != gene]
    return np.bincount(np.array(causes, np.intp), minlength=len(context.source))


def _in_degrees(context: Context, fits: list[Fit]) -> list[int]:
    return [
        sum(context.has_protein[cause] for cause in fit.regulators.causes if cause != gene)
        for gene, fit in enumerate(fits)
    ]


def _concentration(context: Context, degrees: Indices) -> float:
    """The posterior mean, on a log scale, under the Dirichlet-multinomial of the out-degrees."""
    eligible = context.responds & (context.prior.log_odds[:, :-1] > -np.inf).any(axis=0)
    degrees, alpha = degrees[:, np.flatnonzero(eligible)], _CONCENTRATIONS[:, None, None]
    total = alpha * max(degrees.shape[1], 1)
    loglik = (gammaln(alpha + degrees) - gammaln(alpha)).sum(axis=2, keepdims=True)
    loglik += gammaln(total) - gammaln(total + degrees.sum(axis=1, keepdims=True))
    weights = softmax(loglik.mean(axis=(1, 2)))
    return float(np.exp(weights @ np.log(_CONCENTRATIONS)))


def _without_prior(moments: Array, prior: Normal) -> tuple[Array, Array]:
    """What the data alone said, and with what variance, given `moments` (2, n) under `prior`."""
    means, variances = moments
    error = 1 / np.maximum(1 / variances - 1 / prior.sd**2, 1e-6)
    return prior.mean + (means - prior.mean) / variances * error, error


def _random_effects(moments: Array, prior: Normal, name: str, share: float) -> Normal:
    """A random-effects fit, in which each estimate counts for `share` and outliers are clipped."""
    hyper, (own, error) = _HYPERPRIORS[name], _without_prior(moments, prior)
    reach, centre = 2 * np.sqrt(error + hyper.usual_sd**2), prior.mean
    for _ in range(5):
        weight = share * np.minimum(1, reach / (np.abs(own - centre) + 1e-9)) * 4 / reach**2
        centre = np.average(np.r_[own, prior.mean], weights=np.r_[weight, hyper.mean_sd**-2])
    own = np.clip(own, centre - reach, centre + reach) - hyper.start.mean

    sds = hyper.usual_sd * np.exp(np.linspace(-1.5, 1, 11))
    weight = 1 / (error + sds[:, None] ** 2)
    precision = share * weight.sum(axis=1) + hyper.mean_sd**-2
    shift = share * (weight * own).sum(axis=1) / precision
    fit = share * (np.log(weight) - weight * (own - shift[:, None]) ** 2).sum(axis=1)
    fit -= (shift / hyper.mean_sd) ** 2 + np.log(precision) + 4 * np.log(sds / hyper.usual_sd) ** 2
    chance = np.exp((fit - fit.max()) / 2)
    chance /= chance.sum()
    # The estimates hold only near the prior that they were made under.
    step = np.clip(hyper.start.mean + chance @ shift - prior.mean, -1.5 * prior.sd, 1.5 * prior.sd)
    sd = np.clip(np.sqrt(chance @ (sds**2 + 1 / precision)), hyper.least_sd, hyper.most_sd)
    return Normal(float(prior.mean + step), float(sd))
