"""The time steps of a simulation, and the stimulus over them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike, NDArray

from wasabi.errors import InputError
from wasabi.model.condition import BEFORE, STEP_UP, Schedule
from wasabi.model.network import genes_of, highest

MAX_STEPS = 200_000


def longest_step(gene: Mapping[str, Any]) -> float:
    """The longest time step that resolves a gene's rates."""
    d0, d1 = highest(gene["d0"]), highest(gene["d1"])
    if "burst_size" in gene:
        # Decay is exact here. With more bursts per step the shape of their sum would be off, which
        # no longer shows once the mRNA holds the sums of many steps.
        return 1 / max(2 * d0, 4 * d1, min(gene["kon_max"] / 2, 8 * d0))
    return 1 / max(gene["koff_max"], gene["kon_max"], 5 * d0, 5 * d1)


def network_step(network: nx.DiGraph) -> float:
    """The graph's own `dt` if it has one, else the longest step that resolves every gene."""
    if "dt" in network.graph:
        return float(network.graph["dt"])
    relays = [relay["node"] for relay in network.graph.get("relays", {}).values()]
    return min(map(longest_step, [*(network.nodes[gene] for gene in genes_of(network)), *relays]))


@dataclass(frozen=True, eq=False)
class Clock:
    """`times` (steps + 1,) bound the steps; `dose` (steps,) is the stimulus during each."""

    times: NDArray[np.float64]
    dose: NDArray[np.float64]

    @classmethod
    def through(
        cls, stops: Iterable[float], *, dt: float, burn_in: float, stimulus: Schedule = STEP_UP
    ) -> Clock:
        """Steps of at most `dt` that hit every stop and every change of the stimulus."""
        marks = {float(stop) for stop in stops}
        last = max(marks)
        marks |= {float(time) for time in (0, *stimulus) if BEFORE < time < last}
        marks.add(min(-burn_in, *marks))
        if (last - min(marks)) / dt > MAX_STEPS:
            raise InputError(
                f"Reaching time {last:g} takes over {MAX_STEPS:,} steps of {dt:.3g}; "
                "check that times and rates share one unit."
            )
        pieces = [
            # The slack keeps the count from depending on rounding, and so on the unit of time.
            np.linspace(start, end, max(1, math.ceil((end - start) / dt - 1e-6)), endpoint=False)
            for start, end in pairwise(sorted(marks))
        ]
        times = np.concatenate([*pieces, [last]])
        changes = sorted(stimulus)
        doses = np.array([0.0, *(stimulus[time] for time in changes)])
        return cls(times, doses[np.searchsorted(changes, times[:-1], side="right")])

    @property
    def steps(self) -> int:
        return len(self.dose)

    def index(self, stops: ArrayLike) -> NDArray[np.intp]:
        """The position of each stop in `times`."""
        return np.asarray(np.searchsorted(self.times, stops))
