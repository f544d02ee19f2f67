"""The two kinds of data set: a time course and a snapshot."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wasabi.data.units import Units

if TYPE_CHECKING:
    from anndata import AnnData

STIMULUS = "stimulus"
DEPTH = "wasabi_depth"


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
    units
        The scale that the values came on.
    sources
        The SHA-256 of each file that was read, by its name.
    """

    values: NDArray[np.float64]
    genes: tuple[str, ...]
    times: NDArray[np.float64]
    counted: bool = True
    depth: NDArray[np.float64] | None = None
    notes: tuple[str, ...] = ()
    units: Units = field(default_factory=Units)
    sources: dict[str, str] = field(default_factory=dict)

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

    def to_anndata(self) -> AnnData:
        """The linear values as `X`, with `obs["time"]` and, where known, the depth."""
        names = [f"cell{number}" for number in range(len(self.times))]
        obs = pd.DataFrame({"time": self.times}, index=names)
        if self.depth is not None:
            obs[DEPTH] = self.depth
        return _anndata(self.values, self.genes, obs)

    def digest(self) -> str:
        """A hash of everything that a result depends on, whatever file it came from."""
        depth = [] if self.depth is None else [self.depth]
        return _digest([self.genes, bool(self.counted)], self.values, self.times, *depth)

    def to_saved(self) -> dict[str, Any]:
        """Arrays and JSON values from which `from_saved` rebuilds the data."""
        return {
            "values": self.values,
            "genes": list(self.genes),
            "times": self.times,
            "counted": bool(self.counted),
            "depth": self.depth,
            "notes": list(self.notes),
            "units": asdict(self.units),
            "sources": self.sources,
        }

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> TimeCourse:
        """The inverse of `to_saved`."""
        return cls(
            values=saved["values"],
            genes=tuple(saved["genes"]),
            times=saved["times"],
            counted=saved["counted"],
            depth=saved["depth"],
            notes=tuple(saved["notes"]),
            units=Units(**saved["units"]),
            sources=saved["sources"],
        )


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
    sources
        The SHA-256 of each file that was read, by its name.
    units
        The scale that the values were converted from, if they were.
    """

    values: NDArray[np.float64]
    genes: tuple[str, ...]
    cells: tuple[str, ...]
    annotations: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: tuple[str, ...] = ()
    sources: dict[str, str] = field(default_factory=dict)
    units: Units = field(default_factory=Units)

    def to_frame(self) -> pd.DataFrame:
        """A row per cell, indexed by its name: the annotations, then a column per gene."""
        cells = pd.Index(self.cells, name="cell")
        genes = pd.DataFrame(self.values, index=cells, columns=list(self.genes))
        return pd.concat([pd.DataFrame(self._annotation_lists(), index=cells), genes], axis=1)

    def to_anndata(self) -> AnnData:
        """The values as `X`, with the annotations in `obs`."""
        obs = pd.DataFrame(self._annotation_lists(), index=list(self.cells))
        return _anndata(self.values, self.genes, obs)

    def digest(self) -> str:
        """A hash of everything that a result depends on, whatever file it came from."""
        annotations = sorted(self._annotation_lists().items())
        return _digest([self.genes, self.cells, annotations], self.values)

    def to_saved(self) -> dict[str, Any]:
        """Arrays and JSON values from which `from_saved` rebuilds the data."""
        return {
            "values": self.values,
            "genes": list(self.genes),
            "cells": list(self.cells),
            "annotations": self._annotation_lists(),
            "notes": list(self.notes),
            "sources": self.sources,
            "units": asdict(self.units),
        }

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> Snapshot:
        """The inverse of `to_saved`."""
        return cls(
            values=saved["values"],
            genes=tuple(saved["genes"]),
            cells=tuple(saved["cells"]),
            annotations=pd.DataFrame(saved["annotations"], index=saved["cells"]),
            notes=tuple(saved["notes"]),
            sources=saved["sources"],
            units=Units(**saved.get("units", {})),
        )

    def _annotation_lists(self) -> dict[str, list[str]]:
        return {str(name): list(map(str, column)) for name, column in self.annotations.items()}


def _anndata(values: NDArray[np.float64], genes: tuple[str, ...], obs: pd.DataFrame) -> AnnData:
    from anndata import AnnData

    return AnnData(values.copy(), obs=obs, var=pd.DataFrame(index=list(genes)))


def _digest(labels: list[Any], *arrays: NDArray[np.float64]) -> str:
    digest = hashlib.sha256(json.dumps(labels).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array, dtype="<f8").data)
    return digest.hexdigest()
