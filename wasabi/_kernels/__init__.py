"""The compiled core: picks the instruction set and the number of threads."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from wasabi._kernels import cores
from wasabi._kernels.cores import usable_cores as usable_cores
from wasabi.errors import InputError

if find_spec(f"{__name__}.cpu") is None:
    raise ImportError(
        f"wasabi was imported from the source folder {Path(__file__).parents[2]}, which has no "
        "compiled modules for this Python. Work in another folder to use the installed package, "
        "or compile them here with: pip install -e ."
    )

from wasabi._kernels import cpu


def available_instruction_sets() -> list[str]:
    """Those that were built and that this processor runs, fastest first."""
    return [name for name in cpu.instruction_sets() if find_spec(f"{__name__}.{name}.core")]


def _choose_instruction_set() -> str:
    available = available_instruction_sets()
    wanted = os.environ.get("WASABI_INSTRUCTIONS") or available[0]
    if wanted not in available:
        raise InputError(f"WASABI_INSTRUCTIONS is {wanted!r}; choose from {', '.join(available)}.")
    return wanted


INSTRUCTION_SET = _choose_instruction_set()

if TYPE_CHECKING:
    from wasabi._kernels import core, likelihood, ode
else:
    with cores.variables(cores.UNBOUND):
        core = import_module(f"{__name__}.{INSTRUCTION_SET}.core")
        likelihood = import_module(f"{__name__}.{INSTRUCTION_SET}.likelihood")
        ode = import_module(f"{__name__}.{INSTRUCTION_SET}.ode")

_local = threading.local()
_importing_process = os.getpid()


def threads() -> int:
    """How many OpenMP threads the next kernel call should use."""
    # libgomp hangs in a forked child whose parent has used threads.
    forked = os.getpid() != _importing_process or cores.forked_by_multiprocessing()
    if forked or not cpu.has_openmp():
        return 1
    from_environment = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    default = int(from_environment) if from_environment.isdecimal() else 0
    default = 1 if cores.in_users_pool() else default
    return getattr(_local, "threads", None) or default or usable_cores()


@contextmanager
def limit_threads(count: int | None) -> Iterator[None]:
    """Run the kernels called from this thread on `count` threads; None changes nothing."""
    before = getattr(_local, "threads", None)
    _local.threads = count or before
    try:
        yield
    finally:
        _local.threads = before
