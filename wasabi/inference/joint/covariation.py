"""Fits the hidden factors again, in the form in which simulated cells have them.

The search finds them in correlations, but a simulation multiplies each gene by
exp(loadings . z + d). Scores that were read off linearly would be far too extreme for that.
"""

from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array, Indices, weighted_squares
from wasabi.data.cells import TimeCourse
from wasabi.estimation.depth import Depth
from wasabi.estimation.samples import group_totals
from wasabi.inference.joint.factors import predicted_correlations, programmes
from wasabi.inference.joint.likelihood import Particles
from wasabi.model.streams import stream_key

_CELLS = 256  # of each of the control's times, for simulated cells to draw from
_ROUNDS = 20
_LOADING_SD = 0.5  # about the loadings that the search found
_NETWORK_PROGRAMMES = 4
_UNIT = 0.2  # of a gene's mean: so much of a continuous value counts as one molecule
_LEAST_UNSHARED = 0.2  # Smaller bursts would also pass less noise to the gene's targets.
_DISPERSIONS = (0.05, 10.0)  # the least and most squared CV that a gene has of its own


class Covariation(NamedTuple):
    """Log fold changes per sd (genes, factors), and for each time a draw for each of some cells.

    `scores` are (cells, factors). `depths` (cells,) are logarithms, and are there only where depth
    was judged from the genes at hand, since it cannot then be told from the factors. `unshared`
    (genes,) is the part of a gene's squared CV that the factors leave to its bursts.
    """

    loadings: Array
    scores: list[Array]
    depths: list[Array]
    unshared: Array


def fit_covariation(particles: Particles, data: TimeCourse, depth: Depth) -> Covariation:
    """Negative binomial factor analysis of the control's cells, by stochastic EM.

    What the network supplies of the covariances enters as further factors, with fixed loadings,
    whose scores are not kept.
    """
    context, observed = particles.context, particles.context.observed
    random = np.random.default_rng(stream_key(context.seed, "factor scores"))
    kept = [
        random.permutation(members)[:_CELLS]
        for members, arm in zip(observed.samples.members, observed.samples.arm, strict=True)
        if arm == 0
    ]
    found = observed.log_loadings(particles.hyper.loadings)
    if not (count := found.shape[1]):
        return Covariation(
            found, [np.zeros((len(each), 0)) for each in kept], [], np.ones(len(found))
        )
    cells, time = np.concatenate(kept), np.repeat(range(len(kept)), [len(each) for each in kept])
    values = data.values[cells][:, np.isin(data.genes, observed.genes)].astype(float)
    if not data.counted:
        values /= _UNIT * values.mean(axis=0) + 1e-300
    judged = data.depth is None and depth.sd > 0
    network = programmes(predicted_correlations(particles).value, _NETWORK_PROGRAMMES)
    prior = found / 2  # A rare gene's linear loading overstates its logarithm's, by about twice.
    analysis = _FactorAnalysis(
        values,
        time,
        np.ones(len(cells)) if judged else depth.factors[cells],
        np.hstack([prior, observed.log_loadings(network), np.ones((len(found), int(judged)))]),
    )
    sds = np.ones(analysis.loadings.shape[1])
    if judged:
        sds[-1] = depth.sd
    for _ in range(_ROUNDS):
        scores = analysis.draw_scores(sds, random)
        analysis.fit_genes(scores, prior)
        if judged:
            sds[-1] = scores[:, -1].std()
    by_time = np.split(scores, np.bincount(time).cumsum()[:-1])
    loadings = analysis.loadings[:, :count]
    own, shared = analysis.dispersion, np.expm1((scores[:, :count] @ loadings.T).var(axis=0))
    return Covariation(
        loadings,
        [each[:, :count] for each in by_time],
        [each[:, -1] for each in by_time] if judged else [],
        np.maximum(own / (own + shared + own * shared), _LEAST_UNSHARED),
    )


class _FactorAnalysis:
    """`values` (cells, genes) have the mean level[time] known exp(scores . loadings)."""

    def __init__(self, values: Array, time: Indices, known: Array, loadings: Array) -> None:
        self.loadings = loadings
        self._values, self._time, self._known = values, time, known[:, None]
        self._levels = (group_totals(values.T, time) / np.bincount(time, known)).T + 1e-3
        self._modes = np.zeros((len(values), loadings.shape[1]))
        self.dispersion = np.full(len(loadings), 0.5)

    def draw_scores(self, sds: Array, random: np.random.Generator) -> Array:
        """From each cell's posterior (cells, factors), by Laplace's method."""
        loadings = self.loadings
        for _ in range(2):
            mean, weight = self._expected(self._modes)
            covariance = np.linalg.inv(weighted_squares(mean * weight, loadings) + np.diag(sds**-2))
            gradient = (self._values - mean) * weight @ loadings - self._modes / sds**2
            self._modes += (covariance @ gradient[..., None])[..., 0].clip(-1, 1)
        # The posterior is skewed, and its mean lies below its mode.
        pairs = loadings[:, :, None] * loadings[:, None]
        variances = np.tensordot(covariance, pairs, ((1, 2), (1, 2)))
        skew = covariance @ (mean * weight**2 * variances @ loadings)[..., None] / 2
        noise = np.linalg.cholesky(covariance) @ random.normal(size=skew.shape)
        return np.asarray(self._modes + (noise - skew)[..., 0])

    def fit_genes(self, scores: Array, prior: Array) -> None:
        """A step on the levels, the dispersions, and as many loadings as have a `prior` mean."""
        values, count = self._values, prior.shape[1]
        for _ in range(2):
            mean, weight = self._expected(scores)
            seen, due = (group_totals((x * weight).T, self._time).T + 0.1 for x in (values, mean))
            self._levels *= seen / due
        (mean, weight), own = self._expected(scores), scores[:, :count]
        curvature = weighted_squares((mean * weight).T, own) + np.eye(count) / _LOADING_SD**2
        gradient = ((values - mean) * weight).T @ own
        gradient -= (self.loadings[:, :count] - prior) / _LOADING_SD**2
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        self.loadings[:, :count] += step.clip(-_LOADING_SD, _LOADING_SD)
        excess = (((values - mean) ** 2 - values) * weight**2).sum(axis=0)
        self.dispersion = np.clip(excess / ((mean * weight) ** 2).sum(axis=0), *_DISPERSIONS)

    def _expected(self, scores: Array) -> tuple[Array, Array]:
        """Each value's mean, and that over its variance."""
        mean = self._levels[self._time] * self._known * np.exp(scores @ self.loadings.T)
        return mean, 1 / (1 + mean * self.dispersion)
