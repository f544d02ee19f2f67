"""The joint method as users meet it, on cells from known networks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import wasabi
from wasabi.model.network import interaction, new_network

TIMES = [0, 4, 9, 15, 22, 30, 40, 52, 66]


def network_of(*edges, **graph):
    """Genes of equal kinetics, each off until its regulator says otherwise."""
    network = new_network(burn_in=40.0, **graph)
    for regulator, gene, theta in edges:
        if gene not in network:
            network.add_node(
                gene, d0=0.3, d1=0.08, s1=0.08, burst_size=25.0, kon_min=0.004, kon_max=0.7,
                beta_on=0.005 if theta > 0 else 100.0, noise_sd=0.4, detection_limit=1.0,
            )  # fmt: skip
        network.add_edge(
            regulator,
            gene,
            **interaction(theta, None if regulator == "stimulus" else 90 if theta > 0 else 10, 4),
        )
    return network


# B and C have the same timing, and so have their targets: only single cells tell them apart.
TWINS = [("stimulus", "A", 10), ("A", "B", 10), ("A", "C", 10), ("B", "D", 10), ("C", "E", -10)]


@pytest.fixture(scope="module")
def cells():
    return wasabi.simulate(network_of(*TWINS), TIMES, 120, seed=1)


@pytest.fixture(scope="module")
def result(cells):
    return wasabi.infer(cells)


def called(result):
    edges = result.edges.query("score > 0.5 and regulator != target")
    return set(zip(edges.regulator, edges.target, edges.sign, strict=True))


def scores(result):
    return result.edges.set_index(["regulator", "target"]).score.sort_index()


def test_regulators_with_the_same_timing_are_told_apart(result):
    assert called(result) == set(network_of(*TWINS).edges(data="sign"))


def test_they_are_not_once_the_cells_are_taken_apart(cells):
    random = np.random.default_rng(0)
    shuffled = [random.permuted(sample, axis=0) for sample in np.split(cells.values, len(TIMES))]
    found = scores(wasabi.infer(replace(cells, values=np.vstack(shuffled))))
    assert min(found["B", "D"], found["C", "E"]) < 0.5


def test_every_pair_has_a_probability_of_its_own(result):
    assert len(result.edges) == 6 * 5
    assert result.edges.score.between(0, 1, inclusive="right").all()
    assert result.edges.score.is_unique


def test_candidates_differ_and_reproduce_the_cells(result, cells):
    assert len({frozenset(graph.edges) for graph in result.candidates}) == len(result.candidates)
    assert result.ranking.weight.sum() == pytest.approx(1)
    assert result.ranking.weight.idxmax() == 0
    truth = wasabi.simulate(network_of(*TWINS), TIMES, 2000, seed=2).to_frame()
    ours = wasabi.simulate(result.best, TIMES, 2000, seed=3).to_frame()
    assert (ours.groupby("time").mean() - truth.groupby("time").mean()).abs().max(axis=None) < 10
    assert ours.query("time == 30").B.corr(ours.D) == pytest.approx(
        truth.query("time == 30").B.corr(truth.D), abs=0.12
    )


def test_lifetimes_are_estimated(result):
    assert result.genes.d0.median() == pytest.approx(0.3, rel=0.5)
    assert result.genes.d1[["A", "B", "C"]].median() == pytest.approx(0.08, rel=0.5)


def test_given_rates_are_kept(cells):
    rates = pd.DataFrame({"gene": list("AB"), "d0": 0.3, "d1": [0.08, np.nan]})
    result = wasabi.infer(cells, rates=rates)
    assert result.genes.loc["A", ["d0", "d1"]].tolist() == pytest.approx([0.3, 0.08])
    assert wasabi.evaluate(result, network_of(*TWINS)).average_precision == 1


def test_the_unit_of_time_does_not_matter(result, cells):
    minutes = wasabi.infer(replace(cells, times=60 * cells.times))
    assert scores(minutes).to_numpy() == pytest.approx(scores(result).to_numpy(), abs=1e-9)
    assert (60 * minutes.genes.d0).tolist() == pytest.approx(result.genes.d0.tolist())


def test_order_workers_and_unvarying_genes_change_nothing(result, cells):
    frame = cells.to_frame().sample(frac=1, random_state=0).iloc[:, ::-1].assign(AA=0, Z=7)
    other = wasabi.infer(frame, jobs=1)
    assert scores(other).equals(scores(result))
    assert other.genes.status[["AA", "Z"]].tolist() == ["silent", "constant"]
    simulated = wasabi.simulate(other.best, [30], 2000).to_frame()
    assert (simulated.AA.max(), simulated.Z.mean()) == pytest.approx((0, 7), abs=0.3)


def test_depth_is_not_taken_for_regulation():
    edges = [("stimulus", f"G{n}", 10 if n % 3 else -10) for n in range(14)]
    network = network_of(*edges, depth_sd=0.5)
    found = called(wasabi.infer(wasabi.simulate(network, TIMES, 100)))
    assert found >= set(network.edges(data="sign"))
    assert len(found) <= len(edges) + 1


def test_continuous_values_with_non_detects():
    network = network_of(*TWINS, counted=False)
    result = wasabi.infer(wasabi.simulate(network, TIMES, 150))
    assert wasabi.evaluate(result, network).average_precision == 1
    simulated = wasabi.simulate(result.best, [0], 2000).values
    assert (simulated == 0).mean() == pytest.approx((result.data.values[:150] == 0).mean(), abs=0.1)


def test_a_second_regulator_and_negative_feedback():
    network = network_of(*TWINS[:2], ("B", "C", 10), ("C", "A", -9))
    assert called(wasabi.infer(wasabi.simulate(network, TIMES, 200))) == set(
        network.edges(data="sign")
    )


def test_self_activation():
    network = network_of(*TWINS[:2])
    network.add_node("C", **network.nodes["B"])
    network.add_edge("stimulus", "C", **interaction(2.5))
    network.add_edge("C", "C", **interaction(7, 50, 4))
    found = scores(wasabi.infer(wasabi.simulate(network, TIMES, 300)))
    assert found["C", "C"] > 0.5 > max(found["A", "A"], found["B", "B"])


def test_a_gene_that_nothing_explains_is_reported(cells):
    course = np.array([2, 2, 2, 60, 2, 2, 70, 3, 60])[cells.time_index]
    erratic = np.random.default_rng(0).negative_binomial(3, 3 / (3 + course))
    result = wasabi.infer(cells.to_frame().assign(X=erratic))
    assert result.genes.status["X"] == "unexplained"
    assert any("X" in note and "no regulator" in note for note in result.notes)
    assert not [edge for edge in called(result) if "X" in edge]


def test_prior_knowledge_binds_every_candidate(cells):
    required = pd.DataFrame({"regulator": ["A"], "target": ["E"], "sign": ["+"]})
    result = wasabi.infer(
        cells, regulators=["A", "C"], required=required, forbidden=[("A", "C")], candidates=10
    )
    assert set(result.edges.regulator) == {"stimulus", "A", "C"}
    assert ("A", "C") not in scores(result)
    assert scores(result)["A", "E"] == 1
    for graph in result.candidates:
        assert graph.edges["A", "E"]["sign"] == "+"
        assert set(graph.edges) <= set(scores(result).index)


def test_a_given_network_is_calibrated_as_it_is(cells, result):
    edges = [edge[:2] for edge in TWINS]
    (calibrated,) = wasabi.infer(cells, network=edges).candidates
    assert set(calibrated.edges(data="sign")) == set(network_of(*TWINS).edges(data="sign"))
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
    [("A", TIMES), ("AB", [0, 30]), ("ABD", TIMES[1:]), ("AB", [-10, -5, 0, 4, 15, 40])],
)
def test_small_and_unusual_designs(genes, times):
    frame = wasabi.simulate(network_of(*TWINS), times, 100).to_frame()
    result = wasabi.infer(frame[["time", *genes]])
    assert np.isfinite(result.edges.score).all()
    assert result.best.graph["fit_distance"] < 0.35
    assert result.edges.regulator[:2].tolist().count("stimulus") >= 1


def test_nothing_varies():
    result = wasabi.infer(pd.DataFrame({"time": [0, 0, 5, 5], "A": 0, "B": 3}))
    assert result.edges.empty
    assert any("empty" in note for note in result.notes)
