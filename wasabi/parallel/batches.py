"""Batches of tasks, and what an executor needs in order to compute them."""

import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, NamedTuple

from wasabi.parallel.cancellation import check_cancelled
from wasabi.results.values import pack

SHARED_KEPT = 4  # how many shared objects a worker keeps: those that were used last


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

    def compute(self, shared: object) -> Finished:
        start = time.perf_counter()
        results = []
        for task in self.tasks:
            check_cancelled()
            results.append(self.function(shared, task))
        # Packed even when nothing is saved, so that fresh and replayed results cannot differ.
        return Finished(self.indices, pack(results), time.perf_counter() - start)


class Pool:
    """A `concurrent.futures.Executor`, with its way of bringing shared data to the tasks."""

    batch_seconds = 0.1  # long enough to dwarf the cost of sending a batch
    capacity = 1  # how many batches may be under way at once

    def submit(self, batch: Batch, shared: object) -> Future[Any]:
        raise NotImplementedError

    def result(self, future: Future[Any]) -> Finished:
        """Of a future that is done; a task's exception is raised."""
        return future.result()

    def check(self) -> None:
        """Raise if waiting longer is useless."""

    def close(self) -> None:
        """Stop at once, whatever is under way."""


class SharedNames:
    """Names the shared objects in use. `publish(name, shared)` makes one available to workers."""

    def __init__(
        self, publish: Callable[[str, object], object], withdraw: Callable[[str], None]
    ) -> None:
        self._publish, self._withdraw = publish, withdraw
        self._kept: dict[str, object] = {}

    def name(self, shared: object) -> str:
        name = next((name for name, kept in self._kept.items() if kept is shared), None)
        fresh, name = name is None, name or f"wasabi-{uuid.uuid4().hex}"
        self._kept[name] = self._kept.pop(name, shared)
        self.keep_only(SHARED_KEPT)
        if fresh:
            self._publish(name, shared)
        return name

    def keep_only(self, count: int) -> None:
        for name in list(self._kept)[::-1][count:]:
            del self._kept[name]
            self._withdraw(name)
