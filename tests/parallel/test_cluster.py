"""Runs on a real Dask scheduler and workers, each a process that listens on loopback only."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import toy_tasks
from toys import LONG, start, two_steps

import wasabi

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


def outcome(scheduler, **options):
    with start(scheduler=scheduler, jobs=1) as run:
        return repr(two_steps(run, tasks=40, seconds=LONG, **options).extra)


def test_workers_may_come_and_go_and_each_gets_the_data_once(cluster, tmp_path, wait_for):
    log, arrivals = tmp_path / "log", tmp_path / "arrivals"
    log.touch()
    first, second = cluster.add_worker(), cluster.add_worker()
    shared = {"log": log, "pause": 0.02, "traveller": toy_tasks.Traveller(arrivals)}
    with distributed.Client(cluster.address) as client, ThreadPoolExecutor() as background:
        client.wait_for_workers(2, timeout=60)
        result = background.submit(outcome, client, **shared)
        wait_for(lambda: {str(first.pid), str(second.pid)} <= set(log.read_text().split()))
        first.kill()
        second.kill()
        late = cluster.add_worker()
        assert result.result(timeout=60) == outcome(None)
        received = sorted(map(int, arrivals.read_text().split()))
        assert received == sorted([first.pid, second.pid, late.pid])

        with pytest.raises(wasabi.InputError, match="no such gene"):
            outcome(client, fail_at=5, error=wasabi.InputError("no such gene"))
        assert "wasabi" not in str(client.run(lambda dask_worker: list(dask_worker.plugins)))


def test_an_empty_or_lost_cluster_is_reported(cluster, tmp_path, wait_for):
    patience = {"distributed.scheduler.no-workers-timeout": "100ms"}
    with dask.config.set(patience), pytest.raises(TimeoutError, match="no workers"):
        outcome(cluster.address)
    cluster.add_worker()
    with ThreadPoolExecutor() as background:
        result = background.submit(outcome, cluster.address, log=tmp_path / "log", pause=0.2)
        wait_for((tmp_path / "log").exists)
        cluster.scheduler.kill()
        with pytest.raises(ConnectionError, match="Dask scheduler"):
            result.result(timeout=60)


def test_a_wrong_address_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr("wasabi.parallel.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        run = start(scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}", out=tmp_path / "out")
        with pytest.raises(wasabi.InputError, match="No Dask scheduler answers"), run:
            pytest.fail("the run began")
    assert not (tmp_path / "out").exists()
