"""Harissa's cells for the prediction benchmarks, kept under build/ as they are slow to make."""

import hashlib
from pathlib import Path

import pandas as pd

from bench import harissa_networks

GENES, CELLS = 15, 100
_VERSION = hashlib.sha256(Path(harissa_networks.__file__).read_bytes()).hexdigest()[:8]
_CACHE = Path(__file__).parents[1] / "build" / "harissa" / _VERSION


def network(number: int) -> harissa_networks.HarissaNetwork:
    return harissa_networks.random_network(GENES, number)


def cells(number: int, seed: int, knockout: str | None = None) -> pd.DataFrame:
    """`CELLS` cells at each of a network's sampling times."""
    path = _CACHE / f"{number}-{seed}-{knockout}.csv"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        network(number).simulate(CELLS, seed, knockout).to_csv(draft, index=False)
        draft.replace(path)
    return pd.read_csv(path)
