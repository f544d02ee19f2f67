"""The mRNA of a network's simulated cells, while the network is being built gene by gene."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array, Floats, Mask
from wasabi.inference.joint.context import STIMULUS_RELAYS, Context
from wasabi.inference.joint.echoes import Echoes
from wasabi.inference.joint.hyperpriors import Hyperparameters
from wasabi.inference.joint.inputs import particle_inputs
from wasabi.inference.joint.parameters import Fit, RegulatorSet, padded
from wasabi.inference.joint.priors import ParameterPriors, Proteins
from wasabi.model.streams import stream_key

_SETTLING_PASSES = 2  # each takes the signal once more around a loop


class Paths:
    """Starts with `fits` connected, and the genes in or above their loops settled.

    The edges that are not feedback have no cycle, and say which genes lie downstream. A gene that
    is not yet simulated follows its observed mean. `stream` names the random numbers.

    Attributes
    ----------
    opens_loops
        Whether a gene is calibrated without its own echo, which needs a first arm that is at rest.
    targets
        For each cause, {target: sign} of its edges that are not feedback.
    degrees : (causes,)
        Each one's number of targets, feedback included.
    """

    def __init__(
        self,
        context: Context,
        hyper: Hyperparameters,
        fits: Sequence[Fit | None],
        stream: object,
        proteins: Proteins | None,
    ) -> None:
        self.context, self.hyper, self.opens_loops = context, hyper, not context.stimulated
        self.priors = ParameterPriors(context, hyper, proteins)
        self.inputs = particle_inputs(context, hyper)
        self.fits: list[Fit | None] = [None] * context.genes
        self.placed = np.zeros(context.genes, bool)
        self.targets: list[dict[int, int]] = [{} for _ in context.source]
        self.degrees = np.zeros(len(context.source))
        observed, line, arm = context.observed, context.timeline, context.arm_of_particle
        means = context.mrna.astype(np.float32)[:, arm[:: at.BLOCK], :, None]
        # A relay is simulated only once it is needed, and until then its rows take no memory.
        self._paths = np.empty((len(context.source), *means.shape[1:3], at.BLOCK), np.float32)
        self._paths[: context.genes] = means
        self._simulated_relays: set[int] = set()
        self._inputs = _by_block(self.inputs.values)
        self._reached = context.treats.copy()  # by cause, the arms that its paths differ in
        self._reached[: context.genes] = True
        rates = [line.d0 * line.steps, line.d0[:, :1] / line.d0, line.d1 * line.steps]
        keys = [stream_key(context.seed, stream, gene) for gene in observed.genes]
        keys += [*[0] * len(context.acts), *(~key % 2**64 for key in keys)]
        keys += [
            stream_key(context.seed, stream, n) for n in range(len(context.source) - len(keys))
        ]
        self._dynamics = at.Dynamics(
            rates=context.for_causes(np.stack([*rates, line.protein_gain], -1)).astype(np.float32),
            inputs=self._inputs,
            acts=context.acts,
            time_of_point=line.time_of_point,
            first_block=context.first_particle // at.BLOCK,
            keys=np.array(keys, np.uint64),
            resting=context.mrna[:, 0, 0].astype(np.float32),
            small=context.for_causes(observed.small).astype(np.float32),
            paths=self._paths,
            rest=line.rest,
            stimulus=context.stimulus,
        )
        given = {gene: fit for gene, fit in enumerate(fits) if fit is not None}
        if not line.knots.size:
            # A loop that began at a screen's observed levels could stay there, with no cause.
            self._paths[list(given)] = means[list(given), :1]
            self._reached[list(given)] = context.treats[list(given)]
        for gene in context.perturbations:
            self._perturb(gene)
        for gene, fit in given.items():
            self.connect(gene, fit)
        closing = [context.source[cause] for fit in given.values() for cause in fit.feedback]
        above = causal_order(context, fits, [gene for gene in closing if gene in given])
        self.settle({gene: given[gene] for gene in above})

    def connect(self, gene: int, fit: Fit | None) -> None:
        """Change a gene's edges, or take them away, without simulating it again."""
        for each, change in ((self.fits[gene], -1), (fit, 1)):
            for cause in each.regulators.causes if each else ():
                if cause != gene:
                    self.degrees[cause] += change
                self.targets[cause].pop(gene, None)
        for cause in fit.upstream(gene) if fit else ():
            self.targets[cause][gene] = fit.regulators.sign_of(cause) if fit else 0
        self.fits[gene], self.placed[gene] = fit, fit is not None

    def settle(self, fits: dict[int, Fit]) -> None:
        """Simulate genes that form loops, in this order, until they are ready to be placed."""
        for _ in range(_SETTLING_PASSES):
            for gene, fit in fits.items():
                self._simulate(gene, fit.regulators)

    def spare_relays(self, source: int) -> dict[int, int]:
        """A gene's relay, or the stimulus' least used one of each kind, with the source's sign."""
        context = self.context
        first = context.first_relay + source
        if source != context.stimulus:
            return {first: 1} if source < context.stimulus else {}
        kinds = np.arange(first, len(self.degrees)).reshape(-1, STIMULUS_RELAYS).tolist()
        spare = [min(kind, key=self.degrees.__getitem__) for kind in kinds]
        return {relay: context.source_sign[relay] for relay in spare}

    def fit_of(self, gene: int) -> Fit:
        """The fit of a gene that has been placed."""
        fit = self.fits[gene]
        assert fit is not None
        return fit

    def expected(self, gene: int, regulators: RegulatorSet) -> Floats:
        """The gene's expected mRNA (times, particles), were it so regulated."""
        return self._follow(gene, regulators, keep=False)[0]

    def sample_means(self, gene: int, regulators: RegulatorSet) -> Array:
        """The same, averaged in each sample."""
        samples, expected = self.context.observed.samples, self.expected(gene, regulators)
        totals = expected.reshape(len(expected), -1, at.BLOCK).sum(axis=2).T
        return self.context.by_arm(totals)[samples.arm, samples.time].astype(float)

    def path(self, cause: int) -> Floats:
        """Its working mRNA (blocks, points, particles); for an input, how far that acts."""
        context, number = self.context, cause - self.context.stimulus
        if context.has_protein[cause]:
            self._simulate_relays([cause])
            return np.asarray(self._paths[cause])
        if not number:
            return self._inputs[:, :, at.DOSE] + 0.5
        acts = context.acts[number, context.arm_of_particle[:: at.BLOCK]]
        return np.asarray(self._inputs[:, :, at.PERTURBED] * acts[:, None, None])

    def downstream(self, gene: int) -> dict[int, int]:
        """The sign of a gene's effect on itself and on each gene below it, by a shortest path."""
        signs, queue = {gene: 1}, [gene]
        for regulator in queue:
            targets = self.targets[regulator] | self.targets[self.context.first_relay + regulator]
            for target, sign in sorted(targets.items()):
                if target not in signs:
                    signs[target] = signs[regulator] * sign
                    queue.append(target)
        return signs

    @contextmanager
    def _open_loops(self, target: int, echoes: Echoes, causes: set[int]) -> Iterator[None]:
        """Give the causes the paths that they would have if no arm moved the target.

        Otherwise they would hold the target's response, and fit it with nothing to start it.
        """
        context = self.context
        if not (self.opens_loops and (between := echoes.between(causes))):
            yield
            return
        genes = [g for g in causal_order(context, self.fits, sorted(between)) if g in between]
        rows = [target, *genes, *(context.first_relay + gene for gene in (target, *genes))]
        rows = [r for r in rows if r < context.genes or r in self._simulated_relays]
        closed, relays = self._paths[rows], self._simulated_relays.copy()
        arm = context.arm_of_particle[:: at.BLOCK].tolist()
        moved = np.flatnonzero([context.moved_in[target] >> a & 1 for a in arm])
        for gene in (target, *genes):
            self._paths[gene, moved] = self._paths[gene, moved % arm.count(0)]
            self._simulated_relays.discard(context.first_relay + gene)
        for gene in genes:
            self._perturb(gene)
        for gene in genes:
            self._simulate(gene, self.fit_of(gene).regulators)
        self._simulate_relays(causes)
        yield
        self._paths[rows], self._simulated_relays = closed, relays

    def _follow(self, gene: int, regulators: RegulatorSet, *, keep: bool) -> tuple[Floats, Floats]:
        self._simulate_relays(regulators.causes)
        (causes,) = padded([regulators.causes])
        if keep:
            self._reached[gene] = self._reaching(causes) | self.context.treats[gene]
        return at.follow(self._dynamics, gene, causes, regulators.value.astype(float), keep)

    def _reaching(self, causes: NDArray[np.int32]) -> Mask:
        """The arms (..., arms) that change any of the `padded` causes, or the stimulus."""
        stimulus = self.context.stimulus
        reached = self._reached[np.where(causes < 0, stimulus, causes)]
        return np.asarray(reached.any(axis=-2) | self._reached[stimulus])

    def _simulate(self, gene: int, regulators: RegulatorSet) -> Floats:
        drawn = self._follow(gene, regulators, keep=True)[1]
        self._perturb(gene)
        self._simulated_relays.discard(self.context.first_relay + gene)
        return drawn

    def _simulate_relays(self, causes: Iterable[int]) -> None:
        for relay in causes:
            if relay >= self.context.first_relay and relay not in self._simulated_relays:
                self._follow(relay, self.priors.of_relay(relay), keep=True)
                self._simulated_relays.add(relay)

    def _perturb(self, gene: int) -> None:
        """Leave in a gene's paths only the mRNA that makes working protein."""
        first, full = self.context.first_particle // at.BLOCK, self.context.observed.bursts[gene]
        for arm, left, added in self.context.perturbations.get(gene, ()):
            paths = self._paths[gene, first[arm] : first[arm + 1]]
            acting = self._inputs[first[arm] : first[arm + 1], :, at.PERTURBED]
            paths += acting * (added * full - (1 - left) * paths)


def causal_order(context: Context, fits: Sequence[Fit | None], genes: Sequence[int]) -> list[int]:
    """`genes` in their order, except that each comes after the regulators upstream of it."""
    ordered: dict[int, None] = {}
    stack = list(reversed(genes))
    while stack:
        fit = fits[stack[-1]]
        sources = [context.source[cause] for cause in fit.upstream(stack[-1])] if fit else []
        upstream = [source for source in sources if source < context.genes]
        if waiting := [gene for gene in upstream if gene not in ordered and fits[gene]]:
            stack.extend(waiting)
        else:
            ordered[stack.pop()] = None
    return list(ordered)


def _by_block(values: Floats) -> Floats:
    """From (particles, ...) to (blocks, ..., particles of a block)."""
    blocks = values.reshape(-1, at.BLOCK, *values.shape[1:])
    return np.ascontiguousarray(np.moveaxis(blocks, 1, -1))
