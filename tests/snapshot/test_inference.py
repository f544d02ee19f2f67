import numpy as np
import pandas as pd
import pytest

import wasabi
from wasabi import InputError
from wasabi.snapshot import examples, simulate


def logics(network):
    return dict(network.nodes(data="logic"))


def likely(result):
    return set(map(tuple, result.edges.query("score > 0.5").iloc[:, :3].to_numpy()))


def signed(network):
    return set(network.edges(data="sign"))


def against_truth(result, truth):
    table = result.parameters.copy()
    table["truth"] = [
        (truth.edges[source, target] if source else truth.nodes[target])[name]
        for target, source, name in table.iloc[:, :3].to_numpy()
    ]
    return table.assign(error=(table["estimate"] / table["truth"] - 1).abs())


def test_the_loop_comes_back_with_its_kinetics(loop_result):
    truth = examples.feed_forward_loop("OR")
    assert logics(loop_result.best) == logics(truth)
    assert likely(loop_result) == signed(truth)
    assert loop_result.ties == []
    table = against_truth(loop_result, truth)
    assert table.query("target == 'Z'")["error"].mean() < 0.1
    assert table["truth"].between(table["low"], table["high"]).mean() > 0.8


def test_the_other_gate_loses_decisively(loop_result):
    rival = loop_result.models.set_index(["target", "logic"]).loc["Z", "X AND NOT Y"]
    assert rival["evidence_method"] == "thermodynamic"
    assert rival["log_bayes_factor"] - 3 * rival["evidence_error"] > np.log(100)
    assert not rival["tied"]


def test_the_tables_have_their_public_columns(loop_result):
    edges = loop_result.edges
    assert list(edges)[:4] == ["regulator", "target", "sign", "score"]
    assert len(edges) == edges["score"].nunique() == 9
    assert edges["score"].is_monotonic_decreasing
    assert ",".join(loop_result.parameters) == "target,regulator,parameter,estimate,low,high"


def test_the_graph_retraces_the_fitted_curves(loop_result):
    curves = loop_result.curves.pivot(index="time", columns="gene", values="model")
    np.testing.assert_allclose(simulate(loop_result.best, curves.index), curves, atol=2)


def test_a_knock_out_is_predicted(loop_result):
    paths = []
    for network in (examples.feed_forward_loop("OR"), *loop_result.posterior_networks(5)):
        network.nodes["Y"]["alpha"] = 0
        paths.append(simulate(network, np.arange(31))["Z"].to_numpy())
    assert np.sqrt(np.mean((np.mean(paths[1:], axis=0) - paths[0]) ** 2)) < 0.05 * np.ptp(paths[0])
    assert np.std(paths[1:], axis=0).max() > 0


def test_a_saved_result_loads_the_same(loop_result, tmp_path):
    loop_result.save(tmp_path / "run")
    loaded = wasabi.load(tmp_path / "run")
    for name in ("cells", "models", "parameters", "diagnostics"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(loop_result, name))
    first, second = (result.posterior_networks(2)[1] for result in (loaded, loop_result))
    pd.testing.assert_frame_equal(simulate(first, [5]), simulate(second, [5]))


def test_the_and_gate_is_told_from_the_or_gate(infer):
    truth = examples.feed_forward_loop("AND")
    assert logics(infer(examples.sample(truth)[0]).best) == logics(truth)


def test_the_toggle_comes_back_with_its_ties_and_fates(infer, toggle):
    result, truth = infer(toggle[0], duration=24), examples.toggle_switches()
    assert logics(result.best) == logics(truth)
    assert result.ties == ["alpha,lambda,kappa,h:A,B,C,D,E,F"]
    assert against_truth(result, truth).query("parameter != 'h'")["error"].mean() < 0.05
    assert sorted(simulate(result.best, 24)[list("CDEF")].idxmax(axis=1)) == list("CDEF")


def test_genes_fitted_one_by_one_still_reach_every_fate(infer, toggle):
    truth = examples.toggle_switches()
    result = infer(toggle[0], duration=24, method="genes", ties="all", models=logics(truth))
    assert sorted(simulate(result.best, 24)[list("CDEF")].idxmax(axis=1)) == list("CDEF")


def test_a_cascade_through_slow_proteins_gets_its_direction(infer):
    rng = np.random.default_rng(0)
    times = np.sort(rng.uniform(0, 1, 400))
    onsets = 0.15 * np.arange(5) + np.cumsum(rng.normal(0, 0.02, (400, 5)), axis=1)
    levels = -np.expm1(-25 * (times[:, None] - onsets).clip(0))
    frame = pd.DataFrame(rng.normal(levels, 0.02 + 0.15 * levels), columns=list("DBEAC"))
    result = infer(frame.set_axis([f"cell{i}" for i in range(400)]), method="genes")
    scores = result.edges.set_index(["regulator", "target"])["score"]
    for source, target in ("BE", "EA", "AC"):
        assert scores.xs(target, level="target").idxmax() == source
        assert scores[source, target] > 2 * scores[target, source]


def test_order_and_threads_change_nothing(infer, loop):
    frame = loop[0].to_frame()
    first, second = infer(frame), infer(frame.iloc[::-1, ::-1], jobs=2)
    for name in ("edges", "models", "parameters"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)


def test_without_a_duration_rates_are_per_unit_of_pseudotime(infer, loop, loop_result):
    result = infer(loop[0])
    assert result.time_unit == result.best.graph["time_unit"] == "pseudotime"
    assert any("per unit of pseudotime" in note for note in result.notes)
    assert result.best.nodes["Z"]["lambda"] == pytest.approx(
        30 * loop_result.best.nodes["Z"]["lambda"], rel=0.02
    )


def test_two_genes_and_a_constant_one(infer, loop):
    result = infer(loop[0].to_frame()[["X", "Y"]].assign(K=5.0))
    assert likely(result) == {("X", "Y", "+")}
    assert len(result.edges) == 9
    assert simulate(result.best, 1)["K"].item() == pytest.approx(5)


def test_copies_of_a_regulator_are_tied(infer, loop):
    frame = loop[0].to_frame()
    frame["W"] = frame["X"] + np.random.default_rng(0).normal(0, 1, 300)
    models = infer(frame, method="genes").models.query("target == 'Y' and tied")
    assert {"X", "W"} <= set(models["logic"])


def test_stated_models_are_the_only_ones(infer, loop):
    result = infer(loop[0], models={"Z": ["X AND NOT Y", "not y or x"], "Y": "Z"})
    assert list(result.models.query("target != 'X'")["logic"]) == ["Z", "X OR NOT Y", "X AND NOT Y"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"root": "cel0"}, "no cell, group or gene; the nearest are cell0"),
        ({"root": None}, "Give --root"),
        ({"duration": -1}, "--duration must be a positive"),
        ({"groups": "stage"}, "no column 'stage'"),
        ({"method": "best"}, "choose from auto"),
        ({"ties": ["X,Q"]}, "no gene 'Q'"),
        ({"ties": ["X,Y", "Y,Z"]}, "overlaps"),
        ({"priors": ["lambda=fast"]}, "needs a positive value"),
    ],
)
def test_bad_settings_are_refused_and_leave_no_folder(infer, loop, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        infer(loop[0], out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda frame: frame[:20], "too few"),
        (lambda frame: (frame - frame.mean()) / frame.std(), "before scaling"),
        (lambda frame: frame.assign(X=1.0, Y=1.0), "at least 2 genes"),
    ],
)
def test_unusable_data_is_refused(infer, loop, spoil, message):
    with pytest.raises(InputError, match=message):
        infer(spoil(loop[0].to_frame()))


def test_noise_gets_no_pseudotime_and_no_edge_but_a_report(infer, tmp_path):
    values = np.random.default_rng(0).normal(100, 10, (200, 5))
    result = infer(pd.DataFrame(values, [f"cell{i}" for i in range(200)], list("ABCDE")))
    assert not result.edges["score"].any()
    assert not result.best.edges
    assert result.cells["pseudotime"].isna().all()
    assert "no trajectory" in result.notes[-1]
    wasabi.write_report(result, tmp_path / "report.html")
    assert "no trajectory" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("method", ["genes", "network"])
def test_every_candidate_keeps_to_the_lists(infer, loop, method):
    lists = {"regulators": ["X", "Z"], "required": [("Z", "X", "-")], "forbidden": [("X", "Y")]}
    result = infer(loop[0], method=method, **lists)
    scores = result.edges.set_index(["regulator", "target"])["score"]
    assert scores["Z", "X"] == pytest.approx(1)
    assert scores["X", "Y"] == scores["Y"].max() == 0
    for network in result.candidates:
        assert ("Z", "X", "-") in signed(network)
        assert not network.out_degree["Y"]
        assert not network.has_edge("X", "Y")


def test_lists_that_no_model_could_keep_to_are_refused(infer, loop):
    with pytest.raises(InputError, match="2 required regulators"):
        infer(loop[0], required=[("X", "Z"), ("Y", "Z")], max_inputs=1)
    with pytest.raises(InputError, match="goes against"):
        infer(loop[0], forbidden=[("X", "Z")], models=["Z=X"])


def test_a_gene_that_holds_itself_on_is_found(infer):
    truth = examples.feed_forward_loop()
    truth.remove_node("Y")
    truth.add_edge("Z", "Z", sign="+", kappa=170.0, h=12.0)
    truth.edges["X", "Z"].update(kappa=200.0, h=6.0)
    truth.nodes["Z"].update(alpha=50.0, terms=[["X"], ["Z"]])
    result = infer(examples.sample(truth, 400)[0])
    assert result.best.nodes["Z"]["logic"] == "X OR Z"
    assert ("Z", "Z", "+") in likely(result)


def test_predicted_cells_are_counts_where_the_data_are(infer, loop):
    frame = loop[0].to_frame().clip(lower=0)
    frame[:] = np.random.default_rng(0).poisson(frame / 4)
    result = infer(frame, method="genes", edge_prior=[("X", "Y")])
    values = wasabi.predict(result, knockout="X", cells=50).cells.values
    np.testing.assert_array_equal(values, values.round().clip(0))
    assert "prior_gain" in result.edges


def test_a_gene_that_varies_only_in_a_separate_cluster_is_constant(infer, loop):
    frame = loop[0].to_frame().assign(K=0.0)
    others = (frame[:60] + 1e4).rename(index="other {}".format)
    result = infer(pd.concat([frame, others]), method="genes")
    assert result.cells["pseudotime"].isna().sum() == 60
    assert result.best.nodes["K"]["alpha"] == result.best.degree["K"] == 0
    assert ("X", "Y", "+") in signed(result.best)


def test_a_kept_column_stays_an_annotation_beside_a_pseudotime(loop, infer):
    cells, times = loop
    table = cells.to_frame().assign(order=times, age=np.sqrt(times))
    result = infer(table, root=None, pseudotime="order", keep="age", method="genes")
    assert result.data.genes == ("X", "Y", "Z")


def test_a_finished_run_is_not_computed_again(loop, infer, tmp_path, monkeypatch):
    first = infer(loop[0], method="genes", out=tmp_path)
    monkeypatch.delattr("wasabi.snapshot.api.order_cells")
    pd.testing.assert_frame_equal(infer(loop[0], method="genes", out=tmp_path).edges, first.edges)
