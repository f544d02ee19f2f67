"""A result kind and a small method for testing runs."""

import signal
from dataclasses import dataclass

import networkx as nx
import pandas as pd
from toy_tasks import draw, linger

from wasabi.parallel.run import Run
from wasabi.results.folder import Folder
from wasabi.results.result import Result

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


def two_steps(run, tasks=20, seconds=0.0, threads=False, **shared):
    """The second step's tasks depend on the first step's results, as in a real search."""
    options = {"seconds": seconds, "threads": threads}
    first = run.map(draw, shared, range(tasks), label="first", **options)
    seeds = [int(1e6 * item["draws"][0]) + tasks for item in first]
    second = run.map(draw, shared, seeds, label="second", **options)
    return run.finish(toy_result(extra=first + second))


def main(options):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits "ignore".
    with start(**options.pop("run")) as run:
        if options.pop("linger", False):
            run.map(linger, options.pop("log"), range(4), label="lingering", **options)
        two_steps(run, **options)
