"""What the page of a time course says beyond its network."""

from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wasabi import plot
from wasabi.checks.edges import against_trend, arm_tests
from wasabi.checks.simulated import FitCheck
from wasabi.data.cells import STIMULUS
from wasabi.inference.result import TimeCourseResult
from wasabi.plot import agreement, distributions, ensemble, style
from wasabi.plot.genes import by_confidence, response_times, stimulated
from wasabi.report import findings
from wasabi.report.inline import rounded

_CANDIDATES_LISTED, _FITS_DRAWN, _ARMS_PER_GENE = 10, 12, 5
_ROWS_DRAWN = 60  # genes
_VERDICTS = {1: "supported by", 0: "no clear change in", -1: "contradicted by"}


class TimeCoursePage:
    """The figures, the template's values and the script's data, from one simulation."""

    def __init__(self, result: TimeCourseResult) -> None:
        self._result, self._check = result, FitCheck(result)
        self._observed = self._check.observed
        self._arms = self._check.strongest_arms()

    def figures(self) -> Iterator[tuple[str, Figure]]:
        result, check = self._result, self._check
        ranked = by_confidence(result)
        yield "cells", agreement.draw_cells(check)
        yield "fits", distributions.draw(check, None, None, _FITS_DRAWN)
        if self._arms:
            yield "arms", agreement.draw_arms(check, self._arms[: agreement.MOST_ARMS])
        if stimulated(result):
            moving = {*result.waves["gene"]}
            genes = [gene for gene in ranked if gene in moving][:_ROWS_DRAWN]
            yield "waves", plot.waves(result, genes=genes or None)
        yield "consensus", plot.consensus(result, genes=ranked[:_ROWS_DRAWN])
        if not ensemble.equally_weighted(result):
            yield "candidates", plot.candidates(result)

    def remarks(self, edges: pd.DataFrame) -> pd.Series:
        """What to know of each edge beside its score."""
        testable = (edges["regulator"] != STIMULUS) & (edges["regulator"] != edges["target"])
        remarks = ("untested: no arm perturbs " + edges["regulator"] + " alone").where(testable, "")
        for row in arm_tests(edges, self._observed).itertuples():
            size = f" ({_fold(row.measured)})" if row.verdict else ""
            remarks[row.Index] = f"{_VERDICTS[row.verdict]} the {row.arm} arm{size}"
        for row in edges[against_trend(edges, self._observed)].itertuples():
            overall = "falls" if row.sign == "+" else "rises"
            remarks[row.Index] = f"only in part: overall, {row.target} {overall}"
        return remarks

    def values(self) -> dict[str, Any]:
        result, observed = self._result, self._observed
        genes = result.genes.assign(time=response_times(result))
        varies = ~genes["status"].isin(["silent", "constant"])  # Other rates are placeholders.
        for molecule, rate in (("mrna", "d0"), ("protein", "d1")):
            genes[f"{molecule}_half_life"] = np.log(2) / genes[rate].where(varies)
        return {
            "findings": findings.of_time_course(self._check),
            "advice": findings.advice(self._check),
            "times": observed.times.tolist(),
            "unit": f" {result.data.time_unit}" if result.data.time_unit else "",
            "cells": dict(zip(observed.arms, observed.cells.tolist(), strict=True)),
            "arms": [self._arm(label) for label in self._arms],
            "genes": genes.to_dict("index"),
            "candidates": [
                network.graph | _difference(network, result.best)
                for network in result.candidates[:_CANDIDATES_LISTED]
            ],
            "most": {
                "fits": _FITS_DRAWN,
                "times": distributions.MOST_TIMES,
                "arms": agreement.MOST_ARMS,
                "waves": _ROWS_DRAWN,
                "consensus": _ROWS_DRAWN,
            },
        }

    def _arm(self, label: str) -> dict[str, Any]:
        observed = self._observed
        table = observed.responses.loc[label]
        table = table.drop(observed.conditions[label].genes, errors="ignore")
        moved = table["measured"][table["clear"]].sort_values(key=abs, ascending=False)
        fitted = {} if self._result.arms is None else self._result.arms.loc[label]
        return {
            "effect": fitted.get("effect", True),
            "efficiency": fitted.get("efficiency", np.nan),
            "label": label,
            "condition": str(observed.conditions[label]),
            "cells": int(observed.cells[observed.arms.index(label)].sum()),
            "down": moved.index[moved < 0].tolist(),
            "up": moved.index[moved > 0].tolist(),
        }

    def evidence(self, edges: pd.DataFrame) -> dict[str, Any]:
        """For the script: each gene's course, and the arms' effects on it."""
        observed, genes = self._observed, self._result.data.genes
        control = observed.arms[0] if len(observed.arms) > 1 else "your cells"
        courses = {
            gene: [self._course(0, column) | {"label": control, "fitted": rounded(fitted)}]
            for column, (gene, fitted) in enumerate(zip(genes, self._check.means().T, strict=True))
        }
        columns = {gene: column for column, gene in enumerate(genes)}
        tests = arm_tests(edges[edges["regulator"] != STIMULUS], observed)
        in_arm: dict[str, dict[str, Any]] = {}
        for edge, label in zip(edges.loc[tests.index].itertuples(), tests["arm"], strict=True):
            for gene in (edge.regulator, edge.target):
                course = self._course(observed.arms.index(label), columns[gene])
                in_arm.setdefault(edge.regulator, {})[gene] = course | {"label": f"{label} arm"}
        clear = observed.responses.query("clear")["measured"].sort_values(key=abs, ascending=False)
        moved: dict[str, list[str]] = {}
        for (label, gene), change in clear.groupby("gene").head(_ARMS_PER_GENE).items():
            moved.setdefault(gene, []).append(f"{label} ({_fold(change)})")
        return {
            "times": observed.times.tolist(),
            "across": style.time_label(self._result.data) if self._result.data.timed else "",
            "courses": list(courses.items()),
            "inArm": [[gene, list(own.items())] for gene, own in in_arm.items()],
            "moved": list(moved.items()) if self._arms else None,
        }

    def _course(self, arm: int, column: int) -> dict[str, Any]:
        mean, error = self._observed.mean[arm, :, column], self._observed.error[arm, :, column]
        return {"observed": rounded(mean), "error": rounded(error)}


def _fold(log2: float) -> str:
    return f"{style.number(2 ** abs(log2), 2)}-fold {'up' if log2 > 0 else 'down'}"


def _difference(network: nx.DiGraph, best: nx.DiGraph) -> dict[str, Any]:
    own, usual = ({*graph.edges(data="sign")} for graph in (network, best))
    return {"size": len(own), "gained": sorted(own - usual), "lost": sorted(usual - own)}
