import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from wasabi import InputError
from wasabi.data.names import match_name
from wasabi.io.edge_tables import read_edge_weights, read_edges
from wasabi.io.gene_lists import read_gene_list, read_regulators
from wasabi.io.rate_tables import read_decay, read_proteins, read_rates
from wasabi.io.sheets import read_pseudotime

GENES = ["Gata1", "NA", "Sox2"]
LN2 = math.log(2)


@pytest.mark.parametrize(
    "source",
    [
        f"gene,d0,d1\nGATA1,{LN2 / 2},\nNA,{LN2},{LN2 / 48}\nOther,1,1\n",
        "Half-lives\n\nSymbol;mRNA half-life (min);Protein half-life [d]\nNA;60;2\ngata1;120;n/a\n",
        {"NA": {"d0": LN2, "d1": LN2 / 48}, "Gata1": {"d0": LN2 / 2}},
        {"d0": {"NA": LN2, "Gata1": LN2 / 2}, "d1": {"NA": LN2 / 48}},
        pd.DataFrame({"half_life": [2, 1], "protein_half_life": [None, 48]}, index=GENES[:2]),
    ],
)
def test_rates(source, saved):
    rates = read_rates(saved(source) if isinstance(source, str) else source, GENES)
    assert (list(rates.index), list(rates)) == (["Gata1", "NA"], ["d0", "d1"])
    np.testing.assert_allclose(rates, [[LN2 / 2, np.nan], [LN2, LN2 / 48]])


def test_names_are_matched_only_where_unambiguous(saved):
    rates = read_rates(saved("gene,d0\nGATA1,1\nsox2,2\n"), ["Gata1", "gata1", "Sox2"])
    assert list(rates.index) == ["Sox2"]
    assert "left out 'GATA1'" in rates.attrs["notes"][1]
    with pytest.raises(InputError, match="could be any of 'Gata1', 'gata1'"):
        match_name("GATA1", ["Gata1", "gata1"])


@pytest.mark.parametrize(
    "text",
    [
        "gene,time,chase,value\nNA,1d,0,8\nNA,1d,30min,4\nsox2,1d,0,6\nsox2,1d,30min,5\nNA,0,0,\n",
        "time,chase (min),Sox2,NA,replicate\n24,30,5,4,1\n24,0,6,8,1\n",
        "gene,time,0h,30min\nNA,24,8,4\nSox2,24,6,5\n",
    ],
)
def test_decay(text, saved):
    rows = read_decay(saved(text), GENES).to_numpy().tolist()
    assert rows == [["NA", 24, 0, 8], ["NA", 24, 0.5, 4], ["Sox2", 24, 0, 6], ["Sox2", 24, 0.5, 5]]


def test_decay_with_one_clock(saved):
    decay = read_decay(saved("gene,time,value\nNA,0,8\nNA,2,4\n"), GENES)
    assert decay.to_numpy().tolist() == [["NA", 0, 0, 8], ["NA", 0, 2, 4]]


@pytest.mark.parametrize(
    "text",
    [
        "gene,time,value\nNA,8,2.5\nNA,0,0\n",
        "protein,time,intensity\nNA,8,2.5\nNA,0,0\n",
        "Time;NA\n0h;0\n8h;2,5\n",
        ",0,8\nNA,0,2.5\n",
    ],
)
def test_proteins(text, saved):
    assert read_proteins(saved(text), GENES).to_numpy().tolist() == [["NA", 0, 0], ["NA", 8, 2.5]]


@pytest.mark.parametrize(
    "source",
    [
        ("a.csv", "regulator,target,sign\nstimulus,NA,+\nNA,Sox2,-\nOther,NA,+\n"),
        ("a.csv", "Gene1\tGene2\tType\nStimulus\tNA\t1\nNA\tSOX2\t-1\nNA\tSOX2\t-1\n"),
        ("a.csv", "regulator,target,sign,score\nstimulus,NA,+,.9\nNA,Sox2,-,.6\nSox2,NA,+,.4\n"),
        ("a.csv", "stimulus,NA,activation\nNA,Sox2,repression\n"),
        ("a.sif", "stimulus activates NA\nNA inhibits Sox2\nGata1\n"),
        [("stimulus", "NA", "+"), ("NA", "Sox2", -1)],
        nx.DiGraph([("stimulus", "NA", {"theta": 2.0}), ("NA", "Sox2", {"sign": "-"})]),
    ],
)
def test_edges(source, saved):
    edges = read_edges(saved(*source[::-1]) if isinstance(source, tuple) else source, GENES)
    assert edges.to_numpy().tolist() == [["NA", "Sox2", -1], ["stimulus", "NA", 1]]


def test_edges_that_were_tested(saved):
    edges = read_edges(saved("regulator,target,bound\nA,B,1\nA,C,0\n"))
    assert edges.to_numpy().tolist() == [["A", "B", 0]]
    assert edges.attrs["tested"] == [("A", "B"), ("A", "C")]


def test_names_guarded_against_spreadsheets(saved):
    edges = read_edges(saved("regulator,target,sign\n'=1+1,B,-\n"))
    assert edges.to_numpy().tolist() == [["=1+1", "B", -1]]


def test_no_edges_and_misspelled_edges():
    assert read_edges([], GENES).empty
    with pytest.raises(InputError, match="nearly 'Sox2'"):
        read_edges([("NA", "Gata1"), ("NA", "Sox")], GENES, strict=True)


@pytest.mark.parametrize(
    "text",
    [
        "NA\nsox2\n",
        "gene\nSox2\n\nNA\nNA\n",
        "Sox2, NA",
        "rank,Symbol\n1,Sox2\n2,NA\n",
        "# my chosen genes\nSox2\nNA\n",
        ",0\n0,Sox2\n1,NA\n",
    ],
)
def test_gene_list(text, saved):
    assert read_gene_list(saved(text, "genes.txt"), GENES) == ["NA", "Sox2"]


def test_a_catalogue_may_name_other_genes():
    assert read_gene_list(["SOX2", "TP53"], GENES, strict=False) == ["Sox2"]


def test_pseudotime(saved):
    branches = read_pseudotime(saved("PseudoTime1,PseudoTime2\nb,NA,2\na,1,NA\nc,3,3\n"), "ab")
    np.testing.assert_array_equal(branches, [[1, np.nan], [np.nan, 2]])
    for source in [saved("Time\nb,2\na,1\n"), pd.Series({"b": 2, "a": 1}), np.array([1, 2])]:
        np.testing.assert_array_equal(read_pseudotime(source, ["a", "b"]), [[1], [2]])


@pytest.mark.parametrize(
    ("reader", "text", "cause"),
    [
        (read_rates, "gene,d0\nNA,0\n", "no positive d0 for 'NA'"),
        (read_rates, "gene,d0\nNA,1\nna,2\nNA,3\n", "different rows for 'NA'"),
        (read_rates, "gene,d0\nNA,fast\nSox2,1\n", "'fast' in row 1"),
        (read_rates, "gene,speed\nNA,1\n", "none of the columns"),
        (read_rates, "gene,d0\nENSG1,1\n", "use the same names"),
        (read_proteins, "gene,time,value\nNA,0,-1\n", "linear scale"),
        (read_proteins, "gene,time\nNA,0\n", "it needs gene, time, and value"),
        (read_decay, "gene,chase,value\nNA,ctrl,1\n", "'ctrl'"),
        (read_edges, "regulator,target,sign\nNA,Sox2,maybe\n", "the sign 'maybe'"),
        (read_edges, "regulator,target\nNA,stimulus\n", "into the stimulus"),
        (read_gene_list, "Sox2\nGata2\nOct4\n", "nearest are 'Gata1'.*'Oct4'"),
        (read_pseudotime, "cell,pseudotime\nNA,1\n", "no row for the cells 'Gata1'"),
    ],
)
def test_refusal(reader, text, cause, saved):
    with pytest.raises(InputError, match=cause):
        reader(saved(text), GENES)


@pytest.mark.parametrize(
    ("written", "sign"),
    [
        *((word, 1) for word in ("-->", "->", "\u2192", "=>", "Up-regulates", "activation", "+")),
        *((word, -1) for word in ("--|", "-|", "\u22a3", "inactivates", "\u2212", "Repressor")),
        *((word, 0) for word in ("+/-", "unknown", "binds", "")),
    ],
)
def test_signs(written, sign):
    assert read_edges([("NA", "Sox2", written)], GENES)["sign"].item() == sign


@pytest.mark.parametrize("written", ["<--", "--", "upstream", "-o", "not activating"])
def test_an_unknown_sign_is_refused(written):
    with pytest.raises(InputError, match="write \\+, - or nothing"):
        read_edges([("NA", "Sox2", written)], GENES)


@pytest.mark.parametrize("column", ["weight", "EdgeWeight", "coef_mean", "importance"])
def test_weights_give_signs_and_absent_genes_are_counted(column, saved):
    text = f"source,target,{column}\nNA,Sox2,1\nSox2,Gata1,-2\nGata1,NA,0\nKlf4,NA,1\n"
    edges = read_edges(saved(text), GENES, strict=True)
    assert edges.to_numpy().tolist() == [["NA", "Sox2", 1], ["Sox2", "Gata1", -1]]
    assert "(1 of 4 rows)" in edges.attrs["notes"][0]


def test_a_ranking_is_not_a_network(saved):
    ranked = saved("Gene1\tGene2\tEdgeWeight\nNA\tSox2\t0.9\nSox2\tNA\t0.1\n")
    assert read_edges(ranked, GENES).to_numpy().tolist() == [["NA", "Sox2", 0]]
    pairs = pd.DataFrame(
        list(nx.complete_graph("ABCD", nx.DiGraph).edges), columns=["TF", "target"]
    )
    with pytest.raises(InputError, match="--edge-prior"):
        read_edges(pairs.assign(importance=range(1, 13)))


@pytest.mark.parametrize(
    ("text", "signs"),
    [
        (
            "source,target,weight,pmid\nNA,SOX2,8,1\nNA,GATA1,-2,5\nNA,SOX2,3,9\nMYC,NA,1,2\n",
            (-1, 1),
        ),
        ("regulator,target,score,sign\nNA,Sox2,8,+\nNA,Gata1,2,-\nSox2,NA,0,+\n", (-1, 1)),
        ("TF,gene2,peak_height\nNA,Sox2,8\nNA,Gata1,2\n", (0, 0)),
        ("TF,target,pvalue\nNA,Sox2,1e-8\nNA,Gata1,0.01\n", (0, 0)),
        ("NA,Sox2,8\nNA,Gata1,2\n", (0, 0)),
        (",Gata1,NA,Sox2\nGata1,0,0,0\nNA,-2,0,8\nSox2,0,0,0\n", (-1, 1)),
        (",NA,Myc\nGata1,2,0\nNA,0,1\nSox2,8,0\n", (0, 0)),
        ("target,NA,Sox2\nGata1,2,0\nSox2,8,0\n", (0, 0)),
    ],
)
def test_edge_weights(text, signs, saved):
    rows = read_edge_weights(saved(text), GENES).to_numpy().tolist()
    assert rows == [["NA", "Gata1", 2, signs[0]], ["NA", "Sox2", 8, signs[1]]]


@pytest.mark.parametrize(
    "text", ["Gata1, NA,\nSox2", "Gata1 NA\nSox2\n", "Gata1;\nNA;Sox2 # all\n"]
)
def test_a_gene_list_that_wraps(text, saved):
    assert read_gene_list(saved(text, "genes.txt"), GENES) == GENES


def test_regulators_that_are_not_genes():
    for slip in ("Gata-1", "Gtaa1", "Gatta1", "Gatal", "GATA 1"):
        with pytest.raises(InputError, match="nearly 'Gata1'"):
            read_regulators(["Sox2", slip], GENES)
    found, notes = read_regulators(["Sox2", "Gata2"], GENES)
    assert (found, "'Gata2'" in notes[0]) == (["Sox2"], True)
    catalogue = ["SOX2", "Gata-1", *(f"ZNF{number}" for number in range(200))]
    assert read_regulators(catalogue, GENES)[0] == ["Sox2"]
