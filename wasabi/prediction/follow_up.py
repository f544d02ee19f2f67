"""The cells of a later experiment, and what was done to each."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wasabi.data.cells import ARM_KINDS, Snapshot, TimeCourse
from wasabi.data.names import listed
from wasabi.errors import InputError
from wasabi.inference.arms import read_arms
from wasabi.io.options import Options
from wasabi.io.reading import read_follow_up
from wasabi.model.condition import Condition
from wasabi.prediction.ensemble import Ensemble

Cells = TimeCourse | Snapshot

_READING = {each.name for each in fields(Options)}


@dataclass(frozen=True, eq=False)
class FollowUp:
    """New `cells`, each one's arm in `labels`, and the arms' `conditions`."""

    cells: Cells
    labels: NDArray[np.str_]
    conditions: dict[str, Condition]

    def perturbed(self, control: Condition) -> dict[str, Condition]:
        """The arms that are not like the first experiment's `control`."""
        return {
            label: each
            for label, each in self.conditions.items()
            if each.forced or each.stimulus != control.stimulus
        }


def read_new_cells(
    ensemble: Ensemble, first: Cells, source: object, design: object, **keywords: Any
) -> FollowUp:
    """Read cells on the scale of the `first`. `keywords` are those of `read` and of `predict`.

    The cells' own column of arms, if they have one, says which of them were perturbed.
    """
    if name := min(keywords.keys() & {"genes", "top", "exclude"}, default=None):
        raise InputError(f"The new cells are read in the result's genes: leave out {name}=.")
    reading = {name: keywords.pop(name) for name in _READING & keywords.keys()}
    if "values" not in reading and not isinstance(source, Cells):
        scale = None if first.units.scale == "counts" else first.units.scale
        reading = {"values": scale, "detection_limit": first.units.limit} | reading
    cells = read_follow_up(source, ensemble.genes, timed=isinstance(first, TimeCourse), **reading)
    if (
        isinstance(first, TimeCourse)
        and isinstance(cells, TimeCourse)
        and first.timed != cells.timed
    ):
        lacking = "new" if first.timed else "fitted"
        raise InputError(f"The {lacking} cells have no time column: give both times, or neither.")
    told = replace(ensemble.condition(**keywords), arm=None)
    labelled = replace(_with_arms(cells), genes=tuple(ensemble.genes))
    if labelled.arms is None and design is None:
        label = "+".join(told.genes) or str(told)
        return FollowUp(cells, np.full(len(cells.values), label), {label: told})
    labelled, conditions = read_arms(labelled, design, told.stimulus, keywords.get("start"))
    if told.forced:
        named = [label for label, each in conditions.items() if each.genes == told.genes]
        if not named:
            raise InputError(
                f"No label of the new cells means {told}: they are {listed(conditions)}. The "
                "labels alone say what was done, so leave out the flags."
            )
        conditions |= dict.fromkeys(named, told)
    assert labelled.arms is not None
    return FollowUp(cells, labelled.arms, conditions)


def _with_arms(cells: Cells) -> TimeCourse:
    """A snapshot's arms are among its annotations."""
    if isinstance(cells, TimeCourse):
        return cells
    kind = next((name for name in ARM_KINDS if name in cells.annotations), None)
    arms = None if kind is None else cells.annotations[kind].to_numpy(str)
    return TimeCourse(
        cells.values, cells.genes, np.zeros(len(cells.values)), arms=arms, arm_kind=kind
    )
