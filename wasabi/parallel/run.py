"""One inference run: its tasks, progress and result folder."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from typing import Any, Self

from wasabi._kernels import limit_threads, threads
from wasabi._kernels.cores import unpin
from wasabi.errors import InputError
from wasabi.parallel.cancellation import check_cancelled, remember_interrupts
from wasabi.parallel.cores import count_jobs, limit_libraries
from wasabi.parallel.dispatch import Dispatcher, Step
from wasabi.parallel.progress import Progress
from wasabi.results.files import StrPath
from wasabi.results.folder import Folder
from wasabi.results.journal import Journal
from wasabi.results.provenance import describe
from wasabi.results.result import Result, file_names
from wasabi.results.values import unpack


class Run:
    """The `with` block in which a method computes its tasks and saves its result.

    The method must be deterministic: to resume, it simply runs again, and `map` answers from the
    journal as far as that goes.

    Parameters
    ----------
    kind
        That of the result.
    inputs, settings, seed
        All that decides the result: a hash per input, and JSON values.
    out
        The folder for the journal and the result. Entering the block checks and locks it.
    overwrite
        Whether to replace a result or progress from other data or settings.
    jobs
        The cores to use on this machine, for workers and threads alike; all by default.
    scheduler
        The address of a Dask scheduler, or a client.
    progress
        Whether to show progress; by default only once the run has turned out to be long.
    """

    def __init__(
        self,
        kind: str,
        *,
        inputs: dict[str, str],
        settings: dict[str, Any],
        seed: int,
        out: StrPath | None = None,
        overwrite: bool = False,
        jobs: int | None = None,
        scheduler: Any = None,
        progress: bool | None = None,
    ) -> None:
        self.provenance = describe(kind, inputs, settings, seed)
        self._folder = None if out is None else Folder(out)
        self._overwrite = overwrite
        self._jobs = count_jobs(jobs)
        self._thread_limit = None if jobs is None else self._jobs
        self._scheduler = scheduler
        self._progress = Progress(progress)
        self._journal: Journal | None = None
        self._already_saved = False
        self._steps = 0

    def __enter__(self) -> Self:
        unpin()
        with ExitStack() as stack:
            stack.enter_context(remember_interrupts())
            if self._folder is not None:
                self._claim(stack.enter_context(self._folder))
            self._dispatcher = stack.enter_context(closing(Dispatcher(self._jobs, self._scheduler)))
            if self._folder is not None and not self._already_saved:
                self._journal = self._folder.open_journal(self.provenance)
                stack.push(self._close_journal)
            # BLAS rounds differently on different numbers of threads, and results must not.
            stack.enter_context(limit_libraries("blas", 1))
            stack.enter_context(limit_threads(self._thread_limit))
            stack.enter_context(limit_libraries("openmp", threads()))
            self._stack = stack.pop_all()
        return self

    def _claim(self, folder: Folder) -> None:
        if not self._overwrite:
            folder.refuse_other_runs(self.provenance)
            self._already_saved = folder.has_result()
        folder.refuse_foreign_files(file_names(self.provenance["kind"]))

    def _close_journal(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self._folder is not None and self._journal is not None:
            self._journal.close()
            # Progress on unusable input is worthless, and would block the corrected command.
            if isinstance(error, InputError) and not self._journal.resumed:
                self._folder.drop_progress()

    def __exit__(self, kind: Any, error: BaseException | None, trace: Any) -> None:
        self._stack.callback(self._progress.close, finished=error is None)
        self._stack.__exit__(kind, error, trace)

    def saved[R: Result](self, result_class: type[R]) -> R | None:
        """The result of this very run, if its folder holds it already."""
        if self._folder is None or not self._already_saved:
            return None
        return result_class._from_saved(*self._folder.read())

    def expect(self, seconds: float) -> None:
        """Give or revise the estimate of the whole job's CPU time, on the scale of `map`'s."""
        self._progress.expected = float(seconds)

    def map(
        self,
        function: Callable[[Any, Any], Any],
        shared: Any,
        tasks: Iterable[Any],
        *,
        label: str,
        seconds: float,
        threads: bool = False,
    ) -> list[Any]:
        """`function(shared, task)` for each task, in order, wherever that is fastest.

        Parameters
        ----------
        function
            Pure and top-level. It returns a nest of dicts, lists, tuples, text, numbers, None and
            arrays, of which the caller gets a copy with the arrays in C order.
        shared
            Sent to each worker once, however many calls pass this same object: never change it.
        label
            What the user sees going on.
        seconds
            The estimate of the CPU time of all these tasks.
        threads
            Whether `function` releases the GIL and is thread-safe.
        """
        tasks = list(tasks)
        if not tasks:
            return []
        self._steps += 1
        name = f"{self._steps} {label} {len(tasks)}"
        step = Step(function, shared, tasks, threads, estimate=seconds / len(tasks))
        self._progress.begin(label, seconds)
        later_seconds = self._progress.remaining - seconds
        results = self._replay(name)
        self._progress.skip(step.estimate * len(results))
        step.waiting.extend(index for index in range(len(tasks)) if index not in results)
        for finished in self._dispatcher.compute(step, later_seconds):
            check_cancelled()
            for indices, packed, _ in finished:
                if self._journal is not None:
                    self._journal.append(name, indices, packed)
                results.update(zip(indices, unpack(packed), strict=True))
            self._progress.advance(step.estimate * sum(len(each.indices) for each in finished))
        return [results[index] for index in range(len(tasks))]

    def _replay(self, step: str) -> dict[int, Any]:
        results: dict[int, Any] = {}
        if self._journal is not None:
            for indices, packed in self._journal.replay(step):
                results.update(zip(indices, unpack(packed), strict=True))
        return results

    def finish[R: Result](self, result: R) -> R:
        """Add the provenance to `result`, and save it in place of the journal."""
        check_cancelled()
        result.provenance = self.provenance | result.provenance
        if self._folder is not None and self._journal is not None:
            self._journal.close()
            self._journal = None
            result._write(self._folder)
        return result
