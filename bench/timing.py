"""The time and memory of one inference, in a new process of any Python that has wasabi."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import psutil

_PROGRAM = """
import json, sys, time, wasabi
verb, path, settings, report = sys.argv[1:]
function = getattr(wasabi, verb)
start = time.perf_counter()
result = function(path, progress=False, **json.loads(settings))
seconds = time.perf_counter() - start
result.edges.to_csv(report + ".csv", index=False)
with open(report, "w") as file:
    file.write(str(seconds))
"""


class Timed(NamedTuple):
    """The call's wall time; the CPU time and peak memory of all its processes; its edges."""

    seconds: float
    cpu_seconds: float
    gib: float
    edges: pd.DataFrame


def launch(folder: Path, data, verb="infer", python=None, **settings) -> psutil.Popen:
    """Start `wasabi.VERB(data, **settings)` in `folder`. Tables are handed over as files."""

    def written(name, value):
        if not isinstance(value, pd.DataFrame):
            return value
        value.to_csv(folder / f"{name}.csv", index=not pd.api.types.is_integer_dtype(value.index))
        return str(folder / f"{name}.csv")

    environment = dict(os.environ, PYTHONPATH="" if python else str(Path(__file__).parents[1]))
    settings = json.dumps({name: written(name, value) for name, value in settings.items()})
    arguments = [verb, str(written("cells", data)), settings, str(folder / "report")]
    command = [python or sys.executable, "-c", _PROGRAM, *arguments]
    return psutil.Popen(command, cwd=folder, env=environment)


def timed(data, verb="infer", python=None, **settings) -> Timed:
    """Run that to its end, with this checkout unless another `python` is given."""
    with tempfile.TemporaryDirectory() as name:
        folder, peak, cpu = Path(name), 0, {}
        child = launch(folder, data, verb, python, **settings)
        while child.poll() is None:
            with suppress(psutil.Error):
                family = [child, *child.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
                cpu |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
            time.sleep(0.1)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, f"wasabi.{verb}")
        seconds, edges = float((folder / "report").read_text()), pd.read_csv(folder / "report.csv")
    return Timed(seconds, sum(cpu.values()), peak / 2**30, edges)


def local_cluster(workers: int):
    """A Dask cluster of single-threaded processes on this machine."""
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
