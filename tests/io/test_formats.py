"""What scanpy, Seurat and Cell Ranger write gives the data of the plain table."""

import gzip

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import wasabi
from wasabi.io.edge_tables import read_edges
from wasabi.io.rate_tables import read_rates

TIMES = {"0h": 0, "8h": 8, "day2": 48}
SYMBOLS = ["Gata1", "Spi1", "Tbce", "Tbce", *(f"Gm{number}" for number in range(596))]
CODES = [f"ENSMUSG{number:011}" for number in range(600)]
BARCODES = [f"{''.join('ACGT'[n >> 2 * k & 3] for k in range(16))}-1" for n in range(30)]
COUNTS = np.random.default_rng(0).poisson(0.5, (90, 600))
COUNTS[:, :3] *= np.repeat([[1, 30, 1], [20, 9, 30], [40, 1, 9]], 30, axis=0)
COUNTS[:, :3] += np.repeat([[1, 30, 1], [20, 9, 30], [40, 1, 9]], 30, axis=0)


@pytest.fixture(scope="module")
def expected():
    genes = [
        f"{name}_{code}" if name == "Tbce" else name
        for name, code in zip(SYMBOLS, CODES, strict=True)
    ]
    table = pd.DataFrame(COUNTS, columns=genes).assign(time=np.repeat([*TIMES.values()], 30))
    course = wasabi.read(table, top=3)
    assert course.genes == ("Gata1", "Spi1", "Tbce_ENSMUSG00000000002")
    return course.digest()


@pytest.fixture
def adata():
    obs = pd.DataFrame({"time": pd.Categorical(np.repeat([*TIMES], 30))}).rename("c{}".format)
    var = pd.DataFrame({"feature_name": SYMBOLS}, CODES)
    return anndata.AnnData(sparse.csr_matrix(COUNTS, dtype="f4"), obs, var)


def features(sample):
    """A sample's genes by cells, with an antibody, and the features' three columns."""
    values = np.c_[COUNTS[30 * sample : 30 * sample + 30], np.full(30, 900 * sample)]
    columns = [[*CODES, "CD4"], [*SYMBOLS, "CD4"], ["Gene Expression"] * 600 + ["Antibody Capture"]]
    return sparse.csc_array(values.T), columns


def write_mtx(prefix, sample):
    values, columns = features(sample)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with gzip.open(f"{prefix}matrix.mtx.gz".replace("@", ""), "wb") as file:
        io.mmwrite(file, values)
    for name, table in {"features": np.transpose(columns), "barcodes": BARCODES}.items():
        path = f"{prefix}{name}.tsv.gz".replace("@", "")
        pd.DataFrame(table).to_csv(path, sep="\t", header=False, index=False)


def write_h5(path, sample):
    values, columns = features(sample)
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        for name in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{name}"] = getattr(values, name)
        file["matrix/barcodes"] = np.array(BARCODES, dtype="S")
        for name, column in zip(["id", "name", "feature_type"], columns, strict=True):
            file[f"matrix/features/{name}"] = np.array(column, dtype="S")


@pytest.mark.parametrize(
    ("write", "place"),
    [
        (write_mtx, "{}/@"),
        (write_mtx, "EB_{}/outs/filtered_feature_bc_matrix/@"),
        (write_mtx, "GSM123_{}_"),
        (write_h5, "{}.h5"),
        (write_h5, "EB_{}_filtered_feature_bc_matrix.h5"),
        (write_h5, "{}/outs/filtered_feature_bc_matrix.h5"),
    ],
)
def test_cell_ranger_with_times_in_names(write, place, expected, tmp_path):
    for sample, time in enumerate(TIMES):
        write(tmp_path / place.format(time), sample)
    assert wasabi.read(tmp_path, top=3).digest() == expected
    assert wasabi.read(list(tmp_path.rglob("*.[hm][5t]*")), top=3).digest() == expected


@pytest.fixture
def samples(tmp_path):
    for sample, name in enumerate("ABC"):
        write_mtx(tmp_path / name / "outs/filtered_feature_bc_matrix/@", sample)
    return tmp_path


def test_a_sample_sheet(samples, expected):
    sheet = pd.DataFrame({"sample": [*"ABC"], "time": [*TIMES], "operator": "x"})[::-1]
    sheet.to_csv(samples / "samples.csv", index=False)
    sheet.assign(path=sheet["sample"] + "/outs", sample=[*"xyz"]).to_csv(samples / "paths.csv")
    for course in [
        wasabi.read(samples / "samples.csv", top=3),
        wasabi.read(samples / "paths.csv", top=3),
        wasabi.read(samples, cell_table=samples / "samples.csv", top=3),
    ]:
        assert course.digest() == expected
    assert f"B:{BARCODES[0]}" in course.cells
    with pytest.raises(wasabi.InputError, match="no time in its name"):
        wasabi.read(samples, top=3)


def test_a_sheet_of_the_samples_in_one_file(adata, expected):
    adata.obs = pd.DataFrame({"library": np.repeat([*"ABC"], 30)}, adata.obs_names)
    sheet = pd.DataFrame({"library": [*"CBA"], "time": [48, 8, 0]})
    assert wasabi.read(adata, cell_table=sheet, top=3).digest() == expected


def test_guide_calls_give_the_arms(samples):
    guides = ["Gm7-1", "Non-Targeting-1", "Gm7-2|Gm9-1", "Non-Targeting-2"] * 6
    calls = pd.DataFrame({"cell_barcode": BARCODES[:24], "num_features": 1, "feature_call": guides})
    sheet = pd.DataFrame({"sample": [*"ABC"], "time": [*TIMES]})
    together = pd.concat([calls.assign(sample=name) for name in "ABC"])
    given = wasabi.read(samples, cell_table=[sheet, together], top=3)
    for name in "ABC":
        (folder := samples / name / "outs/crispr_analysis").mkdir()
        calls.to_csv(folder / "protospacer_calls_per_cell.csv", index=False)
    course = wasabi.read(samples, cell_table=sheet, top=3)
    assert course.digest() == given.digest()
    assert dict(zip(course.cells, course.arms, strict=True))[f"C:{BARCODES[2]}"] == "Gm7-2|Gm9-1"
    assert (course.arm_kind, len(course.cells)) == ("knockout", 72)
    assert {"Gm7", "Gm9"} < set(course.genes)
    assert "Left out 18 cells with no label in 'feature_call'." in course.notes


@pytest.mark.parametrize(
    ("factor", "kind"), [(1, "knockout"), (0, "knockdown"), (5, "overexpress")]
)
def test_what_guides_do_shows_in_their_targets(factor, kind, counts):
    table = counts.assign(guide=["NT_1", "NT_2", "Sox2_1"] * 20)
    table.loc[table["guide"] == "Sox2_1", "Sox2"] *= factor
    assert wasabi.read(table).arm_kind == kind


def test_arms_in_the_names_of_files_are_not_pooled(tmp_path):
    for name in ("0h_ctrl_rep1", "8h_ctrl_rep1", "8h_RA_rep2"):
        write_h5(tmp_path / f"EB_{name}.h5", 0)
    assert set(wasabi.read(tmp_path, top=3).arms) == {"ctrl", "RA"}


@pytest.mark.filterwarnings("ignore")
def test_zarr(adata, expected, tmp_path):
    adata.write_zarr(tmp_path / "cells.zarr")
    course = wasabi.read(tmp_path / "cells.zarr", top=3)
    assert (course.digest(), list(course.sources)) == (expected, ["cells.zarr"])


def test_loom(adata, expected, tmp_path):
    with h5py.File(tmp_path / "cells.loom", "w") as file:
        file["matrix"] = np.log1p(COUNTS.T)
        file.create_dataset("layers/counts", data=COUNTS.T, chunks=(64, 8))
        columns = {"row_attrs/Gene": SYMBOLS, "row_attrs/Accession": CODES}
        columns |= {"col_attrs/CellID": adata.obs_names, "col_attrs/time": adata.obs["time"]}
        for name, column in columns.items():
            file[name] = np.array(list(column), dtype="S")
    assert wasabi.read(tmp_path / "cells.loom", top=3).digest() == expected


def seurat_disk(file):
    levels = file["obs/time/categories"].asstr()[:].tolist()
    codes = file["obs/time/codes"][:].astype("i4")
    del file["obs/time"]
    file["obs/time"] = codes
    file["obs"].attrs["encoding-version"] = "0.1.0"
    file.create_dataset("obs/__categories/time", data=levels, dtype=h5py.string_dtype())


def fixed_length(file):
    for name in ("X", "obs", "var"):
        file[name].attrs["encoding-type"] = np.bytes_(file[name].attrs["encoding-type"])


def h5sparse(file):
    shape = file["X"].attrs["shape"]
    file["X"].attrs.clear()
    file["X"].attrs.update(h5sparse_format="csr", h5sparse_shape=shape)


@pytest.mark.parametrize("rewrite", [seurat_disk, fixed_length, h5sparse])
def test_h5ad_of_other_writers(rewrite, adata, expected, tmp_path):
    adata.write_h5ad(tmp_path / "cells.h5ad")
    with h5py.File(tmp_path / "cells.h5ad", "r+") as file:
        rewrite(file)
    assert wasabi.read(tmp_path / "cells.h5ad", top=3).digest() == expected


def test_counts_in_raw_beside_fewer_logged_genes(adata, expected):
    adata.raw = adata.copy()
    adata = adata[:, :2].copy()
    adata.X = adata.X.log1p() * 0.9
    adata.obs["total_counts"] = COUNTS.sum(axis=1)
    assert wasabi.read(adata, top=3).digest() == expected
    assert wasabi.read(adata).genes == ("Gata1", "Spi1")


def test_symbols_and_identifiers(adata):
    course = wasabi.read(adata, genes=["gata1", f"{CODES[1]}.7", CODES[3]])
    assert course.genes == ("Gata1", "Spi1", f"Tbce_{CODES[3]}")
    genes = wasabi.read(course.from_saved(course.to_saved())).genes
    assert read_edges([(CODES[0], "Spi1")], genes).to_numpy().tolist() == [["Gata1", "Spi1", 0]]
    assert list(read_rates({CODES[1]: {"d0": 1}}, genes).index) == ["Spi1"]
    with pytest.raises(wasabi.InputError, match="could be any of 'Tbce_ENS"):
        wasabi.read(adata, genes="Tbce")
    adata.var["mine"] = [name.upper() for name in SYMBOLS]
    assert wasabi.read(adata, genes="gata1", gene_names="mine").genes == ("GATA1",)


def test_cells_keep_their_names_annotations_and_embedding(adata):
    adata.obs["leiden"], adata.uns["iroot"] = pd.Categorical([*"012"] * 30), 4
    adata.obsm["X_umap"] = np.c_[np.arange(90), np.zeros(90)]
    for reader in (wasabi.read, wasabi.read_snapshot):
        data = reader(adata, top=3, where="leiden=1")
        assert [f"c{x:g}" for x in data.embedding[:, 0]] == list(data.cells)
        assert set(data.annotations["leiden"]) == {"1"}
        assert "30 cells and 3 genes" in repr(data)
    assert data.root == "c4"


def test_damaged_cell_ranger_output(samples):
    folder = samples / "A/outs/filtered_feature_bc_matrix"
    pd.Series(BARCODES[:5]).to_csv(folder / "barcodes.tsv.gz", header=False, index=False)
    with pytest.raises(wasabi.InputError, match="5 barcodes"):
        wasabi.read_snapshot(folder)
    header = b"%%MatrixMarket matrix coordinate integer general\n30000 6794880 9\n"
    (folder / "matrix.mtx.gz").write_bytes(gzip.compress(header))
    with pytest.raises(wasabi.InputError, match="1,000,000 cells"):
        wasabi.read_snapshot(folder, top=5)
    (folder / "features.tsv.gz").unlink()
    with pytest.raises(wasabi.InputError, match=r"features.tsv.gz is missing"):
        wasabi.read_snapshot(folder)
