"""Writing a file so that it is there whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wasabi.errors import InputError

StrPath = str | os.PathLike[str]


def check_destination(path: StrPath, overwrite: bool) -> None:
    """Refuse, before any work, a file that cannot be made or would replace another unasked."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Create it, or give another path.")
    if _is_saved(path.resolve()):
        raise InputError(f"{path} is part of a saved result. Give another name.")
    if path.is_file() and not overwrite:
        raise InputError(
            f"{path} exists. Give another name, or replace it with --overwrite (overwrite=True)."
        )


def _is_saved(path: Path) -> bool:
    from wasabi.results import manifest  # It loads NumPy, which `wasabi --help` must not.

    with suppress(OSError, InputError):  # There is no result here, or none that could be spoilt.
        return path.name in {*manifest.read(path.parent)["files"], manifest.NAME}
    return False


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` if the block succeeds."""
    path = Path(path).expanduser()
    if path.exists() and not path.is_file():  # A pipe or device is written to, never replaced.
        yield path
        return
    target = path.resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            sync(draft)
            draft.replace(target)
    except OSError as error:
        error.filename = str(path)
        raise


def sync(path: Path) -> None:
    """Wait until the file is on the disk, which is when some file systems report being full."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
