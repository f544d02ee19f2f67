"""Fixtures for the tests of plots, pages and exports."""

from dataclasses import replace
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import wasabi
from wasabi.inference.result import TimeCourseResult

AWKWARD = ["<script>alert(1)</script>", "=1+1", "$x_$", "a\"b'c --> &amp;", "基因-1", "pi"]


@pytest.fixture(scope="session")
def awkward():
    return AWKWARD


@pytest.fixture(scope="session")
@cache
def course():
    """The paper's cascade under awkward names, with a silent gene and one that only fluctuates."""
    table = wasabi.simulate(wasabi.examples.cascade(), [0, 4, 8, 24, 48, 96], 100).to_frame()
    table.columns = ["time", *AWKWARD]
    table["mute"], table["steady"] = 0, np.tile(np.arange(100) % 9, 6)
    return wasabi.infer(table, method="marginal", candidates=5, jobs=1, progress=False)


@pytest.fixture(scope="session")
@cache
def snapshot():
    """The toggle switches under awkward names, with a constant gene."""
    examples = wasabi.snapshot.examples
    table = examples.sample(examples.toggle_switches(), 200)[0].to_frame()
    table.columns = AWKWARD
    options = {"duration": 24, "method": "genes", "max_inputs": 1, "jobs": 1, "progress": False}
    return wasabi.infer_snapshot(table.assign(steady=5.0), root="cell0", **options)


@pytest.fixture(scope="session", params=["course", "snapshot"])
def result(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def large():
    """Makes a result of any size without inference: a known tree, and edges at random."""

    def make(size):
        random, tree = np.random.default_rng(0), wasabi.examples.tree(size)
        tree.graph.update(weight=1.0, fit_distance=0.2)
        data = wasabi.simulate(tree, [0, 8, 24, 72], 20)
        depth = nx.single_source_shortest_path_length(tree, "stimulus")
        rows = [(*edge, random.uniform(0.6, 1)) for edge in tree.edges(data="sign")]
        others = random.choice(data.genes, (5 * size, 2)).tolist()
        rows += [(a, b, random.choice(["+", "-"]), random.random() ** 12) for a, b in others]
        edges = pd.DataFrame(rows, columns=["regulator", "target", "sign", "score"])
        edges = edges.drop_duplicates(["regulator", "target"])
        when = np.array([12 * (depth[gene] - random.random()) for gene in data.genes])
        genes = {"d0": 0.2, "d1": 0.05, "class": "regulatory", "status": "regulated"}
        waves = {"gene": data.genes, "wave": 1, "direction": "+", "promoter_time": when}
        return TimeCourseResult(
            edges=edges.sort_values("score", ascending=False, ignore_index=True),
            candidates=[tree],
            data=replace(data, sources={"<b>cells</b>.csv": "0"}),
            genes=pd.DataFrame(genes | {"fit_distance": random.random(size)}, list(data.genes)),
            waves=pd.DataFrame(waves | {"protein_time": when + 10}),
            ranking=pd.DataFrame({"weight": [1.0], "fit_distance": [0.2]}),
            method="joint",
        )

    return make
