"""A network laid out as arrays for the compiled stepper."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike, NDArray

from wasabi._kernels import core, threads
from wasabi.arrays import Array, Floats, Mask
from wasabi.data.cells import STIMULUS
from wasabi.model.clock import Clock
from wasabi.model.network import THETA_LIMIT, genes_of, rate_at, stimulus_effect
from wasabi.model.streams import stream_key

Node = Mapping[str, Any]

# The records of src_c/stepper.pxi and src_c/hill.pxi.
_BOUNDS = ("kon_min", "kon_max", "koff_min", "koff_max")
_GENE = np.dtype(
    [("key", "u8")]
    + [(name, "f4") for name in (*_BOUNDS, "small_bursts")]
    + [(name, "i4") for name in ("bursty", "first_edge", "end_edge")]
)
_EDGE = np.dtype([("source", "i4"), ("strength", "f4"), ("threshold", "f4"), ("gamma", "f4")])
_STEP = np.dtype(
    [(name, "f4") for name in ("dt", "beta_on", "beta_off", "mrna_kept", "mrna_made", "mrna_added")]
    + [(name, "f4") for name in ("protein_kept", "protein_made", "burst_odds")]
)
_TICK = np.dtype([(name, "f4") for name in ("start", "middle", "dose")])
_RESPONSE = np.dtype([("on", "f4"), ("off", "f4"), ("drifts", "i4")])
_TRACE = 1e-12  # mRNA added at each step, so that a silent gene never reaches subnormal numbers
_WORTH_THREADS = 200_000  # gene-cell-steps


class Paths(NamedTuple):
    """Molecules, as (genes, recorded steps, cells)."""

    mrna: Floats
    protein: Floats


class Stepper:
    """Simulates `genes` (by default all) of a network over a clock's steps.

    Regulators outside `genes` are listed in `inputs`, and their proteins are handed to `run`.
    A gene gets the same path that way as in a simulation of the whole network. If `delayed`,
    `run` takes the time by which each cell is late to hear the stimulus.
    """

    def __init__(
        self,
        network: nx.DiGraph,
        clock: Clock,
        seed: int,
        genes: Sequence[str] | None = None,
        delayed: bool = False,
    ) -> None:
        self.clock = clock
        self.genes = list(genes_of(network) if genes is None else genes)
        nodes = [network.nodes[gene] for gene in self.genes]
        # By name, because a product of floats depends on the order of its factors.
        regulators = [sorted(set(network.pred[gene]) - {STIMULUS}) for gene in self.genes]
        self.inputs = sorted(set().union(*regulators) - set(self.genes))
        rows = {gene: row for row, gene in enumerate(self.genes + self.inputs)}
        pairs = [(r, g) for g, sources in zip(self.genes, regulators, strict=True) for r in sources]

        self._genes = np.zeros(len(nodes), _GENE)
        self._genes["key"] = np.array([stream_key(seed, gene) for gene in self.genes], np.uint64)
        self._genes["bursty"] = ["burst_size" in node for node in nodes]
        self._genes["small_bursts"] = [node.get("small_bursts", 1.0) for node in nodes]
        self._genes["end_edge"] = np.cumsum([len(sources) for sources in regulators])
        self._genes["first_edge"][1:] = self._genes["end_edge"][:-1]
        for name in _BOUNDS:
            self._genes[name] = [node.get(name, 0.0) for node in nodes]

        edges = [network.edges[pair] for pair in pairs]
        self._edges = np.zeros(len(pairs), _EDGE)
        self._edges["source"] = [rows[regulator] for regulator, _ in pairs]
        self._edges["strength"] = np.exp(_bounded([edge["theta"] for edge in edges]))
        for name in ("threshold", "gamma"):
            self._edges[name] = [edge[name] for edge in edges]

        self._start = np.array(
            [[node.get(name, 0.0) for node in nodes] for name in ("mrna_start", "protein_start")]
        )
        stimulated = network.succ[STIMULUS] if STIMULUS in network else {}
        thetas = [stimulated[gene]["theta"] if gene in stimulated else 0.0 for gene in self.genes]
        effects = stimulus_effect(np.multiply.outer([1, -1], _bounded(thetas)))
        drift = _rates(nodes, clock, "drift", 0.0)
        dosed = network.graph.get("drift_follows") != "time"
        self._steps = _step_records(nodes, self._genes["bursty"] > 0, clock)
        self._late = _late_records(effects, drift, dosed, clock) if delayed else {}
        dose = clock.dose[:, None]
        for name, sign, effect in (("beta_on", 1, effects[0]), ("beta_off", -1, effects[1])):
            beta = _rates(nodes, clock, name, 1.0)
            if not delayed:
                beta = beta * np.exp(sign * (dose * drift if dosed else drift))
            self._steps[name] = _stimulated(beta, effect, 0.0 if delayed else dose)

    def retune(
        self, gene: str, thetas: Mapping[str, float], beta_on: float, beta_off: float
    ) -> None:
        """Change a gene's betas and the theta of all its edges, by regulator, in place."""
        row = self.genes.index(gene)
        first = self._genes["first_edge"][row]
        regulators = sorted(thetas.keys() - {STIMULUS})
        theta = thetas.get(STIMULUS, 0.0)
        bounded = _bounded([theta, -theta, *(thetas[name] for name in regulators)])
        self._edges["strength"][first : first + len(regulators)] = np.exp(bounded[2:])
        betas = _stimulated(
            [[beta_on], [beta_off]], stimulus_effect(bounded[:2, None]), self.clock.dose
        )
        self._steps["beta_on"][:, row], self._steps["beta_off"][:, row] = betas

    def initial_state(self, cells: int) -> Floats:
        """Promoter, mRNA and protein (3, genes, cells) at the start of the burn-in."""
        state = np.zeros((3, len(self.genes), cells), np.float32)
        state[1:] = self._start[:, :, None]
        return state

    def run(
        self,
        state: Floats,
        *,
        start: int = 0,
        stop: int | None = None,
        first_cell: int = 0,
        inputs: Floats | None = None,
        delays: Floats | None = None,
        mrna_at: ArrayLike = (),
        protein_at: ArrayLike = (),
    ) -> Paths:
        """Advance `state` in place from step `start` to `stop`, and return what was recorded.

        `inputs` is (inputs, steps + 1, cells). `mrna_at` and `protein_at` are distinct positions
        in the clock's times. `first_cell` numbers the cells, which picks their random numbers.
        """
        steps, cells = self.clock.steps, state.shape[2]
        stop = steps if stop is None else stop
        if inputs is None:
            inputs = np.empty((0, steps + 1, cells), np.float32)
        if inputs.shape != (len(self.inputs), steps + 1, cells):
            raise ValueError(f"inputs has shape {inputs.shape}; it must hold {self.inputs}")
        if state.shape[:2] != (3, len(self.genes)) or not 0 <= start <= stop <= steps:
            raise ValueError("the state or the range of steps does not fit this stepper")
        if self._late and (delays is None or len(delays) != cells):
            raise ValueError("each cell needs its delay")
        mrna, mrna_slot = self._recorder(mrna_at, cells)
        protein, protein_slot = self._recorder(protein_at, cells)
        team = threads() if state[0].size * (stop - start) > _WORTH_THREADS else 1
        core.advance(
            self._genes, self._edges, self._steps, state, inputs,
            mrna, mrna_slot, protein, protein_slot, start, stop, first_cell, team,
            **(self._late and {"delay": delays, **self._late}),
        )  # fmt: skip
        return Paths(mrna, protein)

    def _recorder(self, at: ArrayLike, cells: int) -> tuple[Floats, NDArray[np.int32]]:
        positions = np.asarray(at, np.intp)
        slot = np.full(self.clock.steps + 1, -1, np.int32)
        slot[positions] = np.arange(len(positions))
        return np.zeros((len(self.genes), len(positions), cells), np.float32), slot


def _bounded(thetas: Sequence[float]) -> Array:
    return np.clip(np.array(thetas, float), -THETA_LIMIT, THETA_LIMIT)


def _stimulated(beta: ArrayLike, effect: ArrayLike, dose: ArrayLike) -> Array:
    return np.minimum(np.multiply(beta, np.exp(np.multiply(dose, effect))), 1e20)


def _rates(nodes: Sequence[Node], clock: Clock, name: str, default: float | None = None) -> Array:
    """(steps, genes), or (genes,) if none varies."""
    given = [node[name] if default is None else node.get(name, default) for node in nodes]
    varying = [column for column, rate in enumerate(given) if isinstance(rate, Mapping)]
    rates = np.array([0.0 if isinstance(rate, Mapping) else rate for rate in given], float)
    if varying:
        rates = np.tile(rates, (clock.steps, 1))
        for column in varying:
            rates[:, column] = rate_at(given[column], clock.times[:-1])
    return rates


def _late_records(effects: Array, drift: Array, dosed: bool, clock: Clock) -> dict[str, Any]:
    """The arguments with which the kernel applies the stimulus and the drift cell by cell."""
    starts = clock.times[:-1]
    drift = np.broadcast_to(drift, (clock.steps, effects.shape[1]))
    columns = [starts, (starts + clock.times[1:]) / 2, clock.dose]
    return {
        "ticks": np.rec.fromarrays(columns, dtype=_TICK),
        "responses": np.rec.fromarrays([*effects, drift.any(axis=0)], dtype=_RESPONSE),
        "drift": np.ascontiguousarray(drift.T, np.float32),
        "onset": starts[clock.dose > 0].min(initial=np.inf),
        "drift_is_dosed": dosed,
    }


def _step_records(nodes: Sequence[Node], bursty: Mask, clock: Clock) -> NDArray[np.void]:
    """Each gene's coefficients over each step, but for the betas, as (steps, genes)."""
    rates = partial(_rates, nodes, clock)
    dt = np.diff(clock.times)[:, None]
    d0, d1 = rates("d0"), rates("d1")
    # Two-state genes take Euler steps, as in the paper; bursty ones decay exactly.
    mrna_lost, protein_lost = (
        np.where(bursty, -np.expm1(-decay * dt), decay * dt) if bursty.any() else decay * dt
        for decay in (d0, d1)
    )
    records = np.empty((clock.steps, len(nodes)), _STEP)
    records["dt"] = dt
    records["mrna_kept"] = 1 - mrna_lost
    made = np.where(bursty, rates("burst_size", 0.0), rates("s0", 0.0))
    records["mrna_made"] = made * mrna_lost / d0
    records["mrna_added"] = rates("leak", 0.0) * mrna_lost / d0 + _TRACE
    records["protein_kept"] = 1 - protein_lost
    records["protein_made"] = rates("s1") * protein_lost / d1
    records["burst_odds"] = mrna_lost / (2 - mrna_lost) / d0
    return records
