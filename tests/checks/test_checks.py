from dataclasses import replace

import numpy as np
import pytest

import wasabi
from wasabi.checks.edges import against_trend, arm_tests
from wasabi.checks.observed import Observed
from wasabi.checks.simulated import FitCheck


def test_an_arm_moves_what_lies_below_its_gene_and_the_true_network_follows(screen):
    check = FitCheck(screen)
    assert check.strongest_arms() == ["G2", "G6"]
    table = check.responses("G2")
    assert sorted(table.index[table["clear"]]) == ["G3", "G4"]
    np.testing.assert_allclose(table["fitted"], table["measured"] * table["clear"], rtol=0.3)
    assert not check.responses("G6")["clear"].any()


def test_a_network_without_the_edge_misses_the_response(screen):
    cut = screen.best.copy()
    cut.remove_edge("G2", "G3")
    table = FitCheck(replace(screen, candidates=[cut])).responses("G2")
    assert abs(table.loc["G3", "measured"]) > 1 and not table["fitted"].any()


def test_an_arm_that_was_read_deeper_does_not_respond(screen):
    depth = np.where(screen.data.arms == "G6", 3.0, 1.0)
    deeper = replace(screen.data, values=screen.data.values * depth[:, None])
    for data, responds in ((deeper, True), (replace(deeper, depth=depth), False)):
        responses = Observed(replace(screen, data=data)).responses.loc["G6"].drop("G6")
        assert responses["clear"].any() == responds


def test_arms_support_true_edges_and_contradict_the_wrong_sign(screen):
    edges = screen.edges.set_index(["regulator", "target"], drop=False)
    verdicts = arm_tests(edges, Observed(screen))["verdict"]
    assert verdicts.to_dict() == {("G2", "G3"): 1, ("G6", "G3"): 0}
    flipped = edges.assign(sign=edges["sign"].map({"+": "-", "-": "+"}))
    assert arm_tests(flipped, Observed(screen))["verdict"].tolist() == [-1, 0]
    assert not against_trend(edges, Observed(screen)).any()
    assert flipped["target"][against_trend(flipped, Observed(screen))].tolist() == ["G2", "G1"]


@pytest.mark.parametrize("depth_sd", [0.0, 0.8])
def test_covariation_is_credited_to_the_true_network_and_not_to_depth(large, depth_sd):
    result = large(12)
    result.best.graph["depth_sd"] = depth_sd
    data = wasabi.simulate(result.best, [8, 24, 48], 1000, seed=3)
    assert FitCheck(replace(result, data=data)).covariation_reproduced() > 0.8
    # Two lineages, which the network lacks.
    signs = np.outer(np.resize([1, -1], len(data.values)), np.resize([1, -1], 12))
    split = replace(data, values=np.round(data.values * 3.0**signs))
    check = FitCheck(replace(result, data=split))
    assert check.covariation_reproduced() < 0.4 and check.correlations["missed"].any()
