"""Matching the names that one file uses to those of another."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

from wasabi.errors import InputError


def match_name(name: str, known: Iterable[str], kind: str = "gene") -> str:
    """The member of `known` that `name` means, in any letter case where that is unambiguous."""
    known = list(known)
    if name in known:
        return name
    same = [other for other in known if other.casefold() == name.casefold()]
    if len(same) == 1:
        return same[0]
    nearest = same or difflib.get_close_matches(name, known, cutoff=0)
    raise InputError(f"There is no {kind} {name!r}; the nearest are {', '.join(nearest)}.")
