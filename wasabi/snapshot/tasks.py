"""Where a step computes its tasks: in a run, or, called on its own, right here."""

from collections.abc import Callable, Iterable
from typing import Any

from wasabi.parallel.run import Run


class Here:
    """Stands in for a `Run`, with no workers, journal or progress bar."""

    def map(
        self, function: Callable[[Any, Any], Any], shared: Any, tasks: Iterable[Any], **_: Any
    ) -> list[Any]:
        """As `Run.map`."""
        return [function(shared, task) for task in tasks]


Runner = Run | Here
HERE = Here()
