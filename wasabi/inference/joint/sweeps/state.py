"""One chain of the search, and the order in which it visits the genes."""

from dataclasses import dataclass, field

import numpy as np

from wasabi.arrays import Array
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.parameters import Fit, Packed, pack
from wasabi.model.streams import stream_key

_SECONDS_PER_GENE = 0.009  # for 256 particles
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
        return cls(number, _first_order(context, number), [None] * context.genes)

    def packed(self) -> Packed:
        """`placed`, for `unpack_network`."""
        return pack([[fit] if fit else [] for fit in self.placed])


def sweep_seconds(context: Context, chains: int) -> float:
    """A rough CPU time for one sweep of all chains."""
    return _SECONDS_PER_GENE * chains * context.genes * (1 + context.first_particle[-1] / 256) / 2


def _first_order(context: Context, chain: int) -> list[int]:
    """By wave time, or else by the size of the response, but after any gene whose arm moves it.

    Each chain breaks near ties in its own way.
    """
    random = np.random.default_rng(stream_key(context.seed, "order", chain))
    if context.stimulated and (context.sample_of[0] >= 0).sum() > 1:
        rank = _wave_times(context, random)
    else:
        strength = np.log1p(np.maximum(context.contrasts.z**2 - 4, 0).sum(axis=1))
        rank = -strength - random.gumbel(size=context.genes)
    genes = np.argsort(rank, kind="stable").tolist()
    perturbed = [gene for gene in genes if context.treated_in[gene]]
    ordered: dict[int, None] = {}
    # A gene that moves in few arms is above those that move in more.
    perturbed.sort(key=lambda gene: context.moved_in[gene].bit_count() + random.gumbel())
    for gene in genes:
        above = [each for each in perturbed if context.treated_in[each] & context.moved_in[gene]]
        ordered |= dict.fromkeys([*above, gene])
    return list(ordered)


def _wave_times(context: Context, random: np.random.Generator) -> Array:
    """When each gene of the first arm is a third of the way, were its means a little different."""
    observed, line = context.observed, context.timeline
    own = np.flatnonzero(observed.samples.arm == 0)
    times, variance = line.times[observed.samples.time[own]], observed.variance[:, own]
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
    return np.array(reached)
