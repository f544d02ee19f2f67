"""Samples, their nuisances and their other populations, against pandas and planted truths."""

import numpy as np
import pandas as pd
import pytest

import wasabi
from wasabi.estimation.offsets import fit_offsets
from wasabi.estimation.populations import find_populations
from wasabi.estimation.samples import Samples, group_totals

TIMES = np.repeat([0, 5, 10, 20, 40], 240)
GENES = [f"g{number}" for number in range(8)]


def course(means, **columns):
    """Poisson counts, and the row that each of the sorted cells came from."""
    counts = np.random.default_rng(1).poisson(np.broadcast_to(means, (len(TIMES), len(GENES))))
    names = [f"cell{row}" for row in range(len(TIMES))]
    data = wasabi.read(pd.DataFrame(counts, names, GENES).assign(time=TIMES, **columns))
    return data, pd.Index(names).get_indexer(data.cells)


def offsets(data, covariates=None):
    covariates = np.zeros((len(TIMES), 0)) if covariates is None else covariates
    return fit_offsets(
        data.values.T.astype(float), Samples.of(data), np.ones(len(TIMES)), covariates
    )


def test_samples_agree_with_pandas():
    arms = np.random.default_rng(0).choice(["control", "g1", "g2"], len(TIMES))
    data, _ = course(5, knockout=arms)
    labels = ["g2", "control", "g1"]
    samples = Samples.of(data, labels, earliest=5)
    keys = [np.maximum(data.times, 5), [labels.index(arm) for arm in data.arms]]
    groups = pd.DataFrame(data.values).groupby([np.array(key) for key in keys])
    assert list(zip(samples.times[samples.time], samples.arm, strict=True)) == list(groups.groups)
    assert pytest.approx(groups.mean().to_numpy()) == samples.mean(data.values.T).T
    assert [list(m) for m in samples.members] == [list(m) for m in groups.groups.values()]
    assert group_totals(np.array([1.0, 2, 4]), np.array([1, 0, 1])).tolist() == [2, 5]


def test_arms_share_a_library_only_through_a_batch():
    arms, batches = ["control", "g1", "g1", "g2", "g3"], ["x", "x", "y", "y", "z"]
    data, _ = course(5, knockout=np.resize(arms, len(TIMES)), batch=np.resize(batches, len(TIMES)))
    samples = Samples.of(data)
    assert samples.library[:8].tolist() == [0, 0, 0, 1, 2, 2, 2, 3]
    assert samples.batches[:4].tolist() == [2, 1, 2, 1]


@pytest.mark.parametrize("library_sd", [0.0, 0.2])
def test_batches_factors_and_their_spread(library_sd):
    random, batch = np.random.default_rng(0), np.arange(len(TIMES)) % 3
    time = pd.factorize(TIMES)[0]
    bias = random.lognormal(0, 0.4, (3, 1, 8)) * random.lognormal(0, library_sd, (3, 5, 8))
    data, rows = course((20 + TIMES[:, None]) * bias[batch, time], batch=np.array([*"xyz"])[batch])
    found = offsets(data)
    relative = bias / bias.mean(axis=0)
    assert pytest.approx(relative[batch, time][rows], rel=0.15) == found.factors.T
    assert found.library_sd == pytest.approx(library_sd, abs=0.05)


def test_a_batch_per_time_takes_nothing_from_the_response():
    data, _ = course(1 + TIMES[:, None], batch=[f"day{time}" for time in TIMES])
    found = offsets(data)
    assert (found.factors == 1).all()
    assert found.library_sd is None


def test_a_covariate_counts_only_within_samples():
    score, slopes = np.random.default_rng(0).normal(size=len(TIMES)), np.linspace(-0.4, 0.4, 8)
    data, rows = course((5 + TIMES[:, None]) * np.exp(np.outer(score, slopes)))
    factors = offsets(data, (score + TIMES)[rows, None]).factors
    assert np.polyfit(score[rows], np.log(factors).T, 1)[0] == pytest.approx(slopes, abs=0.03)
    assert offsets(data, data.times[:, None]).factors == pytest.approx(1)


START, END = np.array([3.0, 40] * 4), np.array([40.0, 3] * 4)
OTHER = np.array([90.0, 90, 1, 1] * 2)


def populations(theirs):
    """A fifth of the cells go from `theirs[0]` to `theirs[1]`, and the rest from START to END."""
    odd, progress = np.arange(len(TIMES)) % 5 == 0, np.minimum(TIMES / 10, 1)[:, None]
    paths = [first + (last - first) * progress for first, last in (theirs, (START, END))]
    data, rows = course(np.where(odd[:, None], *paths))
    return find_populations(data, Samples.of(data)), odd[rows], data.times


def test_another_type_is_found_at_every_time():
    found, odd, _ = populations((OTHER, OTHER))
    assert found.names == ["main", "other1"]
    assert ((found.of_cell > 0) == odd).mean() > 0.99


def test_unresponsive_cells_are_found_once_the_rest_have_left():
    found, odd, times = populations((START, START))
    assert found.names == ["main", "unresponsive1"]
    assert ((found.of_cell > 0) == odd)[times >= 10].mean() > 0.99
    assert not found.of_cell[times == 0].any()


@pytest.mark.parametrize("share", [0.0, 0.05])
def test_a_rare_type_is_found_without_a_gap_by_staying_in_place(share):
    random, times = np.random.default_rng(0), np.repeat(np.arange(8), 250)
    first, last, other = 6 * random.lognormal(0, 0.7, (3, 24))
    odd = random.random(len(times)) < share
    means = np.where(odd[:, None], other, first + (last - first) * times[:, None] / 7)
    counts = random.poisson(means * random.gamma(3, 1 / 3, means.shape))
    names = [f"cell{row}" for row in range(len(times))]
    data = wasabi.read(pd.DataFrame(counts, names).add_prefix("g").assign(time=times))
    found = find_populations(data, Samples.of(data)).of_cell > 0
    odd = odd[pd.Index(names).get_indexer(data.cells)]
    assert (found != odd).mean() <= share / 2


def test_one_genes_rare_state_is_no_other_population():
    rare = np.arange(len(TIMES)) % 10 == 0
    means = (4 + TIMES[:, None] / 2) * np.random.default_rng(0).gamma(2, 1 / 2, (len(TIMES), 8))
    means[:, 0] = np.where(rare, 200, 0.2)
    data, _ = course(means)
    assert not find_populations(data, Samples.of(data)).of_cell.any()


@pytest.mark.parametrize("end", [END, OTHER], ids=["one fate", "two fates"])
def test_a_fate_is_no_other_population(end):
    assert not populations((START, end))[0].of_cell.any()


def test_nor_is_a_fate_that_some_cells_have_begun_at_the_first_time():
    random = np.random.default_rng(0)
    second = np.arange(len(TIMES)) % 10 < 3
    progress = np.where(TIMES > 0, 1, random.random(len(TIMES)) ** 2)[:, None]
    data, _ = course(START + (np.where(second[:, None], OTHER, END) - START) * progress)
    assert not find_populations(data, Samples.of(data)).of_cell.any()
