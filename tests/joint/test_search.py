"""The search's moves, and the pooling of posteriors, on cases with a known answer."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import wasabi
from wasabi.inference import joint
from wasabi.inference.joint.draws import draw_networks
from wasabi.inference.joint.echoes import Echoes
from wasabi.inference.joint.hyperpriors import learn_structure
from wasabi.inference.joint.parameters import Fit, RegulatorSet, pack, unpack
from wasabi.inference.joint.posterior import bagged_probabilities, edge_posterior, pool
from wasabi.inference.joint.settings import SETTINGS
from wasabi.inference.joint.sweeps.gates import GateScreen
from wasabi.inference.joint.sweeps.local import LocalSearch
from wasabi.inference.joint.sweeps.parts import break_cycles, rounds
from wasabi.inference.joint.sweeps.screening import Screen
from wasabi.inference.joint.sweeps.siblings import move_siblings
from wasabi.inference.joint.sweeps.state import Chain
from wasabi.model.network import interaction


def fit_of(probability, *causes, sign=1, drifts=False, feedback=()):
    regulators = RegulatorSet(causes, (sign,) * len(causes), drifts)
    return Fit(regulators, frozenset(feedback), 0, 0, *[regulators.value] * 2, probability)


def parents(particles):
    names = [*particles.context.observed.genes, "stimulus"]
    return {n: [names[c] for c in f.regulators.causes] for n, f in zip(names, particles.fits)}  # noqa: B905


def test_a_gene_leaves_a_wrong_regulator_for_the_right_one(toys, twins):
    wrong = [("C", "D", 10) if edge[1] == "D" else edge for edge in toys.twins]
    particles = toys.particles(twins, *wrong)
    screen, random = Screen(particles.context, particles.hyper), np.random.default_rng(0)
    search = LocalSearch(particles, screen, GateScreen(particles, screen), 3, random)
    choice = search.search([particles.fit_of(3)], [])
    assert choice.ranked[0].regulators.causes == (1,)
    assert sum(fit.probability for fit in choice.ranked) == pytest.approx(1)


@pytest.mark.parametrize(
    "start",
    [
        [("A", "B"), ("A", "C"), ("B", "X"), ("B", "Y"), ("B", "Z")],
        [("A", "B"), ("A", "C"), ("C", "X"), ("C", "Y"), ("C", "Z")],
        [("A", "C"), ("A", "X"), ("X", "B"), ("X", "Y"), ("X", "Z")],
        [("A", "B"), ("A", "C"), ("A", "X"), ("X", "Y"), ("X", "Z")],
    ],
    ids=["right already", "under a rival", "under one of themselves", "under a stand-in"],
)
def test_siblings_move_together_to_their_regulator(toys, start):
    truth = [("A", "B"), ("A", "C"), ("B", "X"), ("B", "Y"), ("B", "Z")]
    network = toys.network(("stimulus", "A", 10), *[(*pair, 10) for pair in truth])
    cells = wasabi.simulate(network, toys.times, 200)
    particles = toys.particles(cells, ("stimulus", "A", 10), *[(*pair, 10) for pair in start])
    screen, random = Screen(particles.context, particles.hyper), np.random.default_rng(0)
    for _ in range(2):
        move_siblings(particles, screen, range(6), set(), random)
    assert parents(particles) == {"A": ["stimulus"]} | {gene: [parent] for parent, gene in truth}


@pytest.mark.parametrize("late", ["D", "F"])
@pytest.mark.parametrize("sign", [1, -1], ids=["A and not", "not A or"])
def test_screening_tells_a_gate_from_that_of_a_gene_with_the_same_course(toys, sign, late):
    above = [*toys.twins[:4], ("C", "F", 10), ("D", "d", 10), ("F", "f", 10)]
    network = toys.network(*above, ("A", "T", 10 * sign))
    network.add_edge(late, "T", **interaction(-10 * sign, 10 if sign > 0 else 90, 4))
    cells = wasabi.simulate(network, toys.times, 400)
    particles, genes = toys.particles(cells, *above), cells.genes
    target, context = genes.index("T"), particles.context
    allowed = np.arange(len(context.source)) < context.genes
    allowed[target] = False
    gates = GateScreen(particles, Screen(context, particles.hyper))
    best = next(gates.sets(target, allowed, {target}, np.random.default_rng(0)))
    found = {genes[cause]: best.sign_of(cause) for cause in best.causes}
    assert found == {"A": sign, late: -sign}


@pytest.mark.parametrize("feedback", [0, 1], ids=["closed at the target", "closed elsewhere"])
def test_a_loop_does_not_explain_an_arm_that_only_its_target_hears(feedback):
    # Arm 1 perturbs cause 2, which moves both genes through gene 0.
    z = np.array([[0.0, 6.0], [0.0, 5.0]])
    context = SimpleNamespace(
        genes=2, source=[0, 1, 2], moved_in=[2, 2, 0], treated_in=[0, 0, 2],
        contrasts=SimpleNamespace(z=z),
    )  # fmt: skip
    fits = [fit_of(1, 1, 2, feedback=[1][feedback:]), fit_of(1, 0, feedback=[0][:feedback])]
    echoes = Echoes(context, fits, 0, {0} if feedback else {0, 1})
    assert [echoes.cost(causes) for causes in [(1,), (1, 2), (2,)]] == [18, 0, 0]
    assert Echoes(context, fits, 1, {0, 1} if feedback else {1}).cost((0,)) == 0


def test_partners_are_the_causes_and_their_targets_whatever_the_target_correlates_with(toys, twins):
    particles, (a, b, c, d, e) = toys.particles(twins, *toys.twins), range(5)
    assert particles.partners(d, {d}, [c]) == [c, e]
    assert set(particles.partners(d, {d}, [a])) == {a, b, c}
    assert particles.partners(b, particles.downstream(b), [particles.context.stimulus]) == []


def test_bagging_averages_the_posterior_over_the_sampling_error():
    settings = replace(SETTINGS, doubt=0.0, resamples=200_000)
    residuals = [np.array([0.0, 0.0]), np.array([3.0, 4.0])]
    found = bagged_probabilities(np.array([4.0, 0]), residuals, settings, np.random.default_rng(0))
    exact = stats.norm(4, 5).expect(expit)
    assert found == pytest.approx([exact, 1 - exact], abs=0.005)
    assert abs(found[0] - expit(4)) > 0.05


def test_pooling_averages_rankings_and_merges_a_drift_with_its_edges():
    first = [fit_of(0.5, 1), fit_of(0.3, 2), fit_of(0.2, 1, drifts=True)]
    second = [fit_of(0.9, 2, sign=-1), fit_of(0.1, 1, 2)]
    pooled = pool([first, second])
    assert [fit.regulators.causes for fit in pooled] == [(2,), (1,), (1, 2)]
    assert [fit.probability for fit in pooled] == pytest.approx([0.6, 0.35, 0.05])
    assert not pooled[1].regulators.drifts
    probability, activation = edge_posterior([pooled], [0, 1, 2], [1, 1, 1])
    assert probability[0] == pytest.approx([0, 0.4, 0.65])
    assert activation[0, 1:] == pytest.approx([1, 0.05 / 0.65])


def test_a_network_s_weight_is_how_often_it_came_up():
    options = [[fit_of(0.7, 2), fit_of(0.3)], [fit_of(0.6, 0), fit_of(0.4, 2)]]
    draws = draw_networks(options, [[options]], [0, 1, 2], [0, 1], 1000, seed=0)
    shares = np.array([draw.times for draw in draws]) / sum(draw.times for draw in draws)
    assert shares == pytest.approx([0.42, 0.28, 0.18, 0.12], abs=0.02)


def test_an_edge_is_in_its_share_of_the_drawn_networks():
    options = [[fit_of(0.5, 40), fit_of(0.25, 41), fit_of(0.25, 40, 42)]] * 40
    draws = draw_networks(options, [[options]], list(range(43)), list(range(40)), 21, 0)[1:]
    for gene in range(40):
        assert sum(41 in draw.fits[gene].regulators.causes for draw in draws) == 5


def test_no_drawn_network_has_an_edge_in_both_directions_unless_as_feedback():
    options = [[fit_of(0.9, 1), fit_of(0.1, 2)], [fit_of(0.9, 0), fit_of(0.1, 2)]]

    def networks():
        draws = draw_networks(options, [[options]], [0, 1, 2], [0, 1], 50, seed=0)
        return [[fit.regulators.causes for fit in draw.fits] for draw in draws]

    assert [(1,), (0,)] not in networks()
    options[0][0] = fit_of(0.9, 1, feedback=[1])
    assert networks()[0] == [(1,), (0,)]


def test_parts_hold_every_gene_once_and_keep_targets_with_their_regulators(toys, twins):
    particles = toys.particles(twins, *toys.twins, genes_per_part=3)
    chain = Chain(0, [0, 1, 2, 3, 4], particles.fits)
    assert rounds(particles.context, chain, first=False) == [[[0, 1], [2, 3, 4]]]
    first = rounds(particles.context, chain, first=True)
    assert len(first) > 1
    assert [gene for parts in first for part in parts for gene in part] == chain.order


def test_a_cycle_between_parts_becomes_feedback(toys, twins):
    chain = Chain(0, [0, 1, 2, 3, 4], [fit_of(1, 1), fit_of(1, 0), fit_of(1, 0), None, None])
    break_cycles(toys.particles(twins).context, chain)
    assert [fit.feedback for fit in chain.placed[:3]] == [set(), {0}, set()]


def test_a_divided_search_finds_the_network_whatever_the_workers(toys, twins, monkeypatch):
    divided = partial(joint.search, settings=replace(SETTINGS, genes_per_part=2))
    monkeypatch.setattr(joint, "search", divided)
    one, two = (wasabi.infer(twins, candidates=1, jobs=jobs) for jobs in (1, 2))
    assert one.edges.equals(two.edges)
    assert toys.called(one) == {(a, b, "+" if theta > 0 else "-") for a, b, theta in toys.twins}


@pytest.mark.parametrize("relayed", [False, True])
def test_unmeasured_regulators_stay_likely_only_while_one_is_in_use(toys, twins, relayed):
    particles = toys.particles(twins)
    context, hyper = particles.context, particles.hyper
    network = [fit_of(1, context.stimulus), *[fit_of(1, context.first_relay * relayed)] * 4]
    for _ in range(30):
        hyper = learn_structure(hyper, context, [network])
    assert hyper.relays > 0.5 if relayed else hyper.relays < 0.02


def test_packed_fits_come_back():
    lists = [[fit_of(0.25, 3, 1, sign=-1, feedback=[1]), fit_of(0.5, drifts=True)], []]
    (first, second), none = unpack(pack(lists))
    assert (first.regulators[:3], first.feedback) == (((3, 1), (-1, -1), False), {1})
    assert (second.regulators.key, second.probability, none) == ((frozenset(), True), 0.5, [])


def test_a_drawn_network_comes_whole_from_one_chain():
    chains = [[[[fit_of(1.0, cause)]] * 30] for cause in (30, 31)]
    options = [pool(each) for each in zip(*(chain[0] for chain in chains), strict=True)]
    draws = draw_networks(options, chains, list(range(32)), list(range(30)), 10, 0)
    assert [{fit.regulators.causes for fit in draw.fits} for draw in draws] == [{(30,)}, {(31,)}]
    assert [np.flatnonzero(draw.by_chain).tolist() for draw in draws] == [[0], [1]]


@pytest.mark.parametrize("closed", [True, False], ids=["a switch", "one way"])
def test_the_targets_tell_whether_a_switch_is_closed(toys, closed):
    markers = [(master, f"{master}{n}", 10) for master in "AB" for n in range(3)]
    edges = [("stimulus", "A", 12), ("stimulus", "B", 12), *markers]
    network = toys.network(*edges)
    for pair in [("A", "B"), ("B", "A")][: 1 + closed]:
        network.add_edge(*pair, **interaction(-10, 5 if closed else 9, 4))
    result = wasabi.infer(wasabi.simulate(network, toys.times, 200), candidates=1, jobs=1)
    scores = toys.scores(result)
    assert scores["A", "B"] > 0.5
    assert (scores["B", "A"] > 0.5) == closed
