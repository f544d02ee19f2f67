"""What the page of a snapshot says beyond its network."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wasabi import plot
from wasabi.plot import clouds, manifold, trajectories, uncertainty
from wasabi.report import findings
from wasabi.report.inline import rounded

if TYPE_CHECKING:
    from wasabi.snapshot.result import SnapshotResult

_MODELS_LISTED = 5  # per gene
_FITS_DRAWN, _CURVE_POINTS = 12, 25


class SnapshotPage:
    """The figures, the template's values and the script's data."""

    def __init__(self, result: SnapshotResult) -> None:
        self._result = result

    def figures(self) -> Iterator[tuple[str, Figure]]:
        result = self._result
        if result.cells["pseudotime"].notna().any():
            yield "embedding", plot.embedding(result)
            yield "fits", trajectories.draw(result, None, None, _FITS_DRAWN)
            yield "models", plot.models(result)
            yield "posteriors", plot.posteriors(result)

    def remarks(self, edges: pd.DataFrame) -> pd.Series:
        return pd.Series("", edges.index, object)

    def values(self) -> dict[str, Any]:
        result = self._result
        models, keys = result.models, ["target", "regulator", "parameter"]
        best = models[models["rank"] == 1].set_index("target")
        rivals = models[models["rank"] > 1].groupby("target")["tied"].sum()
        misfits = trajectories.misfits(result)
        best = best.assign(ties=rivals.reindex(best.index, fill_value=0), misfit=misfits)
        parameters = result.parameters.merge(result.diagnostics, on=keys).sort_values(keys)
        return {
            "findings": findings.of_snapshot(result, misfits),
            "advice": [],
            "branches": result.cells["branch"].value_counts().to_dict(),
            "best_models": best.to_dict("index"),
            "models": models[models["rank"] <= _MODELS_LISTED].to_dict("records"),
            "parameters": parameters.fillna({"regulator": ""}).to_dict("records"),
            "annotated": self._annotated(),
            "most": {
                "cells": manifold.MOST_CELLS,
                "fits": _FITS_DRAWN,
                "models": uncertainty.MOST_GENES,
            },
        }

    def _annotated(self) -> dict[str, Any] | None:
        """For the script: the cells that are drawn, with every annotation that can colour them."""
        cells, data = manifold.drawn_cells(self._result), self._result.data
        columns = []
        for name in sorted(data.annotations, key=lambda name: name != data.groups):
            column = manifold.colouring(data.annotations[name].iloc[cells.index], cells)
            if isinstance(column.dtype, pd.CategoricalDtype):
                labels, values = column.cat.categories.tolist(), column.cat.codes.tolist()
            else:
                labels, values = None, rounded(column.to_numpy())
            if column.nunique() > 1:
                columns.append({"name": name, "labels": labels, "values": values})
        if not columns:
            return None
        places = [rounded(cells[name].to_numpy()) for name in manifold.components(cells)[:2]]
        return {
            "columns": columns,
            "map": places if len(places) == 2 else None,
            "pseudotime": rounded(cells["pseudotime"].to_numpy()),
            "colours": clouds.COLOURS,
        }

    def evidence(self, edges: pd.DataFrame) -> dict[str, Any]:
        """For the script: each gene's trend and fitted curve on each branch."""
        result = self._result
        times = np.linspace(0, result.duration, _CURVE_POINTS)
        courses: dict[str, list[dict[str, Any]]] = {}
        for (gene, branch), curve in result.curves.groupby(["gene", "branch"], sort=False):
            observed, fitted = (
                rounded(np.interp(times, curve["time"], curve[name], left=np.nan, right=np.nan))
                for name in ("emulator", "model")
            )
            course = {"label": branch, "observed": observed, "fitted": fitted}
            courses.setdefault(gene, []).append(course)
        return {"times": rounded(times), "across": result.time_unit, "courses": [*courses.items()]}
