"""Very different forms of one table give one and the same network."""

import anndata
import numpy as np
import pandas as pd
import pytest
from networkx.utils import graphs_equal
from scipy import sparse

import wasabi
from wasabi import cli


def european(table, folder):
    shuffled = table.sample(frac=1, random_state=0).iloc[:, ::-1]
    text = "\ufeffPlate 2, May\n\n" + shuffled.to_csv(sep=";", decimal=",") + ";;;;\n"
    (folder / "cells.csv").write_bytes(text.encode())
    return [folder / "cells.csv"]


def transposed_with_a_cell_table(table, folder):
    table.drop(columns="time").T.to_csv(folder / "genes.tsv.gz", sep="\t")
    table[["time"]][::-1].to_csv(folder / "cells.csv")
    return [folder / "genes.tsv.gz", "--cell-table", folder / "cells.csv"]


def workbook_of_logarithms(table, folder):
    with pd.ExcelWriter(folder / "cells.xlsx") as book:
        for time, cells in table.groupby("time"):
            np.log1p(cells.drop(columns="time")).to_excel(book, sheet_name=f"{time:g}h")
    return [folder / "cells.xlsx", "--values", "log1p"]


def file_per_time(table, folder):
    for time, cells in table.groupby("time"):
        cells.drop(columns="time").to_csv(folder / f"{time * 60:g}min.csv")
    return sorted(folder.iterdir())


def sparse_layer(table, folder):
    counts = table.drop(columns="time")
    adata = anndata.AnnData(np.log1p(counts), obs=table[["time"]])
    adata.layers["counts"] = sparse.csr_matrix(counts.to_numpy())
    adata.write_h5ad(folder / "cells.h5ad")
    return [folder / "cells.h5ad"]


@pytest.fixture(scope="module")
def table():
    cells = wasabi.simulate(wasabi.examples.tree(3), [0, 2.5, 8, 24, 48], 40).to_frame()
    return cells.rename(index="c{}".format).rename_axis("cell")


@pytest.fixture(scope="module")
def expected(table):
    return wasabi.infer(table, jobs=1)


@pytest.mark.parametrize(
    "save",
    [european, transposed_with_a_cell_table, workbook_of_logarithms, file_per_time, sparse_layer],
)
def test_form(save, table, expected, tmp_path):
    arguments = ["infer", *save(table, tmp_path), "--out", tmp_path / "run", "--jobs", 1]
    assert cli.main(list(map(str, arguments))) == 0
    result = wasabi.load(tmp_path / "run")
    pd.testing.assert_frame_equal(result.edges, expected.edges, check_exact=True)
    assert expected.best.number_of_edges() >= 3
    for network, same in zip(result.candidates, expected.candidates, strict=True):
        assert graphs_equal(network, same)
