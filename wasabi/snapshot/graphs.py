"""Networks as graphs that hold all that is needed to simulate them.

Graph: `model` ("ode"), `duration`, `time_unit`, `branches` (names), `branch_weights`.
Node: `alpha`, `lambda`, `initial`, `noise` (the sd of a measurement), `terms`, `logic`, `bias`.
Edge: `sign` ("+" or "-"), `kappa`, `h`.

On branch b, dx/dt = alpha * bias[b] * (sum over terms of the product of their Hill functions)
- lambda * x. `terms` lists each term's regulators; [[]] is a gene that is always on.
"""

from collections.abc import Mapping, Sequence
from math import exp
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wasabi._kernels import ode
from wasabi.errors import InputError
from wasabi.snapshot.fit.priors import ParameterName
from wasabi.snapshot.logic import Logic, Structure, wiring

STEPS = 4000  # per duration
MOST_STEPS = 2_000_000


def to_graph(
    structure: Structure,
    logs: Mapping[ParameterName, float],
    genes: Sequence[str],
    **attributes: Any,
) -> nx.DiGraph:
    """The graph of a fitted structure; `attributes` are the graph's own."""
    network = nx.DiGraph(model="ode", **attributes)
    branches = range(len(attributes["branches"]))
    for g, logic in structure:
        network.add_node(
            genes[g],
            **{
                name: exp(logs[ParameterName(name, g)])
                for name in ("alpha", "lambda", "initial", "noise")
            },
            terms=[[genes[logic.inputs[i]] for i in logic.members(term)] for term in logic.terms],
            logic=logic.describe(genes),
            bias=[exp(logs.get(ParameterName("bias", g, b), 0)) for b in branches],
        )
    for g, logic in structure:
        for source, sign in zip(logic.inputs, logic.signs, strict=True):
            shape = {
                name: exp(logs[ParameterName(name, g, source, sign)]) for name in ("kappa", "h")
            }
            network.add_edge(genes[source], genes[g], sign="+" if sign > 0 else "-", **shape)
    return network


def simulate(
    network: nx.DiGraph, times: ArrayLike, *, start: float = 0.0, state: ArrayLike | None = None
) -> pd.DataFrame:
    """Solve a snapshot network along each of its branches.

    Parameters
    ----------
    network
        A candidate of a `SnapshotResult`, changed at will. An alpha of 0 knocks a gene out; an
        infinite kappa makes its target blind to a regulator.
    times
        From `start` on, in any order.
    state
        Expression at `start`, (genes,) or (branches, genes) in the order of the nodes; a table's
        columns go by name. By default the nodes' `initial`.

    Returns
    -------
    A row per branch and time (the two levels of the index), and a column per gene.
    """
    if network.graph.get("model") != "ode":
        raise InputError("This is not a snapshot network; use wasabi.simulate for a time course's.")
    genes, branches = list(network), network.graph["branches"]
    wanted = np.atleast_1d(np.asarray(times, float))
    if not np.all(np.isfinite(wanted) & (wanted >= start)):
        raise InputError(f"Times must be numbers from {start:g} on.")
    if state is None:
        state = [network.nodes[gene]["initial"] for gene in genes]
    elif isinstance(state, pd.DataFrame | pd.Series):
        state = state[genes]
    states = np.broadcast_to(np.asarray(state, float), (len(branches), len(genes)))

    stops, position = np.unique(wanted, return_inverse=True)
    spans = np.diff(stops, prepend=start)
    repeats = np.maximum(np.ceil(spans * STEPS / network.graph["duration"]), 1)
    if repeats.sum() > MOST_STEPS:
        raise InputError(f"Times can reach {MOST_STEPS // STEPS} times the duration, no further.")
    rows, theta = _compile(network)
    bias = np.log([network.nodes[gene]["bias"] for gene in genes]).T.copy()
    paths = [
        ode.integrate(rows, theta, own, first, spans / repeats, repeats.astype(np.intc))[position]
        for own, first in zip(bias, states, strict=True)
    ]
    index = pd.MultiIndex.from_product([branches, wanted], names=["branch", "time"])
    return pd.DataFrame(np.concatenate(paths), index=index, columns=genes)


def _compile(network: nx.DiGraph) -> tuple[np.ndarray, np.ndarray]:
    position = {gene: g for g, gene in enumerate(network)}
    logics, values = [], []
    for gene, node in network.nodes(data=True):
        inputs = list(network.predecessors(gene))
        if {name for term in node["terms"] for name in term} - {*inputs}:
            raise InputError(f"The terms of {gene} name a regulator that has no edge to it.")
        if max(len(inputs), len(node["terms"])) > ode.MOST_INPUTS:
            raise InputError(f"{gene} has more than {ode.MOST_INPUTS} regulators or terms.")
        edges = [network.edges[source, gene] for source in inputs]
        own = [node["alpha"], node["lambda"], 1, *(e[n] for e in edges for n in ("kappa", "h"))]
        if not (own[0] >= 0 and all(value > 0 for value in own[1:])):
            raise InputError(
                f"{gene} needs an alpha from 0 up, and a positive lambda, kappa and h."
            )
        values += own
        logics.append(
            Logic(
                tuple(position[source] for source in inputs),
                tuple(1 if edge["sign"] == "+" else -1 for edge in edges),
                tuple(sum(1 << inputs.index(name) for name in {*term}) for term in node["terms"]),
            )
        )
    with np.errstate(divide="ignore"):
        return wiring(logics), np.log(np.array(values, float))
