import pytest

import wasabi
from wasabi.snapshot import emulate, examples, order_cells, tables
from wasabi.snapshot.fit import sampling


@pytest.fixture(scope="session")
def loop():
    return examples.sample(examples.feed_forward_loop("OR"), 300, seed=1)


@pytest.fixture(scope="session")
def toggle():
    return examples.sample(examples.toggle_switches(), 400, seed=1)


@pytest.fixture(scope="session")
def loop_series(loop):
    return emulate(loop[0].values, order_cells(loop[0], "cell0"))


@pytest.fixture(scope="session")
def toggle_ordering(toggle):
    return order_cells(toggle[0], "cell0")


@pytest.fixture(scope="session")
def loop_result(loop):
    return wasabi.infer_snapshot(loop[0], root="cell0", duration=30, jobs=1)


@pytest.fixture
def infer(monkeypatch):
    """`infer_snapshot` with the least sampling, for tests that are about something else."""
    monkeypatch.setattr("wasabi.snapshot.scoring.bagging.RESAMPLES", 4)
    monkeypatch.setattr(sampling, "LEAPS", (1, 1))
    monkeypatch.setattr(tables, "EVIDENCE_SECONDS", 0)
    monkeypatch.setattr("wasabi.snapshot.fit.evidence.LEAPS", 1)
    return lambda data, **options: wasabi.infer_snapshot(
        data, **{"root": "cell0", "jobs": 1, **options}
    )
