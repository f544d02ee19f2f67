"""Infer a network and its logic from a single snapshot."""

from argparse import ArgumentParser
from typing import Any

import wasabi
from wasabi.cli import flags
from wasabi.cli.summary import conclude


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("ordering the cells").add_argument
    add("--root", metavar="NAME", help="the cell, group or marker gene where the process starts")
    add("--groups", metavar="COLUMN", help="known cell groups, which define the branches")
    add("--pseudotime", metavar="FILE|COLUMN", help="an ordering to use instead of --root")
    add("--duration", metavar="T", type=float, help="of the process, to give rates in real time")
    flags.add_running(parser)
    flags.add_reading(parser, timed=False)


def run(*, data: list[str], quiet: bool, **options: Any) -> None:
    source = data[0] if len(data) == 1 else data
    result = wasabi.infer_snapshot(source, progress=not quiet, **options)
    conclude(result, options["out"], quiet=quiet)
