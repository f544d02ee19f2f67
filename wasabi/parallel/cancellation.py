"""Makes sure that Ctrl-C stops a run: on every thread, and whatever a library does with it."""

import signal
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from types import FrameType

_local = threading.local()


def watch(stop: threading.Event) -> None:
    """Make `check_cancelled` raise in this thread once `stop` is set."""
    _local.stop = stop


def check_cancelled() -> None:
    """Raise if this task's run has stopped; call it a few times a second."""
    if getattr(_local, "interrupted", False):
        raise KeyboardInterrupt
    stop = getattr(_local, "stop", None)
    if stop is not None and stop.is_set():
        raise CancelledError


@contextmanager
def remember_interrupts() -> Iterator[None]:
    """Have `check_cancelled` repeat a Ctrl-C from within the block.

    A bare `except:` in a library swallows it, and the run would go on, perhaps from a task that
    was cut short. A handler that the user has set is left alone.
    """
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    except Exception:
        check_cancelled()  # Ctrl-C while a compiled module loads comes out as an ImportError.
        raise
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _local.interrupted = False


def _interrupt(number: int, frame: FrameType | None) -> None:
    _local.interrupted = True
    raise KeyboardInterrupt
