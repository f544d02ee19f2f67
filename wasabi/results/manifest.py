"""The manifest: what a result folder holds, where it came from, and whether it is intact."""

import hashlib
import json
from pathlib import Path
from typing import Any

import wasabi
from wasabi.errors import InputError
from wasabi.results.values import dumps

FORMAT = 2
NAME = "manifest.json"
_PROGRAM = "wasabi"


class ForeignManifest(InputError):
    """A manifest.json that another program wrote."""


def damaged(folder: Path, cause: str) -> InputError:
    """The error for a result that is no longer as it was saved."""
    return InputError(
        f"The result in {folder} is damaged: {cause}. Restore it from a copy, "
        "or run again with --overwrite (overwrite=True)."
    )


def write(folder: Path, kind: str, provenance: dict[str, Any]) -> None:
    """Describe the files now in `folder`."""
    manifest = {
        "program": _PROGRAM,
        "format": FORMAT,
        "kind": kind,
        "saved_by": wasabi.__version__,
        "provenance": provenance,
        "files": {path.name: _sha256(path) for path in sorted(folder.iterdir())},
    }
    manifest["checksum"] = _checksum(manifest)
    (folder / NAME).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def read(folder: Path) -> dict[str, Any]:
    """The manifest of `folder`, if it is whole and of a format that this version knows."""
    try:
        manifest = json.loads((folder / NAME).read_bytes())
    except ValueError:
        raise damaged(folder, f"{NAME} cannot be read") from None
    if not isinstance(manifest, dict) or manifest.get("program") != _PROGRAM:
        raise ForeignManifest(
            f"{folder / NAME} was not written by wasabi. Give another folder, or move that file."
        )
    if isinstance(manifest.get("format"), int) and manifest["format"] > FORMAT:
        raise InputError(
            f"The result in {folder} is in the newer format {manifest['format']}, and wasabi "
            f"{wasabi.__version__} reads up to format {FORMAT}. Upgrade wasabi to use it."
        )
    if manifest.pop("checksum", None) != _checksum(manifest):
        raise damaged(folder, f"{NAME} has changed since it was saved")
    if any(Path(name).name != name for name in manifest["files"]):
        raise damaged(folder, f"{NAME} lists a file outside the folder")
    return manifest


def verify(folder: Path, path: Path, checksum: str) -> None:
    """Check one of the files of the result in `folder`."""
    if not path.is_file():
        raise damaged(folder, f"{path.name} is missing")
    if _sha256(path) != checksum:
        raise damaged(folder, f"{path.name} has changed since it was saved")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checksum(manifest: dict[str, Any]) -> str:
    return hashlib.sha256(dumps(manifest)).hexdigest()
