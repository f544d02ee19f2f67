"""How much a gene's observed response counts for or against a predicted one.

No candidate is exact, so a response may be off by a share of the gene's level and a share of
itself, beyond sampling error. The errors are Student's t, and those of one gene's times are far
from independent. `suggest` expects what `reweigh` finds, because both use this distribution.
"""

import numpy as np

from wasabi.arrays import Array

_OF_LEVEL = 0.08
_OF_RESPONSE = 0.25
_DEGREES = 4.0
_INDEPENDENT_TIMES = 5.0
_TINY = 1e-12


def log_likelihood(observed: Array, predicted: Array, sampling: Array, level: Array) -> Array:
    """Of responses along a last axis of time, with variance `sampling`, for a gene at `level`."""
    variance, times = _variance(predicted**2, sampling, level), observed.shape[-1]
    misfit = ((observed - predicted) ** 2 / variance).sum(axis=-1)
    spread = np.log(variance / (level**2 + _TINY)).sum(axis=-1)
    return -_power(times) / 2 * (spread + (_DEGREES + times) * np.log1p(misfit / _DEGREES))


def confusion(responses: Array, sampling: Array, level: Array) -> Array:
    """For responses (networks, genes, times), how well each network's passes for each other's.

    Returns (networks, networks, genes): the expected likelihood ratio, 1 for equal responses.
    """
    first, second, times = responses[:, None], responses[None], responses.shape[-1]
    variance = _variance((first**2 + second**2) / 2, sampling, level)
    gap, usual = ((first - second) ** 2 / variance).sum(axis=-1), _DEGREES + times
    return np.asarray((1 + gap / usual) ** (-_power(times) * usual / 2))


def _variance(squared_response: Array, sampling: Array, level: Array) -> Array:
    return sampling + (_OF_LEVEL * level) ** 2 + _OF_RESPONSE**2 * squared_response + _TINY


def _power(times: int) -> float:
    return min(1.0, _INDEPENDENT_TIMES / times)
