"""Worker processes on this machine.

loky starts them without fork and without importing the user's script. Each has a pipe of its own
rather than an executor's common queue: shared data can then be sent to each exactly once, and the
death of either side, even in mid-message, is an end of file on the other instead of a hang.
"""

from __future__ import annotations

import os
import pickle
import queue
import signal
import threading
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any

from loky.backend import get_context
from loky.backend import resource_tracker as loky_resource_tracker

from wasabi.parallel.cores import THREAD_VARIABLES
from wasabi.parallel.pools import POLL_SECONDS, Batch, Finished, SharedObjects

_ATTEMPTS = 3
_ONE_THREAD = dict.fromkeys(chain(*THREAD_VARIABLES.values()), "1")


class _Worker:
    def __init__(self) -> None:
        context = get_context("loky")
        self.pipe, other_end = context.Pipe()
        self.process = context.Process(
            target=_serve, args=(other_end,), env=_ONE_THREAD, daemon=True
        )
        with other_end, _interrupts_blocked():
            self.process.start()
        self.holds: set[int] = set()

    def send(self, batch: Batch, number: int, kept: dict[int, Any]) -> None:
        new = {} if number in self.holds else {number: kept[number]}
        self.holds = {number} | (self.holds & kept.keys())
        message = pickle.dumps((batch, number, new, self.holds), pickle.HIGHEST_PROTOCOL)
        with suppress(ConnectionError):  # Its death will show when the reply is awaited.
            self.pipe.send_bytes(message)

    def stop(self) -> int:
        """End the process, and return its exit status."""
        self.process.terminate()
        self.pipe.close()
        self.process.join()
        return self.process.exitcode


class WorkerPool:
    """Up to `capacity` processes, each started when first needed and replaced if it dies."""

    batch_seconds = 0.1

    def __init__(self, workers: int) -> None:
        self.capacity = workers
        self._workers: list[_Worker] = []
        self._busy: dict[_Worker, tuple[Batch, int]] = {}
        self._unsent: list[_Worker] = []
        self._shared = SharedObjects()
        self._deaths: Counter[int] = Counter()

    def submit(self, batch: Batch, shared: Any) -> None:
        worker = next((each for each in self._workers if each not in self._busy), None)
        self._busy[worker or self._start()] = batch, self._shared.number(shared)
        if worker:
            worker.send(*self._busy[worker], self._shared.kept)

    def _start(self) -> _Worker:
        self._workers.append(_Worker())
        # Sending waits for a new worker to be up, so it is put off until all have been started.
        self._unsent.append(self._workers[-1])
        return self._workers[-1]

    def collect(self) -> list[Finished]:
        while self._unsent:
            worker = self._unsent.pop()
            worker.send(*self._busy[worker], self._shared.kept)
        ready = wait([worker.pipe for worker in self._busy], POLL_SECONDS)
        replies = [self._receive(worker) for worker in list(self._busy) if worker.pipe in ready]
        return [reply for reply in replies if reply]

    def _receive(self, worker: _Worker) -> Finished | None:
        batch, number = self._busy.pop(worker)
        try:
            reply = worker.pipe.recv()
        except (EOFError, OSError):
            self._bury(worker, batch)
            self._busy[self._start()] = batch, number
            return None
        if isinstance(reply, Exception):
            raise reply
        del self._deaths[id(batch)]
        return reply

    def _bury(self, worker: _Worker, batch: Batch) -> None:
        self._workers.remove(worker)
        status = worker.stop()
        self._deaths[id(batch)] += 1
        if self._deaths[id(batch)] == _ATTEMPTS:
            raise ChildProcessError(
                f"{_ATTEMPTS} workers died on the same task, the last with exit status {status}. "
                "If memory ran out, use fewer --jobs."
            ) from None

    def close(self) -> None:
        for worker in self._workers:
            worker.process.terminate()
        while self._workers:
            self._workers.pop().stop()


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """A process started in the block never hears Ctrl-C, which is its parent's to handle."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    # Starting these helpers, as the first worker would, unblocks the signal.
    loky_resource_tracker.ensure_running()
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(pipe: Connection) -> None:
    """A worker's life: compute each batch that arrives, until the parent is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, inbox), daemon=True).start()
    shared: dict[int, Any] = {}
    while True:
        try:
            batch, number, new, holds = pickle.loads(inbox.get())
            shared = {key: value for key, value in (shared | new).items() if key in holds}
            reply = batch.compute(shared[number])
        except Exception as error:
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
            reply = error
        with suppress(ConnectionError):
            pipe.send(reply)


def _listen(pipe: Connection, inbox: queue.SimpleQueue[bytes]) -> None:
    """Listening on a thread ends the worker even in mid-task when its parent is killed."""
    try:
        while True:
            inbox.put(pipe.recv_bytes())
    finally:
        os._exit(1)
