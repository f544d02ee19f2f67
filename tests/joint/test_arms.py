"""Experiments with several arms, fitted as one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import wasabi
from wasabi.inference.joint.shifts import fit_shifts
from wasabi.model.network import interaction

FORK = (("stimulus", "A", 10), ("stimulus", "B", 10), ("A", "C", 10), ("B", "D", -10))
TIMES, LATE = (0, 8, 20, 40, 66), (40, 66)


def fit(cells, **keywords):
    return wasabi.infer(cells, **{"chains": 1, "candidates": 1, "jobs": 1} | keywords)


def experiment(network, column, arms, times=TIMES, later=LATE, cells=60):
    """`arms` is {label: keywords of a condition}, sampled `later` unless it is the control."""
    tables = [
        wasabi.simulate(
            network,
            times if label == "control" else later,
            cells,
            condition=done or None,
            seed=seed,
        )
        .to_frame()
        .assign(**{column: label})
        for seed, (label, done) in enumerate(arms.items())
    ]
    cells = pd.concat(tables)
    return cells.set_axis([f"cell{number}" for number in range(len(cells))])


def knockouts(*labels):
    return {"control": {}} | {label: {"knockout": label.split("+")} for label in labels}


def level(result, arm, gene, time=66):
    return wasabi.simulate(result.best, [time], 400, condition=arm).to_frame()[gene].mean()


def apart(cells, *columns):
    """Each gene shuffled within its sample, so that only the arms can tell what regulates it."""
    random, genes = np.random.default_rng(0), cells.columns.drop(list(columns))
    return cells.assign(**cells.groupby(list(columns))[genes].transform(random.permutation))


@pytest.fixture(scope="module")
def network(toys):
    return toys.network(*FORK)


@pytest.fixture(scope="module")
def truth(network):
    return set(network.edges(data="sign"))


@pytest.fixture(scope="module")
def cells(network):
    return experiment(network, "knockout", knockouts("A", "B", "A+B", "C"))


@pytest.fixture(scope="module")
def result(cells):
    return fit(cells, chains=2)


def test_knockouts_give_the_network(toys, result, truth):
    assert toys.called(result) == truth
    assert result.arms.cells.to_dict() == {"control": 300, "A": 120, "B": 120, "C": 120, "A+B": 120}


def test_each_fitted_arm_simulates_its_cells(result, cells):
    for arm, means in cells.query("time == 66").groupby("knockout").mean().iterrows():
        for gene in "CD":
            assert level(result, arm, gene) == pytest.approx(means[gene], abs=15), (arm, gene)
    assert level(result, "control", "C") > level(result, "A", "C") + 30


def test_an_arm_without_effect_is_named(result):
    assert result.arms.effect[["A", "B", "A+B", "C"]].tolist() == [True, True, True, False]
    assert any("no effect on the other genes: C." in note for note in result.notes)


def test_arms_tell_what_the_control_cannot(toys, cells):
    shuffled = apart(cells, "time", "knockout")
    whole, control = (toys.scores(fit(shuffled, where=w)) for w in (None, "knockout=control"))
    assert min(whole["A", "C"], whole["B", "D"]) > 0.9 > min(control["A", "C"], control["B", "D"])


def test_workers_and_order_do_not_matter(result, cells):
    again = fit(cells.sample(frac=1, random_state=0).iloc[:, ::-1], chains=2, jobs=2)
    pd.testing.assert_frame_equal(again.edges, result.edges, check_exact=True)
    pd.testing.assert_frame_equal(again.arms, result.arms, check_exact=True)


def test_efficiency_and_the_cells_that_escaped(network, result):
    cells = experiment(network, "knockout", knockouts("A") | {"escaped": {}}, cells=100)
    escaped = cells.knockout == "escaped"
    half = fit(cells.replace({"knockout": {"escaped": "A"}}))
    assert half.arms.efficiency["A"] == pytest.approx(0.5, abs=0.15)
    assert result.arms.efficiency["A"] > 0.85
    chance = half.cells.perturbed[cells.index]
    assert chance[escaped].mean() < 0.3 < 0.7 < chance[cells.knockout == "A"].mean()


def test_a_perturbed_gene_need_not_be_measured(network):
    result = fit(experiment(network, "knockout", knockouts("A")).drop(columns="A"))
    assert result.arms.direct_targets["A"] == "C"


@pytest.mark.parametrize(
    ("column", "done", "stimulus"),
    [("knockdown", {"knockdown": {"A": 0.1}}, 1), ("overexpress", {"overexpress": "A"}, 0)],
)
def test_other_kinds_of_arm(toys, network, column, done, stimulus):
    """The over-expression is an experiment without a stimulus."""
    arms = {"control": {"stimulus": stimulus}, "A": done | {"stimulus": stimulus}}
    result = fit(experiment(network, column, arms, later=TIMES[1:]), stimulus=stimulus)
    assert ("A", "C", "+") in toys.called(result)
    assert ("stimulus" in set(result.edges.regulator)) == bool(stimulus)
    change = level(result, "A", "C") - level(result, "control", "C")
    assert change < -15 if stimulus else change > 15


def test_vehicle_withdrawal_and_dose(toys, network, truth):
    schedules = {"control": "1", "vehicle": "0", "washed": "0=1,20=0", "half": "0.5"}
    cells = experiment(network, "condition", {a: {"stimulus": s} for a, s in schedules.items()})
    design = pd.DataFrame({"condition": schedules.keys(), "stimulus": schedules.values()})
    result = fit(cells, design=design)
    assert toys.called(result) == truth
    for arm, mean in cells.query("time == 66").groupby("condition").A.mean().items():
        assert level(result, arm, "A") == pytest.approx(mean, abs=15), arm
    with pytest.raises(wasabi.InputError, match="--design"):
        fit(cells)


def test_a_screen_without_times(toys, network):
    cells = experiment(network, "knockout", knockouts("A", "B"), [90], [90], cells=150)
    assert toys.called(fit(cells.drop(columns="time"))) == {("A", "C", "+"), ("B", "D", "-")}


def test_an_edge_prior_settles_what_the_cells_leave_open(toys):
    edges = [("stimulus", "A", 10), *(("A", gene, 10) for gene in "BCD")]
    edges += [("B", "E", 10), ("C", "F", -10), ("D", "G", 10)]
    network = toys.network(*edges)
    cells = wasabi.simulate(network, TIMES, 25, seed=1)
    listed = pd.DataFrame(edges[1:], columns=["source", "target", "weight"])
    plain, helped = fit(cells), fit(cells, edge_prior=listed)
    true = [edge[:2] for edge in edges[1:]]
    assert toys.scores(helped)[true].mean() > toys.scores(plain)[true].mean()
    assert helped.edges.set_index(["regulator", "target"]).prior_gain[true].min() >= 0
    assert any("prior" in note for note in helped.notes)
    assert "prior_gain" not in plain.edges


ODD = {
    "one cell in an arm": lambda cells: cells.drop(cells.index[cells.knockout == "B"][1:]),
    "no control": lambda cells: cells.query("knockout != 'control'"),
    "only one arm": lambda cells: cells.query("knockout == 'A'"),
    "times of its own": lambda cells: cells.assign(time=cells.time + 3 * (cells.knockout == "A")),
    "control at one time": lambda cells: cells.query("knockout != 'control' or time == 0"),
    "one gene": lambda cells: cells[["time", "knockout", "A"]],
    "continuous values": lambda cells: cells.assign(**cells[list("ABCD")] * 1.37),
}


@pytest.mark.parametrize("design", ODD)
def test_odd_designs(network, design):
    result = fit(ODD[design](experiment(network, "knockout", knockouts("A", "B"), cells=25)))
    assert result.edges.score.between(0, 1).all()
    assert np.isfinite(result.genes[["d0", "d1", "fit_distance"]]).all(axis=None)
    assert np.isfinite(result.cells.perturbed).all()
    effects = wasabi.predict(result, overexpress="A", cells=20).effects
    assert np.isfinite(effects.select_dtypes("number")).all(axis=None)


def test_an_arm_that_moves_a_loop_gets_its_own_edge_into_it(toys):
    network = toys.network(("stimulus", "R", 10), ("R", "A", 10), ("A", "B", 10), ("A", "C", 10))
    network.add_edge("B", "A", **interaction(2, 90, 4))
    arms = {
        arm: wasabi.simulate(network, [66], 400, seed=seed, condition=condition).to_frame()
        for seed, (arm, condition) in enumerate(
            {"control": {}, **{gene: {"knockout": gene} for gene in "RAB"}}.items()
        )
    }
    cells = pd.concat([each.assign(knockout=arm) for arm, each in arms.items()], ignore_index=True)
    result = wasabi.infer(cells.drop(columns=["time", "R"]), candidates=1, jobs=1)
    assert "A" in result.arms.direct_targets["R"].split()


def test_shifts_supply_only_what_each_candidate_leaves_of_an_arm(toys, result):
    particles = toys.particles(result.data, conditions=result.conditions)
    context, samples = particles.context, particles.context.observed.samples
    seen = context.observed.mean
    blind = seen[:, context.sample_of[0, samples.time]]
    hyper = replace(particles.hyper, loadings=np.eye(context.genes))
    whole, none = fit_shifts(context, hyper, hyper.loadings, [seen, blind], [1, 1])
    assert not whole.of_arms.any()
    arm = next(n for n, each in enumerate(context.conditions) if set(each.genes) == {"A"})
    assert none.of_arms[arm, context.observed.genes.index("C")] < -0.5


def test_every_candidate_shows_the_arms_that_reach_a_loop_in_a_screen(toys):
    """A needs three unmeasured genes, and its targets could pass for its causes."""
    below = [("A", gene, 10) for gene in "BCDE"]
    network = toys.network(*(("stimulus", gene, 10) for gene in "PQR"), ("P", "A", 10), *below)
    for gene, theta in (("Q", 8), ("R", 8), ("B", 3)):
        network.add_edge(gene, "A", **interaction(theta, 90, 4))
    network.nodes["A"]["beta_on"] *= 2e-4
    cells = experiment(network, "knockout", knockouts(*"PQRAB"), [90], [90], cells=400)
    result = fit(cells.drop(columns=["time", *"PQR"]), chains=2, candidates=6)
    assert {("A", gene, "+") for gene in "BCDE"} <= toys.called(result)
    seen = cells.groupby("knockout").C.mean()
    made = pd.DataFrame(
        {arm: wasabi.simulate(n, [0], 400, condition=arm).to_frame().C.mean() for arm in seen.index}
        for n in result.candidates
    )
    for arm in "PQR":
        shares = ((1 - made[arm] / made.control) / (1 - seen[arm] / seen.control)).to_numpy()
        assert shares == pytest.approx(1, abs=0.75), arm
        assert shares.mean() == pytest.approx(1, abs=0.2), arm


def test_a_fall_of_the_targets_mrna_bounds_the_efficiency(toys, cells):
    # A tenth of the cells without C still have its mRNA, and all of those without A have A's.
    cells, usual = cells.copy(), cells.query("knockout == 'control' and time >= 40")
    cells.loc[cells.knockout == "C", "C"] = usual.C.to_numpy() * (np.arange(120) % 10 == 0)
    cells.loc[cells.knockout == "A", "A"] = usual.A.to_numpy()
    result = fit(cells)
    context = toys.particles(result.data, conditions=result.conditions).context
    least = dict(zip(result.conditions, context.least_efficiency, strict=True))
    assert 0.75 < least["C"] < 0.93
    assert result.best.graph["arms"]["C"]["efficiency"] >= least["C"]
    assert least["A"] == least["control"] == 0


def test_arms_that_reach_no_cause_may_share_their_particles(toys, result):
    def misfit(most_correlated):
        particles = toys.particles(
            result.data, *FORK, conditions=result.conditions, most_correlated=most_correlated
        )
        gene = result.data.genes.index("C")
        own = particles.fit_of(gene).regulators
        found = particles.calibrate(gene, [own], {gene: 1}, list(own.causes), steps=0)
        squares = (found.residuals[0] ** 2).T
        arm = np.array(list(result.conditions))[particles.context.observed.samples.arm]
        return (pd.Series(x.sum(axis=0)).groupby(arm).sum() for x in np.split(squares, [-1]))

    (classes, correlations), (shared, left) = misfit(10_000), misfit(256)
    assert correlations["B"] > 0 == left["B"] < left["control"]
    assert shared.to_numpy() == pytest.approx(classes.to_numpy(), abs=5)
