"""The first stage: each gene's own parameters, before any edge."""

from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from wasabi.arrays import Array
from wasabi.data.cells import TimeCourse
from wasabi.estimation.depth import Depth, network_measured_like, sample_depths
from wasabi.estimation.feedback import feedback_exponent
from wasabi.estimation.moments import Moments, moments, split, time_means
from wasabi.estimation.noise import noise_sd
from wasabi.estimation.promoter import Noise, bootstrapped, estimate_promoter
from wasabi.estimation.protein import mean_protein
from wasabi.inference.marginal.rates import GeneRates
from wasabi.model.network import basal, rate_at
from wasabi.model.streams import stream_key
from wasabi.parallel.run import Run

_KON_MIN = 0.005  # of the usual d0: the paper's 0.001 per hour, for an mRNA that lives 5 h
_SECONDS_PER_GENE = 0.03
_GENES_PER_TASK = 8  # which share the draws of their bootstraps


class _GeneInputs(NamedTuple):
    samples: list[Array]  # (cells, genes) at each time
    times: Array
    rates: GeneRates
    noise: Noise
    seed: int


def unregulated_network(
    data: TimeCourse, rates: GeneRates, depth: Depth, seed: int, run: Run
) -> nx.DiGraph:
    """All genes without any edge, each at rest in its state at the first time.

    A gene whose distributions suggest self-activation also carries the exponent `gamma_auto`.
    """
    samples = [np.sort(sample, axis=0) for sample in split(data.values, data.time_index)]
    noise = Noise(data.counted, depth.sd, sample_depths(data, depth))
    shared = _GeneInputs(samples, data.sampling_times, rates, noise, stream_key(seed, "bootstrap"))
    batches = run.map(
        _estimate_genes,
        shared,
        range(0, len(data.genes), _GENES_PER_TASK),
        label="estimating rates",
        seconds=len(data.genes) * _SECONDS_PER_GENE,
    )
    network = network_measured_like(data, depth, rates.burn_in)
    network.graph["dt"] = rates.dt
    network.add_nodes_from(zip(data.genes, (n for batch in batches for n in batch), strict=True))
    return network


def expected_proteins(data: TimeCourse, rates: GeneRates, depth: Depth, times: Array) -> Array:
    """The mean proteins (genes, times) that the observed mean mRNA gives."""
    means = time_means(data).mean / sample_depths(data, depth)
    mrna = np.array([np.interp(times, data.sampling_times, trace) for trace in means])
    d1, s1 = (np.array([rate_at(rate, times) for rate in each]) for each in (rates.d1, rates.s1))
    return mean_protein(times, mrna, d1, s1)


def _estimate_genes(shared: _GeneInputs, first: int) -> list[dict[str, Any]]:
    samples = [sample[:, first : first + _GENES_PER_TASK] for sample in shared.samples]
    resampled = zip(*bootstrapped(samples, shared.seed), strict=True)
    return [_estimate_gene(shared, first + n, Moments(*own)) for n, own in enumerate(resampled)]


def _estimate_gene(shared: _GeneInputs, column: int, resampled: Moments) -> dict[str, Any]:
    samples, rates, noise = [s[:, column] for s in shared.samples], shared.rates, shared.noise
    node: dict[str, Any] = {"d0": rates.d0[column], "d1": rates.d1[column], "s1": rates.s1[column]}
    d0, fastest = rate_at(node["d0"], shared.times), 1 / rates.dt
    observed, values = moments(samples), np.concatenate(samples)
    if not noise.counted and values.any():
        node["noise_sd"] = noise_sd(samples, d0, noise, fastest)
        node["detection_limit"] = float(values[values > 0].min()) if not values.all() else 0.0
        noise = noise._replace(sd=float(np.hypot(noise.sd, node["noise_sd"])))
    limits = (_KON_MIN * rates.usual.d0, fastest)
    promoter = estimate_promoter(observed, resampled, values.max(), d0, noise, limits)._asdict()
    kon, koff = promoter.pop("kon"), promoter.pop("koff")
    d1, s1 = rate_at(node["d1"], shared.times), rate_at(node["s1"], shared.times)
    mrna = float(promoter["s0"] / d0[0] * kon / (kon + koff))
    node |= promoter | {
        "beta_on": basal(kon, promoter["kon_min"], promoter["kon_max"]),
        "beta_off": basal(koff, promoter["koff_min"], promoter["koff_max"]),
        "mrna_start": mrna,
        "protein_start": float(mrna * s1[0] / d1[0]),
    }
    if exponent := feedback_exponent(samples, noise):
        node["gamma_auto"] = exponent
    return node
