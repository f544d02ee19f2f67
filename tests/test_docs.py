"""The manual runs, its links lead somewhere, and its reference leaves nothing out."""

import argparse
import dataclasses
import inspect
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import wasabi
from wasabi import cli

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
REFERENCE = ROOT / "docs" / "reference.md"
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(name, language):
    text = (ROOT / "docs" / name).read_text("utf-8")
    return [code for tag, code in FENCED.findall(text) if tag == language]


def follow(name):
    """Run a page's Python, and return its variables."""
    variables = {}
    for number, code in enumerate(blocks(name, "python"), 1):
        exec(compile(code, f"{name}, block {number}", "exec"), variables)
    return variables


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def undocumented(names):
    """Those that the reference nowhere sets as code."""
    code = " ".join(re.findall(r"`([^`]+)`", prose(REFERENCE)))
    return sorted(set(names) - set(re.findall(r"[\w-]+", code)))


def flags():
    parser = cli.build_parser()
    (commands,) = (a.choices for a in parser._actions if isinstance(a, argparse._SubParsersAction))
    actions = [action for each in (parser, *commands.values()) for action in each._actions]
    return {flag for action in actions for flag in action.option_strings} - {"-h"}


def test_time_course_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    left = follow("time-course-tutorial.md")
    assert left["scores"].average_precision > 0.7
    assert "G3" in set(left["prediction"].largest["gene"])
    pd.testing.assert_frame_equal(left["reloaded"].edges, left["updated"].edges)
    for line in "".join(blocks("time-course-tutorial.md", "sh")).splitlines():
        assert cli.main(shlex.split(line)[1:]) == 0, line
    pd.testing.assert_frame_equal(wasabi.load("first").edges, left["result"].edges)


def test_screen_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    left = follow("screen-tutorial.md")
    arms = left["result"].arms
    assert arms.index[arms["effect"]].tolist() == ["G1", "G5"]
    assert arms["efficiency"]["G5"] == pytest.approx(0.8, abs=0.1)
    assert left["prediction"].largest.set_index("gene")["effect"]["G2"] > 0
    for line in "".join(blocks("screen-tutorial.md", "sh")).splitlines():
        assert cli.main(shlex.split(line)[1:]) == 0, line


@pytest.mark.filterwarnings("ignore")
def test_scanpy_tutorial(tmp_path, monkeypatch):
    pytest.importorskip("scanpy")
    monkeypatch.chdir(tmp_path)
    left = follow("scanpy-tutorial.md")
    assert left["same"].data.digest() == left["plain"].data.digest()
    assert left["result"].data.genes == left["cells"].genes
    left["adata"].write_h5ad("cells.h5ad")


def test_snapshot_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert follow("snapshot-tutorial.md")["result"].best.nodes["Z"]["logic"] == "X OR NOT Y"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert not broken


def test_the_reference_has_every_public_name():
    names = [*wasabi.__all__, *wasabi.snapshot.__all__, *wasabi.plot.__all__]
    for module in (wasabi.examples, wasabi.snapshot.examples):
        functions = inspect.getmembers(module, inspect.isfunction)
        names += [n for n, f in functions if f.__module__ == module.__name__ and n[0] != "_"]
    assert not undocumented([*names, *wasabi.export.__all__])
    assert undocumented(["infer", "guess"]) == ["guess"]


def test_the_reference_has_every_command_and_flag_and_no_other():
    text = prose(REFERENCE)
    commands = {command.__name__.rpartition(".")[2] for command in cli.COMMANDS}
    assert set(re.findall(r"`wasabi (\w+)", text)) == commands
    assert set(re.findall(r"--[a-z][a-z-]*", text)) == flags()


@pytest.mark.parametrize("name", ["infer", "infer_snapshot", "read", "predict", "suggest"])
def test_a_keyword_is_a_flag_or_is_in_the_reference(name):
    parameters = inspect.signature(getattr(wasabi, name)).parameters.values()
    keywords = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
    assert not undocumented(k for k in keywords if f"--{k.replace('_', '-')}" not in flags())


@pytest.mark.parametrize("method", ["joint", "marginal", "snapshot"])
def test_the_reference_has_every_table_and_column(method):
    if method == "snapshot":
        result = wasabi.load(ROOT / "tests" / "format1" / "snapshot")
    else:
        cells = wasabi.simulate(wasabi.examples.tree(2), [0, 8, 24, 48], 30)
        result = wasabi.infer(cells, method=method, candidates=2, jobs=1)
    fields = {item.name: getattr(result, item.name) for item in dataclasses.fields(result)}
    columns = [c for table in fields.values() if isinstance(table, pd.DataFrame) for c in table]
    assert not undocumented([*fields, *(c for c in columns if not c.startswith("on "))])
