import json

import networkx as nx
import pytest

import wasabi
from wasabi import examples
from wasabi.model.clock import longest_step
from wasabi.model.network import genes_of


def means(network, cells=300):
    return wasabi.simulate(network, examples.PAPER_TIMES, cells).to_frame().groupby("time").mean()


def test_the_stimulus_reaches_the_end_of_the_cascade():
    trace = means(examples.cascade())
    fold = trace.loc[100] / trace.loc[0]
    assert (fold[["A", "C", "E", "F"]] > 3).all()
    assert (fold[["B", "D"]] < 1 / 3).all()


def test_the_loops_do_what_they_are_named_for():
    plain = means(examples.cascade()).loc[100]
    assert means(examples.self_activation()).loc[100, "C"] > 2 * plain["C"]
    pulse = means(examples.negative_feedback())["A"]
    assert pulse[24] > 2 * max(pulse[0], pulse[100])


@pytest.mark.parametrize("genes", [1, 2, 3, 60])
def test_a_tree_is_shallow_and_valid_at_the_papers_step(genes):
    tree = examples.tree(genes)
    assert len(genes_of(tree)) == genes
    assert nx.is_arborescence(tree)
    assert nx.dag_longest_path_length(tree) <= 4
    assert min(longest_step(tree.nodes[gene]) for gene in genes_of(tree)) >= tree.graph["dt"] == 0.5
    trace = means(tree)
    assert (trace.max() > 2 * trace.min()).mean() > 0.85


def test_a_tree_depends_on_its_seed_alone():
    first, again, other = (
        json.dumps(nx.to_dict_of_dicts(examples.tree(12, seed))) for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_tree_needs_a_gene():
    with pytest.raises(wasabi.InputError):
        examples.tree(0)
