import io
import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Bbox

import wasabi
from wasabi import plot
from wasabi.plot.genes import response_times, statuses
from wasabi.plot.layout import arrange
from wasabi.plot.routes import Lanes

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def part(figure, name):
    (collection,) = (
        each for each in figure.axes[0].collections if name in (each.get_gid(), each.get_label())
    )
    return collection.get_paths()


def test_every_plot_displays_and_changes_no_setting(result):
    names = ("embedding", "models", "posteriors")
    if result.kind == "time-course":
        names = ("waves", "consensus", "candidates", "cells", "arms")
    with matplotlib.rc_context({"font.size": 14, "figure.autolayout": True}):
        before = dict(matplotlib.rcParams.copy())
        figures = [getattr(plot, name)(result) for name in ("network", "fits", *names)]
        assert dict(matplotlib.rcParams.copy()) == before
    for figure in figures:
        assert isinstance(figure, Figure) and figure._repr_png_().startswith(b"\x89PNG")
    figures[0].savefig(io.BytesIO(), format="pdf")
    assert "$x_$" in texts(figures[0])


def test_plots_go_on_the_users_axes_in_the_datas_units(course, snapshot):
    figure = Figure((12, 12))
    axes = iter(figure.subplots(3, 3).flat)
    for draw in (plot.network, plot.waves, plot.consensus, plot.candidates):
        ax = next(axes)
        assert draw(course, ax=ax) is figure and ax.has_data()
    np.testing.assert_allclose(
        ax.collections[0].get_offsets()[:, 1], np.sort(course.ranking["fit_distance"])
    )
    for draw, result in ((plot.fits, course), (plot.models, snapshot), (plot.fits, snapshot)):
        ax = next(axes)
        assert draw(result, genes="pi", ax=ax) is figure and ax.has_data()
    assert ax.get_xlim() == (0, 24) and len(figure.axes) == 9
    figure.savefig(io.BytesIO(), format="png")
    with pytest.raises(wasabi.InputError, match="has 2 panels"):
        plot.fits(course, genes=["pi", "mute"], ax=ax)


def test_results_need_no_matplotlib_and_plots_no_pyplot(course, tmp_path):
    course.save(tmp_path / "run")
    script = """if True:
        import sys, wasabi
        result = wasabi.load("run")
        wasabi.infer(result.data, candidates=1, jobs=1, progress=False, out="again")
        wasabi.export.sif(result, "net.sif")
        assert not {"matplotlib", "jinja2"} & {*sys.modules}
        wasabi.write_report(result, "report.html")
        assert not {"matplotlib.pyplot", "anndata"} & {*sys.modules}
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert not (tmp_path / "again/report.html").exists()


def test_columns_follow_the_waves(large):
    result = large(100)
    times = response_times(result)
    columns = [times[column] for column in arrange(result).columns]
    assert sum(map(len, columns)) == 100 and len(columns) <= 10
    assert all(left.max() <= right.min() for left, right in combinations(columns, 2))


def test_at_100_genes_names_fit_their_boxes_and_no_edge_runs_under_one(large):
    figure = plot.network(large(100))
    boxes = [path.get_extents() for path in part(figure, "boxes")]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    to_points = figure.axes[0].transData.inverted()
    names = [text for text in figure.axes[0].texts if text.get_gid()]
    for name, box in zip(names, boxes, strict=True):
        assert name.get_size() >= 8
        assert all(
            box.contains(*corner) for corner in to_points.transform(name.get_window_extent())
        )
    along = np.linspace(0, 1, 20)
    curves = [curve for path in part(figure, "edges") for curve, _ in path.iter_bezier()]
    points = np.concatenate([curve(along) for curve in curves])
    assert not any(Bbox(box).padded(-0.5).count_contains(points) for box in boxes)


def test_edges_of_different_regulators_never_share_a_lane(large):
    layout = arrange(large(40))
    lanes, users = Lanes(layout), {}
    for edge, gaps in zip(layout.edges.itertuples(), lanes.crossings, strict=True):
        for gap in gaps:
            sender = edge.regulator, edge.sign
            offset = lanes.offset(gap, sender)
            assert abs(offset) < 0.5 and users.setdefault((gap, offset), sender) == sender
    assert lanes.busiest > 1


def test_a_snapshot_is_coloured_by_an_annotation_or_a_gene(snapshot):
    stages = pd.DataFrame({"stage": np.resize(["$early_", "late"], len(snapshot.cells))})
    annotated = replace(snapshot, data=replace(snapshot.data, annotations=stages))
    figure = plot.embedding(annotated, colour="stage")
    assert {"$early_", "late"} < set(texts(figure)) and figure._repr_png_()
    (dots,) = plot.embedding(annotated, colour="pi").axes[0].collections
    assert set(dots.get_array()) <= set(snapshot.data.values[:, snapshot.data.genes.index("pi")])


def test_each_edge_ends_at_its_target_and_shows_its_sign_by_shape(large):
    result = large(20)
    layout, figure = arrange(result), plot.network(result)
    boxes = dict(zip(layout.nodes, part(figure, "boxes"), strict=True))
    assert set(layout.edges["sign"]) == {"+", "-"}
    for edge, path in zip(layout.edges.itertuples(), part(figure, "edges"), strict=True):
        assert boxes[edge.target].get_extents().padded(6).contains(*path.vertices[-1])
        assert (path.codes[-2] == Path.MOVETO) == (edge.sign == "-")


def test_genes_without_a_regulator_are_shown_as_such(course):
    assert {"never detected", "no change over time"} < set(texts(plot.network(course)))
    assert arrange(course).idle == ["mute", "steady"]


def test_a_gene_with_only_weak_edges_is_not_shown_as_regulated(large):
    result = large(3)
    result.genes["status"] = ["regulated", "partly explained", "unexplained"]
    assert statuses(result).tolist() == ["regulated", "partly explained", "regulated"]
    result.edges["score"] = 0.4
    assert statuses(result).tolist() == ["uncertain", "uncertain", "unexplained"]


def test_fits_come_worst_first(large):
    result = large(12)
    titles = [text for text in texts(plot.fits(result)) if text in result.data.genes]
    assert titles == result.genes["fit_distance"].sort_values(ascending=False).index.tolist()


def height(outline):
    """Of a shape's centre of area."""
    x, y = outline.vertices.T
    slices = (x[1:] - x[0]) * np.diff(y)
    return np.average((y[1:] + y[:-1]) / 2, weights=slices)


def test_histograms_mirror_each_other_only_if_the_network_fits(large):
    result = large(3)
    cells = wasabi.simulate(result.best, [0, 24, 72], 1000, seed=5)
    gaps = []
    for data in (cells, replace(cells, values=cells.values * 4)):
        figure = plot.fits(replace(result, data=data), genes="G1")
        observed, simulated = (part(figure, name) for name in ("observed", "simulated"))
        gaps.append(
            np.abs(
                np.subtract(*([height(p) for p in side] for side in (observed, simulated)))
            ).max()
        )
    assert gaps[0] < gaps[1] / 3


def test_mistakes_get_a_remedy(course, snapshot):
    for call, message in [
        (lambda: plot.fits(course, genes=["mutt"]), "nearest are 'mute'"),
        (lambda: plot.waves(snapshot), "of a time-course result"),
        (lambda: plot.embedding(course), "of a snapshot result"),
        (lambda: plot.network(course.best), "Give a result"),
        (lambda: plot.network(course, cutoff=50), "from 0 to 1"),
    ]:
        with pytest.raises(wasabi.InputError, match=message):
            call()


@pytest.mark.parametrize("name", ["network", "fits", "models", "posteriors"])
def test_a_constant_gene_can_be_asked_for(snapshot, name):
    shown = " ".join(texts(getattr(plot, name)(snapshot, genes="steady")))
    assert "steady" in shown or "never vary" in shown
