"""A gene's inputs, their signs, and the gate that combines them."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wasabi._kernels import ode

# Gates as sums (OR) of products (AND); each term's bits name its inputs.
GATES: dict[int, list[tuple[int, ...]]] = {
    0: [(0,)],
    1: [(1,)],
    2: [(3,), (1, 2)],
    3: [(7,), (1, 2, 4), (3, 4), (2, 5), (1, 6), (5, 6), (3, 6), (3, 5)],
}


class Logic(NamedTuple):
    """`inputs` are gene numbers in order, `signs` +1 or -1. With no inputs a gene is always on."""

    inputs: tuple[int, ...] = ()
    signs: tuple[int, ...] = ()
    terms: tuple[int, ...] = (0,)

    @property
    def gate(self) -> str:
        """One of none, single, AND, OR and mixed."""
        if len(self.inputs) < 2:
            return "single" if self.inputs else "none"
        if len(self.terms) == 1:
            return "AND"
        return "OR" if all(term.bit_count() == 1 for term in self.terms) else "mixed"

    def members(self, term: int) -> list[int]:
        """The positions in `inputs` of a term's factors."""
        return [i for i in range(len(self.inputs)) if term >> i & 1]

    def describe(self, genes: Sequence[str]) -> str:
        """Such as "X AND NOT Y", or "(X AND Y) OR NOT Z"."""
        if not self.inputs:
            return "constitutive"
        words = ["NOT " * (s < 0) + genes[g] for g, s in zip(self.inputs, self.signs, strict=True)]
        common = int(np.bitwise_and.reduce(self.terms))
        if self.gate == "mixed" and common:
            rest = [" AND ".join(words[i] for i in self.members(t & ~common)) for t in self.terms]
            return " AND ".join(
                [*(words[i] for i in self.members(common)), f"({' OR '.join(rest)})"]
            )
        terms = [" AND ".join(words[i] for i in self.members(term)) for term in self.terms]
        return " OR ".join(
            f"({words})" if len(terms) > 1 and term.bit_count() > 1 else words
            for words, term in zip(terms, self.terms, strict=True)
        )

    def other_gates(self) -> list[Logic]:
        """The same signed inputs through every other gate."""
        return [self._replace(terms=t) for t in GATES[len(self.inputs)] if t != self.terms]

    def without(self, gene: int) -> Logic:
        """What is left when one input is taken out of every term."""
        kept = [i for i, other in enumerate(self.inputs) if other != gene]
        terms = {sum((term >> i & 1) << j for j, i in enumerate(kept)) for term in self.terms}
        terms -= {0}
        absorbed = {t for t in terms if any(t != other and t & other == other for other in terms)}
        if len(absorbed) == len(terms) - 1 > 0 or len(terms) == 1:
            terms = {(1 << len(kept)) - 1}
        return Logic(
            tuple(self.inputs[i] for i in kept),
            tuple(self.signs[i] for i in kept),
            tuple(sorted(terms)) or (0,),
        )

    def extended(self, gene: int) -> Iterator[Logic]:
        """With one more input, of either sign, through every gate that keeps this one."""
        for sign, terms in product((1, -1), GATES[len(self.inputs) + 1]):
            pairs = sorted([*zip(self.inputs, self.signs, strict=True), (gene, sign)])
            inputs, signs = zip(*pairs, strict=True)
            if (logic := Logic(inputs, signs, terms)).without(gene) == self:
                yield logic


Structure = tuple[tuple[int, Logic], ...]
"""Target genes, each with its logic."""


def logics_of(inputs: Sequence[int]) -> Iterator[Logic]:
    """Every choice of signs and gate for these inputs."""
    for signs, terms in product(product((1, -1), repeat=len(inputs)), GATES[len(inputs)]):
        yield Logic(tuple(sorted(inputs)), signs, terms)


def wiring(logics: Sequence[Logic]) -> NDArray[np.intc]:
    """The logics as the compiled core reads them, a row each."""
    width = ode.MOST_INPUTS
    rows, first = [], 0
    for logic in logics:
        row = [first, len(logic.inputs), len(logic.terms)]
        for part in logic:
            row += [*part, *[0] * (width - len(part))]
        rows.append(row)
        first += 3 + 2 * len(logic.inputs)
    return np.array(rows, np.intc)
