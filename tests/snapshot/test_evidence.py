"""The samplers against importance sampling, which shares nothing with them but the density."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal, multivariate_t

from wasabi.snapshot import diagnose, fit_genes, integrate_evidence, sample_posteriors


def importance_sample(model, count=20_000):
    posterior = model.posterior()
    mode = posterior.free(model.fit["logs"])
    proposal = multivariate_t(mode, 1.5 * posterior.covariance(mode), df=4, seed=0)
    points = proposal.rvs(count)
    prior = multivariate_normal(posterior.centre, np.linalg.inv(posterior.precision))
    likelihood = np.array([posterior.kernel.evaluate(point)[0] for point in points])
    return points, np.nan_to_num(likelihood, nan=-np.inf) + prior.logpdf(points) - proposal.logpdf(
        points
    )


@pytest.fixture(scope="module", params=[{"X": "constitutive"}, {"Z": "X OR NOT Y"}])
def case(request, loop_series):
    model = fit_genes(loop_series, "XYZ", request.param, duration=30)
    return model, *importance_sample(model)


def test_the_evidence_is_right_within_its_error(case):
    model, _, log_weights = case
    ((evidence, error),) = integrate_evidence([model])
    assert evidence == pytest.approx(logsumexp(log_weights) - np.log(len(log_weights)), abs=0.5)
    assert 0 < error < 0.5


def test_the_draws_have_the_posteriors_mean_and_spread(case):
    model, points, log_weights = case
    (chains,) = sample_posteriors([model])
    mean = softmax(log_weights) @ points
    sd = np.sqrt(softmax(log_weights) @ (points - mean) ** 2)
    assert np.abs((chains.mean(axis=(0, 1)) - mean) / sd).max() < 0.4
    np.testing.assert_allclose(chains.std(axis=(0, 1)), sd, rtol=0.3)


def test_diagnostics_know_a_slow_chain_and_a_stray_one():
    chains = np.random.default_rng(0).normal(size=(4, 2000, 3))
    for step in range(1, 2000):
        chains[:, step, 1] += 0.8 * chains[:, step - 1, 1]
    chains[0, :, 2] += 3
    rhat, ess = diagnose(chains)
    np.testing.assert_allclose(ess[:2], [8000, 8000 * (1 - 0.8) / (1 + 0.8)], rtol=0.25)
    assert rhat[:2].max() < 1.02
    assert rhat[2] > 1.3
