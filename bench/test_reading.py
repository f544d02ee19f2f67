"""How fast each format is read: `pytest bench/test_reading.py`."""

import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import wasabi

WRITERS = {
    "counts.csv": lambda table, path: table.to_csv(path, index=False),
    "counts.tsv.gz": lambda table, path: table.to_csv(
        path, sep="\t", index=False, compression={"method": "gzip", "compresslevel": 1}
    ),
    "genes_in_rows.csv": lambda table, path: table.T.to_csv(path),
    "amounts.csv": lambda table, path: amounts(table).to_csv(path, index=False),
    "decimal_commas.csv": lambda table, path: amounts(table).to_csv(path, sep=";", decimal=","),
    "counts.xlsx": lambda table, path: table.to_excel(path, index=False),
    "counts.h5ad": lambda table, path: wasabi.read(table).to_anndata().write_h5ad(path),
}
SMALL, WIDE, TALL = (1000, 20), (10_000, 1000), (100_000, 100)
CASES = [
    *((name, *SMALL) for name in WRITERS),
    *(
        (name, *WIDE)
        for name in ["counts.csv", "counts.tsv.gz", "genes_in_rows.csv", "counts.h5ad"]
    ),
    ("counts.csv", *TALL),
    ("amounts.csv", 10_000, 100),
    ("decimal_commas.csv", 10_000, 100),
    ("counts.xlsx", 5000, 100),
]


def counts(cells, genes):
    values = np.random.default_rng(0).negative_binomial(0.5, 0.1, (cells, genes))
    table = pd.DataFrame(values).add_prefix("G")
    table.insert(0, "time", np.arange(cells) % 10 * 8)
    return table


def amounts(table):
    factors = np.random.default_rng(1).lognormal(2, 1, table.shape)
    return (table * factors).assign(time=table["time"])


def in_a_new_process(statement):
    """Run a statement as a command would, imports included; give its output."""
    command = [sys.executable, "-c", f"import wasabi\n{statement}"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(("name", "cells", "genes"), CASES)
def test_file(benchmark, tmp_path, name, cells, genes):
    WRITERS[name](counts(cells, genes), tmp_path / name)
    course = benchmark.pedantic(wasabi.read, [tmp_path / name], rounds=3)
    assert course.values.shape == (cells, genes)


@pytest.mark.parametrize("shape", [SMALL, WIDE, TALL], ids=str)
def test_data_frame(benchmark, shape):
    assert benchmark.pedantic(wasabi.read, [counts(*shape)], rounds=3).values.shape == shape


@pytest.fixture(scope="module")
def transcriptome(tmp_path_factory):
    """50,000 cells by 20,000 genes, with 1,000 genes detected in each cell."""
    random = np.random.default_rng(0)
    columns = np.arange(0, 20_000, 20, dtype="i4") + random.integers(
        20, size=(50_000, 1000), dtype="i4"
    )
    values = random.integers(1, 9, columns.size, dtype="i1").astype("f4")
    starts = np.arange(0, columns.size + 1, 1000, dtype="i4")
    adata = anndata.AnnData(sparse.csr_matrix((values, columns.ravel(), starts), (50_000, 20_000)))
    adata.obs["time"] = np.arange(50_000) % 5
    path = tmp_path_factory.mktemp("transcriptome") / "cells.h5ad"
    adata.write_h5ad(path)
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_fifty_genes_from_a_transcriptome(benchmark, transcriptome):
    statement = (
        f"wasabi.read({str(transcriptome)!r}, top=50)\nprint(open('/proc/self/status').read())"
    )
    status = benchmark.pedantic(in_a_new_process, [statement]).stdout
    peak = int(status.split("VmHWM:")[1].split()[0]) / 1024
    benchmark.extra_info["peak MiB"] = peak
    print(f"\npeak memory: {peak:.0f} MiB")
    assert peak < 2048


def test_refusal_of_a_transcriptome(benchmark, transcriptome):
    statement = f"wasabi.read({str(transcriptome)!r})"
    assert "--top" in benchmark.pedantic(in_a_new_process, [statement]).stderr


@pytest.mark.parametrize(
    ("corner", "rows", "columns"),
    [
        ("time", 5000, 20_000),
        ("gene", 20_000, 5000),
        ("time", 2_000_000, 50),
        ("time", 110_000, 1000),
    ],
)
def test_refusal_of_a_csv(benchmark, tmp_path, corner, rows, columns):
    with (tmp_path / "cells.csv").open("w") as stream:
        print(corner, *(f"x{column}" for column in range(columns)), sep=",", file=stream)
        labels = (f"G{row}" if corner == "gene" else row % 5 for row in range(rows))
        stream.writelines(f"{label}{',1' * columns}\n" for label in labels)
    statement = f"wasabi.read({str(tmp_path / 'cells.csv')!r})"
    assert "the limit" in benchmark.pedantic(in_a_new_process, [statement]).stderr
