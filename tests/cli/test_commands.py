import errno
import inspect
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

import wasabi
from wasabi.cli import build_parser, demo, main


@pytest.fixture(scope="module")
def cells():
    network = wasabi.examples.tree(3)
    return wasabi.simulate(network, times=[0, 4, 8, 24, 48], cells=60).to_frame()


@pytest.fixture(autouse=True)
def folder(cells, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells.to_csv("cells.csv", index=False)
    return tmp_path


def infer(*flags):
    return main(["infer", "cells.csv", "--out", "run", "--jobs", "1", "--candidates", "3", *flags])


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-P", "-X", "importtime", "-m", "wasabi", "infer", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--candidates" in done.stdout
    assert "wasabi.cli" in done.stderr and "numpy" not in done.stderr


@pytest.mark.parametrize(
    ("command", "functions"),
    [("infer", ["infer", "read"]), ("snapshot", ["infer_snapshot", "read_snapshot"])],
)
def test_every_flag_is_a_keyword_of_the_python_interface(command, functions):
    parser = build_parser()._subparsers._group_actions[0].choices[command]
    flags = {action.dest for action in parser._actions} - {"help", "quiet"}
    signatures = [inspect.signature(getattr(wasabi, name)) for name in functions]
    assert flags <= {name for signature in signatures for name in signature.parameters}


def test_infer_saves_what_python_gives_and_says_so(cells, capsys):
    assert infer("--seed", "3") == 0
    output, errors = capsys.readouterr()
    expected = wasabi.infer(cells, seed=3, candidates=3, jobs=1)
    pd.testing.assert_frame_equal(wasabi.load("run").edges, expected.edges, check_exact=True)
    pd.testing.assert_frame_equal(pd.read_csv("run/edges.csv"), expected.edges, check_dtype=False)
    best = expected.edges.query("regulator != 'stimulus'").iloc[0]
    assert f"{best.score:.2f}  {best.regulator} -" in output
    assert "Saved in run: cells.csv, edges.csv" in output
    assert "done: 100%" in errors and "\r" not in errors


def test_another_seed_needs_overwrite(capsys):
    assert infer("--quiet") == infer("--quiet") == 0
    assert capsys.readouterr() == ("", "")
    assert infer("--seed", "1") == 2
    assert "--overwrite" in capsys.readouterr().err
    assert infer("--seed", "1", "--overwrite") == 0
    assert wasabi.load("run").provenance["seed"] == 1


@pytest.mark.parametrize(
    "spoil",
    [
        lambda cells: cells.drop(columns="time"),
        lambda cells: cells.assign(time=0),
        lambda cells: cells.assign(G1=-cells["G1"]),
        lambda cells: cells.assign(G1=cells["G1"].shift()),
    ],
)
def test_bad_data_gets_one_line_and_leaves_no_folder(spoil, cells, folder, capsys):
    spoil(cells).to_csv("cells.csv", index=False)
    assert infer() == 2
    output, errors = capsys.readouterr()
    assert not output and errors.startswith("wasabi: ") and errors.count("\n") == 1
    assert not (folder / "run").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--rates", "absent.csv"], "absent.csv"),
        (["--method", "magic"], "magic"),
        (["--values", "tpm"], "tpm"),
        (["--jobs", "0"], "jobs"),
        (["--out", "cells.csv"], "is a file"),
    ],
)
def test_bad_flags_get_one_line(flags, cause, capsys):
    assert infer(*flags) == 2
    errors = capsys.readouterr().err
    assert cause in errors and errors.count("\n") == 1


def test_a_misspelt_flag_gets_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        infer("--sed", "1")
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted."),
        (OSError(errno.ENOSPC, "No space left", "run"), 2, "run: No space left."),
    ],
)
def test_a_stopped_run_says_how_to_resume(error, status, message, monkeypatch, capsys):
    def stop(*_):
        raise error

    monkeypatch.setattr("wasabi.results.journal.Journal.append", stop)
    assert infer("--quiet") == status
    assert capsys.readouterr().err == f"wasabi: {message} The same command resumes.\n"


def test_the_demo_finds_most_of_the_cascade_and_writes_nothing(folder, capsys):
    assert main(["demo", "--jobs", "1"]) == 0
    printed = capsys.readouterr().out
    assert printed.count("yes   yes") >= 4
    control, predicted, true = map(int, printed.splitlines()[-2].removeprefix("E").split())
    assert abs(predicted - true) < abs(predicted - control)
    assert "and 0 more" in printed
    assert [path.name for path in folder.iterdir()] == ["cells.csv"]


def test_the_demo_counts_a_wrong_sign_as_a_miss():
    truth = nx.DiGraph([("A", "B", {"sign": "+"}), ("B", "C", {"sign": "-"})])
    rows = [("A", "B", "+", 0.9), ("B", "C", "+", 0.8), ("A", "C", "+", 0.1)]
    table = demo.compare(
        pd.DataFrame(rows, columns=["regulator", "target", "sign", "score"]), truth
    )
    assert table.endswith("Found 1 of the 2 true edges with their signs, and 1 more.")


def test_snapshot_finds_an_activation_and_prints_its_logic(capsys):
    random = np.random.default_rng(0)
    times = np.linspace(0, 30, 120)

    def slopes(_, x):
        return [80 - 0.1 * x[0], 100 * x[0] ** 8 / (x[0] ** 8 + 400**8) - 0.25 * x[1]]

    paths = solve_ivp(slopes, (0, 30), [0, 0], t_eval=times).y.T
    table = pd.DataFrame(paths + random.normal(0, 8, paths.shape), columns=["X", "Y"])
    table.rename("c{}".format).to_csv("snapshot.csv", index_label="cell")
    flags = ["--root", "c0", "--duration", "30", "--prior", "lambda:X=0.1,0.1", "--tie", "none"]
    assert main(["snapshot", "snapshot.csv", "--out", "run", "--jobs", "1", *flags]) == 0
    assert "\n  Y: X" in capsys.readouterr().out
    assert wasabi.load("run").edges.iloc[0].tolist()[:3] == ["X", "Y", "+"]
