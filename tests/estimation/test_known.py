"""Rates from the user's tables, against traces solved by SciPy."""

import random
import threading

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

from wasabi import InputError, TimeCourse
from wasabi.estimation import known_rates
from wasabi.estimation.optimiser import minimise
from wasabi.estimation.protein import fine_times, mean_protein, threshold
from wasabi.model.network import rate_at

TIMES = np.array([0, 2, 4, 8, 24, 33, 48, 72, 100.0])
MRNA = {
    "falls": 10 + 90 * np.exp(-TIMES / 10),
    "other": 20 + TIMES,
    "rises": 100 - 95 * np.exp(-TIMES / 6),
    "steady": np.full(9, 40.0),
}
DATA = TimeCourse(
    np.repeat(np.column_stack(list(MRNA.values())), 4, axis=0), tuple(MRNA), np.repeat(TIMES, 4)
)


def solved(gene, d1, s1, times=TIMES):
    def slope(time, protein):
        return rate_at(s1, time) * np.interp(time, TIMES, MRNA[gene]) - rate_at(d1, time) * protein

    start = [rate_at(s1, 0) * MRNA[gene][0] / rate_at(d1, 0)]
    return solve_ivp(slope, (0, 100), start, t_eval=times, max_step=0.5).y[0]


def protein_table(**levels):
    return pd.concat(
        pd.DataFrame({"gene": gene, "time": TIMES, "value": values})
        for gene, values in levels.items()
    )


def test_mean_protein_solves_its_equation():
    fine = fine_times(TIMES)
    rates = np.full_like(fine, 0.05), np.full_like(fine, 3.0)
    found = mean_protein(fine, np.interp(fine, TIMES, MRNA["rises"]), *rates)
    assert found == pytest.approx(solved("rises", 0.05, 3.0, fine), rel=2e-3)
    assert threshold(np.array([20.0, 100, 60])) == 40


def test_decay_gives_d0_with_dilution_and_yields_to_stated_rates():
    chase = np.array([0, 1, 2, 4.0])
    rates = {("rises", 0): 0.3, ("rises", 24): 0.1, ("falls", 0): 0.2, ("other", 0): 0.5}
    decay = pd.concat(
        pd.DataFrame({"gene": g, "time": t, "chase": chase, "value": 7 * np.exp(-rate * chase)})
        for (g, t), rate in rates.items()
    )
    stated = pd.DataFrame({"gene": ["other"], "d0": [0.9]})
    known = known_rates(DATA, rates=stated, decay=decay, doubling_time=20)
    dilution = np.log(2) / 20
    assert known.d0["falls"] == pytest.approx(0.2 + dilution)
    assert rate_at(known.d0["rises"], [0, 12, 24]) - dilution == pytest.approx([0.3, 0.2, 0.1])
    assert known.d0["other"] == 0.9
    assert "steady" not in known.d0


def test_mrna_that_does_not_decay_gives_no_rate():
    decay = pd.DataFrame({"gene": "falls", "time": 0, "chase": [0, 1, 2], "value": [5, 5, 5.1]})
    known = known_rates(DATA, decay=decay)
    assert not known.d0
    assert "no decay of falls" in known.notes[-1]


def test_each_protein_gets_the_simplest_model_that_fits():
    faster = {"times": [0, 24, 48], "values": [0.03, 0.06, 0.15]}
    levels = {
        "rises": solved("rises", 0.07, 4.0),
        "falls": np.full(9, 5000.0),
        "steady": solved("steady", faster, 2.0),
    }
    known = known_rates(DATA, proteins=protein_table(**levels))
    assert (known.d1["rises"], known.s1["rises"]) == pytest.approx((0.07, 4.0), rel=0.05)
    assert [isinstance(rates["falls"], dict) for rates in (known.d1, known.s1)] == [False, True]
    assert [isinstance(rates["steady"], dict) for rates in (known.d1, known.s1)] == [True, False]
    for gene, measured in levels.items():
        assert solved(gene, known.d1[gene], known.s1[gene]) == pytest.approx(measured, rel=0.1)


def test_an_undetected_protein_is_as_scarce_as_the_scarcest():
    levels = {"rises": solved("rises", 0.2, 4.0), "falls": solved("falls", 0.02, 9.0)}
    known = known_rates(DATA, proteins=protein_table(**levels))
    level = known.s1["steady"] * 40 / known.d1["steady"]
    assert level == pytest.approx(levels["rises"].mean(), rel=0.01)
    assert "steady" not in known.proteins


@pytest.mark.parametrize("doubling_time", [0, -3, float("nan"), "20h"])
def test_a_bad_doubling_time_is_refused(doubling_time):
    with pytest.raises(InputError, match="doubling-time"):
        known_rates(DATA, doubling_time=doubling_time)


def test_the_optimiser_converges_and_leaves_no_trace(capsys):
    def find():
        cost = lambda point: ((point - [1, 9]) ** 2).sum()  # noqa: E731
        return minimise(cost, [[0, 0]], ([-3, -3], [3, 2]), step=0.8, rounds=8, seed=1)[0]

    before = random.getstate(), np.random.get_state()[1].copy()  # noqa: NPY002
    assert find() == pytest.approx([1, 2], abs=0.1)
    assert (find() == find()).all()
    assert random.getstate() == before[0]
    assert (np.random.get_state()[1] == before[1]).all()  # noqa: NPY002
    assert capsys.readouterr().out == ""


def test_the_optimiser_lets_other_threads_print(capsys):
    def cost(point):
        other = threading.Thread(target=print, args=("heard",))
        other.start()
        other.join()
        calls.append(point)
        return float(point[0] ** 2)

    calls = []
    minimise(cost, [[1]], (-3, 3), step=0.5, rounds=1, seed=0)
    assert len(calls) > 1
    assert capsys.readouterr().out == "heard\n" * len(calls)


def test_the_optimiser_reports_an_undefined_cost():
    with pytest.raises(FloatingPointError):
        minimise(lambda point: np.nan, [[0]], (-1, 1), step=1, rounds=1, seed=0)
