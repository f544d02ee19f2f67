"""The networks and cells of the prediction benchmarks."""

import pandas as pd

from bench import harissa_networks
from bench.harissa_cells import cached_cells

GENES, CELLS = 15, 100


def network(number: int) -> harissa_networks.HarissaNetwork:
    return harissa_networks.random_network(GENES, number)


def cells(number: int, seed: int, knockout: str | None = None) -> pd.DataFrame:
    """`CELLS` cells at each of a network's sampling times."""
    return cached_cells(network(number), CELLS, seed, knockout)
