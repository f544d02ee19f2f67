"""The tests of a response, the hidden factors and their shifts, on planted truths."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

import wasabi
from wasabi.estimation import KnownRates
from wasabi.estimation.depth import estimate_depth
from wasabi.inference.arms import read_arms
from wasabi.inference.joint import responses, shifts
from wasabi.inference.joint.factors import spiked_factors
from wasabi.inference.joint.method import prepare
from wasabi.inference.joint.settings import SETTINGS
from wasabi.inference.problem import Problem
from wasabi.model.edge_prior import EdgePrior


@pytest.mark.parametrize("strength", [0.0, 0.4, 1.5])
def test_a_spike_is_found_only_beyond_the_noise(strength):
    random, genes, noise = np.random.default_rng(0), 100, 0.05**2  # the semicircle ends at 1
    upper = np.triu(random.normal(0, noise**0.5, (genes, genes)), 1)
    direction = random.choice([-1, 1], genes) / genes**0.5
    excess = upper + upper.T + strength * np.outer(direction, direction)
    loadings, found = spiked_factors(excess, 0.0)
    assert found == pytest.approx(noise, rel=0.1)
    assert loadings.shape[1] == (strength > 1)
    if loadings.size:
        assert (loadings**2).sum() == pytest.approx(strength, rel=0.1)
        assert abs(np.corrcoef(loadings[:, 0], direction)[0, 1]) > 0.9


@pytest.mark.parametrize("strength", [0.0, 3.0])
def test_few_cells_of_many_genes_show_no_factor_by_chance(strength):
    random, genes, cells = np.random.default_rng(0), 300, 400
    shared = random.normal(size=(cells, 1)) * (strength / genes) ** 0.5
    excess = np.corrcoef(random.normal(size=(cells, genes)) + shared, rowvar=False) - np.eye(genes)
    loadings, _ = spiked_factors(excess, 1 / cells)
    assert loadings.shape[1] == (strength > 0)
    assert (loadings**2).sum() == pytest.approx(strength, rel=0.2)
    # Were the pairs' errors independent, as in Wigner's matrices, many would stand out.
    assert spiked_factors(excess, 0.0)[0].shape[1] > 5


def test_discoveries_are_scipys():
    p = np.random.default_rng(0).random((50, 4)) ** [1, 2, 4, 8]
    found = responses.discoveries(p, 0.05)
    assert (found == (false_discovery_control(p) <= 0.05)).all()
    assert 0 < found.sum() < (p <= 0.05).sum()


def observed(library_sd):
    """Twelve genes, of which g00 rises in time and g01 is halved in the arm of X."""
    random, time = np.random.default_rng(0), np.repeat(np.arange(8), 200)
    lowered = np.arange(len(time)) % 2 > 0
    means = 20 * random.lognormal(0, library_sd, (8, 12))[time]
    means[:, 0] *= 1 + time
    means[lowered, 1] /= 2
    cells = pd.DataFrame(random.poisson(means * random.gamma(4, 1 / 4, means.shape)))
    cells = cells.rename(columns="g{:02}".format).assign(time=time)
    data, arms = read_arms(wasabi.read(cells.assign(knockout=np.where(lowered, "X", "control"))))
    problem = Problem(data, KnownRates(), EdgePrior.flat(data.genes), conditions=arms)
    return prepare(problem, estimate_depth(data), SETTINGS)[0].observed


def test_a_sudden_response_of_every_gene_is_no_error_of_the_libraries():
    random, time = np.random.default_rng(0), np.repeat(np.arange(6), 200)
    counts = random.poisson(np.where(time, 45, 0.5)[:, None] * random.gamma(1, 1, (len(time), 4)))
    data = wasabi.read(pd.DataFrame(counts, columns=list("ABCD")).assign(time=time))
    problem = Problem(data, KnownRates(), EdgePrior.flat(data.genes))
    cells = prepare(problem, estimate_depth(data), SETTINGS)[0].observed
    assert responses.rough_library_sd(cells)[0] < 0.1
    assert responses.response_p_values(cells, 0.3).max() < 1e-6


def test_a_response_must_exceed_the_libraries_error():
    cells = observed(0.25)
    guess, most = responses.rough_library_sd(cells)
    assert 0.15 < guess < 0.3 and most > guess
    assert np.flatnonzero(responses.response_p_values(cells, 0.25) < 1e-3).tolist() == [0, 1]
    assert (responses.response_p_values(cells, 0.0) < 1e-3).sum() > 8


def test_contrasts_find_the_gene_that_an_arm_moves():
    contrasts = responses.arm_contrasts(observed(0.0), 0.02)
    assert np.argwhere(np.abs(contrasts.z) > 4).tolist() == [[1, 1]]
    assert contrasts.value[1, 1] == pytest.approx(-0.5 / 0.75, abs=0.1)


def test_shifts_are_least_squares_where_clear_and_zero_where_not():
    random = np.random.default_rng(0)
    loadings = random.normal(0, 0.3, (60, 2))
    effects = loadings @ [[2, 0], [-1, 0]] + random.normal(0, 0.05, (60, 2))
    found = shifts._project(effects, np.full((60, 2), 0.05**-2), loadings)
    assert found[0] == pytest.approx(np.linalg.lstsq(loadings, effects[:, 0])[0], abs=0.01)
    assert not found[1].any()


@pytest.mark.parametrize("related", [True, False])
def test_an_unseen_knockout_is_predicted_only_if_the_arms_follow_the_cells(related):
    random = np.random.default_rng(0)
    loadings = random.normal(0, 0.3, (40, 2))
    moves = -2 * (loadings if related else random.normal(0, 0.3, (40, 2)))
    lowered = {gene: (gene, 1.0) for gene in range(30)}
    effects = loadings @ moves.T
    precision = np.full((40, 30), 1e4)
    found = shifts.predict_knockouts(effects[:, :30], precision, loadings, loadings, lowered)
    predicted = found.loadings @ np.tensordot(found.slopes, found.ways, 1).T
    if related:
        assert predicted[:, 30:] == pytest.approx(effects[:, 30:], abs=1e-6)
        assert np.median(found.by_arm, axis=0) == pytest.approx([0, 2], abs=0.05)
        # Without sampling error no arm's effect is shrunk, and all have the common slopes.
        sure = 1e8 * precision
        exact = shifts.predict_knockouts(effects[:, :30], sure, loadings, loadings, lowered)
        assert np.abs(exact.by_arm - exact.slopes).max() < 1e-6
    else:
        assert np.abs(predicted).mean() < 0.3 * np.abs(effects).mean()


def test_candidates_allow_that_a_new_knockout_is_one_of_the_few_that_matter():
    random = np.random.default_rng(0)
    strengths = np.r_[np.full(17, 0.05), 1, 1, 1]
    direction, none = random.normal(size=40), np.zeros((40, 1))
    effects, lowered = np.outer(direction, strengths), {gene: (gene, 1.0) for gene in range(20)}
    new = shifts.predict_knockouts(effects, np.full((40, 20), 1e4), none, none, lowered)
    weights = [1, 3, *[1] * 10]
    drawn = shifts.draw_slopes(new, weights, random)[:, 30]
    found = drawn @ new.ways[:, 30] @ new.loadings.T @ direction / (direction @ direction)
    assert np.average(found, weights=weights) == pytest.approx(found[0])
    assert found[0] == pytest.approx(strengths.mean(), rel=0.2)
    assert found.max() > 0.7
    assert np.median(found) < 0.1
