"""Predicted knock-outs against those of Harissa: `python -m bench.prediction_knockouts`.

A gene moves if its mean changes by a quarter of its range. Of the genes that move in truth or in
the prediction, those are right that move the same way in both.
"""

import argparse

import networkx as nx
import numpy as np
import pandas as pd

import wasabi
from bench import prediction_cases as cases

MOVES = 0.25


def true_means(number: int, knockout: str | None) -> pd.DataFrame:
    """Genes by times, from other cells than those that inference sees."""
    cells = pd.concat([cases.cells(number, seed, knockout) for seed in (1, 2)])
    return cells.groupby("time").mean().T.sort_index()


def shifts(number: int, result) -> tuple[np.ndarray, np.ndarray]:
    """True and predicted changes over the range, as (regulators x other genes, times)."""
    graph = nx.DiGraph(cases.network(number).truth[["regulator", "target"]].to_numpy().tolist())
    baseline = true_means(number, None)
    true, predicted = [], []
    for regulator in sorted(gene for gene in baseline.index if graph.out_degree[gene]):
        perturbed = true_means(number, regulator)
        # Elsewhere than downstream, a difference is only sampling noise.
        below = baseline.index.isin(nx.descendants(graph, regulator))
        perturbed.loc[~below] = baseline.loc[~below]
        span = np.ptp(np.c_[baseline, perturbed], axis=1, keepdims=True)
        effects = wasabi.predict(result, knockout=regulator).effects
        effect = effects.pivot(index="gene", columns="time", values="effect")
        true.append(((perturbed - baseline) / span).drop(regulator))
        predicted.append((effect / span).drop(regulator))
    return np.concatenate(true), np.concatenate(predicted)


def tally(true: np.ndarray, predicted: np.ndarray) -> dict[str, int]:
    calls = [np.sign(shift) * (np.abs(shift) >= MOVES) for shift in (true, predicted)]
    moving = (calls[0] != 0) | (calls[1] != 0)
    return {
        "moving": moving.sum(),
        "right": (moving & (calls[0] == calls[1])).sum(),
        "missed": (moving & (calls[1] == 0)).sum(),
        "false": (moving & (calls[0] == 0)).sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, nargs="+", default=range(16))
    parser.add_argument("--known-edges", action="store_true", help="calibrate the true edges")
    options = parser.parse_args()
    rows = {}
    for number in options.networks:
        edges = cases.network(number).truth if options.known_edges else None
        result = wasabi.infer(cases.cells(number, 0), network=edges, jobs=1, progress=False)
        true, predicted = shifts(number, result)
        rows[number] = tally(true[:, -1], predicted[:, -1])
        every = tally(true, predicted)
        rows[number] |= {"moving, all times": every["moving"], "right, all times": every["right"]}
    table = pd.DataFrame(rows).T.rename_axis("network")
    total = table.sum()
    print(table.to_string())
    print(f"Right at the last time: {total['right'] / total['moving']:.1%} of {total['moving']}")
    print(f"Right at all times: {total['right, all times'] / total['moving, all times']:.1%}")


if __name__ == "__main__":
    main()
