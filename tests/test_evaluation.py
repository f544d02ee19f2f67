import networkx as nx
import numpy as np
import pandas as pd
import pytest

import wasabi
from wasabi.evaluation import quality

TRUTH = [("stimulus", "A", "+"), ("A", "B", "-"), ("B", "B", "+")]


def scored(*rows):
    return pd.DataFrame(rows, columns=["regulator", "target", "sign", "score"])


def test_a_constant_score_gives_the_share_of_true_pairs():
    found = wasabi.evaluate(scored(("B", "A", "+", 0.0), ("C", "C", "+", 1.0)), TRUTH)
    assert found.average_precision == found.chance == pytest.approx(2 / 9)
    assert np.isnan(found.precision)


def test_signs_count_for_precision_and_recall_only():
    edges = scored(("stimulus", "A", "+", 0.9), ("A", "B", "+", 0.8), ("B", "A", "+", 0.5))
    assert wasabi.evaluate(edges, TRUTH) == (1.0, 0.5, 0.5, 0.5)


def test_a_table_of_tested_pairs_restricts_the_score():
    tested = pd.DataFrame({"regulator": "A", "target": ["B", "C"], "bound": [1, 0]})
    edges = scored(("B", "C", "+", 0.9), ("A", "B", "+", 0.8), ("A", "C", "+", 0.1))
    assert wasabi.evaluate(edges, tested) == (1.0, 0.5, 1.0, 1.0)


def test_a_saved_table_scores_as_it_does_in_memory(tmp_path):
    edges = scored(("B", "A", "+", 0.9), ("A", "B", "-", 0.8), ("stimulus", "A", "+", 0.1))
    edges.to_csv(tmp_path / "edges.csv", index=False)
    assert wasabi.evaluate(tmp_path / "edges.csv", TRUTH) == wasabi.evaluate(edges, TRUTH)


def test_a_truth_without_edges_to_weigh_is_refused():
    with pytest.raises(wasabi.InputError, match="no edge"):
        wasabi.evaluate(scored(("A", "B", "+", 1.0)), [("A", "A")])


def test_quality_is_the_share_of_true_edges_with_their_sign():
    candidate = nx.DiGraph([("stimulus", "A", {"sign": "+"}), ("A", "B", {"sign": "+"})])
    assert quality(candidate, TRUTH) == pytest.approx(1 / 3)
    assert quality(wasabi.examples.cascade(), wasabi.examples.cascade()) == 1
