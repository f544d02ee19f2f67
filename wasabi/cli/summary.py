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
        paragraphs = [bullets(result.notes), findings or top_edges(result), _whereabouts(out)]
        print("\n\n".join(filter(None, paragraphs)))


def arrow(regulator: str, target: str, sign: str) -> str:
    return f"{regulator} {'->' if sign == '+' else '-|'} {target}"


def bullets(sentences: list[str]) -> str:
    width = min(shutil.get_terminal_size((100, 0)).columns, 100)
    wrapper = textwrap.TextWrapper(
        width, "- ", "  ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(map(wrapper.fill, sentences))


def top_edges(result: AnyResult) -> str:
    """Those between genes; then the stimulus's, which would otherwise fill the list."""
    if result.edges.empty:
        return "The network is empty: there was no pair of genes to weigh."
    edges = result.edges[result.edges["regulator"].isin(result.data.genes)]
    likely = int((edges["score"] > LIKELY).sum())
    if likely:
        heading = f"{likely} of {len(edges):,} possible edges between genes score above {LIKELY}."
    else:
        heading = (
            f"No edge between genes scores above {LIKELY}: these data single out no regulator."
        )
    shown = edges.head(min(max(likely, _FEWEST_EDGES), _MOST_EDGES))
    lines = [f"{heading} The best (-> activates, -| inhibits):" if len(shown) else heading]
    lines += [
        f"  {edge.score:.2f}  {arrow(edge.regulator, edge.target, edge.sign)}"
        for edge in shown.itertuples()
    ]
    if likely > len(shown):
        lines.append(f"  and {likely - len(shown)} more in edges.csv")
    return "\n".join([*lines, *_stimulus(result)])


def _stimulus(result: AnyResult) -> list[str]:
    from wasabi.checks.edges import against_trend
    from wasabi.checks.observed import Observed

    edges = result.edges[result.edges["score"] > LIKELY]
    edges = edges[~edges["regulator"].isin(result.data.genes)]
    if result.kind != "time-course" or edges.empty:
        return []
    against, raises = against_trend(edges, Observed(result)), edges["sign"] == "+"
    groups = {
        "The stimulus raises": raises & ~against,
        "The stimulus lowers": ~raises & ~against,
        "These fall overall, though their edge from the stimulus activates:": raises & against,
        "These rise overall, though their edge from the stimulus inhibits:": ~raises & against,
    }
    lines = []
    for words, which in groups.items():
        if genes := edges["target"][which].tolist():
            rest = f" and {len(genes) - _MOST_EDGES} more in edges.csv" * (len(genes) > _MOST_EDGES)
            lines.append(f"{words} {', '.join(genes[:_MOST_EDGES])}{rest}.")
    return ["", bullets(lines)]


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
