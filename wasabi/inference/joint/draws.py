"""Whole networks, drawn from the genes' posteriors."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from wasabi.inference.joint.parameters import Fit
from wasabi.model.network import linked
from wasabi.model.streams import stream_key
from wasabi.parallel.cancellation import check_cancelled

_DRAWS_PER_CANDIDATE = 5  # at most, where the same networks keep coming up


class Draw(NamedTuple):
    """A fit per gene, and how often the network came up."""

    fits: list[Fit]
    times: int


def draw_networks(
    options: list[list[Fit]], source: list[int], order: list[int], count: int, seed: int
) -> list[Draw]:
    """The likeliest network, which counts as one draw, then others until `count` are distinct."""
    random = np.random.default_rng(stream_key(seed, "candidates"))
    logs = np.full((len(options), max(map(len, options))), -np.inf)
    for row, fits in zip(logs, options, strict=True):
        row[: len(fits)] = np.log([fit.probability + 1e-300 for fit in fits])
    networks: dict[tuple[int, ...], list[Fit]] = {}
    times: Counter[tuple[int, ...]] = Counter()
    for number in range(_DRAWS_PER_CANDIDATE * count):
        check_cancelled()
        # With Gumbel noise, the order of a gene's sets is that of drawing them one by one.
        noisy = logs + random.gumbel(size=logs.shape) if number else logs
        picks, fits = _network(options, source, np.argsort(-noisy, axis=1).tolist(), order)
        networks.setdefault(picks, fits)
        times[picks] += 1
        if len(networks) == count:
            break
    best, *others = times
    others.sort(key=lambda picks: -times[picks])
    return [Draw(networks[picks], times[picks]) for picks in (best, *others)]


def _network(
    options: list[list[Fit]], source: list[int], preferences: list[list[int]], order: list[int]
) -> tuple[tuple[int, ...], list[Fit]]:
    """Each gene takes its first choice that closes no cycle, other than by a feedback edge.

    Two chains may have found an edge in opposite directions, and a network should not have both.
    """
    targets: dict[int, list[int]] = {gene: [] for gene in order}
    picks, chosen = {}, {}
    for gene in order:
        below = linked(targets, [gene]) if targets[gene] else {gene}
        ranks = preferences[gene][: len(options[gene])]
        circular = (
            {c for c in options[gene][r].upstream(gene) if source[c] in below} for r in ranks
        )
        choices = zip(ranks, circular, strict=True)
        first = next(choices)
        picks[gene], loops = (
            first if not first[1] else next((c for c in choices if not c[1]), first)
        )
        fit = options[gene][picks[gene]]
        chosen[gene] = fit._replace(feedback=fit.feedback | loops)
        for cause in chosen[gene].upstream(gene):
            targets.setdefault(source[cause], []).append(gene)
    genes = range(len(options))
    return tuple(picks[gene] for gene in genes), [chosen[gene] for gene in genes]
