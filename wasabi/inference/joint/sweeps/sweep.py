"""One sweep of some chains, in which every gene in turn chooses its regulators."""

from typing import NamedTuple

import numpy as np

from wasabi.inference.joint.context import Context
from wasabi.inference.joint.hyperpriors import Hyperparameters
from wasabi.inference.joint.likelihood import Particles
from wasabi.inference.joint.parameters import Packed, pack, unpack, unpack_network
from wasabi.inference.joint.paths import causal_order
from wasabi.inference.joint.posterior import pool
from wasabi.inference.joint.sweeps.gates import GateScreen
from wasabi.inference.joint.sweeps.local import LocalSearch
from wasabi.inference.joint.sweeps.parts import break_cycles, rounds
from wasabi.inference.joint.sweeps.screening import Screen
from wasabi.inference.joint.sweeps.siblings import move_siblings
from wasabi.inference.joint.sweeps.state import Chain, sweep_seconds
from wasabi.model.streams import stream_key
from wasabi.parallel.run import Run

_REPORTED, _RETRIED = 16, 5  # sets per gene and sweep
_NEGLIGIBLE = 1e-3  # a set that is less likely is not worth its memory


class _Task(NamedTuple):
    stream: tuple[int, int]
    hyper: Hyperparameters
    placed: Packed
    genes: list[int]
    earlier: Packed
    resting: set[int]


def sweep_chains(
    context: Context, chains: list[Chain], hypers: list[Hyperparameters], run: Run
) -> None:
    """Take each chain one sweep further, under its own hyperparameters."""
    sweep, settled = len(chains[0].rankings), _settled(context, chains)
    for chain in chains:
        chain.order = causal_order(context, chain.placed, chain.order)
        chain.rankings.append([[] for _ in range(context.genes)])
    plans = [rounds(context, chain, first=not sweep) for chain in chains]
    for parts in zip(*plans, strict=True):
        tasks = [
            _tasks(context, *each, settled) for each in zip(chains, hypers, parts, strict=True)
        ]
        found = iter(
            run.map(
                _sweep,
                context,
                [task for own in tasks for task in own],
                label=f"sweep {sweep + 1} of {context.settings.sweeps}",
                seconds=sweep_seconds(context, len(chains)) / len(plans[0]),
                threads=True,
            )
        )
        for chain, own in zip(chains, tasks, strict=True):
            for task in own:
                for gene, (placed, *ranked) in zip(task.genes, unpack(next(found)), strict=True):
                    chain.placed[gene] = placed
                    chain.rankings[sweep][gene] = ranked or chain.rankings[sweep - 1][gene]
            if len(own) > 1:
                break_cycles(context, chain)


def _settled(context: Context, chains: list[Chain]) -> set[int]:
    """The genes on whose causes the chains agreed, in a sweep that could try any."""
    if len(chains[0].rankings) < 2:
        return set()
    last = zip(*(chain.rankings[-1] for chain in chains), strict=True)
    sure = context.settings.settled
    return {gene for gene, own in enumerate(last) if pool(own)[0].probability > sure}


def _tasks(
    context: Context,
    chain: Chain,
    hyper: Hyperparameters,
    parts: list[list[int]],
    settled: set[int],
) -> list[_Task]:
    sweep, margin = len(chain.rankings) - 1, context.settings.margin
    placed, tasks = chain.packed(), []
    resting = settled if (chain.number + sweep) % context.settings.turns else set()
    for genes in filter(None, parts):
        earlier = [chain.rankings[-2][gene][:_RETRIED] if sweep else [] for gene in genes]
        close = [[fit for fit in fits if fit.score > fits[0].score - margin] for fits in earlier]
        tasks.append(_Task((chain.number, sweep), hyper, placed, genes, pack(close), resting))
    return tasks


def _sweep(context: Context, task: _Task) -> Packed:
    particles = Particles(
        context, task.hyper, unpack_network(task.placed), task.stream, sweep=task.stream
    )
    screen, found = Screen(context, task.hyper), []
    gates = GateScreen(particles, screen)
    random = np.random.default_rng(stream_key(context.seed, task.stream))
    with_siblings = move_siblings(particles, screen, task.genes, task.resting, random)
    for gene, earlier in zip(task.genes, unpack(task.earlier), strict=True):
        name = context.observed.genes[gene]
        random = np.random.default_rng(stream_key(context.seed, task.stream, name))
        # A gene that hardly responds has a full turn in every other sweep.
        wide = (
            context.responds[gene] or (stream_key(context.seed, name) + sum(task.stream)) % 2 == 0
        )
        idle = earlier and not (wide or particles.fit_of(gene).regulators.causes)
        if idle or (gene in task.resting and gene not in with_siblings):
            found.append([particles.fit_of(gene)])
            continue
        search = LocalSearch(particles, screen, gates, gene, random)
        choice = search.search(earlier, with_siblings.get(gene, []), wide)
        particles.place(gene, choice.placed)
        likely = (f for f in choice.ranked[_RETRIED:_REPORTED] if f.probability > _NEGLIGIBLE)
        found.append([choice.placed, *choice.ranked[:_RETRIED], *likely])
    return pack(found)
