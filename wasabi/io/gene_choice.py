"""Choosing the genes to fit: by name, by pattern, and by how much they change."""

import fnmatch
import re
from collections.abc import Iterable, Sequence

import numpy as np

from wasabi.arrays import Array, Indices, Mask
from wasabi.data.names import Genes, amount, listed, match_names
from wasabi.errors import InputError
from wasabi.io.gene_lists import read_gene_list
from wasabi.io.limits import MAX_GENES
from wasabi.io.matrix import Matrix
from wasabi.io.options import Options

# These follow the handling of each sample, and are so abundant that this looks like change.
# The kinases Rps6ka1 and so on are not among them.
_MITOCHONDRIAL_OR_RIBOSOMAL = re.compile(
    r"mt[-:_.].+|rp[sl]p?\d+[a-z]?\d?(-?(ps|rs|p)\d*|[xy]\d?)?(?<!rps6k)|rpsa", re.IGNORECASE
)
_GUIDE = re.compile(r"^s[ghi][-_]?(?=[A-Z])|([-_ .]?s?g(RNA)?[-_]?|[-_ .])\d+$|[-_ ](KO|KD|OE)$")
_REGULATORS_SHARE = 1 / 3  # of the top genes, so that the targets have causes among them


def technical(genes: Iterable[str]) -> Mask:
    """Which genes are mitochondrial or ribosomal, by their symbols."""
    return np.array([bool(_MITOCHONDRIAL_OR_RIBOSOMAL.fullmatch(gene)) for gene in genes])


def among(genes: Sequence[str], names: Iterable[str]) -> Mask:
    """Which genes are among the names."""
    named = set(match_names(names, genes).values())
    return np.array([gene in named for gene in genes])


def excluded(matrix: Matrix, options: Options, notes: list[str]) -> Mask:
    """Which genes match one of the patterns to exclude."""
    found = np.zeros(len(matrix.genes), dtype=bool)
    for pattern in options.exclude:
        matches = _matching(pattern, matrix.genes)
        names = np.array(matrix.genes)[matches]
        notes.append(f"--exclude {pattern} left out {listed(sorted(names)) or 'no gene'}.")
        found |= matches
    return found


def _matching(pattern: str, genes: Sequence[str]) -> Mask:
    """A pattern is a name, one with wildcards (`Rp[sl]*`), or a regular expression (`^mt-`)."""
    is_expression = re.search(r"[\^$|\\]|\.[*+]", pattern)
    try:
        expression = pattern if is_expression else "^" + fnmatch.translate(pattern)
        search = re.compile(expression, re.IGNORECASE).search
    except re.error as error:
        raise InputError(f"--exclude {pattern} is not a valid pattern: {error}.") from error
    found = np.array([bool(search(gene)) for gene in genes])
    if found.any() or is_expression or pattern.endswith("*"):
        return found
    starting = _matching(f"{pattern}*", genes)
    if starting.any() and pattern[-1].isalnum():
        raise InputError(
            f"No gene is called {pattern!r}: write --exclude '{pattern}*' for all that start so."
        )
    return starting


def listed_genes(matrix: Matrix, options: Options, notes: list[str]) -> Mask | None:
    """The genes that `--genes` names, or that a column of `var` marks; None for no list."""
    names, marks, genes = options.genes, matrix.marks, Genes(matrix.genes, matrix.identifiers)
    if not options.selects_genes:
        if len(matrix.panel or genes) > MAX_GENES and "highly_variable" in marks:
            names = ["highly_variable"]
        elif matrix.panel is not None:
            return among(genes, matrix.panel)
    if names is None:
        return None
    chosen = np.zeros(len(matrix.genes), dtype=bool)
    for column in (name for name in names if name in marks):
        chosen |= among(matrix.genes, marks[column])
        notes.append(f"var[{column!r}] marks {amount(len(marks[column]), 'gene')}.")
    if names := [name for name in names if name not in marks]:
        catalogue = options.follow_up or len(names) > (options.top or len(names))
        chosen |= among(matrix.genes, read_gene_list(names, genes, strict=not catalogue))
    return chosen


def top_genes(
    genes: Sequence[str],
    scores: Array,
    changing: Mask,
    *,
    allowed: Mask,
    named: Mask | None,
    perturbed: Mask,
    options: Options,
) -> Indices:
    """The positions of `options.top` genes, or more if more than that were perturbed or named.

    Perturbed genes come first. A list that fits is kept whole, and a longer one is chosen from.
    Then come the allowed regulators that are `changing`, and then the highest scores.
    """
    count = options.top or 0
    kept, candidates = perturbed & allowed, allowed & ~technical(genes)
    if named is not None and named.sum() > count:
        candidates &= named
    elif named is not None:
        kept |= named & allowed
    ranked = best(scores, genes)
    if options.regulators is not None:
        regulators = among(genes, options.regulators)
        room = min(round(_REGULATORS_SHARE * count) - (kept & regulators).sum(), count - kept.sum())
        kept[ranked[(regulators & changing & candidates & ~kept)[ranked]][: max(room, 0)]] = True
    kept[ranked[(candidates & ~kept)[ranked]][: max(count - kept.sum(), 0)]] = True
    return np.flatnonzero(kept)


def perturbed_genes(genes: Sequence[str], labels: Iterable[str]) -> Mask:
    """The genes in labels of arms, such as `Gata1`, `Gata1+Spi1`, `sgGata1_2` or `Gata1 KO`."""
    parts = {part.strip() for label in labels for part in re.split(r"[+|,;=]", label)}
    names = set(match_names(parts, genes))
    for part in parts - names:
        names |= {_GUIDE.sub("", part), *re.split(r"[_ ]", part)}
    return among(genes, names)


def best(scores: Array, genes: Sequence[str]) -> Indices:
    """The positions from the highest score down; names break ties, and rounding makes none."""
    return np.lexsort([np.array(genes), -scores.astype(np.float32)])
