"""The data sets of the snapshot benchmarks, found through WASABI_DATA."""

import copy
import importlib.util
from functools import cache
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd

from bench.public import data_folder

CELLS = {"ffl-or": 300, "ffl-and": 300, "toggle": 400}
BEELINE = ("dyn-LI", "dyn-LL", "dyn-BF", "dyn-BFC", "dyn-TF", "HSC", "mCAD")


class Simulated(NamedTuple):
    """Cells with their true times, and the models that made them."""

    frame: pd.DataFrame
    times: pd.Series
    models: dict
    duration: float

    @property
    def root(self):
        return self.times.idxmin()


@cache
def simulator():
    """A simulator that shares no code with the package; it lies beside the data."""
    path = data_folder().parent / "tools" / "make_snapshots.py"
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def simulated(kind, seed, cells=None, vary=0.0, **noise):
    """One of the paper's networks. `vary` is the spread of a random factor on each parameter."""
    models, duration = copy.deepcopy(simulator().network(kind))
    genes = list(models)
    for position, model in enumerate(models.values()):
        # The two genes of a switch get the same factors, so that both fates stay within reach.
        rng = np.random.default_rng([seed, position // 2 if kind == "toggle" else position])
        speed = np.exp(rng.uniform(-vary, vary))
        model["lambda"] *= speed
        model["alpha"] *= speed * np.exp(rng.uniform(-vary, vary) / 3)
        for edge in model["inputs"]:
            edge["kappa"] *= np.exp(rng.uniform(-vary, vary) / 3)
            edge["h"] *= np.exp(rng.uniform(-vary, vary))
    with mock.patch.object(simulator(), "network", lambda _: (models, duration)):
        values, times, _ = simulator().simulate(kind, seed, cells or CELLS[kind], **noise)
    names = [f"cell{i:04d}" for i in range(len(times))]
    frame = pd.DataFrame(values.round(3), index=names, columns=genes)
    return Simulated(frame, pd.Series(times, names), models, duration)


def beeline(network, run):
    """The expression file, its earliest cell, and the true edges."""
    folder = data_folder() / "beeline" / network / str(run)
    path = folder / "ExpressionData.csv"
    cells = pd.read_csv(path, index_col=0, nrows=0).columns
    # A cell's name holds its time, which serves here to pick the root and for nothing else.
    root = min(cells, key=lambda name: float(".".join(name.split("_")[1:])))
    truth = pd.read_csv(folder / "refNetwork.csv")
    return path, root, set(zip(truth["Gene1"], truth["Gene2"], strict=True))
