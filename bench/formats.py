"""A transcriptome in each format, read with `top=100`, beside the library's own reader.

`python -m bench.formats FOLDER [FORMAT ...]` writes the files once, and reads each in new
processes. It needs scanpy and loompy, and Linux for the peak memory.
"""

import argparse
import gzip
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import io, sparse

CELLS, GENES, DRAWN = 100_000, 30_000, 2_000  # DRAWN molecules a cell, from some 1,200 genes
LIBRARY = {
    "plain.h5ad": "import anndata; anndata.read_h5ad(path)",
    "gzip.h5ad": "import anndata; anndata.read_h5ad(path)",
    "by_gene.h5ad": "import anndata; anndata.read_h5ad(path)",
    "cells.zarr": "import anndata; anndata.read_zarr(path)",
    "cells.h5": "import scanpy; scanpy.read_10x_h5(path)",
    "mtx": "import scanpy; scanpy.read_10x_mtx(path)",
    "cells.loom": "import anndata; anndata.io.read_loom(path)",
}
OURS = "import wasabi; wasabi.read(path, top=100, cell_table=times)"
REFUSED = """
import resource, wasabi
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
try:
    wasabi.read(path)
except wasabi.InputError as error:
    assert "limit" in str(error)
"""


def transcriptome() -> anndata.AnnData:
    random = np.random.default_rng(0)
    shares = random.lognormal(0, 2, GENES)
    blocks = []
    for _ in range(CELLS // 5000):
        shares[:200] *= random.lognormal(0, 0.2, 200)
        genes = random.choice(GENES, 5000 * DRAWN, p=shares / shares.sum()).astype("i4")
        cells = np.arange(5000, dtype="i4").repeat(DRAWN)
        blocks.append(sparse.csr_matrix((np.ones(len(genes), "f4"), (cells, genes)), (5000, GENES)))
    obs = pd.DataFrame({"time": np.arange(CELLS) // 20_000 * 24}).rename("c{}".format)
    return anndata.AnnData(sparse.vstack(blocks), obs, pd.DataFrame(index=obs.index[:GENES] + "g"))


def write(adata: anndata.AnnData, path: Path) -> None:
    names = np.array(adata.var_names, dtype="S")
    if path.name == "by_gene.h5ad":
        anndata.AnnData(adata.X.tocsc(), adata.obs, adata.var).write_h5ad(path)
    elif path.suffix == ".h5ad":
        adata.write_h5ad(path, compression="gzip" if path.stem == "gzip" else None)
    elif path.suffix == ".zarr":
        adata.write_zarr(path)
    elif path.suffix == ".loom":
        with h5py.File(path, "w") as file:  # by pieces: `write_loom` would make it all dense
            matrix = file.create_dataset(
                "matrix", (GENES, CELLS), "u2", chunks=(64, 64), compression=1
            )
            for start in range(0, CELLS, 1024):
                matrix[:, start : start + 1024] = (
                    adata.X[start : start + 1024].astype("u2").T.toarray("C")
                )
            file["row_attrs/Gene"], file["col_attrs/time"] = names, adata.obs["time"]
            file["col_attrs/CellID"] = np.array(adata.obs_names, dtype="S")
            for group in ("layers", "row_graphs", "col_graphs"):
                file.create_group(group)
    elif path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            for name in ("data", "indices", "indptr"):
                array = getattr(adata.X, name).astype("i4" if name == "data" else "i8")
                file.create_dataset(f"matrix/{name}", data=array, compression=1, shuffle=True)
            file["matrix/shape"] = [GENES, CELLS]
            file["matrix/barcodes"] = np.array(adata.obs_names, dtype="S")
            file["matrix/features/id"] = file["matrix/features/name"] = names
            file["matrix/features/feature_type"] = np.full(GENES, b"Gene Expression")
            file["matrix/features/genome"] = np.full(GENES, b"mm10")
    else:
        path.mkdir()
        io.mmwrite(path / "matrix.mtx", adata.X.T.astype("i4"))
        with (
            (path / "matrix.mtx").open("rb") as plain,
            gzip.open(path / "matrix.mtx.gz", "wb", 1) as packed,
        ):
            shutil.copyfileobj(plain, packed)
        (path / "matrix.mtx").unlink()
        features = adata.var.assign(name=adata.var_names, kind="Gene Expression")
        features.to_csv(path / "features.tsv.gz", sep="\t", header=False)
        adata.obs[[]].to_csv(path / "barcodes.tsv.gz", header=False)


def measured(statement: str, path: Path) -> str:
    """The wall time, CPU time and peak memory of a new process, imports included."""
    times = str(path.with_name("times.csv")) if path.name in ("mtx", "cells.h5") else None
    peak = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    script = f"path, times = {str(path)!r}, {times!r}\n{statement}\n{peak}"
    start, before = time.perf_counter(), os.times()
    done = subprocess.run(
        [sys.executable, "-Wignore", "-c", script], stdout=subprocess.PIPE, check=True
    )
    wall, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])
    return f"{wall:6.1f} s ({cpu:5.1f} CPU) {int(done.stdout) / 1024:5.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("formats", nargs="*", default=list(LIBRARY))
    arguments = parser.parse_args()
    files = [arguments.folder / name for name in arguments.formats]
    if missing := [path for path in files if not path.exists()]:
        arguments.folder.mkdir(parents=True, exist_ok=True)
        adata = transcriptome()
        print(f"{adata.X.nnz:,} values are not 0")
        adata.obs.to_csv(arguments.folder / "times.csv")
        for path in missing:
            write(adata, path)
        del adata
    print(f"{'':14}{'wasabi':33}{'the library':33}refusal without --top, under 1 GiB")
    for path in files:
        row = [measured(statement, path) for statement in (OURS, LIBRARY[path.name], REFUSED)]
        print(f"{path.name:14}{'   '.join(row)}", flush=True)


if __name__ == "__main__":
    main()
