"""What a method of inference is given, and what it returns."""

from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from wasabi.data.cells import CONTROL, TimeCourse
from wasabi.estimation import KnownRates
from wasabi.model.condition import Condition
from wasabi.model.edge_prior import EdgePrior


@dataclass(frozen=True, eq=False)
class Problem:
    """Validated inputs. `candidates` and `chains` are None where the method is to choose."""

    data: TimeCourse
    known: KnownRates
    prior: EdgePrior
    candidates: int | None = None
    seed: int = 0
    chains: int | None = None
    conditions: dict[str, Condition] = field(default_factory=lambda: {CONTROL: Condition()})

    def knowledge(self) -> dict[str, Any]:
        """The rates and the prior as values that a result can keep, without matrices of zeros."""
        prior = {each.name: getattr(self.prior, each.name) for each in fields(self.prior)}
        kept = {name: v for name, v in prior.items() if not isinstance(v, np.ndarray) or v.any()}
        return {"rates": asdict(self.known), "prior": kept}

    @classmethod
    def from_knowledge(cls, kept: dict[str, Any], data: TimeCourse, **others: Any) -> Problem:
        """With other cells of the same genes."""
        prior = replace(EdgePrior.flat(data.genes), **kept["prior"])
        return cls(data, KnownRates(**kept["rates"]), prior, **others)


@dataclass(frozen=True, eq=False)
class Search:
    """A method's findings.

    Attributes
    ----------
    candidates
        Best first, each with every gene and a `graph["weight"]`, which `infer` scales to sum to 1.
        Each has its fit distances, from `measure_fits`.
    edges
        The table of `edge_table`.
    genes
        Indexed by gene: its rates, `class` and `status`. `infer` adds `fit_distance`.
    waves
        The table of `find_waves`.
    cells, arms
        As in the result.
    """

    candidates: list[nx.DiGraph]
    edges: pd.DataFrame
    genes: pd.DataFrame
    waves: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    cells: pd.DataFrame | None = None
    arms: pd.DataFrame | None = None
