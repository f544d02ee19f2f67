from itertools import product

import pytest

from wasabi.inference.marginal.beam import edge_probabilities, grow
from wasabi.inference.marginal.schedule import WaveStep
from wasabi.model.edge_prior import EdgePrior

DISTANCES = {"X": {"a": 3, "b": 1, "c": 8}, "Y": {"a": 20, "b": 10}, "Z": {"a": 0.5, "c": 0.25}}
STEPS = [WaveStep(g, 1.0, tuple(((r, 1),) for r in own)) for g, own in DISTANCES.items()]


def calibrate_all(tasks):
    return [(t.option, 1.0, 1.0, t.end, DISTANCES[t.gene][t.option[0][0]]) for t in tasks]


def distances(**limits):
    found, _ = grow(STEPS, calibrate_all, **limits)
    return [tuple(fit.distance for fit in fits.values()) for fits in found]


def test_the_beam_keeps_the_cheapest_in_order():
    everything = sorted(product(*(own.values() for own in DISTANCES.values())), key=sum)
    assert distances(width=5) == everything[:5]


def test_networks_far_behind_are_pruned():
    assert distances(width=5, tolerance=1) == [(1, 10, 0.25), (1, 10, 0.5)]


def test_an_edge_gets_a_chance_at_each_wave():
    tie = {(("A", 1),): 0.2, (("stimulus", -1),): 0.2}
    prior = EdgePrior.flat("AB")
    once, activation = edge_probabilities([("B", tie)], prior)
    twice, _ = edge_probabilities([("B", tie)] * 2, prior)
    assert activation[1, [0, prior.stimulus]].tolist() == [1, 0]
    assert twice == pytest.approx(1 - (1 - once) ** 2)
    assert 0.2 < once[1, 0] == once[1, prior.stimulus] <= 0.5
