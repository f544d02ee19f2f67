"""Batches of tasks, what a pool must do with them, and the pools within this process."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from wasabi._kernels import limit_threads
from wasabi.parallel import cancellation
from wasabi.results.values import pack

POLL_SECONDS = 0.2  # Waits are short, to keep progress moving and Ctrl-C heard on Windows.


class Finished(NamedTuple):
    """A batch's task indices, packed results and computing time in seconds."""

    indices: list[int]
    packed: bytes
    seconds: float


@dataclass(frozen=True)
class Batch:
    """Tasks that travel together, with their positions in their step."""

    function: Callable[[Any, Any], Any]
    indices: list[int]
    tasks: list[Any]
    thread_safe: bool

    def compute(self, shared: Any) -> Finished:
        start = time.perf_counter()
        results = []
        for task in self.tasks:
            cancellation.check_cancelled()
            results.append(self.function(shared, task))
        # Packed even when nothing is saved, so that fresh and replayed results cannot differ.
        return Finished(self.indices, pack(results), time.perf_counter() - start)


class Pool(Protocol):
    """Computes batches."""

    batch_seconds: float
    """How long a batch should last, to dwarf the cost of sending it."""

    @property
    def capacity(self) -> int:
        """How many batches may be under way at once."""

    def submit(self, batch: Batch, shared: Any) -> None: ...

    def collect(self) -> list[Finished]:
        """Wait briefly, and return the batches that finished; a task's exception is raised."""

    def close(self) -> None:
        """Stop at once, whatever is under way."""


class InlinePool:
    """The calling thread, where kernels may use all of the run's cores."""

    batch_seconds = 0.1
    capacity = 1

    def submit(self, batch: Batch, shared: Any) -> None:
        self._waiting = batch, shared

    def collect(self) -> list[Finished]:
        batch, shared = self._waiting
        return [batch.compute(shared)]

    def close(self) -> None:
        pass


class ThreadPool:
    """Threads, for tasks that release the GIL."""

    batch_seconds = 0.1

    def __init__(self, threads: int) -> None:
        self.capacity = threads
        self._stop = threading.Event()
        self._executor = ThreadPoolExecutor(threads, "wasabi", cancellation.watch, (self._stop,))
        self._running: set[Future[Finished]] = set()

    def submit(self, batch: Batch, shared: Any) -> None:
        self._running.add(self._executor.submit(self._compute, batch, shared))

    @staticmethod
    def _compute(batch: Batch, shared: Any) -> Finished:
        with limit_threads(1):
            return batch.compute(shared)

    def collect(self) -> list[Finished]:
        done, self._running = wait(self._running, POLL_SECONDS, FIRST_COMPLETED)
        return [future.result() for future in done]

    def close(self) -> None:
        self._stop.set()
        self._executor.shutdown(wait=False, cancel_futures=True)


class SharedObjects:
    """Numbers the shared objects that workers keep: the few that were used last."""

    _KEPT = 4

    def __init__(self) -> None:
        self.kept: dict[int, Any] = {}
        self._count = 0

    def number(self, shared: Any) -> int:
        number = next((number for number, kept in self.kept.items() if kept is shared), None)
        if number is None:
            number = self._count = self._count + 1
        self.kept[number] = self.kept.pop(number, shared)
        if len(self.kept) > self._KEPT:
            del self.kept[next(iter(self.kept))]
        return number
