"""One inference run: its tasks, progress and result folder."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import Any, Self, TypeVar

import wasabi
from wasabi.runs.result import Result

R = TypeVar("R", bound=Result)


class Run:
    """The context in which a method computes its tasks."""

    def __init__(
        self,
        kind: str,
        *,
        inputs: dict[str, str],
        settings: dict[str, Any],
        seed: int,
        out: str | os.PathLike[str] | None = None,
        overwrite: bool = False,
        jobs: int | None = None,
        scheduler: Any = None,
        progress: bool | None = None,
    ) -> None:
        self.provenance: dict[str, Any] = {
            "version": wasabi.__version__,
            "kind": kind,
            "inputs": inputs,
            "settings": settings,
            "seed": seed,
        }
        self._out, self._overwrite = out, overwrite

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def expect(self, seconds: float) -> None:
        """Give the estimate of the whole job's CPU time."""
        self._expected = seconds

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
        """`function(shared, task)` for each task, in order."""
        return [function(shared, task) for task in tasks]

    def finish(self, result: R) -> R:
        """Save the result, if the run has a folder."""
        if self._out is not None:
            result.save(self._out, overwrite=self._overwrite)
        return result
