"""What the report adds to a command-line run, and the cost of each export."""

import subprocess
import sys
from functools import cache

import pytest

import wasabi

# A fresh process that holds a result, as after a run: all that follows is the report's.
WORKER = """if True:
    import sys, wasabi
    from wasabi.cli import report
    result = wasabi.load(sys.argv[1])
    print(flush=True)
    input()
    report.after_run(result, sys.argv[1])
"""


@cache
def inferred(kind, genes):
    if kind == "snapshot":
        examples = wasabi.snapshot.examples
        cells, _ = examples.sample(examples.toggle_switches(), 400)
        return wasabi.infer_snapshot(cells, root="cell0", method="genes", progress=False)
    cells = wasabi.simulate(wasabi.examples.tree(genes), wasabi.examples.PAPER_TIMES, 100)
    return wasabi.infer(cells, progress=False)


@pytest.mark.parametrize(("kind", "genes"), [("course", 4), ("course", 100), ("snapshot", 6)])
def test_added_to_a_run_with_imports_and_exit(benchmark, kind, genes, tmp_path):
    inferred(kind, genes).save(tmp_path)
    report = tmp_path / "report.html"

    def start():
        report.unlink(missing_ok=True)
        command = [sys.executable, "-c", WORKER, tmp_path]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        process.stdout.readline()
        return (process,), {}

    benchmark.pedantic(lambda process: process.communicate(b"\n"), setup=start, rounds=3)
    benchmark.extra_info["bytes"] = report.stat().st_size


@pytest.mark.parametrize("form", ["graphml", "sif", "beeline", "h5ad", "sbml"])
def test_export(benchmark, form, tmp_path):
    result = inferred("snapshot", 6) if form == "sbml" else inferred("course", 100)
    write = getattr(wasabi.export, form)
    benchmark.pedantic(write, (result, tmp_path / "file"), {"overwrite": True}, rounds=3)
