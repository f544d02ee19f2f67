"""A result folder on disk: who may write to it, and how it changes without losing anything.

A result is written to a draft folder, which one rename makes the pending result; its files then
move into place, the manifest last. Until that rename the old result stands. After it the new one
does: readers look among the pending files first, and the next writer completes the move.
"""

import errno
import json
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from wasabi.errors import InputError
from wasabi.results import manifest, saving
from wasabi.results.files import StrPath, replacing, sync
from wasabi.results.journal import Journal
from wasabi.results.provenance import difference

REPORT = "report.html"  # Made from a saved result, and so stale once that is replaced.
_OVERWRITE = "Give another folder, or replace it with --overwrite (overwrite=True)."
_NO_FLOCK = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS)


class Folder:
    """The result folder at `path`. Reading needs no more; writing needs a `with` block."""

    def __init__(self, path: StrPath) -> None:
        if not str(path):
            raise InputError("The name of the result folder is empty.")
        self.path = Path(path).expanduser()
        self._root = self.path.absolute()  # The working directory may change during a run.
        self._work = self._root / ".wasabi-unfinished"
        self._draft, self._pending = self._work / "draft", self._work / "pending"
        self._attempt, self._journal = self._work / "run.json", self._work / "journal"
        self._lock_file = self._root / ".wasabi.lock"

    def __enter__(self) -> Self:
        lineage = [self._root, *self._root.parents]
        self._created = [path for path in lineage if not path.exists()]
        if not lineage[len(self._created)].is_dir():
            raise InputError(f"{lineage[len(self._created)]} is a file. Give a folder for results.")
        self._lock: BaseFileLock = FileLock(self._lock_file, timeout=0)
        try:
            self._root.mkdir(parents=True, exist_ok=True)
            self._acquire()
            self._work.mkdir(exist_ok=True)
            self._complete_move()
        except Timeout:
            raise InputError(
                f"Another run is using {self.path}. Wait for it, or give another folder. "
                f"If that run was killed, delete {self._lock.lock_file}."
            ) from None
        except OSError as error:
            self.__exit__()
            raise InputError(f"Cannot write to {self.path}: {error.strerror}.") from None
        return self

    def _acquire(self) -> None:
        try:
            self._lock.acquire()
        except (OSError, NotImplementedError) as error:
            if isinstance(error, OSError) and error.errno not in _NO_FLOCK:
                raise
            # Many cluster file systems lack flock: there the lock is that a file exists.
            self._lock = SoftFileLock(self._root / ".wasabi-running.lock", timeout=0)
            self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        """Unlock, and leave no trace unless there is a result or progress to keep."""
        has_progress = self._journal.exists() and self._journal.stat().st_size > 0
        if self._lock.is_locked and not has_progress and not self._pending.exists():
            self.drop_progress()
        unused = self._lock.is_locked and not self._work.exists() and not self.has_result()
        self._lock.release()
        with suppress(OSError):
            if unused:
                self._lock_file.unlink(missing_ok=True)
            for path in self._created:
                path.rmdir()

    def has_result(self) -> bool:
        return self._locate(manifest.NAME).exists()

    def read(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The manifest and the fields of the result, after checking every file."""
        if not self.has_result():
            raise InputError(self._why_no_result())
        described = self._verified_manifest()
        try:
            files = {name: self._locate(name) for name in described["files"]}
            return described, saving.read_fields(files)
        except (ValueError, KeyError, TypeError) as error:
            raise manifest.damaged(self.path, f"it cannot be read ({error})") from error

    def _why_no_result(self) -> str:
        if self._attempt.exists():
            return f"The run in {self.path} has not finished. Run the same command to resume it."
        if not self._root.exists():
            return f"There is no folder {self.path}."
        return f"{self.path} is not a result folder: it has no {manifest.NAME}."

    def _locate(self, name: str) -> Path:
        return self._pending / name if (self._pending / name).exists() else self._root / name

    def _verified_manifest(self) -> dict[str, Any]:
        described = manifest.read(self._locate(manifest.NAME).parent)
        for name, checksum in described["files"].items():
            manifest.verify(self.path, self._locate(name), checksum)
        return described

    def refuse_other_runs(self, provenance: dict[str, Any]) -> None:
        """Raise unless all that the folder holds comes from the same data and settings."""
        if self.has_result():
            other = difference(self._verified_manifest()["provenance"], provenance)
            if other:
                raise InputError(f"{self.path} holds a result {other}. {_OVERWRITE}")
        if other := self._other_attempt(provenance):
            raise InputError(f"{self.path} holds an unfinished run {other}. {_OVERWRITE}")

    def refuse_any_run(self) -> None:
        """Raise if the folder holds a result or progress."""
        if self.has_result() or self._journal.exists():
            what = "a result" if self.has_result() else "an unfinished run"
            raise InputError(f"{self.path} already holds {what}. {_OVERWRITE}")

    def refuse_foreign_files(self, names: Collection[str]) -> None:
        """Raise if saving files of these names would replace one that is not part of a result."""
        for name in sorted({*names, REPORT} - self._own_files(names)):
            if (self._root / name).exists():
                raise InputError(
                    f"{self.path / name} is not part of a wasabi result, and would be replaced. "
                    "Give another folder, or move that file."
                )

    def _own_files(self, unless_known: Collection[str] = ()) -> set[str]:
        if not (self._root / manifest.NAME).exists():
            return set()
        try:
            return {*manifest.read(self._root)["files"], REPORT}
        except manifest.ForeignManifest:
            raise
        except InputError:  # A damaged or newer result does not say which files are its own.
            return {*unless_known, REPORT}

    def _other_attempt(self, provenance: dict[str, Any]) -> str | None:
        if not self._journal.exists() or not self._journal.stat().st_size:
            return None
        try:
            return difference(json.loads(self._attempt.read_bytes()), provenance)
        except ValueError, FileNotFoundError:
            return "whose record is damaged"

    def open_journal(self, provenance: dict[str, Any]) -> Journal:
        """The journal of an earlier attempt at this very run, or else an empty one."""
        if self._other_attempt(provenance):
            self._journal.unlink()
        with replacing(self._attempt) as draft:
            draft.write_text(json.dumps(provenance), encoding="utf-8")
        return Journal(self._journal)

    def drop_progress(self) -> None:
        self._journal.unlink(missing_ok=True)  # First, so that it never outlives its record.
        shutil.rmtree(self._work, ignore_errors=True)

    def write(self, kind: str, provenance: dict[str, Any], fields: Mapping[str, Any]) -> None:
        """Save a result in place of any earlier one, and drop the journal."""
        shutil.rmtree(self._draft, ignore_errors=True)
        try:
            self._draft.mkdir()
            saving.write_fields(self._draft, fields)
            self.refuse_foreign_files([path.name for path in self._draft.iterdir()])
            manifest.write(self._draft, kind, provenance)
            for path in self._draft.iterdir():
                sync(path)
            self._draft.rename(self._pending)
        except OSError as error:
            error.filename = str(self.path)
            raise
        finally:
            shutil.rmtree(self._draft, ignore_errors=True)
        self._complete_move()

    def _complete_move(self) -> None:
        if (self._pending / manifest.NAME).exists():
            names = set(manifest.read(self._pending)["files"])
            for name in self._own_files() - names:
                (self._root / name).unlink(missing_ok=True)
            self._journal.unlink(missing_ok=True)
            for name in [*names, manifest.NAME]:
                with suppress(FileNotFoundError):  # Moved before an interruption.
                    (self._pending / name).replace(self._root / name)
        shutil.rmtree(self._pending, ignore_errors=True)
