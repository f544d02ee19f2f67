"""What the page of a time course says beyond its network."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from wasabi.plot import distributions, ensemble, timing
from wasabi.plot.genes import response_times

if TYPE_CHECKING:
    from wasabi.inference.result import TimeCourseResult

PLOTS = ("fits", "waves", "consensus", "candidates")
_CANDIDATES_LISTED = 10


def details(result: TimeCourseResult) -> dict[str, Any]:
    genes = result.genes.assign(time=response_times(result))
    varies = ~genes["status"].isin(["silent", "constant"])  # The others' rates are placeholders.
    for molecule, rate in (("mrna", "d0"), ("protein", "d1")):
        genes[f"{molecule}_half_life"] = np.log(2) / genes[rate].where(varies)
    data = result.data
    return {
        "samples": list(zip(data.sampling_times, np.bincount(data.time_index), strict=True)),
        "genes": genes.to_dict("index"),
        "candidates": [
            network.graph | _difference(network, result.best)
            for network in result.candidates[:_CANDIDATES_LISTED]
        ],
        "most": {
            "fits": distributions.MOST_GENES,
            "times": distributions.MOST_TIMES,
            "waves": timing.MOST_GENES,
            "consensus": ensemble.MOST_GENES,
        },
    }


def _difference(network: nx.DiGraph, best: nx.DiGraph) -> dict[str, Any]:
    own, usual = ({*graph.edges(data="sign")} for graph in (network, best))
    return {"size": len(own), "gained": sorted(own - usual), "lost": sorted(usual - own)}
