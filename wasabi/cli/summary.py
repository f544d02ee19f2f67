"""What follows every inference on the command line."""

from __future__ import annotations

import shutil
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from wasabi.cli import report
from wasabi.data import LIKELY

if TYPE_CHECKING:
    from wasabi.loading import AnyResult

_MOST_EDGES, _FEWEST_EDGES = 15, 5


def conclude(
    result: AnyResult, out: str | None, *, quiet: bool, findings: str | None = None
) -> None:
    """Write the report; print the notes, `findings` or else the top edges, and the files."""
    if out is not None:
        report.after_run(result, out)
    if not quiet:
        paragraphs = [_notes(result), findings or top_edges(result), _whereabouts(out)]
        print("\n\n".join(filter(None, paragraphs)))


def arrow(regulator: str, target: str, sign: str) -> str:
    return f"{regulator} {'->' if sign == '+' else '-|'} {target}"


def _notes(result: AnyResult) -> str:
    width = min(shutil.get_terminal_size((100, 0)).columns, 100)
    wrapper = textwrap.TextWrapper(
        width, "- ", "  ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(map(wrapper.fill, result.notes))


def top_edges(result: AnyResult) -> str:
    edges = result.edges
    if edges.empty:
        return "The network is empty: there was no pair of genes to weigh."
    likely = int((edges["score"] > LIKELY).sum())
    if likely:
        heading = f"{likely} of {len(edges)} possible edges score above {LIKELY}."
    else:
        heading = f"No edge scores above {LIKELY}: these data single out no regulator for any gene."
    shown = edges.head(min(max(likely, _FEWEST_EDGES), _MOST_EDGES))
    lines = [
        f"  {edge.score:.2f}  {arrow(edge.regulator, edge.target, edge.sign)}"
        for edge in shown.itertuples()
    ]
    return "\n".join([f"{heading} The best (-> activates, -| inhibits):", *lines])


def _whereabouts(out: str | None) -> str:
    if out is None:
        return ""
    from wasabi.results import folder, manifest

    path = Path(out).expanduser()
    names = [*manifest.read(path)["files"], folder.REPORT]
    readable = [
        name for name in names if name.endswith((".csv", ".html")) and (path / name).exists()
    ]
    return f"Saved in {out}: {', '.join(readable)}"
