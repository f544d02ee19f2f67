"""Public data sets, exactly as their authors saved them."""

import numpy as np
import pytest

import wasabi
from wasabi.io.edge_tables import read_edges
from wasabi.io.rate_tables import read_rates
from wasabi.io.sheets import read_pseudotime


@pytest.mark.parametrize(
    ("name", "keywords", "shape", "last", "counted"),
    [
        ("bargaje2017/ct.csv", {"time": "h", "values": "ct"}, (1896, 96), 120, False),
        ("stumpf2017", {"values": "ct"}, (638, 96), 168, False),
        ("kameneva2021/data.h5ad", {}, (1800, 97), 80, True),
        ("semrau2017/cells.csv", {}, (2449, 41), 96, True),
        ("t2ec_zreika2022/cells.csv", {}, (514, 83), 48, False),
    ],
)
def test_time_course(name, keywords, shape, last, counted, data_folder):
    course = wasabi.read(data_folder / name, **keywords)
    assert (course.values.shape, course.times[-1], course.counted) == (shape, last, counted)
    assert 0.1 < np.mean(course.values == 0) < 0.9


def test_ct_is_refused_as_counts(data_folder):
    with pytest.raises(wasabi.InputError, match="--values ct"):
        wasabi.read(data_folder / "bargaje2017/ct.csv", time="h")


def test_rates_in_var(data_folder):
    path = data_folder / "kameneva2021/data.h5ad"
    assert read_rates(path, wasabi.read(path).genes).shape == (97, 2)


def test_snapshot_with_annotations(data_folder):
    snapshot = wasabi.read_snapshot(data_folder / "moignard2013/cells.csv")
    assert snapshot.values.shape == (597, 18)
    assert snapshot.annotations.loc["cell000", "cell_type"] == "HSC"


def test_beeline(data_folder):
    folder = data_folder / "beeline/HSC/0"
    snapshot = wasabi.read_snapshot(folder)
    assert snapshot.values.shape == (2000, 11)
    assert read_pseudotime(folder / "PseudoTime.csv", snapshot.cells).shape == (2000, 4)
    assert len(read_edges(folder / "refNetwork.csv", snapshot.genes)) == 30
