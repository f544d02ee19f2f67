"""The cost of running tasks, and of saving and loading a large result."""

import time
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import pytest

import wasabi
from wasabi.parallel.run import Run
from wasabi.results.folder import Folder
from wasabi.results.result import Result


@dataclass(kw_only=True, eq=False, repr=False)
class BareResult(Result):
    kind = "bare"


def compute(steps, tasks, terms, **options):
    """Each task adds up `terms` numbers while it holds the GIL."""
    start = time.process_time()
    sum(range(terms), 0)
    seconds = tasks * (time.process_time() - start)
    with Run("bare", inputs={}, settings={}, seed=0, progress=False, **options) as run:
        run.expect(steps * seconds)
        for _ in range(steps):
            run.map(sum, range(terms), range(tasks), label="adding", seconds=seconds)


@pytest.mark.parametrize("jobs", [1, 2])
def test_4000_short_tasks_in_20_steps(benchmark, jobs, tmp_path):
    benchmark.pedantic(compute, (20, 200, 400_000), {"jobs": jobs, "out": tmp_path}, rounds=1)


def test_100000_empty_tasks_journalled(benchmark, tmp_path):
    benchmark.pedantic(compute, (1000, 100, 0), {"jobs": 1, "out": tmp_path}, rounds=1)


@pytest.fixture(scope="module", params=[50, 1000], ids="{} genes".format)
def result(request):
    """400 candidates, each a few edges away from the last, and a score for every pair."""
    random = np.random.default_rng(0)
    candidates = [wasabi.examples.tree(request.param)]
    edges = list(candidates[0].edges)
    while len(candidates) < 400:
        candidates.append(candidates[-1].copy())
        for index in random.integers(len(edges), size=5):
            candidates[-1].edges[edges[index]]["theta"] = random.normal()
    pairs = pd.DataFrame(product(candidates[0], repeat=2), columns=["regulator", "target"])
    scored = pairs.assign(sign="+", score=random.random(len(pairs)))
    return BareResult(edges=scored, candidates=candidates)


def test_save(benchmark, result, tmp_path):
    benchmark.pedantic(result.save, (tmp_path, True), rounds=1)
    benchmark.extra_info["bytes"] = {path.name: path.stat().st_size for path in tmp_path.iterdir()}


def test_load(benchmark, result, tmp_path):
    result.save(tmp_path)
    benchmark.pedantic(Folder(tmp_path).read, rounds=1)
