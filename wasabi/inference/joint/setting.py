"""What every task of the joint method is given."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from wasabi._kernels import likelihood
from wasabi.arrays import Array
from wasabi.data.cells import STIMULUS
from wasabi.errors import InputError
from wasabi.inference.joint.observations import Observations
from wasabi.inference.joint.timeline import Timeline
from wasabi.inference.joint.wiring import MOST_REGULATORS
from wasabi.model.edge_prior import EdgePrior

_CELLS_PER_BATCH = 500
_SIMULATION_NOISE = 0.64  # of a particle, over that of a cell


def refuse_crowded_targets(prior: EdgePrior) -> None:
    """Refuse more required regulators for one gene than the kernel takes."""
    counts = Counter({gene: len(set(prior.required_of(gene)) - {STIMULUS}) for gene in prior.genes})
    for target, count in counts.most_common(1):
        if count > MOST_REGULATORS:
            raise InputError(
                f"{target} is given {count} regulators, and the joint method takes "
                f"{MOST_REGULATORS} besides the stimulus; keep the main ones."
            )


@dataclass(frozen=True, eq=False)
class Rules:
    """The user's prior by number, as (targets, regulators); the last regulator is the stimulus."""

    activates: NDArray[np.bool_]
    inhibits: NDArray[np.bool_]
    required: NDArray[np.bool_]

    @classmethod
    def of(cls, prior: EdgePrior, genes: tuple[str, ...]) -> Rules:
        prior = prior.subset(genes)
        rules = cls(prior.allows(1), prior.allows(-1), prior.required)
        # Left to themselves, genes only activate themselves.
        rules.inhibits[np.diag_indices(len(genes))] &= prior.required.diagonal()
        return rules

    def sign(self, target: int, regulator: int, wanted: float) -> int:
        """The sign of `wanted` if the edge may have it, else the other, else 0."""
        up, down = self.activates[target, regulator], self.inhibits[target, regulator]
        return 1 if up and (wanted > 0 or not down) else -int(down)


@dataclass(frozen=True, eq=False)
class Setting:
    """`slowest` is the decay that dilution alone gives, in the timeline's unit."""

    cells: Observations
    timeline: Timeline
    rules: Rules
    slowest: float
    seed: int

    @property
    def genes(self) -> int:
        return len(self.cells.genes)

    @property
    def cells_per_time(self) -> float:
        return float(np.diff(self.cells.bounds).mean())

    @property
    def particles(self) -> int:
        return likelihood.SIZES["batch"] * (1 if self.cells_per_time <= _CELLS_PER_BATCH else 2)

    @property
    def weight(self) -> float:
        """Of the log-likelihood: the particles' sampling error adds to that of the cells."""
        return 1 / (1 + _SIMULATION_NOISE * self.cells_per_time / self.particles)

    @cached_property
    def mrna(self) -> Array:
        """The observed mean (genes, points)."""
        return self.timeline.trace(self.cells.mean)

    @cached_property
    def midpoints(self) -> Array:
        """The log of each gene's protein halfway to full activity."""
        gain = self.timeline.protein_gain
        low, high = self.cells.lowest * gain.min(axis=1), self.cells.bursts * gain.max(axis=1)
        return np.asarray(np.log((low + high) / 2))
