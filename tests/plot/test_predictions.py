from dataclasses import replace

import numpy as np
import pytest
from matplotlib.quiver import Quiver

import wasabi
from wasabi import plot
from wasabi.checks.projection import Projection


@pytest.fixture(scope="module")
def knockout(screen):
    return wasabi.predict(screen, knockout="G2", cells=300)


def test_courses_are_the_effects_beside_the_controls_cells(knockout, screen):
    assert {axes.get_title("left") for axes in plot.courses(knockout).axes} == {"G2", "G3", "G4"}
    (axes,) = plot.courses(knockout, genes="g3").axes
    baseline, perturbed, real = (line.get_ydata() for line in axes.lines)
    rows = knockout.effects.query("gene == 'G3'")
    np.testing.assert_array_equal([baseline, perturbed], rows[["baseline", "perturbed"]].T)
    control = screen.data.subset(screen.data.arms == "control").to_frame()
    np.testing.assert_allclose(real, control.groupby("time")["G3"].mean())
    assert axes.get_xlabel() == "time (h)"


def test_fates_are_the_shares_with_their_band(knockout):
    name = knockout.types.names[0]
    (axes,) = plot.fates(knockout, types=name).axes
    rows = knockout.fates[knockout.fates["group"] == name]
    np.testing.assert_array_equal(axes.lines[1].get_ydata(), rows["perturbed"])
    band = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert set(band) == {*rows["perturbed_low"], *rows["perturbed_high"]}


def arrows(prediction):
    found = plot.shift(prediction).findobj(Quiver)
    return np.c_[found[0].U, found[0].V] if found else np.empty((0, 2))


def test_arrows_follow_the_users_embedding_and_not_the_silenced_gene(screen):
    logs = np.log1p(screen.data.to_frame()[["G3", "G6"]].to_numpy())
    mapped = replace(screen, data=replace(screen.data, embedding=logs))
    moves = arrows(wasabi.predict(mapped, knockout="G2"))
    assert moves[:, 0].mean() < -3 * abs(moves[:, 1].mean())  # G3 falls, and G6 stays.
    assert not len(arrows(wasabi.predict(mapped, knockout="G6")))  # It has no target.


def test_a_real_cell_is_placed_where_it_is(screen):
    projection = Projection(screen.data)
    placed = projection.place(screen.data.values[projection.rows])
    np.testing.assert_allclose(placed, projection.real, atol=1e-9)


def test_mistakes_get_a_remedy(screen, knockout):
    bare = wasabi.predict(screen.best, knockout="G2", times=[0, 24])
    assert plot.courses(bare)._repr_png_()
    for call, message in [
        (lambda: plot.courses(screen), "of a prediction"),
        (lambda: plot.shift(bare), "real cells"),
        (lambda: plot.fates(knockout, types="neuron"), "no cell type"),
    ]:
        with pytest.raises(wasabi.InputError, match=message):
            call()
