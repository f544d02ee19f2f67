"""Fixtures for the tests of plots, pages and exports."""

from dataclasses import replace
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import wasabi
from wasabi.inference.result import TimeCourseResult
from wasabi.model.condition import Condition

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


@pytest.fixture(scope="session")
@cache
def screen():
    """The cascade with two knock-out arms, as if inferred perfectly, and one false edge."""
    network = wasabi.examples.cascade()
    network = nx.relabel_nodes(network, {gene: f"G{n}" for n, gene in enumerate("BACEDF", 1)})
    network.graph.update(weight=0.5, fit_distance=0.1)
    conditions = {"control": Condition(), **{g: Condition({g: 0.0}) for g in ("G2", "G6")}}
    samples = [
        wasabi.simulate(network, [0, 24, 96], 200, condition=condition, seed=seed)
        for seed, condition in enumerate(conditions.values(), 1)
    ]
    genes = samples[0].genes
    rows = [(*edge, 0.95) for edge in network.edges(data="sign")]
    rows += [("G6", "G3", "+", 0.7), ("G1", "G3", "+", 0.3)]
    columns = {"d0": 0.2, "d1": 0.05, "class": "regulatory", "status": "regulated"}
    waves = {"gene": genes, "wave": 1, "direction": "+", "promoter_time": [1, 2, 20, 30, 79, 80]}
    labelled = [{"label": label} | each.to_json() for label, each in conditions.items()]
    return TimeCourseResult(
        edges=pd.DataFrame(rows, columns=["regulator", "target", "sign", "score"]),
        candidates=[network, network],
        data=wasabi.TimeCourse(
            np.vstack([each.values for each in samples]),
            genes,
            np.concatenate([each.times for each in samples]),
            arms=np.repeat(list(conditions), 600),
            time_unit="h",
        ),
        genes=pd.DataFrame(columns | {"fit_distance": 0.1}, list(genes)),
        waves=pd.DataFrame(waves | {"protein_time": 90.0}),
        ranking=pd.DataFrame({"weight": [0.5, 0.5], "fit_distance": 0.1}),
        method="joint",
        provenance={"settings": {"conditions": labelled, "known_rates": 0}},
    )
