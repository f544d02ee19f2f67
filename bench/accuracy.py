"""Average precision and time of wasabi, CARDAMOM and Harissa, side by side, all on defaults.

python -m bench.accuracy [SUITE ...] [--no-peers] [--runs N]
"""

import argparse
import time

import pandas as pd

import wasabi
from bench import peers
from bench.harissa_cells import cached_cells
from bench.harissa_networks import random_network
from bench.public import data_folder

SMALL = ("FN4", "CN5", "FN8", "BN8", "Trees5", "Trees10", "Trees20")
FIRST_SEED = 100  # the method was developed on lower seeds
SURE = 0.9
# As its authors publish them (eliasventre/CardamomOT): ten runs each, given the true decay rates.
CARDAMOM_OT = {
    "FN4": 1.00, "CN5": 1.00, "FN8": 0.74, "BN8": 0.74, "Trees5": 0.98, "Trees10": 0.81,
    "Trees20": 0.58, "Trees50": 0.34, "Trees100": 0.18,
}  # fmt: skip


def ventre(networks, runs):
    for name in networks:
        for run in sorted((data_folder() / "ventre2023" / name).iterdir())[:runs]:
            yield name, pd.read_csv(run / "cells.csv"), pd.read_csv(run / "truth.csv")


def simulated(sizes, runs, followers=False):
    for genes in sizes:
        for seed in range(FIRST_SEED, FIRST_SEED + runs):
            network = random_network(genes, seed, followers=followers)
            name = f"{'followers' if followers else 'random'}{genes}"
            yield name, cached_cells(network, 100, seed), network.truth


def semrau(runs):
    folder = data_folder() / "semrau2017"
    yield "semrau2017", pd.read_csv(folder / "cells.csv"), pd.read_csv(folder / "chip.csv")


SUITES = {
    "ventre": lambda runs: ventre(SMALL, runs),
    "trees": lambda runs: ventre(("Trees50", "Trees100"), runs),
    "random": lambda runs: simulated((15, 20, 25, 30), runs),
    "followers": lambda runs: simulated((20,), runs, followers=True),
    "semrau": semrau,
}


def compare(cells, truth, rivals):
    """Each tool's average precision and seconds, and wasabi's edges."""
    start = time.perf_counter()
    edges = wasabi.infer(cells, progress=False).edges
    row = {"wasabi s": time.perf_counter() - start}
    row["wasabi"] = wasabi.evaluate(edges, truth).average_precision
    for peer in rivals:
        start = time.perf_counter()
        model = peers.fit(peer, cells)
        row[f"{peer} s"] = time.perf_counter() - start
        row[peer] = wasabi.evaluate(peers.edges(model, cells), truth).average_precision
    return row, edges[edges.regulator != edges.target]


def report_followers(edges):
    called = edges[edges.score > 0.5]
    counts = pd.crosstab(called.run, called.regulator == "stimulus").reindex(
        columns=[True, False], fill_value=0
    )
    print(f"Above 0.5, by run: from the stimulus {counts[True].tolist()} of 20,", end=" ")
    print(f"gene to gene {counts[False].tolist()}")


def report_calibration(edges):
    true = edges.sign_true.notna()
    bands = pd.cut(edges.score, [0, 0.01, 0.1, 0.3, 0.5, 0.7, SURE, 1], include_lowest=True)
    print("Share of true edges by score, over the simulated runs")
    print(true.groupby(bands, observed=True).agg(["mean", "size"]).round(3).to_string())
    found = edges[true & (edges.score > 0.5)]
    print(f"Right sign among the true edges found: {(found.sign == found.sign_true).mean():.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=", ".join(SUITES))
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    rivals = [] if options.no_peers else list(peers.PEERS)
    # Imports and Harissa's compilation are not timed.
    warm_up = wasabi.simulate(wasabi.examples.cascade(), [0, 10, 50], 50).to_frame()
    compare(warm_up, wasabi.examples.cascade(), rivals)
    scored = []
    for suite in options.suites:
        rows, judged = [], []
        for run, (name, cells, truth) in enumerate(SUITES[suite](options.runs)):
            row, edges = compare(cells, truth, rivals)
            rows.append({"network": name} | row)
            if "sign" in truth:
                pair = ["regulator", "target"]
                judged.append(
                    edges.assign(run=run).merge(truth, "left", pair, suffixes=("", "_true"))
                )
        table = pd.DataFrame(rows).groupby("network", sort=False).mean()
        if table.index.isin(CARDAMOM_OT).all():
            table["CardamomOT, published"] = pd.Series(CARDAMOM_OT)
        table.loc["mean"] = table.mean()
        print(table[sorted(table, key=lambda name: name.endswith(" s"))].round(3).to_string())
        if suite == "followers":
            report_followers(pd.concat(judged, ignore_index=True))
        scored += judged
        print()
    if scored:
        report_calibration(pd.concat(scored, ignore_index=True))


if __name__ == "__main__":
    main()
