"""What is thought of each edge before any model is fitted."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import log

import numpy as np

from wasabi.arrays import Array
from wasabi.snapshot.logic import GATES, Logic

ALONE, TOGETHER = 20, 5  # how many of a gene's likeliest regulators are tried, in each way
EXPECTED_INPUTS = 1.0
# In nats. A redundant input costs no evidence, and would mend any small flaw of the model.
THIRD_INPUT = 3.0


@dataclass(frozen=True, eq=False)
class StructurePrior:
    """The prior `log_odds` of each edge, (regulators, targets); minus infinity rules one out.

    `stated` lists, for some targets, the only models to consider; these are equally likely.
    """

    log_odds: Array
    most_inputs: int = 3
    stated: Mapping[int, tuple[Logic, ...]] = field(default_factory=dict)

    @classmethod
    def from_importances(cls, importances: Array) -> StructurePrior:
        """Share out each gene's expected inputs by GENIE3's importances, which are symmetrised:
        a forest tells which genes go together, but not which of them acts on which.
        """
        both = importances + importances.T + 1e-4
        np.fill_diagonal(both, 0)
        # With two or three genes the shares are large, though they say little.
        odds = EXPECTED_INPUTS * both / both.sum(axis=0) * min(1, (len(both) - 1) / 4)
        with np.errstate(divide="ignore"):
            return cls(np.log(odds))

    def regulators(self, target: int) -> list[int]:
        """Those worth trying, likeliest first."""
        order = np.argsort(-self.log_odds[:, target], kind="stable")
        return [g for g in order.tolist() if np.isfinite(self.log_odds[g, target])][:ALONE]

    def untried(self, target: int) -> float:
        """The share of the prior that lies with regulators not worth trying."""
        odds = np.exp(self.log_odds[:, target])
        return 1 - odds[self.regulators(target)].sum() / odds.sum()

    def log_prior(self, target: int, logic: Logic) -> float:
        """Up to a constant. The signs and gates of a set of inputs share its probability."""
        if target in self.stated:
            return 0.0
        variants = 2 ** len(logic.inputs) * len(GATES[len(logic.inputs)])
        odds = sum(self.log_odds[source, target] for source in logic.inputs)
        return odds - log(variants) - THIRD_INPUT * (len(logic.inputs) > 2)
