"""The experiments of Bonnaffoux et al. (2019) on simulated networks, with the marginal method.

python -m bench.paper networks   the rank of the true network among the candidates
python -m bench.paper waves      figure 2: wave times in random cascades
python -m bench.paper quality    figures 3 and 4: quality against fit distance
python -m bench.paper scores     how often an edge with a given score is true
"""

import argparse

import numpy as np
import pandas as pd

import wasabi
from bench.experiments import PAIR, judged
from wasabi import examples
from wasabi.evaluation import quality
from wasabi.model.network import genes_of
from wasabi.waves import find_waves

NETWORKS = (examples.cascade, examples.self_activation, examples.negative_feedback)


def known_rates(network):
    """The paper takes d0, d1 and s1 as known in these experiments."""
    rows = [{"gene": gene, **network.nodes[gene]} for gene in genes_of(network)]
    return pd.DataFrame(rows)[["gene", "d0", "d1", "s1"]]


def infer(truth, seed, options, **settings):
    cells = wasabi.simulate(truth, examples.PAPER_TIMES, 500, seed=seed)
    rates = None if options.no_rates else known_rates(truth)
    return wasabi.infer(
        cells,
        method="marginal",
        rates=rates,
        seed=seed,
        jobs=options.jobs,
        progress=False,
        **settings,
    )


def true_rank(result, truth):
    """The place, from 1, of the candidate with exactly the true edges and signs, or None."""
    edges = set(truth.edges(data="sign"))
    ranked = enumerate(result.candidates, 1)
    return next((rank for rank, graph in ranked if set(graph.edges(data="sign")) == edges), None)


def networks(seeds, options):
    for example in NETWORKS:
        truth = example()
        results = [infer(truth, seed, options) for seed in seeds]
        ranks = [true_rank(result, truth) for result in results]
        found = [rank for rank in ranks if rank]
        print(
            f"{example.__name__}: among the candidates in {len(found)} of {len(ranks)}, "
            f"ranks {ranks} (median {np.median(found or [np.nan]):g}), "
            f"of a median {np.median([len(result.candidates) for result in results]):g} candidates"
        )


def waves(seeds, options):
    rows = []
    for seed in seeds:
        truth = examples.tree(20, seed)
        cells = wasabi.simulate(truth, examples.PAPER_TIMES, 500, seed=seed)
        rates = known_rates(truth).set_index("gene").loc[list(cells.genes)]
        table, _, windows = find_waves(cells, rates["d0"].to_numpy(), rates["d1"].to_numpy())
        first = table[table["wave"] == 1].set_index("gene")
        for gene, time in first["promoter_time"].items():
            low, high = windows.lags_at(time)
            for regulator, lag in (time - first["protein_time"].drop(gene)).items():
                rows.append((truth.has_edge(regulator, gene), False, time, lag, low <= lag <= high))
            stimulated = truth.has_edge("stimulus", gene)
            rows.append((stimulated, True, time, np.nan, windows.may_be_early(time)))
    pairs = pd.DataFrame(rows, columns=["true", "stimulus", "time", "lag", "allowed"])
    for (stimulus, true), group in pairs.groupby(["stimulus", "true"]):
        name, values = ("promoter wave", group["time"]) if stimulus else ("lag", group["lag"])
        spread = values.quantile([0, 0.05, 0.5, 0.95, 1]).round(1).tolist()
        print(
            f"{len(group)} {'true' if true else 'false'} edges from "
            f"{'the stimulus' if stimulus else 'a gene'}: {group['allowed'].mean():.0%} allowed; "
            f"{name} (h) at 0, 5, 50, 95, 100%: {spread}"
        )


def quality_against_fit(seeds, options):
    panels = {}
    for example in NETWORKS:
        truth, tables = example(), []
        for seed in seeds:
            result = infer(truth, seed, options)
            directed = infer(truth, seed, options, network=truth).best.graph
            table = result.ranking.assign(
                quality=[quality(graph, truth) for graph in result.candidates],
                threshold=directed["acceptance_threshold"],
                seed=seed,
            )
            tables.append(table.assign(accepted=table["fit_distance"] <= table["threshold"]))
        panels[example.__name__] = tables[0]
        both = pd.concat(tables)
        correlation = np.median([t["quality"].corr(t["fit_distance"], "spearman") for t in tables])
        means = both.groupby("accepted")["quality"].mean().reindex([True, False])
        print(
            f"{example.__name__}: rank correlation of quality and fit distance {correlation:.2f}; "
            f"threshold {both['threshold'].median():.3f} accepts {both['accepted'].mean():.0%}, "
            f"of mean quality {means[True]:.0%} against {means[False]:.0%} for the others"
        )
    if options.plot:
        plot_quality(panels, options.plot)


def plot_quality(panels, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 3.4), layout="constrained")
    for axes, (name, table) in zip(figure.subplots(1, 3, sharey=True), panels.items(), strict=True):
        axes.scatter(table["fit_distance"], table["quality"], s=14, alpha=0.6, label="candidate")
        axes.axvline(table["threshold"].iloc[0], color="0.3", linestyle="--", label="95% threshold")
        axes.set(title=name.replace("_", " "), xlabel="fit distance")
    figure.axes[0].set_ylabel("quality")
    figure.axes[0].legend()
    figure.savefig(path, dpi=110)


def score_cases(seeds):
    """A family's name, cells and true edges, from four simulators."""
    from bench import accuracy, harissa_networks, troubles
    from bench.harissa_cells import cached_cells

    for seed in seeds:
        tree, circuit = examples.tree(16, seed), troubles.circuit(seed, 21)
        cells = wasabi.simulate(tree, examples.PAPER_TIMES, 500, seed=seed).to_frame()
        yield "trees", cells, pd.DataFrame(list(tree.edges), columns=PAIR)
        yield "gates", troubles.cells_of(circuit, seed).drop(columns="arm"), circuit.truth()
        network = harissa_networks.random_network(15, seed)
        yield "random", cached_cells(network, 100, seed), network.truth
    for name in accuracy.SMALL:
        *_, (_, cells, truth) = accuracy.ventre([name], 3)
        yield "ventre2023", cells, truth


def scores(seeds, options):
    tables, precisions = [], []
    for family, cells, truth in score_cases(seeds):
        result = wasabi.infer(
            cells, method="marginal", candidates=5, jobs=options.jobs, progress=False
        )
        tables.append(judged(result, truth))
        precisions.append((family, wasabi.evaluate(result, truth).average_precision))
    edges = pd.concat(tables)
    bands = edges.groupby(pd.cut(edges["score"], [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1]), observed=True)
    print(
        bands.agg(score=("score", "mean"), true=("true", "mean"), edges=("true", "size")).round(2)
    )
    print(
        pd.DataFrame(precisions, columns=["family", "precision"]).groupby("family").mean().round(2)
    )


def main():
    experiments = {
        "networks": networks,
        "waves": waves,
        "quality": quality_against_fit,
        "scores": scores,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--no-rates", action="store_true", help="do not give d0, d1 and s1")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--plot", help="a file for the figure of `quality`")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    experiments[options.experiment](seeds, options)


if __name__ == "__main__":
    main()
