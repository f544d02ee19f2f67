"""Divides a large network's sweep into parts that can be searched at the same time.

Each part sees the others as they were. The parts depend on the network alone, so any number of
workers gives the same result.
"""

import math
from collections import defaultdict

import numpy as np

from wasabi.arrays import Array
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.draws import acyclic_network
from wasabi.inference.joint.sweeps.state import Chain

_IDLE_COST = 0.5  # of a gene that does not respond, beside one that does


def rounds(context: Context, chain: Chain, *, first: bool) -> list[list[list[int]]]:
    """The genes of each part, in the chain's order, for each round in turn."""
    costs = np.where(context.responds, 1, _IDLE_COST)
    count = math.ceil(costs[chain.order].sum() / context.settings.genes_per_part)
    if first:
        # A gene can choose only among those that are placed, so the early waves go first.
        waves = _split(
            chain.order, np.where(context.responds, 1, 0.01), round(math.sqrt(2 * count - 1))
        )
        across = math.ceil(count / 2)
        return [[wave[start::across] for start in range(across)] for wave in waves]
    rank = np.argsort(chain.order).tolist()
    parts = _split(_by_descent(context, chain), costs, count)
    return [[sorted(part, key=rank.__getitem__) for part in parts]]


def _split(genes: list[int], weights: Array, count: int) -> list[list[int]]:
    """Runs of about equal weight."""
    total = weights[genes].cumsum()
    cuts = total.searchsorted(total[-1] * np.arange(1, count) / count)
    return [part.tolist() for part in np.split(np.array(genes), cuts)]


def _by_descent(context: Context, chain: Chain) -> list[int]:
    """Each gene followed by all below it, so that most stay with their regulator and siblings."""
    targets: dict[int, list[int]] = defaultdict(list)
    roots: list[int] = []
    for gene in chain.order:
        fit = chain.placed[gene]
        sources = [context.source[cause] for cause in fit.upstream(gene)] if fit else []
        above = [source for source in sources if source < context.genes]
        (targets[above[0]] if above else roots).append(gene)
    ordered, stack = [], roots[::-1]
    while stack:
        ordered.append(stack.pop())
        stack += reversed(targets[ordered[-1]])
    return ordered


def break_cycles(context: Context, chain: Chain) -> None:
    """Two parts may each have taken a regulator from the other; the later edge becomes feedback."""
    options = {gene: [fit] for gene, fit in enumerate(chain.placed) if fit}
    order = [gene for gene in chain.order if gene in options]
    for gene, (_, fit) in acyclic_network(options, context.source, order).items():
        chain.placed[gene] = fit
