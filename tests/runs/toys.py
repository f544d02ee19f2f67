"""Tasks and a result kind for testing runs, importable by workers."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_info

from wasabi._kernels import threads
from wasabi.runs.cancellation import check_cancelled
from wasabi.runs.folder import Folder
from wasabi.runs.result import Result
from wasabi.runs.run import Run

LONG = 100.0  # An estimate for which workers pay.


@dataclass(kw_only=True, eq=False, repr=False)
class ToyResult(Result):
    kind = "toy"
    rates: pd.DataFrame | None = None
    extra: object = None


def toy_result(**fields):
    edges = pd.DataFrame({"regulator": ["A"], "target": ["B"], "sign": ["+"], "score": [0.9]})
    return ToyResult(**{"edges": edges, "candidates": [nx.DiGraph([("A", "B")])], **fields})


def load(path):
    return ToyResult._from_saved(*Folder(path).read())


def start(**options):
    return Run("toy", **{"inputs": {"data": "abc"}, "settings": {"size": 1}, "seed": 0, **options})


def draw(shared, task):
    """Leaves its process id in `shared["log"]`, to tell which tasks were computed, and where."""
    if "log" in shared:
        with Path(shared["log"]).open("a") as log:
            log.write(f"{os.getpid()}\n")
    if task == shared.get("fail_at"):
        raise shared["error"]
    time.sleep(shared.get("pause", 0))
    return {"draws": np.random.default_rng(task).random(3), "task": (task, np.float32(0.1))}


def two_steps(run, tasks=20, seconds=0.0, threads=False, **shared):
    """The second step's tasks depend on the first step's results, as in a real search."""
    options = {"seconds": seconds, "threads": threads}
    first = run.map(draw, shared, range(tasks), label="first", **options)
    seeds = [int(1e6 * item["draws"][0]) + tasks for item in first]
    second = run.map(draw, shared, seeds, label="second", **options)
    return run.finish(toy_result(extra=first + second))


def whereabouts(shared, task):
    blas = {item["num_threads"] for item in threadpool_info() if item["user_api"] == "blas"}
    return {"process": os.getpid(), "kernel": threads(), "blas": max(blas, default=1)}


def die(marker, task):
    """Kills its process at task 3: once if there is a marker file to remember it by."""
    if task == 3 and not (marker and Path(marker).exists()):
        if marker:
            Path(marker).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return task


def linger(log, task):
    draw({"log": log}, task)
    for _ in range(600):
        check_cancelled()
        time.sleep(0.1)


class Traveller:
    """Logs each process in which it is unpickled."""

    def __init__(self, log):
        self.log = log

    def __setstate__(self, state):
        self.__dict__.update(state)
        draw(state, 0)


def main(options):
    with start(**options.pop("run")) as run:
        if options.pop("linger", False):
            run.map(linger, options.pop("log"), range(4), label="lingering", **options)
        two_steps(run, **options)
