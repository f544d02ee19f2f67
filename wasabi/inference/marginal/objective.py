"""The marginal objective: a candidate costs the sum of its genes' fit distances."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from wasabi.inference.beam import Proposal
from wasabi.inference.marginal.calibration import Task
from wasabi.inference.marginal.schedule import Option, Step
from wasabi.inference.marginal.wiring import Wiring, ancestry

SHARPNESS = 4.0  # an option's odds fall as this power of its fit distance
_EDGE_GAIN = 0.9  # an edge must bring the distance below this share of what it is without
_LOOP_ODDS = 0.25  # before the data: self-activation can absorb almost any misfit
_SHORTLIST = 2  # proposals calibrated for each place in the beam


class Candidate(NamedTuple):
    """The genes placed so far, and the sum of their distances."""

    wirings: Mapping[str, Wiring]
    distances: Mapping[str, float]
    cost: float


class Change(NamedTuple):
    """A gene's new wiring, and its distance with it."""

    gene: str
    wiring: Wiring
    distance: float


EMPTY = Candidate({}, {}, 0.0)


class MarginalObjective:
    """Proposes calibrated edges for the beam, and keeps the evidence for each.

    Attributes
    ----------
    evidence
        {(regulator, target): {sign: probability}} for every edge that was weighed.
    """

    def __init__(self, calibrate_all: Callable[[list[Task]], list[Any]], width: int) -> None:
        self.evidence: dict[tuple[str, str], dict[int, float]] = {}
        self._calibrate_all = calibrate_all
        self._width = width

    def propose(
        self, candidates: Sequence[Candidate], wave: Step
    ) -> list[Proposal[Candidate, Change]]:
        """Try every option on the leading candidate, and the promising ones on the others."""
        done: dict[Task, Change] = {}
        leader = candidates[0]
        options = [option for option in wave.options if _is_new(leader, wave.gene, option)]
        changes = self._changes([(leader, option) for option in options], wave, done)
        distances = {option: c.distance for option, c in zip(options, changes, strict=True)}
        self._weigh(wave.gene, distances)
        # An edge that the leader has already may be just what another candidate lacks.
        expected = dict.fromkeys(wave.options, min(distances.values())) | distances
        worthwhile = [o for o in wave.options if o not in distances or _earns_place(o, distances)]
        pairs = heapq.nsmallest(
            _SHORTLIST * self._width,
            ((c, o) for c in candidates for o in worthwhile if _is_new(c, wave.gene, o)),
            key=lambda pair: _cost(pair[0], wave.gene, expected[pair[1]]),
        )
        return [
            Proposal(_cost(parent, wave.gene, change.distance), parent, change)
            for (parent, _), change in zip(pairs, self._changes(pairs, wave, done), strict=True)
        ]

    def extend(self, proposal: Proposal[Candidate, Change]) -> Candidate:
        """The parent with one gene rewired."""
        cost, parent, (gene, wiring, distance) = proposal
        return Candidate(
            {**parent.wirings, gene: wiring}, {**parent.distances, gene: distance}, cost
        )

    def _changes(
        self, pairs: list[tuple[Candidate, Option]], step: Step, done: dict[Task, Change]
    ) -> list[Change]:
        """Calibrate each option on its candidate, once for all with the same ancestors."""
        tasks = [
            Task(step.gene, step.end, option, ancestry(parent.wirings, [step.gene, *dict(option)]))
            for parent, option in pairs
        ]
        new = [task for task in dict.fromkeys(tasks) if task not in done]
        for task, found in zip(new, self._calibrate_all(new), strict=True):
            distance, thetas, beta_on, beta_off = found
            old = dict(task.ancestry).get(task.gene)
            names = [name for name, _ in (*(old.thetas if old else ()), *task.option)]
            wiring = Wiring(tuple(zip(names, thetas, strict=True)), beta_on, beta_off, step.end)
            done[task] = Change(task.gene, wiring, distance)
        return [done[task] for task in tasks]

    def _weigh(self, gene: str, distances: Mapping[Option, float]) -> None:
        odds = {
            option: (max(distance, 1e-6) / _EDGE_GAIN ** len(option)) ** -SHARPNESS
            * (_LOOP_ODDS if (gene, 1) in option else 1.0)
            for option, distance in distances.items()
        }
        total = sum(odds.values())
        # An edge may explain this wave or an earlier one.
        left = {r: 1 - sum(self.evidence.get((r, gene), {}).values()) for o in odds for r, _ in o}
        for option, own in odds.items():
            for regulator, sign in option:
                signs = self.evidence.setdefault((regulator, gene), {})
                signs[sign] = signs.get(sign, 0.0) + left[regulator] * own / total


def _is_new(candidate: Candidate, gene: str, option: Option) -> bool:
    wiring = candidate.wirings.get(gene)
    return wiring is None or not dict(wiring.thetas).keys() & dict(option).keys()


def _earns_place(option: Option, distances: Mapping[Option, float]) -> bool:
    """Whether the option fits better than it does without its last edge."""
    simpler = distances.get(option[:-1]) if option else None
    return simpler is None or distances[option] < _EDGE_GAIN * simpler


def _cost(parent: Candidate, gene: str, distance: float) -> float:
    return parent.cost - parent.distances.get(gene, 0.0) + distance
