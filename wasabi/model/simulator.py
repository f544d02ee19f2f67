"""Simulating and measuring cells, so that with and without a perturbation they meet one noise."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import networkx as nx
import numpy as np

from wasabi.arrays import Array, Floats
from wasabi.data.cells import STIMULUS, TimeCourse
from wasabi.model.clock import Clock, network_step
from wasabi.model.condition import BEFORE, Condition
from wasabi.model.editing import perturbed
from wasabi.model.measurement import Instrument
from wasabi.model.network import genes_of, linked, rate_at
from wasabi.model.stepper import Stepper

Phases = dict[float, nx.DiGraph]
"""{time: the network from then on}, in order, and starting at `BEFORE`."""

_CHUNK = 200_000_000  # gene-cell-steps between returns to Python, where Ctrl-C is noticed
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
        self._times = times
        faster = [perturbed(n, each) for each in conditions if each.changes for n in networks]
        self._step = min(network_step(network) for network in (*networks, *faster))
        self._burn_in = max(network.graph.get("burn_in", 0.0) for network in networks)
        marks = [*marks, *(time for each in conditions for time in (each.start, *each.stimulus))]
        self._marks = [*times, *(time for time in marks if BEFORE < time < times[-1])]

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
        simulated = genes_of(network)
        if genes is not None:
            simulated = [*genes, *sorted(linked(network.pred, genes) - {STIMULUS, *genes})]
        genes = simulated if genes is None else genes
        phases = _phases({BEFORE: network, **(changes or {})}, condition, simulated, seed)
        clock = Clock.through(
            self._marks, dt=self._step, burn_in=self._burn_in, stimulus=condition.stimulus
        )
        steppers = {
            int(clock.index(time)): Stepper(graph, clock, seed, simulated)
            for time, graph in phases.items()
        }
        stops = clock.index(self._times).tolist()
        if independent:
            paths = [_run(steppers, [stop], cells, k * cells) for k, stop in enumerate(stops)]
        else:
            paths = [_run(steppers, stops, cells, 0)]
        mrna = np.concatenate([path[: len(genes)] for path in paths], axis=1)
        return Instrument(network, genes, self._times, cells, seed).measure(mrna)

    def sample(
        self,
        network: nx.DiGraph,
        condition: Condition,
        cells: int,
        seed: int,
        changes: Mapping[float, nx.DiGraph] | None = None,
    ) -> TimeCourse:
        """`cells` independent cells at each time."""
        values = self.measured(network, condition, cells, seed, independent=True, changes=changes)
        return TimeCourse(
            values.reshape(len(values), -1).T.astype(float),
            tuple(genes_of(network)),
            np.repeat(self._times, cells),
            counted=network.graph.get("counted", True),
        )


def _run(steppers: Mapping[int, Stepper], stops: list[int], cells: int, first_cell: int) -> Floats:
    """mRNA (genes, stops, cells), where each stepper takes over at its step."""
    stepper = steppers[0]
    state = stepper.initial_state(cells)
    mrna = np.empty((state.shape[1], len(stops), cells), np.float32)
    slots = {stop: slot for slot, stop in enumerate(stops)}
    pauses = range(0, stops[-1], max(1, _CHUNK // state[0].size))
    steps = sorted({*slots, *pauses, *(step for step in steppers if step < stops[-1])})
    for start, stop in pairwise([0, *steps]):
        stepper = steppers.get(start, stepper)
        stepper.run(state, start=start, stop=stop, first_cell=first_cell)
        if stop in slots:
            mrna[:, slots[stop]] = state[1]
    return mrna


def _phases(networks: Phases, condition: Condition, genes: list[str], seed: int) -> Phases:
    """The networks, with the condition acting on each from its start."""
    if not condition.forced:
        return dict(sorted(networks.items()))
    phases = {}
    for time in sorted({*networks, condition.start}):
        network = networks[max(since for since in networks if since <= time)]
        phases[time] = perturbed(network, condition) if time >= condition.start else network
    if condition.start == BEFORE:
        _settle(phases[BEFORE], networks[BEFORE], genes, seed)
        for gene, share in condition.knockdown.items():
            if share == 0 and gene in genes:
                phases[BEFORE].nodes[gene].update(mrna_start=0.0, protein_start=0.0)
    return phases


def _settle(changed: nx.DiGraph, network: nx.DiGraph, genes: list[str], seed: int) -> None:
    """Move each gene's starting molecules by as much as the change moves their resting level.

    A longer burn-in would not do: a fitted network need not be at rest when its burn-in ends.
    """
    step = network_step(changed)
    slowest = min(rate_at(changed.nodes[gene]["d1"], 0.0).item() for gene in genes)
    span = _SETTLING / max(slowest, _SETTLING / (_SETTLING_STEPS * step))
    clock = Clock.through([0.0], dt=step, burn_in=span, stimulus={})
    rests = []
    for graph in (network, changed):
        stepper = Stepper(graph, clock, seed, genes)
        state = stepper.initial_state(_SETTLING_CELLS)
        stepper.run(state)
        rests.append(state[1:].mean(axis=2, dtype=float))
    for name, shifts in zip(("mrna_start", "protein_start"), rests[1] - rests[0], strict=True):
        for gene, shift in zip(genes, shifts.tolist(), strict=True):
            changed.nodes[gene][name] = max(changed.nodes[gene].get(name, 0.0) + shift, 0.0)
