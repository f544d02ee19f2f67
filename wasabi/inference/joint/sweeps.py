"""Chains of sweeps, in each of which every gene in turn chooses its regulators."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from wasabi.inference.beam import Proposal, grow
from wasabi.inference.joint.beliefs import Beliefs
from wasabi.inference.joint.choice import RETRIED, Choice
from wasabi.inference.joint.families import regroup
from wasabi.inference.joint.particles import Particles, causal_order
from wasabi.inference.joint.screening import Screen
from wasabi.inference.joint.setting import Setting
from wasabi.inference.joint.shared import Shared
from wasabi.inference.joint.wiring import Wiring, pack, unpack
from wasabi.model.streams import stream_key
from wasabi.parallel.run import Run

SWEEPS = 3
_GENES_PER_TASK = 200  # about how much work an interruption can cost
_REPORTED = 24  # wirings per gene and sweep
_SECONDS_PER_GENE = 0.01  # for 1,000 cells
_ORDER_NOISE = 0.3  # standard errors of the means
_DRIFT_GAIN = 0.8  # nats per knot; chance alone gives 0.5


@dataclass
class Chain:
    """`placed` drives each gene's particles; `options` is what it weighed in each sweep."""

    order: list[int]
    placed: list[Wiring | None]
    options: list[list[list[Wiring]]] = field(default_factory=list)


class _Task(NamedTuple):
    stream: tuple[int, int]
    shared: Shared
    placed: dict[str, Any]
    genes: list[int]
    earlier: dict[str, Any]


def sweep_seconds(setting: Setting, chains: int) -> float:
    """A rough CPU time for one sweep of all chains."""
    return _SECONDS_PER_GENE * chains * setting.genes * (setting.cells.bounds[-1] / 1000) ** 0.7


def run_chains(setting: Setting, count: int, run: Run) -> tuple[list[Chain], Shared]:
    """The chains after their last sweep, and the laws that this sweep was made under."""
    chains = [Chain(_wave_order(setting, n), [None] * setting.genes) for n in range(count)]
    parts = np.array_split(np.arange(setting.genes), -(-setting.genes // _GENES_PER_TASK))
    shared = Shared()
    for sweep in range(SWEEPS):
        if sweep:
            shared = shared.learn(setting, [[o[0] for o in c.options[-1]] for c in chains])
        for chain in chains:
            chain.order = causal_order(chain.placed, chain.order)
            chain.options.append([[] for _ in chain.order])
        for part in parts:
            tasks = [
                _task(chain, (number, sweep), shared, [chain.order[rank] for rank in part])
                for number, chain in enumerate(chains)
            ]
            found = run.map(
                _sweep,
                setting,
                tasks,
                label=f"sweep {sweep + 1} of {SWEEPS}",
                seconds=sweep_seconds(setting, count) / len(parts),
                threads=True,
            )
            for chain, task, packed in zip(chains, tasks, found, strict=True):
                for gene, (placed, *options) in zip(task.genes, unpack(packed), strict=True):
                    chain.placed[gene], chain.options[sweep][gene] = placed, options
    return chains, shared


def with_drift(particles: Particles, gene: int, wiring: Wiring, gain_per_knot: float) -> Wiring:
    """The wiring with a drift added, if its course is off by more than so much; else as it is."""
    if wiring.plan.drifts:
        return wiring
    below = particles.downstream(gene)
    (drifting,) = particles.calibrate(
        gene, [wiring.again._replace(drifts=True)], below, particles.witnesses(gene, below)
    )
    needed = gain_per_knot * len(particles.setting.timeline.knots)
    return drifting if drifting.loglik - wiring.loglik > needed else wiring


def _task(chain: Chain, stream: tuple[int, int], shared: Shared, genes: list[int]) -> _Task:
    earlier = [
        chain.options[-2][gene][:RETRIED] if len(chain.options) > 1 else [] for gene in genes
    ]
    placed = [[wiring] if wiring else [] for wiring in chain.placed]
    return _Task(stream, shared, pack(placed), genes, pack(earlier))


def _sweep(setting: Setting, task: _Task) -> dict[str, Any]:
    placed = [wirings[0] if wirings else None for wirings in unpack(task.placed)]
    particles = Particles(setting, Beliefs(setting, task.shared), placed, task.stream)
    objective = _Objective(particles, task)
    grow(objective, [particles], task.genes, width=1)
    return pack([[particles.wired(g), *o] for g, o in objective.options.items()])


class _Objective:
    """The joint likelihood. With a beam of one, the particles can change in place."""

    def __init__(self, particles: Particles, task: _Task) -> None:
        self.options: dict[int, list[Wiring]] = {}
        self._earlier = dict(zip(task.genes, unpack(task.earlier), strict=True))
        self._screen = Screen(particles.setting, task.shared)
        self._families = regroup(particles, self._screen, task.genes, task.shared.laws["d1"])
        self._stream = task.stream

    def propose(
        self, candidates: Sequence[Particles], gene: int
    ) -> list[Proposal[Particles, tuple[int, Wiring]]]:
        (particles,) = candidates
        name = particles.setting.cells.genes[gene]
        random = np.random.default_rng(stream_key(particles.setting.seed, self._stream, name))
        ranked = Choice(particles, self._screen, gene, random).search(
            self._earlier[gene], self._families.get(gene, [])
        )
        self.options[gene] = ranked[:_REPORTED]
        return [Proposal(-wiring.score, particles, (gene, wiring)) for wiring in ranked]

    def extend(self, proposal: Proposal[Particles, tuple[int, Wiring]]) -> Particles:
        _, particles, (gene, wiring) = proposal
        # Its targets should see the course that the gene really takes, whatever causes it.
        particles.place(gene, with_drift(particles, gene, wiring, _DRIFT_GAIN))
        return particles


def _wave_order(setting: Setting, chain: int) -> list[int]:
    """The genes by the time at which they are a third of the way; each chain breaks near ties."""
    cells, times = setting.cells, setting.timeline.times
    random = np.random.default_rng(stream_key(setting.seed, "order", chain))
    mean = cells.mean + _ORDER_NOISE * random.normal(size=cells.mean.shape) * cells.variance**0.5
    change = np.abs(mean - mean[:, :1])
    seen = change.max(axis=1)
    # A gene that is still rising at the end has further to go than was seen.
    ahead = np.minimum(cells.bursts - mean[:, 0], 3 * seen) * (mean[:, -1] > mean[:, 0])
    marks = np.maximum(0.35 * np.maximum(seen, ahead), 3 * cells.variance[:, :2].sum(axis=1) ** 0.5)
    reached = [
        np.interp(mark, row[after - 1 : after + 1], times[after - 1 : after + 1])
        if (after := int(np.argmax(row >= mark)))
        else times[-1] * (2 - row.max() / mark)
        for row, mark in zip(change, marks, strict=True)
    ]
    return [int(gene) for gene in np.argsort(reached, kind="stable")]
