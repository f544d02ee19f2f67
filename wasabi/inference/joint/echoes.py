"""Arms whose effect on a gene its regulators would only repeat, and not cause.

A gene is calibrated on the others' paths as they are. Those of the genes that it reaches hold its
own fitted response, so they fit that with no outside cause, until the network is simulated again.
"""

from collections.abc import Container, Iterable, Sequence

from wasabi.inference.joint.context import Context
from wasabi.inference.joint.parameters import Fit
from wasabi.model.network import linked


class Echoes:
    """For one target. Arms are the bits of a number; `below` are genes known to lie downstream."""

    def __init__(
        self, context: Context, fits: Sequence[Fit | None], target: int, below: Container[int]
    ) -> None:
        self._context, self._fits, self._target, self._below = context, fits, target, below
        self._traced: dict[int, tuple[int, int]] = {}

    def arms(self, causes: Sequence[int]) -> int:
        """Those that move the target, and reach these causes only through it."""
        context, target = self._context, self._target
        if not context.moved_in[target]:
            return 0
        echoed = driven = 0
        for source in {context.source[cause] for cause in causes} - {target}:
            if source not in self._traced:
                self._traced[source] = self._trace(source)
            echoed, driven = echoed | self._traced[source][0], driven | self._traced[source][1]
        return context.moved_in[target] & echoed & ~driven

    def cost(self, causes: Sequence[int]) -> float:
        """The log-likelihood that the target would lose in those arms, once the echo has faded."""
        if not (arms := self.arms(causes)):
            return 0.0
        z = self._context.contrasts.z[self._target].tolist()
        return float(sum(each**2 for arm, each in enumerate(z) if arms >> arm & 1)) / 2

    def between(self, causes: Iterable[int]) -> set[int]:
        """The genes on the ways from the target to these causes, which are among them."""
        context, target = self._context, self._target
        if not context.moved_in[target]:
            return set()
        sources = {context.source[cause] for cause in causes} - {target}
        above = sources.union(*map(self._above, sources)) - {target}
        targets: dict[int, list[int]] = {}
        for gene in above:
            fit = self._fits[gene] if gene < context.genes else None
            for cause in fit.regulators.causes if fit else ():
                targets.setdefault(context.source[cause], []).append(gene)
        return linked(dict.fromkeys([target, *above], ()) | targets, [target]) - {target}

    def _trace(self, source: int) -> tuple[int, int]:
        """The arms in which a regulator may echo the target, and those which reach it otherwise."""
        context, above = self._context, self._above(source)
        if source not in self._below and self._target not in above:
            return 0, context.treated_in[source] | context.moved_in[source]
        driven = 0
        for each in {source, *above} - {self._target}:
            driven |= context.treated_in[each]
        return context.moved_in[source], driven

    def _above(self, gene: int) -> set[int]:
        """Its causes, theirs and so on, by feedback too; the walk ends at the target."""
        context, queue, found = self._context, [gene], set[int]()
        for each in queue:
            fit = self._fits[each] if each < context.genes and each != self._target else None
            new = {context.source[cause] for cause in fit.regulators.causes} - found if fit else ()
            queue += new
            found.update(new)
        return found
