"""What a method of inference is given, and what it returns."""

from dataclasses import dataclass, field

import networkx as nx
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
    """

    candidates: list[nx.DiGraph]
    edges: pd.DataFrame
    genes: pd.DataFrame
    waves: pd.DataFrame
    notes: list[str] = field(default_factory=list)
