"""How close simulated cells are to measured ones that no fit has seen, beside CARDAMOM's.

python -m bench.held_out [--no-peers]

Half of each time's cells are fitted. CARDAMOM is given the published half-lives; wasabi is not.
"""

import argparse

import anndata
import numpy as np
import pandas as pd
from scipy.stats import wasserstein_distance

import wasabi
from bench.public import data_folder

CELLS = 300


def data_sets():
    folder = data_folder()
    rates = pd.read_csv(folder / "semrau2017/rates.csv", index_col=0)
    yield "semrau2017", pd.read_csv(folder / "semrau2017/cells.csv"), rates
    path = folder / "kameneva2021/data.h5ad"
    yield "kameneva2021", wasabi.read(path).to_frame(), anndata.read_h5ad(path).var


def gaps(simulated: pd.DataFrame, observed: pd.DataFrame) -> dict[str, float]:
    """Kantorovich distances over the gene's sd, and errors of gene-gene correlations."""
    genes = observed.columns[1:]
    pairs, scale = np.triu_indices(len(genes), 1), observed[genes].std()

    def correlation_error(first, second):
        a, b = (np.log1p(cells[genes]).corr().fillna(0).to_numpy() for cells in (first, second))
        return np.abs(a - b)[pairs].mean()

    samples = [(simulated[simulated.time == t], cells) for t, cells in observed.groupby("time")]
    return {
        "marginals": np.mean(
            [wasserstein_distance(a[g], b[g]) / scale[g] for a, b in samples for g in genes]
        ),
        "correlations within a time": np.mean([correlation_error(a, b) for a, b in samples]),
        "correlations over all cells": correlation_error(simulated, observed),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    for name, cells, rates in data_sets():
        fitted = cells.groupby("time").sample(frac=0.5, random_state=0)
        held_out = cells.drop(fitted.index)
        best = wasabi.infer(fitted, progress=False).best
        rivals = {"wasabi": wasabi.simulate(best, np.unique(cells.time), CELLS).to_frame()}
        if not options.no_peers:
            from bench.peers import cardamom_simulation

            rivals["CARDAMOM"] = cardamom_simulation(fitted, rates, CELLS)
        rivals["the fitted cells"] = fitted
        table = pd.DataFrame({rival: gaps(made, held_out) for rival, made in rivals.items()})
        print(f"{name}\n{table.T.round(3).to_string()}\n")


if __name__ == "__main__":
    main()
