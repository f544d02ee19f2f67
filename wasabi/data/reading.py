"""From what users have to a `TimeCourse` or a `Snapshot`."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from wasabi.data.cells import Snapshot, TimeCourse
from wasabi.data.names import match_name
from wasabi.data.units import Units


def _frame(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    return pd.read_csv(source, float_precision="round_trip").dropna(how="all")


def read(source: Any, *, time: str | None = None, values: str | None = None) -> TimeCourse:
    """Read a time course."""
    if isinstance(source, TimeCourse):
        return source
    frame = _frame(source)
    time = match_name(time or "time", frame.columns, "column")
    genes = sorted(frame.drop(columns=time).select_dtypes("number").columns)
    matrix, times = frame[genes].to_numpy(float), frame[time].to_numpy(float)
    units = Units(values or "counts", matrix.max() if values == "ct" else None)
    matrix = units.to_linear(matrix)
    order = np.lexsort([*matrix.T[::-1], times])
    counted = values != "ct" and bool((matrix == matrix.round()).all())
    return TimeCourse(matrix[order], tuple(genes), times[order], counted, units=units)


def read_snapshot(source: Any) -> Snapshot:
    """Read a snapshot."""
    if isinstance(source, Snapshot):
        return source
    frame = _frame(source)
    if frame.columns[0] == "Unnamed: 0":
        frame = frame.set_index("Unnamed: 0").T
    elif "cell" in frame:
        frame = frame.set_index("cell")
    genes = sorted(frame.select_dtypes("number").columns)
    frame = frame.sort_values(genes)
    cells = tuple(map(str, frame.index))
    return Snapshot(frame[genes].to_numpy(float), tuple(genes), cells, frame.drop(columns=genes))
