from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import wasabi
from wasabi import InputError, predict, reweigh, suggest
from wasabi.data.units import Units
from wasabi.snapshot import examples

TIMES = [0, 6, 12, 24, 48]


def scores(result):
    return result.edges.set_index(["regulator", "target"])["score"]


def knocked_out(network, gene, times=TIMES):
    return predict(network, knockout=gene, times=times, cells=100, seed=3).cells.to_frame()


def test_a_decisive_experiment_is_worth_the_entropy_of_the_weights(undecided):
    table = suggest(undecided, genes=["A", "B", "D"], cells=1000).set_index("gene")
    entropy = -(0.6 * np.log2(0.6) + 0.4 * np.log2(0.4))
    np.testing.assert_allclose(table.loc[["A", "B"], "information"], entropy, rtol=0.05)
    assert table.loc["A", "read_genes"] == ["C"] and table.loc["A", "read_times"] == [12, 24, 48]
    assert table.index[-1] == "D" and table.loc["D", "information"] == 0


def test_few_cells_and_early_times_tell_less(undecided):
    def best(**keywords):
        return suggest(undecided, **keywords)["information"].max()

    assert best(times=[48], cells=1) < 0.8 * best(times=[48])
    assert best(times=[1]) < 0.1 * best(times=[48])


def test_other_kinds_and_whole_experiments_are_ranked_too(undecided):
    withdrawal = {"stimulus": {0: 1, 12: 0}}
    table = suggest(undecided, kinds=["knockout", "overexpress"], experiments=[withdrawal])
    assert len(table) == 5 and table["information"].is_monotonic_decreasing
    assert table["perturbation"].iloc[-1] == "stimulus 1 from time 0, 0 from time 12"
    with pytest.raises(InputError, match="choose from 'knockout'"):
        suggest(undecided, kinds="deletion")


def test_networks_that_agree_have_nothing_to_learn(rivals, build):
    assert not suggest(rivals[0], times=TIMES)["information"].any()
    assert suggest(build({"A": "stimulus"}), times=TIMES).empty


@pytest.mark.parametrize("gene", ["A", "B"])
@pytest.mark.parametrize("true", [0, 1])
def test_the_experiment_finds_whichever_rival_made_its_cells(undecided, rivals, gene, true):
    before = undecided.edges.copy()
    updated = reweigh(undecided, knocked_out(rivals[true], gene), knockout=gene)
    right, wrong = ("BA", "AB")[true]
    assert scores(updated)[right, "C"] > 0.9 and scores(updated)[wrong, "C"] < 0.1
    assert updated.best.has_edge(right, "C") and updated.best.graph["weight"] > 0.95
    assert updated.ranking["fit_distance"][0] == [0.1, 0.2][true]
    assert list(updated.ranking["weight"]) == [n.graph["weight"] for n in updated.candidates]
    assert updated.edges["score"].is_monotonic_decreasing
    assert undecided.edges.equals(before) and undecided.best.graph["weight"] == 0.6


def test_an_edge_in_no_candidate_can_win(undecided, build):
    truth = build({"A": "stimulus", "B": "stimulus", "C": "B", "D": "A"})
    found = scores(reweigh(undecided, knocked_out(truth, "A"), knockout="A"))
    assert found["A", "D"] > 0.5 > found["B", "D"] and found["C", "D"] < 0.02


def test_an_experiment_that_tells_nothing_changes_next_to_nothing(undecided, rivals):
    updated = reweigh(undecided, knocked_out(rivals[1], "D"), knockout="D")
    np.testing.assert_allclose(updated.edges["score"], updated.edges["previous_score"], atol=0.02)
    assert updated.best.graph["weight"] == pytest.approx(0.6)


def test_one_gene_at_one_new_time_is_enough(undecided, rivals):
    cells = knocked_out(rivals[1], "A", [36])[["time", "C"]].rename(columns={"C": "c"})
    updated = reweigh(undecided, cells.assign(other=1), knockout="A")
    assert scores(updated)["A", "C"] > 0.9 and scores(updated)["B", "D"] == pytest.approx(0.9)


def test_the_new_cells_are_read_on_the_scale_of_the_first(undecided, rivals):
    units = Units("ct", 30.0)
    in_ct = replace(undecided, data=replace(undecided.data, units=units))
    cells = knocked_out(rivals[1], "A").set_index("time")
    cycles = pd.DataFrame(units.from_linear(cells), cells.index, cells.columns).reset_index()
    assert scores(reweigh(in_ct, cycles, knockout="A"))["A", "C"] > 0.9


def test_shallower_sequencing_is_not_taken_for_a_response(undecided, build):
    shared = dict.fromkeys("ABDEFG", "stimulus")
    networks = [build(shared | {"C": "B"}), build(shared | {"C": "A"})]
    data = wasabi.simulate(networks[0], TIMES, 200)
    result = replace(undecided, candidates=networks, data=data)
    cells = knocked_out(networks[0], "A").set_index("time")
    cells[:] = np.random.default_rng(0).binomial(cells.to_numpy(int), 0.2)
    updated = reweigh(result, cells.reset_index(), knockout="A")
    assert scores(updated)["B", "C"] > 0.9 and "0.20 times as high" in updated.notes[-1]


def test_experiments_add_up_but_none_counts_twice(undecided, rivals, tmp_path):
    cells = knocked_out(rivals[1], "A")
    reweigh(undecided, cells, knockout="A").save(tmp_path / "once")
    once = wasabi.load(tmp_path / "once")
    twice = reweigh(tmp_path / "once", knocked_out(rivals[1], "B"), knockout="B")
    assert scores(twice)["B", "C"] < scores(once)["B", "C"]
    assert len(twice.provenance["settings"]["experiments"]) == 2
    with pytest.raises(InputError, match="already"):
        reweigh(once, cells.sample(frac=1, random_state=0), knockout="A")


def test_bad_experiments_are_refused(undecided, rivals):
    cells = knocked_out(rivals[1], "A")
    for result, source, keywords, message in [
        (undecided, cells, {}, "what was done"),
        (undecided, cells[["time", "A"]], {"knockout": "A"}, "none of the result's genes"),
        (undecided, cells.groupby("time").head(3), {"knockout": "A"}, "at least 5 cells"),
        (undecided, cells.drop(columns="time"), {"knockout": "A"}, "no time column"),
        (rivals, cells, {"knockout": "A"}, "Only a result"),
    ]:
        with pytest.raises(InputError, match=message):
            reweigh(result, source, **keywords)


@pytest.fixture(scope="module")
def mistaken(loop):
    """The loop's result, in which the best network has Y ignore X and the true one comes second."""
    blind = loop.best.copy()
    blind.remove_edges_from(list(blind.in_edges("Y")))
    blind.nodes["Y"].update({"terms": [[]], "logic": "constitutive", "alpha": 18.0, "lambda": 0.02})
    true = examples.feed_forward_loop("OR")
    true.add_node("Z", **loop.best.nodes["Z"])
    true.remove_edges_from(list(true.in_edges("Z")))
    true.add_edges_from(loop.best.in_edges("Z", data=True))
    blind.graph["weight"], true.graph["weight"] = 0.7, 0.3
    edges = loop.edges.copy()
    edges.loc[edges["target"] == "Y", "score"] = np.where(
        edges.query("target == 'Y'")["regulator"] == "X", 0.3, 0.0
    )
    kept = loop.diagnostics["target"] != "Y"
    return replace(
        loop,
        candidates=[blind, true],
        edges=edges,
        diagnostics=loop.diagnostics[kept],
        draws=loop.draws[:, kept],
    )


@pytest.mark.parametrize("timed", [False, True])
def test_the_loop_closes_for_a_snapshot(mistaken, timed, tmp_path):
    advice = suggest(mistaken).iloc[0]
    assert advice["gene"] == "X" and advice["read_genes"] == ["Y"]
    truth = examples.feed_forward_loop("OR")
    if timed:
        cells = predict(truth, knockout="X", times=advice["read_times"], cells=50).cells
    else:
        truth.nodes["X"]["alpha"] = 0.0
        cells = examples.sample(truth, 100)[0]
    reweigh(mistaken, cells, knockout="X").save(tmp_path)
    updated = wasabi.load(tmp_path)
    assert updated.best.has_edge("X", "Y") and scores(updated)["X", "Y"] > 0.7
    assert updated.edges.query("regulator == 'X' and target == 'Y'")["in_best"].all()
    assert updated.parameters.query("target == 'Y' and parameter == 'h'")["estimate"].item() == 4
    assert predict(updated, knockout="X").effects.query("gene == 'Y'")["perturbed"].max() < 20


def test_a_certain_edge_can_be_overturned_unless_the_user_required_it(undecided, build):
    edges = undecided.edges.assign(score=undecided.edges["score"].replace({0.9: 1.0}))
    certain = replace(undecided, edges=edges)
    required = replace(certain, provenance={"settings": {"required": [["B", "D", 1]]}})
    cells = knocked_out(build({"A": "stimulus", "B": "stimulus", "C": "B", "D": "A"}), "B")
    assert scores(reweigh(certain, cells, knockout="B"))["B", "D"] < 0.5
    assert scores(reweigh(required, cells, knockout="B"))["B", "D"] == 1


def test_cells_are_counted_by_their_own_labels(undecided, rivals):
    hit = knocked_out(rivals[1], "A")
    spared = wasabi.simulate(rivals[1], TIMES, 400, seed=8).to_frame()
    cells = pd.concat([hit.assign(knockout="A"), spared.assign(knockout="NT")])
    alone = reweigh(undecided, hit, knockout="A")
    for keywords in ({}, {"knockout": "A"}):
        pd.testing.assert_frame_equal(reweigh(undecided, cells, **keywords).edges, alone.edges)
    with pytest.raises(InputError, match="No label of the new cells means knock-out of B"):
        reweigh(undecided, cells, knockout="B")
    assert "A" in set(suggest(undecided)["gene"]) - set(suggest(alone)["gene"])


def test_a_joint_result_is_fitted_again_with_what_was_known(rivals, tmp_path):
    first = wasabi.simulate(rivals[1], TIMES, 60, seed=5).to_frame()
    known = {"rates": pd.DataFrame({"gene": ["A"], "d0": [0.5]}), "forbidden": [("C", "D")]}
    wasabi.infer(first, out=tmp_path, jobs=1, progress=False, candidates=3, **known)
    hit = knocked_out(rivals[1], "A")
    cells = pd.concat([hit.assign(knockout="A"), first.assign(knockout="WT")])
    updated = reweigh(tmp_path, cells, jobs=1)
    assert updated.data.samples.groupby("condition")["cells"].sum().to_dict() == {
        "A": 500,
        "control": 300,
    }
    assert updated.conditions["A"].knockdown == {"A": 0} and len(updated.candidates) <= 3
    assert updated.best.nodes["A"]["d0"] == 0.5 and scores(updated).get(("C", "D"), 0) == 0
    before = updated.edges.set_index(["regulator", "target"])["previous_score"]
    assert before["A", "C"] == scores(wasabi.load(tmp_path))["A", "C"]
    assert "A" not in set(suggest(updated)["gene"])
    with pytest.raises(InputError, match="already"):
        reweigh(updated, hit, knockout="A")
    partial = reweigh(tmp_path, hit[["time", "C"]], knockout="A")
    assert "not fitted again, because the new cells lack" in " ".join(partial.notes)


def test_a_snapshot_of_logarithms_is_judged_on_them(mistaken):
    def amounts(cells):
        return replace(cells, values=np.exp2(cells.values / 100))

    def in_hundreds(network):
        network = network.copy()
        network.graph.update(log_floor=1.0, pseudocount=0.0, measurement="normal")
        for holder in (*network.nodes.values(), *network.edges.values()):
            holder.update(
                {k: holder[k] / 100 for k in holder.keys() & {"alpha", "initial", "noise", "kappa"}}
            )
        return network

    truth = examples.feed_forward_loop("OR")
    truth.nodes["X"]["alpha"] = 0.0
    cells = examples.sample(truth, 100)[0]
    candidates = [in_hundreds(network) for network in mistaken.candidates]
    logged = replace(mistaken, candidates=candidates, data=amounts(mistaken.data))
    plain, found = (
        reweigh(mistaken, cells, knockout="X"),
        reweigh(logged, amounts(cells), knockout="X"),
    )
    np.testing.assert_allclose(scores(found).sort_index(), scores(plain).sort_index(), atol=0.03)


@pytest.mark.parametrize(("name", "cause"), [("top", "leave out top"), ("times", "is 'time'")])
def test_reweigh_names_a_keyword_that_does_not_apply(undecided, name, cause):
    with pytest.raises(wasabi.InputError, match=cause):
        wasabi.reweigh(undecided, undecided.data, knockout="A", **{name: 3})
