"""One way to regulate one gene, and the layout of its parameters."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import compress, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wasabi._kernels import likelihood
from wasabi.arrays import Array

MOST_REGULATORS = likelihood.SIZES["regulators"]

# As in src_c/likelihood.pyx. A gene's parameters:
K_LOW, K_HIGH, D0, BASAL, STIMULUS_EFFECT = range(5)
DRIFT = slice(5, 3 + likelihood.SIZES["inputs"])
# those of each of its edges:
THETA, MIDPOINT, GAMMA, D1, START = range(PER_EDGE := 5)
EDGES = slice(DRIFT.stop, DRIFT.stop + MOST_REGULATORS * PER_EDGE)
# the log factor by which each sample is off,
BIAS = slice(EDGES.stop, EDGES.stop + likelihood.SIZES["biases"])
# and those that resize all bursts, and a barely active cell's, at the same mean.
SIZE, SMALL_BURSTS = BIAS.stop, BIAS.stop + 1
PARAMETERS = BIAS.stop + 2

STIMULUS = -1  # its number as a regulator
Key = tuple[frozenset[int], bool, bool]


def edge_rows(parameters: Array) -> Array:
    """A view of the edges' parameters, as (..., regulators, parameters of an edge)."""
    return parameters[..., EDGES].reshape(*parameters.shape[:-1], MOST_REGULATORS, PER_EDGE)


def padded(rows: Iterable[Sequence[int]], width: int) -> NDArray[np.int32]:
    """Lists of genes as the kernel takes them."""
    return np.array([(*row, *(-1,) * (width - len(row))) for row in rows], np.int32).reshape(
        -1, width
    )


class Plan(NamedTuple):
    """A gene's regulators, to be calibrated.

    Attributes
    ----------
    regulators, signs
        Genes by number, the target too if it regulates itself, and +1 or -1 for each.
    stimulus
        The sign of the stimulus' effect, or 0 for none.
    drifts
        Whether the gene also follows a free curve, which stands for causes that were not measured.
    value : (parameters,), optional
        Where the calibration starts; NaN stands for the prior's mean.
    """

    regulators: tuple[int, ...] = ()
    signs: tuple[int, ...] = ()
    stimulus: int = 0
    drifts: bool = False
    value: Array | None = None

    @property
    def key(self) -> Key:
        """The same for plans with the same causes."""
        return frozenset(self.regulators), self.stimulus != 0, self.drifts

    def sign_of(self, regulator: int) -> int:
        return self.signs[self.regulators.index(regulator)]

    def without(self, cause: int) -> Plan:
        """The plan with one cause less; if only one is left, it starts afresh."""
        kept = [rank for rank, gene in enumerate(self.regulators) if gene != cause]
        smaller = Plan(
            tuple(self.regulators[rank] for rank in kept),
            tuple(self.signs[rank] for rank in kept),
            self.stimulus * (cause != STIMULUS),
        )
        if smaller.causes <= 1 or self.value is None:
            return smaller
        value = self.value.copy()
        edge_rows(value)[: len(kept)] = edge_rows(self.value)[kept]
        return smaller._replace(value=value)

    @property
    def causes(self) -> int:
        return len(self.regulators) + abs(self.stimulus)


class Wiring(NamedTuple):
    """A calibrated plan.

    Attributes
    ----------
    feedback
        The regulators that lay downstream of the target.
    score
        The log of its posterior probability, but for a constant.
    moments : (2, parameters)
        Posterior means and variances.
    """

    plan: Plan
    value: Array
    feedback: frozenset[int]
    score: float
    loglik: float
    moments: Array

    @property
    def again(self) -> Plan:
        """The plan that starts from this calibration."""
        return self.plan._replace(value=self.value)

    def upstream(self, target: int) -> list[int]:
        """The regulators that come before the target."""
        return [g for g in self.plan.regulators if g != target and g not in self.feedback]


def pack(lists: Sequence[Sequence[Wiring]]) -> dict[str, Any]:
    """Lists of wirings as a few arrays, to be sent and saved."""
    wirings = [wiring for wirings in lists for wiring in wirings]
    edges = [
        (gene, sign, gene in wiring.feedback)
        for wiring in wirings
        for gene, sign in zip(*wiring.plan[:2], strict=True)
    ]
    return {
        "sizes": np.array([len(wirings) for wirings in lists]),
        "edges": np.array(edges, np.int32),
        "causes": np.array([(len(w.plan.regulators), *w.plan[2:4]) for w in wirings], np.int8),
        "scores": np.array([(wiring.score, wiring.loglik) for wiring in wirings]),
        "parameters": np.array([(wiring.value, *wiring.moments) for wiring in wirings], np.float32),
    }


def unpack(packed: dict[str, Any]) -> list[list[Wiring]]:
    """The lists that `pack` was given, their parameters rounded to single precision."""
    edges, wirings = iter(packed["edges"].tolist()), []
    for (count, stimulus, drifts), (score, loglik), parameters in zip(
        packed["causes"].tolist(),
        packed["scores"].tolist(),
        packed["parameters"].astype(float),
        strict=True,
    ):
        genes, signs, fed_back = zip(*islice(edges, count), strict=True) if count else ((), (), ())
        plan, feedback = Plan(genes, signs, stimulus, bool(drifts)), compress(genes, fed_back)
        wirings.append(
            Wiring(plan, parameters[0], frozenset(feedback), score, loglik, parameters[1:])
        )
    remaining = iter(wirings)
    return [list(islice(remaining, size)) for size in packed["sizes"].tolist()]
