import csv
import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from toys import load, toy_result

import wasabi
from wasabi.results.csvfiles import write_csv

ORDINARY = ["NA", "1", "007", 'a,"b"', "Nkx2-5", "5'UTR", "TGF-β", "two\nlines", "None", "$"]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "'=1+1"]
GENES = ORDINARY + FORMULAS


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.fixture
def result():
    rng = np.random.default_rng(0)
    signs = rng.choice(["+", "-"], len(GENES)).tolist()
    edges = {"regulator": GENES, "target": GENES[::-1], "sign": signs}
    rates = {
        "d0": rng.random(len(GENES)).astype(np.float32),
        "role": pd.Categorical(["early", None, *["late"] * (len(GENES) - 2)], ordered=True),
        "source": ["", None, np.nan, *GENES[3:]],
        "wave": pd.array([None, *range(len(GENES) - 1)], dtype="Int64"),
        "name": pd.array([None, *GENES[1:]], dtype="string"),
        "fitted": True,
    }
    first = nx.DiGraph(stimulus=((0.0, 1.0),), distance=np.float64(0.1))
    first.add_nodes_from(GENES, d0=0.2, curve=np.arange(3.0), limit=float("inf"))
    first.add_edges_from([("007", "NA"), ("1", "NA"), ("=1+1", "1")], theta=-1 / 3)
    second = first.copy()
    second.edges["=1+1", "1"]["theta"] = 2.0
    second.nodes["NA"]["curve"] = np.ones(3)
    second.remove_node("007")
    return toy_result(
        edges=pd.DataFrame(edges).assign(score=rng.random(len(GENES))),
        rates=pd.DataFrame(rates, index=pd.Index(GENES, name="gene")),
        candidates=[first, second, first],
        notes=["<script>", "é"],
        provenance={"seed": 3},
    )


def described(graph):
    return repr([graph.graph, graph.nodes(data=True), graph.in_edges(data=True)])


def test_a_result_loads_back_whole(result, tmp_path):
    result.save(tmp_path)
    loaded = load(tmp_path)
    pd.testing.assert_frame_equal(loaded.edges, result.edges, check_exact=True)
    pd.testing.assert_frame_equal(loaded.rates, result.rates, check_exact=True)
    assert list(map(described, loaded.candidates)) == list(map(described, result.candidates))
    assert (loaded.notes, loaded.provenance) == (result.notes, result.provenance)
    loaded.candidates[0].nodes["1"]["d0"] = 9
    assert loaded.candidates[2].nodes["1"]["d0"] == 0.2


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"regulator": pd.Series(dtype=object), "score": pd.Series(dtype=float)}),
        pd.DataFrame(index=["A", "B"]),
        pd.DataFrame(np.eye(2), index=[5, 3], columns=[0.0, 24.0]),
        pd.DataFrame({"g": ["A", "A"], "t": [0, 1], "x": [(1, 2), ()]}).set_index(["g", "t"]),
    ],
)
def test_odd_tables_load_back(table, tmp_path):
    toy_result(rates=table).save(tmp_path)
    pd.testing.assert_frame_equal(load(tmp_path).rates, table)


def test_data_and_series_load_back(tmp_path):
    course = wasabi.TimeCourse(np.eye(2), ("1", "NA"), np.array([0.0, 2.0]))
    snapshot = wasabi.Snapshot(np.eye(2), ("1", "NA"), ("a", "b"))
    series = pd.Series([0.5, np.nan], index=["a", "b"], name="pseudotime")
    toy_result(extra=[course, snapshot, series]).save(tmp_path)
    *data, loaded = load(tmp_path).extra
    assert [each.digest() for each in data] == [course.digest(), snapshot.digest()]
    pd.testing.assert_series_equal(loaded, series)


def test_formulas_stay_text_and_nothing_else_is_touched(result, tmp_path):
    result.save(tmp_path)
    expected = ORDINARY + [f"'{name}" for name in FORMULAS]
    header, *edges = rows(tmp_path / "edges.csv")
    assert header == ["regulator", "target", "sign", "score"]
    assert [row[0] for row in edges] == expected
    assert {row[2] for row in edges} == {"+", "-"}
    assert [float(row[3]) for row in edges] == result.edges["score"].tolist()
    assert [row[0] for row in rows(tmp_path / "rates.csv")] == ["gene", *expected]
    assert result.edges["regulator"].tolist() == GENES


def test_headers_and_categories_stay_text_too(tmp_path):
    table = pd.DataFrame({"=A1": [-1.5], "kind": pd.Categorical(["@x"])})
    write_csv(table, tmp_path / "table.csv")
    assert rows(tmp_path / "table.csv") == [["'=A1", "kind"], ["-1.5", "'@x"]]
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


def test_saving_replaces_a_result_only_when_told(result, tmp_path):
    result.save(tmp_path)
    with pytest.raises(wasabi.InputError, match="already holds a result"):
        toy_result().save(tmp_path)
    assert load(tmp_path).notes == result.notes
    toy_result().save(tmp_path, overwrite=True)
    assert load(tmp_path).notes == []
    assert not (tmp_path / "rates.csv").exists()


def test_candidates_share_their_storage(tmp_path):
    rng = np.random.default_rng(0)
    tree = nx.gn_graph(200, seed=0).reverse()
    for attributes in tree.nodes.values():
        attributes.update(zip("abcdef", rng.random(6).tolist(), strict=True))
    sizes = []
    for count in (1, 100):
        toy_result(candidates=[tree.copy() for _ in range(count)]).save(tmp_path / str(count))
        sizes.append((tmp_path / str(count) / "result.json.gz").stat().st_size)
    assert sizes[1] < 2 * sizes[0]


@pytest.mark.parametrize("name", ["edges.csv", "arrays.npz", "result.json.gz", "manifest.json"])
def test_damage_is_reported_and_can_be_overwritten(name, result, tmp_path):
    result.save(tmp_path)
    path = tmp_path / name
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(wasabi.InputError, match=f"damaged: {name}"):
        wasabi.load(tmp_path)
    result.save(tmp_path, overwrite=True)
    assert load(tmp_path).notes == result.notes
    path.unlink()
    with pytest.raises(wasabi.InputError, match=name):
        wasabi.load(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 3}, "newer format 3"), ({"provenance": {}}, "damaged"), ({}, "'toy' result")],
)
def test_newer_and_edited_manifests_are_explained(change, message, result, tmp_path):
    result.save(tmp_path)
    path = tmp_path / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(wasabi.InputError, match=message):
        wasabi.load(tmp_path)


def test_loading_creates_nothing(tmp_path):
    with pytest.raises(wasabi.InputError, match="no folder"):
        wasabi.load(tmp_path / "absent")
    assert not list(tmp_path.iterdir())


def test_names_stay_text_in_a_notebook(result):
    result.edges.loc[0, "regulator"] = "<script>"
    assert "<script>" not in result._repr_html_()
    assert result._repr_html_().count("&lt;script&gt;") == 2
