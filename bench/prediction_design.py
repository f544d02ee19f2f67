"""The suggested knock-out against a random one: `python -m bench.prediction_design`.

Every gene is knocked out in Harissa, so the gain of a random choice is an exact mean.
"""

import argparse

import numpy as np
import pandas as pd

import wasabi
from bench import prediction_cases as cases


def gains(number: int, result) -> dict[str, float]:
    """The average precision before, and what each way to choose a knock-out adds to it."""
    truth = cases.network(number).truth
    before = wasabi.evaluate(result, truth).average_precision

    def gain(gene: str, cells: pd.DataFrame) -> float:
        updated = wasabi.reweigh(result, cells, knockout=gene)
        return wasabi.evaluate(updated, truth).average_precision - before

    each = pd.Series({g: gain(g, cases.cells(number, 1, g)) for g in result.data.genes})
    ranking = wasabi.suggest(result, cells=cases.CELLS)
    best = ranking.iloc[0]
    cells = cases.cells(number, 1, best["gene"])
    readout = cells.loc[cells["time"].isin(best["read_times"]), ["time", *best["read_genes"]]]
    return {
        "before": before,
        "suggested": each[best["gene"]],
        "its readout alone": gain(best["gene"], readout) if best["read_genes"] else 0.0,
        "random": each.mean(),
        "best in hindsight": each.max(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, nargs="+", default=range(16))
    parser.add_argument("--cells", type=int, default=cases.CELLS, help="per time, to infer from")
    options = parser.parse_args()
    rows = {}
    for number in options.networks:
        cells = cases.cells(number, 0).groupby("time").head(options.cells)
        rows[number] = gains(number, wasabi.infer(cells, jobs=1, progress=False))
    table = pd.DataFrame(rows).T.rename_axis("network")
    lead = table["suggested"] - table["random"]
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string())
    print(f"Suggested less random: {lead.mean():.3f} +- {lead.std() / np.sqrt(len(lead)):.3f}")


if __name__ == "__main__":
    main()
