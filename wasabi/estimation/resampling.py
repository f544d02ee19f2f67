"""Resampling of cells, for scores that carry sampling noise (bagging)."""

import numpy as np

from wasabi.arrays import Array, Indices
from wasabi.model.streams import stream_key


def bootstrap_weights(strata: Indices, seed: int, *stream: object) -> Array:
    """Weights (cells,) of the Bayesian bootstrap, with mean 1 in each stratum."""
    weights = np.random.default_rng(stream_key(seed, *stream)).exponential(size=len(strata))
    return np.asarray(weights * np.bincount(strata)[strata] / np.bincount(strata, weights)[strata])
