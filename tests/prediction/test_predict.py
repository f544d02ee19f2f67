import copy
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy import stats
from scipy.integrate import solve_ivp

import wasabi
from wasabi import InputError, predict
from wasabi.data.units import Units
from wasabi.snapshot import examples

TIMES = [0, 6, 12, 24, 48]
FULL = 10 * 2.0 / 0.5  # the mean mRNA of a fully active gene
SILENT = 10 * (0.02 + 2.0 * 0.005) / 1.005 / 0.5


def means(prediction, column="perturbed"):
    return prediction.effects.pivot(index="gene", columns="time", values=column)


@pytest.fixture(scope="module")
def chain(build):
    return build({"A": "stimulus", "B": "A", "C": "B", "D": "stimulus"})


def test_a_knocked_out_gene_decays_from_the_start_and_takes_only_its_descendants(chain):
    prediction = predict(chain, knockout="b", start=40, times=[30, 40, 42, 44, 120], cells=4000)
    perturbed, effect = means(prediction), means(prediction, "effect")
    assert not effect[[30, 40]].any(axis=None) and not effect.loc[["A", "D"]].any(axis=None)
    decayed = perturbed.loc["B", 40] * np.exp(-0.5 * np.array([2, 4]))
    np.testing.assert_allclose(perturbed.loc["B", [42, 44]], decayed, rtol=0.03)
    assert perturbed.loc["C", 40] > 0.7 * FULL
    assert perturbed.loc["C", 120] == pytest.approx(SILENT, rel=0.25)


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({}, FULL),
        ({"knockdown": "D"}, 0.2 * FULL),
        ({"knockdown": {"D": 0.5}}, 0.5 * FULL),
        ({"overexpress": {"D": 3}, "stimulus": {}}, 3 * FULL),
        ({"scale": {"d0:D": 20}}, FULL / 20),
        ({"set_to": {"burst_size:D": 30}}, 3 * FULL),
        ({"remove_edge": ("stimulus", "D")}, SILENT),
        ({"stimulus": {0: 1, 20: 0}}, SILENT),
        ({"stimulus": 0.5}, 40 * (0.01 + 0.45) / 1.45),
    ],
)
def test_levels_settle_where_the_closed_form_says(chain, keywords, expected):
    found = means(predict(chain, times=[60], cells=20_000, **keywords)).loc["D", 60]
    assert found == pytest.approx(expected, rel=0.08)


def test_a_two_state_gene_is_overexpressed_and_stays_stable_at_a_fast_rate():
    network = wasabi.examples.cascade()
    node = network.nodes["A"]
    full = 600 * node["kon_max"] / (node["kon_max"] + node["koff_min"])
    raised = predict(network, overexpress="A", times=[60])
    assert means(raised).loc["A", 60] == pytest.approx(2 * full, rel=0.02)
    faster = predict(network, scale={"d0:A": 30}, times=[60], cells=2000)
    assert means(faster).loc["A", 60] * 30 == pytest.approx(
        means(faster, "baseline").loc["A", 60], rel=0.1
    )


def test_drift_stops_with_the_stimulus(chain):
    network = chain.copy()
    network.remove_edge("stimulus", "D")
    network.nodes["D"]["drift"] = {"times": [0, 10], "values": [0, 9]}
    prediction = predict(network, stimulus={}, times=[40])
    assert means(prediction).loc["D", 40] < 2 * SILENT < means(prediction, "baseline").loc["D", 40]


def test_an_established_line_has_settled_before_time_zero(chain):
    network = chain.copy()
    network.graph["burn_in"] = 1.0
    network.nodes["A"]["beta_on"] = 1000.0
    nx.set_node_attributes(network, FULL, "mrna_start")
    nx.set_node_attributes(network, FULL, "protein_start")
    assert not means(predict(network, knockout="A", times=[0]), "effect").any(axis=None)
    settled = means(predict(network, knockout="A", start="before", times=[0]))[0]
    assert settled["A"] == 0 and settled["C"] < 0.15 * FULL and settled["D"] > 0.5 * FULL


def test_sharing_work_between_candidates_changes_nothing(build):
    shared = {"A": "stimulus", "B": "stimulus", "D": "C", "E": "D"}
    networks = [build(shared | {"C": name}, weight) for name, weight in (("A", 3), ("B", 1))]
    networks.append(build(shared | {"C": "A"}, 4))
    networks[2].add_edge("E", "A", theta=-9.0, sign="-", threshold=30.0, gamma=4.0)
    together = predict(networks, knockout="A", start=10, times=TIMES)
    for column in ("baseline", "perturbed"):
        alone = [means(predict(n, knockout="A", start=10, times=TIMES), column) for n in networks]
        np.testing.assert_allclose(means(together, column), np.average(alone, 0, [3, 1, 4]))
    np.testing.assert_allclose(means(together, "perturbed_low"), np.min(alone, axis=0))
    np.testing.assert_allclose(means(together, "perturbed_high"), np.max(alone, axis=0))


def test_the_genes_of_a_loop_follow_the_whole_simulation():
    network = wasabi.examples.negative_feedback()
    changed = network.copy()
    changed.nodes["C"]["s0"] = 0.0
    prediction = predict(network, knockout="C", start=10, times=[24, 72], cells=4000)
    for column, changes in (("baseline", None), ("perturbed", {10: changed})):
        cells = wasabi.simulate(network, [24, 72], 4000, changes=changes, seed=1).to_frame()
        expected = cells.groupby("time").mean().T
        np.testing.assert_allclose(means(prediction, column), expected, rtol=0.1, atol=2)


def test_many_candidates_are_taken_by_weight(rivals):
    many = [copy.deepcopy(rivals[number >= 100]) for number in range(400)]
    for number, network in enumerate(many):
        network.graph["weight"] = 0.6 / 100 if number < 100 else 0.4 / 300
    few, thinned = (predict(each, knockout="A", times=[48]) for each in (rivals, many))
    np.testing.assert_allclose(means(thinned), means(few))
    assert "of the 400 candidates" in thinned.notes[0]


def test_the_seed_alone_decides_and_the_network_is_left_alone(chain):
    before = copy.deepcopy(chain)
    shuffled = nx.DiGraph(**chain.graph)
    shuffled.add_nodes_from(reversed(list(chain.nodes(data=True))))
    shuffled.add_edges_from(chain.edges(data=True))
    first, second, other = (
        predict(network, knockout="A", scale={"theta:B->C": 2}, times=TIMES, seed=seed)
        for network, seed in ((chain, 0), (shuffled, 0), (chain, 1))
    )
    assert first.effects.equals(second.effects) and not first.effects.equals(other.effects)
    np.testing.assert_array_equal(first.cells.values, second.cells.values)
    assert nx.utils.graphs_equal(chain, before)


def test_cells_are_a_mixture_of_the_candidates_and_agree_with_the_table(undecided):
    prediction = predict(undecided, knockout="A", cells=2000)
    for cells, column in ((prediction.cells, "perturbed"), (prediction.baseline_cells, "baseline")):
        found = cells.to_frame().groupby("time").mean().T
        np.testing.assert_allclose(found, means(prediction, column), atol=0.06 * FULL)
    adata = prediction.to_anndata()
    assert adata.shape == (2000 * len(TIMES), 4) and "knock-out of A" in adata.uns["perturbation"]
    assert (adata[adata.obs["time"] == 48, "C"].X < 5).mean() == pytest.approx(0.4, abs=0.04)


def test_means_are_in_the_units_of_the_data(undecided):
    in_ct = replace(undecided, data=replace(undecided.data, units=Units("ct", 30.0)))
    prediction = predict(in_ct, knockout="A", times=[48], cells=2000)
    cycles = 30 - np.log2(np.maximum(prediction.baseline_cells.values, 1))
    np.testing.assert_allclose(means(prediction, "baseline")[48], cycles.mean(axis=0), atol=0.1)
    assert means(prediction).loc["A", 48] == pytest.approx(30)


def test_a_silenced_gene_stays_within_the_range_of_a_logarithm(undecided, loop):
    for result, gene in ((undecided, "A"), (loop, "Y")):
        logged = replace(result, data=replace(result.data, units=Units("log2")))
        found = means(predict(logged, knockout=gene, start="before"))
        lowest, highest = np.log2(np.quantile(result.data.values[result.data.values > 0], [0, 1]))
        np.testing.assert_allclose(found.loc[gene], lowest)
        assert highest - 3 < found.max(axis=None) < highest + 0.5


def test_a_notebook_shows_names_as_text(chain):
    network = nx.relabel_nodes(chain, {"A": "<script>"})
    page = predict(network, knockout="<script>", times=[24])._repr_html_()
    assert "<table" in page and "&lt;script&gt;" in page and "<script>" not in page


def true_loop(times, *, since=0.0, alpha_y=30.0, decay=0.25, kappa_x=400.0, y_acts=True):
    def rates(time, state):
        x, y, z = np.maximum(state, 0)
        a, d, k, acts = (alpha_y, decay, kappa_x, y_acts) if time >= since else (30, 0.25, 400, 1)
        gate = 1 - 1 / (1 + (x / k) ** 20) + 1 / (1 + (acts * y / 200) ** 10)
        return 80 - 0.1 * x, a * x**4 / (x**4 + 500**4) - 0.05 * y, 100 * gate - d * z

    return solve_ivp(rates, (0, 30), [0, 0, 0], t_eval=times, rtol=1e-7, max_step=0.05).y


@pytest.mark.parametrize(
    ("keywords", "truth"),
    [
        ({"knockout": "Y", "start": 14}, {"alpha_y": 0, "since": 14}),
        ({"knockdown": {"Y": 0.5}}, {"alpha_y": 15}),
        ({"remove_edge": "Y-|Z"}, {"y_acts": False}),
        ({"scale": {"lambda:Z": 3}, "set_to": {"kappa:X->Z": 40}}, {"decay": 0.75, "kappa_x": 40}),
    ],
)
def test_a_snapshot_network_follows_scipy(keywords, truth):
    prediction = predict(examples.feed_forward_loop("OR"), **keywords)
    found = means(prediction)
    np.testing.assert_allclose(found, true_loop(found.columns, **truth), atol=2)
    np.testing.assert_allclose(means(prediction, "baseline"), true_loop(found.columns), atol=2)


def test_a_snapshot_gene_can_be_overexpressed_from_the_first_moment():
    network = examples.feed_forward_loop("OR")
    found = means(predict(network, overexpress={"Y": 1.5}, start="before", times=[0, 30]))
    np.testing.assert_allclose(found.loc["Y"], 1.5 * 30 / 0.05)


def test_branches_count_by_their_weight():
    network = examples.feed_forward_loop("OR")
    network.graph.update(branches=["low", "high"], branch_weights=[0.25, 0.75])
    nx.set_node_attributes(network, {"X": [1, 2], "Y": [1, 1], "Z": [1, 1]}, "bias")
    prediction = predict(network, knockout="Y", times=[100], cells=2000)
    assert means(prediction).loc["X", 100] == pytest.approx(800 * 1.75, rel=1e-3)
    assert (prediction.cells.values[:, 0] > 1200).mean() == pytest.approx(0.75, abs=0.04)


def test_an_inferred_snapshot_predicts_with_the_spread_of_its_posterior(loop):
    target = predict(loop, scale={"lambda:Z": 3}).effects.query("gene == 'Z' and time > 0")
    assert np.abs(target["perturbed"] - true_loop(target["time"], decay=0.75)[2]).max() < 50
    assert (target["perturbed_high"] > target["perturbed_low"]).all()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"knockout": "AA"}, "no gene 'AA'; the nearest are 'A'"),
        ({"knockout": "stimulus"}, "not a gene"),
        ({"knockout": "A", "overexpress": "a"}, "only one"),
        ({"knockdown": {"A": 80}}, "from 0 to 1"),
        ({"remove_edge": "D->C"}, "regulated by 'A', 'B'"),
        ({"remove_edge": "A"}, "REGULATOR->TARGET"),
        ({"scale": {"lambda:A": 2}}, "choose from 'd0'"),
        ({"scale": {"d0:A": -1}}, "takes a number"),
        ({"scale": {"d0:A": 1e6}}, "steps"),
        ({"stimulus": {24: 0}}, "0=1,24=0"),
        ({"stimulus": -1}, "below 0"),
        ({"start": "soon"}, "'before'"),
        ({"times": ["24h"]}, "must be numbers"),
        ({"times": [np.nan]}, "finite"),
        ({"cells": 0}, "at least 1"),
        ({"cells": 10**9}, "fewer"),
    ],
)
def test_bad_requests_are_refused_with_the_remedy(undecided, keywords, message):
    with pytest.raises(InputError, match=message):
        predict(undecided, **keywords)


def test_what_cannot_be_simulated_is_refused(chain):
    for source, keywords, message in [
        (chain, {}, "give times"),
        ([("A", "B")], {}, "calibrate it first"),
        (nx.DiGraph([("A", "B")]), {}, "calibrate it first"),
        (examples.feed_forward_loop(), {"stimulus": 0.5}, "no stimulus"),
    ]:
        with pytest.raises(InputError, match=message):
            predict(source, **keywords)


def test_a_list_of_edges_is_calibrated_and_then_perturbed(chain):
    cells = wasabi.simulate(chain, TIMES, 150)
    result = wasabi.infer(cells, network=list(chain.edges), jobs=1, progress=False)
    found, true = (means(predict(each, knockout="A", times=TIMES)) for each in (result, chain))
    np.testing.assert_allclose(found, true, atol=0.2 * FULL)


def test_an_interval_allows_for_a_chain_that_was_not_run(build):
    def interval(strengths, chained):
        networks = [build({"A": "stimulus", "B": "A"}) for _ in strengths]
        for number, (network, strength) in enumerate(zip(networks, strengths, strict=True)):
            network.nodes["B"]["gain"] = strength
            network.graph["chains"] = np.eye(4, dtype=int)[number].tolist() * chained
        table = predict(networks, knockout="A", times=TIMES[-1:]).effects.set_index("gene")
        return table.loc["B", ["effect", "effect_low", "effect_high"]].to_numpy(float)

    strengths = np.array([0.9, 1.0, 1.0, 1.1])
    effect, _, high = interval(strengths, True)
    scale = strengths.std(ddof=1) * 1.25**0.5
    assert high / effect == pytest.approx(stats.t.ppf(0.025, 3, 1, scale), abs=0.02)
    assert high > interval(strengths, False)[2]
    assert interval([0.1, 0.2, 1.0, 2.0], True)[2] == 0  # no network has the opposite sign
