"""The time to predict, suggest and re-weigh, with candidates that share little."""

import subprocess
import sys
from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import wasabi
from wasabi.inference.result import TimeCourseResult
from wasabi.model.network import genes_of

TIMES = wasabi.examples.PAPER_TIMES


def uncertain_result(genes, candidates):
    """Each candidate gives a fifth of a tree's genes another regulator from the level above."""
    tree, random = wasabi.examples.tree(genes), np.random.default_rng(0)
    nx.set_node_attributes(tree, 0.1, "fit_distance")
    levels = list(nx.bfs_layers(tree, "stimulus"))[1:]
    networks = [tree.copy() for _ in range(candidates)]
    for network in networks:
        network.graph["weight"] = 1 / candidates
        for above, level in pairwise(levels):
            for gene in random.choice(level, len(level) // 5, replace=False).tolist():
                ((regulator, edge),) = network.pred[gene].items()
                network.remove_edge(regulator, gene)
                network.add_edge(above[random.integers(len(above))], gene, **edge)
    pairs = pd.DataFrame(
        [(*pair, sign) for network in networks for *pair, sign in network.edges(data="sign")],
        columns=["regulator", "target", "sign"],
    )
    return TimeCourseResult(
        edges=(pairs.value_counts() / candidates).rename("score").reset_index(),
        candidates=networks,
        data=wasabi.read(wasabi.simulate(tree, TIMES, 100)),
        genes=pd.DataFrame(index=pd.Index(genes_of(tree), name="gene")),
        waves=pd.DataFrame(),
        ranking=pd.DataFrame({"weight": [1 / candidates] * candidates}),
        method="marginal",
    )


@pytest.fixture(scope="module", params=[(50, 400), (1000, 20)], ids="{0[0]}x{0[1]}".format)
def result(request):
    return uncertain_result(*request.param)


@pytest.fixture(scope="module")
def hub(result):
    return max(genes_of(result.best), key=lambda gene: len(nx.descendants(result.best, gene)))


def test_knockout(benchmark, result, hub):
    benchmark.pedantic(wasabi.predict, (result,), {"knockout": hub}, rounds=2)


def test_withdrawal(benchmark, result):
    benchmark.pedantic(wasabi.predict, (result,), {"stimulus": {0: 1, 24: 0}}, rounds=2)


def test_knockout_from_the_command_line(benchmark, result, hub, tmp_path):
    result.save(tmp_path)
    command = [sys.executable, "-m", "wasabi", "predict", tmp_path, "--knockout", hub]
    command += ["--out", tmp_path / "effects.csv", "--overwrite", "--quiet"]
    benchmark.pedantic(subprocess.run, (command,), {"check": True}, rounds=2)


def test_suggest(benchmark, result):
    benchmark.pedantic(wasabi.suggest, (result,), rounds=1)


def test_reweigh(benchmark, result, hub):
    cells = wasabi.predict(result.best, knockout=hub, times=TIMES, cells=100).cells
    benchmark.pedantic(wasabi.reweigh, (result, cells), {"knockout": hub}, rounds=1)
