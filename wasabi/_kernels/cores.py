"""The cores that this process may use, whatever OpenMP's variables have done to it."""

import multiprocessing
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from ctypes import c_int
from functools import cache

# With binding, libgomp pins every thread that loads or calls it to the same first core.
UNBOUND = {"OMP_PROC_BIND": "false"}
_BINDING = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"}


@contextmanager
def variables(values: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables within the block, for the libraries that load there."""
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)


def unpin() -> None:
    """Give this thread back the cores that another package's OpenMP library took as it loaded."""
    if not hasattr(os, "sched_setaffinity") or _BINDING.isdisjoint(os.environ):
        return
    from threadpoolctl import ThreadpoolController

    cores = os.sched_getaffinity(0)
    for controller in ThreadpoolController().select(prefix="libgomp").lib_controllers:
        library = controller.dynlib
        for place in range(library.omp_get_num_places()):
            members = (c_int * library.omp_get_place_num_procs(place))()
            library.omp_get_place_proc_ids(place, members)
            cores.update(members)
    os.sched_setaffinity(0, cores)


@cache
def usable_cores() -> int:
    """Within the process's affinity, its container's quota and its SLURM allocation."""
    from loky import cpu_count

    unpin()
    allotted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return min(cpu_count(), int(allotted) or 1) if allotted.isdecimal() else cpu_count()


def in_users_pool() -> bool:
    """Whether this is a worker of `multiprocessing.Pool`, which can have no children."""
    return multiprocessing.current_process().daemon


def forked_by_multiprocessing() -> bool:
    is_child = multiprocessing.parent_process() is not None
    return is_child and multiprocessing.get_start_method(allow_none=True) == "fork"
