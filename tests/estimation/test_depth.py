import numpy as np
import pytest

import wasabi
from wasabi.estimation.depth import estimate_depth, network_measured_like

TIMES = np.repeat([0.0, 10, 20, 30, 40, 50], 200)


def counts(mean, seed=0):
    random = np.random.default_rng(seed)
    values = random.poisson(random.gamma(3, mean / 3)).astype(float)
    return wasabi.TimeCourse(values, tuple(f"G{n}" for n in range(values.shape[1])), TIMES)


def mean_correlation(values):
    return np.corrcoef(values.T)[np.triu_indices(values.shape[1], 1)].mean()


def test_depth_is_found_and_leaves_genes_uncorrelated():
    depth = np.random.default_rng(1).lognormal(0, 0.5, len(TIMES))
    data = counts(np.outer(depth, np.geomspace(1, 100, 20)))
    found = estimate_depth(data)
    assert found.sd == pytest.approx(0.5, abs=0.06)
    assert np.corrcoef(np.log(found.factors), np.log(depth))[0, 1] > 0.9
    assert mean_correlation(data.values) > 0.2
    assert abs(mean_correlation(data.values / found.factors[:, None])) < 0.03


def test_a_response_that_all_genes_share_is_not_depth():
    switched = np.random.default_rng(1).uniform(5, 25, len(TIMES)) < TIMES
    data = counts(np.outer(1 + 20 * switched, np.geomspace(1, 10, 20)))
    assert mean_correlation(data.values[TIMES == 20]) > 0.2
    assert estimate_depth(data).sd < 0.1


def test_a_whole_transcriptome_gives_each_sample_its_depth():
    data = counts(np.full((len(TIMES), 2), 10.0))
    data = wasabi.TimeCourse(data.values, data.genes, TIMES, depth=np.where(TIMES < 25, 1e3, 3e3))
    network = network_measured_like(data, estimate_depth(data), 0.0)
    assert network.graph["depth"]["values"] == pytest.approx([0.5] * 3 + [1.5] * 3)


def test_nor_are_the_genes_of_the_commoner_of_two_fates():
    first = np.random.default_rng(1).random(len(TIMES)) < 0.8
    means = np.where(first[:, None], [50.0] * 4 + [1] * 4, [1.0] * 4 + [50] * 4)
    data = counts(means)
    assert estimate_depth(data).sd < 1.1 * np.log(data.values.sum(axis=1)).std()
