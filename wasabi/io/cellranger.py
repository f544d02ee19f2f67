"""What Cell Ranger writes: a matrix with its barcodes and features, in three files or in one."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from wasabi.errors import InputError
from wasabi.io import paths
from wasabi.io.annotated import from_stores, hdf5, texts
from wasabi.io.limits import check_stored
from wasabi.io.matrix import Deferred, Matrix
from wasabi.io.options import Options

# Where a sample's folder keeps its cells. The raw matrices, with every empty droplet, come last.
_PLACES = (
    "matrix.mtx*",
    *(
        f"{outs}{matrix}"
        for matrix in (
            "*filtered_feature_bc_matrix.h5",
            "*filtered_feature_bc_matrix/matrix.mtx*",
            "filtered_gene_bc_matrices/*/matrix.mtx*",
        )
        for outs in ("", "outs/", "count/")
    ),
)
_USUAL_NAME = re.compile(
    r"outs|count|[._-]?matrix\.mtx(\.gz)?"
    r"|[._-]?(sample_)?(filtered|raw)_(feature|gene)_bc_matri(x|ces)(_h5)?(\.h5)?"
)
_GUIDE_CALLS = "crispr_analysis/protospacer_calls_per_cell.csv"


def matrix_in(folder: Path) -> Path | None:
    """The file with the cells of one sample, if the folder is a sample's."""
    for place in _PLACES:
        found = [path for path in folder.glob(place) if path.suffix in (".mtx", ".gz", ".h5")]
        # A longer name is that of one sample among several in the folder.
        if found and all(_USUAL_NAME.fullmatch(path.name) for path in found):
            return min(found)
    return None


def sample_name(path: Path) -> str:
    """What to call a file: its own name, or that of its sample if Cell Ranger named the file."""
    parts = path.absolute().parts[::-1]
    if len(parts) > 2 and parts[2] == "filtered_gene_bc_matrices":  # a folder per genome
        parts = parts[2:]
    name = next((part for part in parts if not _USUAL_NAME.fullmatch(part)), path.name)
    return re.sub(r"[._-]?(matrix\.mtx(\.gz)?|filtered_feature_bc_matrix(\.h5)?)$", "", name)


def guide_calls(path: Path) -> Path | None:
    """The table of guides that Cell Ranger left beside a matrix."""
    outs = path.parent.parent if path.parent.name.endswith("bc_matrix") else path.parent
    usual = _USUAL_NAME.fullmatch(path.name)
    return outs / _GUIDE_CALLS if usual and (outs / _GUIDE_CALLS).is_file() else None


def companions(path: Path) -> list[Path]:
    """The barcodes and the features that go with a .mtx file."""
    prefix, found = re.sub(r"(matrix)?\.mtx(\.gz)?$", "", path.name), []
    for names in (["barcodes"], ["features", "genes"]):
        files = [path.with_name(f"{prefix}{name}.tsv{gz}") for name in names for gz in (".gz", "")]
        if not any(file.is_file() for file in files):
            raise InputError(f"{files[0].name} is missing beside {path}: copy the whole folder.")
        found.append(next(file for file in files if file.is_file()))
    return found


def from_mtx(path: Path, options: Options) -> Matrix:
    """The cells of a matrix.mtx, which is not loaded until its values are needed."""
    from scipy import io

    def load() -> Any:
        with paths.explained(path, ValueError, OverflowError):
            return io.mmread(path, spmatrix=False).T.tocsr()

    with paths.explained(path, ValueError, OverflowError):
        genes, cells, entries, layout, *_ = io.mminfo(path)
        check_stored(cells, genes, options, entries)
        if layout != "coordinate":
            raise ValueError("it is not sparse")
        barcodes, features = (
            pd.read_csv(file, sep="\t", header=None, dtype=str, na_filter=False)
            for file in companions(path)
        )
    if (len(barcodes), len(features)) != (cells, genes):
        raise InputError(
            f"{path} has {genes:,} genes by {cells:,} cells, for {len(features):,} features and "
            f"{len(barcodes):,} barcodes: copy the three files of one sample."
        )
    var = features.set_index(0).rename(columns={1: "gene_symbols", 2: "feature_types"})
    return _sample(Deferred((cells, genes), load), barcodes[0].tolist(), var, options)


def from_h5(path: Path, options: Options) -> Matrix:
    """The cells of a .h5 file, which is not loaded until its values are needed."""

    def load() -> Any:
        from scipy import sparse

        with hdf5(path) as file:
            arrays = tuple(file[key][name][:] for name in ("data", "indices", "indptr"))
            return sparse.csr_array(arrays, shape=(cells, genes))

    with hdf5(path) as file:
        # Before version 3, the group is named after the genome.
        keys = [key for key in file if f"{key}/barcodes" in file and f"{key}/indptr" in file]
        if len(keys) != 1:
            raise InputError(
                f"{path.name} is not a Cell Ranger matrix of one genome: give the sample's "
                "filtered_feature_bc_matrix.h5, or save the cells as .h5ad."
            )
        group = file[key := keys[0]]
        genes, cells = map(int, group["shape"][:])
        check_stored(cells, genes, options, len(group["data"]))
        names = {
            "id": ("features/id", "genes"),
            "gene_symbols": ("features/name", "gene_names"),
            "feature_types": ("features/feature_type",),
        }
        var = {name: texts(group[at]) for name in names for at in names[name] if at in group}
        barcodes, features = texts(group["barcodes"]), pd.DataFrame(var).set_index("id")
    return _sample(Deferred((cells, genes), load), barcodes, features, options)


def _sample(store: Deferred, barcodes: list[str], var: pd.DataFrame, options: Options) -> Matrix:
    if "gene_symbols" in var and options.gene_names is None:
        var = var.rename_axis("gene_ids").reset_index().set_index("gene_symbols")
    return from_stores({"X": (store, var)}, pd.DataFrame(index=barcodes), {}, {}, options)
