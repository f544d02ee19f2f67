"""The prior over each gene's logic, and the logics that are worth a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import log

import numpy as np

from wasabi.arrays import Array
from wasabi.model.edge_prior import EdgePrior
from wasabi.snapshot.logic import GATES, Logic, logics_of
from wasabi.snapshot.scoring.bagging import CERTAIN, Bagged, signed_log_odds

ALONE, TOGETHER = 6, 3  # how many of a gene's likeliest regulators are tried, in each way
SUGGESTED = 12  # logics from the regression
LOOP_ODDS = 0.05  # that a gene activates itself, and that it inhibits itself
# In nats. A redundant input costs no evidence, and would mend any small flaw of the model.
THIRD_INPUT = 3.0


@dataclass(frozen=True, eq=False)
class SignedEdgePrior:
    """`log_odds` (2, targets, regulators) of activation and inhibition, up to +-`CERTAIN`.

    `stated` lists, for some targets, the only models to consider; these are equally likely.
    """

    log_odds: Array
    suggested: Sequence[Sequence[Logic]]
    most_inputs: int
    stated: Mapping[int, tuple[Logic, ...]]

    @classmethod
    def of(
        cls,
        bagged: Bagged,
        known: EdgePrior,
        most_inputs: int,
        stated: Mapping[int, tuple[Logic, ...]],
    ) -> SignedEdgePrior:
        """Even odds, raised by the regression's scores, which hold what is `known`.

        Those come from the same cells, so they count in part only.
        """
        limits, genes = signed_log_odds(known), np.arange(len(known.genes))
        odds = np.log((bagged.edges / 3 + 1 / max(2 * len(genes), 8)) / 2)
        odds[:, genes, genes] = log(LOOP_ODDS) + limits[:, genes, genes]
        odds = np.where(np.abs(limits) > CERTAIN / 2, np.sign(limits) * CERTAIN, odds)
        return cls(odds, [[*own][:SUGGESTED] for own in bagged.logics], most_inputs, stated)

    def regulators(self, target: int) -> list[int]:
        """The other genes that may regulate it, likeliest first."""
        odds = self.log_odds[:, target].max(axis=0)
        order = np.argsort(-odds, kind="stable").tolist()
        return [g for g in order if g != target and odds[g] > -CERTAIN]

    def allows(self, target: int, logic: Logic) -> bool:
        """Whether it has every required input, no forbidden one, and not too many."""
        if target in self.stated:
            return logic in self.stated[target]
        return (
            len(logic.inputs) <= self.most_inputs
            and {*self._required(target)} <= {*logic.inputs}
            and -CERTAIN not in self._odds(target, logic)
        )

    def logics(self, target: int) -> list[Logic]:
        """Those suggested, and all with one or two of the likeliest regulators or itself."""
        if target in self.stated:
            return list(self.stated[target])
        required = self._required(target)
        others = [g for g in self.regulators(target) if g not in required]
        sets = [(), *combinations([target, *others[:ALONE]], 1)]
        sets += combinations([target, *others[:TOGETHER]], 2)
        inputs = [own for extra in sets if len(own := [*{*required, *extra}]) <= self.most_inputs]
        logics = [*self.suggested[target], *(logic for own in inputs for logic in logics_of(own))]
        return [logic for logic in dict.fromkeys(logics) if self.allows(target, logic)]

    def log_prior(self, target: int, logic: Logic) -> float:
        """Up to a constant. The gates of a set of inputs share its probability."""
        if target in self.stated:
            return 0.0
        odds = sum(own for own in self._odds(target, logic) if own < CERTAIN)
        return odds - log(len(GATES[len(logic.inputs)])) - THIRD_INPUT * (len(logic.inputs) > 2)

    def _odds(self, target: int, logic: Logic) -> list[float]:
        pairs = zip(logic.inputs, logic.signs, strict=True)
        return [self.log_odds.item(int(sign < 0), target, source) for source, sign in pairs]

    def _required(self, target: int) -> list[int]:
        return [int(g) for g in np.nonzero(self.log_odds[:, target] == CERTAIN)[1]]
