import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_folder():
    """The public data sets, which are not part of the repository."""
    if not os.environ.get("WASABI_DATA"):
        pytest.skip("set WASABI_DATA to the folder of public data sets")
    return Path(os.environ["WASABI_DATA"])
