"""The rates that the user's files give."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from wasabi.data.cells import TimeCourse
from wasabi.data.tables import read_rates
from wasabi.model.network import Profile, Rate


@dataclass(frozen=True)
class KnownRates:
    """Rates by gene, per unit of the data's time; a gene that no file covers is absent.

    Attributes
    ----------
    d0, d1
        Decay of mRNA and protein, dilution included.
    s1
        Proteins per mRNA and unit of time.
    proteins
        Measured bulk protein.
    dilution
        The rate at which division dilutes every molecule, and so a floor for unknown decay rates.
    """

    d0: dict[str, Rate] = field(default_factory=dict)
    d1: dict[str, Rate] = field(default_factory=dict)
    s1: dict[str, Rate] = field(default_factory=dict)
    proteins: dict[str, Profile] = field(default_factory=dict)
    dilution: float = 0.0
    notes: tuple[str, ...] = ()


def known_rates(
    data: TimeCourse,
    *,
    rates: Any = None,
    decay: Any = None,
    proteins: Any = None,
    doubling_time: float | None = None,
) -> KnownRates:
    """Read the rates."""
    if rates is None:
        return KnownRates()
    table = read_rates(rates, data.genes)
    given = {name: table[name].dropna().to_dict() for name in ("d0", "d1", "s1") if name in table}
    return KnownRates(**given, notes=tuple(table.attrs["notes"]))
