"""The paper's method, from simulated cells to candidates."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import wasabi
from wasabi import examples
from wasabi.inference.marginal import method
from wasabi.model.network import rate_at

TIMES = (0, 4, 12, 24, 48, 80)


@pytest.fixture(autouse=True, scope="module")
def few_directed_runs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(method, "DIRECTED_RUNS", 2)
        yield


def infer(data, **options):
    return wasabi.infer(data, method="marginal", **{"jobs": 1, "progress": False} | options)


def signed(network):
    return set(network.edges(data="sign"))


def rates_of(network):
    rows = {gene: node for gene, node in network.nodes.items() if node}
    return pd.DataFrame(rows).T[["d0", "d1", "s1"]].rename_axis("gene").reset_index()


def cells_of(genes, times=TIMES):
    return wasabi.simulate(examples.cascade().subgraph(["stimulus", *genes]), times, 300)


@pytest.fixture(scope="module")
def cells():
    return cells_of("ABC")


@pytest.fixture(scope="module")
def found(cells):
    return infer(cells)


@pytest.mark.parametrize("example", ["cascade", "self_activation", "negative_feedback"])
def test_the_true_network_is_among_the_candidates(example):
    truth = getattr(examples, example)()
    result = infer(wasabi.simulate(truth, examples.PAPER_TIMES, seed=1), rates=rates_of(truth))
    assert signed(truth) in map(signed, result.candidates)
    assert wasabi.evaluate(result, truth).average_precision > 0.75
    assert result.best.graph["fit_distance"] < result.best.graph["unregulated_fit_distance"] / 2


def test_the_tables_agree_with_the_candidates(found, cells):
    assert found.ranking["fit_distance"].is_monotonic_increasing
    assert found.ranking["weight"].sum() == pytest.approx(1)
    assert len(set(map(frozenset, map(signed, found.candidates)))) == len(found.candidates)
    assert found.edges["score"].is_monotonic_decreasing
    assert found.edges["score"].between(0, 1, "right").all()
    for edge in found.edges.itertuples():
        assert found.consensus.loc[edge.regulator, edge.target] == pytest.approx(edge.consensus)
    assert found.genes["class"].tolist() == ["early", "early", "regulatory"]
    assert any("half-life was taken" in note for note in found.notes)
    simulated = wasabi.simulate(found.best, TIMES, 1000, seed=5)
    means, again = (data.to_frame().groupby("time").mean() for data in (cells, simulated))
    assert ((means - again).abs().max() < 0.3 * means.max()).all()


def test_the_unit_of_time_changes_nothing(found, cells):
    in_days = infer(replace(cells, times=cells.times / 24))
    pd.testing.assert_frame_equal(in_days.edges, found.edges)
    pd.testing.assert_frame_equal(in_days.ranking, found.ranking)
    assert in_days.genes["d0"].to_numpy() == pytest.approx(24 * found.genes["d0"])
    assert 24 * in_days.waves["protein_time"].to_numpy() == pytest.approx(found.waves.protein_time)


def test_silent_genes_and_the_order_of_the_table_change_no_edge(found, cells):
    frame = cells.to_frame().assign(AA=0, BB=7).sample(frac=1, random_state=0).iloc[:, ::-1]
    result = infer(frame)
    pd.testing.assert_frame_equal(result.edges, found.edges)
    assert result.genes.loc[["AA", "BB"], "status"].tolist() == ["silent", "constant"]


def test_a_saved_run_loads_and_simulates(found, cells, tmp_path):
    infer(cells, out=tmp_path / "run", jobs=2)
    loaded = wasabi.load(tmp_path / "run")
    pd.testing.assert_frame_equal(loaded.edges, found.edges)
    assert nx.utils.graphs_equal(loaded.best, found.best)
    with pytest.raises(wasabi.InputError):
        infer(cells, out=tmp_path / "run", doubling_time=20)


@pytest.mark.parametrize(
    ("genes", "times"),
    [("A", TIMES), ("AB", (0, 24)), ("AB", (2, 4, 8, 24)), ("AB", (-9, 0, 4, 24))],
)
def test_small_and_odd_designs(genes, times):
    result = infer(cells_of(genes, times))
    assert signed(result.best) >= signed(examples.cascade().subgraph(["stimulus", *genes]))
    assert result.best.graph["fit_distance"] < 0.3


def test_unchanging_cells_give_an_empty_network_that_says_why():
    result = infer(wasabi.simulate(examples.tree(2), TIMES, 200, stimulus={}))
    assert result.edges.empty
    assert any("network is empty" in note for note in result.notes)


def test_one_outlier_loses_no_edge(cells):
    values = cells.values.copy()
    values[0, 0] = 1e7
    assert ("stimulus", "A", "+") in signed(infer(replace(cells, values=values)).best)


def test_foreign_cells_are_kept_out_of_the_edges_and_simulated():
    data = wasabi.simulate(examples.tree(12, 1), TIMES, 150)
    random = np.random.default_rng(0)
    foreign = random.random(len(data.times)) < 0.08
    level = data.values.max(axis=0) * (np.arange(12) % 2)
    values = np.where(foreign[:, None], random.poisson(level, data.values.shape), data.values)
    result = infer(replace(data, values=values), candidates=1)
    assert ((result.cells.loc[list(data.cells), "population"] != "main") == foreign).mean() > 0.99
    clean = infer(data.subset(~foreign), candidates=1)
    assert result.best.graph["fit_distance"] < 1.1 * clean.best.graph["fit_distance"]
    assert "populations" not in clean.best.graph
    (others,) = result.best.graph["populations"]
    assert np.mean(others["share"]["values"]) == pytest.approx(0.08, abs=0.02)


def test_continuous_values(cells):
    noisy = cells.values * np.random.default_rng(0).lognormal(3, 0.5, cells.values.shape)
    result = infer(replace(cells, values=noisy, counted=False))
    assert {("stimulus", "A", "+"), ("stimulus", "B", "-")} <= signed(result.best)
    assert not wasabi.simulate(result.best, [0], 10).counted


def test_deeper_samples_are_not_taken_for_a_response():
    data = cells_of("A")
    depth = np.where(data.times > 10, 3.0, 1.0)
    random = np.random.default_rng(0)
    steady = random.poisson(random.gamma(1.0, 10 * depth))
    values = np.column_stack([random.poisson(data.values[:, 0] * depth), steady]).astype(float)
    result = infer(replace(data, values=values, genes=("A", "steady"), depth=1000 * depth))
    assert result.genes["status"].tolist() == ["regulated", "flat"]
    assert result.best.graph["fit_distance"] < 0.2


def test_varying_rates_reach_the_candidates(cells):
    chase = np.array([0, 2, 4.0])
    decay = pd.concat(
        pd.DataFrame({"gene": "A", "time": time, "chase": chase, "value": np.exp(-rate * chase)})
        for time, rate in ((0, 0.22), (48, 0.26))
    )
    proteins = pd.DataFrame({"gene": "B", "time": TIMES, "value": 900.0})
    result = infer(cells, decay=decay, proteins=proteins)
    assert rate_at(result.best.nodes["A"]["d0"], [0, 48]) == pytest.approx([0.22, 0.26])
    assert "B" not in set(result.edges["regulator"]), "a constant protein cannot cause a wave"


def test_directed_mode_calibrates_the_given_edges_and_finds_their_signs():
    truth = examples.negative_feedback()
    data = wasabi.simulate(truth, examples.PAPER_TIMES, 300)
    result = infer(data, network=list(truth.edges), rates=rates_of(truth))
    assert signed(result.best) == signed(truth)
    assert all(set(candidate.edges) == set(truth.edges) for candidate in result.candidates)
    assert result.edges["score"].to_numpy() == pytest.approx(1)


def test_a_wrong_network_fails_the_true_ones_threshold(cells):
    right = [("stimulus", "A"), ("stimulus", "B"), ("A", "C")]
    threshold = infer(cells, network=right).best.graph["acceptance_threshold"]
    wrong = infer(cells, network=[("stimulus", "C"), ("C", "A"), ("C", "B")])
    assert wrong.best.graph["fit_distance"] > 1.5 * threshold


def test_every_candidate_obeys_the_prior(cells):
    result = infer(cells, required=[("C", "A", "-")], forbidden=[("A", "C")])
    for candidate in result.candidates:
        assert {("stimulus", "A", "+"), ("C", "A", "-")} <= signed(candidate)
        assert not candidate.has_edge("A", "C")
    assert set(infer(cells, regulators=["B"]).edges["regulator"]) == {"stimulus", "B"}


def test_an_edge_prior_that_the_cells_bear_out_raises_its_edges():
    truth = examples.cascade()
    listed = [edge for edge in truth.edges if "stimulus" not in edge]
    data = wasabi.simulate(truth, TIMES, 300)
    result = infer(data, edge_prior=listed, candidates=1)
    gain = result.edges.set_index(["regulator", "target"])["prior_gain"]
    assert gain.reindex(listed).mean() > 0.02
    assert gain.drop(listed, errors="ignore").mean() < 0
    assert any("edge prior lists 4 edges" in note for note in result.notes)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "best"},
        {"candidates": 0},
        {"candidates": 2.5},
        {"seed": -1},
        {"chains": 65},
        {"method": "marginal", "chains": 2},
        {"method": "marginal", "rates": pd.DataFrame({"gene": ["A"], "d0": [3600.0]})},
    ],
)
def test_bad_settings_are_refused_and_leave_nothing(cells, options, tmp_path):
    with pytest.raises(wasabi.InputError):
        wasabi.infer(cells, out=tmp_path / "run", **options)
    assert not list(tmp_path.glob("run/*"))
