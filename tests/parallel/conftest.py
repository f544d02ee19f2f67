import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from wasabi._kernels import usable_cores

SUPPORT = Path(__file__).parents[1] / "support"  # Other processes import the toy tasks from here.


@pytest.fixture
def two_cores():
    if usable_cores() < 2:
        pytest.skip("needs two cores")


@pytest.fixture
def launch():
    """Starts a toy run as a process group of its own, and ends it with the test."""
    processes = []

    def start(**options):
        command = [sys.executable, "-c", f"import toys; toys.main({options!r})"]
        processes.append(
            subprocess.Popen(
                command,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
                cwd=SUPPORT,
            )
        )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def wait_for():
    def wait(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.002)

    return wait


PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """A real Dask scheduler and workers, each a process that listens on loopback only."""

    def __init__(self, folder, wait_for):
        self.folder, self.processes = folder, []
        file = folder / "scheduler.json"
        self.scheduler = self.launch("scheduler", "--port", "0", "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def launch(self, role, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments, *PRIVATE]
        paths = [str(SUPPORT), *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        self.processes.append(subprocess.Popen(command, cwd=self.folder, env=environment))
        return self.processes[-1]

    def add_worker(self):
        options = ["--no-nanny", "--nthreads", "1", "--local-directory", self.folder]
        return self.launch("worker", self.address, *options)


@pytest.fixture
def cluster(tmp_path, wait_for):
    pytest.importorskip("distributed")
    started = Cluster(tmp_path, wait_for)
    yield started
    for process in started.processes:
        process.kill()
        process.wait()
