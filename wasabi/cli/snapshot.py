"""Infer a network and its logic from a single snapshot."""

from argparse import ArgumentParser
from typing import TYPE_CHECKING, Any

import wasabi
from wasabi.cli import flags
from wasabi.cli.summary import conclude, top_edges

if TYPE_CHECKING:
    import pandas as pd


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("ordering the cells").add_argument
    add("--root", metavar="NAME", help="the cell, group or marker gene where the process starts")
    add("--groups", metavar="COLUMN", help="known cell groups, which define the branches")
    add("--pseudotime", metavar="FILE|COLUMN", help="an ordering to use instead of --root")
    add("--duration", metavar="T", type=float, help="of the process, to give rates in real time")
    add("--branches", metavar="N", type=int, help="how many to find (default: from the data)")
    add("--neighbours", metavar="N", type=int, help="of each cell (default: from the data)")
    add = parser.add_argument_group("method").add_argument
    add("--method", metavar="auto|network|genes", help="fit all genes together, or each alone")
    add("--max-inputs", metavar="N", type=int, help="the most regulators of one gene, up to 3")
    add(
        "--tie",
        dest="ties",
        metavar="GENES",
        action="append",
        help="genes that share parameters: auto, none, all, A,B or lambda:A,B; repeatable",
    )
    add(
        "--prior",
        dest="priors",
        metavar="PRIOR",
        action="append",
        help="a parameter's median and relative spread, as lambda:Z=0.25,0.1; repeatable",
    )
    add(
        "--model",
        dest="models",
        metavar="'GENE=LOGIC'",
        action="append",
        help="compare only the models given for this gene, as 'Z=X AND NOT Y'; repeatable",
    )
    add = parser.add_argument_group("what is known").add_argument
    add("--regulators", metavar="FILE", help="the only genes that may regulate")
    add("--required", metavar="FILE", help="edges that every candidate has")
    add("--forbidden", metavar="FILE", help="edges that no candidate has")
    add("--edge-prior", metavar="FILE", help="likely edges, such as CollecTRI or motif scores")
    flags.add_running(parser)
    flags.add_reading(parser, timed=False)


def run(*, data: list[str], quiet: bool, **options: Any) -> None:
    result = wasabi.infer_snapshot(data, progress=not quiet, **options)
    findings = f"{top_edges(result)}\n\n{_best_logic(result.models)}"
    if result.cells["pseudotime"].isna().all():  # the notes say why
        findings = "No trajectory, so no network."
    conclude(result, options["out"], quiet=quiet, findings=findings)


def _best_logic(models: pd.DataFrame) -> str:
    lines = ["The best logic of each gene:"]
    for target, ranked in models.groupby("target", sort=False):
        best, ties = ranked.iloc[0], ranked["tied"].iloc[1:].sum()
        lines.append(f"  {target}: {best['logic']}" + (f" (tied with {ties} more)" if ties else ""))
    return "\n".join(lines)
