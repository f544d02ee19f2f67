import json

import pytest

from wasabi import InputError
from wasabi.model.condition import BEFORE, Change, Condition


def test_a_condition_survives_json():
    condition = Condition(
        knockdown={"A": 0.0},
        overexpress={"B": 3.0},
        removed=(("A", "C"),),
        changes=(Change("theta", ("B", "C"), 1.0, False), Change("d0", "C", 2.0, True)),
        stimulus={0.0: 1.0, 24.0: 0.0},
        start=BEFORE,
    )
    text = json.dumps(condition.to_json(), allow_nan=False)
    assert Condition.from_json(json.loads(text)) == condition != Condition()
    assert Condition.from_json({}) == Condition()


def test_conditions_add_up():
    arm = Condition(knockdown={"A": 0.0, "B": 0.2}, stimulus={}, start=BEFORE)
    rescued = arm + Condition(overexpress={"A": 2.0}, start=BEFORE)
    assert rescued == Condition({"B": 0.2}, {"A": 2.0}, stimulus={}, start=BEFORE)
    assert arm + Condition() == arm == Condition() + arm
    with pytest.raises(InputError, match="--start"):
        arm + Condition(knockdown={"C": 0.0})
