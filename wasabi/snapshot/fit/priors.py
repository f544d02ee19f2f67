"""Kinetic parameters: their names, their priors and the ties between them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import log
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wasabi.arrays import Array
from wasabi.snapshot.logic import Structure

if TYPE_CHECKING:
    from wasabi.snapshot.fit.emulators import PseudoSeries

KINETIC = ("alpha", "lambda", "kappa", "h")
BIAS_SD = 0.05


class ParameterName(NamedTuple):
    """A parameter. `source` is an edge's regulator or a bias's branch; `sign` is an edge's."""

    name: str
    target: int
    source: int = -1
    sign: int = 0


class Tie(NamedTuple):
    """These `genes` share each of these parameters; edges share only with those of their sign.

    With a `spread` they are only alike: that is the sd of each logarithm about their mean. For
    alpha it is that of alpha / lambda, since genes of one level may still differ in speed.
    """

    genes: tuple[int, ...]
    names: tuple[str, ...] = KINETIC
    spread: float = 0.0

    def describe(self, genes: Sequence[str]) -> str:
        """As `read_ties` reads it."""
        return f"{','.join(self.names)}:{','.join(genes[g] for g in self.genes)}"


def kinetic_keys(structure: Structure) -> list[ParameterName]:
    """The parameters of these genes, in the compiled core's order."""
    keys = []
    for target, logic in structure:
        keys += [ParameterName(name, target) for name in ("alpha", "lambda", "initial")]
        for source, sign in zip(logic.inputs, logic.signs, strict=True):
            keys += [
                ParameterName("kappa", target, source, sign),
                ParameterName("h", target, source, sign),
            ]
    return keys


@dataclass(frozen=True, eq=False)
class Priors:
    """Log-normal priors: weak ones on the scale of the data, and those that the user `stated`.

    `scale`, `start` and `noise` are each gene's highest level, first level and noise. `stated`
    maps (name, target, regulator), with -1 for any, to a median and the sd of its logarithm.
    """

    duration: float
    scale: Array
    start: Array
    noise: Array
    stated: Mapping[tuple[str, int, int], tuple[float, float]] = field(default_factory=dict)
    ties: tuple[Tie, ...] = ()

    @classmethod
    def of(
        cls,
        series: PseudoSeries,
        duration: float = 1.0,
        stated: Mapping[tuple[str, int, int], tuple[float, float]] | None = None,
        ties: tuple[Tie, ...] = (),
    ) -> Priors:
        """On the scales of a series."""
        start = series.curves[:, :, 0].mean(axis=1)
        return cls(duration, series.scale, start, series.noise, stated or {}, ties)

    def slots(self, keys: Sequence[ParameterName]) -> list[int]:
        """Each parameter's position among the free ones; tied parameters have the same."""
        places: dict[object, int] = {}
        groups = [(key, *self._group(key)) for key in keys]
        return [places.setdefault(key if sd else group, len(places)) for key, group, sd in groups]

    def gaussian(self, keys: Sequence[ParameterName], slots: Sequence[int]) -> tuple[Array, Array]:
        """The mean and precision matrix of the free parameters' logarithms."""
        size = max(slots) + 1
        precision, pull = np.zeros((size, size)), np.zeros(size)
        groups: dict[tuple[object, float], list[int]] = {}
        for i, key in enumerate(keys):
            groups.setdefault(self._group(key), []).append(i)
        for (_, spread), own in groups.items():
            if spread:
                unit = np.eye(size)
                alike = unit[[slots[i] for i in own]]
                if keys[own[0]].name == "alpha":
                    alike -= unit[[slots[i + 1] for i in own]]
                alike -= alike.mean(axis=0)
                precision += alike.T @ alike / spread**2
        for i, (key, slot) in enumerate(zip(keys, slots, strict=True)):
            stated = self._stated(key)
            median, sd = stated or self._default(key)
            # Tied parameters average their priors, as they are one parameter.
            weight = 1 / (sd * sd * len(groups[self._group(key)]))
            precision[slot, slot] += weight
            pull[slot] += weight * log(median)
            if key.name == "alpha" and not stated:  # the default is on alpha / lambda
                decay = slots[i + 1]
                precision[decay, decay] += weight
                precision[slot, decay] -= weight
                precision[decay, slot] -= weight
                pull[decay] -= weight * log(median)
        return np.asarray(np.linalg.solve(precision, pull), float), precision

    def _group(self, key: ParameterName) -> tuple[object, float]:
        """What the parameters tied to this one have in common, and their spread."""
        for tie in self.ties:
            if key.target in tie.genes and key.name in tie.names:
                return (tie, key.name, key.sign), tie.spread
        return key, 0.0

    def _stated(self, key: ParameterName) -> tuple[float, float] | None:
        name, target, source, _ = key
        for place in ((name, target, source), (name, target, -1), (name, -1, -1)):
            if place in self.stated:
                return self.stated[place]
        return None

    def _default(self, key: ParameterName) -> tuple[float, float]:
        match key.name:
            case "alpha":
                return self.scale[key.target], 0.7
            case "lambda":
                return 5 / self.duration, 1.0
            case "initial":
                return max(self.start[key.target], 0.01 * self.scale[key.target]), 1.2
            case "kappa":
                return self.scale[key.source] / 2, 0.7
            case "h":
                return 6.0, 0.9
            case "noise":
                return self.noise[key.target], 1.0
        return 1.0, BIAS_SD
