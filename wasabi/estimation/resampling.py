"""Resampling of cells, for scores that carry sampling noise (bagging)."""

import numpy as np

from wasabi.arrays import Array, Indices
from wasabi.model.streams import stream_key


def bootstrap_weights(strata: Indices, seed: int, *stream: object, variance: float = 1.0) -> Array:
    """Weights (cells,) of the Bayesian bootstrap, with mean 1 in each stratum.

    A `variance` above 1 stands for a sample that is so many times smaller.
    """
    random = np.random.default_rng(stream_key(seed, *stream))
    weights = random.standard_gamma(1 / variance, len(strata))
    return np.asarray(weights * np.bincount(strata)[strata] / np.bincount(strata, weights)[strata])
