"""What snapshot inference returns."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import networkx as nx
import numpy as np
import pandas as pd

from wasabi.arrays import Array
from wasabi.data.cells import Snapshot
from wasabi.errors import InputError
from wasabi.results.result import Result
from wasabi.snapshot.measurement import expression_of, to_levels, varying_genes


@dataclass(kw_only=True, eq=False, repr=False)
class SnapshotResult(Result):
    """Networks, their logic and their kinetics, from one snapshot.

    Attributes
    ----------
    edges
        regulator, target, sign, score, in_best: every ordered pair and self-loop, best first.
    candidates
        Graphs as `wasabi.snapshot.graphs` describes them, each with its `weight`: the best
        network, then those that differ from it in one gene's logic or, where genes were
        compared one by one, draws of every gene's logic.
    cells
        cell, pseudotime, branch, a column "on NAME" for each branch, DC1, DC2 and DC3 (as many
        as there are); in the order of `data`.
    models
        target, rank, logic, gate, probability, tied (with the target's best), log_likelihood,
        parameters, aic, bic, log_evidence, evidence_error, evidence_method and
        log_bayes_factor (of the target's best over this one; natural logarithms).
    parameters
        target, regulator, parameter, estimate, low, high (95%) of the best network.
    draws : (draws, rows of `diagnostics`)
        The best network's posterior, one chain after another.
    diagnostics
        target, regulator, branch, parameter, rhat, ess; `initial`, `noise` and `bias` included.
    curves
        gene, branch, time, emulator, model: the smoothed data and the best fit.
    method
        "network" or "genes": whether genes were fitted together or each on emulated inputs.
    time_unit
        "time" where a duration was given, else "pseudotime", which runs from 0 to 1.
    ties
        The ties in force, such as "alpha,lambda:A,B".
    """

    kind: ClassVar[Literal["snapshot"]] = "snapshot"

    data: Snapshot
    cells: pd.DataFrame
    models: pd.DataFrame
    parameters: pd.DataFrame
    draws: Array
    diagnostics: pd.DataFrame
    curves: pd.DataFrame
    root: str
    method: str
    duration: float
    time_unit: str
    ties: list[str]

    @cached_property
    def levels(self) -> Array:
        """The cells (cells, genes of `data`) on the scale of the curves and the networks."""
        levels = to_levels(self.best, self.data.values).copy()
        if "measurement" in self.best.graph:
            varies = np.ptp(self.data.values, axis=0) > 0
            levels[:, varies] = expression_of(varying_genes(self.data)).levels
        return levels

    def posterior_networks(self, count: int = 100) -> list[nx.DiGraph]:
        """The best network with each of `count` evenly spaced posterior draws, which may repeat."""
        if count < 1:
            raise InputError(f"Ask for at least one posterior draw, not {count}.")
        places = self.diagnostics[["target", "regulator", "branch", "parameter"]].fillna("")
        rows = places.to_numpy().tolist()
        networks = []
        for draw in self.draws[np.linspace(0, len(self.draws) - 1, count).astype(int)]:
            network = copy.deepcopy(self.best)
            network.graph["weight"] = 1 / count
            for (target, regulator, branch, name), value in zip(rows, draw.tolist(), strict=True):
                if regulator:
                    network.edges[regulator, target][name] = value
                elif branch:
                    network.nodes[target][name][network.graph["branches"].index(branch)] = value
                else:
                    network.nodes[target][name] = value
            networks.append(network)
        return networks
