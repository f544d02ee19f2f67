"""Simulated cells from a network."""

from collections.abc import Mapping
from numbers import Integral

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike, NDArray

from wasabi.arrays import Floats
from wasabi.data.cells import STIMULUS, TimeCourse
from wasabi.errors import InputError
from wasabi.model.clock import Clock, network_step
from wasabi.model.condition import STEP_UP, Schedule
from wasabi.model.measurement import Instrument
from wasabi.model.network import genes_of, rate_at
from wasabi.model.stepper import Stepper

MAX_VALUES = 500_000_000
_CHUNK = 200_000_000  # gene-cell-steps between returns to Python, where Ctrl-C is noticed
_NEEDED = ("d0", "d1", "s1", "kon_min", "kon_max")
_NEEDED_BY_TWO_STATES = ("s0", "koff_min", "koff_max")


def simulate(
    network: nx.DiGraph,
    times: ArrayLike,
    cells: int = 500,
    *,
    stimulus: Schedule = STEP_UP,
    changes: Mapping[float, nx.DiGraph] | None = None,
    seed: int = 0,
) -> TimeCourse:
    """Simulate and measure `cells` independent cells at each of `times`.

    Parameters
    ----------
    network
        A candidate of `infer`, an example, or any graph as in `wasabi.model.network`.
    stimulus
        {time: dose from then on}, where 1 is the dose of the experiment. A 24 h pulse is
        ``{0: 1, 24: 0}``, and ``{}`` is no stimulus.
    changes
        {time: the network from then on}, with the same genes.
    """
    stops = np.unique(np.asarray(times, float))
    phases = dict(sorted((changes or {}).items()))
    for graph in (network, *phases.values()):
        check_network(graph)
    genes = genes_of(network)
    _check_request(stops, cells, len(genes), stimulus)
    clock = Clock.through(
        [*stops, *(time for time in phases if -np.inf < time < stops[-1])],
        dt=min(network_step(graph) for graph in (network, *phases.values())),
        burn_in=network.graph.get("burn_in", 0.0),
        stimulus=stimulus,
    )
    steppers = [Stepper(graph, clock, seed, genes) for graph in (network, *phases.values())]
    starts = [0, *clock.index(list(phases)).tolist()]
    mrna = np.empty((len(genes), len(stops) * cells), np.float32)
    batch = max(256, _CHUNK // (len(genes) * (clock.steps + 1)) // 256 * 256)
    for number, stop in enumerate(clock.index(stops).tolist()):
        for first in range(number * cells, (number + 1) * cells, batch):
            last = min(first + batch, (number + 1) * cells)
            mrna[:, first:last] = _final_mrna(steppers, starts, stop, range(first, last))
    mrna *= np.repeat(_depth(network, stops), cells)
    return TimeCourse(
        Instrument(network, genes, mrna.shape[1], seed).measure(mrna).T.astype(float),
        tuple(genes),
        np.repeat(stops, cells),
        counted=network.graph.get("counted", True),
    )


def follow(network: nx.DiGraph, times: ArrayLike, cells: int, seed: int) -> Floats:
    """Measured values (genes, times, cells) of one set of cells, read at each of the sorted times.

    Each time has the distribution that `simulate` gives, for the price of the last time alone.
    """
    stops = np.asarray(times, float)
    clock = Clock.through(stops, dt=network_step(network), burn_in=network.graph["burn_in"])
    stepper = Stepper(network, clock, seed)
    mrna = stepper.run(stepper.initial_state(cells), mrna_at=clock.index(stops)).mrna
    mrna *= _depth(network, stops)[:, None]
    return Instrument(network, stepper.genes, len(stops) * cells, seed).measure(mrna)


def check_network(network: nx.DiGraph) -> None:
    """Refuse a graph that lacks what the stepper needs."""
    if not isinstance(network, nx.DiGraph) or not genes_of(network):
        raise InputError("Expected a networkx DiGraph with at least one gene, such as result.best.")
    if network.graph.get("model") == "ode":
        raise InputError("This network comes from a snapshot: use wasabi.snapshot.simulate.")
    for gene in genes_of(network):
        node = network.nodes[gene]
        needed = _NEEDED + (() if "burst_size" in node else _NEEDED_BY_TWO_STATES)
        missing = [name for name in needed if name not in node]
        for regulator, edge in network.pred[gene].items():
            shape = () if regulator == STIMULUS else ("threshold", "gamma")
            missing += [
                f"{name} from {regulator}" for name in ("theta", *shape) if name not in edge
            ]
        if missing:
            raise InputError(
                f"Gene {gene!r} has no {', '.join(missing)}. To simulate a list of edges, "
                "calibrate it first with wasabi.infer(data, network=edges)."
            )


def _check_request(stops: NDArray[np.float64], cells: int, genes: int, stimulus: Schedule) -> None:
    if not stops.size or not np.isfinite(stops).all():
        raise InputError("Give at least one time, each a finite number.")
    if not isinstance(cells, Integral) or cells < 1:
        raise InputError(f"cells must be a whole number of at least 1, not {cells!r}.")
    if cells * stops.size * genes > MAX_VALUES:
        raise InputError(f"Cells x times x genes is over {MAX_VALUES:,}; ask for fewer.")
    if not isinstance(stimulus, Mapping) or not all(
        np.isfinite(time) and 0 <= dose < np.inf for time, dose in stimulus.items()
    ):
        raise InputError("The stimulus is {time: dose from then on}, with doses of 0 or more.")


def _depth(network: nx.DiGraph, times: NDArray[np.float64]) -> NDArray[np.float64]:
    return rate_at(network.graph.get("depth", 1.0), times)


def _final_mrna(steppers: list[Stepper], starts: list[int], stop: int, cells: range) -> Floats:
    state = steppers[0].initial_state(len(cells))
    for stepper, start, end in zip(steppers, starts, [*starts[1:], stop], strict=True):
        if start < stop:
            stepper.run(state, start=start, stop=min(end, stop), first_cell=cells.start)
    return state[1]
