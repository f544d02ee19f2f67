"""One chain of the search, and the order in which it visits the genes."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from wasabi.inference.joint.context import Context
from wasabi.inference.joint.parameters import Fit, Packed, pack
from wasabi.model.streams import stream_key

_SECONDS_PER_GENE = 0.006  # for 256 particles
_ORDER_NOISE = 0.3  # standard errors of the means


@dataclass
class Chain:
    """`placed` drives each gene's particles; `rankings` is what it weighed in each sweep."""

    number: int
    order: list[int]
    placed: list[Fit | None]
    rankings: list[list[list[Fit]]] = field(default_factory=list)

    @classmethod
    def start(cls, context: Context, number: int) -> Chain:
        return cls(number, _wave_order(context, number), [None] * context.genes)

    def packed(self) -> Packed:
        """`placed`, for `unpack_network`."""
        return pack([[fit] if fit else [] for fit in self.placed])


def sweep_seconds(context: Context, chains: int) -> float:
    """A rough CPU time for one sweep of all chains."""
    return _SECONDS_PER_GENE * chains * context.genes * (1 + context.first_particle[-1] / 256) / 2


def _wave_order(context: Context, chain: int) -> list[int]:
    """The genes by the time at which they are a third of the way; each chain breaks near ties."""
    observed, line = context.observed, context.timeline
    own = np.flatnonzero(observed.samples.arm == 0)
    times, variance = line.times[observed.samples.time[own]], observed.variance[:, own]
    random = np.random.default_rng(stream_key(context.seed, "order", chain))
    mean = observed.mean[:, own] + _ORDER_NOISE * random.normal(size=variance.shape) * variance**0.5
    change = np.abs(mean - mean[:, :1])
    seen = change.max(axis=1)
    # A gene that is still rising at the end has further to go than was seen.
    ahead = np.minimum(observed.bursts - mean[:, 0], 3 * seen) * (mean[:, -1] > mean[:, 0])
    marks = np.maximum(0.35 * np.maximum(seen, ahead), 3 * variance[:, :2].sum(axis=1) ** 0.5)
    reached = [
        np.interp(mark, row[after - 1 : after + 1], times[after - 1 : after + 1])
        if (after := int(np.argmax(row >= mark)))
        else times[-1] * (2 - row.max() / mark)
        for row, mark in zip(change, marks, strict=True)
    ]
    return [int(gene) for gene in np.argsort(reached, kind="stable")]
