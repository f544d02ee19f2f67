"""The compiled core against SciPy, plain NumPy and finite differences."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import logsumexp
from scipy.stats import norm

from wasabi import InputError
from wasabi._kernels import available_instruction_sets
from wasabi.snapshot import emulate, examples, fit_genes, simulate
from wasabi.snapshot.fit.likelihoods import LatentCells, gene_posterior, network_posterior
from wasabi.snapshot.fit.priors import ParameterName, Priors, Tie
from wasabi.snapshot.statements import read_logic

# Not the toggle's own logic: this has every kind of gate, and D regulates itself.
LOGICS = (
    "NOT B",
    "constitutive",
    "A AND (NOT D OR E)",
    "(A AND D) OR NOT C",
    "(B AND NOT F) OR A",
    "B AND E",
)
STRUCTURE = tuple(enumerate(read_logic(text, "ABCDEF") for text in LOGICS))


@pytest.fixture(scope="module")
def parts(toggle, toggle_ordering):
    values = toggle[0].values
    series = emulate(values, toggle_ordering)
    sample = LatentCells.around(values, toggle_ordering, 60, 0.3, False)
    variance = np.random.default_rng(0).uniform(0.5, 2, sample.variance.shape)
    priors = replace(Priors.of(series, 24, ties=(Tie((2, 3)),)), noise=np.full(6, 150.0))
    return series, replace(sample, variance=variance), priors


def somewhere(posterior):
    return posterior.centre + np.random.default_rng(1).normal(0, 0.1, len(posterior.centre))


def test_the_loop_solves_the_papers_equations():
    def rates(_, state):
        x, y, z = state
        gate = x**20 / (x**20 + 400**20) + 200**10 / (y**10 + 200**10)
        return 80 - 0.1 * x, 30 * x**4 / (x**4 + 500**4) - 0.05 * y, 100 * gate - 0.25 * z

    times = np.linspace(0, 30, 16)
    exact = solve_ivp(rates, (0, 30), [0, 0, 0], t_eval=times, rtol=1e-10, atol=1e-10).y.T
    np.testing.assert_allclose(simulate(examples.feed_forward_loop("OR"), times), exact, atol=0.01)
    assert np.abs(simulate(examples.feed_forward_loop("AND"), times) - exact).max().max() > 100


def test_a_simulation_resumes_and_can_be_perturbed():
    network = examples.feed_forward_loop()
    whole = simulate(network, [30, 10])
    state = whole.xs(10, level="time")[["Z", "X", "Y"]]
    np.testing.assert_allclose(simulate(network, 30, start=10, state=state), whole[:1], atol=0.01)
    network.nodes["X"]["alpha"] = 0
    network.edges["Y", "Z"]["kappa"] = np.inf
    after = simulate(network, 200, start=10, state=state).iloc[0]
    assert after["X"] == pytest.approx(state["X"].item() * np.exp(-19))
    assert after["Z"] == pytest.approx(400)
    with pytest.raises(InputError, match="from 10 on"):
        simulate(network, [5], start=10)


def test_the_network_likelihood_is_a_mixture_over_times_and_branches(parts):
    _, sample, priors = parts
    posterior = network_posterior(STRUCTURE, sample, priors)
    x = somewhere(posterior)
    logs = dict(zip(posterior.keys, x[posterior.slots], strict=True))
    noise = np.exp([logs[ParameterName("noise", g)] for g in range(6)])[:, None, None]
    curves = posterior.kernel.curves(x)
    sd = noise * np.sqrt(sample.variance.reshape(curves.shape))
    density = norm.logpdf(sample.values[:, :, None, None], curves, sd).sum(axis=1)
    times = np.arange(60)
    allowed = (sample.windows[..., :1] <= times) & (times < sample.windows[..., 1:])
    expected = logsumexp(density, axis=(1, 2), b=sample.weights * allowed).sum()
    assert posterior.kernel.evaluate(x)[0] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("whole", [False, True])
def test_gradients_match_finite_differences(parts, whole):
    series, sample, priors = parts
    build, cells = (network_posterior, sample) if whole else (gene_posterior, series)
    kernel = (posterior := build(STRUCTURE, cells, priors, 2.0)).kernel
    x, unit = somewhere(posterior), np.eye(len(posterior.centre))
    slopes = [(kernel.evaluate(x + e)[1] - kernel.evaluate(x - e)[1]) / 2e-3 for e in unit * 1e-3]
    gradient = kernel.evaluate(x)[2]
    np.testing.assert_allclose(gradient, slopes, rtol=3e-3, atol=0.1)
    # The sampler takes another route to the gradient; one tiny leap from rest shows it.
    momentum = np.zeros((1, len(x)))
    kernel.hamiltonian(x.copy(), unit, np.array([1e-7]), 1, momentum, np.zeros(1))
    np.testing.assert_allclose(momentum[0] / 1e-7, gradient, rtol=1e-3, atol=0.01)


def test_every_instruction_set_gives_the_same_bits(parts, monkeypatch):
    _, sample, priors = parts
    found = set()
    for name in available_instruction_sets():
        monkeypatch.setattr(
            "wasabi.snapshot.fit.likelihoods.ode", import_module(f"wasabi._kernels.{name}.ode")
        )
        posterior = network_posterior(STRUCTURE, sample, priors)
        found.add(posterior.fit([somewhere(posterior)], iterations=3)["logs"].tobytes())
    assert len(found) == 1


def test_genes_fitted_together_share_their_parameters(parts):
    models = {"C": "A AND NOT D", "D": "A AND NOT C"}
    logs = fit_genes(parts[0], "ABCDEF", models, duration=24, ties=["C,D"]).logs
    assert logs[ParameterName("kappa", 2, 3, -1)] == logs[ParameterName("kappa", 3, 2, -1)]
    assert np.exp(logs[ParameterName("kappa", 2, 3, -1)]) == pytest.approx(200, rel=0.1)
    assert np.exp(logs[ParameterName("kappa", 2, 0, 1)]) == pytest.approx(300, rel=0.1)


def test_a_narrow_prior_holds_its_parameter(loop_series):
    model = fit_genes(loop_series, "XYZ", {"Y": "X"}, duration=30, priors={"lambda:Y": (0.4, 1e-3)})
    assert np.exp(model.logs[ParameterName("lambda", 1)]) == pytest.approx(0.4, rel=0.01)
