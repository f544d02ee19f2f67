"""One table, however it was saved, gives one and the same data set."""

import gzip

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import wasabi
from wasabi.io import delimited, matrix

LABELS = {0: "0h", 0.5: "30min", 24: "day 1"}


def csv(table, **keywords):
    return table.to_csv(index=False, **keywords)


def labelled(table):
    return table.assign(time=table["time"].map(LABELS), line="E14")


def expression(table):
    return table.set_index("cell").drop(columns="time").rename_axis(None)


def annotated(table, store=np.asarray):
    genes = expression(table)
    obs = pd.DataFrame({"time": pd.Categorical(table["time"].map(LABELS))}).set_axis(genes.index)
    return anndata.AnnData(store(genes.to_numpy()), obs=obs, var=pd.DataFrame(index=genes.columns))


TEXTS = {
    "plain": csv,
    "tabs": lambda t: csv(t, sep="\t"),
    "spaces": lambda t: csv(t, sep=" "),
    "semicolons and decimal commas": lambda t: csv(t, sep=";", decimal=","),
    "tabs and decimal commas": lambda t: csv(t, sep="\t", decimal=","),
    "quoted decimal commas": lambda t: csv(t, decimal=","),
    "byte-order mark": lambda t: "\ufeff" + csv(t.drop(columns="cell")),
    "title": lambda t: "Cells of May, plate 2\n\n" + csv(t),
    "title with commas": lambda t: "May, June, E14, R1, plate 2, final\n" + csv(t),
    "numbered with gaps": lambda t: csv(t.assign(Zelle=t.index**2)),
    "transposed under labels": lambda t: expression(t).set_axis(t["time"].map(LABELS)).T.to_csv(),
    "padded title": lambda t: "Cells of May;;;;;\nSaved;2024;;;;\n" + csv(t, sep=";", decimal=","),
    "empty rows": lambda t: csv(t).replace("\nc7,", "\n\n,,,,,\nc7,") + ",,,,,\n" * 500,
    "old line ends": lambda t: csv(t, lineterminator="\r"),
    "trailing separator": lambda t: csv(t).replace("\n", ",\n"),
    "spaces after commas": lambda t: csv(t, quoting=2).replace(",", ", "),
    "totals": lambda t: csv(t) + "Total,490,1,2,3,4\n",
    "shuffled": lambda t: csv(t.sample(frac=1, random_state=0).iloc[:, ::-1]),
    "saved index": lambda t: t.drop(columns="cell").iloc[::-1].to_csv(),
    "R's row names": lambda t: t.set_index("cell").to_csv(index_label=False),
    "numbered cells": lambda t: csv(t.assign(cell=t.index * 7, Nummer=t.index + 1)),
    "numbered anew at each time": lambda t: csv(t.assign(k=t.index % 20, plate=t.index % 2)),
    "capital time": lambda t: csv(t.rename(columns={"time": "TIME"})),
    "minutes": lambda t: csv(t.assign(time=t["time"] * 60).rename(columns={"time": "Time (min)"})),
    "labels": lambda t: csv(labelled(t)),
    "a note of two lines": lambda t: csv(t.assign(remark='washed,\n"twice"')),
    "transposed": lambda t: t.set_index("cell").T.to_csv(),
    "transposed with labels": lambda t: labelled(t).set_index("cell").T.to_csv(),
    "transposed under times": lambda t: t.drop(columns="cell").T.to_csv(header=False),
    "transposed under numbers": lambda t: t.drop(columns="cell").T.to_csv(sep=";", decimal=","),
}

OBJECTS = {
    "time as index": lambda t: t.set_index("time"),
    "two index levels": lambda t: t.set_index(["time", "cell"]),
    "objects": lambda t: t.astype(object),
    "strings": lambda t: t.astype(str),
    "nullable": lambda t: t.convert_dtypes(),
    "sparse": lambda t: t.astype(dict.fromkeys(t.columns[2:], pd.SparseDtype(float, 0))),
    "durations": lambda t: t.assign(time=pd.to_timedelta(t["time"], unit="h")),
    "transposed": lambda t: labelled(t).set_index("cell").T,
    "transposed under times": lambda t: t.drop(columns="cell").set_index("time").T,
    "mapping": lambda t: {time: expression(cells) for time, cells in t.groupby("time")},
    "anndata": annotated,
    "csr": lambda t: annotated(t, sparse.csr_matrix),
    "csc": lambda t: annotated(t, sparse.csc_array),
    "view": lambda t: annotated(t, sparse.csr_matrix)[::-1],
}


@pytest.fixture(params=["counts", "molecules"])
def table(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["whole", "in pieces"])
def _pieces(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(delimited, "_PIECE_CHARACTERS", 300)
        monkeypatch.setattr(matrix, "_TILE_VALUES", 130)


def assert_is(course, table):
    expected = table.drop(columns="cell").astype(float)
    expected = expected.sort_values(list(expected.columns), ignore_index=True)
    pd.testing.assert_frame_equal(course.to_frame(), expected, check_exact=True)
    assert course.counted == (table["T"].dtype.kind == "i")
    assert course.digest() == wasabi.read(table).digest()


@pytest.mark.usefixtures("_pieces")
@pytest.mark.parametrize("form", TEXTS)
def test_text(form, table, saved):
    assert_is(wasabi.read(saved(TEXTS[form](table))), table)


@pytest.mark.parametrize("form", OBJECTS)
def test_object(form, table):
    assert_is(wasabi.read(OBJECTS[form](table)), table)


def test_one_changed_value_changes_the_digest(counts):
    before = wasabi.read(counts).digest()
    counts.loc[3, "T"] += 1
    assert wasabi.read(counts).digest() != before


def test_gzip(table, tmp_path):
    (tmp_path / "cells.tsv.gz").write_bytes(gzip.compress(csv(table, sep="\t").encode()))
    assert_is(wasabi.read(tmp_path / "cells.tsv.gz"), table)


def test_excel(table, tmp_path):
    with pd.ExcelWriter(tmp_path / "cells.xlsx") as book:
        pd.DataFrame({"About": ["Sorted in May"]}).to_excel(book, sheet_name="About", index=False)
        table.to_excel(book, sheet_name="Cells", startrow=2, startcol=1)
    assert_is(wasabi.read(tmp_path / "cells.xlsx"), table)


def test_excel_with_a_sheet_per_time(table, tmp_path):
    with pd.ExcelWriter(tmp_path / "cells.xlsx") as book:
        for time, cells in table.groupby("time"):
            expression(cells).to_excel(book, sheet_name=LABELS[time])
    assert_is(wasabi.read(tmp_path / "cells.xlsx"), table)


def test_excel_with_two_tables_needs_the_sheet(counts, tmp_path):
    with pd.ExcelWriter(tmp_path / "cells.xlsx") as book:
        counts[:45].to_excel(book, sheet_name="Pilot")
        counts.to_excel(book, sheet_name="Final")
    with pytest.raises(wasabi.InputError, match=r"'Pilot', 'Final'.*--sheet"):
        wasabi.read(tmp_path / "cells.xlsx")
    assert_is(wasabi.read(tmp_path / "cells.xlsx", sheet="final"), counts)


@pytest.mark.usefixtures("_pieces")
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_h5ad_as_a_path_and_backed(store, table, tmp_path):
    annotated(table, store).write_h5ad(tmp_path / "cells.h5ad")
    assert_is(wasabi.read(tmp_path / "cells.h5ad"), table)
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    assert_is(wasabi.read(backed), table)
    early = wasabi.read(backed, where="time=0h,30min")
    assert early.digest() == wasabi.read(table[:40]).digest()


@pytest.mark.parametrize("turned", [False, True])
def test_a_file_per_time(turned, table, tmp_path):
    for number, (time, cells) in enumerate(table.groupby("time")):
        genes = expression(cells).set_axis([f"c{row}" for row in range(20)])
        genes = genes.rename(columns=str.upper).iloc[:, ::-1] if number else genes
        (genes.T if turned else genes).to_csv(tmp_path / f"2024-05-01 H9 {LABELS[time]}.csv")
    course = wasabi.read(tmp_path)
    assert_is(course, table)
    assert len(course.sources) == 3
    assert_is(wasabi.read(sorted(tmp_path.iterdir(), reverse=True)), table)
    assert len(set(wasabi.read_snapshot(tmp_path).cells)) == 60


@pytest.mark.parametrize("turned", [False, True])
def test_cell_table(turned, table, saved):
    genes = expression(table)
    times = saved(csv(labelled(table)[["line", "time", "cell"]].iloc[::-1]), "times.csv")
    cells = saved((genes.T if turned else genes).to_csv())
    assert_is(wasabi.read(cells, cell_table=times), table)


def test_beeline_folder(table, saved):
    saved(expression(table).T.to_csv(), "ExpressionData.csv")
    saved("Gene1,Gene2,Type\nT,Sox2,+\n", "refNetwork.csv")
    times = table.set_index("cell")["time"].rename("PseudoTime")
    folder = saved(times.to_csv(index_label=False), "PseudoTime.csv").parent
    assert_is(wasabi.read(folder), table)
    assert wasabi.read_snapshot(folder).annotations.columns.empty


@pytest.mark.parametrize("form", ["tabs", "shuffled", "R's row names", "transposed", "title"])
def test_snapshot(form, molecules, saved):
    molecules["T"] -= 50
    snapshot = wasabi.read_snapshot(saved(TEXTS[form](molecules)))
    expected = expression(molecules).loc[list(snapshot.cells)]
    np.testing.assert_array_equal(snapshot.values, expected)
    assert snapshot.digest() == wasabi.read_snapshot(molecules).digest()


def test_thousands_separators(saved):
    cells = "time;A\n0;1.234,5\n0;2\n8;12.000\n8;0,25\n"
    assert wasabi.read(saved(cells)).values.ravel().tolist() == [2, 1234.5, 0.25, 12000]
    cells = 'time,A\n0,"1,234"\n0,2\n8,0\n8,7\n'
    assert wasabi.read(saved(cells)).values.ravel().tolist() == [2, 1234, 0, 7]


def test_the_source_is_left_alone(counts):
    before = counts.copy()
    wasabi.read(counts).values[:] = -1
    pd.testing.assert_frame_equal(counts, before)


def test_excel_with_hidden_sheets_and_durations(counts, tmp_path):
    with pd.ExcelWriter(tmp_path / "cells.xlsx") as book:
        counts[:9].to_excel(book, sheet_name="Add-in")
        counts.assign(time=counts["time"] / 24).to_excel(book, sheet_name="Cells", index=False)
        book.sheets["Add-in"].sheet_state = "veryHidden"
        for row, (cell,) in enumerate(book.sheets["Cells"]["B2:B61"]):
            cell.number_format = "h:mm" if row < 30 else "[h]:mm:ss"
    assert_is(wasabi.read(tmp_path / "cells.xlsx"), counts)


@pytest.mark.parametrize("name", ["2-Sep", "Mar-01", "2021-09-02 00:00:00", "9/2/2021", "44441"])
def test_genes_turned_into_dates_are_named(name, counts):
    notes = wasabi.read(counts.rename(columns={"T": name, "NA": "Sept2"})).notes
    assert any(note.startswith(f"{name!r} are not") and "dates" in note for note in notes)


@pytest.mark.parametrize("form", ["{:.2f}", "{:.10f}", "{:.13f}", "{:.17f}", "{:.6e}", "{:.3E}"])
def test_numbers_are_read_to_the_last_bit(form, saved):
    values = np.random.default_rng(0).uniform(0, 9000, (500, 2))
    values *= 1e-30 if form[-2] in "eE" else 1
    rows = [[form.format(value) for value in row] for row in values]
    path = saved("\n".join(map(",".join, [["A", "B"], *rows])))
    (piece,) = delimited.DelimitedFile(path).pieces(())
    assert piece.to_numpy().tolist() == [list(map(float, row)) for row in rows]


def test_labels_keep_their_spelling_far_above_the_first_word(saved):
    lines = [",".join(["007"] * 2000)] * 600 + [",".join(["D1"] * 2000)]
    (piece,) = delimited.DelimitedFile(saved("\n".join(lines))).pieces(())
    assert set(piece.iloc[:, 0]) == {"007", "D1"}
