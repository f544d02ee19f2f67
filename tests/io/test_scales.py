import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import wasabi

RANDOM = np.random.default_rng(1)
COUNTS = RANDOM.negative_binomial(0.6, 0.05, (300, 6))
AMOUNTS = RANDOM.gamma(0.5, 300, (300, 6)) * (COUNTS > 0)
CT = RANDOM.normal(18, 2, (300, 6)).clip(max=24.5).round(2)
NORMALISED = COUNTS / RANDOM.lognormal(0, 0.4, (300, 1))


def table(values):
    return pd.DataFrame(values, columns=list("ABCDEF")).assign(time=np.repeat([0, 8, 24], 100))


def assert_linear(course, expected):
    np.testing.assert_allclose(np.sort(course.values, 0), np.sort(expected, 0), atol=1e-9)


@pytest.mark.parametrize(
    ("values", "remedy"),
    [
        (np.log1p(COUNTS), "give --values log1p."),
        (np.log2(COUNTS + 1).round(3), "give --values log2."),
        (np.log1p(NORMALISED), "look logged"),
        (np.log2(1 + 1000 * AMOUNTS), "logged"),
        ((COUNTS - COUNTS.mean(0)) / COUNTS.std(0), "look scaled"),
        (CT, "look Ct or logged"),
        (np.where(COUNTS, CT, 999), "--values ct"),
        (np.where(COUNTS, CT, 40).round(), "--values ct"),
    ],
)
@pytest.mark.parametrize("claimed", [None, "counts"])
def test_transformed_values_do_not_pass_as_counts(values, remedy, claimed):
    with pytest.raises(wasabi.InputError, match=remedy):
        wasabi.read(table(values), values=claimed)


@pytest.mark.parametrize("values", [AMOUNTS, AMOUNTS / 80, NORMALISED, COUNTS * 0.3])
def test_amounts_need_no_flag(values):
    course = wasabi.read(table(values))
    assert not course.counted
    assert_linear(course, values)


@pytest.mark.parametrize(
    ("scale", "logged"),
    [
        ("log1p", np.log1p(COUNTS).astype(np.float32)),
        ("log1p", np.log1p(COUNTS).round(4)),
        ("log2", np.log2(COUNTS + 1)),
    ],
)
def test_logged_counts_become_the_counts(scale, logged):
    course = wasabi.read(table(logged), values=scale)
    assert course.counted
    assert course.digest() == wasabi.read(table(COUNTS)).digest()
    np.testing.assert_allclose(course.units.from_linear(course.values.max()), logged.max(), 1e-4)


@pytest.mark.parametrize("code", [0, -np.inf, -30])
def test_plain_log2(code):
    logged = np.log2(AMOUNTS, where=AMOUNTS > 0, out=np.full(AMOUNTS.shape, float(code)))
    course = wasabi.read(table(logged), values="log2")
    assert not course.counted
    assert_linear(course, AMOUNTS)


@pytest.mark.parametrize("code", [25, 999, 0, "Undetermined"])
def test_ct_with_each_code_for_not_detected(code, saved):
    cycles = table(CT).astype(object).mask(table(COUNTS).eq(0).assign(time=False), code)
    course = wasabi.read(saved(cycles.to_csv(index=False)), values="ct")
    assert not course.counted
    assert_linear(course, np.where(COUNTS, 2 ** (25 - CT), 0))
    np.testing.assert_allclose(course.units.from_linear([0, 8]), [25, 22])


def test_limit_of_detection():
    cycles = table(np.where(COUNTS, CT, np.nan))
    with pytest.raises(wasabi.InputError, match=r"missing value.*--detection-limit"):
        wasabi.read(cycles, values="ct")
    course = wasabi.read(cycles, values="ct", detection_limit=20)
    assert_linear(course, np.where((COUNTS > 0) & (CT < 20), 2 ** (20 - CT), 0))
    assert_linear(wasabi.read(table(AMOUNTS), detection_limit=1), AMOUNTS * (AMOUNTS > 1))


@pytest.mark.parametrize("scale", ["ct", "log2", "log1p"])
def test_counts_do_not_pass_as_transformed(scale):
    with pytest.raises(wasabi.InputError, match=f"leave out --values {scale}"):
        wasabi.read(table(COUNTS), values=scale)


def test_whole_molecules_are_not_counts():
    assert not wasabi.read(table(COUNTS), values="molecules").counted


def test_a_snapshot_is_converted_only_when_asked():
    logged = table(np.log1p(AMOUNTS))
    assert_linear(wasabi.read_snapshot(logged), np.log1p(AMOUNTS))
    assert_linear(wasabi.read_snapshot(logged, values="log1p"), AMOUNTS)
    with pytest.raises(wasabi.InputError, match="--values ct"):
        wasabi.read_snapshot(table(np.where(COUNTS, CT, 999)))


@pytest.mark.parametrize("base", [2, 10])
def test_the_base_that_scanpy_recorded(base):
    adata = wasabi.read(table(COUNTS)).to_anndata()
    adata.X, adata.uns["log1p"] = np.log1p(adata.X) / np.log(base), {"base": base}
    course = wasabi.read(adata, values="log1p")
    assert course.digest() == wasabi.read(table(COUNTS)).digest()
    np.testing.assert_allclose(course.units.from_linear(course.values), adata.X)


def test_stray_ct_values_are_not_detected():
    cycles = np.where(COUNTS, CT, 28)
    cycles[[1, 50, 99, 200], 0] = [61.5, 140, 514, 30]
    expected = np.where(cycles < 28, 2 ** (28 - cycles), 0)
    for limit in (28, None):
        assert_linear(wasabi.read(table(cycles), values="ct", detection_limit=limit), expected)


@pytest.mark.parametrize(("neighbours", "steps"), [(10, 1), (15, 1), (30, 1), (15, 3)])
def test_smoothed_counts_are_refused(neighbours, steps):
    cells = wasabi.simulate(wasabi.examples.tree(10), [0, 8, 24, 48], 120)
    logged = np.log1p(cells.values)
    nearest = cdist(logged, logged).argsort(axis=1)[:, :neighbours]
    links = np.zeros((480, 480))
    np.put_along_axis(links, nearest, 1, axis=1)
    links = links + links.T if steps > 1 else links  # as MAGIC does
    smooth = np.linalg.matrix_power(links / links.sum(axis=1, keepdims=True), steps) @ cells.values
    frame = pd.DataFrame(smooth.round(4), columns=cells.genes).assign(time=cells.times)
    with pytest.raises(wasabi.InputError, match=r"smoothed.*raw counts"):
        wasabi.read(frame)
    assert not wasabi.read(frame, values="molecules").counted
    frame[list(cells.genes)] = cells.values / neighbours * 7  # scaled, but each cell's own
    assert not wasabi.read(frame).counted


def test_fractional_columns_among_counts_are_not_genes():
    extra = {"RNA_snn_res.0.5": 3, "S_score": RANDOM.random(300), "glow": RANDOM.random(300)}
    course = wasabi.read(table(COUNTS).assign(**extra))
    assert course.digest() == wasabi.read(table(COUNTS)).digest()
    assert set(course.annotations) == set(extra)
    assert "glow" in wasabi.read(table(COUNTS).assign(**extra), genes="A,glow").genes
    slip = table(COUNTS.astype(float))
    slip.loc[7, "C"] = 2.5
    with pytest.raises(wasabi.InputError, match="'C' has a fraction among counts in row 8"):
        wasabi.read(slip)
