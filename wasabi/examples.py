"""Networks with known edges, to simulate and then infer. Rates are per hour."""

from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np

from wasabi.arrays import Floats
from wasabi.data.cells import STIMULUS
from wasabi.errors import checked_count
from wasabi.estimation.protein import threshold
from wasabi.model.clock import Clock
from wasabi.model.network import basal, hill, interaction, new_network
from wasabi.model.stepper import Stepper

PAPER_TIMES = (0.0, 2.0, 4.0, 8.0, 24.0, 33.0, 48.0, 72.0, 100.0)
"""The hours at which Bonnaffoux et al. (2019) sample their simulated networks."""

_DT, _BURN_IN = 0.5, 60.0
_LEVELS = 4  # the paper finds that little of the stimulus gets through more
_PILOT_CELLS = 256
_OFF, _ON = 0.04, 0.7  # how far from silent to fully active rising and falling genes start

# Gene: regulator, theta, d0, d1, mRNA of a promoter that stays on.
_CASCADE = {
    "A": (STIMULUS, 5.0, 0.24, 0.050, 600),
    "B": (STIMULUS, -6.0, 0.30, 0.085, 350),
    "C": ("A", 5.0, 0.20, 0.045, 900),
    "D": ("B", 6.0, 0.26, 0.070, 450),
    "E": ("C", 5.0, 0.17, 0.060, 250),
    "F": ("D", -6.0, 0.22, 0.055, 700),
}


def cascade() -> nx.DiGraph:
    """Two branches of three genes: stimulus -> A -> C -> E, and stimulus -| B -> D -| F."""
    return _paper_network({})


def self_activation() -> nx.DiGraph:
    """The cascade, in which C also activates itself."""
    return _paper_network({("C", "C"): (4.0, 4.0)})


def negative_feedback() -> nx.DiGraph:
    """The cascade, in which E also inhibits A, so that A rises and then falls."""
    return _paper_network({("E", "A"): (-7.0, 2.0)})


def tree(genes: int, seed: int = 0) -> nx.DiGraph:
    """A random tree of at most four levels below the stimulus, with rising and falling genes."""
    checked_count("genes", genes)
    random = np.random.default_rng(seed)
    names = [f"G{number:0{len(str(genes))}}" for number in random.permutation(genes) + 1]
    above, design = [STIMULUS], dict[str, Any]()
    for level in np.array_split(names, min(_LEVELS, (genes + 1) // 2)):
        for gene in level.tolist():
            theta = random.uniform(5.0, 7.0) * (1 if random.random() < 0.65 else -1)
            rates = np.exp(random.uniform(*np.log([[0.15, 0.045, 100], [0.35, 0.1, 1000]])))
            design[gene] = (above[random.integers(len(above))], theta, *rates.tolist())
        above = level.tolist()
    return _build(design)[0]


def _paper_network(loops: Mapping[tuple[str, str], tuple[float, float]]) -> nx.DiGraph:
    network, pilots = _build(_CASCADE)
    for (regulator, target), (theta, gamma) in loops.items():
        _connect(network, regulator, target, theta, pilots[regulator], gamma)
    return network


def _build(
    design: Mapping[str, tuple[str, float, float, float, float]],
) -> tuple[nx.DiGraph, dict[str, Floats]]:
    """The tree, and each gene's proteins (times, cells) in the run that set its threshold."""
    network = new_network(burn_in=_BURN_IN)
    network.graph["dt"] = _DT
    network.add_nodes_from(sorted(design))
    clock = Clock.through(PAPER_TIMES, dt=_DT, burn_in=_BURN_IN)
    outline = nx.DiGraph([(regulator, gene) for gene, (regulator, *_) in design.items()])
    rises, placed = {STIMULUS: True}, []
    pilots: dict[str, Floats] = {}
    for level in list(nx.bfs_layers(outline, STIMULUS))[1:]:
        for gene in level:
            regulator, theta, *rates = design[gene]
            rises[gene] = rises[regulator] == (theta > 0)
            network.add_node(gene, **_gene(*rates, rises=rises[gene]))
            if regulator == STIMULUS:
                network.add_edge(STIMULUS, gene, **interaction(theta))
            else:
                _connect(network, regulator, gene, theta, pilots[regulator])
        placed += level
        stepper = Stepper(network, clock, 0, placed)
        paths = stepper.run(
            stepper.initial_state(_PILOT_CELLS), protein_at=clock.index(PAPER_TIMES)
        )
        pilots = dict(zip(placed, paths.protein, strict=True))
    return network, pilots


def _gene(d0: float, d1: float, ceiling: float, *, rises: bool) -> dict[str, Any]:
    """A gene in the paper's bursty regime, kon < d0 < koff < 1 / dt, at its steady state."""
    kon_min, kon_max, koff_min, koff_max, s1 = 0.001, 0.9 * d0, 1.2 * d0, 1 / _DT, 10.0
    share = _OFF if rises else _ON
    kon, koff = kon_min + share * (kon_max - kon_min), koff_max - share * (koff_max - koff_min)
    mrna = ceiling * kon / (kon + koff)
    return {
        "d0": d0, "d1": d1, "s0": ceiling * d0, "s1": s1,
        "kon_min": kon_min, "kon_max": kon_max, "beta_on": basal(kon, kon_min, kon_max),
        "koff_min": koff_min, "koff_max": koff_max, "beta_off": basal(koff, koff_min, koff_max),
        "mrna_start": mrna, "protein_start": s1 * mrna / d1,
    }  # fmt: skip


def _connect(
    network: nx.DiGraph, regulator: str, gene: str, theta: float, pilot: Floats, gamma: float = 2.0
) -> None:
    """Add an edge, and offset its effect on a typical cell before the stimulus."""
    level = threshold(pilot.mean(axis=1, dtype=float))
    network.add_edge(regulator, gene, **interaction(theta, level, gamma))
    for beta, sign in (("beta_on", 1), ("beta_off", -1)):
        factors = hill(pilot[0], sign * theta, level, gamma)
        network.nodes[gene][beta] /= float(np.exp(np.log(factors, dtype=float).mean()))
