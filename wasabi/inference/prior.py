"""What the user already knows about the edges."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from wasabi.data.cells import STIMULUS
from wasabi.errors import InputError
from wasabi.io.tables import read_edges, read_gene_list

Edges = dict[tuple[str, str], int]
"""{(regulator, target): sign}, where the sign is +1, -1, or 0 for either."""


@dataclass(frozen=True)
class Prior:
    """Limits on the networks that a method may return.

    Attributes
    ----------
    regulators
        The genes that may regulate, or None for all. The stimulus always may.
    required, forbidden
        A forbidden edge with a sign may still have the other.
    directed
        Whether the required edges are the only ones allowed.
    """

    regulators: frozenset[str] | None = None
    required: Edges = field(default_factory=dict)
    forbidden: Edges = field(default_factory=dict)
    directed: bool = False
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for regulator, target in self.required:
            edge = f"The edge {regulator} -> {target}"
            if target == STIMULUS:
                raise InputError(f"{edge} is impossible, as nothing regulates the stimulus.")
            if not self.may_regulate(regulator):
                raise InputError(f"{edge} is required: add {regulator} to the regulators.")
            if not self.signs(regulator, target):
                raise InputError(f"{edge} is both required and forbidden; drop it from one list.")

    def signs(self, regulator: str, target: str) -> tuple[int, ...]:
        """The signs that an edge may have: none if it is not allowed."""
        pair = (regulator, target)
        if not self.may_regulate(regulator) or (self.directed and pair not in self.required):
            return ()
        wanted, banned = self.required.get(pair, 0), self.forbidden.get(pair)
        return tuple(sign for sign in (1, -1) if wanted in (0, sign) and banned not in (0, sign))

    def required_of(self, target: str) -> list[str]:
        """The regulators that a gene must have, by name."""
        return self._required_by_target.get(target, [])

    def settings(self) -> dict[str, Any]:
        """JSON values that identify the prior."""
        return {
            "regulators": None if self.regulators is None else sorted(self.regulators),
            "required": [[*pair, sign] for pair, sign in sorted(self.required.items())],
            "forbidden": [[*pair, sign] for pair, sign in sorted(self.forbidden.items())],
            "directed": self.directed,
        }

    @cached_property
    def _required_by_target(self) -> dict[str, list[str]]:
        regulators: dict[str, list[str]] = {}
        for regulator, target in sorted(self.required):
            regulators.setdefault(target, []).append(regulator)
        return regulators

    def may_regulate(self, name: str) -> bool:
        return self.regulators is None or name == STIMULUS or name in self.regulators


def read_prior(
    genes: Sequence[str],
    *,
    network: Any = None,
    regulators: Any = None,
    required: Any = None,
    forbidden: Any = None,
) -> Prior:
    """Read the user's lists, each a path or an object, and refuse any contradiction."""
    notes: list[str] = []

    def edges(source: Any, *, strict: bool) -> Edges:
        if source is None:
            return {}
        table = read_edges(source, genes, strict=strict)
        notes.extend(table.attrs.get("notes", ()))
        return {(row.regulator, row.target): int(row.sign) for row in table.itertuples()}

    if network is not None and required is not None:
        raise InputError("--network already requires all of its edges; leave out --required.")
    return Prior(
        None if regulators is None else frozenset(read_gene_list(regulators, genes, strict=False)),
        edges(required if network is None else network, strict=True),
        edges(forbidden, strict=False),
        directed=network is not None,
        notes=tuple(notes),
    )
