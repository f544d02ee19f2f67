"""Where the public data sets are."""

import os
from pathlib import Path


def data_folder() -> Path:
    if not os.environ.get("WASABI_DATA"):
        raise SystemExit("Set WASABI_DATA to the folder of public data sets.")
    return Path(os.environ["WASABI_DATA"])
