"""The compiled stepper against a NumPy twin, closed forms and an exact simulator."""

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import wasabi
from wasabi._kernels import core
from wasabi.model.clock import Clock
from wasabi.model.network import genes_of, interaction, rate_at
from wasabi.model.stepper import Stepper
from wasabi.model.streams import stream_key


def twin(network, clock, cells, seed):
    """Equations 1 to 3 and the Euler scheme of Bonnaffoux et al., on the kernel's draws."""
    genes = genes_of(network)
    on, mrna, protein = ({gene: np.zeros(cells) for gene in genes} for _ in range(3))

    def switching(gene, rate, sign, q):
        node, phi = network.nodes[gene], 1.0
        for source, edge in network.pred[gene].items():
            x = (
                q
                if source == "stimulus"
                else (protein[source] / edge["threshold"]) ** edge["gamma"]
            )
            phi = phi * (1 + np.exp(sign * edge["theta"]) * x) / (1 + x)
        drive = node[f"beta_{rate}"] * phi
        return (node[f"k{rate}_min"] + node[f"k{rate}_max"] * drive) / (1 + drive)

    for step, (time, dt) in enumerate(zip(clock.times, np.diff(clock.times), strict=False)):
        q = 1000 * clock.dose[step]
        rates = {g: (switching(g, "on", 1, q), switching(g, "off", -1, q)) for g in genes}
        for gene, (kon, koff) in rates.items():
            d0, d1, s0, s1 = (
                rate_at(network.nodes[gene][r], time) for r in ("d0", "d1", "s0", "s1")
            )
            protein[gene] = protein[gene] + dt * (s1 * mrna[gene] - d1 * protein[gene])
            mrna[gene] = mrna[gene] + dt * (s0 * on[gene] - d0 * mrna[gene])
            kept = np.exp(-dt * (kon + koff))
            chance = on[gene] * kept + kon / (kon + koff) * (1 - kept)
            on[gene] = core.draws(stream_key(seed, gene), step, cells, False) < chance
    return np.array([[level[gene] for gene in genes] for level in (on, mrna, protein)])


def final_state(network, clock, cells, seed):
    stepper = Stepper(network, clock, seed)
    state = stepper.initial_state(cells)
    stepper.run(state)
    return state


def test_each_cell_follows_the_twin(circuit):
    clock = Clock.through([7.3, 40], dt=0.5, burn_in=20, stimulus={0: 1, 12: 0, 25: 1})
    ours = final_state(circuit, clock, 300, 3)

    def share_alike(expected):
        return np.isclose(ours, expected, rtol=1e-3, atol=1e-3).all(axis=(0, 1)).mean()

    # Rounding may flip a draw that lands right on its threshold.
    assert share_alike(twin(circuit, clock, 300, 3)) > 0.99
    circuit.edges["A", "B"]["theta"] = 1.0
    assert share_alike(twin(circuit, clock, 300, 3)) < 0.5


def test_an_unregulated_gene_settles_at_the_beta_law(lone_gene):
    network = lone_gene("two-state", dt=0.02, kon_min=0.3, koff_max=0.7)
    mrna = wasabi.simulate(network, [0], 8000).values[:, 0]
    assert stats.kstest(mrna, stats.beta(0.3 / 0.2, 0.5 / 0.2, scale=500).cdf).pvalue > 0.01
    assert stats.kstest(mrna, stats.beta(0.33 / 0.2, 0.5 / 0.2, scale=500).cdf).pvalue < 1e-4


@pytest.mark.parametrize("bursts", [0.3, 2.0, 6.0])
def test_a_bursty_gene_settles_at_the_gamma_law(lone_gene, bursts):
    network = lone_gene("bursty", kon_min=0.2 * bursts, kon_max=0.2 * bursts)
    mrna = wasabi.simulate(network, [0], 200_000).values[:, 0]
    assert (mrna.mean(), mrna.var()) == pytest.approx((30 * bursts, 900 * bursts), rel=0.03)
    assert stats.kstest(mrna, stats.gamma(bursts, scale=30).cdf).statistic < 0.03
    assert stats.kstest(mrna, stats.gamma(bursts * 1.5, scale=20).cdf).statistic > 0.04


def test_small_bursts_keep_the_mean_and_lower_the_variance(lone_gene):
    network = lone_gene("bursty", kon_min=0.0, kon_max=0.8, beta_on=1 / 3, small_bursts=0.2)
    mrna = wasabi.simulate(network, [0], 100_000).values[:, 0]
    assert (mrna.mean(), mrna.var()) == pytest.approx((30, 900 * (0.2 + 0.8 / 4)), rel=0.03)


def test_a_bursty_target_agrees_with_exact_simulation(lone_gene):
    network = lone_gene("bursty", kon_min=0.0, beta_on=1e-4)
    network.add_node("Y", **network.nodes["X"] | {"beta_on": 0.01})
    network.add_edge("stimulus", "X", **interaction(20))
    network.add_edge("X", "Y", **interaction(8, 2500, 4))
    random, cells, end = np.random.default_rng(0), 6000, 25.0

    def offered(start):
        """Bursts at the highest rate, as (cells, bursts); those past the end have no size."""
        times = start + random.exponential(1 / 0.5, (cells, 80)).cumsum(axis=1)
        return times, random.exponential(30, times.shape) * (times < end)

    (x_at, x_size), (y_at, y_size) = offered(0), offered(-30)
    age = np.maximum(y_at[:, :, None] - x_at[:, None, :40], 0)
    response = 2 * (np.exp(-0.05 * age) - np.exp(-0.2 * age)) / 0.15
    drive = 0.01 * wasabi.hill((response * x_size[:, None, :40]).sum(axis=2), 8, 2500, 4)
    y_size *= random.random(y_at.shape) < drive / (1 + drive)
    exact = [
        (s * np.exp(-0.2 * np.abs(end - t))).sum(axis=1)
        for t, s in ((x_at, x_size), (y_at, y_size))
    ]

    ours = wasabi.simulate(network, [end], 20_000).values
    assert wasabi.kantorovich(ours[:, 1], exact[1]) < 0.06 * exact[1].mean()
    assert np.corrcoef(ours.T)[0, 1] == pytest.approx(np.corrcoef(exact)[0, 1], abs=0.05)
    late = wasabi.simulate(network, [end], 20_000, stimulus={5: 1}).values
    assert wasabi.kantorovich(late[:, 1], exact[1]) > 0.12 * exact[1].mean()


def test_a_gene_on_cached_regulators_takes_the_same_path(circuit):
    circuit.remove_edge("C", "A")
    clock = Clock.through([30], dt=0.5, burn_in=20)
    whole, every = Stepper(circuit, clock, 1), np.arange(clock.steps + 1)
    proteins = whole.run(whole.initial_state(200), protein_at=every).protein
    alone = Stepper(circuit, clock, 1, ["B"])
    paths = alone.run(alone.initial_state(200), inputs=proteins[:1], protein_at=every)
    assert np.array_equal(paths.protein[0], proteins[1])
    with pytest.raises(ValueError, match="inputs"):
        alone.run(alone.initial_state(200))


def test_the_order_of_the_genes_does_not_matter(circuit):
    shuffled = nx.DiGraph(**circuit.graph)
    shuffled.add_nodes_from(reversed(list(circuit.nodes(data=True))))
    shuffled.add_edges_from(reversed(list(circuit.edges(data=True))))
    first, second = (wasabi.simulate(n, [0, 20], 150).to_frame() for n in (circuit, shuffled))
    assert first.equals(second[first.columns])
