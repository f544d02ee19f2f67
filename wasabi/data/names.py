"""Matching the names that one file uses to those of another."""

import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from wasabi.errors import InputError

ENSEMBL = re.compile(r"(ENS[A-Z]*G|FBgn|WBGene)\d+(\.\d+)?")


class Genes(tuple[str, ...]):
    """Genes' symbols, with the `identifiers` (Ensembl's, say) by which they can be matched too."""

    identifiers: dict[str, str]

    def __new__(cls, symbols: Iterable[str], identifiers: Mapping[str, str] | None = None) -> Genes:
        genes = super().__new__(cls, symbols)
        own = set(genes)
        genes.identifiers = {
            code: gene for code, gene in (identifiers or {}).items() if gene in own
        }
        return genes


def identifiers_of(genes: Iterable[str]) -> dict[str, str]:
    """The gene of each identifier, if the names came with any."""
    return genes.identifiers if isinstance(genes, Genes) else {}


def made_unique(names: Iterable[str]) -> list[str]:
    """The names, with -1, -2 and so on after the second and later of each, as anndata does it."""
    names = list(names)
    taken, seen = set(names), Counter[str]()
    for position, name in enumerate(names if len(taken) < len(names) else ()):
        while seen[name] and (candidate := f"{name}-{seen[name]}") in taken:
            seen[name] += 1
        if seen[name]:
            names[position] = candidate
            taken.add(candidate)
        seen[name] += 1
    return names


def several(given: Any) -> list[Any]:
    """None, one thing or many, as a list."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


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
    identifiers, exact, names = identifiers_of(known), set(known), list(names)
    matches = {name: name for name in names if name in exact}
    if others := [name for name in names if name not in exact]:
        spellings = defaultdict(set)
        for spelling, name in [*zip(exact, exact, strict=True), *identifiers.items()]:
            spellings[folded(spelling)].add(name)
        options = {name: spellings[folded(name)] for name in others}
        matches |= {name: min(found) for name, found in options.items() if len(found) == 1}
    return {name: matches[name] for name in names if name in matches}


def match_name(name: str, known: Iterable[str], kind: str = "gene") -> str:
    """The member of `known` that `name` means, in any letter case where that is unambiguous."""
    name, known = str(name), Genes(known, identifiers_of(known))
    if matches := match_names([name], known):
        return matches[name]
    if same := sorted({other for other in known if folded(name) in _stems(other)}):
        raise InputError(f"The {kind} {name!r} could be any of {listed(same)}: spell it exactly.")
    by_form = {folded(other): other for other in sorted(known)}
    nearest = difflib.get_close_matches(folded(name), by_form, cutoff=0)
    hint = f"; the nearest are {listed(by_form[other] for other in nearest)}" if known else ""
    raise InputError(f"There is no {kind} {name!r}{hint}.")


def _stems(name: str) -> tuple[str, str]:
    """A name, also without the identifier that tells it from another gene of the same symbol."""
    symbol, _, code = name.rpartition("_")
    return folded(name), folded(symbol if ENSEMBL.fullmatch(code) else name)


def folded(name: str) -> str:
    """A name in the form in which names are compared."""
    if ENSEMBL.fullmatch(name):  # without its version
        name = name.partition(".")[0]
    # A leading apostrophe is how a table keeps a name from being taken for a formula.
    return unicodedata.normalize("NFKC", name).strip().removeprefix("'").casefold()
