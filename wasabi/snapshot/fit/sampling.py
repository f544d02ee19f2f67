"""Posterior draws by Hamiltonian Monte Carlo, and how far to trust them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wasabi.arrays import Array
from wasabi.parallel.cancellation import check_cancelled
from wasabi.snapshot.fit.likelihoods import LatentCells, Model, Posterior
from wasabi.snapshot.tasks import HERE, Runner

CHAINS = 4
DRAWS = 125  # kept from each chain
WARM_UP = 60
LEAPS = (2, 36)  # to a draw: as many as fit in SECONDS
SECONDS = 2.5
BATCH = 5
ACCEPTANCE = 0.65


def sample_posteriors(
    models: Sequence[Model], run: Runner = HERE, seed: int = 0, draws: int = DRAWS
) -> list[Array]:
    """For each model, (chains, draws, parameters) of logarithms, in the order of its `logs`."""
    per_leap = CHAINS * (WARM_UP + draws) * sum(model.gradient_seconds for model in models)
    # The chains of a network that misses its cells do not mix at any affordable length.
    wasted = max(1, models[0].dispersion / 2) if isinstance(models[0].cells, LatentCells) else 1
    leaps = int(np.clip(SECONDS / wasted / per_leap, *LEAPS))
    tasks = [(m, chain, seed, draws, leaps) for m in range(len(models)) for chain in range(CHAINS)]
    seconds = leaps * per_leap
    chains = run.map(_chain, list(models), tasks, label="sampling", seconds=seconds, threads=True)
    starts = range(0, len(chains), CHAINS)
    return [np.array(chains[start : start + CHAINS]) for start in starts]


def _chain(models: list[Model], task: tuple[int, int, int, int, int]) -> Array:
    index, chain, seed, draws, leaps = task
    posterior = models[index].posterior()
    mode = posterior.free(models[index].fit["logs"])
    rng = np.random.default_rng([seed, index, chain])
    return run_chain(posterior, mode, draws, leaps, rng)[:, posterior.slots]


def run_chain(
    posterior: Posterior, mode: Array, draws: int, leaps: int, rng: np.random.Generator
) -> Array:
    """Draws (draws, free parameters) from a chain that starts at the `mode`.

    The warm-up tunes the step, and takes the metric from the mean curvature over its draws. Their
    covariance would serve worse: these posteriors are bent, and a chain then sticks in their tails.
    """
    state, visited = mode.copy(), [mode]
    step, tried, kept = 0.3, [], []
    tuning = WARM_UP // BATCH
    for batch in range(tuning - (-draws // BATCH)):
        check_cancelled()
        if batch in (0, tuning // 2):
            axes = np.linalg.cholesky(posterior.covariance(*visited)).T.copy()
        # Unequal steps get a chain out of narrow places, and keep its paths from closing.
        steps = step * rng.uniform(0.15, 1.3, BATCH)
        momenta = rng.standard_normal((BATCH, len(mode)))
        drawn, accepted = posterior.kernel.hamiltonian(
            state, axes, steps, leaps, momenta, -rng.standard_exponential(BATCH)
        )
        if batch < tuning:
            visited += list(drawn[::2])
            tried.append(step * np.exp(2.5 * (accepted - ACCEPTANCE) / np.sqrt(batch + 2)))
            step = tried[-1] if batch < tuning - 1 else float(np.mean(tried[-4:]))
        else:
            kept.append(drawn)
    return np.concatenate(kept)[:draws]


def diagnose(chains: Array) -> tuple[Array, Array]:
    """Split R-hat and effective sample size of each parameter; `chains` as sampled above."""
    length = chains.shape[1] // 2
    halves = np.concatenate([chains[:, :length], chains[:, -length:]])
    spectrum = np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * length, axis=1)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2, axis=1)[:, :length].mean(axis=0) / length
    within = covariance[0] * length / (length - 1) + 1e-100
    pooled = covariance[0] + halves.mean(axis=1).var(axis=0, ddof=1) + 1e-100
    correlation = 1 - (within - covariance) / pooled
    # Geyer's rule: sum pairs of lags for as long as they stay positive.
    pairs = correlation[: length // 2 * 2].reshape(length // 2, 2, -1).sum(axis=1)
    time = 2 * (pairs * np.cumprod(pairs > 0, axis=0)).sum(axis=0) - 1
    return np.sqrt(pooled / within), len(halves) * length / np.maximum(time, 1)


def unsettled(rhat: Array, ess: Array) -> NDArray[np.bool_]:
    """Which parameters' draws are too few, or differ too much between chains, to be trusted."""
    return (rhat > 1.1) | (ess < 40)
