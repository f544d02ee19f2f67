"""The two kinds of data set: a time course and a snapshot."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

STIMULUS = "stimulus"


@dataclass(frozen=True, eq=False)
class TimeCourse:
    """Independent cells, sampled at known times after a stimulus given at time 0.

    Attributes
    ----------
    values : (cells, genes)
        Expression on a linear scale; 0 is "not detected".
    genes : (genes,)
    times : (cells,)
        Hours, or any other unit used throughout.
    counted : bool
        Whether the values are counts with counting noise (UMIs) or continuous (RT-qPCR).
    depth : (cells,), optional
        Each cell's total over the whole transcriptome, where genes were selected from one.
    notes
        What was read and assumed, in sentences for the user.
    """

    values: NDArray[np.float64]
    genes: tuple[str, ...]
    times: NDArray[np.float64]
    counted: bool = True
    depth: NDArray[np.float64] | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def sampling_times(self) -> NDArray[np.float64]:
        """The distinct times, in order."""
        return np.unique(self.times)

    @cached_property
    def time_index(self) -> NDArray[np.intp]:
        """Each cell's position in `sampling_times`."""
        return np.searchsorted(self.sampling_times, self.times)

    def to_frame(self) -> pd.DataFrame:
        """A row per cell: a `time` column, then a column per gene."""
        frame = pd.DataFrame(self.values, columns=list(self.genes))
        frame.insert(0, "time", self.times)
        return frame


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Cells caught at unknown stages of one process.

    Attributes
    ----------
    values : (cells, genes)
        Expression on the scale given, which noise may take below zero.
    genes : (genes,)
    cells : (cells,)
        Unique names.
    annotations
        Text columns about the cells, a row per cell.
    notes
        What was read and assumed, in sentences for the user.
    """

    values: NDArray[np.float64]
    genes: tuple[str, ...]
    cells: tuple[str, ...]
    annotations: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: tuple[str, ...] = ()
