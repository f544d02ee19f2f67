"""A result's fields as files, and back. docs/saved-format.md describes the layout."""

import gzip
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from wasabi.data.cells import Snapshot, TimeCourse
from wasabi.results import graphs
from wasabi.results.csvfiles import write_csv
from wasabi.results.values import TAG, Decoder, Encoder, dumps

FIELDS = "result.json.gz"
ARRAYS = "arrays.npz"


def write_fields(folder: Path, fields: Mapping[str, Any]) -> None:
    """Save every field exactly, and each table also as CSV for people and other programs."""
    encoder = _ResultEncoder()
    text = dumps(encoder.encode(dict(fields)))
    # Without a time stamp, equal results have equal checksums.
    (folder / FIELDS).write_bytes(gzip.compress(text, compresslevel=3, mtime=0))
    _write_arrays(folder / ARRAYS, encoder.arrays)
    for name, value in fields.items():
        if isinstance(value, pd.DataFrame | pd.Series):
            labelled = any(value.index.names) or not pd.api.types.is_integer_dtype(value.index)
            write_csv(pd.DataFrame(value), folder / f"{name}.csv", index=labelled)


def _write_arrays(path: Path, arrays: list[Any]) -> None:
    # What np.savez_compressed writes, but at a level that is several times faster.
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for index, array in enumerate(arrays):
            with archive.open(f"arr_{index}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_fields(files: Mapping[str, Path]) -> dict[str, Any]:
    """The inverse of `write_fields`, given where each file is."""
    with np.load(files[ARRAYS], allow_pickle=False) as archive:
        arrays = [archive[f"arr_{index}"] for index in range(len(archive))]
    return _ResultDecoder(arrays).loads(gzip.decompress(files[FIELDS].read_bytes()))


class _ResultEncoder(Encoder):
    def encode_object(self, value: Any) -> dict[str, Any]:
        match value:
            case nx.DiGraph():
                return self._tagged("network", **graphs.merge([value]))
            case TimeCourse():
                return self._tagged("time-course", saved=value.to_saved())
            case Snapshot():
                return self._tagged("snapshot", saved=value.to_saved())
            case pd.DataFrame():
                columns = [_column(column) for _, column in value.items()]
                return self._tagged("table", index=value.index, header=value.columns, data=columns)
            case pd.Series():
                return self._tagged("series", index=value.index, name=value.name, **_column(value))
            case pd.RangeIndex():
                bounds = [value.start, value.stop, value.step]
                return self._tagged("range", bounds=bounds, name=value.name)
            case pd.MultiIndex():
                levels = [value.get_level_values(level) for level in range(value.nlevels)]
                return self._tagged("levels", levels=levels)
            case pd.Index():
                return self._tagged("index", name=value.name, **_column(value))
        return super().encode_object(value)

    def encode_list(self, items: list[Any]) -> Any:
        if items and all(isinstance(item, nx.DiGraph) for item in items):
            return self._tagged("networks", **graphs.merge(items))
        return super().encode_list(items)

    def _tagged(self, tag: str, **members: Any) -> dict[str, Any]:
        return {TAG: tag, **self.encode(members)}


class _ResultDecoder(Decoder):
    def decode(self, node: dict[str, Any]) -> Any:
        match node[TAG]:
            case "network":
                return graphs.split(node)[0]
            case "networks":
                return graphs.split(node)
            case "time-course":
                return TimeCourse.from_saved(node["saved"])
            case "snapshot":
                return Snapshot.from_saved(node["saved"])
            case "table":
                rows = pd.RangeIndex(len(node["index"]))
                table = pd.DataFrame(dict(enumerate(map(_series, node["data"]))), index=rows)
                table.index, table.columns = node["index"], node["header"]
                return table
            case "series":
                return _series(node).set_axis(node["index"])
            case "range":
                return pd.RangeIndex(*node["bounds"], name=node["name"])
            case "levels":
                return pd.MultiIndex.from_arrays(node["levels"])
            case "index":
                return pd.Index(_series(node), name=node["name"])
        return super().decode(node)


def _column(column: pd.Series | pd.Index) -> dict[str, Any]:
    """Numbers as they are; text and the like as codes into a list of the distinct values."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = np.asarray(column.array.codes)
        return {"codes": codes, "categories": dtype.categories, "ordered": bool(dtype.ordered)}
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return {"values": column.to_numpy()}
    values = column.to_numpy(object, na_value=None) if dtype != "object" else column.to_numpy()
    if pd.api.types.infer_dtype(values, skipna=False) != "string":
        return {"values": values, "dtype": str(dtype)}
    codes, texts = pd.factorize(values)
    codes = codes.astype(np.min_scalar_type(len(texts)))
    return {"codes": codes, "values": texts, "dtype": str(dtype)}


def _series(column: dict[str, Any]) -> pd.Series:
    if "categories" in column:
        values = pd.Categorical.from_codes(column["codes"], column["categories"], column["ordered"])
    else:
        values = column["values"][column["codes"]] if "codes" in column else column["values"]
    return pd.Series(values, dtype=column.get("dtype"), name=column.get("name"))
