"""A network as a `networkx.DiGraph`: the attributes that make it simulable.

Nodes are the genes and `stimulus`. Rates are per unit of the data's time.

Every gene
    d0, d1 : decay of mRNA and protein, dilution included
    s1 : proteins per mRNA and unit of time
    kon_min, kon_max, beta_on : the switching-on rate (Bonnaffoux et al. 2019, equation 2)
    mrna_start, protein_start : molecules at the start of the burn-in
    leak : optional; mRNA made per unit of time whatever the promoter does
    drift : optional; a log fold change of the promoter's odds that no edge explains, which is
        put down to the stimulus and so scales with its dose
    gain : optional; a factor on its measured values alone (see `wasabi.model.gains`)
    loadings, knockout_shifts : optional; a number per hidden factor (see below)
    noise_sd, detection_limit : optional; the noise (natural log) and floor of continuous values
A two-state gene
    s0 : mRNA per unit of time from an active promoter
    koff_min, koff_max, beta_off : the switching-off rate
A bursty gene (the limit of a large koff)
    burst_size : mean mRNA per burst
    small_bursts : optional; as kon falls to 0, bursts shrink to this share of their size, and
        come more often to match
Every edge
    theta, sign : the log fold change of the promoter's odds, and "+" or "-"
    threshold, gamma : the Hill curve, in the regulator's proteins; not on stimulus edges
    relay : optional; the relay whose protein drives it, with a Hill curve, in the regulator's
        place. Theta and sign are the regulator's, so they are reversed for a relay that it inhibits
The graph
    model : "pdmp"
    burn_in : time simulated before the stimulus
    counted : whether measured values are counts or continuous
    depth_sd : spread (natural log) of the factor that scales all of a cell's values
    depth : optional; that factor's mean, where samples were read to different depths
    chains : optional; how often each chain of the joint method's search gave this network
    timed : False for a screen read at one time, 0, at which all has acted from before
    drift_follows : "time" where drifts act whatever the dose
The graph's hidden state, all optional
    delay : {"mean", "shape"} of the gamma-distributed time by which each cell is late to hear
        the stimulus begin. Its drifts are as late; later changes of dose are not.
    unresponsive : the share of the cells that never hear it
    populations : [{"name", "share", "mean", "dispersion"}], cells that follow neither network nor
        condition. Their mRNA is gamma-distributed, with a mean and a squared CV by gene.
    relays : {name: {"source", "node", "edge"}}, unmeasured regulators. Each is a gene with the
        attributes `node`, whose only regulator is `source`, through `edge`.
    factors : {"times", "scores", "depths", "ramp"}. A cell draws z from the scores (cells, factors)
        of the nearest time, and d (by default 0) from the same cell's depths. A gene's measured
        mRNA, but not its protein, is multiplied by exp(loadings . z + d) over that factor's mean
        in those cells; in other populations, by exp(d) alone. A perturbation adds its shifts to z,
        times the ramp (by default 1) at the time since its start. Those of a new one are its
        genes' knockout_shifts, times the share lost, or times -1 for over-expression.
The graph's arms, optional, by label and with the control first
    condition : a `Condition` as JSON
    efficiency : the share of cells that are perturbed; the rest escape
    mrna : the share of a perturbed gene's measured mRNA that is left in those cells, as one
        number or by gene. With it, a knock-out or knock-down lowers translation instead of
        transcription.
    effects : {gene: log fold change of its promoter's odds} in those cells, from the start on
    shifts : of the factors, in all of the arm's cells

d0, d1, s0, s1, leak, drift, gain, depth, share and ramp may be a `Profile` in place of a number.
"""

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike, NDArray

from wasabi._kernels import core, threads
from wasabi.data.cells import STIMULUS

STIMULUS_LEVEL = 1000.0  # the paper's Q while the stimulus is on
THETA_LIMIT = 20.0  # beyond it a factor changes nothing more, and products could overflow


class Profile(TypedDict):
    """A rate that is linear between the given times, and constant outside them."""

    times: list[float]
    values: list[float]


Rate = float | Profile


def rate_at(rate: Rate, times: ArrayLike) -> NDArray[np.float64]:
    """A constant or varying rate's values at `times`."""
    if isinstance(rate, Mapping):
        return np.asarray(np.interp(np.asarray(times, float), rate["times"], rate["values"]))
    return np.full(np.shape(times), float(rate))


def highest(rate: Rate) -> float:
    """A constant or varying rate's largest value."""
    return max(rate["values"]) if isinstance(rate, Mapping) else rate


def new_network(*, burn_in: float, counted: bool = True, depth_sd: float = 0.0) -> nx.DiGraph:
    """A network that holds only the stimulus."""
    network = nx.DiGraph(model="pdmp", burn_in=burn_in, counted=counted, depth_sd=depth_sd)
    network.add_node(STIMULUS)
    return network


def genes_of(network: nx.DiGraph) -> list[str]:
    """The nodes other than the stimulus."""
    return [node for node in network if node != STIMULUS]


def linked[Node](neighbours: Mapping[Node, Iterable[Node]], sources: Iterable[Node]) -> set[Node]:
    """`sources`, and all that can be reached from them."""
    found = set(sources)
    waiting = list(found)
    while waiting:
        new = [name for name in neighbours[waiting.pop()] if name not in found]
        found.update(new)
        waiting += new
    return found


def part_above(network: nx.DiGraph, genes: Iterable[str]) -> nx.DiGraph:
    """The genes with all their ancestors, as a network of their own."""
    part = nx.DiGraph(**network.graph)
    part.add_nodes_from((name, network.nodes[name]) for name in sorted(linked(network.pred, genes)))
    part.add_edges_from(network.in_edges(list(part), data=True))
    return part


def with_relays(network: nx.DiGraph) -> nx.DiGraph:
    """The network with the relays that its edges pass through as genes, which come last."""
    relayed = nx.get_edge_attributes(network, "relay")
    if not relayed:
        return network
    whole = network.copy()
    for (source, target), name in sorted(relayed.items(), key=lambda pair: pair[1]):
        relay = network.graph["relays"][name]
        whole.add_node(name, **relay["node"])
        whole.add_edge(relay["source"], name, **relay["edge"])
        edge = network.edges[source, target]
        theta = -edge["theta"] if relay["edge"]["theta"] < 0 else edge["theta"]
        whole.add_edge(name, target, **edge | interaction(theta))
        whole.remove_edge(source, target)
    return whole


def interaction(theta: float, threshold: float | None = None, gamma: float = 2.0) -> dict[str, Any]:
    """An edge's attributes; one from the stimulus has no threshold."""
    shape = {} if threshold is None else {"threshold": float(threshold), "gamma": float(gamma)}
    return {"theta": float(theta), "sign": "+" if theta >= 0 else "-", **shape}


def hill(
    protein: ArrayLike, theta: float, threshold: float, gamma: float = 2.0
) -> NDArray[np.float32]:
    """The factor (1 + exp(theta) x) / (1 + x), with x = (protein / threshold)^gamma.

    It goes from 1 without the regulator to exp(theta) at saturation (equation 3).
    """
    levels = np.asarray(protein, np.float32)
    strength = float(np.exp(min(max(theta, -THETA_LIMIT), THETA_LIMIT)))
    team = threads() if levels.size > 50_000 else 1
    return core.hill(levels.ravel(), strength, threshold, gamma, team).reshape(levels.shape)


def stimulus_effect(theta: ArrayLike) -> NDArray[np.float64]:
    """The log of the stimulus' factor in equation 3, at the dose of the experiment."""
    return np.asarray(np.logaddexp(0, np.add(theta, np.log(STIMULUS_LEVEL)))) - np.log1p(
        STIMULUS_LEVEL
    )


def basal(initial: float, low: float, high: float) -> float:
    """The beta that puts a rate of equation 2 at `initial`, without regulators."""
    share = min(max((initial - low) / (high - low), 1e-6), 1 - 1e-6) if high > low else 0.5
    return share / (1 - share)
