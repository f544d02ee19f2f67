"""Chains of sweeps, in each of which every gene in turn chooses its regulators."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from wasabi.arrays import Array
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.factors import Correlations, learn_factors
from wasabi.inference.joint.hyperpriors import Hyperparameters
from wasabi.inference.joint.likelihood import Particles
from wasabi.inference.joint.parameters import Packed, pack, unpack, unpack_network
from wasabi.inference.joint.paths import causal_order
from wasabi.inference.joint.posterior import pool
from wasabi.inference.joint.statistics import hidden_strength
from wasabi.inference.joint.sweeps.gates import GateScreen
from wasabi.inference.joint.sweeps.learning import factors_left, learn, learn_shared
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


def run_chains(
    context: Context, hyper: Hyperparameters, wanted: int | None, run: Run
) -> tuple[list[Chain], Hyperparameters]:
    """The chains after their last sweep, and the hyperparameters that this sweep was made under."""
    count = wanted or context.settings.chains
    run.expect(expected_seconds(context, count))
    pilot, hyper, synchronous = _pilot(context, hyper, count, run)
    hyper = learn_shared(context, hyper, [pilot], run)
    if hyper.loadings.size:
        # The pilot's factors would keep what they took from hubs, so edges now have the first turn.
        pilot = Chain.start(context, 1, synchronous=False)
        bare = replace(hyper, loadings=hyper.loadings[:, :0], pair_sd=0.0)
        _sweep_all(context, [pilot], [bare], run)
    hyper = factors_left(context, hyper, [pilot], run)
    if not wanted and _is_doubtful(context, hyper):
        synchronous *= 2
        run.expect(expected_seconds(context, len(synchronous)))
    # A first sweep's errors last, so it is made again now that the priors are roughly known.
    chains = [Chain.start(context, n, synchronous=each) for n, each in enumerate(synchronous)]
    _sweep_all(context, chains, [chain.own(hyper) for chain in chains], run)
    for _ in range(1, context.settings.sweeps):
        hyper = learn(context, hyper, chains, run)
        _sweep_all(context, chains, [chain.own(hyper) for chain in chains], run)
    return chains, chains[0].own(hyper)


def _pilot(
    context: Context, hyper: Hyperparameters, count: int, run: Run
) -> tuple[Chain, Hyperparameters, list[bool]]:
    """A first sweep, the hidden state to start from, and which chains are to have no delay.

    In a first sweep each gene has only earlier ones as partners, so by the chain rule the scores
    add up to the evidence for the whole network. Cells that never respond must gain more than its
    error. A share of the chains has a delay that is its probability; chain 0 takes the likelier.
    """
    # Without factors, whichever state best mimicked them would win.
    none = np.zeros((context.genes, context.genes))
    settings, hyper = context.settings, learn_factors(hyper, context, [Correlations(none, none)])
    trials = [
        replace(hyper, delay=delay, unresponsive=share)
        for share in (0.0, settings.trial_unresponsive)
        for delay in (0.0, settings.trial_delay)
    ][: None if context.stimulated else 1]
    pilots = [Chain.start(context, 0, synchronous=False) for _ in trials]
    _sweep_all(context, pilots, [replace(t, relays=settings.trial_relays) for t in trials], run)
    if not context.stimulated:
        return pilots[0], hyper, [False] * count
    scores = np.array([[fits[0].score for fits in each.rankings[0]] for each in pilots])
    totals = scores.sum(axis=1)
    earned = _z(scores[2 + totals[2:].argmax()] - scores[totals[:2].argmax()]) > 1
    pair = slice(2, 4) if earned else slice(2)
    (prompt, late), (hyper, delayed) = pilots[pair], trials[pair]
    chance = ndtr(_z(*np.diff(scores[pair], axis=0)))
    doubters = min(chance, 1 - chance) * count
    synchronous = [bool((chance <= 0.5) != (count - n - 0.5 < doubters)) for n in range(count)]
    if all(synchronous):
        return prompt, hyper, [False] * count  # A shorter delay may yet be found for all.
    return prompt if synchronous[0] else late, delayed, synchronous


def _z(gains: Array) -> float:
    """The genes' total gain in log evidence, over the error that their disagreement shows."""
    return float(gains.sum() / np.sqrt(2 * len(gains) * gains.var() + 1))


def _is_doubtful(context: Context, hyper: Hyperparameters) -> bool:
    """Whether cells are out of step, or each chain sees its own bootstrap and no arm tests an edge.

    A few chains would then often agree by chance, so more of them do more than longer ones.
    """
    resampled = len(context.conditions) == 1 and hidden_strength(context, hyper) > 1
    return resampled or hyper.delay > 0


def expected_seconds(context: Context, chains: int) -> float:
    """A rough CPU time for the whole fit; the pilot and the candidates take four sweeps."""
    return sweep_seconds(context, chains * context.settings.sweeps + 4)


def _sweep_all(
    context: Context, chains: list[Chain], hypers: list[Hyperparameters], run: Run
) -> None:
    sweep, settled = len(chains[0].rankings), _settled(context, chains)
    for chain in chains:
        chain.order = causal_order(context, chain.placed, chain.order)
        chain.rankings.append([[] for _ in chain.order])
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
    resting = settled if (chain.number + sweep) % 2 else set()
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
