"""Write the report of a saved result, as one HTML file."""

import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING, Any

import wasabi

if TYPE_CHECKING:
    from wasabi.loading import AnyResult


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a result folder")
    parser.add_argument("--out", metavar="FILE", help="where to write (default: DIR/report.html)")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")


def run(*, folder: str, out: str | None = None, **options: Any) -> None:
    path = out or _own_report(folder)
    wasabi.write_report(wasabi.load(folder), path, **options)
    print(f"Wrote {path}")


def after_run(result: AnyResult, folder: str) -> None:
    """Add the report to a folder just saved. One that is there already is of this very result."""
    path = _own_report(folder)
    try:
        if not path.exists():
            wasabi.write_report(result, path)
    except Exception as error:  # The run has succeeded, and its findings must still be printed.
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        print(
            f"wasabi: The result is saved, but its report failed ({cause}). "
            f"To try again: wasabi report {folder}",
            file=sys.stderr,
        )


def _own_report(folder: str) -> Path:
    from wasabi.results.folder import REPORT

    return Path(folder).expanduser() / REPORT
