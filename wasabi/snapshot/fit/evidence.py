"""Marginal likelihoods by thermodynamic integration (Calderhead and Girolami 2009)."""

from collections.abc import Sequence

import numpy as np

from wasabi.arrays import Array
from wasabi.parallel.cancellation import check_cancelled
from wasabi.snapshot.fit.likelihoods import Model, Posterior
from wasabi.snapshot.fit.sampling import WARM_UP, run_chain
from wasabi.snapshot.tasks import HERE, Runner

RUNGS = 10
BATCH = 30  # sweeps
TUNING, MEASURED = 3, 8  # batches
PILOT, LEAPS = 80, 5  # draws, and leaps to each


def cost(model: Model) -> float:
    """Roughly the seconds that a model's evidence takes."""
    ladder = model.seconds * RUNGS * BATCH * (TUNING + MEASURED)
    return ladder + model.gradient_seconds * LEAPS * (WARM_UP + PILOT)


def integrate_evidence(
    models: Sequence[Model], run: Runner = HERE, seed: int = 0
) -> list[list[float]]:
    """Each model's log evidence and its standard error."""
    tasks = [(index, seed) for index in range(len(models))]
    seconds = sum(map(cost, models))
    return run.map(
        _task, list(models), tasks, label="weighing models", seconds=seconds, threads=True
    )


def _task(models: list[Model], task: tuple[int, int]) -> list[float]:
    index, seed = task
    posterior = models[index].posterior()
    mode = posterior.free(models[index].fit["logs"])
    return list(thermodynamic_integration(posterior, mode, np.random.default_rng([seed, index])))


def thermodynamic_integration(
    posterior: Posterior, mode: Array, rng: np.random.Generator
) -> tuple[float, float]:
    """The log evidence and its error, along the path q^(1 - beta) p^beta.

    p is the posterior. q is a Gaussian fitted to it, not the prior: the two ends then differ by
    a few nats instead of thousands. The error adds that of sampling to that of the ladder.
    """
    pilot = run_chain(posterior, mode, PILOT, LEAPS, rng)
    weight = PILOT / (PILOT + 4 * len(mode))
    covariance = weight * np.cov(pilot.T) + (1 - weight) * posterior.covariance(mode)
    mean, axes = pilot.mean(axis=0), np.linalg.cholesky(covariance).T.copy()
    # No rung at 0, where one draw beyond a cliff of the likelihood would swamp the mean.
    betas = (np.arange(1, RUNGS + 1) / RUNGS) ** 3
    states = np.linalg.solve(axes.T, (pilot[-RUNGS:] - mean).T).T.copy()
    stride, traces = np.full(RUNGS, 0.5), []
    for batch in range(TUNING + MEASURED):
        check_cancelled()
        strides = np.minimum(stride * rng.uniform(0.3, 1.7, (BATCH, RUNGS)), 1)
        normals = rng.standard_normal((BATCH, *states.shape))
        log_uniforms = -rng.standard_exponential((BATCH, RUNGS, 2))
        trace, accepted = posterior.kernel.temper(
            states, mean, axes, betas, strides, normals, log_uniforms
        )
        if batch < TUNING:
            stride = np.minimum(stride * np.exp(2 * (accepted - 0.3)), 2)
        else:
            traces.append(trace)

    whole = np.concatenate(traces)
    area = _area(betas, whole)
    sampling = np.std([_area(betas, part) for part in np.split(whole, 4)], ddof=1) / 2
    ladder = abs(area - _area(betas[1::2], whole[:, 1::2])) / 3
    normaliser = np.linalg.slogdet(2 * np.pi * covariance)[1] / 2 + posterior.log_prior_constant
    return float(area + normaliser), float(np.hypot(sampling, ladder))


def _area(betas: Array, trace: Array) -> float:
    """The integral from 0 to 1 of the mean of `trace` (sweeps, rungs).

    Against log beta the integrand, beta times the mean, is smooth even where the mean dives.
    """
    level = trace[:, -1].mean()
    heights = betas * (trace.mean(axis=0) - level)
    slopes = heights + betas**2 * trace.var(axis=0)
    widths = np.diff(np.log(betas))
    trapezoids = widths @ (heights[1:] + heights[:-1]) / 2 - widths**2 @ np.diff(slopes) / 12
    return level + heights[0] + trapezoids
