import pytest

from wasabi import InputError
from wasabi.snapshot.fit.priors import Tie
from wasabi.snapshot.logic import logics_of
from wasabi.snapshot.statements import read_logic, read_priors, read_ties

GENES = ("ANDR", "NOTCH 1", "PU.1", "Z")


def test_every_logic_reads_back_from_its_words():
    logics = [logic for size in range(4) for logic in logics_of(range(size))]
    assert len({logic.describe(GENES) for logic in logics}) == 1 + 2 + 8 + 64
    assert [read_logic(logic.describe(GENES), GENES) for logic in logics] == logics


@pytest.mark.parametrize(
    ("text", "without_c"),
    [
        ("A AND B AND C", "A AND B"),
        ("A AND (B OR C)", "A AND B"),
        ("(A AND C) OR NOT B", "A OR NOT B"),
        ("C AND (A OR B)", "A OR B"),
        ("A OR C", "A"),
        ("NOT C", "constitutive"),
    ],
)
def test_an_input_can_be_taken_out(text, without_c):
    assert read_logic(text, "ABC").without(2).describe("ABC") == without_c


@pytest.mark.parametrize(
    "text", ["", "A AND", "(A OR B", "A AND NOT A", "NOT (A OR B)", "A OR B OR C OR D"]
)
def test_unreadable_logic_is_refused(text):
    with pytest.raises(InputError, match="is not like"):
        read_logic(text, "ABCD")


def test_ties_and_priors_as_typed():
    assert read_ties(["lambda:all", "h: pu.1, Z"], GENES) == (
        Tie((0, 1, 2, 3), ("lambda",)),
        Tie((2, 3), ("h",)),
    )
    assert read_priors(["lambda=0.25", "kappa:PU.1->Z=400,0.2"], GENES) == {
        ("lambda", -1, -1): (0.25, 0.1),
        ("kappa", 3, 2): (400, 0.2),
    }
