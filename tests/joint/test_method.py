"""The joint method as users meet it, on cells from known networks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import wasabi
from wasabi.inference.joint.emission import is_smooth
from wasabi.model.network import interaction


@pytest.fixture(scope="module")
def cells(twins):
    return twins


@pytest.fixture(scope="module")
def result(cells):
    return wasabi.infer(cells)


def test_regulators_with_the_same_timing_are_told_apart(toys, result):
    assert toys.called(result) == set(toys.network(*toys.twins).edges(data="sign"))


def test_they_are_not_once_the_cells_are_taken_apart(toys, cells):
    random = np.random.default_rng(0)
    shuffled = [
        random.permuted(sample, axis=0) for sample in np.split(cells.values, len(toys.times))
    ]
    found = toys.scores(wasabi.infer(replace(cells, values=np.vstack(shuffled))))
    assert min(found["B", "D"], found["C", "E"]) < 0.5


def test_every_pair_has_a_probability_of_its_own(result):
    assert len(result.edges) == 6 * 5
    assert result.edges.score.between(0, 1, inclusive="right").all()
    assert result.edges.score.is_unique


def test_candidates_differ_and_reproduce_the_cells(toys, result, cells):
    assert len({frozenset(graph.edges(data="relay")) for graph in result.candidates}) == len(
        result.candidates
    )
    assert result.ranking.weight.sum() == pytest.approx(1)
    truth = wasabi.simulate(toys.network(*toys.twins), toys.times, 2000, seed=2).to_frame()
    ours = wasabi.simulate(result.best, toys.times, 2000, seed=3).to_frame()
    errors = [
        (each.groupby("time").mean() - truth.groupby("time").mean()).pow(2).mean(axis=None)
        for each in (ours, cells.to_frame())
    ]
    assert errors[0] < errors[1]  # The fit is nearer to the truth than the cells' own means are.
    assert ours.query("time == 30").B.corr(ours.D) == pytest.approx(
        truth.query("time == 30").B.corr(truth.D), abs=0.12
    )


def test_lifetimes_are_estimated(result):
    assert result.genes.d0.median() == pytest.approx(0.3, rel=0.5)
    assert result.genes.d1[["A", "B", "C"]].median() == pytest.approx(0.08, rel=0.5)


def test_given_rates_are_kept(toys, cells):
    rates = pd.DataFrame({"gene": list("AB"), "d0": 0.3, "d1": [0.08, np.nan]})
    result = wasabi.infer(cells, rates=rates)
    assert result.genes.loc["A", ["d0", "d1"]].tolist() == pytest.approx([0.3, 0.08])
    assert wasabi.evaluate(result, toys.network(*toys.twins)).average_precision == 1


def test_the_unit_of_time_does_not_matter(toys, result, cells):
    minutes = wasabi.infer(replace(cells, times=60 * cells.times))
    assert toys.scores(minutes).to_numpy() == pytest.approx(
        toys.scores(result).to_numpy(), abs=1e-9
    )
    assert (60 * minutes.genes.d0).tolist() == pytest.approx(result.genes.d0.tolist())


def test_order_workers_and_unvarying_genes_change_nothing(toys, result, cells):
    frame = cells.to_frame().sample(frac=1, random_state=0).iloc[:, ::-1].assign(AA=0, Z=7)
    other = wasabi.infer(frame, jobs=1)
    assert toys.scores(other).equals(toys.scores(result))
    assert other.genes.status[["AA", "Z"]].tolist() == ["silent", "constant"]
    simulated = wasabi.simulate(other.best, [30], 2000).to_frame()
    assert (simulated.AA.max(), simulated.Z.mean()) == pytest.approx((0, 7), abs=0.3)


def test_depth_is_not_taken_for_regulation(toys):
    edges = [("stimulus", f"G{n}", 10 if n % 3 else -10) for n in range(14)]
    network = toys.network(*edges, depth_sd=0.5)
    found = toys.called(wasabi.infer(wasabi.simulate(network, toys.times, 100)))
    assert found >= set(network.edges(data="sign"))
    assert len(found) <= len(edges) + 1


def test_continuous_values_with_non_detects(toys):
    network = toys.network(*toys.twins, counted=False)
    result = wasabi.infer(wasabi.simulate(network, toys.times, 150))
    assert wasabi.evaluate(result, network).average_precision == 1
    simulated = wasabi.simulate(result.best, [0], 2000).values
    assert (simulated == 0).mean() == pytest.approx((result.data.values[:150] == 0).mean(), abs=0.1)


def test_smooth_values_are_fitted_as_well_as_noisy_ones(toys):
    network = toys.network(("stimulus", "A", 10), ("A", "B", 10), ("B", "C", -10), counted=False)
    noisy = wasabi.simulate(network, toys.times, 100)
    for _, node in network.nodes(data=True):
        if "kon_max" in node:
            node |= {"burst_size": 1.0, "kon_min": 0.1, "kon_max": 17.5, "noise_sd": 0.0}
    smooth = wasabi.simulate(network, toys.times, 100)
    assert is_smooth(smooth.values.T)
    assert not is_smooth(noisy.values.T)
    called = {("stimulus", "A", "+"), ("A", "B", "+"), ("B", "C", "-")}
    assert toys.called(wasabi.infer(smooth, candidates=1, jobs=1)) == called


def test_a_second_regulator_and_negative_feedback(toys):
    network = toys.network(*toys.twins[:2], ("B", "C", 10), ("C", "A", -9))
    assert toys.called(wasabi.infer(wasabi.simulate(network, toys.times, 200))) == set(
        network.edges(data="sign")
    )


def test_self_activation(toys):
    network = toys.network(*toys.twins[:2])
    network.add_node("C", **network.nodes["B"])
    network.add_edge("stimulus", "C", **interaction(2.5))
    network.add_edge("C", "C", **interaction(7, 50, 4))
    found = toys.scores(wasabi.infer(wasabi.simulate(network, toys.times, 300)))
    assert found["C", "C"] > 0.5 > max(found["A", "A"], found["B", "B"])


def test_a_gene_that_nothing_explains_is_reported(toys, cells):
    course = np.array([2, 2, 2, 60, 2, 2, 70, 3, 60])[cells.time_index]
    erratic = np.random.default_rng(0).negative_binomial(3, 3 / (3 + course))
    result = wasabi.infer(cells.to_frame().assign(X=erratic))
    assert result.genes.status["X"] == "unexplained"
    assert any("X" in note and "no regulator" in note for note in result.notes)
    assert not [edge for edge in toys.called(result) if "X" in edge]


def test_prior_knowledge_binds_every_candidate(toys, cells):
    required = pd.DataFrame({"regulator": ["A"], "target": ["E"], "sign": ["+"]})
    result = wasabi.infer(
        cells, regulators=["A", "C"], required=required, forbidden=[("A", "C")], candidates=10
    )
    assert set(result.edges.regulator) == {"stimulus", "A", "C"}
    assert ("A", "C") not in toys.scores(result)
    assert toys.scores(result)["A", "E"] == 1
    for graph in result.candidates:
        assert graph.edges["A", "E"]["sign"] == "+"
        assert set(graph.edges) <= set(toys.scores(result).index)


def test_a_given_network_is_calibrated_as_it_is(toys, cells, result):
    edges = [edge[:2] for edge in toys.twins]
    (calibrated,) = wasabi.infer(cells, network=edges).candidates
    assert set(calibrated.edges(data="sign")) == set(toys.network(*toys.twins).edges(data="sign"))
    assert calibrated.graph["fit_distance"] < 1.3 * result.best.graph["fit_distance"]


def test_a_required_edge_of_a_silent_gene_is_reported(cells):
    result = wasabi.infer(cells.to_frame()[["time", "A"]].assign(X=0), required=[("X", "A")])
    assert list(result.best.edges) == [("stimulus", "A")]
    assert any("X -> A" in note for note in result.notes)


def test_too_many_required_regulators_are_refused(cells):
    frame = cells.to_frame().assign(**{f"R{n}": cells.values[:, 0] + n for n in range(9)})
    with pytest.raises(wasabi.InputError, match="9 regulators"):
        wasabi.infer(frame, required=[(f"R{n}", "A") for n in range(9)])


@pytest.mark.parametrize(
    ("genes", "times"),
    [
        ("A", [0, 4, 9, 22, 40, 66]),
        ("AB", [0, 30]),
        ("ABD", [4, 9, 15, 22, 30, 40, 52, 66]),
        ("AB", [-10, -5, 0, 4, 15, 40]),
    ],
)
def test_small_and_unusual_designs(toys, genes, times):
    frame = wasabi.simulate(toys.network(*toys.twins), times, 100).to_frame()
    result = wasabi.infer(frame[["time", *genes]])
    assert np.isfinite(result.edges.score).all()
    assert result.best.graph["fit_distance"] < 0.35
    assert result.edges.regulator[:2].tolist().count("stimulus") >= 1


def test_nothing_varies():
    result = wasabi.infer(pd.DataFrame({"time": [0, 0, 5, 5], "A": 0, "B": 3}))
    assert result.edges.empty
    assert any("empty" in note for note in result.notes)
