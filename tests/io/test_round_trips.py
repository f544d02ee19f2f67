"""Random tables, time labels and edge lists read back as they were, or are refused by name.

`WASABI_EXAMPLES=20000 pytest tests/io/test_round_trips.py` fuzzes for some minutes, unseeded.
"""

import csv
import os
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import wasabi
from wasabi.io.edge_tables import read_edge_weights, read_edges
from wasabi.io.gene_lists import read_regulators
from wasabi.io.rate_tables import read_decay, read_rates
from wasabi.io.times import labels_in_names, to_hours

EXAMPLES = int(os.environ.get("WASABI_EXAMPLES", 0))
sampled = settings(
    max_examples=EXAMPLES or 60,
    derandomize=not EXAMPLES,
    deadline=None,
    database=None,
    phases=[Phase.generate],
)

SYMBOLS = [
    "Gata1",
    "NA",
    "T",
    "Nkx2-5",
    "PU.1",
    "H2-K1",
    "1110008P14Rik",
    "nan",
    "sox9a",
    "Tgf\u03b2",
]
genes = st.lists(st.sampled_from(SYMBOLS), min_size=2, max_size=6, unique=True).map(sorted)
hours = st.lists(
    st.sampled_from([0, 0.5, 1.5, 6, 12, 24, 36, 168]), min_size=2, max_size=4, unique=True
)
SPELLINGS = [
    "{h:g}h",
    "{h:g} hours",
    "t={h:g}hr",
    "{m:g}min",
    "{m:,.0f} min",
    "{s:,.0f} s",
    "day {d:g}",
    "day-{d:g}",
    "D{d:g}",
    "{d!r} days",
]


def spelled(form, time):
    return form.format(h=time, m=60 * time, s=3600 * time, d=time / 24)


@st.composite
def dialects(draw):
    """A way to save a table, as a function from it and its folder to the file."""
    separator, decimal = draw(st.sampled_from([",.", ";,", ";.", "\t.", "\t,", ",,"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]))
    ending = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    before = draw(st.sampled_from(["", "\ufeff", "Exported in May\n\n", "# plate 2\n"]))
    after = draw(st.sampled_from(["", "\n\n", 3 * separator + "\n"]))

    def save(table, folder):
        text = table.to_csv(sep=separator, decimal=decimal, quoting=quoting, lineterminator="\n")
        (folder / "table.csv").write_bytes((before + text + after).replace("\n", ending).encode())
        return folder / "table.csv"

    return save


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


@sampled
@given(genes, hours, st.sampled_from([None, *SPELLINGS]), dialects(), st.data())
def test_tables(folder, names, times, form, save, data):
    random = np.random.default_rng(data.draw(st.integers(0, 1000)))
    times = np.repeat(times, data.draw(st.integers(2, 12)))
    values = random.gamma(0.7, 900, (len(times), len(names)))
    values = values.round(digits := data.draw(st.sampled_from([0, 2, 3, 9])))
    table = pd.DataFrame(values if digits else values.astype(int), columns=names)
    table = table.assign(time=[spelled(form, time) for time in times.tolist()] if form else times)
    table = table.assign(**data.draw(st.sampled_from([{}, {"line": "E14, early"}, {"plate": 2}])))
    table = table.rename(index=data.draw(st.sampled_from(["c{}", "{:03}", "A{} 1"])).format)
    table = table.rename_axis("cell").iloc[:, random.permutation(table.shape[1])]
    try:
        course = wasabi.read(
            save(table.T if data.draw(st.booleans()) else table, folder), values="molecules"
        )
    except wasabi.InputError as error:
        assert digits == 3 and "decimal mark or a thousands separator" in str(error)
        return
    order = table.index.get_indexer(course.cells)
    assert (list(course.genes), sorted(order)) == (names, list(range(len(times))))
    np.testing.assert_array_equal(course.values, values[order])
    np.testing.assert_array_equal(course.times, times[order])


@sampled
@given(
    hours,
    st.sampled_from(SPELLINGS),
    st.sampled_from(["{}", "EB_{}", "2024-05-01 H9 {} rep1"]),
    st.sampled_from(".,_p"),
)
def test_time_labels(times, form, name, point):
    labels = [spelled(form, time).replace(".", point) for time in times]
    for read in (
        lambda: labels,
        lambda: labels_in_names([name.format(x) + ".csv" for x in labels]),
    ):
        try:
            assert to_hours(read(), "time")[0].tolist() == times
        except wasabi.InputError as error:
            assert point != "." or "," in form or "=" in form
            assert any(label.lower() in str(error).lower() for label in labels)


@sampled
@given(genes, dialects(), st.data())
def test_edge_lists(folder, names, save, data):
    pairs = st.tuples(st.sampled_from(["stimulus", *names]), st.sampled_from(names))
    edges = data.draw(st.dictionaries(pairs, st.sampled_from([1, -1]), min_size=1, max_size=8))
    column, up, down = data.draw(
        st.sampled_from(
            [
                ("sign", "+", "-"),
                ("Type", "-->", "--|"),
                ("effect", "Activation", "repression"),
                ("mor", 1, -1),
                ("coef_mean", 0.25, -1.5),
            ]
        )
    )
    ends = data.draw(
        st.sampled_from([("regulator", "target"), ("Gene1", "Gene2"), ("TF", "Target")])
    )
    rows = [(*pair, up if sign > 0 else down) for pair, sign in edges.items()]
    table = pd.DataFrame(rows, columns=[*ends, column])[data.draw(st.permutations([*ends, column]))]
    found = read_edges(save(table, folder), names)
    assert {(regulator, target): sign for regulator, target, sign in found.to_numpy()} == edges


FRAGMENTS = [
    *',,,;;\t \n\n\n""\'#-+._|',
    *(
        "0",
        "1",
        "8",
        "2.5",
        "1,440",
        "1e9",
        "1e999",
        "9" * 30,
        "\u0663",
        "\u00b2",
        "\x00",
        "inf",
        "NA",
    ),
    *("time", "cell", "gene", "Gata1", "T", "h", "min", "day", "knockout", "total", "batch"),
    *("regulator", "target", "weight", "sign", "d0", "value", "chase", "path", "Total"),
]
noise = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)
SOUND = [
    "cell,time,Gata1,T\na,0,1,2\nb,0,3,0\nc,8,0,5\nd,8,7,1\n",
    "gene;a;b;c;d\ntime;0;0;8;8\nGata1;1,5;2;0;800\nT;0;3;5;1\n",
    "knockout,total,batch,Gata1,T\nT,90,a,1,2\nT,80,b,3,0\nNT,70,a,0,5\nNT,60,b,7,1\n",
    "regulator,target,weight\nGata1,T,1\nT,Gata1,-1\n",
    ",Gata1,T\nGata1,0,1\nT,2,0\n",
    "gene,d0,time,chase,value\nT,1,0,0,8\nGata1,2,0,2,4\n",
]


@sampled
@given(
    st.sampled_from(SOUND),
    st.lists(st.tuples(st.integers(0, 80), st.integers(0, 9), noise), max_size=3),
)
def test_damaged_text_is_read_or_refused(folder, text, changes):
    for at, lost, added in changes:
        text = text[:at] + added + text[at + lost :]
    (path := folder / "damaged.csv").write_bytes(text.encode())
    for reader in (wasabi.read, wasabi.read_snapshot, lambda path: wasabi.read(path, top=1)):
        with suppress(wasabi.InputError):
            assert np.isfinite(reader(path).values).all()
    for reader in (read_edges, read_edge_weights, read_rates, read_decay, read_regulators):
        with suppress(wasabi.InputError):
            reader(path, ["Gata1", "T"])


@sampled
@given(st.lists(noise, min_size=1, max_size=3), noise)
def test_damaged_times_are_read_or_refused(labels, column):
    for read in (lambda: labels, lambda: labels_in_names(labels)):
        with suppress(wasabi.InputError):
            assert np.isfinite(to_hours(read(), column)[0]).all()
