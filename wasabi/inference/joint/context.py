"""What every task of the joint method is given."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array, Floats, Indices, Mask
from wasabi.inference.joint.observations import Observations
from wasabi.inference.joint.responses import Contrasts
from wasabi.inference.joint.settings import Settings
from wasabi.inference.joint.timeline import Timeline
from wasabi.model.condition import Condition
from wasabi.model.edge_prior import EdgePrior

_PARTICLES = (256, 768)  # the least in all, and the most for one arm
_GENE_PARTICLES = 5000  # genes times particles, which a small network can afford
_ALL_PARTICLES = 1536  # beyond it, arms get fewer than they have cells, down to a block

STIMULUS_RELAYS = 3
"""So many that it switches on come first, then as many that it switches off. A gene has one."""


class Perturbation(NamedTuple):
    """In `arm`, a gene's working mRNA is `left` times its own, plus `added` times its highest."""

    arm: int
    left: float
    added: float


@dataclass(frozen=True, eq=False)
class Context:
    """Causes are numbered: the genes, the `stimulus`, the `unmeasured` perturbed genes, the relays.

    A relay is an unmeasured regulator that one gene, or the stimulus, controls. It acts later than
    that source does, and its own noise makes its targets correlate for as long as it is on.

    Attributes
    ----------
    conditions
        By arm; the first is the least perturbed.
    responds : (genes,)
        Whether the gene differs between samples by more than chance.
    contrasts
        Between the arms.
    most_library_sd
        The highest that may be learnt; 0 where it is known, or there is but one library.
    slowest
        The decay that dilution alone gives, in the timeline's unit.
    """

    observed: Observations
    timeline: Timeline
    conditions: tuple[Condition, ...]
    prior: EdgePrior
    responds: Mask
    contrasts: Contrasts
    most_library_sd: float
    slowest: float
    seed: int
    settings: Settings

    @cached_property
    def genes(self) -> int:
        return len(self.observed.genes)

    @cached_property
    def stimulus(self) -> int:
        return self.genes

    @cached_property
    def unmeasured(self) -> list[str]:
        """Perturbed genes that are not among the observed; each is an input, like the stimulus."""
        return sorted({g for c in self.conditions for g in c.genes} - set(self.observed.genes))

    @cached_property
    def first_relay(self) -> int:
        """That of gene 0. The others follow in their sources' order."""
        return self.genes + len(self.acts)

    @cached_property
    def source(self) -> list[int]:
        """For each cause, itself; for a relay, what controls it."""
        stimulated = [self.stimulus] * 2 * STIMULUS_RELAYS
        return [*range(self.first_relay), *range(self.genes), *stimulated]

    @cached_property
    def source_sign(self) -> list[int]:
        """For each cause, -1 if its source switches it off, else +1."""
        return [1] * (len(self.source) - STIMULUS_RELAYS) + [-1] * STIMULUS_RELAYS

    @cached_property
    def has_protein(self) -> Mask:
        """For each cause, whether it is a gene or a relay."""
        causes = np.arange(len(self.source))
        return np.asarray((causes < self.genes) | (causes >= self.first_relay))

    @cached_property
    def bursts(self) -> Array:
        """Each cause's bursts per lifetime when fully active."""
        return self.for_causes(self.observed.bursts)

    def for_causes(self, values: Array) -> Array:
        """Values (genes, ...) as (causes, ...): what is not measured is like the median gene."""
        usual = np.median(values, axis=0, keepdims=True)
        return np.concatenate([values, np.repeat(usual, len(self.source) - self.genes, axis=0)])

    @cached_property
    def first_response(self) -> float:
        """The shortest time for which any cell had a stimulus before it was read; 0 if none did."""
        line = self.timeline
        onsets = [line.scaled(t) for c in self.conditions for t, dose in c.stimulus.items() if dose]
        waits = np.subtract.outer(line.times, np.maximum(onsets, line.points[0]))
        return float(min(waits[waits > 0], default=0.0))

    @property
    def stimulated(self) -> bool:
        """Whether any cell was read after a stimulus."""
        return self.first_response > 0

    @cached_property
    def acts(self) -> NDArray[np.float32]:
        """Whether each input, the stimulus first, is there in each arm: (inputs, arms)."""
        rows = [[gene in c.genes for c in self.conditions] for gene in self.unmeasured]
        return np.array([[True] * len(self.conditions), *rows], np.float32)

    @cached_property
    def perturbations(self) -> dict[int, list[Perturbation]]:
        """By measured gene."""
        number = {gene: index for index, gene in enumerate(self.observed.genes)}
        found: dict[int, list[Perturbation]] = {}
        for arm, condition in enumerate(self.conditions):
            for gene in number.keys() & condition.genes:
                left, added = condition.knockdown.get(gene, 0), condition.overexpress.get(gene, 0)
                found.setdefault(number[gene], []).append(Perturbation(arm, left, added))
        return found

    @cached_property
    def treats(self) -> Mask:
        """Whether an arm acts directly on a cause (causes, arms); the first's stimulus does not."""
        first = self.conditions[0].stimulus
        table = np.zeros((len(self.source), len(self.conditions)), bool)
        table[self.stimulus] = [condition.stimulus != first for condition in self.conditions]
        table[self.stimulus + 1 : self.first_relay] = self.acts[1:]
        for gene, perturbations in self.perturbations.items():
            table[gene, [each.arm for each in perturbations]] = True
        return table

    @cached_property
    def treated_in(self) -> list[int]:
        """For each cause, those arms as the bits of a number."""
        return _bits(self.treats)

    @cached_property
    def moved_in(self) -> list[int]:
        """Likewise, the arms in which each gene's mRNA surely differs from the first arm's."""
        moved = _bits(np.abs(self.contrasts.z) > self.settings.sure_z)
        return moved + [0] * (len(self.source) - self.genes)

    @cached_property
    def started(self) -> Array:
        """Whether each arm's perturbation acts at each point: (arms, points)."""
        line = self.timeline
        return np.array([line.since(line.scaled(c.start)) * bool(c.genes) for c in self.conditions])

    @cached_property
    def least_efficiency(self) -> Array:
        """The share (arms,) of cells that must be perturbed, for a target's mRNA to fall as it did.

        Without it, an arm that refutes an edge could be excused as one that hardly worked.
        """
        observed, first, least = self.observed, self.sample_of[0], np.zeros(len(self.conditions))
        for gene, perturbations in self.perturbations.items():
            for arm, _, added in perturbations:
                own = self.sample_of[arm]
                both = (own >= 0) & (first >= 0) & ~observed.usable[gene, own]
                if not (added or self.treats[self.stimulus, arm]):
                    left, usual = (
                        observed.mean[gene, s].sum() + z * observed.variance[gene, s].sum() ** 0.5
                        for s, z in ((own[both], 2), (first[both], -2))
                    )
                    least[arm] = max(least[arm], 1 - left / usual if usual > 0 else 0)
        return least

    @cached_property
    def sample_of(self) -> NDArray[np.int32]:
        """The sample of each arm and time, or -1."""
        samples = self.observed.samples
        table = np.full((len(self.conditions), len(samples.times)), -1, np.int32)
        table[samples.arm, samples.time] = np.arange(len(samples))
        return table

    @cached_property
    def first_particle(self) -> NDArray[np.int32]:
        """Where each arm's particles begin, and the last one's end."""
        samples, arms = self.observed.samples, len(self.conditions)
        cells = np.bincount(samples.arm, samples.cells, arms) / np.maximum(
            np.bincount(samples.arm, minlength=arms), 1
        )
        wanted = np.minimum(self.settings.particles_per_cell * cells, _PARTICLES[1])
        wanted *= min(1, _ALL_PARTICLES / wanted.sum())
        least = np.clip(_GENE_PARTICLES / self.genes, *_PARTICLES)
        wanted *= max(1, least / wanted.sum())
        blocks = np.maximum(np.ceil(wanted / at.BLOCK - 1e-6), 1)
        return np.r_[0, blocks.cumsum() * at.BLOCK].astype(np.int32)

    @cached_property
    def arm_of_particle(self) -> Indices:
        return np.repeat(np.arange(len(self.conditions)), np.diff(self.first_particle))

    def by_arm(self, totals: Floats) -> Floats:
        """From totals over each block's particles (blocks, ...) to means over each arm's."""
        sums = np.add.reduceat(totals, self.first_particle[:-1] // at.BLOCK)
        return np.asarray((sums.T / np.diff(self.first_particle).astype(np.float32)).T)

    @cached_property
    def mrna(self) -> Array:
        """The observed means (genes, arms, points). Where an arm has none, it has the first's."""
        observed, line = self.observed, self.timeline
        samples = observed.samples
        table = np.empty((self.genes, len(self.conditions), len(line.points)))
        for arm, own in enumerate(self.sample_of):
            own = own[own >= 0]
            times, means = line.times[samples.time[own]], observed.mean[:, own]
            if arm and times[0] > line.points[line.rest]:
                times, means = np.r_[line.points[line.rest], times], np.c_[table[:, 0, 0], means]
            basis = [np.interp(line.points, times, unit) for unit in np.eye(len(times))]
            table[:, arm] = means @ basis
            if arm:
                unusable = ~observed.usable[:, own].all(axis=1)
                table[unusable, arm] = table[unusable, 0]
        return table

    @cached_property
    def midpoints(self) -> Array:
        """The log of each cause's protein halfway to full activity."""
        gain, observed = self.timeline.protein_gain, self.observed
        low, high = observed.lowest * gain.min(axis=1), observed.bursts * gain.max(axis=1)
        return np.log(np.r_[low + high, self.bursts[self.genes :]] / 2)

    @cached_property
    def clarity_ranks(self) -> list[int]:
        """Each gene's rank by how clearly its values show its regulators' activity."""
        observed = self.observed
        change = np.log(observed.mean + observed.lowest[:, None]).std(axis=1)
        clarity = change * (observed.sensitivity**2).mean(axis=1) ** 0.5
        return [*np.argsort(np.argsort(-clarity, kind="stable")).tolist()]


def _bits(table: Mask) -> list[int]:
    return [
        int.from_bytes(np.packbits(row, bitorder="little").tobytes(), "little") for row in table
    ]
