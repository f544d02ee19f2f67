"""Scales, nuisances, simulated values, and the test for a trajectory."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from wasabi import Snapshot, read_snapshot
from wasabi.snapshot import order_cells
from wasabi.snapshot.measurement import expression_of, measure, noise_variance
from wasabi.snapshot.ordering.trajectory import has_trajectory


def snapshot(values, **known):
    genes = tuple(f"g{g:02d}" for g in range(values.shape[1]))
    return Snapshot(values * 1.0, genes, tuple(f"cell{i}" for i in range(len(values))), **known)


def waves(cells=400, genes=12):
    """Each gene peaks at a time of its own; the cells are in order."""
    return np.exp(-(((np.linspace(0, 1, cells)[:, None] - np.linspace(0, 1, genes)) / 0.2) ** 2))


def test_ct_gives_the_levels_of_28_minus_ct():
    ct = np.random.default_rng(0).normal(30 - 12 * waves(), 0.5).clip(max=28).round(2)
    frame = snapshot(ct).to_frame()
    saved = [read_snapshot(frame, values="ct", detection_limit=28), read_snapshot(28 - frame)]
    first, second = map(expression_of, saved)
    assert first.measurement == second.measurement == "hurdle"
    np.testing.assert_array_equal(first.stabilised, second.stabilised)
    amounts = snapshot(np.where(ct < 28, 2 ** (28 - ct), 0))
    assert spearmanr(order_cells(amounts, "cell0").time, range(400))[0] > 0.98


@pytest.mark.parametrize("given", [True, False])
def test_counts_are_ordered_by_their_stage_and_not_by_their_depth(given):
    rng = np.random.default_rng(0)
    depth = rng.lognormal(0, 0.8, 400)
    data = snapshot(rng.poisson(30 * depth[:, None] * waves()), depth=depth if given else None)
    assert spearmanr(expression_of(data).depth, depth)[0] > 0.95
    assert spearmanr(order_cells(data, "cell0").time, range(400))[0] > 0.97


def test_a_batch_effect_is_removed_although_one_batch_is_later():
    rng = np.random.default_rng(0)
    clean, late = rng.normal(waves(), 0.05), rng.random(400) < np.linspace(0.25, 0.75, 400)
    shifted = clean + np.outer(late, rng.normal(0, 0.5, 12))
    error = expression_of(snapshot(shifted, batches=late)).levels - clean
    assert error.std(axis=0).max() < 0.02


def test_a_covariate_is_removed_and_batches_that_are_stages_are_not():
    rng = np.random.default_rng(0)
    clean, cycle = rng.normal(waves(), 0.05), rng.normal(size=400)
    data = snapshot(clean + 0.3 * cycle[:, None], covariates=pd.DataFrame({"cycle": cycle}))
    assert (expression_of(data).levels - clean).std(axis=0).max() < 0.02
    staged = expression_of(snapshot(clean, batches=np.arange(400) < 200))
    np.testing.assert_array_equal(staged.levels, clean)
    assert "were not removed" in staged.notes[0]


@pytest.mark.parametrize(
    ("kind", "draw"),
    [
        ("positive", lambda rng, x: rng.gamma(x / 0.5, 0.5)),
        ("counts", lambda rng, x: rng.negative_binomial(4, 4 / (4 + x))),
        ("hurdle", lambda rng, x: (rng.random(x.shape) < x / 12) * rng.normal(12, 1, x.shape)),
    ],
)
def test_simulated_values_are_possible_and_as_noisy_as_the_cells(kind, draw):
    levels = 1 + 9 * waves(20_000, 2)
    values = draw(np.random.default_rng(0), levels)
    expression = expression_of(snapshot(values))
    assert expression.measurement == kind
    network = nx.DiGraph(**expression.graph_attributes())
    network.add_nodes_from((g, expression.node_attributes(g, levels[:, g])) for g in range(2))
    simulated = measure(network, levels, seed=1)
    assert simulated.min() >= 0
    assert (simulated == simulated.round()).all() == (kind == "counts")
    assert np.mean(simulated == 0) == pytest.approx(np.mean(values == 0), abs=0.02)
    assert simulated.mean() == pytest.approx(values.mean(), rel=0.03)
    for variance in (np.var(simulated - levels), noise_variance(network, levels).mean()):
        assert variance == pytest.approx(np.var(values - levels), rel=0.06)


@pytest.mark.parametrize("genes", [5, 30])
@pytest.mark.parametrize("apart", [0, 2])
def test_clusters_of_noise_have_no_trajectory(genes, apart):
    rng = np.random.default_rng(genes)
    noise = rng.normal(np.outer(np.arange(400) % 2, rng.normal(0, apart, genes)))
    counts = rng.poisson(rng.lognormal(2, 0.4, (400, 1)) * np.exp(0.3 * noise))
    for data in (snapshot(noise), snapshot(counts)):
        assert not has_trajectory(data, expression_of(data))


def test_a_trajectory_is_found_in_few_cells_and_lost_by_shuffling(loop):
    data = loop[0].subset(np.arange(0, 300, 5))
    assert has_trajectory(data, expression_of(data))
    shuffled = replace(data, values=np.random.default_rng(0).permuted(data.values, axis=0))
    assert not has_trajectory(shuffled, expression_of(shuffled))
