"""Results that version 0.1.0 saved must work in every later one, so never make them again.

They are of `examples.tree(5)` by both methods, and of `snapshot.examples.feed_forward_loop()`.
"""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wasabi

SAVED = Path(__file__).parents[1] / "format1"


@pytest.fixture(params=["joint", "marginal", "snapshot"])
def folder(request):
    return SAVED / request.param


def test_it_loads_whole(folder):
    result, manifest = wasabi.load(folder), json.loads((folder / "manifest.json").read_bytes())
    assert (manifest["format"], manifest["kind"]) == (1, result.kind)
    assert result.provenance == manifest["provenance"]
    assert result.data.digest() == result.provenance["inputs"]["cells"]
    assert result.notes and len(result.candidates) > 1
    tables = {path.stem: pd.read_csv(path) for path in folder.glob("*.csv")}
    assert "edges" in tables and tables.keys() < {item.name for item in dataclasses.fields(result)}
    for name, written in tables.items():
        loaded, numbers = getattr(result, name).reset_index(), written.select_dtypes("number")
        assert set(written) <= set(loaded)
        numbers = numbers.dropna(axis=1, how="all")
        np.testing.assert_allclose(loaded[numbers.columns].astype(float), numbers, rtol=1e-9)


@pytest.mark.parametrize("method", ["joint", "marginal"])
def test_a_time_course_still_simulates_its_cells(method):
    result = wasabi.load(SAVED / method)
    simulated = wasabi.simulate(result.best, result.data.sampling_times, 1000)
    found, observed = (
        cells.to_frame().groupby("time").mean() for cells in (simulated, result.data)
    )
    errors = (found - observed).abs() / (observed.max() - observed.min())
    assert errors.mean(axis=None) < 0.15


def test_a_snapshot_still_simulates_its_curves():
    result = wasabi.load(SAVED / "snapshot")
    fitted = result.curves.pivot(index="time", columns="gene", values="model")
    for network, tolerance in ((result.best, 0.02), (result.posterior_networks(2)[1], 0.2)):
        solved = wasabi.snapshot.simulate(network, fitted.index)[fitted.columns]
        np.testing.assert_allclose(solved, fitted, atol=tolerance * fitted.max(axis=None))


def test_it_predicts(folder):
    result = wasabi.load(folder)
    regulator, target = next(e for e in result.best.edges if e[0] not in ("stimulus", e[1]))
    last = wasabi.predict(result, knockout=regulator).effects.groupby("gene").last()
    assert last.loc[regulator, "perturbed"] < 0.1 * last.loc[regulator, "baseline"]
    assert last.loc[target, "effect"] != 0
