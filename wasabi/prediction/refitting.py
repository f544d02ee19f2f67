"""A joint result, fitted again with the arms of a later experiment."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wasabi.data.cells import CONTROL, TimeCourse
from wasabi.data.names import listed, match_names
from wasabi.errors import InputError
from wasabi.inference.api import solve
from wasabi.inference.problem import Problem
from wasabi.inference.result import TimeCourseResult
from wasabi.io.canonical import canonical_course
from wasabi.model.condition import Condition
from wasabi.prediction.follow_up import FollowUp

_PAIR = ["regulator", "target"]


def obstacle(result: TimeCourseResult, new: FollowUp) -> str | None:
    """Why a joint result cannot be fitted again with these cells, if it cannot."""
    genes = result.data.genes
    if missing := sorted(set(genes) - match_names(genes, new.cells.genes).keys()):
        return f"the new cells lack {listed(missing, 3)}"
    if any(each.removed or each.changes for each in new.conditions.values()):
        return "a change of an edge or a parameter cannot be fitted"
    if isinstance(new.cells, TimeCourse) and result.data.counted and not new.cells.counted:
        return "the first cells are counts and the new ones are not"
    if not result.knowledge:
        return "this result is from an older version, which kept no record of the known rates"
    return None


def refit(result: TimeCourseResult, new: FollowUp, number: int, **running: Any) -> TimeCourseResult:
    """The fit to all cells, where the new ones are from the result's follow-up `number`."""
    assert isinstance(new.cells, TimeCourse)
    conditions = result.conditions
    names = {label: _entered(conditions, label, each) for label, each in new.conditions.items()}
    arms = pd.Series(new.labels).map(names).to_numpy(str)
    added = _unseen(result.data, replace(new.cells, arms=arms))
    data = _joined(result.data, added, f"experiment {number + 1}")
    settings = result.provenance["settings"]
    problem = Problem.from_knowledge(
        result.knowledge,
        data,
        candidates=settings["candidates"],
        chains=settings["chains"],
        conditions=conditions,
        seed=running.pop("seed"),
    )
    fitted = solve(problem, result.method, **running)
    before = result.edges[_PAIR].assign(previous_score=result.edges["score"])
    edges = fitted.edges.merge(before, "left", on=_PAIR).fillna({"previous_score": 0.0})
    return replace(fitted, edges=edges)


def _entered(conditions: dict[str, Condition], label: str, condition: Condition) -> str:
    """The label of a condition, which is added to `conditions` unless it is there already."""
    condition = condition if condition.forced else replace(condition, start=0.0)
    for name, known in conditions.items():
        if known == condition:
            return name
    name = label if label not in conditions else str(condition)
    conditions[name] = condition
    return name


def _unseen(first: TimeCourse, new: TimeCourse) -> TimeCourse:
    """The new cells in the first's genes, without arms that are the very cells that were fitted."""
    matches = match_names(first.genes, new.genes)
    columns = [new.genes.index(matches[gene]) for gene in first.genes]
    new = canonical_course(replace(new, values=new.values[:, columns], genes=first.genes), True)
    old_arms, new_arms = _arms(first), _arms(new)
    seen = [
        label
        for label in set(new_arms)
        if np.array_equal(new.values[new_arms == label], first.values[old_arms == label])
    ]
    if np.isin(new_arms, seen).all():
        raise InputError("This result has counted these very cells already: give new ones.")
    return new.subset(~np.isin(new_arms, seen))


def _arms(cells: TimeCourse) -> NDArray[np.str_]:
    return np.full(len(cells.cells), CONTROL) if cells.arms is None else cells.arms


def _joined(first: TimeCourse, new: TimeCourse, name: str) -> TimeCourse:
    """All cells, with the new ones in batches of their own: they are from other libraries."""
    old_batches = np.full(len(first.cells), "first") if first.batches is None else first.batches
    new_batches = (
        np.full(len(new.cells), name)
        if new.batches is None
        else np.char.add(f"{name}: ", new.batches)
    )
    depth = None if first.depth is None or new.depth is None else np.r_[first.depth, new.depth]
    notes = [f"The {len(new.cells):,} cells of {name} were added, as a batch of their own."]
    if first.depth is not None and depth is None:
        notes.append("They have no totals, so none are used: give them with --depth.")
    covariates = new.covariates.reindex(columns=first.covariates.columns)
    cells = TimeCourse(
        np.vstack([first.values, new.values]),
        first.genes,
        np.r_[first.times, new.times],
        counted=first.counted,
        depth=depth,
        notes=(*first.notes, *notes),
        units=first.units,
        sources=first.sources | new.sources,
        cells=(*first.cells, *(f"{name}: {cell}" for cell in new.cells)),
        annotations=pd.concat([first.annotations, new.annotations]).fillna(""),
        time_unit=first.time_unit,
        timed=first.timed,
        arms=np.r_[_arms(first), _arms(new)],
        arm_kind=first.arm_kind,
        batches=np.r_[old_batches, new_batches],
        covariates=pd.concat([first.covariates, covariates.fillna(first.covariates.mean())]),
        groups=first.groups,
    )
    return canonical_course(cells)
