"""The result of inference from a time course."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from wasabi.data.cells import CONTROL, STIMULUS, TimeCourse
from wasabi.model.condition import Condition
from wasabi.results.result import Result


@dataclass(kw_only=True, eq=False, repr=False)
class TimeCourseResult(Result):
    """Scored edges, and candidate networks that can be simulated.

    Attributes
    ----------
    data
        The cells, as they were read.
    genes
        Indexed by gene: its rates, `class`, `status`, and `fit_distance` in the best candidate.
    waves
        A row per wave, with its promoter and protein wave times.
    ranking
        A row per candidate, in their order: `weight`, `fit_distance`, `worst_fit_distance` and
        the number of `edges`; from the marginal method, also whether the fit is `accepted`.
    method
        "joint" or "marginal".
    knowledge
        The known rates and edges, with which `reweigh` fits again.
    cells
        Indexed by the cells' names: `time`, `population`, `own_time`, and any hidden factors.
    arms
        Indexed by condition, where there are several: its `effect` and `efficiency`.
    """

    kind: ClassVar[Literal["time-course"]] = "time-course"

    data: TimeCourse
    genes: pd.DataFrame
    waves: pd.DataFrame
    ranking: pd.DataFrame
    method: str
    knowledge: dict[str, Any] = field(default_factory=dict)
    cells: pd.DataFrame | None = None
    arms: pd.DataFrame | None = None

    @property
    def conditions(self) -> dict[str, Condition]:
        """What was done to each arm, by its label; the control comes first."""
        arms = self.provenance.get("settings", {}).get("conditions", [{"label": CONTROL}])
        return {arm["label"]: Condition.from_json(arm) for arm in arms}

    @property
    def consensus(self) -> pd.DataFrame:
        """The share of candidates that have each edge: regulators in rows, targets in columns."""
        rows = {name: row for row, name in enumerate((STIMULUS, *self.data.genes))}
        counts = np.zeros((len(rows), len(rows)))
        for candidate in self.candidates:
            for regulator, target in candidate.edges:
                counts[rows[regulator], rows[target]] += 1
        return pd.DataFrame(
            counts[:, 1:] / len(self.candidates),
            index=pd.Index(list(rows), name="regulator"),
            columns=pd.Index(self.data.genes, name="target"),
        )
