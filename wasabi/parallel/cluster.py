"""The workers of a Dask cluster as a pool."""

import pickle
import threading
import time
from concurrent.futures import CancelledError, Future
from contextlib import nullcontext, suppress
from functools import cached_property
from typing import Any

import dask
from dask.utils import parse_timedelta
from distributed import Client, KilledWorker, WorkerPlugin, get_worker

import wasabi
from wasabi._kernels import limit_threads
from wasabi.errors import InputError
from wasabi.parallel.batches import Batch, Finished, Pool, SharedNames
from wasabi.parallel.cores import limit_libraries

_CONNECT_SECONDS = 5
_CENSUS_SECONDS = 2.0
_BATCHES_PER_THREAD = 3  # A queue at each worker hides the network's delay.
_ATTEMPTS = 3

_one_at_a_time = threading.Lock()


class _SharedData(WorkerPlugin):
    """The scheduler gives a plugin once to every worker, also to those that join later.

    Scattered data would instead be lost with its workers, and dropped from them between steps.
    """

    def __init__(self, shared: object) -> None:
        self._pickled = pickle.dumps(shared, pickle.HIGHEST_PROTOCOL)

    @cached_property
    def value(self) -> object:
        return pickle.loads(self._pickled)


class ClusterPool(Pool):
    """`scheduler` is an address, or a Dask client or cluster, which stays the caller's to close."""

    batch_seconds = 0.5

    def __init__(self, scheduler: Any) -> None:
        self._owns_client = not isinstance(scheduler, Client)
        self._client = _connect(scheduler) if self._owns_client else scheduler
        self._shared = SharedNames(self._publish, self._withdraw)
        self._executor = self._client.get_executor(pure=False)
        self._counted = -_CENSUS_SECONDS
        self._empty_since: float | None = None
        patience = dask.config.get("distributed.scheduler.no-workers-timeout", None)
        self._patience = parse_timedelta(patience or "60s")

    def submit(self, batch: Batch, shared: object) -> Future[Finished]:
        self.check()
        plugin = self._shared.name(shared)
        return self._executor.submit(wasabi_batch, _Parcel(batch), plugin, wasabi.__version__)

    def _publish(self, name: str, shared: object) -> None:
        plugin = _SharedData(shared)
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                self._client.register_plugin(plugin, name=name)
                return
            except OSError:  # A worker died while being told.
                if not attempts_left:
                    raise
            except (ImportError, RuntimeError) as error:
                raise InputError(
                    f"The Dask cluster cannot load wasabi ({error}). Install wasabi "
                    f"{wasabi.__version__} for its scheduler and workers."
                ) from error

    def _withdraw(self, name: str) -> None:
        with suppress(Exception):  # Tidying up must not hide the error that ended a run.
            self._client.unregister_worker_plugin(name)

    def result(self, future: Future[Finished]) -> Finished:
        try:
            return future.result()
        except KilledWorker:
            raise ChildProcessError(
                "Several Dask workers died on the same task. If memory ran out, give them more."
            ) from None
        except CancelledError:
            raise ConnectionError("The Dask scheduler was lost, or cancelled the run.") from None

    def check(self) -> None:
        """Follow the cluster's size, and give up on one that stays empty."""
        now = time.monotonic()
        if self._client.status != "running":
            raise ConnectionError("The connection to the Dask scheduler was lost.")
        if now - self._counted < _CENSUS_SECONDS:
            return
        threads, self._counted = sum(self._client.nthreads().values()), now
        self.capacity = _BATCHES_PER_THREAD * max(threads, 1)
        self._empty_since = None if threads else self._empty_since or now
        if self._empty_since and now - self._empty_since > self._patience:
            raise TimeoutError(
                f"The Dask scheduler has had no workers for {self._patience:g} s. Start some."
            )

    def close(self) -> None:
        if self._client.status == "running":
            self._executor.shutdown(wait=False)
            self._shared.keep_only(0)
        if self._owns_client:
            with suppress(TimeoutError):
                self._client.close(timeout=1)


class _Parcel:
    """Keeps Dask from searching a batch for tasks of its own, and from rebuilding it."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch


def _connect(scheduler: Any) -> Client:
    try:
        return Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r}. Give its address as tcp://HOST:PORT."
        ) from error


def wasabi_batch(parcel: _Parcel, plugin: str, version: str) -> Finished:
    """What a worker runs; Dask's dashboard and logs show this name."""
    if version != wasabi.__version__:
        raise InputError(f"A Dask worker has wasabi {wasabi.__version__}; install {version} there.")
    batch = parcel.batch
    turn = nullcontext() if batch.thread_safe else _one_at_a_time
    data: Any = get_worker().plugins[plugin]
    with turn, limit_threads(1), limit_libraries("blas", 1):
        return batch.compute(data.value)
