import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
import toy_tasks
import toys
from threadpoolctl import threadpool_info
from toys import LONG, start, two_steps

from wasabi import InputError
from wasabi._kernels import threads

pytestmark = pytest.mark.usefixtures("two_cores")
posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals or fork")


def outcome(jobs, **options):
    with start(jobs=jobs) as run:
        return repr(two_steps(run, **options).extra)


def logged(log):
    return [int(line) for line in log.read_text().split()] if log.exists() else []


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_threads_and_workers_give_the_single_process_result():
    assert outcome(1) == outcome(2, seconds=1, threads=True) == outcome(2, seconds=LONG)


def test_workers_are_reused_single_threaded_and_sent_the_data_once(tmp_path):
    shared = toy_tasks.Traveller(tmp_path / "log")
    with start(jobs=2) as run:
        seen = [
            place
            for data in (shared, "other", shared)
            for place in run.map(toy_tasks.whereabouts, data, range(30), label="x", seconds=LONG)
        ]
    workers = {place["process"] for place in seen}
    assert len(workers) == 2 and os.getpid() not in workers
    assert {(place["kernel"], place["blas"]) for place in seen} == {(1, 1)}
    assert sorted(logged(shared.log)) == sorted(workers)
    assert not any(map(alive, workers))


def test_many_shared_objects_take_turns():
    objects = [[number] for number in range(7)]
    with start(jobs=2) as run:
        for shared in objects + objects[::-1]:
            assert run.map(list.__getitem__, shared, [0] * 4, label="x", seconds=LONG) == shared * 4


def test_small_jobs_start_no_workers():
    with start(jobs=2) as run:
        seen = run.map(toy_tasks.whereabouts, None, range(4), label="x", seconds=0.5)
    assert {place["process"] for place in seen} == {os.getpid()}


def test_a_job_far_longer_than_estimated_moves_to_workers(tmp_path, monkeypatch):
    monkeypatch.setattr("wasabi.parallel.dispatch._START_WORKERS", 0.5)
    outcome(2, tasks=50, seconds=0, pause=0.02, log=tmp_path / "log")
    processes = logged(tmp_path / "log")
    assert processes[0] == os.getpid() != processes[-1]


def test_one_job_means_one_core_and_leaves_no_limit_behind():
    def state():
        return threads(), dict(os.environ), threadpool_info()

    before = state()
    with start(jobs=1) as run:
        assert threads() == 1
        # A build of OpenMP or BLAS without threads reports none.
        assert max(library["num_threads"] for library in threadpool_info()) == 1
        seen = run.map(toy_tasks.whereabouts, None, range(4), label="x", seconds=LONG, threads=True)
    assert seen == [{"process": os.getpid(), "kernel": 1, "blas": 1}] * 4
    assert state() == before


@pytest.mark.parametrize("options", [{"jobs": 0}, {"jobs": 1.5}, {"seed": -1}, {"seed": "1"}])
def test_bad_jobs_and_seeds_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        start(**options)


@pytest.mark.parametrize("where", [{"seconds": LONG}, {"seconds": 1, "threads": True}])
def test_a_task_s_error_reaches_the_caller(where):
    with pytest.raises(InputError, match="no such gene"):
        outcome(2, fail_at=5, error=InputError("no such gene"), **where)


@posix
def test_a_dead_worker_is_replaced(tmp_path):
    with start(jobs=2) as run:
        assert run.map(toy_tasks.die, tmp_path / "died", range(9), label="x", seconds=LONG) == [
            *range(9)
        ]
    assert (tmp_path / "died").exists()


@posix
def test_a_task_that_kills_every_worker_is_reported():
    with pytest.raises(ChildProcessError, match="3 workers died"), start(jobs=2) as run:
        run.map(toy_tasks.die, None, range(9), label="x", seconds=LONG)


@posix
@pytest.mark.parametrize("how", ["ctrl-c", "ctrl-c on threads", "kill"])
def test_stopping_in_mid_task_leaves_no_worker(how, launch, wait_for, tmp_path):
    log = tmp_path / "log"
    where = {"seconds": 1, "threads": True} if "threads" in how else {"seconds": LONG}
    process = launch(run={"jobs": 2}, linger=True, log=str(log), **where)
    wait_for(lambda: len(logged(log)) == 2)
    family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
    if how == "kill":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate(timeout=20)  # The tasks would take a minute.
    wait_for(lambda: not any(map(alive, family)), seconds=20)
    assert errors.count("Traceback") == (how != "kill"), "only the script itself may complain"


def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"import sys; sys.path.insert(0, {str(Path(toys.__file__).parent)!r})\n"
        "import toys\n"
        "with toys.start(jobs=2) as run:\n"
        "    print(len(toys.two_steps(run, seconds=toys.LONG).extra))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("40\n", "")


@posix
@pytest.mark.parametrize("daemon", [True, False])
def test_runs_work_in_a_user_s_forked_process(daemon):
    expected = outcome(2, seconds=1, threads=True)
    context = multiprocessing.get_context("fork")
    replies = context.Queue()
    child = context.Process(target=lambda: replies.put(outcome(2, seconds=LONG)), daemon=daemon)
    child.start()
    assert replies.get(timeout=60) == expected
    child.join()


def test_runs_work_off_the_main_thread():
    replies = []
    thread = threading.Thread(target=lambda: replies.append(outcome(2, seconds=LONG)))
    thread.start()
    thread.join()
    assert replies == [outcome(1)]
