from pathlib import Path

import anndata
import pandas as pd
import pytest

import wasabi
from wasabi.cli import main


@pytest.fixture(autouse=True)
def folder(undecided, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    undecided.save("run")


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("--knockout A --knockout D", {"knockout": ["A", "D"]}),
        ("--knockout A,D", {"knockout": ["A", "D"]}),
        ("--knockdown A=0.1 --overexpress B", {"knockdown": {"A": 0.1}, "overexpress": "B"}),
        ("--remove-edge B->C --start before", {"remove_edge": "B->C", "start": "before"}),
        ("--scale threshold:B->D=2 --start 5", {"scale": {"threshold:B->D": 2}, "start": 5}),
        ("--set-to d0:A=1 --seed 2", {"set_to": {"d0:A": 1}, "seed": 2}),
        ("--stimulus 0=1,12=0 --stimulus 30=0.5", {"stimulus": {0: 1, 12: 0, 30: 0.5}}),
        ("--times 3 9 --times 1,2 --cells 50", {"times": [1, 2, 3, 9], "cells": 50}),
    ],
)
def test_flags_are_the_keywords(undecided, flags, keywords):
    assert main(["predict", "run", "--out", "effects.csv", *flags.split()]) == 0
    table = pd.read_csv("effects.csv")
    assert list(table)[:4] == ["gene", "time", "baseline", "perturbed"]
    pd.testing.assert_frame_equal(table, wasabi.predict(undecided, **keywords).effects)


@pytest.mark.parametrize(
    "command", ["predict run --out", "predict run --cells-out", "suggest run --out"]
)
def test_no_file_is_replaced_unasked(command, capsys):
    Path("mine.csv").write_text("mine")
    assert main([*command.split(), "mine.csv"]) == 2
    assert Path("mine.csv").read_text() == "mine" and "--overwrite" in capsys.readouterr().err
    assert main([*command.split(), "mine.csv", "--overwrite"]) == 0
    assert len(pd.read_csv("mine.csv")) > 1


def test_an_unknown_gene_is_one_line_and_no_file(capsys):
    assert main(["predict", "run", "--knockout", "AX", "--out", "effects.csv"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "nearest are 'A'" in line and not Path("effects.csv").exists()


def test_cells_are_written_for_scanpy():
    assert main(["predict", "run", "--knockout", "A", "--cells-out", "cells.h5ad"]) == 0
    assert anndata.read_h5ad("cells.h5ad").shape == (2500, 4)


def test_from_suggestion_to_updated_result(tmp_path, capsys):
    truth = wasabi.examples.tree(4)
    wasabi.infer(wasabi.simulate(truth, [0, 8, 24, 48], 25), out="weak", jobs=1, progress=False)
    assert main(["suggest", "weak", "--out", "advice.csv"]) == 0
    gene = pd.read_csv("advice.csv")["gene"][0]
    assert f"knockout {gene}: read" in capsys.readouterr().out
    cells = wasabi.predict(truth, knockout=gene, times=[24, 48], cells=100).cells
    cells.to_frame().to_csv("new.csv", index=False)
    command = ["reweigh", "weak", "new.csv", "--knockout", gene, "--out"]
    assert main([*command, "weak"]) == 2
    assert main([*command, "updated"]) == 0
    before, after = (pd.read_csv(tmp_path / name / "edges.csv") for name in ("weak", "updated"))
    assert sorted(after["previous_score"]) == sorted(before["score"])
    assert (after["score"] - after["previous_score"]).abs().max() > 0.05
    assert (tmp_path / "updated" / "report.html").exists()
