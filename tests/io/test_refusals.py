"""Faulty or ambiguous input gets one line that names the cause."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

import wasabi
from wasabi.io import limits


def refusal(source, reader=wasabi.read, **keywords):
    with pytest.raises(wasabi.InputError) as caught:
        reader(source, **keywords)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def changed(table, column, value):
    table = table.astype({column: object})
    table.loc[41, column] = value
    return table


FAULTS = {
    "no time column": lambda t: t.drop(columns="time"),
    "single time point": lambda t: t[:20],
    "'ctrl' in 'time'": lambda t: changed(t, "time", "ctrl"),
    "'time' is missing": lambda t: changed(t, "time", None),
    "lacks the unit": lambda t: changed(t, "time", "24h"),
    "Only one cell has the time 240": lambda t: changed(t, "time", 240),
    "'Sox2' has a negative value (-1) in cell 'c41'": lambda t: changed(t, "Sox2", -1),
    "'Sox2' has a missing value in cell 'c41'": lambda t: changed(t, "Sox2", np.nan),
    "'Sox2' has an infinite": lambda t: changed(t, "Sox2", np.inf),
    "'Sox2' has the text '#DIV/0!'": lambda t: changed(t, "Sox2", "#DIV/0!"),
    "'T' has the text '<LOD'": lambda t: t.assign(
        T=t["T"].astype(object).mask(t.index > 15, "<LOD")
    ),
    "Duplicate gene names: 'Sox2'": lambda t: t.rename(columns={"T": "Sox2"}),
    "called 'Stimulus'": lambda t: t.rename(columns={"T": "Stimulus"}),
    "No column of numbers": lambda t: t[["cell", "time"]],
}


@pytest.mark.parametrize("cause", FAULTS)
def test_fault(cause, counts, saved):
    table = FAULTS[cause](counts)
    assert cause in refusal(table)
    assert cause in refusal(saved(table.to_csv(index=False)))
    assert cause in refusal(saved(table.set_index("cell").T.to_csv()))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("time,A\n", "no rows below"),
        ("time,A,B\n0,1,2\n0,1,2\n8,1\n8,3,4\n", "Line 4"),
        ("time,A,B\n0,1,2\n0,1,2\n8,1,2,5\n8,3,4\n", "Line 4"),
        ("time;A\n0;1.234\n0;2\n8;0\n8;7\n", "'1.234' could have a decimal mark"),
        ("0.5,2.5\n1.5,3\n2,1\n", "add a row of gene names"),
        ("cell,time,gene,count\na,0,A,1\na,0,B,2\nb,8,A,1\nb,8,B,5\n", "pivot it"),
        ("time,A\n0,1\n0,1e300\n8,0\n8,7\n", "cannot be expression"),
        (",a,b\nx,1,2\ny,3,4\n", "--genes-in"),
    ],
)
def test_faulty_text(text, cause, saved):
    assert cause in refusal(saved(text))


def test_orientation_can_be_given(saved):
    table = saved(",a,b\nx,1,2\ny,3,4\n")
    assert wasabi.read_snapshot(table, genes_in="rows").genes == ("x", "y")
    assert wasabi.read_snapshot(table, genes_in="columns").genes == ("a", "b")


def test_cell_names_are_never_read_as_times(counts):
    table = counts.drop(columns="time").assign(cell=[f"{t}h" for t in counts["time"]])
    assert "no time column" in refusal(table)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "time,Größe\n0,1\n".encode("utf-16"), "not UTF-8"),
        ("a.csv.gz", gzip.compress(b"time,A\n" + b"0,1\n" * 500)[:-12], "cannot be read"),
        ("a.xlsx", b"time,A", "cannot be read"),
        ("a.h5ad", b"time,A", "cannot be read"),
        ("a.pkl", b"", "save it as CSV"),
    ],
)
def test_damaged_file(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert cause in refusal(tmp_path / name)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"values": "tpm"}, "--values must be"),
        ({"top": 0}, "--top must be"),
        ({"genes": ["Sox3", "Oct4"]}, "nearest are 'Sox2'"),
        ({"genes": "absent.txt"}, "does not exist"),
        ({"where": "line"}, "COLUMN=VALUE"),
        ({"where": "time=7"}, "no time called '7'"),
        ({"time": "tiem"}, "nearest are 'time'"),
        ({"layer": "counts"}, "--layer is for AnnData"),
        ({"cell_table": pd.DataFrame({"cell": ["c0"], "line": ["E14"]})}, "no row for the cells"),
    ],
)
def test_faulty_option(keywords, cause, counts):
    assert cause in refusal(counts, **keywords)


def test_files_that_disagree(counts, saved):
    genes = counts.drop(columns="time")
    first = saved(genes.to_csv(index=False), "0h.csv")
    other = saved(genes.rename(columns={"T": "Tbxt"}).to_csv(index=False), "8h.csv")
    assert "'T' of 0h.csv are not in every file" in refusal([first, other])
    assert wasabi.read([first, other], genes=["Sox2"]).genes == ("Sox2",)
    assert "given twice" in refusal([first, first])
    assert "no time in its name" in refusal([first, saved(first.read_text(), "sample2.csv")])


def test_duplicate_cells_in_a_snapshot(counts):
    assert "Duplicate cell names: 'c0'" in refusal(
        changed(counts, "cell", "c0"), wasabi.read_snapshot
    )


def test_size_is_refused_before_the_rows_are_parsed(saved):
    genes = [f"G{number}" for number in range(limits.MAX_GENES + 200)]
    wide = f"time,{','.join(genes)}\n" + f"0{',1' * len(genes)}\n" * 120 + "broken\n"
    assert "--top" in refusal(saved(wide))
    assert "--top" in refusal(saved("gene,a,b\n" + "".join(f"{g},1,2\n" for g in genes) + "x\n"))
    assert "1,000,000 cells" in refusal(saved("time,A\n" + "0,1\n" * limits.MAX_CELLS + "x\n"))
    with pytest.raises(wasabi.InputError, match="Cells times genes"):
        limits.check_size(100_001, 1000)


def test_a_time_course_made_by_hand_is_checked():
    times = np.array([0.0, 0, 8, 8])
    assert "negative" in refusal(wasabi.TimeCourse(-np.ones((4, 1)), ("A",), times))
    assert "shape" in refusal(wasabi.TimeCourse(np.ones((4, 2)), ("A",), times))


@pytest.mark.parametrize("error", ["#REF!", "#DIV/0!"])
def test_an_error_in_a_workbook_is_not_a_missing_value(error, counts, tmp_path):
    cycles = counts.assign(**{gene: 27.5 - np.log1p(counts[gene]) for gene in counts.columns[2:]})
    changed(cycles, "Sox2", error).to_excel(tmp_path / "ct.xlsx")
    assert error in refusal(tmp_path / "ct.xlsx", values="ct", detection_limit=28)


def test_a_huge_workbook_is_refused_from_its_dimensions(tmp_path):
    with zipfile.ZipFile(tmp_path / "cells.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", '<worksheet><dimension ref="A1:ALL90000"/>')
    assert "20,000,000 fields" in refusal(tmp_path / "cells.xlsx")


@pytest.mark.parametrize(
    ("verb", "written", "meant"),
    [
        ("read", "layers", "layer"),
        ("infer", "covariate", "covariates"),
        ("infer", "chain", "chains"),
        ("infer_snapshot", "neighbors", "neighbours"),
        ("predict", "knock_out", "knockout"),
        ("reweigh", "knock_out", "knockout"),
    ],
)
def test_a_mistyped_keyword_is_named_with_the_nearest(verb, written, meant):
    with pytest.raises(TypeError, match=rf"{verb}\(\) .* '{written}'; the nearest is '{meant}'"):
        getattr(wasabi, verb)(None, **{written: 1})
