"""Withdrawal of the stimulus in chicken progenitors: `python -m bench.prediction_reversion`.

The cells are those of Zreika et al. (2022). Networks are fitted to the time course, which never
saw a withdrawal, and are compared with cells at 48 h whose stimulus was withdrawn at 24 h.
"""

import argparse

import numpy as np
import pandas as pd

import wasabi
from bench.public import data_folder


def distance(first: pd.DataFrame, second: pd.DataFrame, course: pd.DataFrame) -> pd.Series:
    """Each gene's Kantorovich distance, in standard deviations of the time course."""
    return pd.Series(
        {
            gene: wasabi.kantorovich(first[gene], second[gene]) / sd
            for gene, sd in course.std().items()
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="joint")
    parser.add_argument("--seed", type=int, default=0)
    folder = data_folder() / "t2ec_zreika2022"
    result = wasabi.infer(folder / "cells.csv", progress=False, **vars(parser.parse_args()))
    course, genes = result.data.to_frame(), list(result.data.genes)
    reverted = pd.read_csv(folder / "reversion.csv")[genes]
    prediction = wasabi.predict(result, stimulus={0: 1, 24: 0}, times=[48], cells=2000)
    samples = {
        "predicted, withdrawn at 24 h": prediction.cells.to_frame(),
        "predicted, not withdrawn": prediction.baseline_cells.to_frame(),
        **{f"observed at {time:g} h": cells for time, cells in course.groupby("time")},
    }
    scales = {
        "molecules": lambda cells: cells[genes],
        "log1p": lambda cells: np.log1p(cells[genes]),
    }
    found = {
        (scale, name): distance(convert(cells), convert(reverted), convert(course))
        for scale, convert in scales.items()
        for name, cells in samples.items()
    }
    print("Mean distance to the reverted cells:")
    print(pd.DataFrame(found).mean().unstack(0).loc[list(samples)].round(3).to_string())
    withdrawn, kept = (found["molecules", name] for name in list(samples)[:2])
    print(f"Withdrawal brings {(withdrawn < kept).sum()} of {len(genes)} genes closer.")


if __name__ == "__main__":
    main()
