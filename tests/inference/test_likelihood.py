"""The joint method's parts against SciPy, quadrature and plain NumPy."""

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import solve_ivp

import wasabi
from wasabi.estimation import KnownRates
from wasabi.inference.joint import wiring as at
from wasabi.inference.joint.beliefs import Beliefs
from wasabi.inference.joint.observations import observe
from wasabi.inference.joint.outcomes import NOISE_SD, Depths, pool_cells
from wasabi.inference.joint.particles import Particles
from wasabi.inference.joint.setting import Rules, Setting
from wasabi.inference.joint.shared import Normal, Shared, agreement
from wasabi.inference.joint.timeline import timeline
from wasabi.inference.joint.wiring import Plan, edge_rows
from wasabi.model.edge_prior import EdgePrior
from wasabi.model.network import interaction, new_network


@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize(("bursts", "size"), [(0.3, 1.0), (2.0, 40.0)])
def test_outcomes_have_the_frequencies_of_sampled_cells(counted, bursts, size):
    random, cells = np.random.default_rng(0), 200_000
    depth = random.choice([0.5, 1.5], cells)
    mrna = random.gamma(bursts, size, cells) * depth
    noisy = mrna * random.lognormal(-(NOISE_SD**2) / 2, NOISE_SD, cells)
    values = random.poisson(mrna) if counted else noisy * (noisy > 0.05)
    # As if the gene changed, so that its faintest values are pooled.
    outcomes = pool_cells(values, Depths.of(depth), (values > 20).astype(int), counted)
    frequency = outcomes.cells.sum(axis=0) / cells
    assert np.abs(outcomes.probability(bursts, size) - frequency).sum() < 0.04
    assert np.abs(outcomes.probability(bursts * 2, size / 2) - frequency).sum() > 0.06


@pytest.fixture(scope="module")
def setting():
    network = new_network(burn_in=40.0)
    rates = {"d0": 0.3, "d1": 0.1, "s1": 0.1, "kon_min": 0.004, "kon_max": 0.6, "beta_on": 0.005}
    network.add_nodes_from("AB", burst_size=25.0, **rates)
    network.add_edge("stimulus", "A", **interaction(10))
    network.add_edge("A", "B", **interaction(10, 100, 4))
    cells = wasabi.simulate(network, [0, 4, 12, 24, 48], 500)
    seen = observe(cells, np.ones(2, bool), np.ones(2500))
    line = timeline(seen.times, seen.genes, KnownRates())
    return Setting(seen, line, Rules.of(EdgePrior.flat(seen.genes), seen.genes), 0.0, 0)


@pytest.fixture
def particles(setting):
    return Particles(setting, Beliefs(setting, Shared()), [None, None], 0)


def test_the_expected_mrna_solves_the_model(setting, particles):
    """An unplaced regulator follows its mean, so the target's course is an ODE's."""
    (wiring,) = particles.calibrate(1, [Plan((0,), (1,))], {1: 1}, [])
    value, line = wiring.value, setting.timeline
    theta, midpoint, gamma, d1, _ = edge_rows(value)[0]
    d0, d1 = line.d0[1, 0] * np.exp(value[at.D0]), line.d1[0, 0] * np.exp(d1)

    def bursts(protein):
        y, half = (protein / np.exp(midpoint)) ** np.exp(gamma), np.exp(theta / 2)
        odds = np.exp(value[at.BASAL]) * (1 + half * y) / (half + y)
        return (np.exp(value[at.K_LOW]) + np.exp(value[at.K_HIGH]) * odds) / (1 + odds)

    def slopes(time, state):
        # The kernel holds a regulator's mRNA at each step's value throughout the step.
        source = particles.mrna[0, min(np.searchsorted(line.points, time), len(line.points) - 1), 0]
        return d1 * (source - state[0]), d0 * (bursts(state[0]) - state[1])

    rest = setting.mrna[0, 0]
    exact = solve_ivp(
        slopes, line.times[[0, -1]], [rest, bursts(rest)], t_eval=line.times, max_step=0.002
    )
    assert particles.expected(1, wiring) == pytest.approx(exact.y[1], rel=0.02, abs=0.005)


def test_the_likelihood_is_that_of_the_classes_under_a_negative_binomial():
    random = np.random.default_rng(0)
    counts = stats.nbinom(2, 1 / 11).rvs(6000, random_state=random).astype(float)
    data = wasabi.TimeCourse(counts[:, None], ("X",), np.repeat([0.0, 1, 2], 2000))
    seen = observe(data, np.array([True]), np.ones(6000))
    line = timeline(seen.times, seen.genes, KnownRates())
    setting = Setting(seen, line, Rules.of(EdgePrior.flat(seen.genes), seen.genes), 0.0, 0)
    particles = Particles(setting, Beliefs(setting, Shared()), [None], 0)
    (wiring,) = particles.calibrate(0, [Plan()], {0: 1}, [])
    assert particles.expected(0, wiring) * seen.size == pytest.approx(20, rel=0.06)
    assert seen.size[0] * np.exp(wiring.value[at.SIZE]) == pytest.approx(10, rel=0.25)
    # Against the classes' own frequencies, a right law gains next to nothing but the stray share.
    assert wiring.loglik == pytest.approx(6000 * np.log(1.01), abs=25)


def test_a_cell_s_regulator_informs_its_target(particles):
    (regulator,) = particles.calibrate(0, [Plan(stimulus=1)], {0: 1}, [])
    particles.place(0, regulator)
    (seeing,) = particles.calibrate(1, [Plan((0,), (1,))], {1: 1}, [])
    (blind,) = particles.calibrate(1, [seeing.again], {1: 1, 0: 1}, [])
    assert seeing.loglik > blind.loglik + 3


def test_agreement_is_a_ratio_of_normal_densities():
    law, own, error = Normal(0.2, 0.5), np.array([0.9, 1.0, 0.7]), np.array([0.04, 0.1, 0.2])
    variance = 1 / (1 / error + 1 / law.sd**2)
    moments = np.array([variance * (own / error + law.mean / law.sd**2), variance])
    together = stats.multivariate_normal([0.2] * 3, np.diag(error + 0.05) + 0.2).logpdf(own)
    apart = stats.norm(0.2, np.sqrt(error + 0.25)).logpdf(own).sum()
    assert agreement(moments, law) == pytest.approx(together - apart)
