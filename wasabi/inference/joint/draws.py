"""Whole networks, drawn from the genes' options."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array
from wasabi.inference.beam import Proposal, grow
from wasabi.inference.joint.posterior import Option
from wasabi.inference.joint.wiring import Wiring
from wasabi.model.streams import stream_key
from wasabi.parallel.cancellation import check_cancelled

_OPTIONS = 8  # per gene
_RAREST = 0.01  # of the likeliest option's probability
_DRAWS_PER_CANDIDATE = 2
_CYCLE_COST = 20.0


class Drawn(NamedTuple):
    """A wiring per gene, and how often the network came up."""

    wirings: list[Wiring]
    weight: int


def draw_networks(
    options: list[list[Option]], order: list[int], count: int, seed: int
) -> list[Drawn]:
    """The likeliest network, then up to `count - 1` others drawn from the posterior."""
    random, shape = np.random.default_rng(stream_key(seed, "candidates")), (len(options), _OPTIONS)
    options = [[o for o in own if o.probability >= _RAREST * own[0].probability] for own in options]
    wirings: dict[tuple[int, ...], list[Wiring]] = {}
    times: Counter[tuple[int, ...]] = Counter()
    for number in range(1 + _DRAWS_PER_CANDIDATE * count):
        check_cancelled()
        draw = _Draw(options, random.gumbel(size=shape) if number else np.zeros(shape))
        (chosen,) = grow(draw, [{}], order, width=1)
        picks = tuple(chosen[gene] for gene in range(len(options)))
        wirings.setdefault(picks, [draw.wirings[gene] for gene in range(len(options))])
        times[picks] += 1
    best = next(iter(times))
    times[best] = max(times.values())

    def rank(picks: tuple[int, ...]) -> tuple[bool, int, float]:
        chances = (options[gene][pick].probability for gene, pick in enumerate(picks))
        return picks == best, times[picks], sum(map(math.log, chances))

    return [Drawn(wirings[p], times[p]) for p in sorted(times, key=rank, reverse=True)[:count]]


class _Draw:
    """Each gene takes its option of highest log-probability plus `luck`, short of a cycle.

    Two chains may have found an edge in opposite directions, and a network should not have both.
    """

    def __init__(self, options: list[list[Option]], luck: Array) -> None:
        self.wirings: dict[int, Wiring] = {}
        self._options, self._luck = options, luck.tolist()
        self._above: dict[int, list[int]] = {}
        self._regulating: set[int] = set()

    def propose(
        self, candidates: Sequence[dict[int, int]], gene: int
    ) -> list[Proposal[dict[int, int], tuple[int, int]]]:
        return [
            Proposal(
                _CYCLE_COST * len(self._circular(gene, wiring)) - math.log(chance) - luck,
                candidates[0],
                (gene, rank),
            )
            for rank, ((chance, wiring), luck) in enumerate(
                zip(self._options[gene], self._luck[gene], strict=False)
            )
        ]

    def extend(self, proposal: Proposal[dict[int, int], tuple[int, int]]) -> dict[int, int]:
        _, picks, (gene, rank) = proposal
        picks[gene], wiring = rank, self._options[gene][rank].wiring
        self.wirings[gene] = wiring._replace(
            feedback=wiring.feedback | self._circular(gene, wiring)
        )
        self._above[gene] = self.wirings[gene].upstream(gene)
        self._regulating.update(self._above[gene])
        return picks

    def _circular(self, gene: int, wiring: Wiring) -> set[int]:
        if gene not in self._regulating:
            return set()
        return {source for source in wiring.upstream(gene) if gene in self._ancestors(source)}

    def _ancestors(self, gene: int) -> set[int]:
        found: set[int] = set()
        stack = [gene]
        while stack:
            new = set(self._above.get(stack.pop(), ())) - found
            found |= new
            stack.extend(new)
        return found
