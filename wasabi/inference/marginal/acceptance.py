"""Yardsticks for a fit distance: repeated directed runs, and the genes without any edge."""

import networkx as nx
import numpy as np

from wasabi.inference.fit import gene_distances
from wasabi.inference.marginal.beam import grow
from wasabi.inference.marginal.calibration import (
    Calibration,
    FitInputs,
    calibrate,
    fitted,
    seconds_per_task,
)
from wasabi.inference.marginal.networks import build
from wasabi.inference.marginal.schedule import WaveStep, schedule
from wasabi.model.edge_prior import EdgePrior
from wasabi.model.streams import stream_key
from wasabi.parallel.run import Run
from wasabi.waves import Waves

_ACCEPTED_SHARE = 0.95
FIT_CELLS = 2048  # enough that the simulation adds little to the sampling error of the data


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
    return float(np.quantile(distances, _ACCEPTED_SHARE))


def unregulated_at_best(inputs: FitInputs, run: Run) -> nx.DiGraph:
    """The genes without any edge, each at the constant level that fits it best."""
    genes, last = inputs.marginals.genes, inputs.marginals.times[-1]
    tasks = [Calibration(gene, last, (), ()) for gene in genes]
    seconds = len(genes) * seconds_per_task(inputs.clock) / 2
    found = run.map(calibrate, inputs, tasks, label="calibrating", seconds=seconds)
    return build(inputs.base, dict(zip(genes, map(fitted, tasks, found), strict=True)))


def _directed_run(shared: tuple[FitInputs, list[WaveStep]], number: int) -> float:
    inputs, steps = shared
    inputs = inputs._replace(seed=stream_key(inputs.seed, "directed", number))
    (fits,), _ = grow(steps, lambda tasks: [calibrate(inputs, task) for task in tasks])
    network = build(inputs.base, fits, inputs.marginals.genes)
    unseen = stream_key(inputs.seed, "fit")
    return float(gene_distances(network, inputs.marginals, unseen, FIT_CELLS).mean())
