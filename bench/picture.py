"""Draw docs/semrau2017.png: `python -m bench.picture`, with WASABI_DATA set."""

from pathlib import Path

from PIL import Image

import wasabi
from bench.public import data_folder

CREDIT = "Mouse embryonic stem cells under retinoic acid, in hours. Data: Semrau et al. (2017)"

if __name__ == "__main__":
    result = wasabi.infer(data_folder() / "semrau2017" / "cells.csv")
    figure = wasabi.plot.network(result)
    figure.text(0.98, 0.35 / figure.get_figheight(), CREDIT, ha="right", size=7.5, color="dimgrey")
    path = Path(__file__).parents[1] / "docs" / "semrau2017.png"
    figure.savefig(path, dpi=150)
    Image.open(path).convert("RGB").quantize().save(path, optimize=True)  # A palette is smaller.
