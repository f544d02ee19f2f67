"""Progress with time left, on stderr: a bar on a terminal, plain lines elsewhere."""

import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

_LONG_JOB_SECONDS = 10.0
_LINE_SECONDS = 5.0
_BAR_SECONDS = 0.1


class Progress:
    """Counts work in the caller's estimated seconds, and scales them by the pace so far.

    `show` is True, False, or None to appear only once the job has turned out to be long.
    """

    def __init__(self, show: bool | None) -> None:
        self.expected = 0.0
        self.done = 0.0
        self._replayed = 0.0
        self._step_end = 0.0
        self._label = ""
        self._start = time.monotonic()
        delay = {True: 0.0, None: _LONG_JOB_SECONDS, False: float("inf")}
        self._next_display = self._start + delay[None if show is None else bool(show)]
        self._displayed = False
        self._bar: Any = None

    @property
    def remaining(self) -> float:
        """The estimate of the work left, in this step and after it."""
        return max(self.expected, self._step_end, self.done) - self.done

    def begin(self, label: str, seconds: float) -> None:
        self._label, self._step_end = label, self.done + seconds

    def skip(self, seconds: float) -> None:
        """Count work that an earlier attempt did, which says nothing about the pace."""
        self.done += seconds
        self._replayed += seconds

    def advance(self, seconds: float) -> None:
        self.done += seconds
        if time.monotonic() >= self._next_display:
            # Steps before the job's size is known count for nothing, rather than for all of it.
            fraction = self.done / (self.done + self.remaining) if self.expected else 0.0
            self._display(self._label, min(fraction, 0.99))

    def close(self, *, finished: bool) -> None:
        if self._displayed and finished:
            self._display("done", 1.0)
        if self._bar is not None:
            self._bar.close()
        self._displayed = False

    def _display(self, label: str, fraction: float) -> None:
        elapsed = time.monotonic() - self._start
        times = f"{_clock(elapsed)} elapsed"
        computed = self.done - self._replayed
        if computed > 0 and 0 < fraction < 1:
            times += f", {_clock(self.remaining * elapsed / computed)} left"
        on_terminal = sys.stderr is not None and sys.stderr.isatty()
        with suppress(OSError):  # A closed or full log is no reason to lose the run.
            if not self._displayed and self._replayed:
                print("Resuming from the saved progress.", file=sys.stderr)
            if on_terminal:
                self._draw(label, fraction, times)
            else:
                print(f"{label}: {fraction:.0%}, {times}", file=sys.stderr, flush=True)
        self._displayed = True
        # Lines thin out, so that the log of a day's run stays short.
        pause = _BAR_SECONDS if on_terminal else max(_LINE_SECONDS, elapsed / 20)
        self._next_display = time.monotonic() + pause

    def _draw(self, label: str, fraction: float, times: str) -> None:
        if self._bar is None:
            from tqdm import tqdm

            layout = "{percentage:3.0f}% |{bar:16}| {desc}"
            # tqdm's own measure draws nothing on a terminal that reports no size.
            columns, rows = shutil.get_terminal_size()
            self._bar = tqdm(total=1.0, bar_format=layout, ncols=columns - 1, nrows=rows)
        self._bar.n = fraction
        self._bar.set_description_str(f"{times}: {label}")


def tracked[Task](tasks: Sequence[Task], label: str, show: bool | None) -> Iterator[Task]:
    """The tasks, with progress on stderr; by default once they have turned out to take long."""
    progress = Progress(show)
    progress.expected = len(tasks)
    progress.begin(label, len(tasks))
    try:
        for task in tasks:
            yield task
            progress.advance(1)
    finally:
        progress.close(finished=progress.done == len(tasks))


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")
