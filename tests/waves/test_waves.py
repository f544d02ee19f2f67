import subprocess
import sys

import numpy as np
import pytest
from scipy.special import expit

from wasabi import TimeCourse
from wasabi.examples import PAPER_TIMES
from wasabi.waves import Windows, find_waves

EVEN = np.arange(0.0, 121, 6)


def course(times, cells=400, **means):
    """Bursty counts around the given means."""
    random = np.random.default_rng(0)
    expected = np.repeat(np.column_stack(list(means.values())), cells, axis=0)
    values = random.poisson(random.gamma(1.0, expected)).astype(float)
    return TimeCourse(values, tuple(means), np.repeat(times, cells))


def waves_of(data, d0=0.2, d1=0.05, **options):
    return find_waves(data, [d0] * len(data.genes), [d1] * len(data.genes), **options)


def test_a_promoter_wave_precedes_the_mrna_by_its_lifetime():
    rise = expit((EVEN - 40) / 5)
    table = waves_of(course(EVEN, up=2 + 50 * rise, down=52 - 50 * rise)).table.set_index("gene")
    assert table["direction"].to_dict() == {"up": "+", "down": "-"}
    assert table["promoter_time"].to_numpy() == pytest.approx(35, abs=2.5)
    assert table["protein_time"].to_numpy() == pytest.approx(40 + np.log(2) / 0.05, abs=4)


def test_a_stable_mrna_does_not_make_a_late_wave_early():
    late = course(EVEN, late=2 + np.maximum(EVEN - 60, 0))
    assert waves_of(late, d0=0.005).table["promoter_time"].item() == pytest.approx(63, abs=4)


def test_a_protein_may_move_against_its_mrna():
    proteins = {"up": {"times": [0, 120], "values": [100, 10]}}
    (wave,) = waves_of(course(EVEN, up=5 + EVEN), proteins=proteins).table.itertuples()
    assert (wave.direction, wave.protein_direction) == ("+", "-")


def test_a_pulse_has_two_waves_that_meet_at_its_peak():
    pulse = 2 + 50 * expit((EVEN - 20) / 4) * expit((70 - EVEN) / 6)
    first, second = waves_of(course(EVEN, pulse=pulse)).table.itertuples()
    assert (first.direction, second.direction, first.start, second.end) == ("+", "-", 0, 120)
    assert 30 <= first.end == second.start <= 60
    assert (first.promoter_time, second.promoter_time) == pytest.approx((15, 65), abs=4)


def test_noise_makes_neither_waves_nor_reversals():
    flat = {f"flat{n}": np.full(9, 0.5 + n) for n in range(200)}
    rising = {f"rising{n}": 5 + 20 * expit(np.array(PAPER_TIMES) - 6) for n in range(200)}
    waves = waves_of(course(PAPER_TIMES, 150, silent=np.zeros(9), **flat, **rising))
    counts = waves.table["gene"].value_counts()
    assert counts.index.isin(list(flat)).sum() <= 2
    assert (counts[list(rising)] == 1).sum() >= 195
    assert not (waves.table["protein_time"] < waves.table["promoter_time"]).any()
    assert waves.classes["silent"] == "flat"


def test_classes():
    fast, slow = 2 + 50 * -np.expm1(-0.2 * EVEN), 2 + 50 * expit((EVEN - 25) / 4)
    data = course(EVEN, early=fast, middle=slow, stable=slow)
    classes = find_waves(data, [0.2] * 3, [0.05, 0.05, 0.002]).classes
    assert classes.tolist() == ["early", "regulatory", "readout"]


def test_a_measured_protein_has_its_own_wave():
    proteins = {"steady": {"times": [0, 20, 60, 120], "values": [100, 100, 20, 20]}}
    (wave,) = waves_of(course(EVEN, steady=np.full(21, 9.0)), proteins=proteins).table.itertuples()
    assert (wave.direction, wave.protein_time) == ("-", pytest.approx(40, abs=0.5))
    assert np.isnan(wave.promoter_time)


def test_deeper_samples_are_no_wave():
    depth = np.where(EVEN > 50, 2.0, 1.0)
    data = course(EVEN, steady=10 * depth)
    assert len(waves_of(data).table) == 1
    assert waves_of(data, depth=np.repeat(depth, 400)).table.empty


def test_the_papers_setting_gives_the_papers_windows():
    windows = Windows.scaled(5 + 20, np.array(PAPER_TIMES))
    assert (windows.early, windows.possibly_early) == (5, 7)
    assert (windows.lag, windows.self_activated_lag) == ((-20, 30), (-30, 50))
    assert windows.lags_at(10) == (-28, 38)
    assert Windows.scaled(25, np.array([0.0, 24, 48])).possibly_early == 24


def test_waves_import_nothing_heavy():
    code = "import sys, wasabi.waves; assert not {'spotpy', 'scipy.stats'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-P", "-c", code], check=False).returncode == 0
