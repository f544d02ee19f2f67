"""Simulate a known network, infer it, and compare."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import TYPE_CHECKING, Any

import wasabi
from wasabi.cli import flags, infer
from wasabi.cli.summary import arrow, conclude
from wasabi.data import LIKELY

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

_CELLS = 500


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_running(parser, needs_folder=False)
    infer.add_method(parser)


def run(*, quiet: bool, seed: int = 0, **options: Any) -> None:
    network, times = wasabi.examples.cascade(), wasabi.examples.PAPER_TIMES
    cells = wasabi.simulate(network, times=times, cells=_CELLS, seed=seed)
    if not quiet:
        print(
            f"Simulated the WASABI paper's cascade: {len(cells.genes)} genes, {_CELLS} cells at "
            f"each of {len(times)} times.\nInferring its network from those cells alone.\n",
            flush=True,
        )
    result = wasabi.infer(cells, seed=seed, progress=not quiet, **options)
    conclude(result, options.get("out"), quiet=quiet, findings=compare(result.edges, network))


def compare(edges: pd.DataFrame, network: nx.DiGraph) -> str:
    """A line for each true edge, then for each other edge that was found."""
    scores = {arrow(e.regulator, e.target, e.sign): e.score for e in edges.itertuples()}
    true = [arrow(*edge) for edge in network.edges(data="sign")]
    found = [edge for edge, score in scores.items() if score > LIKELY]
    false = [edge for edge in found if edge not in true]
    lines = [f"{'edge':16}{'true':6}{'found':7}score"]
    for edge in true + false:
        is_true, is_found = ("yes" if edge in among else "no" for among in (true, found))
        lines.append(f"{edge:16}{is_true:6}{is_found:7}{scores.get(edge, 0):.2f}")
    hits = len(found) - len(false)
    verdict = f"Found {hits} of the {len(true)} true edges with their signs, and {len(false)} more."
    return "\n".join([*lines, "(-> activates, -| inhibits)", "", verdict])
