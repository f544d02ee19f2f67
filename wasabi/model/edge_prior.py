"""What is known about the edges before the cells are seen."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wasabi.arrays import Array, Indices, Mask
from wasabi.data.cells import STIMULUS
from wasabi.data.names import amount
from wasabi.errors import InputError
from wasabi.io.edge_tables import read_edge_weights, read_edges
from wasabi.io.gene_lists import read_regulators
from wasabi.model.trust import Trust, fit_trust

if TYPE_CHECKING:
    from wasabi.io.argument_types import EdgeList, GeneList
    from wasabi.results.result import Result
Edges = Mapping[tuple[str, str], int]
"""{(regulator, target): sign}, where the sign is +1, -1, or 0 for either."""

_MATRICES = ("log_odds", "sign_log_odds", "support", "support_sign")
_NOTABLE_FOLD = 1.5


@dataclass(frozen=True, eq=False)
class EdgePrior:
    """Prior knowledge as matrices (targets, regulators), with a column for the `stimulus`.

    Attributes
    ----------
    log_odds
        Added to a method's own log odds of an edge: +inf if required, -inf if forbidden.
    sign_log_odds
        Of activation against inhibition, given the edge; infinite where the sign is fixed.
    support, support_sign
        From a weighted list whose worth is still to be learnt: the rank of the weight's size, up
        to 1 (0 if unlisted), and the listed sign (0 if there is none).
    """

    genes: tuple[str, ...]
    log_odds: Array
    sign_log_odds: Array
    support: Array
    support_sign: Array
    notes: tuple[str, ...] = ()

    @classmethod
    def flat(cls, genes: Sequence[str]) -> EdgePrior:
        """No knowledge."""
        shape = len(genes), len(genes) + 1
        return cls(tuple(genes), np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros(shape))

    @classmethod
    def from_lists(
        cls,
        genes: Sequence[str],
        required: Edges,
        forbidden: Edges | None = None,
        regulators: Sequence[str] | None = None,
    ) -> EdgePrior:
        """The prior of hard limits. A forbidden edge with a sign may still have the other.

        Unless they are required, edges start only at `regulators` (None for all and the stimulus).
        """
        prior = cls.flat(genes)
        if regulators is not None:
            prior.log_odds[:, ~np.isin(prior.regulators, regulators)] = -np.inf
        for pair, sign in required.items():
            prior.log_odds[prior.at(*pair)] = np.inf
            prior.sign_log_odds[prior.at(*pair)] = sign and sign * np.inf
        for pair, sign in (forbidden or {}).items():
            if pair in required and sign in (0, required[pair]):
                raise InputError(
                    f"The edge {' -> '.join(pair)} is both required and forbidden; "
                    "drop it from one list."
                )
            if sign:
                prior.sign_log_odds[prior.at(*pair)] = -sign * np.inf
            else:
                prior.log_odds[prior.at(*pair)] = -np.inf
        return prior

    @property
    def stimulus(self) -> int:
        """The stimulus' column."""
        return len(self.genes)

    @property
    def regulators(self) -> tuple[str, ...]:
        """The names of the columns."""
        return (*self.genes, STIMULUS)

    @property
    def required(self) -> Mask:
        """The edges that every network has."""
        return np.isposinf(self.log_odds)

    def allows(self, sign: int) -> Mask:
        """The edges that may have this sign."""
        return np.asarray((self.log_odds > -np.inf) & (sign * self.sign_log_odds > -np.inf))

    def at(self, regulator: str, target: str) -> tuple[int, int]:
        """An edge's row and column."""
        return self._number[target], self._number[regulator]

    def signs(self, regulator: str, target: str) -> tuple[int, ...]:
        """The signs that an edge may have: none if it is forbidden."""
        at = self.at(regulator, target)
        if self.log_odds[at] == -np.inf:
            return ()
        return tuple(sign for sign in (1, -1) if sign * self.sign_log_odds[at] > -np.inf)

    def required_of(self, target: str) -> list[str]:
        """The regulators that a gene must have, by name."""
        columns = np.flatnonzero(self.log_odds[self._number[target]] == np.inf)
        return sorted(self.regulators[column] for column in columns)

    def subset(self, genes: Sequence[str]) -> EdgePrior:
        """The prior among some of the genes, in the order given."""
        rows = [self._number[gene] for gene in genes]
        block = np.ix_(rows, [*rows, self.stimulus])
        matrices = {name: getattr(self, name)[block] for name in _MATRICES}
        return replace(self, genes=tuple(genes), **matrices)

    @property
    def directed(self) -> bool:
        """Whether every edge is required or forbidden, which leaves nothing to search for."""
        return not np.isfinite(self.log_odds).any()

    def with_support(self, edges: pd.DataFrame) -> EdgePrior:
        """With a list of `regulator`, `target`, `weight` and `sign`, less its weights of 0."""
        edges = edges[edges["weight"] != 0]
        at = tuple(edges[end].map(self._number).to_numpy(int) for end in ("target", "regulator"))
        support, signs = np.zeros_like(self.log_odds), np.zeros_like(self.log_odds)
        support[at] = edges["weight"].abs().rank(method="max", pct=True)
        signs[at] = edges["sign"]
        return replace(self, support=support, support_sign=signs)

    def trusting(self, trust: Trust) -> EdgePrior:
        """The prior whose `log_odds` and `sign_log_odds` take in the list, at this trust."""
        if not self.support.any():
            return self
        return replace(
            self,
            log_odds=self.log_odds + self._covered * trust.log_odds(self.support),
            sign_log_odds=self.sign_log_odds + trust.sign * self.support_sign,
        )

    def learn_trust(self, probability: Array, activation: Array, trust: Trust) -> Trust:
        """The trust that the cells give the list, from a posterior found with `trusting(trust)`.

        `probability` is that of each edge, and `activation` that of its sign being + if it exists.
        """
        if not (self._covered & (self.support > 0)).any():
            return Trust()
        odds, agreement = self._without_list(probability, activation, trust)
        return fit_trust(*(each[self._covered] for each in (odds, self.support, agreement)))

    def gain(self, probability: Array, activation: Array, trust: Trust) -> Array:
        """Each probability less what it would be without the list, the other edges staying put."""
        odds, _ = self._without_list(probability, activation, trust)
        return np.where(self._covered, probability - odds / (1 + odds), 0.0).round(5)

    def trust_notes(self, trust: Trust) -> list[str]:
        """A sentence on what the list turned out to be worth, if there was one."""
        if not (listed := int(np.count_nonzero(self.support))):
            return []
        start = f"The edge prior lists {amount(listed, 'edge')} among these genes"
        if (fold := np.exp(trust.slope)) < _NOTABLE_FOLD:
            return [f"{start}. The cells hardly favour them over others, so they count for little."]
        right = f", and a listed sign is right {1 / (1 + np.exp(-trust.sign)):.0%} of the time"
        return [
            f"{start}. Judged by the cells, the best supported have {fold:.1f} times the odds of "
            f"unlisted ones{right * bool(self.support_sign.any())}. In edges.csv, prior_gain is "
            "what each score owes to that."
        ]

    def settings(self) -> dict[str, Any]:
        """The hard limits as JSON values, with each edge as [regulator, target, sign]."""
        names = np.array(self.regulators)
        fixed = np.where(np.isinf(self.sign_log_odds), np.sign(self.sign_log_odds), 0).astype(int)
        may_regulate = (self.log_odds > -np.inf).any(axis=0)
        banned = ~self.required & ~(self.allows(1) & self.allows(-1)) & may_regulate

        def rows(edges: Mask, signs: Indices) -> list[list[str | int]]:
            return [[str(names[r]), str(names[t]), int(signs[t, r])] for t, r in np.argwhere(edges)]

        return {
            "regulators": None if may_regulate.all() else names[may_regulate].tolist(),
            "required": rows(self.required, fixed),
            "forbidden": [] if self.directed else rows(banned, -fixed),
            "directed": self.directed,
        }

    def digest(self) -> str:
        """A hash of the matrices, by which a resumed run knows its prior."""
        digest = hashlib.sha256()
        for name in _MATRICES:
            matrix = getattr(self, name)
            where = np.flatnonzero(matrix)
            digest.update(name.encode() + where.tobytes() + matrix.flat[where].tobytes())
        return digest.hexdigest()

    def _without_list(
        self, probability: Array, activation: Array, trust: Trust
    ) -> tuple[Array, Array]:
        """The posterior odds of each edge, and the probability of its listed sign, at no trust."""
        signs = self.support_sign * np.isfinite(self.sign_log_odds)
        agreement, tilt = 0.5 + signs * (activation - 0.5), np.tanh(trust.sign / 2) * np.abs(signs)
        agrees, opposes = agreement / (1 + tilt), (1 - agreement) / (1 - tilt)
        probability = np.clip(probability, 1e-9, 1 - 1e-9)
        odds = probability / (1 - probability) / np.exp(trust.log_odds(self.support))
        return odds * (agrees + opposes), agrees / (agrees + opposes)

    @cached_property
    def _covered(self) -> Mask:
        """The open edges that the list speaks of. Few lists would hold a loop or the stimulus."""
        between_genes = ~np.eye(len(self.genes), len(self.regulators), dtype=np.bool_)
        between_genes[:, self.stimulus] = False
        return np.asarray((between_genes | (self.support > 0)) & np.isfinite(self.log_odds))

    @cached_property
    def _number(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.regulators)}


def read_prior(
    genes: Sequence[str],
    *,
    network: EdgeList | None = None,
    regulators: GeneList | None = None,
    required: EdgeList | None = None,
    forbidden: EdgeList | None = None,
    edge_prior: EdgeList | Result | None = None,
) -> EdgePrior:
    """Read the user's lists, each a path or an object, and refuse any contradiction."""
    notes: list[str] = []

    def edges(source: EdgeList | None, *, strict: bool) -> Edges:
        if source is None:
            return {}
        table = read_edges(source, genes, strict=strict)
        notes.extend(table.attrs.get("notes", ()))
        return {(row.regulator, row.target): int(row.sign) for row in table.itertuples()}

    if network is not None and required is not None:
        raise InputError("--network already requires all of its edges; leave out --required.")
    wanted = edges(required if network is None else network, strict=True)
    sources = None
    if regulators is not None:
        allowed, absent = read_regulators(regulators, genes)
        sources = [*allowed, STIMULUS]
        notes += absent
        for regulator, target in wanted:
            if regulator not in sources:
                raise InputError(
                    f"The edge {regulator} -> {target} is required: "
                    f"add {regulator} to the regulators."
                )
    banned = edges(forbidden, strict=False)
    prior = EdgePrior.from_lists(genes, wanted, banned, sources if network is None else [])
    if edge_prior is not None:
        if network is not None:
            raise InputError("--network leaves no edge to choose; leave out --edge-prior.")
        weighted = read_edge_weights(edge_prior, genes)
        notes.extend(weighted.attrs.get("notes", ()))
        prior = prior.with_support(weighted)
    return replace(prior, notes=tuple(notes))
