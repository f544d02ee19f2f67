"""What users state: ties between genes, priors on parameters, and models to compare."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wasabi.data.names import match_name, several
from wasabi.errors import InputError
from wasabi.model.edge_prior import EdgePrior
from wasabi.snapshot.fit.priors import KINETIC, Tie
from wasabi.snapshot.logic import GATES, Logic

Terms = list[frozenset[tuple[int, int]]]  # a sum of products of (gene, sign)


class Statements(NamedTuple):
    """All that the user stated, by the positions of the genes of `edges`."""

    ties: tuple[Tie, ...]
    priors: dict[tuple[str, int, int], tuple[float, float]]
    models: dict[int, tuple[Logic, ...]]
    edges: EdgePrior

    def settings(self) -> dict[str, object]:
        """As JSON values; `ties` only where some were stated."""
        genes = self.edges.genes
        models = {
            genes[g]: [each.describe(genes) for each in own] for g, own in self.models.items()
        }
        priors = [[*place, *prior] for place, prior in sorted(self.priors.items())]
        ties = {"ties": [tie.describe(genes) for tie in self.ties]} if self.ties else {}
        return {**ties, "priors": priors, "models": models, **self.edges.settings()}


def read_statements(
    ties: Sequence[str | Sequence[str]],
    priors: Mapping[str, float | Sequence[float]] | Iterable[str],
    models: Mapping[str, str | Iterable[str]] | Iterable[str],
    edges: EdgePrior,
    most_inputs: int,
    genes: Sequence[str],
) -> Statements:
    """Read and check the keywords of `infer_snapshot` for the `genes` that are modelled."""
    tied = () if ties in (["auto"], ["none"]) else read_ties(ties, genes)
    logics = read_models(models, genes)
    _check_limits(edges, genes, logics, most_inputs)
    return Statements(tied, read_priors(priors, genes), logics, edges.subset(genes))


def read_ties(ties: Iterable[str | Sequence[str]], genes: Sequence[str]) -> tuple[Tie, ...]:
    """Groups of genes, each a list or "A,B"; "lambda,h:A,B" ties only those; "all" is all genes."""
    found: list[Tie] = []
    for group in ties:
        names: Sequence[str] = KINETIC
        if isinstance(group, str):
            before, colon, after = group.partition(":")
            if colon:
                names = [match_name(n.strip(), KINETIC, "parameter") for n in before.split(",")]
            listed = after if colon else group
            group = genes if listed.strip() == "all" else listed.split(",")
        tie = Tie(tuple(sorted({_index(name, genes) for name in group})), tuple(names))
        if any({*tie.genes} & {*other.genes} and {*names} & {*other.names} for other in found):
            raise InputError(f"The tie {tie.describe(genes)} overlaps another; merge the two.")
        if len(tie.genes) < 2:
            raise InputError(f"The tie {tie.describe(genes)} needs two genes or more, as in A,B.")
        found.append(tie)
    return tuple(found)


def read_priors(
    priors: Mapping[str, float | Sequence[float]] | Iterable[str], genes: Sequence[str]
) -> dict[tuple[str, int, int], tuple[float, float]]:
    """From {"lambda:Z": (0.25, 0.1)} or ["lambda:Z=0.25,0.1"]: a median and a relative sd.

    "lambda" is every gene's, and "kappa:X->Z" one edge's. The relative sd is by default 0.1.
    """
    if isinstance(priors, Mapping):
        pairs: list[tuple[str, object]] = list(priors.items())
    else:
        pairs = [
            (text.partition("=")[0], text.partition("=")[2].split(",")) for text in several(priors)
        ]
    stated = {}
    for place, given in pairs:
        name, _, where = place.partition(":")
        name = match_name(name.strip(), KINETIC, "parameter")
        source, _, target = where.rpartition("->")
        try:
            numbers = np.atleast_1d(np.array(given, float))
        except TypeError, ValueError:
            numbers = np.array([np.nan])
        if len(numbers) not in (1, 2) or not np.all(np.isfinite(numbers) & (numbers > 0)):
            raise InputError(
                f"The prior on {place} needs a positive value and, if wished, its relative sd, "
                "as in lambda:Z=0.25,0.1."
            )
        if source and name in ("alpha", "lambda"):
            raise InputError(f"{name} belongs to a gene, not to an edge; write {name}:{target}.")
        key = (
            name,
            _index(target, genes) if target else -1,
            _index(source, genes) if source else -1,
        )
        stated[key] = (float(numbers[0]), float([*numbers, 0.1][1]))
    return stated


def read_models(
    models: Mapping[str, str | Iterable[str]] | Iterable[str], genes: Sequence[str]
) -> dict[int, tuple[Logic, ...]]:
    """From {"Z": ["X AND NOT Y", "X OR NOT Y"]} or ["Z=X AND NOT Y", "Z=X OR NOT Y"]."""
    if isinstance(models, Mapping):
        pairs = [(gene, text) for gene, own in models.items() for text in several(own)]
    else:
        pairs = [text.partition("=")[::2] for text in several(models)]
    found: dict[int, tuple[Logic, ...]] = {}
    for gene, text in pairs:
        target, logic = _index(gene, genes), read_logic(text, genes)
        found[target] = tuple(dict.fromkeys([*found.get(target, ()), logic]))
    return found


def _check_limits(
    known: EdgePrior, genes: Sequence[str], models: Mapping[int, Sequence[Logic]], most_inputs: int
) -> None:
    """Refuse required edges that no model of `genes` could have, and `models` against the lists."""
    for target in known.genes:
        required = known.required_of(target)
        if required and (unusable := {target, *required} - {*genes}):
            raise InputError(
                f"{min(unusable)} does not vary between these cells, so it can have no edge; "
                "take it out of --required."
            )
        if len(required) > most_inputs:
            raise InputError(
                f"{target} has {len(required)} required regulators, but a gene may have "
                f"{most_inputs} (--max-inputs, at most 3)."
            )
    for g, logics in models.items():
        for logic in logics:
            signs = {genes[r]: sign for r, sign in zip(logic.inputs, logic.signs, strict=True)}
            wanted = [*signs, *known.required_of(genes[g])]
            if any(signs.get(source) not in known.signs(source, genes[g]) for source in wanted):
                raise InputError(
                    f"The model {genes[g]}={logic.describe(genes)} goes against --regulators, "
                    "--required or --forbidden; change one of them."
                )


def read_logic(text: str, genes: Sequence[str]) -> Logic:
    """The inverse of `Logic.describe`; AND binds tighter than OR."""
    if text.strip().casefold() == "constitutive":
        return Logic()
    pieces = re.split(r"([()]|(?<![^\s()])(?:AND|OR|NOT)(?![^\s()]))", text, flags=re.IGNORECASE)
    words = ["", *(piece.strip() for piece in reversed(pieces) if piece.strip())]
    unreadable = InputError(
        f"The model {text!r} is not like 'X AND (Y OR NOT Z)' or 'constitutive', "
        "with at most 3 genes that each appear once."
    )

    def take(word: str) -> bool:
        return words[-1].upper() == word and bool(words.pop())

    def either() -> Terms:
        terms = factor()
        while take("AND"):
            others = factor()
            terms = [term | other for term in terms for other in others]
        return terms + either() if take("OR") else terms

    def factor() -> Terms:
        if take("("):
            terms = either()
            if take(")"):
                return terms
            raise unreadable
        sign = -1 if take("NOT") else 1
        if words[-1].upper() in ("", "(", ")", "AND", "OR", "NOT"):
            raise unreadable
        return [frozenset({(_index(words.pop(), genes), sign)})]

    terms = either() if len(words) < 20 else []
    factors = sorted({pair for term in terms for pair in term})
    masks = tuple(sorted(sum(1 << factors.index(pair) for pair in term) for term in terms))
    if words[1:] or len(dict(factors)) < len(factors) or masks not in GATES.get(len(factors), ()):
        raise unreadable
    return Logic(tuple(dict(factors)), tuple(dict(factors).values()), masks)


def _index(name: str, genes: Sequence[str]) -> int:
    return genes.index(match_name(name.strip(), genes))
