"""One way to regulate one gene, and its calibration. The kernel declares the parameters' layout."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import compress, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array

DRIFT = slice(at.FIRST_DRIFT, at.FIRST_EDGE)
Packed = dict[str, np.ndarray]


def edge_rows(parameters: Array) -> Array:
    """A view of the causes' parameters, as (..., causes, parameters of one)."""
    return parameters[..., at.FIRST_EDGE :].reshape(*parameters.shape[:-1], at.CAUSES, at.PER_EDGE)


def padded(rows: Iterable[tuple[int, ...]]) -> NDArray[np.int32]:
    """Tuples of causes as the kernel takes them."""
    return np.array([row + (-1,) * (at.CAUSES - len(row)) for row in rows], np.int32)


class Key(NamedTuple):
    """What tells two regulator sets apart."""

    causes: frozenset[int]
    drifts: bool


@lru_cache(4096)  # A search asks for the same few over and over.
def _key(causes: tuple[int, ...], drifts: bool) -> Key:
    return Key(frozenset(causes), drifts)


class RegulatorSet(NamedTuple):
    """A gene's causes.

    Attributes
    ----------
    causes, signs
        Numbered as in `Context`, the target too if it regulates itself, and +1 or -1 for each.
    drifts
        Whether the gene also follows a free curve, which stands for causes that were not measured.
    value : (parameters,)
        The calibrated parameters, or where calibration starts; NaN stands for the prior's mean.
    """

    causes: tuple[int, ...] = ()
    signs: tuple[int, ...] = ()
    drifts: bool = False
    value: Array = np.full(at.PARAMETERS, np.nan)

    @property
    def key(self) -> Key:
        return _key(self.causes, self.drifts)

    def sign_of(self, cause: int) -> int:
        return self.signs[self.causes.index(cause)]

    def without(self, cause: int) -> RegulatorSet:
        """The set with one cause less; if only one is left, its calibration starts afresh."""
        kept = [other != cause for other in self.causes]
        smaller = RegulatorSet(
            tuple(compress(self.causes, kept)), tuple(compress(self.signs, kept))
        )
        if len(smaller.causes) <= 1:
            return smaller
        value = self.value.copy()
        edge_rows(value)[: sum(kept)] = edge_rows(self.value)[np.flatnonzero(kept)]
        return smaller._replace(value=value)


class Fit(NamedTuple):
    """A calibrated regulator set.

    Attributes
    ----------
    feedback
        The regulators that lay downstream of the target.
    score
        The log of its posterior probability, but for a constant.
    mean, variance : (parameters,)
        Of the parameters' posterior.
    probability
        Among the gene's sets, once they have been weighed.
    """

    regulators: RegulatorSet
    feedback: frozenset[int]
    score: float
    loglik: float
    mean: Array
    variance: Array
    probability: float = 1.0

    def upstream(self, target: int) -> list[int]:
        """The causes that come before the target, inputs included."""
        return [c for c in self.regulators.causes if c != target and c not in self.feedback]


def pack(lists: Sequence[Sequence[Fit]]) -> Packed:
    """Lists of fits as a few arrays, to be sent and saved."""
    fits = [fit for each in lists for fit in each]
    edges = [
        (cause, sign, cause in fit.feedback)
        for fit in fits
        for cause, sign in zip(fit.regulators.causes, fit.regulators.signs, strict=True)
    ]
    return {
        "sizes": np.array([len(each) for each in lists]),
        "edges": np.array(edges, np.int32),
        "sets": np.array([(len(f.regulators.causes), f.regulators.drifts) for f in fits], np.int8),
        "scores": np.array([(fit.score, fit.loglik, fit.probability) for fit in fits]),
        "parameters": np.array(
            [(f.regulators.value, f.mean, f.variance) for f in fits], np.float32
        ),
    }


def unpack(packed: Packed) -> list[list[Fit]]:
    """The lists that `pack` was given, their parameters rounded to single precision."""
    edges, fits = iter(packed["edges"].tolist()), []
    for (count, drifts), (score, loglik, probability), (value, mean, variance) in zip(
        packed["sets"].tolist(),
        packed["scores"].tolist(),
        packed["parameters"],
        strict=True,
    ):
        causes, signs, fed_back = zip(*islice(edges, count), strict=True) if count else ((), (), ())
        regulators = RegulatorSet(causes, signs, bool(drifts), value)
        feedback = frozenset(compress(causes, fed_back))
        fits.append(Fit(regulators, feedback, score, loglik, mean, variance, probability))
    remaining = iter(fits)
    return [list(islice(remaining, size)) for size in packed["sizes"].tolist()]


def unpack_network(packed: Packed) -> list[Fit | None]:
    """Of lists that hold one fit per gene, or none."""
    return [fits[0] if fits else None for fits in unpack(packed)]
