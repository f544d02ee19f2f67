"""Draw docs/semrau2017.png: `python -m bench.picture`, with WASABI_DATA set."""

import os
from pathlib import Path

import wasabi

CREDIT = "Mouse embryonic stem cells under retinoic acid, in hours. Data: Semrau et al. (2017)"

if __name__ == "__main__":
    result = wasabi.infer(Path(os.environ["WASABI_DATA"], "semrau2017", "cells.csv"))
    figure = wasabi.plot.network(result)
    figure.text(0.98, 0.025, CREDIT, ha="right", size=7.5, color="dimgrey")
    figure.savefig(Path(__file__).parents[1] / "docs" / "semrau2017.png", dpi=105)
