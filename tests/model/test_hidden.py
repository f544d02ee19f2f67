"""Hidden state and fitted arms, against closed forms and SciPy's quadrature."""

import numpy as np
import pytest
from scipy import integrate, stats

import wasabi
from wasabi import InputError, predict
from wasabi.model.condition import BEFORE, Condition
from wasabi.model.network import interaction, new_network
from wasabi.model.simulator import Simulator

CELLS = 8000
LOW, HIGH = 1.0, 100.0


@pytest.fixture
def chain():
    """The stimulus switches A on, and A switches B on. C is always on. Values have no noise."""
    network = new_network(burn_in=30.0, counted=False)
    rates = {"d0": 0.5, "d1": 0.5, "s1": 0.5, "kon_min": 0.05, "kon_max": 5.0, "burst_size": 10.0}
    network.add_nodes_from("ABC", **rates, beta_on=1e-4)
    network.nodes["C"]["beta_on"] = 1e4
    network.add_edge("stimulus", "A", **interaction(18))
    network.add_edge("A", "B", **interaction(18, 300, 4))
    return network


def frame(network, times, **options):
    cells = wasabi.simulate(network, times, CELLS, **options)
    return cells.to_frame().assign(time=cells.times).join(cells.annotations.reset_index(drop=True))


def means(network, times, **options):
    return frame(network, times, **options).groupby("time")[[*"ABC"]].mean()


def arm(efficiency=1.0, **more):
    names = {"knockdown", "stimulus", "start"} & more.keys()
    condition = Condition(**{name: more.pop(name) for name in names})
    return {"condition": condition.to_json(), "efficiency": efficiency, **more}


def delayed_mean(time, law, until=np.inf):
    def risen(delay):
        end = min(time, until)
        return -np.expm1(-0.5 * max(end - delay, 0)) * np.exp(-0.5 * (time - end)) * law.pdf(delay)

    return LOW + (HIGH - LOW) * integrate.quad(risen, 0, time)[0]


def test_unresponsive_cells_never_hear_the_stimulus(chain):
    chain.graph["unresponsive"] = 0.3
    cells = frame(chain, [40])
    never = np.isinf(cells.delay)
    assert never.mean() == pytest.approx(0.3, abs=0.02)
    assert cells.A.groupby(never).mean().tolist() == pytest.approx([HIGH, LOW], rel=0.2)


@pytest.mark.parametrize("cause", ["edge", "drift"])
def test_cells_hear_the_stimulus_late_and_its_withdrawal_at_once(chain, cause):
    if cause == "drift":
        chain.remove_edge("stimulus", "A")
        chain.nodes["A"]["drift"] = 18.0
    chain.graph["delay"] = {"mean": 8.0, "shape": 2.0}
    law, times = stats.gamma(2, scale=4), [3, 8, 12, 15]
    cells = frame(chain, times, stimulus={0: 1, 12: 0})
    found = cells.groupby("time")["A"].mean().to_numpy()
    np.testing.assert_allclose(found, [delayed_mean(t, law, 12) for t in times], rtol=0.06)
    assert found[1] < 0.7 * delayed_mean(8, stats.gamma(2, scale=0.1))
    assert stats.kstest(cells["delay"], law.cdf).pvalue > 0.001
    assert cells.query("delay > time")["A"].mean() == pytest.approx(LOW, rel=0.15)


def test_a_drift_in_time_is_delayed_and_needs_no_dose(chain):
    chain.nodes["A"]["drift"] = {"times": [10, 10.01], "values": [0, 18]}
    chain.graph["drift_follows"] = "time"
    assert means(chain, [9, 30], stimulus=0)["A"].tolist() == pytest.approx([LOW, HIGH], rel=0.15)
    chain.graph["delay"] = {"mean": 8.0, "shape": 2.0}
    expected = delayed_mean(7.8, stats.gamma(2, scale=4))  # A step reads the drift at its start.
    assert means(chain, [18], stimulus=0).loc[18, "A"] == pytest.approx(expected, rel=0.06)


def test_a_vanishing_delay_changes_nothing_in_two_state_genes(circuit):
    circuit.nodes["C"]["drift"] = {"times": [0, 20], "values": [0, -2]}
    prompt = means(circuit, [20], stimulus=0.7)
    circuit.graph["delay"] = {"mean": 1e-6, "shape": 1.0}
    np.testing.assert_allclose(means(circuit, [20], stimulus=0.7), prompt, rtol=2e-3)


def test_other_populations_are_gamma_and_deaf(chain):
    share = {"times": [0, 20], "values": [0.1, 0.3]}
    laws = {"mean": dict.fromkeys("ABC", 40.0), "dispersion": dict.fromkeys("ABC", 0.25)}
    chain.graph["populations"] = [{"name": "feeder", "share": share, **laws}]
    plain, silenced = (frame(chain, [0, 20], condition=c) for c in (None, {"knockout": "A"}))
    feeder = plain["population"] == "feeder"
    assert feeder.groupby(plain["time"]).mean().tolist() == pytest.approx([0.1, 0.3], abs=0.015)
    assert stats.kstest(plain.loc[feeder, "A"], stats.gamma(4, scale=10).cdf).pvalue > 0.001
    assert silenced[feeder].equals(plain[feeder])
    assert silenced.loc[~feeder & (plain["time"] == 20), "A"].max() < 0.1


@pytest.fixture
def lineages(chain):
    """From time 30, one cell in four has A nine times as high as the others, and C a ninth."""
    scores = [[[0.0]], [[1.0], [0.0], [0.0], [0.0]]]
    ramp = {"times": [0, 40], "values": [0, 1]}
    chain.graph["factors"] = {"times": [0, 30], "scores": scores, "ramp": ramp}
    chain.nodes["A"]["loadings"], chain.nodes["C"]["loadings"] = [np.log(9)], [-np.log(9)]
    return chain


def test_factors_keep_the_mean_and_do_not_pass_through_regulation(lineages):
    cells = frame(lineages, [10, 20])
    del lineages.graph["factors"]
    plain = frame(lineages, [10, 20])
    assert cells["B"].equals(plain["B"]) and cells["A"][:CELLS].equals(plain["A"][:CELLS])
    np.testing.assert_allclose(
        (cells["A"] / plain["A"])[CELLS:], 9 ** cells["factor_1"][CELLS:] / 3, 1e-5
    )
    assert cells["factor_1"][CELLS:].mean() == pytest.approx(0.25, abs=0.015)


@pytest.mark.parametrize(
    ("keywords", "share"),
    [({"knockout": "B"}, 1), ({"knockdown": "B=0.75"}, 0.25), ({"overexpress": "B"}, -1)],
)
def test_a_new_perturbation_shifts_the_factors(lineages, keywords, share):
    lineages.nodes["B"]["knockout_shifts"] = [0.5]
    table = predict(lineages, start=10, times=[10, 30], **keywords).effects.query("gene == 'C'")
    np.testing.assert_allclose(table["perturbed"] / table["baseline"], [1, 9 ** (-share / 4)], 1e-5)


def test_a_fitted_arm_loses_its_protein_and_some_cells_escape(chain):
    chain.graph["arms"] = {"control": arm(), "koA": arm(0.7, knockdown={"A": 0.0}, mrna=0.6)}
    control, cells = (frame(chain, [0, 30], condition=label) for label in (None, "koA"))
    hit, late = cells["perturbed"], cells["time"] == 30
    assert hit.mean() == pytest.approx(0.7, abs=0.015)
    assert cells.loc[~(hit & late), [*"ABC"]].equals(control.loc[~(hit & late), [*"ABC"]])
    assert cells.loc[hit & late, ["A", "B"]].mean().tolist() == pytest.approx([60, LOW], rel=0.15)
    assert means(chain, [30], condition={"knockout": "A"}).loc[30, "A"] < 0.01


def test_an_unmeasured_gene_acts_through_its_arm(lineages):
    fitted = arm(0.5, knockdown={"X": 0.0}, effects={"C": -18.0}, shifts=[0.25], start=5.0)
    lineages.graph["arms"] = {"control": arm(), "X": fitted}
    plain = means(lineages, [45]).loc[45]
    found = means(lineages, [45], condition="X").loc[45] / plain
    assert found.tolist() == pytest.approx([9**0.25, 1, 0.505 * 9**-0.25], rel=0.04)
    table = predict(lineages, knockout="X", times=[45], cells=CELLS).effects
    assert (table["perturbed"] / table["baseline"]).tolist() == pytest.approx(
        [3, 1, 0.01 / 3], rel=0.15
    )


def test_a_perturbation_is_added_to_any_arm(chain):
    chain.graph["arms"] = {
        "vehicle": arm(stimulus={}),
        "treated": arm(),
        "A": arm(0.5, knockdown={"A": 0.0}, mrna=1.0),
    }

    def level(gene, **keywords):
        table = predict(chain, times=[30], cells=CELLS, **keywords).effects.set_index("gene")
        return pytest.approx(table.loc[gene, ["baseline", "perturbed"]].tolist(), rel=0.15)

    assert level("A", stimulus=1) == [LOW, HIGH]
    assert level("A", condition="treated", knockdown="A") == [HIGH, HIGH / 5]
    assert level("B", condition="A", knockdown="B", start=10) == [HIGH / 2, HIGH / 10]
    for keywords, message in [
        ({"condition": "B"}, "no condition 'B'"),
        ({"condition": "A", "knockout": "A"}, "already"),
    ]:
        with pytest.raises(InputError, match=message):
            level("A", **keywords)


def test_in_a_screen_everything_has_acted_from_before(chain):
    chain.graph["timed"] = False
    assert means(chain, [0]).loc[0, "B"] == pytest.approx(HIGH, rel=0.05)
    found = means(chain, [0], condition={"knockout": "A"}).loc[0]
    assert found.tolist() == pytest.approx([0, LOW, HIGH], rel=0.15, abs=1e-6)
    with pytest.raises(InputError, match="one unknown time"):
        wasabi.simulate(chain, [5])


def test_candidates_that_differ_only_in_hidden_state_are_not_confused(chain):
    late = chain.copy()
    late.graph["delay"] = {"mean": 500.0, "shape": 50.0}
    table = predict([chain, late], times=[30]).effects.set_index("gene")
    assert table.loc["A", "baseline"] == pytest.approx(HIGH / 2, rel=0.1)


@pytest.mark.parametrize("source", ["stimulus", "C"])
@pytest.mark.parametrize(
    "keywords", [{}, {"knockdown": "C", "start": "before"}, {"stimulus": {0: 1, 9: 0}}]
)
def test_a_relay_is_a_gene_that_is_not_measured(chain, source, keywords):
    chain.graph["delay"] = {"mean": 3.0, "shape": 1.0}
    chain.nodes["A"]["kon_max"] = 8.0
    if source == "C":
        chain.remove_edge("stimulus", "A")
        chain.add_edge("C", "A", **interaction(18, 300, 4))
    relayed = chain.copy()
    relay = {"source": source, "node": chain.nodes["A"], "edge": chain.edges[source, "A"]}
    relayed.graph["relays"] = {"A": relay}
    relayed.add_edge(source, "B", **chain.edges["A", "B"], relay="A")
    relayed.remove_node("A")
    plain, found = (predict(n, times=[0, 20], **keywords).effects for n in (chain, relayed))
    assert found.equals(plain.query("gene != 'A'").reset_index(drop=True))
    cut = predict(relayed, remove_edge=(source, "B"), times=[20]).effects.set_index("gene")
    assert cut.loc["B", "perturbed"] < 2 * LOW < HIGH / 2 < cut.loc["B", "baseline"]


def test_a_gene_settles_alike_whichever_others_are_simulated(chain):
    chain.nodes["C"]["d1"] = 0.05
    chain.graph["burn_in"] = 1.0
    condition = Condition(overexpress={"A": 0.5}, start=BEFORE)
    simulator = Simulator([chain], [condition], np.array([0.0, 2.0]))
    alone, among = (simulator.measured(chain, condition, 64, 0, genes=g) for g in ("A", "AC"))
    np.testing.assert_array_equal(alone[0], among[0])
