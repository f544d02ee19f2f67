"""AnnData in and out: objects, and .h5ad files without loading them."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wasabi.data.cells import BACKGROUND
from wasabi.data.names import listed, match_name
from wasabi.errors import InputError
from wasabi.io.limits import check_size
from wasabi.io.matrix import Matrix, as_text
from wasabi.io.options import Options
from wasabi.io.paths import explained
from wasabi.io.scales import are_counts

if TYPE_CHECKING:
    from anndata import AnnData

_EMBEDDINGS = ("x_embedding", "x_umap", "x_tsne", "x_draw_graph_fa", "x_phate", "x_pca")


def is_anndata(source: Any) -> bool:
    """Whether `source` is an AnnData, which it cannot be unless its package is loaded."""
    return "anndata" in sys.modules and isinstance(source, sys.modules["anndata"].AnnData)


def from_anndata(adata: AnnData, options: Options) -> Matrix:
    """The cells of an AnnData, in memory or backed, which is left as it is."""
    stores = {name: adata.layers[name] for name in adata.layers if name is not None}
    if adata.X is not None:
        stores["X"] = adata.X
    var = dict.fromkeys(stores, adata.var)
    if adata.raw is not None and "raw" not in stores:
        stores["raw"], var["raw"] = adata.raw.X, adata.raw.var
    return _described(_chosen(stores, var, adata.obs, options), adata.obsm, adata.uns)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import h5py

    with explained(path), h5py.File(path, "r") as file:
        if not all(name in file and "encoding-type" in file[name].attrs for name in ("obs", "var")):
            raise InputError(
                f"{path.name} holds no AnnData, or a very old one: save it with `write_h5ad`."
            )
        yield file


@contextmanager
def from_h5ad(path: Path, options: Options) -> Iterator[Matrix]:
    """The cells of a file, left on disk. (anndata's backed mode would load every layer.)"""
    with _opened(path) as file:
        nodes = dict(file.get("layers", {}))
        if "X" in file:
            nodes["X"] = file["X"]
            cells, genes = file["X"].attrs.get("shape", getattr(file["X"], "shape", None) or (0, 0))
            check_size(0 if options.where else int(cells), options.kept_genes(int(genes)))

        from anndata.io import read_elem, sparse_dataset

        var = dict.fromkeys(nodes, read_elem(file["var"]))
        if "raw/X" in file and "raw" not in nodes:
            nodes["raw"], var["raw"] = file["raw/X"], read_elem(file["raw/var"])
        stores = {
            name: x if hasattr(x, "shape") else sparse_dataset(x) for name, x in nodes.items()
        }
        matrix = _chosen(stores, var, read_elem(file["obs"]), options)
        uns = {"iroot": read_elem(file["uns/iroot"])} if "uns/iroot" in file else {}
        yield _described(matrix, file.get("obsm", {}), uns)


def _described(matrix: Matrix, obsm: Mapping[str, Any], uns: Mapping[str, Any]) -> Matrix:
    drawn = [name for key in _EMBEDDINGS for name in obsm if name.lower() == key]
    for name in drawn[:1]:
        if len(getattr(obsm[name], "shape", ())) == 2 and obsm[name].shape[1] > 1:
            matrix.known["embedding"] = np.array(np.asarray(obsm[name])[:, :2], dtype=float)
    if BACKGROUND in obsm:
        matrix.known["background"] = np.array(obsm[BACKGROUND], dtype=float)
    if isinstance(root := uns.get("iroot"), Integral) and 0 <= int(root) < len(matrix):
        matrix.root = matrix.annotations.index[int(root)]
    return matrix


def gene_table(path: Path) -> pd.DataFrame:
    """The `var` of an .h5ad file."""
    from anndata.io import read_elem

    with _opened(path) as file:
        return read_elem(file["var"])


def _chosen(
    stores: dict[str, Any], var: dict[str, pd.DataFrame], obs: pd.DataFrame, options: Options
) -> Matrix:
    """The matrix that was asked for; else X, or the counts if X has been transformed."""
    if not stores or not len(obs) or not all(map(len, var.values())):
        raise InputError("The AnnData holds no expression values: save it again with its X.")
    index = pd.Index(as_text(obs.index), dtype=object)
    text = {str(name): as_text(column) for name, column in obs.items()}
    annotations = pd.DataFrame(text, index=index, dtype=object)

    def matrix(layer: str) -> Matrix:
        return Matrix(stores[layer], as_text(var[layer].index), annotations)

    counts = next((name for name in stores if name.lower() == "counts"), None)
    layer, reason = options.layer or ("X" if "X" in stores else "counts"), ""
    layer = match_name(layer, stores, "layer")
    wants_counts = layer == "X" and not options.layer and options.values in (None, "counts")
    if counts and wants_counts and not are_counts(matrix("X").sample()):
        layer, reason = counts, ", because X is transformed"
    chosen = matrix(layer)
    place = {"X": "X", "raw": "raw"}.get(layer, f'layers["{layer}"]')
    chosen.notes.append(f"The values were read from {place}{reason}.")
    if rates := [name for name in ("d0", "d1") if name in var[layer]]:
        chosen.notes.append(
            f"The rates {' and '.join(rates)} in var are used only if these data are also given "
            "as --rates."
        )
    if others := [name for name in stores if name != layer]:
        chosen.remedy = f" --layer reads another matrix: {listed(others)}."
    return chosen


def write_back(
    adata: AnnData,
    edges: pd.DataFrame,
    notes: Sequence[str],
    provenance: Mapping[str, Any],
    key: str = "wasabi",
) -> None:
    """Store a result in `adata.uns[key]`, in types that an .h5ad file can hold.

    The entry has `edges` (a DataFrame), `notes` (text, a note a line) and `provenance` (JSON
    text). An earlier result under the key is replaced; anything else there is not.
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
    if not isinstance(there, Mapping) or set(there) != set(entry):
        raise InputError(f"uns[{key!r}] holds something other than a result: give another key.")
    adata.uns[key] = entry


def _storable(column: pd.Series) -> Any:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy(copy=True)
    if column.dtype.kind in "iuf":
        return column.to_numpy(dtype=float, na_value=np.nan)
    return pd.Series(as_text(column), dtype=object)
