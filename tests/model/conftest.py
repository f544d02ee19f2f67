import pytest

from wasabi.model.network import interaction, new_network


def _two_state(**changes):
    rates = {"d0": 0.2, "d1": 0.05, "s0": 100.0, "s1": 2.0, "beta_on": 1.0, "beta_off": 1.0}
    return rates | {"kon_min": 0.01, "kon_max": 0.3, "koff_min": 0.3, "koff_max": 1.9} | changes


def _bursty(**changes):
    rates = {"d0": 0.2, "d1": 0.05, "s1": 2.0, "burst_size": 30.0, "beta_on": 1.0}
    return rates | {"kon_min": 0.01, "kon_max": 0.5} | changes


@pytest.fixture
def lone_gene():
    """Builds a network of one unregulated gene, X, whose values are reported without noise."""

    def build(kind, dt=None, **changes):
        network = new_network(burn_in=60.0, counted=False)
        network.add_node("X", **{"two-state": _two_state, "bursty": _bursty}[kind](**changes))
        if dt:
            network.graph["dt"] = dt
        return network

    return build


@pytest.fixture
def circuit():
    """Two-state genes with feedback, self-activation, three exponents and varying rates."""
    network = new_network(burn_in=20.0)
    network.add_node("A", **_two_state(beta_on=0.05, d0={"times": [0, 30], "values": [0.2, 0.3]}))
    network.add_node("B", **_two_state(beta_on=0.1, s1={"times": [5, 20], "values": [2, 6]}))
    network.add_node("C", **_two_state(d1={"times": [0, 30], "values": [0.05, 0.1]}))
    network.add_edge("stimulus", "A", **interaction(4))
    network.add_edge("A", "B", **interaction(3, 2000))
    network.add_edge("B", "B", **interaction(1.5, 3000, 4))
    network.add_edge("B", "C", **interaction(-3, 1500, 2.7))
    network.add_edge("C", "A", **interaction(-1, 2500))
    return network
