import numpy as np
import pandas as pd
import pytest

GENES = ["Gata1", "NA", "Sox2", "T"]


def _table(values):
    frame = pd.DataFrame(values, columns=GENES)
    frame.insert(0, "time", np.repeat([0, 0.5, 24], 20))
    frame.insert(0, "cell", [f"c{number}" for number in range(60)])
    return frame


@pytest.fixture
def counts():
    """Sixty named cells at three times; two of the genes have names that parsers mistake."""
    return _table(np.random.default_rng(0).negative_binomial(1, 0.1, (60, 4)))


@pytest.fixture
def molecules():
    """The same layout, with amounts of 15 digits, which is as many as Excel keeps."""
    amounts = np.random.default_rng(0).gamma(0.5, 800, (60, 4))
    return _table([[float(f"{x:.15g}") if x > 5 else 0.0 for x in row] for row in amounts])


@pytest.fixture
def saved(tmp_path):
    """Write text to a file and give its path."""

    def save(text, name="table.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save
