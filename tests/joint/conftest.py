from dataclasses import replace

import pytest

import wasabi
from wasabi.estimation import KnownRates
from wasabi.estimation.depth import estimate_depth
from wasabi.inference.joint.likelihood import Particles
from wasabi.inference.joint.method import prepare
from wasabi.inference.joint.parameters import RegulatorSet
from wasabi.inference.joint.settings import SETTINGS
from wasabi.inference.problem import Problem
from wasabi.model.edge_prior import EdgePrior
from wasabi.model.network import interaction, new_network


class Toys:
    """Small networks whose answer is known, and the joint method's view of their cells."""

    times = (0, 4, 9, 15, 22, 30, 40, 52, 66)
    # B and C have the same timing, and so have their targets: only single cells tell them apart.
    twins = (("stimulus", "A", 10), ("A", "B", 10), ("A", "C", 10), ("B", "D", 10), ("C", "E", -10))

    @staticmethod
    def network(*edges, **graph):
        """Genes of equal kinetics, each off until its regulator says otherwise."""
        network = new_network(burn_in=40.0, **graph)
        for regulator, gene, theta in edges:
            if gene not in network:
                network.add_node(
                    gene, d0=0.3, d1=0.08, s1=0.08, burst_size=25.0, kon_min=0.004, kon_max=0.7,
                    beta_on=0.005 if theta > 0 else 100.0, noise_sd=0.4, detection_limit=1.0,
                )  # fmt: skip
            threshold = None if regulator == "stimulus" else 90 if theta > 0 else 10
            network.add_edge(regulator, gene, **interaction(theta, threshold, 4))
        return network

    @staticmethod
    def called(result):
        edges = result.edges.query("score > 0.5 and regulator != target")
        return set(zip(edges.regulator, edges.target, edges.sign, strict=True))

    @staticmethod
    def scores(result):
        return result.edges.set_index(["regulator", "target"]).score.sort_index()

    @staticmethod
    def particles(data, *edges, conditions=None, hyper=None, **settings):
        """With the genes of `edges` calibrated and placed, in that order."""
        problem = Problem(data, KnownRates(), EdgePrior.flat(data.genes))
        problem = replace(problem, conditions=conditions or problem.conditions)
        context, start = prepare(problem, estimate_depth(data), replace(SETTINGS, **settings))
        particles = Particles(context, replace(start, **hyper or {}), [None] * context.genes, 0)
        number = {name: index for index, name in enumerate((*data.genes, "stimulus"))}
        for regulator, gene, theta in edges:
            target, cause = number[gene], number[regulator]
            regulators = RegulatorSet((cause,), (1 if theta > 0 else -1,))
            partners = particles.partners(target, {target}, [cause])
            (fit,) = particles.calibrate(target, [regulators], {target: 1}, partners).fits
            particles.place(target, fit)
        return particles


@pytest.fixture(scope="session")
def toys():
    return Toys


@pytest.fixture(scope="session")
def twins():
    return wasabi.simulate(Toys.network(*Toys.twins), Toys.times, 120, seed=1)
