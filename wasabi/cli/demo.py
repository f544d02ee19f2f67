"""Simulate an experiment on a known network, infer it, and predict a knock-out."""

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

    from wasabi.inference.result import TimeCourseResult

_CELLS = 500
_DEPTH_SD = 0.4
_DELAY = {"mean": 6.0, "shape": 1.0}
_DONE, _UNSEEN = "A", "C"


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_running(parser, needs_folder=False)
    infer.add_method(parser)


def run(*, quiet: bool, seed: int = 0, **options: Any) -> None:
    network, times = wasabi.examples.cascade(), wasabi.examples.PAPER_TIMES
    network.graph |= {"depth_sd": _DEPTH_SD, "delay": _DELAY}
    cells = wasabi.simulate(network, times, _CELLS, seed=seed).to_frame()
    arms = ""
    if options.get("method") != "marginal":  # which fits one condition
        mutant = wasabi.simulate(
            network, times[-3:], _CELLS, condition={"knockout": _DONE}, seed=seed + 1
        )
        cells = _labelled({"control": cells, _DONE: mutant.to_frame()})
        arms = f" A second arm has {_DONE} knocked out."
    if not quiet:
        print(
            f"Simulated the WASABI paper's cascade, with {_CELLS} cells at each of {len(times)} "
            f"times.{arms}\nThe cells differ in depth, and in when they start to respond.\n"
            "Inferring the network from those cells alone.\n",
            flush=True,
        )
    result = wasabi.infer(cells, seed=seed, progress=not quiet, **options)
    findings = f"{compare(result.edges, network)}\n\n{_knockout(result, network, times[-1], seed)}"
    conclude(result, options.get("out"), quiet=quiet, findings=findings)


def _labelled(arms: dict[str, pd.DataFrame]) -> pd.DataFrame:
    import pandas as pd

    return pd.concat([cells.assign(knockout=arm) for arm, cells in arms.items()], ignore_index=True)


def _knockout(result: TimeCourseResult, network: nx.DiGraph, time: float, seed: int) -> str:
    """Each other gene's mean in a knock-out that the fit never saw, predicted and true."""
    predicted, true = (
        wasabi.predict(source, knockout=_UNSEEN, times=[time], seed=seed).effects.set_index("gene")
        for source in (result, network)
    )
    lines = [
        f"A knock-out of {_UNSEEN}, which the fit never saw. Mean counts at {time:g} h:",
        f"{'gene':6}{'control':>8}{'predicted':>11}{'true':>7}",
    ]
    lines += [
        f"{gene:6}{true.baseline[gene]:8.0f}{mean:11.0f}{true.perturbed[gene]:7.0f}"
        for gene, mean in predicted.perturbed.drop(_UNSEEN).items()
    ]
    return "\n".join(lines)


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
