"""Worker processes on this machine, which loky starts without fork or the user's script."""

import os
import pickle
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

import loky

from wasabi.parallel.batches import SHARED_KEPT, Batch, Finished, Pool, SharedNames
from wasabi.parallel.cores import environment

# loky would take large shared data for a leak, and restart the worker with a warning.
_NO_RECYCLING = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}


class WorkerPool(Pool):
    """Shared data and results pass through files in a private folder.

    The executor's common queue could not give the data to each worker just once, and it would
    hang on a worker that died in the middle of a long message.
    """

    def __init__(self, workers: int) -> None:
        self.capacity = workers
        self._folder = Path(tempfile.mkdtemp(prefix="wasabi-"))
        self._shared = SharedNames(
            lambda name, shared: _dump(shared, self._folder / name),
            lambda name: (self._folder / name).unlink(),
        )
        self._watched_end, self._own_end = Pipe(duplex=False)
        self._executor = self._start()

    def _start(self) -> loky.ProcessPoolExecutor:
        return loky.ProcessPoolExecutor(
            self.capacity,
            initializer=_prepare,
            initargs=(self._watched_end, self._folder),
            env=environment("blas", 1) | environment("openmp", 1) | _NO_RECYCLING,
        )

    def submit(self, batch: Batch, shared: object) -> Future[Path]:
        path = self._folder / self._shared.name(shared)
        with _interrupts_blocked():  # Submitting is what starts the workers.
            with suppress(BrokenExecutor):
                return self._executor.submit(_compute, batch, path)
            self._executor = self._start()
            return self._executor.submit(_compute, batch, path)

    def result(self, future: Future[Path]) -> Finished:
        finished = pickle.loads(future.result().read_bytes())
        future.result().unlink()
        return finished

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)
        shutil.rmtree(self._folder, ignore_errors=True)


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """A process started in the block prints no traceback at a Ctrl-C during its imports."""
    with ExitStack() as stack:
        if os.name == "posix":
            resource_tracker.ensure_running()  # Starting this helper would unblock the signal.
            before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _dump(value: object, path: Path) -> Path:
    with path.open("wb") as file:
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
    return path


@lru_cache(SHARED_KEPT)
def _shared(path: Path) -> object:
    with path.open("rb") as file:
        return pickle.load(file)


def _compute(batch: Batch, path: Path) -> Path:
    return _dump(batch.compute(_shared(path)), path.with_name(f"from-{batch.indices[0]}"))


def _prepare(parent: Connection, folder: Path) -> None:
    """Leave Ctrl-C to the parent, and end with it, even in mid-task."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            parent.recv_bytes()
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
