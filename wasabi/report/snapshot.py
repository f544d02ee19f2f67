"""What the page of a snapshot says beyond its network."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from wasabi.plot import manifold, trajectories, uncertainty

if TYPE_CHECKING:
    from wasabi.snapshot.result import SnapshotResult

PLOTS = ("embedding", "fits", "models", "posteriors")
_MODELS_LISTED = 5  # per gene


def details(result: SnapshotResult) -> dict[str, Any]:
    models, keys = result.models, ["target", "regulator", "parameter"]
    best = models[models["rank"] == 1].set_index("target")
    rivals = models[models["rank"] > 1].groupby("target")["tied"].sum()
    best = best.assign(
        ties=rivals.reindex(best.index, fill_value=0), misfit=trajectories.misfits(result)
    )
    parameters = result.parameters.merge(result.diagnostics, on=keys).sort_values(keys)
    return {
        "branches": result.cells["branch"].value_counts().to_dict(),
        "best_models": best.to_dict("index"),
        "models": models[models["rank"] <= _MODELS_LISTED].to_dict("records"),
        "parameters": parameters.fillna({"regulator": ""}).to_dict("records"),
        "most": {
            "cells": manifold.MOST_CELLS,
            "fits": trajectories.MOST_GENES,
            "models": uncertainty.MOST_GENES,
        },
    }
