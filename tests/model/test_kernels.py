"""Random streams, measurement noise, the Hill function and the Kantorovich distance."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import wasabi
from wasabi._kernels import available_instruction_sets, core
from wasabi.model.distance import Marginals
from wasabi.model.measurement import Instrument
from wasabi.model.streams import stream_key


def evenness(first, second):
    """The p-value of pairs of draws filling a 32 x 32 grid evenly."""
    cells = (first * 32).astype(int) * 32 + (second * 32).astype(int)
    return stats.chisquare(np.bincount(cells.ravel(), minlength=1024)).pvalue


def test_draws_are_uniform_and_independent():
    u = np.array(
        [
            [core.draws(stream_key(0, g), step, 1024, False) for step in range(64)]
            for g in "ABCDEFGH"
        ]
    )
    assert 0 < u.min() < u.max() < 1
    assert stats.kstest(u.ravel(), "uniform").pvalue > 0.001
    assert evenness(u[::2], u[1::2]) > 0.001
    assert evenness(u[:, ::2], u[:, 1::2]) > 0.001
    for lag in (1, 2, 16, 128, 512):
        pairs = u.reshape(-1, 2, lag)
        assert evenness(pairs[:, 0], pairs[:, 1]) > 0.001
    assert evenness(u, u * 4096 % 1) > 0.001
    weyl = np.arange(u.size) * 0.6180339887 % 1
    assert evenness(weyl[::2], weyl[1::2]) < 1e-9


def test_normal_draws_are_the_quantiles_of_the_uniform_ones():
    u, z = (core.draws(5, 0, 200_000, gaussian) for gaussian in (False, True))
    assert z == pytest.approx(stats.norm.ppf(u.astype(float)), abs=1e-3)


@pytest.mark.parametrize("mean", [0.05, 2.0, 9.9, 10.0, 300.0])
def test_counts_are_poisson(lone_gene, mean):
    network = lone_gene("bursty")
    network.graph["counted"] = True
    counts = Instrument(network, ["X"], [0], 100_000, 0).measure(np.full((1, 1, 100_000), mean))
    counts = counts.ravel()
    values = np.arange(counts.max() + 1)
    observed = np.searchsorted(np.sort(counts), values, side="right") / len(counts)
    assert np.abs(observed - stats.poisson.cdf(values, mean)).max() < 0.005
    assert np.abs(observed - stats.poisson.cdf(values, mean + 0.1 * mean**0.5)).max() > 0.01


def test_continuous_values_share_a_depth_and_have_a_floor(lone_gene):
    network = lone_gene("bursty", noise_sd=0.4)
    network.add_node("Y", noise_sd=0.4, detection_limit=10.0)
    network.graph["depth_sd"] = 0.3
    x, y = Instrument(network, ["X", "Y"], [0], 50_000, 0).measure(np.full((2, 1, 50_000), 20.0))[
        :, 0
    ]
    law = stats.lognorm(0.5, scale=20 * np.exp(-0.125))
    assert stats.kstest(x, law.cdf).pvalue > 0.001
    assert (y == 0).mean() == pytest.approx(law.cdf(10), abs=0.01)
    assert stats.spearmanr(x, y).statistic == pytest.approx(0.09 / 0.25, abs=0.04)


@pytest.mark.parametrize("gamma", [1, 2, 2.7, 4, 9])
@pytest.mark.parametrize("theta", [-8, 0, 5])
def test_hill_is_equation_3(theta, gamma):
    protein = np.r_[0, np.geomspace(0.01, 1e6, 299)].reshape(3, 100)
    x = (protein / 50) ** gamma
    expected = (1 + np.exp(theta) * x) / (1 + x)
    assert wasabi.hill(protein, theta, 50, gamma) == pytest.approx(expected, rel=1e-4)


samples = st.lists(st.floats(-1e6, 1e6) | st.integers(0, 3), min_size=1, max_size=40)


@settings(derandomize=True, deadline=None, database=None)
@given(samples, samples)
def test_kantorovich_agrees_with_scipy(first, second):
    expected = stats.wasserstein_distance(first, second)
    assert wasabi.kantorovich(first, second) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("sample", [[], [1, np.nan], [np.inf]])
def test_kantorovich_refuses_what_is_no_sample(sample):
    with pytest.raises(wasabi.InputError):
        wasabi.kantorovich(sample, [1])


def test_marginals_give_scaled_distances_by_gene_and_time():
    random = np.random.default_rng(0)
    times = random.choice([0.0, 5.0], 90)
    data = wasabi.TimeCourse(random.gamma(2, [1, 50], (90, 2)), ("A", "B"), times)
    simulated = random.gamma(2, 40, (1, 2, 33)).astype(np.float32)
    expected = [
        stats.wasserstein_distance(sample, data.values[times == time, 1]) / data.values[:, 1].std()
        for sample, time in zip(simulated[0], (0, 5), strict=True)
    ]
    assert Marginals(data).distances(simulated, ["B"])[0] == pytest.approx(expected, rel=1e-5)


DIGEST = """
import hashlib, wasabi
cells = wasabi.simulate(wasabi.examples.negative_feedback(), [0, 8, 24, 48], 700)
result = wasabi.infer(cells.to_frame()[::10], candidates=2, progress=False)
again = wasabi.simulate(result.best, [50], 700)
parts = cells.values, result.edges.score.to_numpy(), result.ranking.to_numpy(float), again.values
print(hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest())
"""


def test_every_instruction_set_and_thread_count_gives_the_same_bits():
    sets = available_instruction_sets()
    variants = [(name, 2) for name in sets] + [(sets[0], 1)]
    digests = {
        subprocess.check_output(
            [sys.executable, "-P", "-c", DIGEST],
            env=os.environ | {"WASABI_INSTRUCTIONS": name, "OMP_NUM_THREADS": str(threads)},
        )
        for name, threads in variants
    }
    assert len(digests) == 1
