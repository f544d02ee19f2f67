"""Annotated matrices: an AnnData, and .h5ad, .zarr and .loom files, without loading them."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wasabi.data.cells import BACKGROUND
from wasabi.data.names import ENSEMBL, listed, match_name, repeated
from wasabi.errors import InputError
from wasabi.io import paths
from wasabi.io.headings import heading
from wasabi.io.limits import check_stored
from wasabi.io.matrix import Deferred, Joined, Matrix, Uncompressed, as_text, stacked
from wasabi.io.options import Options
from wasabi.io.scales import are_counts

if TYPE_CHECKING:
    from anndata import AnnData

Stores = dict[str, tuple[Any, pd.DataFrame]]  # each matrix by name, with its `var`

_EMBEDDINGS = ("xembedding", "xumap", "umap", "xtsne", "tsne", "xdrawgraphfa", "xphate", "xpca")
_COUNTS = re.compile(r"(raw|umi|rna)?counts?(raw|rna)?|umis?|raw")
_SYMBOLS = (
    *("genesymbols", "genesymbol", "featurename", "genename", "genenames", "symbol", "symbols"),
    *("geneshortname", "externalgenename", "hgncsymbol", "mgisymbol", "gene", "name", "features"),
)
_IDENTIFIERS = ("geneids", "geneid", "ensemblid", "ensembl", "ensemblgeneid", "accession")
# What the libraries raise for a file whose parts are missing or do not fit together.
_DAMAGE = (KeyError, ValueError, TypeError, IndexError)


def is_anndata(source: Any) -> bool:
    """Whether `source` is an AnnData, which it cannot be unless its package is loaded."""
    return "anndata" in sys.modules and isinstance(source, sys.modules["anndata"].AnnData)


def from_anndata(adata: AnnData, options: Options) -> Matrix:
    """The cells of an AnnData, in memory or backed, which is left as it is."""
    stores = {name: (adata.layers[name], adata.var) for name in adata.layers if name is not None}
    if adata.X is not None:
        stores["X"] = adata.X, adata.var
    if adata.raw is not None and "raw" not in stores:
        stores["raw"] = adata.raw.X, adata.raw.var
    return from_stores(stores, adata.obs, adata.obsm, adata.uns, options)


@contextmanager
def hdf5(path: Path) -> Iterator[Any]:
    """An HDF5 file, open for a block in which a fault can only be the file's."""
    import h5py

    with paths.explained(path, *_DAMAGE), h5py.File(path, "r") as file:
        yield file


def opened(path: Path) -> AbstractContextManager[Any]:
    """The root group of an .h5ad file or a .zarr store."""
    with paths.explained(path, *_DAMAGE):
        if paths.suffix(path) == ".zarr":
            import zarr

            return nullcontext(zarr.open_group(path, mode="r"))
        import h5py

        return h5py.File(path, "r")


def from_group(root: Any, path: Path, options: Options) -> Matrix:
    """The cells of an open file, left on disk. (anndata's backed mode would load every layer.)"""
    with paths.explained(path, *_DAMAGE), warnings.catch_warnings(action="ignore"):
        if "obs" not in root or "var" not in root:
            raise InputError(f"{path.name} holds no AnnData: save it with `write_h5ad`.")
        if "X" in root:
            shape = root["X"].attrs.get("shape", root["X"].attrs.get("h5sparse_shape"))
            cells, genes = map(int, root["X"].shape or (0, 0) if shape is None else shape)
            marked = hasattr(root["var"], "keys") and "highly_variable" in root["var"]
            check_stored(cells, genes, options, marked=marked)

        import anndata
        from anndata.io import read_elem

        if "encoding-type" not in root["obs"].attrs:  # written before anndata 0.7
            read = anndata.read_zarr if paths.suffix(path) == ".zarr" else anndata.read_h5ad
            return from_anndata(read(path), options)
        var = _frame(root["var"])
        nodes = {name: (root["layers"][name], var) for name in root.get("layers", {})}
        if "X" in root:
            nodes["X"] = root["X"], var
        if "raw/X" in root and "raw" not in nodes:
            nodes["raw"] = root["raw/X"], _frame(root["raw/var"])
        stores = {name: (_store(node), genes) for name, (node, genes) in nodes.items()}
        uns = {
            key: read_elem(root["uns"][key]) for key in ("iroot", "log1p") if f"uns/{key}" in root
        }
        return from_stores(stores, _frame(root["obs"]), root.get("obsm", {}), uns, options)


def _store(node: Any) -> Any:
    from anndata.io import sparse_dataset

    if hasattr(node, "shape"):
        return node
    store = sparse_dataset(node)
    plain = store.backend == "hdf5" and not node["data"].id.get_create_plist().get_nfilters()
    arrays = node["data"], node["indices"], node["indptr"]
    return Uncompressed(arrays, store.shape, store.format) if plain else store


def _frame(group: Any) -> pd.DataFrame:
    """An `obs` or `var`. SeuratDisk keeps a factor's levels apart, with no link from its codes."""
    from anndata.io import read_elem

    frame: pd.DataFrame = read_elem(group)
    for name in set(group.get("__categories", ())).intersection(frame):
        if frame[name].dtype.kind in "iuf":
            levels = dict(enumerate(texts(group["__categories"][name])))
            from_one = frame[name].max() == len(levels)  # as R counts
            frame[name] = (frame[name] - from_one).map(levels)
    return frame


def gene_table(path: Path) -> pd.DataFrame:
    """The `var` of an .h5ad file or a .zarr store."""
    with opened(path) as root, paths.explained(path, *_DAMAGE):
        return _frame(root["var"])


def texts(dataset: Any) -> list[str]:
    """An HDF5 column of text or numbers, as text."""
    is_text = dataset.dtype.kind in "SO"
    return as_text(pd.Series(dataset.asstr("utf-8")[:] if is_text else dataset[:]))


def from_loom(path: Path, options: Options) -> Matrix:
    """The cells of a .loom file, whose dense matrices are made sparse when they are needed."""

    def load(name: str) -> Any:
        from scipy import sparse

        with hdf5(path) as file:
            step = (file[name].chunks or (0, 64))[1] * 4
            spans = [slice(start, start + step) for start in range(0, cells, step)]
            return stacked([sparse.csr_array(file[name][:, span]).T.tocsr() for span in spans])

    def table(group: Any, size: int, keys: tuple[str, ...]) -> pd.DataFrame:
        columns = {name: texts(column) for name, column in group.items() if column.ndim == 1}
        frame = pd.DataFrame(columns, index=range(size))
        return next((frame.set_index(key) for key in keys if key in frame), frame)

    with hdf5(path) as file:
        genes, cells = file["matrix"].shape
        check_stored(cells, genes, options, marked="row_attrs/highly_variable" in file)
        obs = table(file["col_attrs"], cells, ("CellID", "obs_names", "cell_id", "CellName"))
        var = table(file["row_attrs"], genes, ("Gene", "var_names", "gene_name", "Accession"))
        if "highly_variable" in var:
            var["highly_variable"] = var["highly_variable"].isin(["1", "True"])
        obsm = {name: array[:] for name, array in file["col_attrs"].items() if array.ndim == 2}
        places = {name: f"layers/{name}" for name in file.get("layers", ())} | {"X": "matrix"}
    stores = {
        name: (Deferred((cells, genes), partial(load, at)), var) for name, at in places.items()
    }
    return from_stores(stores, obs, obsm, {}, options)


def from_stores(
    stores: Stores,
    obs: pd.DataFrame,
    obsm: Mapping[str, Any],
    uns: Mapping[str, Any],
    options: Options,
) -> Matrix:
    """The cells of an AnnData's parts, wherever they came from."""
    if not stores or not len(obs) or not all(len(var) for _, var in stores.values()):
        raise InputError("The AnnData holds no expression values: save it again with its X.")
    text = {str(name): as_text(column) for name, column in obs.items()}
    annotations = pd.DataFrame(text, pd.Index(as_text(obs.index), dtype=object), dtype=object)
    layer, reason = _layer(stores, annotations, options)
    matrix = _with_genes(*stores[layer], annotations, options)
    place = {"X": "X", "raw": "raw"}.get(layer, f'layers["{layer}"]')
    if others := [name for name in stores if name != layer]:
        matrix.notes.append(f"The values were read from {place}{reason}.")
        matrix.remedy = f" --layer reads another matrix: {listed(others)}."
    if layer == "raw" and reason:  # raw also has the genes that the user has since dropped
        own = _with_genes(*stores["X"], annotations, options)
        matrix.marks |= own.marks
        matrix.panel = own.genes if len(own.genes) < len(matrix.genes) else None
    if rates := [name for name in ("d0", "d1") if name in stores[layer][1]]:
        matrix.notes.append(
            f"The rates {' and '.join(rates)} in var are used only if these data are also given "
            "as --rates."
        )
    drawn = [obsm[name] for key in _EMBEDDINGS for name in obsm if heading(name) == key]
    for array in [each for each in drawn if getattr(each, "shape", ())[1:] >= (2,)][:1]:
        matrix.known["embedding"] = np.array(np.asarray(array)[:, :2], dtype=float)
    if BACKGROUND in obsm:
        matrix.known["background"] = np.array(obsm[BACKGROUND], dtype=float)
    if isinstance(root := uns.get("iroot"), Integral) and 0 <= int(root) < len(matrix):
        matrix.root = annotations.index[int(root)]
    if isinstance(logged := uns.get("log1p"), Mapping) and isinstance(logged.get("base"), Real):
        matrix.log_base = float(logged["base"])
    return matrix


def _layer(stores: Stores, annotations: pd.DataFrame, options: Options) -> tuple[str, str]:
    """The matrix that was asked for; else X, or the counts if X has been transformed; and why."""

    def holds_counts(name: str) -> bool:
        return are_counts(Matrix(stores[name][0], [], annotations).sample())

    named = sorted((name for name in stores if _COUNTS.fullmatch(heading(name))), key="raw".__eq__)
    if options.layer or "X" not in stores:
        return match_name(options.layer or [*named, "counts"][0], stores, "layer"), ""
    if not named or options.values not in (None, "counts") or holds_counts("X"):
        return "X", ""
    if options.selects_genes:  # from as many genes as there are
        named.sort(key=lambda name: -len(stores[name][1]))
    # Counts that were corrected for ambient RNA, or estimated, are not whole.
    found = next(filter(holds_counts, named), "counts" if "counts" in stores else "X")
    return found, ", because X is transformed" * (found != "X")


def _with_genes(store: Any, var: pd.DataFrame, obs: pd.DataFrame, options: Options) -> Matrix:
    """A store's features that are genes, under their symbols."""
    if tuple(store.shape) != (len(obs), len(var)):
        raise InputError(
            f"The matrix has the shape {tuple(store.shape)} for {len(obs):,} cells and "
            f"{len(var):,} genes: save it again."
        )
    matrix = Matrix(store, [], obs)
    columns = {heading(str(name)): name for name in var}
    if kinds := columns.get("featuretypes", columns.get("featuretype")):
        is_gene = np.array(as_text(var[kinds])) == "Gene Expression"
        if is_gene.any() and not is_gene.all():
            matrix.notes.append(
                f"Left out the features of {listed(sorted(set(var[kinds][~is_gene])))}."
            )
            matrix.store, var = Joined([store], [np.flatnonzero(is_gene)]), var[is_gene]
    names = as_text(var.index)
    symbols = next((columns[key] for key in _SYMBOLS if key in columns), None)
    coded = 2 * sum(bool(ENSEMBL.fullmatch(name) or name.isdigit()) for name in names) > len(names)
    if options.gene_names is not None:
        symbols = match_name(options.gene_names, map(str, var), "column of var called")
    if symbols is not None and (coded or options.gene_names):
        identifiers, names = names, as_text(var[symbols])
        matrix.notes.append(f"The genes are named by var[{symbols!r}].")
    else:
        column = next((columns[key] for key in _IDENTIFIERS if key in columns), None)
        identifiers = names if column is None else as_text(var[column])
    twice = set(repeated(names))
    genes = [
        f"{name}_{code}" if name and name in twice and name != code else name or code
        for name, code in zip(names, identifiers, strict=True)
    ]
    marks = {
        str(name): [
            gene for gene, marked in zip(genes, column.fillna(False), strict=True) if marked
        ]
        for name, column in var.select_dtypes([bool, "boolean"]).items()
    }
    aliases = {code: gene for code, gene in zip(identifiers, genes, strict=True) if code != gene}
    return replace(matrix, genes=genes, marks=marks, identifiers=aliases)
