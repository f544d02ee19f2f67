import tracemalloc

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import wasabi
from wasabi.io import matrix, sums
from wasabi.io.write_back import write_back

CHANGING = ("G0010", "G0700", "G2099")


@pytest.fixture(scope="module")
def transcriptome():
    """Three genes change. The rest only seem to, because later cells are sequenced deeper."""
    random = np.random.default_rng(2)
    times = np.repeat([0, 8, 24], 40)
    means = np.tile(random.lognormal(-2, 1.5, 2100), (120, 1))
    means[:, [10, 700, 2099]] = np.array([[0.2, 6, 1], [3, 2, 8], [8, 0.2, 1]]).repeat(40, axis=0)
    values = random.poisson(means * (1 + times[:, None] / 8))
    obs = pd.DataFrame({"time": times}, index=[f"c{number}" for number in range(120)])
    var = pd.DataFrame(index=[f"G{number:04}" for number in range(2100)])
    return anndata.AnnData(sparse.csr_matrix(values), obs=obs, var=var)


def test_top_finds_change_and_not_depth(transcriptome):
    course = wasabi.read(transcriptome, top=3)
    assert course.genes == CHANGING
    assert sorted(course.depth) == sorted(transcriptome.X.toarray().sum(axis=1))
    assert course.digest() == wasabi.read(transcriptome, genes=map(str.lower, CHANGING)).digest()


def test_selection_is_the_same_in_every_form(transcriptome, tmp_path, monkeypatch):
    expected = wasabi.read(transcriptome, top=20).digest()
    monkeypatch.setattr(matrix, "_TILE_VALUES", 50_000)
    frame = transcriptome.to_df().assign(time=transcriptome.obs["time"])
    frame.to_csv(tmp_path / "cells.csv")
    frame.T.to_csv(tmp_path / "genes.csv")
    by_gene = transcriptome[::-1, ::-1].copy()
    by_gene.X = by_gene.X.tocsc()
    by_gene.write_h5ad(tmp_path / "cells.h5ad")
    for source in [frame, *tmp_path.iterdir()]:
        assert wasabi.read(source, top=20).digest() == expected
    logged = anndata.AnnData(transcriptome.X.log1p(), transcriptome.obs, transcriptome.var)
    assert wasabi.read(logged, top=20, values="log1p").digest() == expected


def test_a_panel_gives_no_depth(counts):
    course = wasabi.read(counts, genes="sox2")
    assert (course.genes, course.depth) == (("Sox2",), None)


def test_empty_cells_of_a_transcriptome_are_left_out(transcriptome):
    frame = transcriptome.to_df().mul(np.arange(120) != 5, axis="index")
    assert len(wasabi.read(frame.assign(time=transcriptome.obs["time"]), top=3).times) == 119


def test_a_sparse_file_is_never_dense(tmp_path):
    values = sparse.random_array((10_000, 10_000), density=1e-3, format="csr", rng=0).ceil()
    adata = anndata.AnnData(values)
    adata.obs["time"] = np.arange(10_000) % 3
    adata.write_h5ad(tmp_path / "cells.h5ad")
    tracemalloc.start()
    course = wasabi.read(tmp_path / "cells.h5ad", top=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(course.genes) == 5
    assert peak < 0.25 * 8 * 10_000**2


def test_top_of_a_snapshot_is_by_variability():
    values = np.random.default_rng(0).normal([9, 0, 5], [0.1, 2, 1], (50, 3))
    assert wasabi.read_snapshot(pd.DataFrame(values, columns=[*"ABC"]), top=2).genes == ("B", "C")


def test_cells_by_annotation(counts):
    table = counts.assign(line=["E14", "R1", "J1"] * 20, sorter=[1, 2] * 30)
    expected = wasabi.read(counts[(table["line"] != "J1") & (table["sorter"] == 1)]).digest()
    for where in [["line=e14,R1", "sorter=1"], {"Line": ["E14", "R1"], "sorter": 1.0}]:
        assert wasabi.read(table, where=where).digest() == expected
    assert wasabi.read_snapshot(table, keep=["sorter"]).genes == ("Gata1", "NA", "Sox2", "T")


def test_flat_genes_stay_and_are_named(counts):
    course = wasabi.read(counts.assign(Off=0, Actb=7))
    assert {"Off", "Actb"} < set(course.genes)
    assert any(note.startswith("Silent") and "'Off'" in note for note in course.notes)
    assert any(note.startswith("Constant") and "'Actb'" in note for note in course.notes)


@pytest.mark.parametrize("reader", [wasabi.read, wasabi.read_snapshot])
def test_what_was_read_can_be_read_saved_and_narrowed(reader, transcriptome):
    data = reader(transcriptome, top=5)
    assert reader(data).notes == data.notes
    for again in [reader(data), reader(data.to_anndata()), data.from_saved(data.to_saved())]:
        assert again.digest() == data.digest()
    genes = data.genes[:2]
    narrowed, direct = reader(data, genes=genes), reader(transcriptome, genes=genes)
    assert narrowed.to_frame().equals(direct.to_frame())
    assert sorted(narrowed.depth) == sorted(direct.depth)


def test_counts_layer(transcriptome):
    adata = transcriptome[:, :30].copy()
    expected = wasabi.read(adata).digest()
    adata.layers["spliced"], adata.X = adata.X, adata.X.log1p() * 0.9
    with pytest.raises(wasabi.InputError, match=r"--layer.*'spliced'"):
        wasabi.read(adata)
    assert wasabi.read(adata, layer="spliced").digest() == expected
    adata.layers["counts"] = adata.layers["spliced"]
    course = wasabi.read(adata)
    assert course.digest() == expected
    assert any('layers["counts"]' in note for note in course.notes)


@pytest.mark.parametrize("rows", [0, 2])
def test_a_result_written_back_still_saves(rows, transcriptome, tmp_path):
    adata = transcriptome[:, :3].copy()
    adata.uns["mine"] = "kept"
    edges = pd.DataFrame({"regulator": ["stimulus", "NA"], "score": [0.9, 0.1], "x": [None, "a"]})
    for _ in range(2):
        write_back(adata, edges[:rows], ["one", "two"], {"seed": 2**80, "jobs": None}, "wasabi")
    adata.write_h5ad(tmp_path / "cells.h5ad")
    entry = anndata.read_h5ad(tmp_path / "cells.h5ad").uns["wasabi"]
    assert entry["edges"]["regulator"].tolist() == ["stimulus", "NA"][:rows]
    assert entry["notes"] == "one\ntwo"
    with pytest.raises(wasabi.InputError, match="another key"):
        write_back(adata, edges, [], {}, "mine")


def test_top_with_a_list_and_exclusions(transcriptome):
    assert wasabi.read(transcriptome, top=4, genes="G0001").genes == ("G0001", *CHANGING)
    assert wasabi.read(transcriptome, top=1, genes="G0001,G0700,Absent").genes == ("G0700",)
    for pattern in ("g0010", "G001*", "^G00[01]", ["G0010,G0011"]):
        assert wasabi.read(transcriptome, top=2, exclude=pattern).genes == CHANGING[1:]
    with pytest.raises(wasabi.InputError, match=r"'G00\*'"):
        wasabi.read(transcriptome, top=2, exclude="G00")


def test_highly_variable(transcriptome):
    adata = transcriptome.copy()
    adata.var["highly_variable"] = adata.var_names.isin(["G0001", "G0002", "G0700"])
    assert wasabi.read(adata, genes="highly_variable", top=1).genes == ("G0700",)
    assert wasabi.read(adata).genes == ("G0001", "G0002", "G0700")


def test_top_of_a_screen():
    random = np.random.default_rng(0)
    times, arms = np.repeat([0, 24, 48], 200), np.tile(["control", "sgG3_1"], 300)
    means = pd.DataFrame(np.full((600, 40), 3.0)).add_prefix("G")
    means[["G0", "G1", "G2"]] *= 1 + times[:, None] / 10
    means["G4"] *= 1 + times / 80  # a regulator that changes a little
    means["G5"] *= np.where(arms == "control", 1, 6)
    for gene in ("mt-Co1", "RPL13A", "Rps4x"):
        means[gene] = np.repeat([300, 900, 500], 200)
    table = means.apply(random.poisson).assign(time=times, knockout=arms, total=5000)
    assert wasabi.read(table, top=5).genes == ("G0", "G1", "G2", "G3", "G5")
    assert {"G3", "G4"} < set(wasabi.read(table, top=4, regulators="G4,G9").genes)
    design = pd.DataFrame({"condition": ["control", "sgG3_1"], "knockdown": ["", "G8=0.3,G7"]})
    assert {"G7", "G8"} < set(wasabi.read(table, top=5, design=design).genes)
    assert "G9" not in wasabi.read(table, top=5, regulators="G4,G9").genes


def test_the_background_finds_a_hidden_state():
    random = np.random.default_rng(0)
    state = random.normal(size=300)
    means = 5 * np.exp(np.outer(state, random.normal(0, 0.4, 60)))
    table = pd.DataFrame(random.poisson(means)).add_prefix("G").assign(time=[0, 8] * 150)
    course = wasabi.read(table, genes="G0,G1")
    assert course.background.shape == (300, 20)
    assert (
        abs(np.corrcoef(course.background[:, 0], state[list(map(int, course.cells))])[0, 1]) > 0.95
    )
    shuffled = wasabi.read(table.sample(frac=1, random_state=0).iloc[:, ::-1], genes="G0,G1")
    np.testing.assert_array_equal(shuffled.background, course.background)


def test_tiles_that_are_not_kept_in_memory_are_read_again(transcriptome, monkeypatch, tmp_path):
    expected = wasabi.read(transcriptome, top=20, where="time=0,24").digest()
    monkeypatch.setattr(matrix, "_TILE_VALUES", 2000)
    monkeypatch.setattr(sums, "_KEPT_BYTES", 60_000)
    by_gene = anndata.AnnData(transcriptome.X.tocsc(), transcriptome.obs, transcriptome.var)
    for source in (transcriptome, by_gene):
        assert wasabi.read(source, top=20, where="time=0,24").digest() == expected
        for compression in (None, "gzip"):
            source.write_h5ad(path := tmp_path / "cells.h5ad", compression=compression)
            assert wasabi.read(path, top=20, where="time=0,24").digest() == expected


def test_cells_go_back_into_obs_by_name(transcriptome, tmp_path):
    adata = transcriptome[:4, :3].copy()
    adata.obs_names = ["a", "b", "a", "c"]
    cells = pd.DataFrame({"time": [1.0, 2, 3], "population": [*"xyz"]}, ["c", "a-1", "a"])
    write_back(adata, pd.DataFrame(), [], {}, cells=cells.assign(factor=0))
    write_back(adata, pd.DataFrame(), [], {}, cells=cells)
    assert list(adata.obs) == ["time", "wasabi_time", "wasabi_population"]
    np.testing.assert_array_equal(adata.obs["wasabi_time"], [3, np.nan, 2, 1])
    adata.write_h5ad(tmp_path / "cells.h5ad")
    adata.obs["mine_time"] = 1
    with pytest.raises(wasabi.InputError, match="mine_time"):
        write_back(adata, pd.DataFrame(), [], {}, "mine", cells)
