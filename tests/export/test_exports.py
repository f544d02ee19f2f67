import sys
from itertools import groupby
from xml.etree import ElementTree

import anndata
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import wasabi
from wasabi import export
from wasabi.cli import main
from wasabi.io.edge_tables import read_edges


def signed(edges):
    return {(edge.regulator, edge.target, edge.sign) for edge in edges.itertuples()}


def test_graphml_holds_the_likely_edges(result, tmp_path):
    export.graphml(result, tmp_path / "net.graphml", cutoff=0.3)
    graph, wanted = nx.read_graphml(tmp_path / "net.graphml"), result.edges.query("score > 0.3")
    assert len(wanted) and set(graph.edges(data="sign")) == signed(wanted)
    assert sorted(score for *_, score in graph.edges(data="score")) == sorted(wanted["score"])
    assert dict(graph.nodes(data="name")) == {gene: gene for gene in result.best}


def test_graphml_of_a_candidate_keeps_its_rates(result, tmp_path):
    export.graphml(result, tmp_path / "net.graphml", candidate=2)
    graph, candidate = nx.read_graphml(tmp_path / "net.graphml"), result.candidates[1]
    assert set(graph.edges) == set(candidate.edges)
    for gene, node in candidate.nodes.items():
        numbers = {name: value for name, value in node.items() if isinstance(value, float)}
        assert numbers.items() <= graph.nodes[gene].items()
    assert not nx.get_node_attributes(candidate, "name")


def test_sif_reads_back_and_keeps_lone_genes(result, tmp_path):
    export.sif(result, tmp_path / "net.sif")
    read = read_edges(tmp_path / "net.sif").replace({"sign": {1: "+", -1: "-"}})
    assert signed(read) == signed(result.edges.query("score > 0.5"))
    assert "steady" in (tmp_path / "net.sif").read_text("utf-8").splitlines()


def test_beeline_has_every_pair_of_genes_and_no_formula(result, tmp_path):
    export.beeline(result, tmp_path / "rankedEdges.csv")
    table = pd.read_csv(tmp_path / "rankedEdges.csv", sep="\t")
    pairs = result.edges[result.edges["regulator"].isin(result.data.genes)]
    assert list(table) == ["Gene1", "Gene2", "EdgeWeight"]
    assert "stimulus" not in set(table["Gene1"])
    assert table["Gene2"].tolist() == pairs["target"].replace("=1+1", "'=1+1").tolist()
    np.testing.assert_allclose(table["EdgeWeight"], pairs["score"], atol=1e-12)


def test_graphml_gives_the_networks_attributes_before_its_nodes(result, tmp_path):
    export.graphml(result, tmp_path / "net.graphml", candidate=1)
    graph = ElementTree.parse(tmp_path / "net.graphml").find("{*}graph")
    tags = [element.tag.rpartition("}")[2] for element in graph]
    assert [tag for tag, _ in groupby(tags)] == ["data", "node", "edge"]
    assert nx.read_graphml(tmp_path / "net.graphml").graph["weight"] == result.best.graph["weight"]


def test_cells_of_a_time_course_are_those_of_simulate(course, tmp_path):
    export.h5ad(course, tmp_path / "cells.h5ad", cells=30, seed=2)
    adata = anndata.read_h5ad(tmp_path / "cells.h5ad")
    expected = wasabi.simulate(course.best, course.data.sampling_times, 30, seed=2)
    assert tuple(adata.var_names) == expected.genes
    np.testing.assert_array_equal(adata.X, expected.values)
    np.testing.assert_array_equal(adata.obs["time"], expected.times)


def test_cells_of_a_snapshot_scatter_around_their_branch(snapshot, tmp_path):
    export.h5ad(snapshot, tmp_path / "cells.h5ad", times=[5, 20], cells=2000)
    adata, best = anndata.read_h5ad(tmp_path / "cells.h5ad"), snapshot.best
    paths = wasabi.snapshot.simulate(best, [5, 20])
    residuals = adata.X - paths.loc[list(zip(adata.obs["branch"], adata.obs["time"], strict=True))]
    noise = [best.nodes[gene]["noise"] for gene in adata.var_names]
    np.testing.assert_allclose(np.sqrt((residuals**2).mean()), noise, rtol=0.05)
    shares = adata.obs["branch"].value_counts(normalize=True)[best.graph["branches"]]
    np.testing.assert_allclose(shares, best.graph["branch_weights"], atol=0.03)


def biased_toggle():
    network = wasabi.snapshot.examples.toggle_switches()
    network.graph.update(branches=["left", "right"], branch_weights=[0.5, 0.5])
    for gene, node in network.nodes.items():
        node["bias"] = [1.05, 0.95] if gene in "ACE" else [1.0, 1.0]
    return network


def mixed_gate():
    """Z = (X AND NOT Y) OR Z, under names that clash with each other and with SBML's words."""
    names = {"X": "time", "Y": "a-b", "Z": "a_b"}
    network = nx.relabel_nodes(wasabi.snapshot.examples.feed_forward_loop("AND"), names)
    network.add_edge("a_b", "a_b", sign="+", kappa=900.0, h=1.5)
    network.nodes["a-b"]["terms"] = [["time"]]
    network.nodes["a_b"]["terms"] = [["time", "a-b"], ["a_b"]]
    for name in ("cell", "1", "alpha_a_b", "Exp", "NaN"):
        network.add_node(name, **network.nodes["time"])
    return network


def roadrunner_error(network, path, branch):
    """The largest gap from our own trajectories, as a share of each gene's highest level."""
    libsbml, roadrunner = pytest.importorskip("libsbml"), pytest.importorskip("roadrunner")
    document = libsbml.readSBMLFromString(path.read_text("utf-8"))
    document.checkConsistency()
    assert document.getNumErrors(libsbml.LIBSBML_SEV_ERROR) == 0, document.getErrorLog().toString()
    ids = {each.getName(): each.getId() for each in document.getModel().getListOfSpecies()}
    runner = roadrunner.RoadRunner(path.read_text("utf-8"))
    runner.integrator.relative_tolerance = 1e-9
    theirs = runner.simulate(0, network.graph["duration"], 61, ["time", *map(ids.get, network)])
    ours = wasabi.snapshot.simulate(network, np.array(theirs)[:, 0]).loc[branch]
    return float((abs(ours - np.array(theirs)[:, 1:]).max() / ours.max()).max())


@pytest.mark.parametrize(
    "make", [wasabi.snapshot.examples.feed_forward_loop, biased_toggle, mixed_gate, None]
)
def test_sbml_in_roadrunner_follows_our_trajectories(make, snapshot, tmp_path):
    pytest.importorskip("libsbml")
    network = make() if make else snapshot.best
    for branch in network.graph["branches"][-2:]:
        export.sbml(network, tmp_path / "model.xml", branch=branch, overwrite=True)
        assert roadrunner_error(network, tmp_path / "model.xml", branch) < 1e-3


def test_roadrunner_would_notice_the_wrong_branch(tmp_path):
    pytest.importorskip("libsbml")
    export.sbml(biased_toggle(), tmp_path / "model.xml")
    assert roadrunner_error(biased_toggle(), tmp_path / "model.xml", "right") > 0.5


def test_sbml_without_the_library_says_what_to_install(snapshot, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "libsbml", None)
    with pytest.raises(wasabi.InputError, match="pip install python-libsbml"):
        export.sbml(snapshot, tmp_path / "model.xml")


@pytest.fixture
def command(course, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    course.save("run")
    return lambda *flags: main(["export", "run", "--out", *flags])


def test_the_command_takes_times_as_predict_does(command):
    assert command("a.h5ad", "--times", "0,4", "8", "--cells", "1") == 0
    assert anndata.read_h5ad("a.h5ad").obs["time"].tolist() == [0, 4, 8]


@pytest.mark.parametrize("name", ["a.graphml", "a.SIF", "rankedEdges.csv", "a.h5ad"])
def test_the_command_replaces_a_file_only_if_asked(command, name, tmp_path):
    assert command(name) == 0
    (tmp_path / name).write_bytes(b"mine")
    assert command(name) == 2 and (tmp_path / name).read_bytes() == b"mine"
    assert command(name, "--overwrite") == 0 and (tmp_path / name).stat().st_size > 50


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["a.png"], "--format"),
        (["a.xml"], "stochastic"),
        (["a.sif", "--cells", "5"], "--cells does not apply"),
        (["a.sif", "--cutoff", "90"], "from 0 to 1"),
        (["a.sif", "--candidate", "0"], "from 1 to"),
        (["a.h5ad", "--cells", "0"], "at least 1"),
        (["a.h5ad", "--seed", "-1"], "seed"),
        (["absent/a.sif"], "no folder absent"),
        (["run", "--format", "sif"], "is a folder"),
        (["run/edges.csv", "--overwrite"], "part of a saved result"),
    ],
)
def test_mistakes_get_one_line_and_no_file(command, flags, cause, tmp_path, capsys):
    assert command(*flags) == 2
    errors = capsys.readouterr().err
    assert cause in errors and errors.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["run"] and wasabi.load("run")
