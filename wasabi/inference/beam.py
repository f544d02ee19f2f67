"""The iterative loop of WASABI, whatever the objective."""

import heapq
import math
from collections.abc import Iterable, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

Candidate = TypeVar("Candidate")
Change = TypeVar("Change")
Wave = TypeVar("Wave", contravariant=True)


class Proposal(NamedTuple, Generic[Candidate, Change]):
    """A calibrated way to extend `parent`, and the cost of the whole network that it gives."""

    cost: float
    parent: Candidate
    change: Change


class Objective(Protocol[Candidate, Wave, Change]):
    """How a method explains a wave. Only the proposals that survive are built."""

    def propose(
        self, candidates: Sequence[Candidate], wave: Wave
    ) -> Iterable[Proposal[Candidate, Change]]:
        """Ways to explain the wave, for all candidates at once so that they can share work."""

    def extend(self, proposal: Proposal[Candidate, Change]) -> Candidate:
        """The proposal's candidate; its parent stays as it was."""


def grow(
    objective: Objective[Candidate, Wave, Change],
    start: Sequence[Candidate],
    waves: Iterable[Wave],
    *,
    width: int,
    tolerance: float = math.inf,
) -> list[Candidate]:
    """Explain the waves in order, and return the best `width` candidates, best first.

    A proposal that costs over `tolerance` more than the best is pruned. Ties keep the order of
    proposal, and a wave without any proposal changes nothing.
    """
    candidates = list(start)
    for wave in waves:
        best = heapq.nsmallest(width, objective.propose(candidates, wave), key=lambda p: p.cost)
        kept = [proposal for proposal in best if proposal.cost <= best[0].cost + tolerance]
        candidates = [objective.extend(proposal) for proposal in kept] or candidates
    return candidates
