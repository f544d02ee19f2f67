"""Moves the targets of one regulator together.

Siblings correlate, and each is a partner of the others. So none would leave a wrong regulator on
its own, even where all would fit better under another.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array, top_positions
from wasabi.inference.joint.hyperpriors import agreement
from wasabi.inference.joint.likelihood import Particles
from wasabi.inference.joint.parameters import Fit, RegulatorSet, edge_rows
from wasabi.inference.joint.sweeps.screening import Screen

_RIVALS = 3
_SWAPS = 2
_HOPELESS = 10.0  # nats, and two more for each sibling

Arrangement = dict[int, list[RegulatorSet]]  # in causal order, with the sets that each may take
Trial = dict[int, Fit]


def move_siblings(
    particles: Particles,
    screen: Screen,
    genes: Sequence[int],
    resting: set[int],
    random: np.random.Generator,
) -> dict[int, list[Fit]]:
    """Give each group of siblings among `genes` its best arrangement.

    A group that is all `resting` stays as it is.
    Returns each gene's fit in every arrangement that was tried, scored relative to the best.
    """
    found, own, required = defaultdict(list), set(genes), particles.structure.required
    for parent in np.flatnonzero(particles.context.has_protein).tolist():
        targets = own.intersection(particles.targets[parent])
        members = [g for g in genes if g in targets and not required[g, parent]] if targets else []
        if not resting.issuperset(members):
            siblings = _Siblings(particles, parent, members, random)
            for gene, fit in siblings.settle(screen, parent in own):
                found[gene].append(fit)
    return found


class _Siblings:
    def __init__(
        self, particles: Particles, parent: int, members: list[int], random: np.random.Generator
    ) -> None:
        self._particles, self._parent, self._prior = particles, parent, particles.structure
        self._members, self._random = {gene: self._current(gene) for gene in members}, random
        self._context = context = particles.context
        self._is_gene = parent < context.genes
        self._above = {context.source[parent]: context.source_sign[parent]}
        if self._is_gene:
            fit = particles.fit_of(parent)
            self._above = {cause: fit.regulators.sign_of(cause) for cause in fit.upstream(parent)}
        # Lower genes are partners in no arrangement, as their paths hold the present one.
        self._lower = {g for gene in members for g in particles.downstream(gene) if g != gene}
        self._considered = [parent]

    def settle(self, screen: Screen, movable: bool) -> Iterator[tuple[int, Fit]]:
        """Place the best arrangement; only a `movable` parent may get other regulators."""
        rivals = list(self._rivals(screen)) if len(self._members) > 1 else []
        swaps = []
        if not self._is_gene:
            swaps = list(self._swaps())
        elif movable and not self._prior.required[self._parent].any():
            swaps = [*self._swaps(), *self._relayed(), *self._takeovers(screen)]
        if not rivals and not swaps:
            return
        kept = {self._parent: self._current(self._parent)} if swaps and self._is_gene else {}
        present = self._try({gene: [own] for gene, own in (kept | self._members).items()})
        scores = {gene: fit.score for gene, fit in present.items()}
        parent = {gene: present[gene] for gene in kept}
        trials = [present, *(parent | self._try(rival, scores) for rival in rivals)]
        trials += [self._try(swap, scores) for swap in swaps]
        trials = [trial for trial in trials if len(trial) == len(scores)]
        totals = [self._total(trial) for trial in trials]
        for gene, fit in trials[int(np.argmax(totals))].items():
            self._particles.place(gene, fit)
        weight = self._particles.context.settings.sibling_weight
        for trial, total in zip(trials, totals, strict=True):
            for gene, fit in trial.items():
                yield gene, fit._replace(score=weight * (total - max(totals)))

    def _current(self, gene: int) -> RegulatorSet:
        return self._particles.fit_of(gene).regulators._replace(drifts=False)

    def _rivals(self, screen: Screen) -> Iterator[Arrangement]:
        """The siblings under another regulator."""
        context, members = self._context, list(self._members)
        gains = np.array([screen.alone(gene).gain for gene in members])
        total = np.abs(gains).sum(axis=0) * self._prior.allowed[members].all(axis=0)
        total[np.isin(context.source, [*members, *self._lower])] = total[self._parent] = 0
        total[context.stimulus + 1 : context.first_relay] = 0
        # A relay without targets is tried only in the parent's place.
        used = self._particles.degrees > 0
        used[: context.first_relay] = True
        rivals = top_positions(total * used, _RIVALS).tolist()
        if not self._is_gene:
            rivals += self._other_relays(total / len(members))
        for rival in dict.fromkeys(rivals):
            if total[rival] > 0:
                self._considered.append(rival)
                moves = zip(self._members, gains[:, rival], strict=True)
                yield {gene: self._moved(gene, rival, gain) for gene, gain in moves}

    def _other_relays(self, gains: Array) -> list[int]:
        """Those of sources with a like course, and of the present source's own regulator."""
        particles, context = self._particles, self._context
        source, gains = context.source[self._parent], gains[context.first_relay :][: context.genes]
        worth = gains + self._random.gumbel(size=len(gains))
        sources = [*top_positions(worth, _RIVALS - 1).tolist(), context.stimulus]
        if source < context.genes:
            sources += particles.fit_of(source).upstream(source)[:1]
        return [r for each in sources if each != source for r in particles.spare_relays(each)]

    def _takeovers(self, screen: Screen) -> Iterator[Arrangement]:
        """The parent as one more sibling, under a gene or a relay that it only reported on."""
        context, parent = self._context, self._parent
        family = [parent, *self._members]
        gains = np.array([screen.alone(gene).gain for gene in family])
        signs = np.array([1, *(own.sign_of(parent) for own in self._members.values())])
        total = (signs @ gains) * self._prior.allowed[family].all(axis=0)
        total[np.isin(context.source, [*family, *self._lower])] = 0
        # Only its course tells a relay's source, so the prior and chance have a say too.
        relays = np.flatnonzero(total[context.first_relay :][: context.genes]) + context.first_relay
        worth = np.abs(total[relays])
        worth *= context.settings.margin / (worth.max(initial=0) + 1)
        worth += self._random.gumbel(size=len(relays))
        worth -= self._particles.regulator_costs(parent)[relays]
        genes = top_positions(np.abs(total[: context.genes]), _SWAPS)
        current = self._current(parent)
        for head in [*genes.tolist(), *relays[top_positions(worth, _RIVALS)].tolist()]:
            if total[head]:
                self._considered.append(context.source[head])
                sign = self._prior.sign(parent, head, total[head])
                first = current if head in current.causes else RegulatorSet((head,), (sign,))
                yield {parent: [first]} | self._under(head, sign)

    def _swaps(self) -> Iterator[Arrangement]:
        """One sibling above the parent and the others.

        It is one with a second cause, the earliest, or any other, so that each has a turn in time.
        """
        parent, prior = self._parent, self._prior
        self._considered += self._above
        others = {gene: own.without(parent) for gene, own in self._members.items()}
        driven = [gene for gene, own in others.items() if set(own.causes) - {gene}]
        heads = list(dict.fromkeys([*driven[:1], *self._members]))
        inherited = self._above
        if self._is_gene:
            own = self._current(parent)
            inherited = dict(zip(own.causes, own.signs, strict=True))
        for head in [*heads[:_SWAPS], *self._random.permutation(heads[_SWAPS:])[:1].tolist()]:
            sign, rest = self._members[head].sign_of(parent), self._members.keys() - {head}
            down = prior.sign(parent, head, sign) if self._is_gene else len(rest)
            if down and not prior.required[head].any() and prior.allowed[list(rest), head].all():
                main = dict(list(self._above.items())[:1])
                options = [self._inheriting(head, edges, sign) for edges in (inherited, main)]
                options += [others[head]] * (head in driven and head not in self._lower)
                second = {parent: [RegulatorSet((head,), (down,))]} if self._is_gene else {}
                yield {head: options} | second | self._under(head, sign)

    def _inheriting(self, head: int, edges: dict[int, int], sign: int) -> RegulatorSet:
        """The parent's `edges` as those of a sibling, on which it acts with this `sign`."""
        source = self._context.source
        wanted = {cause: own * sign for cause, own in edges.items() if source[cause] != head}
        wanted = {head if cause == self._parent else cause: own for cause, own in wanted.items()}
        signs = {cause: self._prior.sign(head, cause, own) for cause, own in wanted.items()}
        signs = {cause: own for cause, own in signs.items() if own}
        return RegulatorSet(tuple(signs), tuple(signs.values()))

    def _relayed(self) -> Iterator[Arrangement]:
        """The parent as one more sibling, under an unmeasured regulator."""
        context, parent = self._context, self._parent
        for above, direction in list(self._above.items())[:_SWAPS]:
            if context.stimulus < above < context.first_relay:
                continue
            for relay, turn in (self._particles.spare_relays(above) or {above: 1}).items():
                sign = direction * turn
                if self._prior.allowed[[parent, *self._members], relay].all():
                    self._considered.append(above)
                    first = RegulatorSet((relay,), (self._prior.sign(parent, relay, sign),))
                    yield {parent: [first]} | self._under(relay, sign)

    def _under(self, head: int, sign: int) -> Arrangement:
        """The siblings under a regulator that acts on their parent with this `sign`."""
        return {
            gene: self._moved(gene, head, sign * own.sign_of(self._parent))
            for gene, own in self._members.items()
            if gene != head
        }

    def _moved(self, gene: int, regulator: int, direction: float) -> list[RegulatorSet]:
        """With its other regulators, and without: they may have made up for a wrong parent."""
        own = self._members[gene]
        source = self._context.source
        if source[regulator] in {source[cause] for cause in own.causes if cause != self._parent}:
            return [own.without(self._parent)]
        rank = own.causes.index(self._parent)
        causes, signs, value = list(own.causes), list(own.signs), own.value.copy()
        causes[rank], signs[rank] = regulator, self._prior.sign(gene, regulator, direction)
        edge_rows(value)[rank] = np.nan
        if len(causes) == 1:
            value[at.BASAL] = np.nan
        sets = [RegulatorSet(tuple(causes), tuple(signs), value=value)]
        if len(causes) > 1 and not self._prior.required[gene].any():
            sets.append(RegulatorSet((regulator,), (signs[rank],)))
        return sets

    def _try(self, arrangement: Arrangement, to_beat: dict[int, float] | None = None) -> Trial:
        """Each gene in turn, with only earlier ones as partners: the chain rule. May give up.

        Scores are what a gene falls short by, since what it could gain depends on the order.
        """
        particles, behind, margin = self._particles, 0.0, self._context.settings.margin
        trial: Trial = {}
        before = {gene: particles.fit_of(gene) for gene in arrangement}
        for gene in arrangement:
            particles.connect(gene, None)
        for rank, (gene, options) in enumerate(arrangement.items()):
            below = particles.downstream(gene) if rank else self._below_first(arrangement)
            hidden = self._lower | below.keys() | (self._members.keys() - trial.keys())
            sets = list({each.key: each for each in options}.values())
            first = [*(cause for each in sets for cause in each.causes), *self._considered]
            partners = particles.partners(gene, hidden, first)
            found = particles.calibrate(gene, sets, below, partners, margin=margin)
            fit = max(found.fits, key=lambda each: each.score)
            fit = fit._replace(score=fit.score - found.attainable)
            behind += to_beat[gene] - fit.score if to_beat else 0
            if rank and behind > _HOPELESS + 2 * rank:
                for each, old in before.items():
                    particles.connect(each, old)
                break
            particles.place(gene, fit)
            trial[gene] = fit
        return trial

    def _below_first(self, arrangement: Arrangement) -> dict[int, int]:
        """All below the first gene once the rest is connected; an edge from there is feedback."""
        (gene, _), *others = arrangement.items()
        below = self._particles.downstream(gene)
        for later, (own, *_) in others:
            if gene in own.causes:
                sign = own.sign_of(gene)
                below = {g: s * sign for g, s in self._particles.downstream(later).items()} | below
        return below

    def _total(self, trial: Trial) -> float:
        """The arrangement's score, given that a regulator has one protein lifetime for all."""
        estimates = defaultdict(list)
        for fit in trial.values():
            means, variances = (edge_rows(x)[:, at.D1] for x in (fit.mean, fit.variance))
            for cause, mean, variance in zip(fit.regulators.causes, means, variances, strict=False):
                if variance > 0:
                    estimates[cause].append((mean, variance))
        d1 = self._particles.hyper.priors["d1"]
        shared = (agreement(np.array(each).T, d1) for each in estimates.values() if each[1:])
        return sum(fit.score for fit in trial.values()) + sum(shared)
