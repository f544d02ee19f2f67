"""Matching the names that one file uses to those of another."""

from __future__ import annotations

import difflib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

from wasabi.errors import InputError


def listed(names: Iterable[object], most: int = 8) -> str:
    """Names for a one-line message: the first few, then how many more."""
    names = list(names)
    shown = ", ".join(repr(str(name)[:60]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def amount(count: int, noun: str, plural: str = "") -> str:
    """A number with its noun, such as "1 gene" or "2,000 genes"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def repeated(names: Iterable[str]) -> list[str]:
    """The names that occur more than once."""
    return sorted(name for name, count in Counter(names).items() if count > 1)


def match_names(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """The member of `known` that each name means; names that match none or several are absent."""
    known = set(known)
    spellings = defaultdict(list)
    for name in known:
        spellings[_folded(name)].append(name)
    matches = {}
    for name in names:
        options = [name] if name in known else spellings[_folded(name)]
        if len(options) == 1:
            matches[name] = options[0]
    return matches


def match_name(name: str, known: Iterable[str], kind: str = "gene") -> str:
    """The member of `known` that `name` means, in any letter case where that is unambiguous."""
    name, known = str(name), list(known)
    if matches := match_names([name], known):
        return matches[name]
    if same := sorted({other for other in known if _folded(other) == _folded(name)}):
        raise InputError(f"The {kind} {name!r} could be any of {listed(same)}: spell it exactly.")
    by_folded = {_folded(other): other for other in sorted(known)}
    nearest = difflib.get_close_matches(_folded(name), by_folded, cutoff=0)
    hint = f"; the nearest are {listed(by_folded[other] for other in nearest)}" if known else ""
    raise InputError(f"There is no {kind} {name!r}{hint}.")


def _folded(name: str) -> str:
    # A leading apostrophe is how a table keeps a name from being taken for a formula.
    return unicodedata.normalize("NFKC", name).strip().removeprefix("'").casefold()
