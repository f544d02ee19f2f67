import subprocess
import sys
import time
from pathlib import Path

import pytest

from wasabi._kernels import usable_cores

# Workers inherit the path, and import the toy tasks from it.
sys.path.insert(0, str(Path(__file__).parent))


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
                cwd=Path(__file__).parent,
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
