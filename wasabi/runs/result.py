"""What every kind of result has."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import networkx as nx
import pandas as pd


@dataclass(kw_only=True, eq=False, repr=False)
class Result:
    """Ranked edges and the candidate networks behind them."""

    kind: ClassVar[str]

    edges: pd.DataFrame
    candidates: list[nx.DiGraph]
    notes: list[str] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def best(self) -> nx.DiGraph:
        """The first of the candidates."""
        return self.candidates[0]

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the result folder."""
        Path(path).mkdir(parents=True, exist_ok=overwrite)
        self.edges.to_csv(Path(path, "edges.csv"), index=False)
