"""What the genes below a regulator say about its own regulators.

They read its protein, which remembers more than its mRNA does. So a switch shows far more clearly
in how its targets agree than in the genes that form it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wasabi.arrays import Floats
from wasabi.inference.joint.likelihood import Particles
from wasabi.inference.joint.parameters import Fit
from wasabi.inference.joint.paths import causal_order

_NEAREST = 12  # descendants that are calibrated again
_ROUNDS = 2  # of calibrating the gene on the loop that it has just changed


class Outcome(NamedTuple):
    """The gene's and its descendants' fits, what they add to its score, and the latter's misfit."""

    fits: dict[int, Fit]
    score: float
    residuals: Floats


def may_be_switch(particles: Particles, gene: int, best: Fit) -> bool:
    """Whether a regulator is in a loop, or its targets agree more than the network explains."""
    targets = particles.targets[gene]
    if len(targets) < 2:
        return False
    shared = [*targets.values()] @ particles.hyper.loadings[[*targets]] / len(targets)
    return float(shared @ shared) > particles.context.settings.shared_excess or any(
        fit.feedback or gene in fit.regulators.causes for fit in (particles.fit_of(gene), best)
    )


class Descendants:
    """Follows each of a gene's `fits`, which were scored on `partners`, to the genes below it."""

    def __init__(
        self, particles: Particles, gene: int, fits: Sequence[Fit], partners: list[int]
    ) -> None:
        self._particles, self._gene, below = particles, gene, particles.downstream(gene)
        causes = [cause for fit in fits for cause in fit.regulators.causes]
        later = below.keys() - {gene}
        near = later & {*list(below)[: 1 + _NEAREST], *causes}
        order = causal_order(particles.context, particles.fits, [g for g in below if g in near])
        self._start = {each: particles.fit_of(each) for each in order if each in near}
        self._below = {each: particles.downstream(each) for each in self._start} | {gene: below}
        # Only earlier genes are partners, so that each correlation counts once.
        self._partners = {gene: partners}
        for each, fit in self._start.items():
            considered = [*fit.regulators.causes, *causes]
            self._partners[each] = particles.partners(each, later, considered)
            later.remove(each)
        self.outcomes = [self._follow(fit) for fit in fits]

    def place(self, outcome: Outcome) -> None:
        """Leave the particles as they were in this outcome."""
        self._settle(outcome.fits)
        for each in self._start:
            self._particles.place(each, outcome.fits[each])

    def _follow(self, fit: Fit) -> Outcome:
        fits, residuals = {self._gene: fit} | self._start, []
        for _ in range(_ROUNDS * bool(fit.feedback)):
            self._settle(fits)
            self._calibrate(self._gene, fits)
        self._settle(fits)
        for each in self._start:
            residuals.append(self._calibrate(each, fits))
            self._particles.place(each, fits[each])
        score = sum(each.score for each in fits.values()) - fit.score
        return Outcome(fits, score, np.concatenate(residuals))

    def _calibrate(self, gene: int, fits: dict[int, Fit]) -> Floats:
        sets, below = [fits[gene].regulators], self._below[gene]
        found = self._particles.calibrate(gene, sets, below, self._partners[gene])
        fits[gene] = found.fits[0]._replace(feedback=fits[gene].feedback)
        return found.residuals.ravel()

    def _settle(self, fits: dict[int, Fit]) -> None:
        """Place the gene, once the signal has gone around any loop through it."""
        gene, source = self._gene, self._particles.context.source
        if closing := {source[cause] for cause in fits[gene].feedback}:
            loop = [gene, *(g for g in self._start if closing & self._below[g].keys())]
            self._particles.settle({each: fits[each] for each in loop})
        self._particles.place(gene, fits[gene])
