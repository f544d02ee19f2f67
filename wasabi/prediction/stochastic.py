"""Perturbing a time course's networks. With and without, every cell meets the same noise."""

from __future__ import annotations

from collections.abc import Sequence

import networkx as nx
import numpy as np

from wasabi.arrays import Array
from wasabi.data.cells import TimeCourse
from wasabi.data.units import Units
from wasabi.model.clock import Clock, network_step
from wasabi.model.condition import BEFORE, STEP_UP, Condition, Schedule
from wasabi.model.measurement import Instrument
from wasabi.model.network import genes_of, rate_at
from wasabi.model.simulation import simulate
from wasabi.model.stepper import Stepper
from wasabi.prediction.editing import perturbed

_SETTLING = 6.0  # lifetimes of the slowest protein
_SETTLING_STEPS = 1000
_SETTLING_CELLS = 256
_CHUNK = 200_000_000  # gene-cell-steps between returns to Python, where Ctrl-C is noticed


class Stochastic:
    """Simulates any of `networks`, or a part of one, under any of `perturbations` on one clock."""

    def __init__(
        self,
        networks: Sequence[nx.DiGraph],
        perturbations: Sequence[Condition],
        times: Array,
        cells: int,
        units: Units,
        seed: int,
    ) -> None:
        self._times, self._cells, self._units, self._seed = times, cells, units, seed
        faster = [perturbed(n, p) for p in perturbations if p.changes for n in networks]
        self._step = min(network_step(network) for network in (*networks, *faster))
        self._burn_in = max(network.graph.get("burn_in", 0.0) for network in networks)
        marks = [time for p in perturbations for time in (p.start, *p.stimulus)]
        self._marks = [*times, *(time for time in marks if BEFORE < time < times[-1])]

    def moments(self, network: nx.DiGraph, perturbation: Condition | None) -> Array:
        """The mean and variance (2, genes, times) of measured values, in the order of the nodes."""
        clock = self._clock(perturbation.stimulus if perturbation else STEP_UP)
        first, changes = _phases(network, perturbation, self._seed)
        steppers = [Stepper(graph, clock, self._seed) for graph in (first, *changes.values())]
        starts = np.minimum([0, *clock.index(list(changes))], clock.steps).tolist()
        state, stops = steppers[0].initial_state(self._cells), clock.index(self._times)
        mrna = np.empty((state.shape[1], len(stops), self._cells), np.float32)
        slots = {stop: slot for slot, stop in enumerate(stops.tolist())}
        pauses = range(0, clock.steps, max(1, _CHUNK // state[0].size))
        done = 0
        for step in sorted({*slots, *starts, *pauses}):
            steppers[-1 if done >= starts[-1] else 0].run(state, start=done, stop=step)
            done = step
            if step in slots:
                mrna[:, slots[step]] = state[1]
        mrna *= rate_at(network.graph.get("depth", 1.0), self._times)[:, None]
        instrument = Instrument(network, steppers[0].genes, mrna[0].size, self._seed)
        values = self._units.from_linear(instrument.measure(mrna))
        return np.array([values.mean(axis=2), values.var(axis=2)])

    def sample(
        self, network: nx.DiGraph, perturbation: Condition | None, cells: int, seed: int
    ) -> TimeCourse:
        """`cells` independent cells at each time."""
        first, changes = _phases(network, perturbation, seed)
        stimulus = perturbation.stimulus if perturbation else STEP_UP
        return simulate(first, self._times, cells, stimulus=stimulus, changes=changes, seed=seed)

    def _clock(self, stimulus: Schedule) -> Clock:
        return Clock.through(self._marks, dt=self._step, burn_in=self._burn_in, stimulus=stimulus)


def _phases(
    network: nx.DiGraph, perturbation: Condition | None, seed: int
) -> tuple[nx.DiGraph, dict[float, nx.DiGraph]]:
    """The network to start with, and its change as `simulate` takes it."""
    if perturbation is None or not perturbation.forced:
        return network, {}
    changed = perturbed(network, perturbation)
    if perturbation.start > BEFORE:
        return network, {perturbation.start: changed}
    _settle(changed, network, seed)
    for gene, share in perturbation.knockdown.items():
        if share == 0 and gene in changed:
            changed.nodes[gene].update(mrna_start=0.0, protein_start=0.0)
    return changed, {}


def _settle(changed: nx.DiGraph, network: nx.DiGraph, seed: int) -> None:
    """Move each gene's starting molecules by as much as the change moves their resting level.

    A longer burn-in would not do: a fitted network need not be at rest when its burn-in ends.
    """
    step, genes = network_step(changed), genes_of(network)
    slowest = min(rate_at(changed.nodes[gene]["d1"], 0.0).item() for gene in genes)
    span = _SETTLING / max(slowest, _SETTLING / (_SETTLING_STEPS * step))
    clock = Clock.through([0.0], dt=step, burn_in=span, stimulus={})
    rests = []
    for graph in (network, changed):
        stepper = Stepper(graph, clock, seed)
        state = stepper.initial_state(_SETTLING_CELLS)
        stepper.run(state)
        rests.append(state[1:].mean(axis=2, dtype=float))
    for name, shifts in zip(("mrna_start", "protein_start"), rests[1] - rests[0], strict=True):
        for gene, shift in zip(genes, shifts.tolist(), strict=True):
            changed.nodes[gene][name] = max(changed.nodes[gene].get(name, 0.0) + shift, 0.0)
