"""Changing the unit of time.

The method works in units of the experiment's length. It then makes the very same choices in hours
as in days, which it would not if the rates were rounded differently.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from wasabi.arrays import Array
from wasabi.inference.problem import Problem
from wasabi.model.network import Rate

_RATES = ("d0", "d1", "s0", "s1", "kon_min", "kon_max", "koff_min", "koff_max")


def in_unit(problem: Problem, unit: float) -> Problem:
    """The problem with its times divided by `unit`, and with rounding errors rounded off."""
    data, known = problem.data, problem.known

    def convert(rates: Mapping[str, Any], factor: float) -> dict[str, Any]:
        return {gene: _rounded(_scaled(rate, 1 / unit, factor)) for gene, rate in rates.items()}

    return replace(
        problem,
        data=replace(data, times=np.round(data.times / unit, 10)),
        known=replace(
            known,
            d0=convert(known.d0, unit),
            d1=convert(known.d1, unit),
            s1=convert(known.s1, unit),
            proteins=convert(known.proteins, 1.0),
            dilution=_rounded(known.dilution * unit),
        ),
    )


def restore_unit(network: nx.DiGraph, unit: float) -> None:
    """Take a network from the time of `in_unit` back to the data's, in place."""
    for name in ("dt", "burn_in"):
        network.graph[name] *= unit
    if "depth" in network.graph:
        network.graph["depth"] = _scaled(network.graph["depth"], unit, 1.0)
    for node in network.nodes.values():
        node.update({name: _scaled(node[name], unit, 1 / unit) for name in _RATES if name in node})


def waves_in_unit(table: pd.DataFrame, times: Array, unit: float) -> pd.DataFrame:
    """The waves in the unit of the data, whose sampling `times` bound them."""
    table = table.copy()
    table[["start", "end", "promoter_time", "protein_time"]] *= unit
    for bound in ("start", "end"):
        table[bound] = times[np.abs(table[bound].to_numpy()[:, None] - times).argmin(axis=1)]
    return table


def _scaled(rate: Rate, time_factor: float, factor: float) -> Rate:
    if not isinstance(rate, Mapping):
        return rate * factor
    return {
        "times": [time * time_factor for time in rate["times"]],
        "values": [value * factor for value in rate["values"]],
    }


def _rounded(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: list(map(_rounded, numbers)) for name, numbers in value.items()}
    return float(f"{value:.9g}")
