"""Simulated cells from a network."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from wasabi.data.cells import STIMULUS, TimeCourse
from wasabi.errors import InputError, checked_count, names_keywords
from wasabi.model.arms import baseline, perturbable
from wasabi.model.condition import Condition
from wasabi.model.keywords import Stimulus, condition_for, read_schedule
from wasabi.model.network import genes_of, with_relays
from wasabi.model.simulator import Simulator

MAX_VALUES = 500_000_000
_NEEDED = ("d0", "d1", "s1", "kon_min", "kon_max")
_NEEDED_BY_TWO_STATES = ("s0", "koff_min", "koff_max")


@names_keywords()
def simulate(
    network: nx.DiGraph,
    times: ArrayLike,
    cells: int = 500,
    *,
    condition: Condition | str | Mapping[str, Any] | None = None,
    stimulus: Stimulus | None = None,
    changes: Mapping[float, nx.DiGraph] | None = None,
    seed: int = 0,
) -> TimeCourse:
    """Simulate and measure `cells` independent cells at each of `times`.

    Parameters
    ----------
    network
        A candidate of `infer`, an example, or any graph as in `wasabi.model.network`.
    condition
        The label of an arm that the network was fitted to, by default the control; or a new
        perturbation, as keywords of `predict`: ``{"knockout": "A"}``.
    stimulus
        {time: dose from then on}, where 1 is the dose of the experiment. A 24 h pulse is
        ``{0: 1, 24: 0}``, and ``{}`` is no stimulus. By default the condition's.
    changes
        {time: the network from then on}, with the same genes.
    """
    stops = np.unique(np.asarray(times, float))
    changes = changes or {}
    networks = [network, *changes.values()]
    for graph in networks:
        check_network(graph)
    if not stops.size or not np.isfinite(stops).all():
        raise InputError("Give at least one time, each a finite number.")
    check_sampling(cells, len(stops) * len(genes_of(network)))
    if isinstance(condition, Mapping):
        condition = condition_for([network], **condition)
    elif isinstance(condition, Condition):
        for gene in set(condition.genes).difference(perturbable(network)):
            raise InputError(f"The network has no gene {gene!r}; give a fitted arm by its label.")
    else:
        condition = baseline(network, condition)
    if stimulus is not None:
        condition = replace(condition, stimulus=read_schedule(stimulus))
    simulator = Simulator(networks, [condition], stops, changes)
    return simulator.sample(network, condition, cells, seed, changes)


def check_sampling(cells: int, values_per_cell: int) -> None:
    """Refuse a number of cells that is none, or too many to hold."""
    if checked_count("--cells", cells) * values_per_cell > MAX_VALUES:
        raise InputError(f"Cells x times x genes is over {MAX_VALUES:,}; ask for fewer.")


def check_network(network: nx.DiGraph) -> None:
    """Refuse a graph that lacks what the stepper needs."""
    if not isinstance(network, nx.DiGraph) or not genes_of(network):
        raise InputError("Expected a networkx DiGraph with at least one gene, such as result.best.")
    if network.graph.get("model") == "ode":
        raise InputError("This network comes from a snapshot: use wasabi.snapshot.simulate.")
    network = with_relays(network)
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
