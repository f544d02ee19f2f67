"""Update a result with the cells of a later experiment."""

from argparse import ArgumentParser
from typing import TYPE_CHECKING, Any

import wasabi
from wasabi.cli import flags, perturbations
from wasabi.cli.summary import arrow, conclude

if TYPE_CHECKING:
    from wasabi.results.result import Result

_SHOWN = 15
_NOTABLE = 0.05


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="a result folder")
    flags.add_reading(parser, timed=True, selecting=False)
    add("--out", metavar="NEW_DIR", required=True, help="the folder for the updated result")
    add("--overwrite", action="store_true", default=False, help="replace a result there")
    add("--seed", metavar="N", type=int, help="of the random numbers (default: 0)")
    add("--design", metavar="FILE", help="what was done to each arm of the new cells")
    add("--jobs", metavar="N", type=int, help="cores to use (default: all)")
    add("--quiet", action="store_true", default=False, help="print nothing but errors")
    perturbations.add_arguments(parser)


def run(
    *, folder: str, data: list[str], out: str, overwrite: bool, quiet: bool, **options: Any
) -> None:
    from wasabi.results.folder import Folder

    with Folder(out) as destination:
        if not overwrite:
            destination.refuse_any_run()
    result = wasabi.reweigh(folder, data, progress=not quiet, **options)
    result.save(out, overwrite)
    conclude(result, out, quiet=quiet, findings=_changes(result))


def _changes(result: Result) -> str:
    edges = result.edges.assign(change=lambda e: (e["score"] - e["previous_score"]).abs())
    moved = edges[edges["change"] > _NOTABLE].nlargest(_SHOWN, "change")
    if moved.empty:
        return f"No edge's score changed by more than {_NOTABLE}."
    lines = [
        f"  {e.previous_score:.2f} to {e.score:.2f}  {arrow(e.regulator, e.target, e.sign)}"
        for e in moved.itertuples()
    ]
    return "\n".join(["The scores that changed most (-> activates, -| inhibits):", *lines])
