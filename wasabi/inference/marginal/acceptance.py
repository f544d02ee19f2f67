"""The candidates' fit distances, and yardsticks for them: directed runs, and no edge at all."""

from collections.abc import Mapping, Sequence
from itertools import chain

import networkx as nx
import numpy as np

from wasabi.inference.fit import gene_distances, record_fit
from wasabi.inference.marginal.beam import grow
from wasabi.inference.marginal.calibration import FitInputs, Proposal, calibrate, seconds_per_task
from wasabi.inference.marginal.networks import Ancestry, GeneFit, ancestry, build
from wasabi.inference.marginal.schedule import WaveStep, schedule
from wasabi.model.edge_prior import EdgePrior
from wasabi.model.streams import stream_key
from wasabi.parallel.run import Run
from wasabi.waves import Waves

_Z_95 = 1.645  # a normal quantile needs half as many runs as an empirical one, for its error
_FIT_CELLS = 2048  # enough that the simulation adds little to the sampling error of the data


def acceptance_threshold(
    inputs: FitInputs, waves: Waves, network: nx.DiGraph, runs: int, run: Run
) -> float:
    """The fit distance that `network`'s edges stay within in 95% of `runs` new calibrations."""
    edges = {(r, t): 1 if sign == "+" else -1 for r, t, sign in network.edges(data="sign")}
    prior = EdgePrior.from_lists(inputs.marginals.genes, edges, regulators=[])
    steps = schedule(waves, prior, (), inputs.marginals.times[-1])
    seconds = runs * len(steps) * seconds_per_task(inputs.clock)
    label = "repeating directed runs"
    distances = run.map(_directed_run, (inputs, steps), range(runs), label=label, seconds=seconds)
    return float(np.mean(distances) + _Z_95 * np.std(distances, ddof=1))


def unregulated_at_best(inputs: FitInputs, run: Run) -> dict[str, GeneFit]:
    """The genes without any edge, each at the constant level that fits it best."""
    genes, last = inputs.marginals.genes, inputs.marginals.times[-1]
    tasks = [Proposal(gene, last, (), ()) for gene in genes]
    seconds = len(genes) * seconds_per_task(inputs.clock) / 2
    found = run.map(calibrate, inputs, tasks, label="calibrating", seconds=seconds)
    return dict(zip(genes, map(GeneFit._make, found), strict=True))


def measured_networks(
    inputs: FitInputs, candidates: Sequence[Mapping[str, GeneFit]], run: Run
) -> list[nx.DiGraph]:
    """The networks, with their fit distances on noise that no calibration has seen.

    A gene's distance turns only on its ancestors, so it is found once for all who share those.
    """
    genes = inputs.marginals.genes
    keys = [[(gene, ancestry(fits, [gene])) for gene in genes] for fits in candidates]
    distances: dict[tuple[str, Ancestry], float] = {}
    tasks = []
    for own in keys:
        if new := [key for key in own if key not in distances]:
            distances |= dict.fromkeys(new, np.nan)
            tasks.append(new)
    seconds = len(distances) * seconds_per_task(inputs.clock) / 4
    found = run.map(_distances, inputs, tasks, label="simulating", seconds=seconds)
    distances.update(zip(chain(*tasks), chain(*found), strict=True))
    networks = [build(inputs.base, fits, genes) for fits in candidates]
    for network, own in zip(networks, keys, strict=True):
        record_fit(network, np.array([distances[key] for key in own]))
    return networks


def _distances(inputs: FitInputs, genes: list[tuple[str, Ancestry]]) -> list[float]:
    fits = {name: fit for _, above in genes for name, fit in above}
    network = build(inputs.base, fits, [gene for gene, _ in genes])
    found = gene_distances(network, inputs.marginals, stream_key(inputs.seed, "fit"), _FIT_CELLS)
    return list(found[: len(genes)].tolist())


def _directed_run(shared: tuple[FitInputs, list[WaveStep]], number: int) -> float:
    inputs, steps = shared
    inputs = inputs._replace(seed=stream_key(inputs.seed, "directed", number))
    (fits,), _ = grow(steps, lambda tasks: [calibrate(inputs, task) for task in tasks])
    genes = [(gene, ancestry(fits, [gene])) for gene in inputs.marginals.genes]
    return float(np.mean(_distances(inputs, genes)))
