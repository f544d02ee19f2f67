"""Tasks for testing runs, in a module that workers can import quickly."""

import os
import signal
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from wasabi._kernels import threads
from wasabi.parallel.cancellation import check_cancelled


def draw(shared, task):
    """Leaves its process id in `shared["log"]`, to tell which tasks were computed, and where."""
    if "log" in shared:
        with Path(shared["log"]).open("a") as log:
            log.write(f"{os.getpid()}\n")
    if task == shared.get("fail_at"):
        raise shared["error"]
    time.sleep(shared.get("pause", 0))
    return {"draws": np.random.default_rng(task).random(3), "task": (task, np.float32(0.1))}


def whereabouts(shared, task):
    blas = {item["num_threads"] for item in threadpool_info() if item["user_api"] == "blas"}
    return {"process": os.getpid(), "kernel": threads(), "blas": max(blas, default=1)}


def die(marker, task):
    """Kills its process at task 3: once if there is a marker file to remember it by."""
    if task == 3 and not (marker and Path(marker).exists()):
        if marker:
            Path(marker).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return task


def linger(log, task):
    draw({"log": log}, task)
    for _ in range(600):
        check_cancelled()
        time.sleep(0.1)


class Traveller:
    """Logs each process in which it is unpickled."""

    def __init__(self, log):
        self.log = log

    def __setstate__(self, state):
        self.__dict__.update(state)
        draw(state, 0)


def simulate_and_count_threads():
    import wasabi

    wasabi.simulate(wasabi.examples.tree(3), [0, 8], 2000)
    return threads()


def cores(shared, task):
    """The process and its number of cores, after both kinds of OpenMP library have been used."""
    import sklearn  # noqa: F401

    simulate_and_count_threads()
    return os.getpid(), len(os.sched_getaffinity(0))
