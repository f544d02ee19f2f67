"""Speed of snapshot inference: pytest bench/test_snapshot.py. Whole runs are timed as commands."""

import resource
import subprocess
import sys

import numpy as np
import pytest

import wasabi
from bench.public import data_folder
from bench.snapshot_data import BEELINE, beeline
from bench.snapshot_simulator import simulate
from wasabi.snapshot import examples


def time_command(benchmark, out, *arguments):
    command = [sys.executable, "-m", "wasabi", "snapshot", *map(str, arguments), "--out", out]
    benchmark.pedantic(subprocess.run, (command,), {"check": True}, rounds=1)
    assert (out / "edges.csv").exists()


@pytest.mark.parametrize("kind", ["ffl-or", "toggle"])
def test_simulated(benchmark, tmp_path, kind):
    case = simulate(kind, 0)
    path = tmp_path / "cells.csv"
    case.frame.to_csv(path, index_label="cell")
    time_command(
        benchmark, tmp_path / "out", path, "--root", case.root, "--duration", case.network.duration
    )


def test_moignard(benchmark, tmp_path):
    path = data_folder() / "moignard2013" / "cells.csv"
    time_command(benchmark, tmp_path / "out", path, "--root", "HSC")


@pytest.mark.parametrize("network", BEELINE)
def test_beeline(benchmark, tmp_path, network):
    path, root, _ = beeline(network, 1)
    time_command(benchmark, tmp_path / "out", path, "--root", root)


@pytest.mark.parametrize("genes", [6, 102])
def test_ordering_50000_cells(benchmark, genes):
    """The toggle; with more genes, each is measured several times."""
    data, times = examples.sample(examples.toggle_switches(), 50_000, measurement_noise=0)
    values = np.random.default_rng(0).normal(np.tile(data.values, genes // 6), 10)
    data = wasabi.Snapshot(values, tuple(f"g{g:03d}" for g in range(genes)), data.cells)
    ordering = benchmark.pedantic(wasabi.snapshot.order_cells, (data, "cell0"), rounds=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    correlation = np.corrcoef(ordering.time, times)[0, 1]
    print(f"peak memory {peak:.2f} GiB, correlation with time {correlation:.3f}")
    assert len(ordering.branches) == 4
    assert correlation > 0.97
