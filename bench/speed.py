"""Speed as ratios, each measured side by side on defaults. Run it on an idle machine.

python -m bench.speed CHECK ... [--released PYTHON]

    peers       beside CARDAMOM and Harissa, at 20, 50 and 100 genes
    released    beside version 0.1.0: 1,000 genes, the marginal method, and the snapshots
    arms        ishikawa2023 with all of its arms, beside the same cells pooled
    replay      what 32 workers would give, from each task's measured time
    dask        a real cluster of two workers, beside one core
"""

import heapq
import time
from unittest import mock

import numpy as np
import pandas as pd

import wasabi
from bench import paper, snapshot_data, snapshot_simulator, troubles
from bench.experiments import chosen, command_line, measured, run_checks, seeds, show
from bench.public import data_folder
from bench.timing import local_cluster, timed
from wasabi import examples
from wasabi.parallel.run import Run

_WORKERS = 32
_ROUND_TRIP = 0.02  # seconds that a cluster adds to each step


def _tree(options, genes, cells):
    truth = examples.tree(genes, seed=options.first_seed)
    count = options.cells or cells // len(examples.PAPER_TIMES)
    return wasabi.simulate(
        truth, examples.PAPER_TIMES, count, seed=options.first_seed
    ).to_frame(), truth


def peers(options):
    """ventre2023's trees, after imports and Harissa's compilation"""
    from bench import accuracy, peers

    warm_up = wasabi.simulate(examples.cascade(), [0, 10, 50], 50).to_frame()
    accuracy.compare(warm_up, examples.cascade(), peers.PEERS)
    targets = {"Trees20": (2, None), "Trees50": (None, 1), "Trees100": (8, 1)}
    for name in chosen(options, targets):
        runs = accuracy.ventre([name], len(seeds(options, 3)))
        mean = pd.DataFrame(
            accuracy.compare(c, truth, peers.PEERS)[0] for _, c, truth in runs
        ).mean()
        for peer, least in zip(peers.PEERS, targets[name], strict=True):
            own, theirs = mean["wasabi s"], mean[f"{peer} s"]
            show(
                f"{name}: {peer}'s {theirs:.2f} s over wasabi's {own:.2f} s",
                theirs / own,
                least=least,
            )


def _beside_released(options, name, data, verb="infer", truth=None, **settings):
    old, new = (
        timed(data, verb, python, jobs=options.jobs, **settings)
        for python in (options.released, None)
    )
    what = f"{name}: {old.seconds:.1f} s over {new.seconds:.1f} s"
    show(what, old.seconds / new.seconds, least=2)
    show("    the same in CPU time, with start-up", old.cpu_seconds / new.cpu_seconds)
    if truth is not None:
        before, now = (wasabi.evaluate(run.edges, truth).average_precision for run in (old, new))
        show(f"    average precision (was {before:.3f})", now)
    return old, new


def _snapshots(options):
    """Each benchmark's name, cells and settings."""
    for name in chosen(options, ["ffl-or", "ffl-and", "toggle"]):
        case = snapshot_simulator.simulate(name, options.first_seed)
        yield name, case.frame, {"root": case.root, "duration": case.network.duration}
    for name in chosen(options, ["moignard2013"]):
        yield name, data_folder() / name / "cells.csv", {"root": "HSC"}
    for name in chosen(options, snapshot_data.BEELINE):
        path, root, _ = snapshot_data.beeline(name, 1)
        yield name, path, {"root": root}


def released(options):
    """the released version's time over this one's"""
    if not options.released:
        raise SystemExit("Give --released, the Python of an environment with version 0.1.0.")
    if chosen(options, ["joint"]):
        cells, truth = _tree(options, options.large, 10_000)
        old, new = _beside_released(options, f"{options.large} genes", cells, truth=truth)
        show("    GiB", new.gib, most=old.gib)
    if chosen(options, ["marginal"]):
        cells, truth = _tree(options, 49, 4500)
        settings = {"method": "marginal", "candidates": 400, "rates": paper.known_rates(truth)}
        _beside_released(options, "marginal, 49 genes", cells, truth=truth, **settings)
    for name, data, settings in _snapshots(options):
        _beside_released(options, name, data, "infer_snapshot", **settings)
    if chosen(options, ["snapshot100"]):
        net, times = troubles.circuit(options.first_seed, 100), np.linspace(0, 72, 2000)
        cells = troubles.cells_of(net, options.first_seed, times=times, cells=1)[net.names]
        run = timed(
            cells.rename(index="cell{}".format), "infer_snapshot", root="cell0", jobs=options.jobs
        )
        show("a snapshot of 100 genes and 2,000 cells: seconds", run.seconds, most=30)


def arms(options):
    """wall time"""
    cells = measured(options, "ishikawa2023/cells.csv.gz")
    apart, pooled = (
        timed(cells, stimulus=0, jobs=options.jobs, **pool).seconds
        for pool in ({}, {"pool": "knockout"})
    )
    show(f"all arms' {apart:.1f} s over the pooled cells' {pooled:.1f} s", apart / pooled, most=3)


def _makespan(seconds: list[float], workers: int) -> float:
    """Of tasks handed, in order, to whichever worker is free first."""
    free = [0.0] * workers
    for each in seconds:
        heapq.heapreplace(free, free[0] + each)
    return max(free)


def replay(options):
    """each step waits for its last task, and all that is not a task stays on one core"""
    steps, real_map = [], Run.map

    def recording_map(run, function, shared, tasks, **settings):
        seconds = []
        steps.append((settings["label"], seconds))

        def timed_function(shared, task):
            start = time.process_time()
            found = function(shared, task)
            seconds.append(time.process_time() - start)
            return found

        return real_map(run, timed_function, shared, tasks, **settings)

    cells, _ = _tree(options, options.large, 10_000)
    start = time.process_time()
    with mock.patch.object(Run, "map", recording_map):
        wasabi.infer(cells, method=options.method, jobs=1, progress=False)
    total = time.process_time() - start
    table = pd.DataFrame(
        [
            (label, 1, len(each), sum(each), _makespan(each, _WORKERS) + _ROUND_TRIP)
            for label, each in steps
            if each
        ],
        columns=["work", "steps", "tasks", "one worker", f"{_WORKERS} workers"],
    )
    table = table.groupby("work", sort=False).sum()
    table.loc["outside tasks"] = [0, 0, *[total - table["one worker"].sum()] * 2]
    print(table.round(2).to_string())
    show(f"speed-up on {_WORKERS} workers", total / table[f"{_WORKERS} workers"].sum(), least=16)


def dask(options):
    """wall time, once the cluster is up"""
    cells, _ = _tree(options, options.large, 10_000)
    one = timed(cells, method=options.method, jobs=1)
    with local_cluster(2) as cluster:
        two = timed(cells, method=options.method, scheduler=cluster.scheduler_address)
    what = f"one core's {one.seconds:.1f} s over two workers' {two.seconds:.1f} s"
    show(what, one.seconds / two.seconds, least=1.8)
    show("the same edges", one.edges.equals(two.edges), least=1)


CHECKS = {check.__name__: check for check in (peers, released, arms, replay, dask)}

if __name__ == "__main__":
    parser = command_line(__doc__, CHECKS)
    parser.add_argument("--released", metavar="PYTHON", help="of an environment with version 0.1.0")
    parser.add_argument("--large", type=int, default=1000, help="the genes of the large case")
    run_checks(parser, CHECKS)
