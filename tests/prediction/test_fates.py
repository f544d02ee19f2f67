"""Fates of a toggle switch, judged by comparing its two genes in independently simulated cells."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import wasabi
from wasabi import InputError, predict, screen
from wasabi.checks.predicted import real_means, real_shares
from wasabi.cli import main
from wasabi.model.network import interaction
from wasabi.snapshot import examples

TIMES = [0, 60]


def fates_of(cells):
    frame = cells.to_frame()
    committed = np.where(frame["A2"] > frame["B2"], "a", "b")
    return np.where(frame["A2"] + frame["B2"] < 10, "stem", committed)


@pytest.fixture(scope="module")
def toggle(build, undecided):
    """A and B inhibit each other, and each has a marker. Nothing follows N."""
    network = build({"A": "stimulus", "B": "stimulus", "A2": "A", "B2": "B", "N": "stimulus"})
    network.add_edges_from(["AB", "BA"], **interaction(-9.0, 8.0, 4.0))
    data = wasabi.simulate(network, TIMES, 400, seed=5)
    data = replace(data, annotations=pd.DataFrame({"lineage": fates_of(data)}))
    return replace(undecided, candidates=[network], data=data)


def shares(prediction, column="perturbed"):
    return prediction.fates.pivot(index="group", columns="time", values=column)


def test_a_knock_out_sends_cells_the_other_way(toggle):
    prediction = predict(toggle, knockdown="A=0.5", groups="lineage", cells=2000)
    for column, condition in (("baseline", None), ("perturbed", {"knockdown": "A=0.5"})):
        cells = wasabi.simulate(toggle.best, [60], 4000, condition=condition, seed=9)
        true = pd.Series(fates_of(cells)).value_counts(normalize=True)
        np.testing.assert_allclose(shares(prediction, column)[60][true.index], true, atol=0.05)
        assert (shares(prediction, f"{column}_low")[60][["a", "b"]] < true[["a", "b"]]).all()
        assert (shares(prediction, f"{column}_high")[60][["a", "b"]] > true[["a", "b"]]).all()
    assert shares(prediction, "effect").loc["b", 60] > 0.15
    np.testing.assert_allclose(shares(prediction).sum(), 1)
    typed = prediction.cells.annotations[prediction.cells.groups]
    assert (typed == fates_of(prediction.cells)).mean() > 0.9


def test_silencing_a_marker_changes_no_fate(toggle):
    assert not predict(toggle, knockout="A2", groups="lineage").fates["effect"].any()


def test_cells_unlike_any_real_one_are_counted_apart(toggle):
    prediction = predict(toggle, scale="burst_size:N=300")
    assert shares(prediction).loc["unlike any", 60] > 0.9
    assert shares(prediction, "baseline").loc["unlike any"].max() < 0.02


def test_clusters_stand_in_for_types(toggle):
    types = predict(toggle).types
    table = pd.crosstab(types.labels, toggle.data.annotations["lineage"].to_numpy())
    assert table.max(axis=1).sum() > 0.9 * len(types.labels)
    assert {"A2", "B2"} <= {word for name in types.names for word in name.replace("/", " ").split()}


def test_the_screen_finds_what_makes_a_type(toggle):
    table = screen(toggle, target="a", groups="lineage")
    ranked = list(zip(table["perturbation"], table["gene"], strict=True))
    assert set(ranked[:2]) == {("knockout", "B"), ("overexpress", "A")}
    assert set(ranked[-2:]) == {("knockout", "A"), ("overexpress", "B")}
    assert not table["effect"][2:-2].any()


def test_the_screen_of_a_gene_agrees_with_predict(toggle):
    table = screen(toggle.best, target="a2", kinds="knockout", time=60).set_index("gene")
    assert list(table.index) == ["B", "B2", "N", "A"]
    expected = predict(toggle, knockout="B", cells=2000).effects.query(
        "gene == 'A2' and time == 60"
    )
    assert table.loc["B", "perturbed"] == pytest.approx(expected["perturbed"].item(), rel=0.05)


def test_negligible_effects_are_not_among_the_largest(toggle):
    assert predict(toggle, scale="burst_size:N=1.01").largest.empty
    assert predict(toggle, scale="burst_size:N=1.2").largest["gene"].tolist() == ["N"]


def test_a_snapshot_has_fates_by_branch(loop):
    network = examples.feed_forward_loop("OR")
    network.graph.update(branches=["low", "high"], branch_weights=[0.25, 0.75], duration=30)
    for gene, bias in {"X": [1, 2], "Y": [1, 1], "Z": [1, 1]}.items():
        network.nodes[gene]["bias"] = bias
    cells = predict(network, times=np.linspace(10, 30, 20), cells=20).cells
    data = wasabi.Snapshot(cells.values, cells.genes, cells.cells)
    result = replace(
        loop, candidates=[network], data=data, cells=cells.annotations, draws=np.zeros(0)
    )
    prediction = predict(result, scale="alpha:X=0.5", times=[30])
    assert shares(prediction, "baseline").loc["high", 30] == pytest.approx(0.75, abs=0.06)
    assert shares(prediction).loc["low", 30] > 0.7


def test_the_commands(toggle, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    toggle.save("run")
    flags = "--knockout A --groups lineage --fates-out fates.csv --cells-out cells.csv"
    assert main(["predict", "run", *flags.split()]) == 0
    assert list(pd.read_csv("fates.csv"))[:4] == ["group", "time", "baseline", "perturbed"]
    assert "b" in set(pd.read_csv("cells.csv")["lineage"])
    assert main(["screen", "run", "--groups", "lineage", "--gene", "A,N", "--out", "all.csv"]) == 0
    assert "knockout A: to" in capsys.readouterr().out and len(pd.read_csv("all.csv")) == 4 * 4


def test_what_has_no_fates_is_refused(toggle):
    for call, message in [
        (lambda: predict(toggle, groups="type"), "no column 'type'"),
        (lambda: predict(toggle.best, times=[1]).fates, "real cells"),
        (lambda: screen(toggle, target="c", groups="lineage"), "neither a gene nor.*'stem'"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_the_real_cells_count_as_the_baseline_also_under_a_label(toggle):
    labelled = replace(toggle, data=replace(toggle.data, arms=np.full(800, "control")))
    plain, found = (predict(each, knockout="A", groups="lineage") for each in (toggle, labelled))
    pd.testing.assert_frame_equal(found.fates, plain.fates)


def test_perturbed_cells_do_not_pass_for_the_unperturbed_baseline(toggle):
    network = toggle.best.copy()
    knockout = {"knockdown": {"B": 0.0}}
    network.graph["arms"] = {"B": {"condition": knockout}}
    provenance = {"settings": {"conditions": [{"label": "B", **knockout}]}}
    data = replace(toggle.data, arms=np.full(800, "B"))
    mutants = replace(toggle, candidates=[network], data=data, provenance=provenance)
    assert real_means(predict(mutants, knockout="A")).empty
    assert real_shares(predict(mutants, knockout="A", groups="lineage")).empty
    assert not real_means(predict(mutants, knockout="A", condition="B")).empty
