"""Moments, bootstraps and the feedback exponent, against samples from the closed forms."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from wasabi.estimation.feedback import _Binned, feedback_exponent
from wasabi.estimation.moments import Moments, moments, winsorised
from wasabi.estimation.noise import noise_sd
from wasabi.estimation.promoter import (
    Noise,
    beta_shapes,
    bootstrapped,
    estimate_promoter,
)

D0 = np.full(3, 0.2)
COUNTS = Noise(True, 0.0, np.ones(3))


def two_state(shapes, ceiling, cells=4000, sd=0.0, depths=(1, 1, 1)):
    random = np.random.default_rng(0)
    return [
        random.poisson(
            depth * ceiling * random.beta(a, b, cells) * random.lognormal(-(sd**2) / 2, sd, cells)
        ).astype(float)
        for (a, b), depth in zip(shapes, depths, strict=True)
    ]


def promoter_of(samples, noise=COUNTS):
    samples = np.split(winsorised(np.concatenate(samples)[:, None]), 3)
    resampled = Moments(*(each[0] for each in bootstrapped(samples, 0)))
    largest = max(sample.max() for sample in samples)
    observed = moments([sample[:, 0] for sample in samples])
    return estimate_promoter(observed, resampled, largest, D0, noise, (0.001, 2.0))


def test_moments_give_the_beta_shapes_only_once_noise_is_taken_off():
    depths = np.array([1.0, 2.0, 0.5])
    observed = moments(two_state([(0.8, 3.0)] * 3, 12, 60_000, sd=0.4, depths=depths))
    kon, koff = beta_shapes(*Noise(True, 0.4, depths).removed(observed), 12)
    assert kon == pytest.approx(0.8, rel=0.08)
    assert koff == pytest.approx(3.0, rel=0.08)
    raw, _ = beta_shapes(*Noise(False, 0.0, depths).removed(observed), 12)
    assert (raw < 0.5).all()


def test_bootstraps_spread_as_the_standard_error():
    sample = np.random.default_rng(0).gamma(2.0, size=(400, 2))
    means = bootstrapped([sample], 0).mean[:, :, 0]
    assert means.shape == (2, 1000)
    assert means.std(axis=1) == pytest.approx(sample.std(axis=0) / 20, rel=0.1)
    assert means.mean(axis=1) == pytest.approx(sample.mean(axis=0), rel=0.01)


def test_ranges_hold_the_true_rates():
    found = promoter_of(two_state([(0.05, 8.0), (0.3, 4.0), (0.5, 2.0)], 400))
    assert found.s0 == pytest.approx(400 * 0.2, rel=0.1)
    assert found.kon == pytest.approx(0.05 * 0.2, rel=0.3)
    assert found.kon_min == 0.001
    assert 0.1 < found.kon_max < 0.2 < found.koff_min < 0.4
    assert 1.4 < found.koff_max <= 2.0


def test_the_data_may_take_kon_past_d0():
    assert promoter_of(two_state([(0.1, 4.0), (1.0, 4.0), (2.0, 4.0)], 400)).kon_max > 0.35


def test_one_outlier_does_not_set_s0():
    samples = two_state([(0.05, 8.0), (0.3, 4.0), (0.5, 2.0)], 400)
    clean = promoter_of(samples).s0
    samples[0][0] = 1e6
    assert promoter_of(samples).s0 < 2.1 * clean


@pytest.mark.parametrize("sd", [0.0, 0.9])
def test_noise_of_continuous_values(sd):
    random = np.random.default_rng(0)
    samples = [300 * random.beta(a, 1.0, 2000) * random.lognormal(0, sd, 2000) for a in (1, 2, 3)]
    assert noise_sd(samples, D0, Noise(False, 0.0, np.ones(3)), 2.0) == pytest.approx(sd, abs=0.31)


def self_activated(m):
    """Counts from the stationary density, drawn on a far finer grid than the fit's."""
    random, x = np.random.default_rng(0), np.linspace(0.005, 600, 60_000)
    samples = []
    for half in (60.0, 45.0, 35.0):
        density = x ** (0.9 - 1) * (1 + (x / half) ** m) ** ((12 - 0.9) / m) * np.exp(-x / 10)
        samples.append(random.poisson(random.choice(x, 4000, p=density / density.sum())) * 1.0)
    return samples


@pytest.mark.parametrize("m", [3, 5])
def test_feedback_exponent_is_recovered(m):
    assert feedback_exponent(self_activated(m), COUNTS) == pytest.approx(m, abs=1)


def test_plain_bursts_show_no_feedback():
    for seed in range(5):
        random = np.random.default_rng(seed)
        samples = [random.poisson(random.gamma(shape, 20, 1000)) * 1.0 for shape in (0.1, 0.8, 2)]
        assert feedback_exponent(samples, COUNTS) is None


def test_feedback_gradient_matches_finite_differences():
    density = _Binned(self_activated(3), COUNTS).feedback_density
    point = np.array([-3.0, -0.5, 1.0, 3.0, -2.0, -1.5, -1.0])
    weights, pull_back = density(point)
    direction = np.random.default_rng(0).normal(size=weights.shape)
    numeric = approx_fprime(point, lambda p: (density(p)[0] * direction).sum(), 1e-6)
    assert pull_back(direction) == pytest.approx(numeric, rel=1e-3, abs=1e-3)
