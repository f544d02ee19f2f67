"""Cells grouped by arm and time, which is how the estimators see an experiment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from wasabi.arrays import Array, Floats, Indices
from wasabi.data.cells import TimeCourse


@dataclass(frozen=True, eq=False)
class Samples:
    """A sample is one arm at one time, over all batches. They are sorted by time, then arm.

    Attributes
    ----------
    times : (times,)
    time, arm : (samples,)
        Positions in `times` and in the arms' labels.
    library : (samples,)
        The same number for samples that were read together, and so are misread alike.
    of_cell, batch_of_cell : (cells,)
    """

    times: Array
    time: Indices
    arm: Indices
    library: Indices
    of_cell: Indices
    batch_of_cell: Indices

    @classmethod
    def of(
        cls, data: TimeCourse, labels: Sequence[str] | None = None, earliest: float = -np.inf
    ) -> Samples:
        """`labels` gives the arms' order. Cells from before `earliest` are pooled at that time."""
        times, time = np.unique(np.maximum(data.times, earliest), return_inverse=True)
        arm, batch = _codes(data.arms, len(time), labels), _codes(data.batches, len(time))
        arms, batches = arm.max() + 1, batch.max() + 1
        keys, of_cell = np.unique(time * arms + arm, return_inverse=True)
        # Samples of one time are linked by any batch that they share.
        pairs = np.unique(of_cell * batches + batch)
        sample = pairs // batches
        read = keys[sample] // arms * batches + pairs % batches
        library, before = np.arange(len(keys)), np.arange(0)
        while not np.array_equal(library, before):
            before, lowest = library.copy(), np.full(len(times) * batches, len(keys))
            np.minimum.at(lowest, read, library[sample])
            np.minimum.at(library, sample, lowest[read])
        library = np.unique(library, return_inverse=True)[1]
        return cls(times, keys // arms, keys % arms, library, of_cell, batch)

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def cells(self) -> Indices:
        """How many each sample has."""
        return np.bincount(self.of_cell)

    @cached_property
    def members(self) -> list[Indices]:
        """Each sample's cells."""
        return np.split(np.argsort(self.of_cell, kind="stable"), self.cells.cumsum()[:-1])

    @cached_property
    def batches(self) -> Indices:
        """How many batches each library pools."""
        pairs = np.unique(self.library[self.of_cell] * len(self.of_cell) + self.batch_of_cell)
        return np.bincount(pairs // len(self.of_cell))

    def total(self, values: Array) -> Array:
        """The sums (..., samples) of values (..., cells)."""
        return group_totals(values, self.of_cell)

    def mean(self, values: Array) -> Array:
        """The means (..., samples) of values (..., cells)."""
        return np.asarray(self.total(values) / self.cells)


def group_totals[Values: (Array, Floats)](values: Values, groups: Indices) -> Values:
    """Sums over the last axis within `groups`, which are numbered from 0 without gaps."""
    if (np.diff(groups) < 0).any():
        order = np.argsort(groups, kind="stable")
        values, groups = values.take(order, axis=-1), groups[order]
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    return np.asarray(np.add.reduceat(values, starts, axis=-1))


def _codes(labels: np.ndarray | None, cells: int, order: Sequence[str] | None = None) -> Indices:
    if labels is None:
        return np.zeros(cells, np.intp)
    return np.asarray(pd.Categorical(labels, categories=order).codes, np.intp)
