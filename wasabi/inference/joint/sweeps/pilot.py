"""Whether cells hear the stimulus late, or never, by the evidence of first sweeps.

In a first sweep each gene has only earlier ones as partners, so by the chain rule the scores add up
to the evidence for the whole network.
"""

import math
from dataclasses import replace

import numpy as np

from wasabi.arrays import Array
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.factors import Correlations, learn_factors
from wasabi.inference.joint.hyperpriors import Hyperparameters
from wasabi.inference.joint.sweeps.state import Chain
from wasabi.inference.joint.sweeps.sweep import sweep_chains
from wasabi.parallel.run import Run


def run_pilot(context: Context, hyper: Hyperparameters, run: Run) -> tuple[Chain, Hyperparameters]:
    """A first sweep, and the hidden state that it was made under."""
    # Without factors, whichever state best mimicked them would win.
    none = np.zeros((context.genes, context.genes))
    hyper = learn_factors(hyper, context, [Correlations(none, none)])
    if context.stimulated:
        pilot, hyper = _choose_state(context, hyper, run)
        if len(pilot.order) == context.genes:
            return pilot, hyper
    (pilot,), _ = _first_sweeps(context, [hyper], 0, context.genes, run)
    return pilot, hyper


def _choose_state(
    context: Context, hyper: Hyperparameters, run: Run
) -> tuple[Chain, Hyperparameters]:
    """On the earliest genes. Cells that never respond must gain more than the genes disagree."""
    settings = context.settings
    trials = [
        replace(hyper, latency=min(latency, context.first_response), delay=delay)
        for latency, delay in ((0.0, 0.0), *settings.trial_delays)
    ]
    partly = [replace(each, unresponsive=settings.trial_unresponsive) for each in trials]
    pilots, both = _first_sweeps(context, trials + partly, 0, settings.genes_per_part, run)
    scores, others = np.split(both, 2)
    gains = others[_best(others)] - scores[_best(scores)]
    if gains.sum() > math.sqrt(2 * len(gains) * gains.var() + 1):
        trials, pilots, scores = partly, pilots[len(trials) :], others
    for made in range(1, settings.pilots + 1):
        late = 1 + _best(scores[1:])
        gains = scores[late] - scores[0]
        # A loop that is still missing can mimic a delay, but one prompt gene disproves it.
        gain = gains.sum() + min(gains.min(), 0) + settings.delay_credit * math.sqrt(len(gains))
        noise = settings.pilot_noise * math.sqrt(len(gains) / made)
        if abs(gain) > noise or made == settings.pilots:
            break
        _, again = _first_sweeps(context, trials, made, len(gains), run)
        scores += (again - scores) / (made + 1)
    chosen = late if gain > 0 else 0
    return pilots[chosen], trials[chosen]


def _first_sweeps(
    context: Context, trials: list[Hyperparameters], number: int, most: int, run: Run
) -> tuple[list[Chain], Array]:
    """One under each trial, with the same random numbers, and the best scores (trials, genes)."""
    earliest = set(Chain.start(context, 0).order[:most])
    order = [gene for gene in Chain.start(context, number).order if gene in earliest]
    pilots = [Chain(number, order, [None] * context.genes) for _ in trials]
    relays = context.settings.trial_relays
    sweep_chains(context, pilots, [replace(each, relays=relays) for each in trials], run)
    return pilots, np.array([[fits[0].score for fits in p.rankings[0] if fits] for p in pilots])


def _best(scores: Array) -> int:
    return int(scores.sum(axis=1).argmax())
