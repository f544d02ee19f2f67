"""Decides where a step's tasks run, and hands them out in batches."""

import math
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from wasabi._kernels import limit_threads
from wasabi._kernels.cores import in_users_pool
from wasabi.errors import InputError
from wasabi.parallel import cancellation
from wasabi.parallel.batches import Batch, Finished, Pool

# CPU seconds from which each pool pays. Workers take about a second to start, and over threads
# they gain only the share of a task that holds the GIL.
_START_WORKERS = 3.0
_START_WORKERS_OVER_THREADS = 7.0
_USE_WORKERS = 0.01
_USE_CLUSTER = 0.02
_USE_THREADS = 0.002

_FIRST_BATCH = 8  # Tasks at most, while only the caller's estimate says how long one takes.
_TRUSTED_SECONDS = 0.25  # A shorter measurement may be mostly imports and cold caches.
_POLL_SECONDS = 0.2  # Waits are short, to keep progress moving and Ctrl-C heard on Windows.
_ATTEMPTS = 3
_INLINE = Pool()  # The calling thread, where kernels may use all of the run's cores.


@dataclass
class Step:
    """One call of `Run.map`: the tasks still to hand out, and how long each takes."""

    function: Callable[[Any, Any], Any]
    shared: Any
    tasks: Sequence[Any]
    thread_safe: bool
    estimate: float
    waiting: deque[int] = field(default_factory=deque)
    deaths: Counter[int] = field(default_factory=Counter)
    computed: int = 0
    spent: float = 0.0

    @property
    def task_seconds(self) -> float:
        return self.spent / self.computed if self.computed else self.estimate

    def next_batch(self, pool: Pool) -> Batch:
        size = pool.batch_seconds / max(self.task_seconds, 1e-9)
        if not self.computed:
            size = min(size, _FIRST_BATCH)
        # Batches shrink toward the end, so that all workers finish together.
        share = len(self.waiting) / (2 * pool.capacity - 1)
        indices = [self.waiting.popleft() for _ in range(math.ceil(min(size, share)))]
        return Batch(self.function, indices, [self.tasks[i] for i in indices], self.thread_safe)

    def retry(self, batch: Batch) -> None:
        """Hand out again the tasks of a worker that died."""
        self.deaths.update(batch.indices)
        if max(self.deaths.values()) == _ATTEMPTS:
            raise ChildProcessError(
                f"{_ATTEMPTS} workers died on the same task. If memory ran out, use fewer --jobs."
            ) from None
        self.waiting.extendleft(batch.indices)


class _ThreadPool(Pool):
    """For tasks that release the GIL."""

    def __init__(self, threads: int) -> None:
        self.capacity = threads
        self._stop = threading.Event()
        self._executor = ThreadPoolExecutor(threads, "wasabi", cancellation.watch, (self._stop,))

    def submit(self, batch: Batch, shared: object) -> Future[Finished]:
        return self._executor.submit(limit_threads(1)(batch.compute), shared)

    def close(self) -> None:
        self._stop.set()
        self._executor.shutdown(wait=False, cancel_futures=True)


class Dispatcher:
    """The pools of one run, each started only once it pays."""

    def __init__(self, jobs: int, scheduler: Any) -> None:
        self._jobs = jobs
        self._threads = _ThreadPool(jobs)
        self._remote: Pool | None = None if scheduler is None else _join_cluster(scheduler)
        self._worth_sending = _USE_WORKERS if scheduler is None else _USE_CLUSTER
        self._spent_here = self._estimated_here = 0.0

    def compute(self, step: Step, later_seconds: float) -> Iterator[list[Finished]]:
        """Yield batches as they finish, or none after a short wait.

        `later_seconds` is the estimate of the CPU time that follows this step.
        """
        pool = _INLINE
        running: dict[Future[Any], Batch] = {}
        finished: list[Finished] = []
        while step.waiting or running:
            best = self._choose(step, later_seconds) if pool is not self._remote else pool
            if not running:
                pool = best
            while step.waiting and _INLINE is not pool is best and len(running) < pool.capacity:
                batch = step.next_batch(pool)
                running[pool.submit(batch, step.shared)] = batch
            yield finished  # Only now, so that no worker waits while results are saved.
            if pool is _INLINE:
                finished = [step.next_batch(pool).compute(step.shared)]
            else:
                finished = list(_collect(pool, running, step))
            self._measure(step, finished, here=pool is not self._remote)
        yield finished

    def _measure(self, step: Step, finished: list[Finished], *, here: bool) -> None:
        for batch in finished:
            step.computed += len(batch.indices)
            step.spent += batch.seconds
            if here and len(step.tasks) > 1:
                self._spent_here += batch.seconds
                self._estimated_here += step.estimate * len(batch.indices)

    def _choose(self, step: Step, later_seconds: float) -> Pool:
        each = step.task_seconds if step.spent > _TRUSTED_SECONDS else step.estimate
        seconds = each * len(step.tasks)
        if len(step.tasks) == 1:
            return _INLINE
        if self._remote is None and self._workers_pay(step, each, later_seconds):
            from wasabi.parallel.workers import WorkerPool

            self._remote = WorkerPool(self._jobs)
        if self._remote is not None and seconds >= self._worth_sending:
            return self._remote
        if step.thread_safe and self._jobs > 1 and seconds >= _USE_THREADS:
            return self._threads
        return _INLINE

    def _workers_pay(self, step: Step, task_seconds: float, later_seconds: float) -> bool:
        if self._jobs == 1 or in_users_pool():
            return False
        pace = (self._spent_here + _TRUSTED_SECONDS) / (self._estimated_here + _TRUSTED_SECONDS)
        ahead = task_seconds * len(step.waiting) + later_seconds * max(pace, 1)
        if step.thread_safe:
            return ahead >= _START_WORKERS_OVER_THREADS
        # A job that has outlasted its estimate is likely to last as long again.
        return max(ahead, self._spent_here) >= _START_WORKERS

    def close(self) -> None:
        self._threads.close()
        if self._remote is not None:
            self._remote.close()


def _collect(pool: Pool, running: dict[Future[Any], Batch], step: Step) -> Iterator[Finished]:
    """Wait briefly, and take from `running` the batches that have ended."""
    pool.check()
    for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
        batch = running.pop(future)
        try:
            yield pool.result(future)
        except BrokenExecutor:
            step.retry(batch)


def _join_cluster(scheduler: Any) -> Pool:
    if find_spec("distributed") is None:
        raise InputError('A scheduler needs Dask: install it with pip install "distributed".')
    from wasabi.parallel.cluster import ClusterPool

    return ClusterPool(scheduler)
