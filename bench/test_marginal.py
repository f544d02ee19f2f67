"""The speed of the marginal method, of finding waves and of building an example."""

import os

import pytest

import wasabi
from bench import paper, paper_data
from wasabi import examples
from wasabi.waves import find_waves


def test_papers_scale(benchmark):
    truth = examples.tree(49)
    cells = wasabi.simulate(truth, examples.PAPER_TIMES, 500)
    settings = {"method": "marginal", "candidates": 400, "rates": paper.known_rates(truth)}
    result = benchmark.pedantic(wasabi.infer, (cells,), settings | {"progress": False})
    assert len(result.candidates) == 400


@pytest.mark.skipif(not os.environ.get("WASABI_DATA"), reason="set WASABI_DATA to the public data")
def test_semrau(benchmark):
    best = benchmark.pedantic(paper_data.infer, ("semrau2017",), {"candidates": 400}).best.graph
    assert best["fit_distance"] < best["unregulated_fit_distance"]


def test_waves_of_1000_genes(benchmark):
    cells = wasabi.simulate(examples.tree(1000), examples.PAPER_TIMES, 500)
    waves = benchmark(find_waves, cells, [0.2] * 1000, [0.06] * 1000)
    assert (waves.classes != "flat").mean() > 0.9


def test_tree_of_1000_genes(benchmark):
    assert len(benchmark(examples.tree, 1000)) == 1001
