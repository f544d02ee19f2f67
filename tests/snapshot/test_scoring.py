"""The regression on gates, its states, and the cells' departures."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from wasabi.model.edge_prior import EdgePrior
from wasabi.snapshot.logic import logics_of
from wasabi.snapshot.ordering.times import Ordering
from wasabi.snapshot.scoring.bagging import CERTAIN, bag_with_trust
from wasabi.snapshot.scoring.departures import partial_correlations
from wasabi.snapshot.scoring.regression import Likelihood, literals, logic_of, regress
from wasabi.snapshot.scoring.states import States
from wasabi.snapshot.tasks import HERE


def path(means):
    count, genes = means.shape
    times, sizes = np.linspace(0, 1, count), np.ones(count)
    return States(times, means, 0 * means, sizes, np.eye(count, k=-1), np.zeros((genes, genes)))


def test_a_ramp_is_delayed_as_its_equation_says():
    states = path(np.zeros((12, 1)))
    t = states.times[:, None]
    np.testing.assert_allclose(states.delayed(1 + t, 0.2), 1 + t + 0.2 * np.expm1(-t / 0.2))


def test_every_gate_of_up_to_three_inputs_is_read_back(monkeypatch):
    monkeypatch.setattr("wasabi.snapshot.scoring.regression.BEAM", 160)
    rng = np.random.default_rng(0)
    on = rng.random((200, 4)) < 0.5
    odds = np.tile(np.where(np.eye(5), -CERTAIN, -3.0), (2, 1, 1))
    for logic in (own for inputs in ([2], [0, 3], [0, 1, 3]) for own in logics_of(inputs)):
        active = on[:, logic.inputs] == (np.array(logic.signs) > 0)
        target = np.any(
            [active[:, logic.members(term)].all(axis=1) for term in logic.terms], axis=0
        )
        states = path(np.c_[on, target] * 1.0)
        models = regress(Likelihood(states), literals(states, 0, 0), odds, 3)
        best = models.scores[4].argmax()
        assert logic_of(models.inputs[4, best].tolist(), models.gates[4, best]) == logic
        edges = models.edges(softmax(models.scores, axis=1))
        assert edges[(np.array(logic.signs) < 0) * 1, 4, logic.inputs].min() > 0.99


def test_departures_tell_a_regulator_from_a_gene_with_the_same_course():
    rng = np.random.default_rng(0)
    time = np.linspace(0, 1, 1000)
    regulator, twin, own = rng.normal(0, 0.05, (3, 1000))
    values = time[:, None] + np.c_[regulator, twin, regulator + own]
    ordering = Ordering(time, np.ones((1000, 1)), ("only",), values, "cell0")
    scores = partial_correlations(values, ordering, np.ones(1000))
    assert scores[2, 0] > 2 * abs(scores[2, 1])


@pytest.mark.parametrize("useful", [True, False])
def test_an_edge_prior_is_trusted_as_far_as_the_cells_bear_it_out(useful):
    rng = np.random.default_rng(0)
    sources = rng.random((60, 10))
    states = path(np.c_[sources, rng.normal(sources > 0.5, 0.05)])
    genes = [f"g{g}" for g in range(20)]
    targets = np.roll(genes[10:], 0 if useful else 1)
    listed = pd.DataFrame({"regulator": genes[:10], "target": targets, "weight": 1.0, "sign": 0})
    _, trust = bag_with_trust([states], EdgePrior.flat(genes).with_support(listed), 2, HERE)
    assert (np.exp(trust.slope) > 3) == useful
