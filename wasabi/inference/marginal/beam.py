"""The beam search: wave by wave, keep the networks with the least sum of fit distances."""

import heapq
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array
from wasabi.inference.marginal.calibration import Calibrated, Proposal
from wasabi.inference.marginal.networks import GeneFit, ancestry
from wasabi.inference.marginal.schedule import Option, WaveStep
from wasabi.model.edge_prior import EdgePrior

# An option's odds fall as this power of its fit distance: the one that makes the true edges of
# five families of simulated networks likeliest.
SHARPNESS = 2.5
_EDGE_GAIN = 0.9  # an edge must bring the distance below this share of what it is without
_LOOP_ODDS = 0.25  # before the data: self-activation can absorb almost any misfit
_WITH_LOOP = 6  # the best regulators, each of which is tried again with a loop on its target
_SHORTLIST = 2  # proposals calibrated for each place in the beam

Comparison = tuple[str, dict[Option, float]]
"""A gene, and its fit distance with each option for one of its waves."""


class _Candidate(NamedTuple):
    """The genes placed so far, and the sum of their distances."""

    fits: Mapping[str, GeneFit]
    cost: float

    def cost_with(self, gene: str, distance: float) -> float:
        return self.cost - (self.fits[gene].distance if gene in self.fits else 0.0) + distance

    def lacks(self, gene: str, option: Option) -> bool:
        return gene not in self.fits or not dict(self.fits[gene].thetas).keys() & dict(option)


def grow(
    steps: Iterable[WaveStep],
    calibrate_all: Callable[[list[Proposal]], Sequence[Calibrated]],
    width: int = 1,
    tolerance: float = math.inf,
) -> tuple[list[Mapping[str, GeneFit]], list[Comparison]]:
    """The best `width` networks, best first, and how the options compared on the leading one.

    A network that costs over `tolerance` more than the best is pruned. The options are tried on
    the leader, and the promising ones on the others.
    """
    done: dict[Proposal, GeneFit] = {}

    def fit(
        step: WaveStep, pairs: list[tuple[_Candidate, Option]], like: Mapping[Option, GeneFit]
    ) -> list[GeneFit]:
        """Calibrate each option on its candidate, once for all with the same ancestors."""
        tasks = [
            Proposal(step.gene, step.end, option, ancestry(c.fits, [step.gene, *dict(option)]))
            for c, option in pairs
        ]
        new = [task for task in dict.fromkeys(tasks) if task not in done]
        started = [_started_from(task, like.get(task.option)) for task in new]
        done.update(zip(new, map(GeneFit._make, calibrate_all(started)), strict=True))
        return [done[task] for task in tasks]

    def on_leader(step: WaveStep, options: list[Option]) -> dict[Option, GeneFit]:
        return dict(zip(options, fit(step, [(beam[0], o) for o in options], {}), strict=True))

    beam, comparisons = [_Candidate({}, 0.0)], []
    for step in steps:
        gene, leader = step.gene, beam[0]
        new = [option for option in step.options if leader.lacks(gene, option)]
        found = on_leader(step, [option for option in new if len(option) < 2])
        best = heapq.nsmallest(_WITH_LOOP, found, key=lambda option: found[option].distance)
        found |= on_leader(step, [o for o in new if len(o) == 2 and o[:1] in best])
        distances = {option: own.distance for option, own in found.items()}
        comparisons.append((gene, distances))
        # An edge that the leader has already may be just what another candidate lacks.
        expected = dict.fromkeys(step.options, min(distances.values())) | distances
        worthwhile = [o for o in step.options if o not in new or _improves_fit(o, distances)]
        pairs = heapq.nsmallest(
            _SHORTLIST * width,
            ((c, option) for c in beam for option in worthwhile if c.lacks(gene, option)),
            key=lambda pair: pair[0].cost_with(gene, expected[pair[1]]),
        )
        grown = (
            _Candidate({**parent.fits, gene: own}, parent.cost_with(gene, own.distance))
            for (parent, _), own in zip(pairs, fit(step, pairs, found), strict=True)
        )
        beam = heapq.nsmallest(width, grown, key=lambda candidate: candidate.cost)
        beam = [candidate for candidate in beam if candidate.cost <= beam[0].cost + tolerance]
    return [candidate.fits for candidate in beam], comparisons


def edge_probabilities(comparisons: Iterable[Comparison], prior: EdgePrior) -> tuple[Array, Array]:
    """Each edge's probability, and that of its sign being +, as (targets, regulators)."""
    chance = {sign: np.zeros_like(prior.log_odds) for sign in (1, -1)}
    for gene, distances in comparisons:
        odds = {
            option: (max(distance, 1e-6) / _EDGE_GAIN ** len(option)) ** -SHARPNESS
            * math.prod(_prior_odds(prior, regulator, gene, sign) for regulator, sign in option)
            for option, distance in distances.items()
        }
        # An edge may explain this wave or an earlier one.
        left = (1 - chance[1] - chance[-1]) / sum(odds.values())
        for option, own in odds.items():
            for regulator, sign in option:
                chance[sign][prior.at(regulator, gene)] += own * left[prior.at(regulator, gene)]
    total = chance[1] + chance[-1]
    return np.minimum(total, 1.0), chance[1] / np.maximum(total, 1e-300)


def _started_from(task: Proposal, like: GeneFit | None) -> Proposal:
    thetas = dict(like.thetas) if like else {}
    return task._replace(like=tuple(thetas[name] for name, _ in task.option if name in thetas))


def _prior_odds(prior: EdgePrior, regulator: str, gene: str, sign: int) -> float:
    """The hard limits, being infinite, have already decided which options there are."""
    edge, plus = (each[prior.at(regulator, gene)] for each in (prior.log_odds, prior.sign_log_odds))
    odds = (math.exp(edge) if edge < math.inf else 1.0) * (
        _LOOP_ODDS if regulator == gene and sign > 0 else 1.0
    )
    return odds * (1 + math.tanh(sign * plus / 2) if math.isfinite(plus) else 1.0)


def _improves_fit(option: Option, distances: Mapping[Option, float]) -> bool:
    """Whether the option fits better than it does without its last edge."""
    simpler = distances.get(option[:-1]) if option else None
    return option in distances and (simpler is None or distances[option] < _EDGE_GAIN * simpler)
