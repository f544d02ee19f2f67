"""Loading a saved result of either kind."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from wasabi.errors import InputError
from wasabi.results.files import StrPath
from wasabi.results.folder import Folder

if TYPE_CHECKING:
    from wasabi.inference.result import TimeCourseResult
    from wasabi.snapshot.result import SnapshotResult

type AnyResult = TimeCourseResult | SnapshotResult

# Imported on demand, so that neither framework pays for the other's libraries.
_CLASSES = {
    "time-course": ("wasabi.inference.result", "TimeCourseResult"),
    "snapshot": ("wasabi.snapshot.result", "SnapshotResult"),
}


def load(path: StrPath) -> AnyResult:
    """The `TimeCourseResult` or `SnapshotResult` in the folder `path`.

    Raises `InputError` if the folder is unfinished, damaged or of a newer format.
    """
    manifest, fields = Folder(path).read()
    if manifest["kind"] not in _CLASSES:
        raise InputError(
            f"{path} holds a {manifest['kind']!r} result, which this version of wasabi does not "
            "know. Upgrade wasabi to use it."
        )
    module, name = _CLASSES[manifest["kind"]]
    return getattr(import_module(module), name)._from_saved(manifest, fields)
