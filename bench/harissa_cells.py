"""Harissa's cells, kept under build/ because they are slow to make."""

import hashlib
from pathlib import Path

import pandas as pd

from bench import harissa_networks

_SOURCE = Path(harissa_networks.__file__)
_CACHE = _SOURCE.parents[1] / "build" / "harissa"


def cached_cells(
    network: harissa_networks.HarissaNetwork, cells: int, seed: int, knockout: str | None = None
) -> pd.DataFrame:
    """`network.simulate(cells, seed, knockout)`."""
    recipe = _SOURCE.read_bytes() + network.theta.tobytes() + f"{cells} {seed} {knockout}".encode()
    path = _CACHE / f"{hashlib.sha256(recipe).hexdigest()[:16]}.csv"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        network.simulate(cells, seed, knockout).to_csv(draft, index=False)
        draft.replace(path)
    return pd.read_csv(path)
