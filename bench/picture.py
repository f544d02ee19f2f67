"""Draw the pictures of the manual: `python -m bench.picture`, with WASABI_DATA set."""

from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import wasabi
from bench.public import data_folder
from wasabi.plot.style import VERMILION

ROOT = Path(__file__).parents[1]
GENE = "POU5F1"


def save(figure: Figure, name: str) -> None:
    figure.savefig(path := ROOT / "docs" / name, dpi=130)
    Image.open(path).convert("RGB").quantize().save(path, optimize=True)  # A palette is smaller.


def prediction() -> Figure:
    """A simulated knock-out beside the measured one."""
    result = wasabi.infer(data_folder() / "ishikawa2023" / "cells.csv.gz", stimulus=0)
    predicted, data = wasabi.predict(result, knockout=GENE), result.data
    measured = data.subset(data.arms == GENE).to_frame().groupby("time")[list(data.genes)].mean()
    # The genes are those predicted to move most, whatever the measured cells did.
    genes = predicted.largest["gene"][lambda genes: genes != GENE][:6]

    figure = Figure((11, 4.8), layout="constrained")
    left, right = figure.subfigures(1, 2, width_ratios=[2, 3])
    wasabi.plot.shift(predicted, ax=left.subplots())
    wasabi.plot.courses(predicted, genes=genes, ax=(grid := right.subplots(2, 3)))
    for gene, axes in zip(genes, grid.flat, strict=True):
        (dots,) = axes.plot(measured[gene], "D", color=VERMILION, mec="black", markersize=5)
        axes.set(xticks=measured.index, xlabel="hours", ylabel="")
        axes.autoscale(axis="y")
        axes.set_ylim(bottom=0)
    key = grid[0, 0].get_legend()
    labels = [text.get_text() for text in key.get_texts()]
    handles, labels = [*key.legend_handles, dots], [*labels, "the real knock-out"]
    key.remove()
    right.legend(handles, labels, loc="outside upper center", ncols=4, fontsize=8, frameon=False)
    right.supylabel("mean counts", size=10)
    figure.suptitle(
        f"Knocking out {GENE} in networks fitted to 21 knock-outs of human iPS cells, this one "
        "among them (data: Ishikawa et al. 2023)",
        size=11,
    )
    return figure


def network() -> Figure:
    figure = wasabi.plot.network(wasabi.infer(data_folder() / "semrau2017" / "cells.csv"))
    credit = "Mouse ES cells under retinoic acid, in hours. Data: Semrau et al. (2017)"
    figure.text(0.99, 0.005, credit, ha="right", va="bottom", size=7.5, color="dimgrey")
    return figure


if __name__ == "__main__":
    save(prediction(), "prediction.png")
    save(network(), "semrau2017.png")
