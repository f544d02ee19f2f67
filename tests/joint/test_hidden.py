"""Causes other than the network: delays, other cells, hidden factors and known nuisances."""

import numpy as np
import pandas as pd
import pytest

import wasabi
from wasabi.inference.joint.cells import unresponsive_share
from wasabi.model.network import interaction

CHAIN = (("stimulus", "A", 10), ("A", "B", 10), ("B", "C", -10))
FAN = tuple(("stimulus", gene, 10 if gene < "F" else -10) for gene in "ABCDEFGH")
TIMES = (0, 6, 14, 26, 44, 66)


def fit(cells, **keywords):
    return wasabi.infer(cells, chains=1, candidates=1, jobs=1, **keywords)


def table(network, times=TIMES, cells=100, **keywords):
    return wasabi.simulate(network, times, cells, seed=1, **keywords).to_frame()


def between_genes(result):
    return result.edges.query("regulator != 'stimulus' and regulator != target")


def says(result, words):
    return any(words in note for note in result.notes)


@pytest.fixture(scope="module")
def fan(toys):
    return table(toys.network(*FAN))


@pytest.fixture(scope="module")
def clean(fan):
    return fit(fan.set_axis([f"cell{number}" for number in range(len(fan))]))


def test_clean_cells_have_no_hidden_state(toys, clean):
    assert toys.called(clean) == set(toys.network(*FAN).edges(data="sign"))
    assert not {"delay", "unresponsive", "factors", "populations"} & clean.best.graph.keys()
    assert (clean.cells.own_time == clean.cells.time).all()


def test_each_cell_keeps_its_name_and_is_written_back(fan, clean):
    anndata = pytest.importorskip("anndata")
    named = fan.set_axis([f"cell{number}" for number in range(len(fan))]).iloc[::-1]
    assert clean.cells.time[named.index].tolist() == named.time.tolist()
    adata = anndata.AnnData(named.drop(columns="time").astype(float))
    clean.write_to(adata)
    assert adata.obs.wasabi_own_time.tolist() == named.time.tolist()
    assert set(adata.obs.wasabi_population) == {"main"}


def test_a_delay_is_found_with_each_cells_own_time(toys):
    random, grid = np.random.default_rng(0), np.arange(0, 67, 2)
    pool = table(toys.network(*FAN), grid, 300)
    times = np.repeat(TIMES, 100)
    own = 2 * np.maximum((times - random.exponential(12, len(times))) / 2, 0).round()
    cells = pool.iloc[own.astype(int) // 2 * 300 + np.arange(len(own)) % 300].assign(time=times)
    names = [f"cell{number}" for number in range(len(cells))]
    result = fit(cells.set_axis(names))
    assert 6 < result.best.graph["delay"]["mean"] < 24
    assert between_genes(result).score.max() < 0.9
    found = result.cells.own_time[names].to_numpy()
    assert np.corrcoef(found[times == 14], own[times == 14])[0, 1] > 0.5
    assert len(wasabi.infer(cells, candidates=1, jobs=1).best.graph["chains"]) == 8


def test_a_latency_that_all_cells_share_is_found_and_simulated(toys):
    network = toys.network(*FAN)
    network.graph["delay"] = {"mean": 4.0, "shape": 1e6}
    cells = table(network, (0, 6, 9, 14, 26, 44), 200)
    delay = wasabi.infer(cells, candidates=1, jobs=1).best.graph["delay"]
    assert 2 <= delay["mean"] <= 6
    assert delay["shape"] > 2


def test_a_bell_shaped_delay_does_not_shorten_the_lifetimes(toys):
    network = toys.network(*FAN[:5], ("A", "F", 10), ("B", "G", -10), ("F", "H", 10))
    network.graph["delay"] = {"mean": 8.0, "shape": 3.0}
    result = fit(table(network, (0, 3, 7, 12, 20, 30, 44, 62), 200))
    delay = result.best.graph["delay"]
    assert delay["mean"] == pytest.approx(8, abs=2.5)
    assert delay["shape"] > 1.5
    assert result.genes.d0.median() == pytest.approx(0.3, rel=0.4)


@pytest.mark.parametrize("share", [0.0, 0.3])
def test_late_cells_tell_the_share_that_never_responds(toys, share):
    network = toys.network(*FAN[:4])
    network.graph["unresponsive"] = share
    data = wasabi.simulate(network, TIMES, 200, seed=1)
    particles = toys.particles(data, *FAN[:4], hyper={"unresponsive": 0.1})
    assert unresponsive_share(particles) == pytest.approx(share, abs=0.01 + share / 5)


def test_cells_that_never_respond_are_fitted_and_simulated(toys):
    # So few genes are not searched for other populations.
    network = toys.network(*FAN[:4])
    cells, resting = table(network, cells=200), table(network, cells=200, condition={"stimulus": 0})
    random = np.random.default_rng(0)
    never, genes = random.random(len(cells)) < 0.2, list("ABCD")
    cells.loc[never, genes] = resting.loc[never, genes]
    names = [f"cell{number}" for number in range(len(cells))]
    result = fit(cells.set_axis(names))
    assert result.best.graph["unresponsive"] == pytest.approx(0.2, abs=0.06)
    assert says(result, "never respond")
    assert between_genes(result).score.max() < 0.5
    late = (cells.time > 40).to_numpy()
    assert ((result.cells.unresponsive[names] > 0.5) == never)[late].mean() > 0.95
    simulated = table(result.best, [66], 2000)
    assert simulated.A.corr(simulated.B) == pytest.approx(cells.A[late].corr(cells.B), abs=0.1)


def test_foreign_cells_are_set_aside(toys, fan):
    random, cells = np.random.default_rng(0), fan.copy()
    foreign = random.random(len(cells)) < 0.1
    cells.loc[foreign, list("ABCDEFGH")] = random.poisson([150, 0] * 4, (foreign.sum(), 8))
    names = [f"cell{number}" for number in range(len(cells))]
    result = fit(cells.set_axis(names))
    assert ((result.cells.population[names] != "main") == foreign).mean() > 0.98
    assert says(result, "of another type")
    assert between_genes(result).score.max() < 0.5


def with_factor(fan):
    random, cells = np.random.default_rng(0), fan.copy()
    score, moved = random.normal(size=len(cells)), list("ABCDEFGH")
    cells[moved] = random.poisson(cells[moved] * np.exp(np.outer(score, [0.5, -0.5] * 4)))
    return cells.set_axis([f"cell{number}" for number in range(len(cells))]), score


def test_a_hidden_factor_makes_no_edges(fan):
    cells, score = with_factor(fan)
    result = fit(cells)
    assert between_genes(result).score.max() < 0.5
    assert abs(np.corrcoef(result.cells.factor1[cells.index], score)[0, 1]) > 0.5


def test_simulated_cells_covary_along_a_hidden_factor_as_the_real_ones_do(toys):
    cells = with_factor(table(toys.network(*FAN), cells=250))[0]
    best = fit(cells).best
    loadings = np.array([best.nodes[gene]["loadings"][0] for gene in "ABCDE"])
    assert loadings * np.sign(loadings[0]) == pytest.approx([0.5, -0.5, 0.5, -0.5, 0.5], abs=0.15)
    real, simulated = (
        np.log1p(each.query("time > 20")[list("ABCDE")]).cov().to_numpy()
        for each in (cells, table(best, cells=1000))
    )
    assert simulated == pytest.approx(real, rel=0.3, abs=0.08)
    assert real[0, 1] < -0.2


def test_a_covariate_takes_the_factors_place(fan):
    cells, score = with_factor(fan)
    result = fit(cells.assign(cycle=score), covariates="cycle")
    assert between_genes(result).score.max() < 0.5
    assert "factor1" not in result.cells


def in_batches(cells):
    random, cells = np.random.default_rng(0), cells.copy()
    batch, genes = random.integers(3, size=len(cells)), cells.columns.drop("time")
    time = pd.factorize(cells.time)[0]
    bias = random.lognormal(0, 0.5, (3, 1, len(genes)))
    bias = bias * random.lognormal(0, 0.15, (3, time.max() + 1, len(genes)))
    cells[genes] = random.poisson(cells[genes] * bias[batch, time])
    return cells.assign(batch=np.array(["x", "y", "z"])[batch])


def test_batches_make_no_edges_and_hide_none(toys, fan):
    result = fit(in_batches(fan))
    assert toys.called(result) == set(toys.network(*FAN).edges(data="sign"))
    assert "factor1" not in result.cells


@pytest.mark.parametrize("trouble", ["shuffled times", "batches"])
def test_no_response_gives_no_edge(toys, clean, trouble):
    cells = table(toys.network(*CHAIN))
    cells["time"] = np.random.default_rng(0).permutation(cells.time)
    result = fit(in_batches(cells) if trouble == "batches" else cells)
    assert result.edges.score.max() < 0.5
    assert says(result, "No gene responds")
    assert not says(clean, "No gene responds")


def test_an_unmeasured_regulators_targets_do_not_regulate_each_other(toys):
    edges = [*FAN[:4], ("stimulus", "X", 10), *(("X", f"T{n}", 10) for n in range(6))]
    cells = table(toys.network(*edges))
    assert cells.query("time == 14").filter(like="T").corr().to_numpy().mean() > 0.3
    edges = between_genes(wasabi.infer(cells.drop(columns="X"), candidates=1, jobs=1))
    assert edges[edges.regulator.str.startswith("T")].score.max() < 0.5
    assert edges.score.max() < 0.9


def test_an_unmeasured_regulator_that_the_stimulus_inhibits_keeps_the_signs(toys):
    edges = [("stimulus", "X", -10), *(("X", f"T{n}", 10) for n in range(10))]
    network = toys.network(*edges)
    network.add_edge("stimulus", "X", **interaction(-7))
    cells = table(network).drop(columns="X")
    result = wasabi.infer(cells, candidates=1, jobs=1)
    found = result.edges.query("regulator == 'stimulus' and target.str.startswith('T')")
    assert found.score.mean() > 0.5 and set(found.sign) == {"-"}
    relayed = [edge for *_, edge in result.best.in_edges(list(found.target), data=True)]
    assert {edge["sign"] for edge in relayed if "relay" in edge} == {"-"}
    simulated = wasabi.simulate(result.best, cells.time.unique(), 500).to_frame()
    seen, made = (each.groupby("time").T0.mean() for each in (cells, simulated))
    assert (seen - made).abs().max() < 0.25 * np.ptp(seen)


ODD = {
    "one gene": lambda cells: cells[["time", "A"]],
    "two times": lambda cells: cells[cells.time.isin([0, 44])],
    "two cells at a time": lambda cells: cells.drop(cells.index[cells.time == 14][2:]),
    "negative times": lambda cells: cells.assign(time=cells.time - (cells.index < 10) * 12),
    "no time 0": lambda cells: cells[cells.time > 0],
    "fifty times": lambda cells: cells.assign(
        time=cells.time + cells.index % 10 * (cells.time > 0) / 2
    ),
}


@pytest.mark.parametrize("design", ODD)
def test_odd_designs(toys, design):
    result = fit(ODD[design](table(toys.network(*CHAIN[:2]), cells=40)))
    assert result.edges.score.between(0, 1).all()
    assert toys.scores(result)["stimulus", "A"] > toys.scores(result)["A", "A"]
    assert np.isfinite(result.genes[["d0", "d1", "fit_distance"]]).all(axis=None)
    assert np.isfinite(result.cells.own_time).all()
    assert np.isfinite(wasabi.simulate(result.best, [0, 30], 20).values).all()
