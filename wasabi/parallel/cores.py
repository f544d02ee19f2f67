"""How many cores a run and the numerical libraries below it may use."""

import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from numbers import Integral

from threadpoolctl import ThreadpoolController

from wasabi._kernels.cores import UNBOUND, in_users_pool, usable_cores, variables
from wasabi.errors import InputError

_THREAD_VARIABLES = {
    "blas": ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    "openmp": ("OMP_NUM_THREADS",),
}

_lock = threading.Lock()
_holders: Counter[str] = Counter()
_limits = {api: ExitStack() for api in _THREAD_VARIABLES}


def count_jobs(jobs: int | None) -> int:
    """The cores to use: all by default or for -1, but one inside a pool of the user's own."""
    if jobs is None:
        return 1 if in_users_pool() else usable_cores()
    if not isinstance(jobs, Integral) or (jobs < 1 and jobs != -1):
        raise InputError(f"jobs must be a number of cores, or -1 for all, not {jobs!r}.")
    return usable_cores() if jobs == -1 else min(int(jobs), usable_cores())


def environment(api: str, threads: int) -> dict[str, str]:
    """The variables that limit a "blas" or "openmp" library when it loads."""
    return dict.fromkeys(_THREAD_VARIABLES[api], str(threads)) | (
        UNBOUND if api == "openmp" else {}
    )


@contextmanager
def limit_libraries(api: str, threads: int) -> Iterator[None]:
    """Limit the "blas" or "openmp" libraries, also those that are first imported in the block.

    The limit is the whole process's, so of overlapping blocks the first sets and the last lifts it.
    """
    with _lock:
        if not _holders[api]:
            _limits[api].enter_context(_limited(api, threads))
        _holders[api] += 1
    try:
        yield
    finally:
        with _lock:
            _holders[api] -= 1
            if not _holders[api]:
                _limits[api].close()


@contextmanager
def _limited(api: str, threads: int) -> Iterator[None]:
    loaded = _libraries(api, len(sys.modules))
    before = {library["filepath"]: library["num_threads"] for library in loaded.info()}
    loaded.limit(limits=threads)
    try:
        with variables(environment(api, threads)):
            yield
    finally:
        usual = max(before.values(), default=usable_cores())
        for library in _libraries(api, len(sys.modules)).lib_controllers:
            library.set_num_threads(before.get(library.filepath, usual))


@lru_cache(maxsize=len(_THREAD_VARIABLES))
def _libraries(api: str, modules_imported: int) -> ThreadpoolController:
    """Finding them takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController().select(user_api=api)
