import numpy as np
import pytest

import wasabi
from wasabi.model.clock import Clock
from wasabi.model.condition import Condition
from wasabi.model.network import interaction
from wasabi.model.simulator import Simulator


@pytest.fixture
def induced(lone_gene):
    network = lone_gene("bursty", beta_on=0.01)
    network.add_edge("stimulus", "X", **interaction(8))
    return network


def means(network, times, **options):
    return wasabi.simulate(network, times, 4000, **options).to_frame().groupby("time").X.mean()


def test_cells_are_counts_and_independent_between_times(circuit):
    frame = wasabi.simulate(circuit, [10, 10.5], 2000, seed=1).to_frame()
    assert list(frame) == ["time", "A", "B", "C"]
    assert (frame[["A", "B", "C"]] % 1 == 0).all(axis=None)
    assert abs(np.corrcoef(frame.A[:2000], frame.A[2000:])[0, 1]) < 0.07
    simulator = Simulator([circuit], [Condition()], np.array([10, 10.5]))
    assert np.corrcoef(simulator.measured(circuit, Condition(), 2000, 1)[0])[0, 1] > 0.8


def test_genes_that_a_knock_out_cannot_move_are_simulated_once(circuit, monkeypatch):
    circuit.remove_edge("C", "A")
    times, conditions = np.array([10.0, 30.0]), [Condition(), Condition(knockdown={"B": 0.0})]
    apart = [Simulator([circuit], [c], times).measured(circuit, c, 50, 1) for c in conditions]
    together = Simulator([circuit], conditions, times)
    for condition, expected in zip(conditions, apart, strict=True):
        assert np.array_equal(together.measured(circuit, condition, 50, 1), expected)
    assert not np.array_equal(*apart)
    monkeypatch.delattr("wasabi.model.simulator.Stepper")
    assert np.array_equal(
        together.measured(circuit, conditions[1], 50, 1, genes=["A"]), apart[0][:1]
    )


def test_the_seed_decides_and_global_state_is_untouched(circuit):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    first, again, other = (wasabi.simulate(circuit, [5], 50, seed=s).values for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert np.array_equal(before, np.random.get_state()[1])  # noqa: NPY002


def test_the_mean_follows_a_pulse(induced):
    low, high = (150 * (0.01 + 0.5 * drive) / (1 + drive) for drive in (0.01, 0.01 * np.exp(8)))
    peak = high + (low - high) * np.exp(-0.2 * 7)
    expected = [low, peak, low + (peak - low) * np.exp(-0.2 * 6)]
    found = means(induced, [3, 10, 16], stimulus={3: 1, 10: 0})
    assert found.tolist() == pytest.approx(expected, rel=0.06, abs=0.4)


def test_the_response_grows_with_the_dose(induced):
    none, half, full = (means(induced, [30], stimulus={0: dose}).item() for dose in (0, 0.5, 1))
    assert 5 * none < half < 0.6 * full


def test_a_drift_needs_the_stimulus(lone_gene):
    network = lone_gene("bursty", beta_on=0.01, drift={"times": [10, 11], "values": [0, 8]})
    assert means(network, [10]).item() < 3 < 60 < means(network, [40]).item()
    assert means(network, [40], stimulus={}).item() < 3


def test_a_change_acts_from_its_time(induced):
    silenced = induced.copy()
    silenced.nodes["X"]["burst_size"] = 0.0
    before, after = means(induced, [20, 25], changes={20: silenced})
    assert before == pytest.approx(means(induced, [20]).item())
    assert after / before == pytest.approx(np.exp(-0.2 * 5), rel=0.05)


def test_the_clock_hits_every_time_in_any_unit():
    hours = Clock.through([0, 2, 33], dt=0.5, burn_in=60, stimulus={0: 1, 7.3: 0})
    days = Clock.through(
        [0, 2 / 24, 33 / 24], dt=0.5 / 24, burn_in=2.5, stimulus={0: 1, 7.3 / 24: 0}
    )
    assert {-60, 0, 2, 7.3, 33} <= set(hours.times)
    assert np.diff(hours.times).max() <= 0.5 + 1e-9
    assert hours.times == pytest.approx(24 * days.times)
    assert np.array_equal(hours.dose > 0, (hours.times[:-1] >= 0) & (hours.times[:-1] < 7.3))


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"times": []}, "at least one time"),
        ({"times": [np.nan]}, "finite"),
        ({"times": [1e9]}, "one unit"),
        ({"cells": 0}, "whole number"),
        ({"cells": 10**9}, "fewer"),
        ({"stimulus": {0: -1}}, "no dose"),
    ],
)
def test_impossible_requests_are_refused(circuit, request_, message):
    with pytest.raises(wasabi.InputError, match=message):
        wasabi.simulate(circuit, **{"times": [1]} | request_)


def test_an_edge_without_parameters_is_refused(circuit):
    circuit.add_edge("A", "C")
    with pytest.raises(wasabi.InputError, match="theta from A"):
        wasabi.simulate(circuit, [1])
