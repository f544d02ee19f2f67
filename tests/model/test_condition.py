import json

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
