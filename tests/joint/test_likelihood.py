"""The joint method's likelihood against SciPy, differences and cells of a known network."""

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import solve_ivp

import wasabi
from wasabi._kernels import likelihood as at
from wasabi.inference.joint.emission import NOISE_SD, bin_cells
from wasabi.inference.joint.hyperpriors import Normal, agreement
from wasabi.inference.joint.parameters import RegulatorSet, edge_rows

A, B, C, D, E, STIMULUS = range(6)


@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize(("bursts", "size"), [(0.3, 1.0), (2.0, 40.0)])
def test_bins_have_the_frequencies_of_sampled_cells(counted, bursts, size):
    random, cells = np.random.default_rng(0), 200_000
    depth = random.choice([0.5, 1.5], cells)
    mrna = random.gamma(bursts, size, cells) * depth
    noisy = mrna * random.lognormal(-(NOISE_SD**2) / 2, NOISE_SD, cells)
    values = random.poisson(mrna) if counted else noisy * (noisy > 0.05)
    # As if the gene changed, so that its faintest values are pooled.
    means = bursts * size * np.array([0.5, 1.5])
    histogram = bin_cells(values, depth, np.arange(cells) % 2, means, counted)
    frequency = histogram.cells.sum(axis=0) / histogram.cells.sum(axis=(0, 1))
    assert np.abs(histogram.probability(bursts, size) - frequency).sum(axis=0).max() < 0.04
    assert np.abs(histogram.probability(bursts * 2, size / 2) - frequency).sum(axis=0).max() > 0.06


def test_the_expected_mrna_solves_the_model(toys, twins):
    """An unplaced regulator follows its mean, so the target's course is an ODE's."""
    particles = toys.particles(twins)
    (fit,) = particles.calibrate(B, [RegulatorSet((A,), (1,))], {B: 1}, []).fits
    value, line, course = fit.regulators.value, particles.context.timeline, particles.context.mrna
    theta, midpoint, gamma, d1, _ = edge_rows(value)[0]
    d0, d1 = line.d0[B, 0] * np.exp(value[at.D0]), line.d1[A, 0] * np.exp(d1)

    def bursts(protein):
        y, half = (protein / np.exp(midpoint)) ** np.exp(gamma), np.exp(theta / 2)
        odds = np.exp(value[at.BASAL]) * (1 + half * y) / (half + y)
        return (np.exp(value[at.K_LOW]) + np.exp(value[at.K_HIGH]) * odds) / (1 + odds)

    def slopes(time, state):
        # The kernel holds a regulator's mRNA at each step's value throughout the step.
        source = course[A, 0, min(np.searchsorted(line.points, time), len(line.points) - 1)]
        return d1 * (source - state[0]), d0 * (bursts(state[0]) - state[1])

    rest = course[A, 0, 0]
    exact = solve_ivp(
        slopes, line.times[[0, -1]], [rest, bursts(rest)], t_eval=line.times, max_step=0.002
    )
    assert particles.sample_means(B, fit.regulators) == pytest.approx(
        exact.y[1], rel=0.03, abs=0.01
    )


@pytest.mark.parametrize(
    "regulators",
    [
        RegulatorSet((B,), (1,)),
        RegulatorSet((B, E, STIMULUS), (1, -1, 1)),
        RegulatorSet((STIMULUS,), (1,), drifts=True),
    ],
)
def test_the_gradient_agrees_with_differences(toys, twins, regulators):
    particles = toys.particles(twins, *[edge for edge in toys.twins if edge[1] != "D"])

    def at_value(value):
        sets = [regulators._replace(value=value)]
        return particles.calibrate(D, sets, {D: 1}, [A, B, C, E], steps=0)

    (fit,) = particles.calibrate(D, [regulators], {D: 1}, [A, B, C, E]).fits
    free = np.flatnonzero(fit.variance)
    # Off the mode, where the gradient is large, and inside every limit.
    value = fit.regulators.value.copy()
    value[free] += 0.15 * np.random.default_rng(0).normal(size=len(free))
    value[[at.SIZE, at.SMALL_BURSTS, at.D0]] = 0.2, -0.2, 0.1
    edges = edge_rows(value)[: len(regulators.causes)]
    edges[:, at.THETA] = 4 * np.array(regulators.signs)
    edges[:, [at.GAMMA, at.D1, at.START]] = 1.2, 0.2, -0.2
    gradient, steps = at_value(value).gradients[0, free], 0.01 * np.eye(len(value))[free]
    logliks = [[at_value(value + sign * step).fits[0].loglik for step in steps] for sign in (1, -1)]
    differences = np.subtract(*logliks) / 0.02
    assert gradient == pytest.approx(differences, rel=0.02, abs=0.005 * np.abs(differences).max())
    assert np.abs(differences).max() > 10


def test_a_steady_gene_is_negative_binomial(toys):
    counts = stats.nbinom(2, 1 / 11).rvs(6000, random_state=np.random.default_rng(0)) * 1.0
    particles = toys.particles(
        wasabi.TimeCourse(counts[:, None], ("X",), np.arange(6000) // 2000.0), shape_sd=0.0
    )
    found = particles.calibrate(0, [RegulatorSet()], {0: 1}, [])
    regulators, size = found.fits[0].regulators, particles.context.observed.size[0]
    assert particles.sample_means(0, regulators) * size == pytest.approx(20, rel=0.06)
    assert size * np.exp(regulators.value[at.SIZE]) == pytest.approx(10, rel=0.25)


def test_correlations_have_unit_residuals_only_under_the_true_regulator(toys):
    cells = wasabi.simulate(toys.network(*toys.twins), toys.times, 600, seed=2)
    particles = toys.particles(cells, *[edge for edge in toys.twins if edge[1] != "D"])
    sets = [RegulatorSet((B,), (1,)), RegulatorSet((C,), (1,))]
    residuals = particles.calibrate(D, sets, {D: 1}, [A, B, C, E]).residuals[:, 3:, at.CLASSES :]
    right, wrong = (residuals**2).mean(axis=(1, 2))
    assert 0.4 < right < 1.8 < wrong


def test_only_the_true_regulator_gains_what_the_correlations_offer(toys):
    cells = wasabi.simulate(toys.network(*toys.twins), toys.times, 600, seed=2)
    particles = toys.particles(cells, *[edge for edge in toys.twins if edge[1] != "D"])
    sets = [RegulatorSet((B,), (1,)), RegulatorSet((C,), (1,))]
    alone, found = (particles.calibrate(D, sets, {D: 1}, genes) for genes in ([], [A, B, C, E]))
    right, wrong = (
        found.attainable - (fit.loglik - without.loglik)
        for fit, without in zip(found.fits, alone.fits, strict=True)
    )
    # Half a chi-squared with a degree of freedom for each correlation, less its mean.
    assert abs(right) < 3 * np.sqrt(4 * len(toys.times) / 2) < wrong
    assert alone.attainable == 0


def test_a_genes_coupling_stays_bounded_under_any_prior(toys, twins):
    particles = toys.particles(twins)
    priors = particles.hyper.priors | {"coupling": Normal(3.0, 0.01)}
    particles = toys.particles(twins, *toys.twins, hyper={"priors": priors})
    assert np.exp(particles.fit_of(D).regulators.value[at.COUPLING]) == pytest.approx(
        1.35, abs=0.01
    )


def test_agreement_is_a_ratio_of_normal_densities():
    prior, own, error = Normal(0.2, 0.5), np.array([0.9, 1.0, 0.7]), np.array([0.04, 0.1, 0.2])
    variance = 1 / (1 / error + 1 / prior.sd**2)
    moments = np.array([variance * (own / error + prior.mean / prior.sd**2), variance])
    together = stats.multivariate_normal([0.2] * 3, np.diag(error + 0.05) + 0.2).logpdf(own)
    apart = stats.norm(0.2, np.sqrt(error + 0.25)).logpdf(own).sum()
    assert agreement(moments, prior) == pytest.approx(together - apart)


def test_reweighted_cells_give_weighted_counts_and_correlations(toys, twins):
    observed = toys.particles(twins).context.observed
    members = observed.samples.members[4]
    weights = np.ones(len(twins.times))
    weights[members] = np.resize([2.0, 0.0], len(members))
    found, kept = observed.reweighted(weights), members[::2]
    classes = np.bincount(observed.class_of_cell[B, kept], minlength=at.CLASSES)
    assert found.counts[B, 4] == pytest.approx(2 * classes)
    first, second = found.scores_of(4)[[B, D]]
    correlation = first @ second / np.sqrt((first @ first) * (second @ second))
    own = observed.scores_of(4)[[B, D]]
    assert correlation == pytest.approx(np.corrcoef(own[:, ::2])[0, 1], abs=1e-4)
    assert correlation != pytest.approx(np.corrcoef(own)[0, 1], abs=0.01)
