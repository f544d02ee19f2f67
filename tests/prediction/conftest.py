import pandas as pd
import pytest

import wasabi
from wasabi.inference.result import TimeCourseResult
from wasabi.model.network import interaction, new_network
from wasabi.snapshot import examples

TIMES = [0, 6, 12, 24, 48]


def bursty_network(regulators, weight=1.0):
    """Switch-like genes, each activated by the one regulator that it is mapped to."""
    network = new_network(burn_in=20.0)
    network.graph["weight"] = weight
    rates = {"d0": 0.5, "d1": 0.2, "s1": 0.2, "kon_min": 0.02, "kon_max": 2.0, "burst_size": 10.0}
    network.add_nodes_from(sorted(regulators), **rates, beta_on=0.005, fit_distance=0.1)
    for gene, regulator in regulators.items():
        shape = () if regulator == "stimulus" else (50.0, 4.0)
        network.add_edge(regulator, gene, **interaction(9.0, *shape))
    return network


@pytest.fixture(scope="session")
def build():
    return bursty_network


@pytest.fixture(scope="session")
def rivals():
    """A and B rise together, so that either may be what activates C. D follows B."""
    shared = {"A": "stimulus", "B": "stimulus", "D": "B"}
    return [
        bursty_network(shared | {"C": "B"}, 0.6),
        bursty_network(shared | {"C": "A"}, 0.4),
    ]


@pytest.fixture(scope="session")
def undecided(rivals):
    """A result that leans to the first of the rivals."""
    scores = {("stimulus", "A"): 1.0, ("stimulus", "B"): 0.98, ("B", "D"): 0.9}
    scores |= {("B", "C"): 0.6, ("A", "C"): 0.4, ("A", "D"): 0.08, ("C", "D"): 0.02}
    edges = [(*pair, "+", score) for pair, score in scores.items()]
    return TimeCourseResult(
        edges=pd.DataFrame(edges, columns=["regulator", "target", "sign", "score"]),
        candidates=rivals,
        data=wasabi.read(wasabi.simulate(rivals[1], TIMES, 200, seed=5)),
        genes=pd.DataFrame({"fit_distance": 0.1}, pd.Index(list("ABCD"), name="gene")),
        waves=pd.DataFrame(),
        ranking=pd.DataFrame({"weight": [0.6, 0.4], "edges": 4, "fit_distance": [0.1, 0.2]}),
        method="marginal",
    )


@pytest.fixture(scope="session")
def loop():
    """The feed-forward loop, inferred from a snapshot."""
    cells, _ = examples.sample(examples.feed_forward_loop("OR"), 150)
    return wasabi.infer_snapshot(
        cells, root="cell0", duration=30, max_inputs=2, jobs=1, progress=False
    )
