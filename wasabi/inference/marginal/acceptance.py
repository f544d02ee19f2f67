"""Yardsticks for a fit distance: repeated directed runs, and the genes without any edge."""

from typing import NamedTuple

import networkx as nx
import numpy as np

from wasabi.inference.beam import grow
from wasabi.inference.fit import gene_distances
from wasabi.inference.marginal.calibration import Setting, Task, calibrate, seconds_per_task
from wasabi.inference.marginal.objective import EMPTY, MarginalObjective
from wasabi.inference.marginal.schedule import Step, schedule
from wasabi.inference.marginal.wiring import Wiring, build
from wasabi.model.edge_prior import EdgePrior
from wasabi.model.streams import stream_key
from wasabi.parallel.run import Run
from wasabi.waves import Waves

ACCEPTED_SHARE = 0.95
FIT_CELLS = 2048  # enough that the simulation adds little to the sampling error of the data


class _Shared(NamedTuple):
    setting: Setting
    steps: list[Step]


def directed_distances(
    setting: Setting, waves: Waves, network: nx.DiGraph, runs: int, run: Run
) -> list[float]:
    """The fit distances of `network`'s edges, calibrated anew with each of `runs` seeds."""
    edges = {(r, t): 1 if sign == "+" else -1 for r, t, sign in network.edges(data="sign")}
    prior = EdgePrior.from_lists(setting.marginals.genes, edges, regulators=[])
    steps = schedule(waves, prior, (), setting.marginals.times[-1])
    return run.map(
        _directed_run,
        _Shared(setting, steps),
        range(runs),
        label="repeating directed runs",
        seconds=runs * len(steps) * seconds_per_task(setting.clock),
    )


def acceptance_threshold(distances: list[float]) -> float:
    """The fit distance that 95% of the directed runs stay within."""
    return float(np.quantile(distances, ACCEPTED_SHARE))


def unregulated_at_best(setting: Setting, run: Run) -> nx.DiGraph:
    """The genes without any edge, each at the constant level that fits it best."""
    genes, last = setting.marginals.genes, setting.marginals.times[-1]
    found = run.map(
        calibrate,
        setting,
        [Task(gene, last, (), ()) for gene in genes],
        label="calibrating",
        seconds=len(genes) * seconds_per_task(setting.clock) / 2,
    )
    wirings = {
        gene: Wiring((), own[2], own[3], last) for gene, own in zip(genes, found, strict=True)
    }
    return build(setting.base, wirings)


def _directed_run(shared: _Shared, number: int) -> float:
    setting = shared.setting._replace(seed=stream_key(shared.setting.seed, "directed", number))
    objective = MarginalObjective(lambda tasks: [calibrate(setting, task) for task in tasks], 1)
    (candidate,) = grow(objective, [EMPTY], shared.steps, width=1)
    network = build(setting.base, candidate.wirings, setting.marginals.genes)
    unseen = stream_key(setting.seed, "fit")
    return float(gene_distances(network, setting.marginals, unseen, FIT_CELLS).mean())
