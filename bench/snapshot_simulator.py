"""Snapshots with a known truth, from a simulator that shares no code with the package.

Each cell follows dx = (alpha * gate(inputs) - lambda * x) dt + noise from time 0, by the
Euler-Maruyama method, and is read once, at a uniform random time.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

STEPS = 1200


class Input(NamedTuple):
    gene: str
    sign: str
    kappa: float
    h: float


@dataclass(frozen=True)
class Gene:
    alpha: float
    decay: float
    inputs: tuple[Input, ...] = ()
    gate: str = "AND"
    initial: float = 0.0

    @property
    def logic(self):
        words = ["NOT " * (edge.sign == "-") + edge.gene for edge in sorted(self.inputs)]
        return f" {self.gate} ".join(words) or "constitutive"


@dataclass(frozen=True)
class Network:
    """`protein_life`, if not 0, makes each regulator act through a protein of that mean life."""

    genes: dict[str, Gene]
    duration: float
    cells: int
    noise: dict[str, float] = field(default_factory=dict)
    protein_life: float = 0.0

    @property
    def edges(self):
        return {(edge.gene, name) for name, gene in self.genes.items() for edge in gene.inputs}


class Simulated(NamedTuple):
    frame: pd.DataFrame
    times: pd.Series
    network: Network

    @property
    def root(self):
        return self.times.idxmin()


def loop(gate):
    """The incoherent feed-forward loop of Ocone et al. (2015)."""
    genes = {
        "X": Gene(80, 0.1),
        "Y": Gene(30, 0.05, (Input("X", "+", 500, 4),)),
        "Z": Gene(100, 0.25, (Input("X", "+", 400, 20), Input("Y", "-", 200, 10)), gate),
    }
    return Network(genes, 30, 300)


def toggle():
    """Their three toggle switches: the winner of A and B starts one of the other two."""
    genes = {}
    for parent, pair in (("", "AB"), ("A", "CD"), ("B", "EF")):
        trigger = (Input(parent, "+", 300, 20),) if parent else ()
        for name, rival in (pair, pair[::-1]):
            genes[name] = Gene(100, 0.25, (*trigger, Input(rival, "-", 200, 10)))
    return Network(genes, 24, 400)


def uneven_toggle(rng):
    """Two switches run 10 to 30% faster or slower than the third; rivals differ by about 1%.

    A larger difference between rivals would leave one of their fates without cells.
    """
    network = toggle()
    speeds = rng.permutation([1, *(1 + rng.uniform(0.1, 0.3, 2)) ** np.array([1, -1])])
    factors = np.repeat(speeds, 2) * np.exp(rng.normal(0, 0.007, 6))
    genes = {
        name: replace(gene, alpha=gene.alpha * factor, decay=gene.decay * factor)
        for (name, gene), factor in zip(network.genes.items(), factors, strict=True)
    }
    return replace(network, genes=genes)


def latch():
    """X starts M, which then doubles its own production, and Y follows X."""
    genes = {
        "X": Gene(80, 0.1),
        "M": Gene(50, 0.25, (Input("M", "+", 170, 12), Input("X", "+", 200, 6)), "OR"),
        "Y": Gene(30, 0.05, (Input("X", "+", 500, 4),)),
    }
    return Network(genes, 30, 400)


def cascade(rng, size=30, reach=1, smooth=False, protein_life=0.0):
    """Each gene follows one of the `reach` before it: a chain for 1, else a tree.

    A gene starts at the level that its regulator's start holds it at. Names hide the order.
    In a `smooth` cascade all genes rise, from low and soft thresholds, so many have like courses.
    """
    names = [f"g{number:03d}" for number in rng.permutation(size)]
    genes, delay = {names[0]: Gene(100, 0.25)}, {names[0]: 3.0}
    for position, name in enumerate(names[1:], 1):
        parent = names[rng.integers(max(0, position - reach), position)]
        decay, top = rng.uniform(0.15, 0.4), rng.uniform(250, 550)
        sign = "-" if rng.random() < 0.25 and not smooth else "+"
        share, h = rng.uniform(*([0.25, 2.5], [0.4, 4]) if smooth else ([0.4, 4], [0.6, 8]))
        half = genes[parent].alpha / genes[parent].decay * share
        on = (genes[parent].initial > 0) == (sign == "+")
        inputs = (Input(parent, sign, half, h),)
        genes[name] = Gene(top * decay, decay, inputs, initial=top * on)
        delay[name] = delay[parent] - np.log(1 - share) / decay + 0.7 * protein_life
    noise = {"process_sd": 10.0, "measurement_sd": 20.0}
    return Network(genes, max(delay.values()) + 8, 1000, noise, protein_life)


NETWORKS = {
    "ffl-or": lambda rng: loop("OR"),
    "ffl-and": lambda rng: loop("AND"),
    "toggle": lambda rng: toggle(),
    "uneven-toggle": uneven_toggle,
    "latch": lambda rng: latch(),
    "cascade": cascade,
    "tree": lambda rng: cascade(rng, reach=5),
    "protein-cascade": lambda rng: cascade(rng, size=20, reach=2, protein_life=4.0),
    "smooth-cascade": lambda rng: cascade(rng, smooth=True),
    "smooth-tree": lambda rng: cascade(rng, reach=5, smooth=True),
    "large": lambda rng: cascade(rng, size=100, reach=8),
}


def simulate(kind, seed, cells=None, measurement="normal", **noise):
    """Cells of one of `NETWORKS`, measured with "normal" noise, as "counts" or as "ct"."""
    rng = np.random.default_rng([seed, list(NETWORKS).index(kind)])
    network = NETWORKS[kind](rng)
    noise = {"process_sd": 3.0, "measurement_sd": 10.0, **network.noise, **noise}
    stops = np.sort(rng.integers(STEPS + 1, size=cells or network.cells))
    levels = _follow(network, stops, noise["process_sd"], rng)
    names = [f"cell{number:04d}" for number in rng.permutation(len(stops))]
    frame = pd.DataFrame(levels, names, list(network.genes))
    if measurement == "counts":
        depth = rng.lognormal(0, 0.4, len(frame))
        frame[:] = rng.poisson(levels / 15 * depth[:, None])
        frame = frame.astype(int).assign(total=np.rint(5000 * depth).astype(int))
    elif measurement == "ct":
        cycles = 32 - np.log2(levels + 1e-9) + rng.normal(0, 0.3, levels.shape)
        frame[:] = np.minimum(cycles, 28)
    else:
        frame += rng.normal(0, noise["measurement_sd"], levels.shape)
    return Simulated(frame, pd.Series(stops * network.duration / STEPS, names), network)


def _follow(network, stops, process_sd, rng):
    """(cells, genes) after each cell's number of steps; `stops` is in order."""
    position = {name: g for g, name in enumerate(network.genes)}
    step = network.duration / STEPS
    state = np.outer([gene.initial for gene in network.genes.values()], np.ones(len(stops)))
    proteins = state.copy() if network.protein_life else state
    for done in range(STEPS):
        first = np.searchsorted(stops, done, side="right")
        mrna, acting = state[:, first:], proteins[:, first:]
        change = rng.normal(0, process_sd * np.sqrt(step), mrna.shape)
        for g, gene in enumerate(network.genes.values()):
            hills = []
            for edge in gene.inputs:
                bound = (acting[position[edge.gene]] / edge.kappa) ** edge.h
                hills.append((bound if edge.sign == "+" else 1) / (1 + bound))
            gate = sum(hills) if gene.gate == "OR" else np.prod(hills, axis=0)
            change[g] += step * (gene.alpha * gate - gene.decay * mrna[g])
        if network.protein_life:
            acting += step / network.protein_life * (mrna - acting)
        mrna[:] = np.abs(mrna + change)
    return state.T


def noise(seed, genes, cells=400, clusters=1, apart=0.0, measurement="normal"):
    """Independent genes. Each cluster's means are shifted by `apart` sd, in root mean square."""
    rng = np.random.default_rng([seed, genes, clusters])
    shifts = rng.normal(0, apart / np.sqrt(2), (clusters, genes))
    standard = rng.normal(size=(cells, genes)) + shifts[np.arange(cells) % clusters]
    if measurement == "counts":
        depth = rng.lognormal(0, 0.4, (cells, 1))
        values = rng.poisson(depth * np.exp(rng.uniform(0, 3, genes) + 0.4 * standard))
    else:
        values = 200 + 10 * standard
    return pd.DataFrame(
        values, [f"cell{i}" for i in range(cells)], [f"g{g:02d}" for g in range(genes)]
    )
