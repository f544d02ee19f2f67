"""Whole networks, drawn from the genes' posteriors."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, cycle
from typing import NamedTuple

import numpy as np

from wasabi.inference.joint.parameters import Fit
from wasabi.model.network import linked
from wasabi.model.streams import stream_key
from wasabi.parallel.cancellation import check_cancelled

_DRAWS_PER_CANDIDATE = 5  # at most, where the same networks keep coming up


Ranking = list[list[Fit]]  # by gene


class Draw(NamedTuple):
    """A fit per gene, and how often the network came up: in all, and from each chain."""

    fits: list[Fit]
    times: int
    by_chain: list[int]


def draw_networks(
    options: Ranking,
    chains: Sequence[Sequence[Ranking]],
    source: list[int],
    order: list[int],
    count: int,
    seed: int,
) -> list[Draw]:
    """The likeliest network, which counts as one draw, then others until `count` are distinct.

    `options` pools the sweeps of the `chains`, which take turns to give a whole network. Genes that
    drew from different ones would seldom put together a pathway that only some of them have.
    """
    random = np.random.default_rng(stream_key(seed, "candidates"))
    logs = np.full((len(options), max(map(len, options))), -np.inf)
    for row, fits in zip(logs, options, strict=True):
        row[: len(fits)] = np.log([fit.probability + 1e-300 for fit in fits])
    networks: dict[tuple[int, ...], list[Fit]] = {}
    times: Counter[tuple[int, ...]] = Counter()
    by_chain: dict[tuple[int, ...], list[int]] = defaultdict(lambda: [0] * len(chains))
    latest_first = [each for sweep in list(zip(*chains, strict=True))[::-1] for each in sweep]
    first_choices = _stratified(options, latest_first, max(count - 1, 1), random)
    for number in range(_DRAWS_PER_CANDIDATE * count):
        check_cancelled()
        noisy = logs
        if number:
            # With Gumbel noise, the order of a gene's sets is that of drawing them one by one.
            noisy = logs + random.gumbel(size=logs.shape)
            noisy[np.arange(len(options)), next(first_choices)] = np.inf
        preferences = np.argsort(-noisy, axis=1).tolist()
        wanted = {
            gene: [fits[rank] for rank in ranks[: len(fits)]]
            for gene, (fits, ranks) in enumerate(zip(options, preferences, strict=True))
        }
        chosen = acyclic_network(wanted, source, order)
        picks = tuple(preferences[gene][chosen[gene][0]] for gene in wanted)
        networks.setdefault(picks, [chosen[gene][1] for gene in wanted])
        times[picks] += 1
        by_chain[picks][(number - 1) % len(chains)] += bool(number)
        if len(networks) == count:
            break
    best, *others = times
    others.sort(key=lambda picks: -times[picks])
    return [Draw(networks[picks], times[picks], by_chain[picks]) for picks in (best, *others)]


def _stratified(
    options: Ranking, rankings: Sequence[Ranking], count: int, random: np.random.Generator
) -> Iterator[list[int]]:
    """A set for each gene, such that in any `count` draws an edge comes up about as it should."""
    scales = []
    for fits in options:
        total: Counter[int] = Counter()
        for fit in fits:
            total.update(dict.fromkeys(fit.regulators.causes, fit.probability))
        # Sets that share their likeliest causes lie side by side.
        keys = [sorted((-total[c], c) for c in fit.regulators.causes) for fit in fits]
        scales.append({f.regulators.key.causes: (keys[n], n) for n, f in enumerate(fits)})
    turns = cycle(rankings)
    while True:
        strata = random.permuted(np.tile(np.arange(count), (len(options), 1)), axis=1)
        for quantiles in ((strata + random.random((len(options), 1))) / count).T.tolist():
            drawn = []
            for scale, fits, quantile in zip(scales, next(turns), quantiles, strict=True):
                ordered = sorted((scale[f.regulators.key.causes], f.probability) for f in fits)
                ends = list(accumulate(chance for _, chance in ordered))
                drawn.append(ordered[bisect_left(ends, quantile * ends[-1])][0][1])
            yield drawn


def acyclic_network(
    options: dict[int, list[Fit]], source: list[int], order: list[int]
) -> dict[int, tuple[int, Fit]]:
    """Each gene's first choice that closes no cycle but by a feedback edge, with its rank.

    Two chains may have found an edge in opposite directions, and a network should not have both.
    If all choices close one, the first is taken, with that edge as feedback.
    """
    targets: dict[int, list[int]] = {gene: [] for gene in order}
    chosen = {}
    for gene in order:
        below = linked(targets, [gene]) if targets[gene] else {gene}
        choices = enumerate(
            {c for c in fit.upstream(gene) if source[c] in below} for fit in options[gene]
        )
        first = next(choices)
        rank, loops = first if not first[1] else next((c for c in choices if not c[1]), first)
        fit = options[gene][rank]
        chosen[gene] = rank, (fit := fit._replace(feedback=fit.feedback | loops))
        for cause in fit.upstream(gene):
            targets.setdefault(source[cause], []).append(gene)
    return chosen
