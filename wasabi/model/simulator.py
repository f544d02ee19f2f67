"""Simulating and measuring cells, so that with and without a perturbation they meet one noise."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd

from wasabi.arrays import Array, Floats
from wasabi.data.cells import STIMULUS, TimeCourse
from wasabi.errors import InputError
from wasabi.model.arms import Arm, arms_under
from wasabi.model.clock import Clock, network_step
from wasabi.model.condition import BEFORE, Condition, Schedule
from wasabi.model.editing import perturbed
from wasabi.model.hidden import HiddenState
from wasabi.model.measurement import Instrument
from wasabi.model.network import genes_of, highest, linked, part_above, rate_at, with_relays
from wasabi.model.stepper import Stepper

Phases = dict[float, nx.DiGraph]
"""{time: the network from then on}, starting at `BEFORE`."""

_CHUNK = 200_000_000  # gene-cell-steps between returns to Python, where Ctrl-C is noticed
_KEPT_BYTES = 2**28  # of baselines' mRNA; beyond it, genes are simulated again
_SETTLING = 6.0  # lifetimes of the slowest protein
_SETTLING_STEPS = 1000
_SETTLING_CELLS = 256


class Simulator:
    """Simulates any of `networks` under any of `conditions`, all over the same time steps.

    Cells are read at the sorted `times`. Steps also end at `marks`.
    """

    def __init__(
        self,
        networks: Sequence[nx.DiGraph],
        conditions: Sequence[Condition],
        times: Array,
        marks: Iterable[float] = (),
    ) -> None:
        self._networks, self._times = networks, times
        self._timed = networks[0].graph.get("timed", True)
        if not self._timed and times.any():
            raise InputError("These cells were read at one unknown time: leave out --times.")
        acting = [arm.condition for each in conditions for arm in arms_under(networks[0], each)]
        faster = [perturbed(n, each) for each in acting if each.changes for n in networks]
        self._step = min(network_step(network) for network in (*networks, *faster))
        self._burn_in = max(network.graph.get("burn_in", 0.0) for network in networks)
        marks = [*marks, *(time for each in acting for time in (each.start, *each.stimulus))]
        self._marks = [*times, *(time for time in marks if BEFORE < time < times[-1])]
        self._drawn: dict[object, HiddenState] = {}
        self._unmoved: dict[object, dict[str, Floats]] = {}  # each gene's mRNA in a baseline
        self._compares, self._room = len(conditions) > 1, _KEPT_BYTES

    def measured(
        self,
        network: nx.DiGraph,
        condition: Condition,
        cells: int,
        seed: int,
        *,
        genes: Sequence[str] | None = None,
        independent: bool = False,
        changes: Mapping[float, nx.DiGraph] | None = None,
    ) -> Floats:
        """Measured values (genes, times, cells) of `genes`, by default `genes_of(network)`.

        Unless they are `independent`, the same cells are read at every time. Each time then has
        the same distribution, for the price of the last time alone.
        """
        genes = genes_of(network) if genes is None else genes
        hidden = self._hidden(network, cells, seed, independent)
        stimulus = self._stimulus(condition.stimulus)
        clock = Clock.through(self._marks, dt=self._step, burn_in=self._burn_in, stimulus=stimulus)
        stops = clock.index(self._times).tolist()
        cohorts = [[stop] for stop in stops] if independent else [stops]
        delays = [None] * len(stops) if hidden.delays is None else hidden.delays

        def simulate(arms: list[Arm], genes: Sequence[str]) -> Floats:
            simulated = [*genes, *sorted(linked(network.pred, genes) - {STIMULUS, *genes})]
            part = network if 2 * len(simulated) > len(network) else part_above(network, genes)
            relays = {name for *_, name in network.in_edges(simulated, data="relay") if name}
            simulated += sorted(relays)
            phases = _phases({BEFORE: part, **(changes or {})}, arms)
            phases = {time: with_relays(graph) for time, graph in phases.items()}
            if any(arm.rewires and arm.condition.start == BEFORE for arm in arms):
                before = {BEFORE: stimulus.get(BEFORE, 0)}
                rest = Clock.through([0.0], dt=self._step, burn_in=self._settling, stimulus=before)
                _settle(phases[BEFORE], with_relays(part), simulated, rest, seed)
            steppers = {
                int(clock.index(time)): Stepper(
                    graph, clock, seed, simulated, delays[0] is not None
                )
                for time, graph in phases.items()
            }
            paths = [_run(steppers, own, cells, k, delays[k]) for k, own in enumerate(cohorts)]
            return np.concatenate([path[: len(genes)] for path in paths], axis=1)

        def mrna_under(arms: list[Arm]) -> Floats:
            if changes or not self._compares:
                return simulate(arms, genes)
            # A shift of the factors reaches every gene, but the network only those downstream.
            moved = linked(network.succ, arms[-1].rewired(network))
            key = hidden, condition.arm if arms[1:] else None, *stimulus.items()
            kept = self._unmoved.setdefault(key, {})
            new = [gene for gene in genes if gene in moved or gene not in kept]
            rows = dict(zip(new, simulate(arms, new) if new else (), strict=True))
            if not moved and (size := sum(row.nbytes for row in rows.values())) <= self._room:
                kept |= rows
                self._room -= size
            return np.array([rows[gene] if gene in rows else kept[gene] for gene in genes])

        first, *others = arms = arms_under(network, condition)
        mrna = mrna_under(arms)
        if first.mrna is not None:
            mrna *= first.mrna_left(genes, self._times)[:, :, None]
        if first.efficiency < 1 and first.rewires:
            mrna = np.where(hidden.perturbed(first.efficiency), mrna, mrna_under(others))
        for arm in arms:
            if any(arm.shifts):
                mrna *= arm.shifted(network, hidden.loadings(genes), self._times)[:, :, None]
        hidden.apply(mrna, genes)
        return Instrument(network, genes, self._times, cells, seed).measure(mrna)

    def sample(
        self,
        network: nx.DiGraph,
        condition: Condition,
        cells: int,
        seed: int,
        changes: Mapping[float, nx.DiGraph] | None = None,
    ) -> TimeCourse:
        """`cells` independent cells at each time, annotated with their hidden state."""
        values = self.measured(network, condition, cells, seed, independent=True, changes=changes)
        arm = arms_under(network, condition)[0]
        efficiency = arm.efficiency if condition.arm is not None and arm.rewires else None
        return TimeCourse(
            values.reshape(len(values), -1).T.astype(float),
            tuple(genes_of(network)),
            np.repeat(self._times, cells),
            counted=network.graph.get("counted", True),
            annotations=pd.DataFrame(
                self._hidden(network, cells, seed, True).annotations(efficiency)
            ),
            timed=self._timed,
        )

    @cached_property
    def _settling(self) -> float:
        """The time to come to rest: one for all, so that no gene depends on which are simulated."""
        nodes = (with_relays(network).nodes(data="d1") for network in self._networks)
        slowest = min(rate_at(d1, 0.0).item() for each in nodes for _, d1 in each if d1 is not None)
        return float(_SETTLING / max(slowest, _SETTLING / (_SETTLING_STEPS * self._step)))

    def _hidden(self, network: nx.DiGraph, cells: int, seed: int, independent: bool) -> HiddenState:
        """The same under every condition, and so drawn once."""
        if (key := (network, cells, seed, independent)) not in self._drawn:
            self._drawn[key] = HiddenState(network, self._times, cells, seed, independent)
        return self._drawn[key]

    def _stimulus(self, schedule: Schedule) -> Schedule:
        return schedule if self._timed or not schedule else {BEFORE: schedule[max(schedule)]}


def _run(
    steppers: Mapping[int, Stepper],
    stops: list[int],
    cells: int,
    cohort: int,
    delays: Floats | None,
) -> Floats:
    """A cohort's mRNA (genes, stops, cells), where each stepper takes over at its step."""
    stepper = steppers[0]
    state = stepper.initial_state(cells)
    mrna = np.empty((state.shape[1], len(stops), cells), np.float32)
    slots = {stop: slot for slot, stop in enumerate(stops)}
    pauses = range(0, stops[-1], max(1, _CHUNK // state[0].size))
    steps = sorted({*slots, *pauses, *(step for step in steppers if step < stops[-1])})
    for start, stop in pairwise([0, *steps]):
        stepper = steppers.get(start, stepper)
        stepper.run(state, start=start, stop=stop, first_cell=cohort * cells, delays=delays)
        if stop in slots:
            mrna[:, slots[stop]] = state[1]
    return mrna


def _phases(networks: Phases, arms: list[Arm]) -> Phases:
    """The networks in order, with each arm acting on them from its start."""
    arms, phases = [arm for arm in arms if arm.rewires], {}
    for time in sorted({*networks, *(arm.condition.start for arm in arms)}):
        phases[time] = networks[max(since for since in networks if since <= time)]
        for arm in arms:
            if arm.condition.start <= time:
                phases[time] = arm.applied_to(phases[time])
    return phases


def _settle(
    changed: nx.DiGraph, network: nx.DiGraph, genes: list[str], clock: Clock, seed: int
) -> None:
    """Move each gene's starting molecules by as much as the change moves their resting level.

    A longer burn-in would not do: a fitted network need not be at rest when its burn-in ends.
    """
    rests = []
    for graph in (network, changed):
        stepper = Stepper(graph, clock, seed, genes)
        state = stepper.initial_state(_SETTLING_CELLS)
        stepper.run(state)
        rests.append(state[1:].mean(axis=2, dtype=float))
    for name, before, after in zip(("mrna_start", "protein_start"), *rests, strict=True):
        for gene, was, now in zip(genes, before.tolist(), after.tolist(), strict=True):
            node = changed.nodes[gene]
            node[name] = max(node.get(name, 0.0) + (now - was), 0.0)
    for node in (changed.nodes[gene] for gene in genes):
        if not any(highest(node.get(name, 0.0)) for name in ("s0", "burst_size", "leak")):
            node.update(mrna_start=0.0, protein_start=0.0)
        elif not highest(node["s1"]):
            node.update(protein_start=0.0)
