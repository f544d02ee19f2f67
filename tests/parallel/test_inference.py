"""Whole inferences, disturbed in the ways that must not change their result."""

import multiprocessing
import os
import random
import signal
import time
from functools import partial

import pytest

import wasabi
from wasabi.results.journal import Journal


def saved(out):
    """The manifest has every file's checksum, which loading verifies."""
    wasabi.load(out)
    return (out / "manifest.json").read_text()


@pytest.fixture(scope="module", params=["joint", "marginal"])
def infer(request):
    cells = wasabi.simulate(wasabi.examples.tree(3), times=[0, 4, 8, 24, 48], cells=40)
    return partial(wasabi.infer, cells, method=request.param, candidates=3, jobs=1)


@pytest.fixture(scope="module")
def expected(infer, tmp_path_factory):
    infer(out=(out := tmp_path_factory.mktemp("undisturbed")))
    return saved(out)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_killed_at_ten_random_moments(infer, expected, tmp_path):
    def doomed(out, seconds):
        # This signal kills like SIGKILL, but after so much CPU time, whatever the machine's load.
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        infer(out=out)

    start = time.thread_time()
    infer()
    duration = time.thread_time() - start
    moments, kills = random.Random(0), 0
    for attempt in range(30):
        out, moment = tmp_path / str(attempt), moments.uniform(0, duration)
        child = multiprocessing.get_context("fork").Process(target=doomed, args=(out, moment))
        child.start()
        child.join()
        infer(out=out)
        assert saved(out) == expected
        kills += child.exitcode == -signal.SIGPROF
        if kills == 10:
            break
    assert kills == 10


def test_on_workers(infer, expected, two_cores, tmp_path, monkeypatch):
    for threshold in ("_START_WORKERS", "_START_WORKERS_OVER_THREADS", "_USE_WORKERS"):
        monkeypatch.setattr(f"wasabi.parallel.dispatch.{threshold}", 0)
    infer(out=tmp_path, jobs=2)
    assert saved(tmp_path) == expected


def test_on_a_cluster_that_loses_a_worker(infer, expected, cluster, tmp_path, monkeypatch):
    from distributed import Client

    doomed, _ = cluster.add_worker(), cluster.add_worker()
    append = Journal.append

    def kill_once_the_cluster_is_busy(*arguments):
        if any(client.processing().values()):
            doomed.kill()
        append(*arguments)

    monkeypatch.setattr("wasabi.parallel.dispatch._USE_CLUSTER", 0)
    monkeypatch.setattr(Journal, "append", kill_once_the_cluster_is_busy)
    with Client(cluster.address) as client:
        client.wait_for_workers(2, timeout=60)
        infer(out=tmp_path / "out", scheduler=cluster.address)
    assert doomed.wait(timeout=10) != 0
    assert saved(tmp_path / "out") == expected


def test_a_result_can_be_written_to_anndata(infer, tmp_path):
    import anndata

    result = infer()
    adata = result.data.to_anndata()
    result.write_to(adata, key="network")
    adata.write_h5ad(tmp_path / "cells.h5ad")
    edges = anndata.read_h5ad(tmp_path / "cells.h5ad").uns["network"]["edges"]
    assert edges["score"].tolist() == result.edges["score"].tolist()
