"""Whole networks drawn from the genes' options, and calibrated so that they can be simulated."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wasabi.estimation.means import Array
from wasabi.inference.beam import Proposal, grow
from wasabi.inference.joint import wiring as at
from wasabi.inference.joint.beliefs import Beliefs, Proteins
from wasabi.inference.joint.particles import Particles, causal_order
from wasabi.inference.joint.posterior import Option
from wasabi.inference.joint.setting import Setting
from wasabi.inference.joint.shared import Shared, combine
from wasabi.inference.joint.sweeps import Chain, sweep_seconds, with_drift
from wasabi.inference.joint.wiring import Wiring, edge_rows, pack, unpack
from wasabi.model.streams import stream_key
from wasabi.runs.cancellation import check_cancelled
from wasabi.runs.run import Run

_OPTIONS = 8  # per gene
_RAREST = 0.01  # of the likeliest option's probability
_DRAWS_PER_CANDIDATE = 2
_CYCLE_COST = 20.0
_DRIFT_GAIN = 1.5  # nats per knot; chance alone reaches it once in a thousand

Picks = tuple[int, ...]
"""A network: the rank of each gene's option."""


class Candidates(NamedTuple):
    """`weights` are by network, best first; `wirings[gene][rank]` is a calibrated option."""

    weights: dict[Picks, float]
    wirings: list[dict[int, Wiring]]
    proteins: Proteins


def draw_candidates(
    setting: Setting,
    shared: Shared,
    chains: list[Chain],
    options: list[list[Option]],
    count: int,
    run: Run,
) -> Candidates:
    """The likeliest network, then up to `count - 1` others drawn from the posterior."""
    random = np.random.default_rng(stream_key(setting.seed, "candidates"))
    order, no_luck = chains[0].order, np.zeros((setting.genes, _OPTIONS))
    options = [[o for o in own if o.probability >= _RAREST * own[0].probability] for own in options]
    likeliest = _Draw(options, no_luck)
    best = likeliest.network(order)
    draws = Counter(
        _Draw(options, random.gumbel(size=no_luck.shape)).network(order)
        for _ in range(_DRAWS_PER_CANDIDATE * count)
    )
    draws[best] = max(draws[best] + 1, *draws.values())

    def rank(picks: Picks) -> tuple[bool, int, float]:
        chances = (options[gene][pick].probability for gene, pick in enumerate(picks))
        return picks == best, draws[picks], sum(math.log(chance) for chance in chances)

    kept = sorted(draws, key=rank, reverse=True)[:count]
    used = [list(dict.fromkeys(picks)) for picks in zip(*kept, strict=True)]
    wanted = [
        [likeliest.wirings[gene], *(options[gene][pick].wiring for pick in picks[1:])]
        for gene, picks in enumerate(used)
    ]
    proteins = _proteins(setting, shared, chains)
    task = (shared, proteins, order, pack(wanted))
    seconds = refit_seconds(setting)
    (packed,) = run.map(_refit, setting, [task], label="calibrating candidates", seconds=seconds)
    wirings = [dict(zip(*pair, strict=True)) for pair in zip(used, unpack(packed), strict=True)]
    return Candidates({picks: float(draws[picks]) for picks in kept}, wirings, proteins)


def refit_seconds(setting: Setting) -> float:
    """A rough CPU time for `draw_candidates`."""
    return 0.3 * sweep_seconds(setting, 1)


class _Draw:
    """Each gene takes its option of highest log-probability plus `luck`, short of a cycle.

    Two chains may have found an edge in opposite directions, and a network should not have both.
    """

    def __init__(self, options: list[list[Option]], luck: Array) -> None:
        self.wirings: dict[int, Wiring] = {}
        self._options, self._luck = options, luck.tolist()
        self._above: dict[int, list[int]] = {}
        self._regulating: set[int] = set()

    def network(self, order: list[int]) -> Picks:
        check_cancelled()
        picks: dict[int, int] = grow(self, [{}], order, width=1)[0]
        return tuple(picks[gene] for gene in range(len(order)))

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


def _proteins(setting: Setting, shared: Shared, chains: list[Chain]) -> Proteins:
    """One protein lifetime and start per gene, from what each of its targets made of them."""
    said: dict[int, list[Array]] = {}
    for chain in chains:
        for wiring, *_ in chain.options[-1]:
            for rank, gene in enumerate(wiring.plan.regulators):
                said.setdefault(gene, []).append(edge_rows(wiring.moments)[:, rank])
    beliefs = Beliefs(setting, shared)
    proteins = beliefs.proteins
    for gene, moments in said.items():
        for name, index in (("d1", at.D1), ("start", at.START)):
            found = np.array([pair[:, index] for pair in moments if pair[1, index] > 0]).T
            if found.size:
                getattr(proteins, name)[gene] = combine(found, shared.laws[name], 1 / len(chains))
    return beliefs.within_limits(proteins)


def _refit(setting: Setting, task: tuple[Shared, Proteins, list[int], Any]) -> dict[str, Any]:
    """Calibrate each gene's wirings on the network of the first ones, with no free bias."""
    shared, proteins, order, packed = task
    wanted = unpack(packed)
    best = [wirings[0] for wirings in wanted]
    particles = Particles(setting, Beliefs(setting, shared, proteins), best, "refit")
    passes = 2 if any(wiring.feedback for wiring in best) else 1
    for left in reversed(range(passes)):
        for gene in causal_order(best, order):
            below = particles.downstream(gene)
            plans = [wiring.again for wiring in wanted[gene][: 1 if left else None]]
            found = particles.calibrate(gene, plans, below, particles.witnesses(gene, below))
            first = with_drift(particles, gene, found[0], _DRIFT_GAIN)
            particles.place(gene, first)
            if not left:
                # A drift that the best wiring needs, its rivals may need too.
                rivals = found[1:]
                if first.plan.drifts:
                    rivals = [with_drift(particles, gene, w, _DRIFT_GAIN) for w in rivals]
                wanted[gene] = [first, *rivals]
    return pack(wanted)
