import pytest

from wasabi import InputError
from wasabi.model.edge_prior import read_prior

GENES = ("A", "B", "C")


def test_lists_limit_edges_and_signs():
    prior = read_prior(
        GENES,
        regulators=["A", "B", "Elsewhere"],
        required=[("A", "B", "-")],
        forbidden=[("A", "C"), ("B", "C", "+")],
    )
    assert prior.signs("stimulus", "C") == prior.signs("B", "A") == (1, -1)
    assert prior.signs("A", "B") == prior.signs("B", "C") == (-1,)
    assert prior.signs("A", "C") == prior.signs("C", "A") == ()
    assert (prior.required_of("B"), prior.required_of("C")) == (["A"], [])


def test_a_network_allows_only_its_edges():
    prior = read_prior(GENES, network=[("A", "B")])
    assert (prior.signs("A", "B"), prior.signs("stimulus", "A")) == ((1, -1), ())


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"required": [("A", "B")], "forbidden": [("A", "B")]}, "both required and forbidden"),
        ({"network": [("A", "B", "+")], "forbidden": [("A", "B", "+")]}, "both required"),
        ({"required": [("A", "B")], "regulators": ["C"]}, "add A"),
        ({"network": [("A", "B")], "required": [("A", "C")]}, "--required"),
        ({"required": [("A", "B"), ("A", "Z")]}, "Z"),
        ({"required": [("A", "stimulus")]}, "stimulus"),
    ],
)
def test_contradictions_are_refused(lists, message):
    with pytest.raises(InputError, match=message):
        read_prior(GENES, **lists)
