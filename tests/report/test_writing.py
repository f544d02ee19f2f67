import matplotlib
import pytest

import wasabi
from wasabi.cli import main


@pytest.fixture
def infer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = wasabi.simulate(wasabi.examples.tree(2), [0, 8, 48], 40)
    cells.to_frame().to_csv("cells.csv", index=False)
    command = ["infer", "cells.csv", "--out", "run", "--jobs", "1", "--candidates", "2"]
    return lambda *flags: main([*command, *flags])


def test_a_run_writes_a_report_that_follows_its_result(infer, tmp_path, capsys):
    report = tmp_path / "run/report.html"
    assert infer() == infer() == 0
    assert "report.html" in capsys.readouterr().out
    assert "<dt>seed<dd>0" in report.read_text("utf-8")
    assert infer("--seed", "7", "--overwrite") == 0
    assert "<dt>seed<dd>7" in report.read_text("utf-8")
    assert wasabi.load("run").provenance["seed"] == 7


def test_a_failure_to_draw_keeps_the_result(infer, tmp_path, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr("wasabi.plot.waves", lambda *_, **__: 1 / 0)
        assert infer("--quiet") == 0
    errors = capsys.readouterr().err
    assert "ZeroDivisionError" in errors and "wasabi report run" in errors
    assert errors.count("\n") == 1 and not (tmp_path / "run/report.html").exists()
    assert wasabi.load("run").data.genes == ("G1", "G2")
    assert main(["report", "run"]) == 0 and (tmp_path / "run/report.html").exists()


def test_nothing_is_replaced_unasked(course, tmp_path, capsys):
    course.save(tmp_path / "run")
    mine = tmp_path / "mine.html"
    mine.write_text("mine")
    command = ["report", str(tmp_path / "run"), "--out", str(mine)]
    assert main(command) == 2 and "--overwrite" in capsys.readouterr().err
    assert mine.read_text() == "mine"
    assert main([*command, "--overwrite"]) == 0 and "<svg" in mine.read_text("utf-8")


@pytest.mark.filterwarnings("error")
def test_the_page_is_the_same_whatever_the_users_settings(result, tmp_path):
    wasabi.write_report(result, tmp_path / "plain.html")
    settings = {"text.usetex": True, "svg.image_inline": False, "savefig.bbox": "tight"}
    with matplotlib.rc_context(settings):
        wasabi.write_report(result, tmp_path / "styled.html")
        assert all(matplotlib.rcParams[name] == value for name, value in settings.items())
        assert matplotlib.rcParams["svg.fonttype"] == "path"
    assert (tmp_path / "plain.html").read_bytes() == (tmp_path / "styled.html").read_bytes()


def test_predict_writes_its_page_and_prints_the_cell_types(screen, tmp_path, capsys):
    screen.save(tmp_path / "run")
    page = tmp_path / "knockout.html"
    command = ["predict", str(tmp_path / "run"), "--knockout", "G2", "--report", str(page)]
    assert main([*command, "--cells", "100"]) == 0
    assert "G2 was perturbed in your experiment" in page.read_text("utf-8")
    printed = capsys.readouterr().out
    assert "96 h" in printed and "The cell types that change" in printed
    assert main(command) == 2 and "--overwrite" in capsys.readouterr().err


def test_a_notebook_shows_a_few_rows_and_folds_the_notes(course):
    shown = course._repr_html_()
    assert shown.count("<tr") == 6 and shown.index("<details>") < shown.index("<li>")
