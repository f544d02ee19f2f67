"""Infer networks from a time course."""

from argparse import ArgumentParser
from typing import Any

import wasabi
from wasabi.cli import flags, perturbations
from wasabi.cli.summary import conclude


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_running(parser)
    flags.add_reading(parser, timed=True)
    add_method(parser)
    perturbations.add_timing(parser, "the experiment, for every arm that does not say otherwise")
    parser.add_argument("--design", metavar="FILE", help="what was done to each arm")
    add = parser.add_argument_group("what is known already").add_argument
    add("--rates", metavar="FILE", help="rates or half-lives per gene")
    add("--decay", metavar="FILE", help="mRNA after transcription was blocked")
    add("--proteins", metavar="FILE", help="bulk protein over time")
    add("--doubling-time", metavar="T", type=float, help="of the cells, in the data's time unit")
    add("--network", metavar="FILE", help="calibrate these edges, with no search")
    add("--regulators", metavar="FILE", help="the only genes that may regulate")
    add("--required", metavar="FILE", help="edges that every candidate has")
    add("--forbidden", metavar="FILE", help="edges that no candidate has")
    add("--edge-prior", metavar="FILE", help="likely edges, such as CollecTRI or motif scores")


def add_method(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("method").add_argument
    add(
        "--method",
        metavar="joint|marginal",
        help="joint (default) also uses how genes vary together; marginal is the WASABI paper's",
    )
    add("--candidates", metavar="N", type=int, help="the most networks to keep")
    add(
        "--chains",
        metavar="N",
        type=int,
        help="independent searches that the joint method averages; "
        "more are steadier and use more cores",
    )


def run(*, data: list[str], quiet: bool, **options: Any) -> None:
    result = wasabi.infer(data, progress=not quiet, **options)
    conclude(result, options["out"], quiet=quiet)
