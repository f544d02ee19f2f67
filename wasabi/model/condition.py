"""What is done to cells: the stimulus that they get, and the genes that are perturbed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Edge = tuple[str, str]
Schedule = Mapping[float, float]
"""{time: dose from then on}. The dose is 0 before the first time; 1 is that of the experiment."""

STEP_UP: Schedule = {0.0: 1.0}
BEFORE = -math.inf


class Change(NamedTuple):
    """A parameter of a gene or an edge, multiplied by `value` or else set to it."""

    parameter: str
    place: str | Edge
    value: float
    relative: bool


@dataclass(frozen=True)
class Condition:
    """One arm of an experiment. `Condition()` is the stimulated control.

    Attributes
    ----------
    knockdown
        {gene: share of its transcription that is left}, which is 0 for a knock-out.
    overexpress
        {gene: its transcription, in multiples of the fully active rate}.
    removed, changes
        Edges that no longer act, and parameters with other values.
    start
        When all but the `stimulus`, which has its own times, begins to act; may be `BEFORE`.
    arm
        In a simulation, the label of a fitted arm to whose perturbation this one is added.
    """

    knockdown: dict[str, float] = field(default_factory=dict)
    overexpress: dict[str, float] = field(default_factory=dict)
    removed: tuple[Edge, ...] = ()
    changes: tuple[Change, ...] = ()
    stimulus: Schedule = field(default_factory=lambda: dict(STEP_UP))
    start: float = 0.0
    arm: str | None = None

    @property
    def genes(self) -> list[str]:
        """The genes that are knocked out, knocked down or over-expressed."""
        return sorted({*self.knockdown, *self.overexpress})

    @property
    def forced(self) -> set[str]:
        """The genes that are acted on directly, also through an edge or a parameter."""
        places = [*self.genes, *self.removed, *(change.place for change in self.changes)]
        return {place if isinstance(place, str) else place[1] for place in places}

    def to_json(self) -> dict[str, Any]:
        """As plain values, which `from_json` reads."""
        return {
            "knockdown": dict(self.knockdown),
            "overexpress": dict(self.overexpress),
            "removed": [list(edge) for edge in self.removed],
            "changes": [
                change._asdict() | {"place": _listed(change.place)} for change in self.changes
            ],
            "stimulus": [[time, dose] for time, dose in self.stimulus.items()],
            "start": "before" if self.start == BEFORE else self.start,
        } | ({} if self.arm is None else {"arm": self.arm})

    @classmethod
    def from_json(cls, plain: Mapping[str, Any]) -> Condition:
        start = plain.get("start", 0.0)
        return cls(
            knockdown=dict(plain.get("knockdown", {})),
            overexpress=dict(plain.get("overexpress", {})),
            removed=tuple((regulator, target) for regulator, target in plain.get("removed", ())),
            changes=tuple(
                Change(**change | {"place": _paired(change["place"])})
                for change in plain.get("changes", ())
            ),
            stimulus=dict(plain.get("stimulus", STEP_UP)),
            start=BEFORE if start == "before" else start,
            arm=plain.get("arm"),
        )

    def __str__(self) -> str:
        return self.describe()

    def describe(self, usual: Schedule = STEP_UP) -> str:
        """In words, which leave out the stimulus if it is the `usual` one."""
        parts = [
            f"knock-down of {gene} to {share:g}" if share else f"knock-out of {gene}"
            for gene, share in self.knockdown.items()
        ]
        parts += [f"over-expression of {g} x {level:g}" for g, level in self.overexpress.items()]
        parts += [f"removal of {named(edge)}" for edge in self.removed]
        parts += [
            f"{name} of {named(place)} {'x' if relative else '='} {value:g}"
            for name, place, value, relative in self.changes
        ]
        if parts:
            since = "before the experiment" if self.start == BEFORE else f"time {self.start:g}"
            parts = [f"{', '.join(parts)} from {since}"]
        if self.stimulus != usual:
            doses = [f"{dose:g} from time {time:g}" for time, dose in self.stimulus.items()]
            stimulated = any(self.stimulus.values())
            parts.append(f"stimulus {', '.join(doses)}" if stimulated else "no stimulus")
        return "; ".join(parts) or "no perturbation"


def named(place: str | Edge) -> str:
    """A gene, or an edge as `A->B`."""
    return place if isinstance(place, str) else "->".join(place)


def _listed(place: str | Edge) -> str | list[str]:
    return place if isinstance(place, str) else list(place)


def _paired(place: str | list[str]) -> str | Edge:
    return place if isinstance(place, str) else (place[0], place[1])
