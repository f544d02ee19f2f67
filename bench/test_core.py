"""The compiled core. `WASABI_INSTRUCTIONS=avx2` times another instruction set."""

import harissa
import numpy as np
import pytest
from scipy.stats import wasserstein_distance

import wasabi
from wasabi._kernels import INSTRUCTION_SET, limit_threads
from wasabi.model.clock import Clock
from wasabi.model.stepper import Stepper

GENES, HOURS, BURN_IN = 100, 100.0, 60.0


def record(benchmark, name, value):
    benchmark.extra_info[name] = value
    print(f"\n{benchmark.name} ({INSTRUCTION_SET}): {value:.3g} {name}")


@pytest.mark.parametrize("threads", [1, 2])
def test_stepper(benchmark, threads):
    clock = Clock.through([HOURS], dt=0.5, burn_in=BURN_IN)
    stepper = Stepper(wasabi.examples.tree(GENES), clock, seed=0)
    state = stepper.initial_state(4096)
    with limit_threads(threads):
        benchmark(stepper.run, state)
    assert state[1].mean() > 1
    steps = state[0].size * clock.steps
    record(benchmark, "ns per gene, cell and step", 1e9 * benchmark.stats["median"] / steps)


def test_simulate_beside_harissa(benchmark):
    with limit_threads(1):
        cells = benchmark(wasabi.simulate, wasabi.examples.tree(GENES), [HOURS], 2000)
    assert cells.values.shape == (2000, GENES)
    record(benchmark, "us per cell", 1e6 * benchmark.stats["median"] / 2000)


def same_tree():
    """Our tree in Harissa's terms: the same edges, signs and decay rates, its default bursts."""
    tree = wasabi.examples.tree(GENES)
    number, model = {gene: n for n, gene in enumerate(tree)}, harissa.NetworkModel(GENES)
    for regulator, gene, theta in tree.edges(data="theta"):
        model.inter[number[regulator], number[gene]] = 10 * np.sign(theta)
        model.basal[number[gene]] = -5 * np.sign(theta)
        model.d[:, number[gene]] = tree.nodes[gene]["d0"], tree.nodes[gene]["d1"]
    return model


def mostly_silent_tree():
    """Harissa's own: so deep that few genes ever burst, and its cost is per burst."""
    np.random.seed(0)  # noqa: NPY002 - Harissa draws its tree from the global state
    return harissa.Tree(GENES)


@pytest.mark.parametrize("build", [same_tree, mostly_silent_tree])
def test_harissa(benchmark, build):
    """Over the same 160 hours, once compiled."""
    model = build()
    settings = {"burnin": BURN_IN, "use_numba": True}
    cell = benchmark.pedantic(model.simulate, (HOURS,), settings, rounds=100, warmup_rounds=1)
    assert cell.m.shape == (1, GENES)
    record(benchmark, "us per cell", 1e6 * benchmark.stats["median"])


@pytest.mark.parametrize("distance", [wasabi.kantorovich, wasserstein_distance])
@pytest.mark.parametrize("size", [500, 100_000])
def test_kantorovich(benchmark, distance, size):
    first, second = np.random.default_rng(0).gamma(2, 50, (2, size))
    assert benchmark(distance, first, second[: size // 3]) < 20


def test_hill(benchmark):
    protein = np.linspace(0, 200, 1_000_000, dtype=np.float32)
    assert benchmark(wasabi.hill, protein, 3.0, 50.0)[0] == pytest.approx(1)
