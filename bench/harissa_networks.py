"""Random networks simulated by Harissa: a judge that shares no code with wasabi."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from harissa.simulation import pdmp_fast
from numba import njit


@njit
def _seed_numba(seed: int) -> None:
    np.random.seed(seed)  # noqa: NPY002 - Harissa's compiled simulator has no other seed


@dataclass
class HarissaNetwork:
    """Arrays over the stimulus (index 0) and the genes; rates are per hour."""

    basal: np.ndarray
    theta: np.ndarray  # [regulator, target]
    d0: np.ndarray
    d1: np.ndarray
    bursts: np.ndarray  # per mRNA lifetime, when fully active
    burst_size: np.ndarray
    names: list[str]
    times: np.ndarray
    depth_sd: float

    @property
    def truth(self) -> pd.DataFrame:
        rows = [
            (self.names[i], self.names[j], "+" if self.theta[i, j] > 0 else "-")
            for i, j in zip(*np.nonzero(self.theta), strict=True)
        ]
        return pd.DataFrame(rows, columns=["regulator", "target", "sign"])

    def simulate(self, cells: int, seed: int, knockout: str | None = None) -> pd.DataFrame:
        """Counts of `cells` independent cells per time; a knock-out acts from time 0."""
        rng = np.random.default_rng(seed)
        _seed_numba(seed)
        k1 = self.bursts * self.d0
        s1 = self.d0 * self.d1 / (self.burst_size * k1)
        silenced = np.where(np.array(self.names) == knockout, 1e12, 1.0)

        def advance(state: np.ndarray, time: float, silence: np.ndarray | float) -> np.ndarray:
            return pdmp_fast.simulate(
                np.array([time]), self.basal, self.theta, 0.005 * k1, k1,
                silence / self.burst_size, self.d0, self.d1, s1, *state.copy(), None, False,
            )[:, 0]  # fmt: skip

        times = np.repeat(self.times, cells)
        mrna = np.empty((len(times), len(self.names) - 1))
        for cell, time in enumerate(times):
            state = np.zeros((2, len(self.names)))
            state[1, 1:] = self.resting[1:]
            state = advance(state, 2 / np.median(self.d1), 1.0)
            state[1, 0] = 1
            mrna[cell] = (advance(state, time, silenced) if time > 0 else state)[0, 1:]
        depth = rng.lognormal(-(self.depth_sd**2) / 2, self.depth_sd, (len(times), 1))
        frame = pd.DataFrame(rng.poisson(mrna * depth), columns=self.names[1:])
        frame.insert(0, "time", times)
        return frame

    @property
    def resting(self) -> np.ndarray:
        """Protein levels at the deterministic steady state before the stimulus."""
        protein = np.zeros(len(self.names))
        for _ in range(300):
            activity = 1 / (1 + np.exp(-self.basal - protein @ self.theta))
            protein[1:] += 0.2 * (activity - protein)[1:]
        return protein


def random_network(genes: int, seed: int, *, followers: bool = False) -> HarissaNetwork:
    """A tree below the stimulus, with a second regulator for a fifth of the genes.

    Rates, burst sizes, thresholds and sampling times are all unequal, and about a third of the
    genes fall. With `followers`, every gene answers to the stimulus alone.
    """
    rng = np.random.default_rng([genes, seed])
    size = genes + 1
    theta, basal = np.zeros((size, size)), np.zeros(size)
    level, on_at_rest = np.zeros(size, int), np.zeros(size, bool)
    for gene in range(1, size):
        upstream = np.flatnonzero(level[:gene] < 4)
        parent = 0 if followers or gene <= 2 else rng.choice(upstream)
        level[gene], on_at_rest[gene] = level[parent] + 1, rng.random() < 0.35
        sign = 1 if on_at_rest[gene] == on_at_rest[parent] else -1
        theta[parent, gene] = sign * rng.uniform(8, 12)
        basal[gene] = -theta[parent, gene] * rng.uniform(0.4, 0.6)
        others = np.setdiff1d(upstream, [0, parent])
        if not followers and others.size and rng.random() < 0.2:
            second = rng.choice(others)
            theta[second, gene] = rng.choice([-1, 1]) * rng.uniform(5, 9)
            basal[gene] -= theta[second, gene] * on_at_rest[second]
    scale = rng.lognormal(0, 0.4)
    gaps = rng.uniform(0.6, 1.4, 9) * np.linspace(1, 3, 9)
    return HarissaNetwork(
        basal=basal,
        theta=theta,
        d0=0.25 * scale * rng.lognormal(0, 0.4, size),
        d1=0.06 * scale * rng.lognormal(0, 0.4, size),
        bursts=rng.uniform(1.5, 4, size),
        burst_size=np.exp(rng.uniform(np.log(5), np.log(60), size)),
        names=["stimulus", *(f"G{number + 1}" for number in rng.permutation(genes))],
        times=np.r_[0, np.round(gaps.cumsum() / gaps.sum() * rng.uniform(70, 110) / scale, 1)],
        depth_sd=0.5 if followers else 0.3,
    )
