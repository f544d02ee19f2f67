from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree
from scipy.stats import spearmanr

from wasabi import InputError, Snapshot
from wasabi.snapshot import diffusion_map, emulate, examples, genie3, order_cells, wanderlust
from wasabi.snapshot.fit.emulators import gaussian_process
from wasabi.snapshot.neighbours import nearest


def snapshot(values):
    genes = tuple(f"g{g}" for g in range(values.shape[1]))
    return Snapshot(values, genes, tuple(f"cell{i}" for i in range(len(values))))


def with_stages(toggle):
    data, times = toggle
    late = np.array(list("CDEF"))[data.values[:, 2:].argmax(axis=1)]
    middle = np.where(data.values[:, 0] > data.values[:, 1], "a", "b")
    stage = np.where(times < 5, "stem", np.where(times < 12, middle, late))
    return replace(data, annotations=pd.DataFrame({"stage": stage}, index=list(data.cells)))


def test_neighbours_agree_with_scipy(toggle):
    values = toggle[0].values
    distances, rows = nearest(values[:50], values, 7)
    expected = KDTree(values).query(values[:50], 7)
    np.testing.assert_allclose(distances, expected[0], atol=1e-9)
    np.testing.assert_array_equal(rows, expected[1])


def test_diffusion_components_are_eigenvectors_of_the_walk(toggle):
    found = diffusion_map(toggle[0].values)
    np.testing.assert_allclose(found.walk.sum(axis=1), 1)
    np.testing.assert_allclose(
        found.walk @ found.coordinates, found.coordinates * found.eigenvalues, atol=1e-6
    )
    np.testing.assert_array_equal(found.coordinates, diffusion_map(toggle[0].values).coordinates)


def test_wanderlust_follows_a_spiral_that_straight_distance_cannot():
    angle = np.linspace(0, 3.5 * np.pi, 800)
    values = (6 + angle)[:, None] * np.c_[np.cos(angle), np.sin(angle)]
    values += np.random.default_rng(0).normal(0, 0.2, values.shape)
    assert spearmanr(wanderlust(values, 0)[:, 0], angle)[0] > 0.999
    assert spearmanr(np.linalg.norm(values - values[0], axis=1), angle)[0] < 0.8


def test_the_loop_is_one_branch_in_order(loop):
    ordering = order_cells(loop[0], "cell0")
    assert len(ordering.branches) == 1
    assert spearmanr(ordering.time, loop[1])[0] > 0.99


def test_the_toggle_has_a_branch_for_each_fate(toggle, toggle_ordering):
    data, times = toggle
    late = data.values[:, 2:].max(axis=1) > 300
    fates = data.values[late, 2:].argmax(axis=1)
    table = pd.crosstab(fates, toggle_ordering.weights[late].argmax(axis=1))
    assert table.shape == (4, 4)
    assert (table.to_numpy() > 0).sum() == 4
    assert spearmanr(toggle_ordering.time, times)[0] > 0.97
    assert len(order_cells(data, "cell0", branches=2).branches) == 2


def test_a_cloud_of_noise_has_no_branches():
    values = np.random.default_rng(0).normal(10, 1, (300, 3))
    assert len(order_cells(snapshot(values), "cell0").branches) == 1


def test_groups_give_the_branches_and_the_root(toggle):
    ordering = order_cells(with_stages(toggle), "stem", groups="stage")
    assert ordering.branches == tuple("CDEF")
    assert toggle[1][ordering.root] < 1
    assert spearmanr(ordering.time, toggle[1])[0] > 0.97


def test_a_marker_gene_is_highest_at_the_root(loop):
    data, times = loop
    marked = snapshot(np.c_[data.values, 400 * np.exp(-times / 5)])
    assert times[order_cells(marked, "G3").root] < 1


def test_a_given_pseudotime_is_kept_and_split_into_branches(toggle):
    data, times = toggle
    ordering = order_cells(data, pseudotime=(times**2).where(times < 23))
    timed = (times < 23).to_numpy()
    assert spearmanr(ordering.time[timed], times[timed])[0] == pytest.approx(1)
    assert np.isnan(ordering.time[~timed]).all()
    assert len(ordering.branches) == 4


def test_cells_beyond_the_landmarks_are_placed(monkeypatch):
    monkeypatch.setattr("wasabi.snapshot.ordering.subsets.LANDMARKS", 400)
    data, times = examples.sample(examples.toggle_switches(), 1200)
    ordering = order_cells(data, "cell0")
    assert len(ordering.branches) == 4
    assert spearmanr(ordering.time, times)[0] > 0.97


def test_scanpys_root_and_pseudotime_serve_where_none_is_given(loop):
    data, times = loop
    assert order_cells(replace(data, root="cell1")).root == "cell1"
    stored = pd.DataFrame({"dpt_pseudotime": (-times).astype(str)})
    ordering = order_cells(replace(data, annotations=stored, root="cell1"))
    assert spearmanr(ordering.time, times)[0] == pytest.approx(-1)


def test_branches_that_were_asked_for_in_vain_are_said(loop):
    assert "the cells form only" in order_cells(loop[0], "cell0", branches=8).notes[-1]


def test_a_crowd_of_identical_cells_does_not_split_the_graph(loop):
    ordering = order_cells(snapshot(np.r_[np.full((60, 3), -50.0), loop[0].values]), "cell7")
    assert np.ptp(ordering.time[:60]) == 0
    assert ordering.time[0] == ordering.time.min()


def test_a_separate_cluster_is_left_out_unless_a_pseudotime_is_given(loop):
    data = snapshot(np.r_[loop[0].values, loop[0].values + 1e4])
    ordering = order_cells(data, "cell0")
    assert spearmanr(ordering.time[:300], loop[1])[0] > 0.99
    assert np.isnan(ordering.time[300:]).all()
    assert "300 of 600 cells are not connected" in ordering.notes[-1]
    with pytest.raises(InputError, match="disconnected: 2 separate clusters"):
        order_cells(data.subset(np.r_[:20, 300:600]), "cell0", neighbours=10)
    given = pd.Series(np.arange(600), data.cells)
    assert (np.diff(order_cells(data, pseudotime=given).time) > 0).all()


def test_the_emulator_is_a_gaussian_process(monkeypatch):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    monkeypatch.setattr("wasabi.snapshot.fit.emulators.LENGTH_SCALES", (0.25,))
    monkeypatch.setattr("wasabi.snapshot.fit.emulators.SIGNAL_TO_NOISE", np.array([9.0]))
    rng = np.random.default_rng(0)
    grid, bins = np.linspace(0, 1, 21), rng.integers(21, size=40)
    values = rng.normal(3 * np.sin(6 * grid[bins]))
    counts = np.bincount(bins, minlength=21)
    means = np.bincount(bins, values, 21) / np.maximum(counts, 1)
    judge = GaussianProcessRegressor(9 * kernels.Matern(0.25, nu=2.5), alpha=1, optimizer=None)
    expected = judge.fit(grid[bins, None], values - values.mean()).predict(grid[:, None])
    found = gaussian_process(counts, means[:, None], np.ones(1))[:, 0]
    np.testing.assert_allclose(found, expected + values.mean(), atol=1e-8)


def test_the_emulators_leave_the_measurement_noise(toggle, toggle_ordering):
    np.testing.assert_allclose(emulate(toggle[0].values, toggle_ordering).noise, 12, rtol=0.3)


def test_genie3_finds_a_nonlinear_dependence():
    values = np.random.default_rng(0).normal(size=(200, 4))
    values[:, 3] = values[:, 1] ** 2
    importances = genie3(values)
    assert importances[1, 3] > 0.6
    assert not importances.diagonal().any()
