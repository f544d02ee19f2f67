from dataclasses import replace

import numpy as np

import wasabi
from wasabi.model.gains import fit_gains
from wasabi.model.network import genes_of, rate_at

TIMES = [0, 8, 24, 48]


def log_gains(network, data):
    fit_gains([network], data, 0)
    return np.log([rate_at(network.nodes[g].get("gain", 1), TIMES) for g in genes_of(network)])


def test_gains_find_a_library_bias_and_leave_sampling_error():
    network = wasabi.examples.tree(12)
    clean = wasabi.simulate(network, TIMES, 400, seed=1)
    bias = np.random.default_rng(0).normal(0, 0.3, (12, len(TIMES)))
    misread = replace(clean, values=clean.values * np.exp(bias).T[clean.time_index])
    assert not log_gains(network.copy(), clean).any()
    assert np.corrcoef(log_gains(network, misread).ravel(), bias.ravel())[0, 1] > 0.8

    def gap(cells):
        means = (each.to_frame().groupby("time").mean() for each in (cells, misread))
        return np.abs(np.subtract(*means)).mean(axis=None)

    assert gap(wasabi.simulate(network, TIMES, 400, seed=2)) < 0.6 * gap(clean)


def test_too_wide_a_spread_of_depths_is_narrowed():
    network = wasabi.examples.tree(12)
    network.graph["depth_sd"] = 0.3
    cells = wasabi.simulate(network, TIMES, 400, seed=1)
    fit_gains([network], cells, 0)
    assert network.graph["depth_sd"] == 0.3
    network.graph["depth_sd"] = 0.7
    fit_gains([network], cells, 0)
    assert abs(network.graph["depth_sd"] ** 2 - 0.3**2) < 0.05
