"""A result put into the AnnData that its cells came from."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wasabi.data.cells import DEPTH
from wasabi.data.names import made_unique
from wasabi.errors import InputError
from wasabi.io.annotated import is_anndata
from wasabi.io.matrix import as_text

if TYPE_CHECKING:
    from anndata import AnnData


def write_back(
    adata: AnnData,
    edges: pd.DataFrame,
    notes: Sequence[str],
    provenance: Mapping[str, Any],
    key: str = "wasabi",
    cells: pd.DataFrame | None = None,
) -> None:
    """Store a result in `adata.uns[key]` and `adata.obs`, in types that an .h5ad file can hold.

    The entry has `edges` (a DataFrame), `notes` (text, a note a line) and `provenance` (JSON
    text). Each column of `cells` goes to `obs[f"{key}_{column}"]`, by the cells' names, and the
    entry's `obs` names these, one a line. An earlier result under the key is replaced; anything
    else there is not.
    """
    if not is_anndata(adata):
        raise InputError(f"A result is written to an AnnData, not to a {type(adata).__name__}.")
    if not isinstance(key, str) or key in ("", ".") or "/" in key:
        raise InputError(f"{key!r} cannot be a key in an .h5ad file: use a name without '/'.")
    entry = {
        "edges": pd.DataFrame({str(name): _storable(column) for name, column in edges.items()}),
        "notes": "\n".join(notes),
        "provenance": json.dumps(provenance),
    }
    there = adata.uns.get(key, entry)
    if not isinstance(there, Mapping) or set(there) - {"obs"} != set(entry):
        raise InputError(f"uns[{key!r}] holds something other than a result: give another key.")
    earlier = str(there.get("obs", "")).splitlines()
    columns = {} if cells is None else _obs_columns(cells, adata.obs_names, key)
    if taken := [name for name in columns if name in adata.obs and name not in earlier]:
        raise InputError(f"obs[{taken[0]!r}] is not an earlier result's: give another key.")
    adata.uns[key] = entry | ({"obs": "\n".join(columns)} if columns else {})
    if columns or earlier:
        obs: pd.DataFrame = adata.obs
        adata.obs = obs.drop(columns=earlier, errors="ignore").assign(**columns)


def _obs_columns(cells: pd.DataFrame, names: pd.Index, key: str) -> dict[str, Any]:
    """The table's columns in the order of `names`, missing for a cell that was not fitted."""
    cells = cells.set_index("cell") if "cell" in cells else cells
    rows = pd.Index(made_unique(as_text(cells.index))).get_indexer(made_unique(as_text(names)))
    columns = {}
    for name, column in cells.items() if (rows >= 0).any() else ():
        values = pd.Series(_storable(column)).reindex(rows).to_numpy()
        label = f"{key}_{name}".replace("/", "_").replace(" ", "_")
        # Under its plain name, a fitted depth would be read as a measured one the next time.
        label = f"{key}_fitted_depth" if label == DEPTH else label
        columns[label] = pd.Categorical(values) if values.dtype == object else values
    return columns


def _storable(column: pd.Series) -> Any:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy(copy=True)
    if column.dtype.kind in "iuf":
        return column.to_numpy(dtype=float, na_value=np.nan)
    return pd.Series(as_text(column), dtype=object)
