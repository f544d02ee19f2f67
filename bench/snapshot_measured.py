"""Snapshot inference on measured cells: python -m bench.snapshot_measured CHECK [CHECK ...]."""

import argparse

import numpy as np
import pandas as pd

import wasabi
from bench.snapshot_data import blood, embryos, hidden_times
from wasabi.snapshot import order_cells

CT = {"values": "ct", "detection_limit": 28}
# From section 5 of Ocone et al. (2015), whose own list of models is in a supplement that was not
# at hand: each pathway, and each target's models, with the paper's choices first.
PAPER = {
    "CLP": {
        "Gata2": [
            "SCL OR (NOT Gfi1 AND Nfe2)",
            *(f"SCL {gate} NOT Gfi1" for gate in ("AND", "OR")),
            *("SCL", "NOT Gfi1", "Nfe2", "NOT Gfi1 AND Nfe2", "SCL AND NOT Gfi1 AND Nfe2"),
            "constitutive",
        ]
    },
    "GMP": {
        "Gfi1": [
            *("NOT Gfi1b", "NOT Gata2", "NOT Gfi1b AND NOT Gata2", "NOT Gfi1b OR NOT Gata2"),
            "constitutive",
        ],
        "Gfi1b": ["NOT Gfi1", "Gata2", "Gata2 AND NOT Gfi1", "Gata2 OR NOT Gfi1", "constitutive"],
    },
}


def stages(options):
    """guo2010 from Ct and from 28 - Ct."""
    table = embryos()
    stage = table["stage"].str.rstrip("C").astype(int)
    flipped = (28 - table.drop(columns="stage")).assign(stage=table["stage"])
    for seed in range(options.first, options.first + 3):
        times = []
        for name, cells, reading in (("Ct", table, CT), ("28 - Ct", flipped, {})):
            data = wasabi.read_snapshot(cells, **reading)
            ordering = order_cells(data, "2C", seed=seed)
            times.append(pd.Series(ordering.time, data.cells))
            correlation = times[-1].corr(stage, method="spearman")
            print(f"seed {seed}, {name}: {correlation:.3f}, {len(ordering.branches)} branches")
        print(f"  the pseudotimes differ by at most {(times[0] - times[1]).abs().max():.2g}")
    last = ordering.to_frame(data.cells).set_index("cell")["branch"][stage[stage == 64].index]
    print(flipped[["Cdx2", "Gata4", "Nanog"]].groupby(last).mean().round(1))


def against_dpt(options):
    """The mean rank correlation with the hidden times, over five roots of the first time."""
    import scanpy as sc

    for name, counts, times, totals in hidden_times():
        counts = counts.rename(index="cell{}".format)
        times = times.set_axis(counts.index)
        data = wasabi.read_snapshot(counts if totals is None else counts.assign(total=totals.array))
        first = sorted(cell for cell in data.cells if times[cell] == 0)
        roots = np.random.default_rng(options.first).choice(first, 5, replace=False)
        orders = {"wasabi": [pd.Series(order_cells(data, root).time, data.cells) for root in roots]}
        depth = (counts.sum(axis=1) if totals is None else totals).to_numpy().clip(1)
        for scale, total in (("median", np.median(depth)), ("10,000", 1e4)):
            adata = sc.AnnData(np.log1p(counts.mul(total / depth, axis=0)).astype("f4"))
            sc.pp.pca(adata)
            sc.pp.neighbors(adata)
            sc.tl.diffmap(adata)
            for root in roots:
                adata.uns["iroot"] = counts.index.get_loc(root)
                sc.tl.dpt(adata)
                orders.setdefault(f"DPT, per {scale}", []).append(
                    adata.obs["dpt_pseudotime"].copy()
                )
        means = {
            method: np.mean([time.corr(times, method="spearman") for time in own])
            for method, own in orders.items()
        }
        print(name, {method: round(float(mean), 3) for method, mean in means.items()}, flush=True)


def halves(options):
    """Whether two halves of the cells, and two seeds, agree."""
    for name, table, root, reading in (
        ("moignard2013", blood(), "HSC", {}),
        ("guo2010", embryos(), "2C", CT),
    ):
        if options.only not in (None, name):
            continue
        settings = {"root": root, "jobs": 1, "progress": False, **reading}
        pairs, covered = [], []
        for split in range(options.first, options.first + options.splits):
            first = np.random.default_rng(split).permutation(len(table)) % 2 == 0
            both = [wasabi.infer_snapshot(table[half], **settings) for half in (first, ~first)]
            pairs += [_scores(*both), _scores(*both[::-1])]
            covered += _covered_effects(both)
        one, other = pd.concat(pairs).to_numpy().T
        for level in (0.8, 0.5):
            against = (other[one > level] < 0.1).sum()
            print(f"{name}: {against} of {(one > level).sum()} edges above {level} contradicted")
        print(f"{name}: {sum(covered)} of {len(covered)} large effects in the other's intervals")
        seeds = [wasabi.infer_snapshot(table, seed=options.first + n, **settings) for n in (0, 1)]
        one, other = pd.concat([_scores(*seeds), _scores(*seeds[::-1])]).to_numpy().T
        kept = (other[one > 0.5] > 0.25).sum()
        print(f"{name}: {kept} of {(one > 0.5).sum()} above 0.25 under another seed", flush=True)


def _scores(*results):
    columns = [result.edges.set_index(["regulator", "target"])["score"] for result in results]
    return pd.concat(columns, axis=1, keys=["one", "other"]).query("regulator != target")


def _covered_effects(both):
    """For the knock-outs of each half's three strongest regulators, at the last time."""
    strongest = [r.edges.groupby("regulator")["score"].sum().nlargest(3).index for r in both]
    covered = []
    for gene in strongest[0].union(strongest[1]):
        tables = [
            wasabi.predict(result, knockout=gene, times=[1]).effects.set_index("gene").drop(gene)
            for result in both
        ]
        for result, own, other in zip(both, tables, tables[::-1], strict=True):
            ranges = pd.Series(np.ptp(result.levels, axis=0), result.data.genes)
            large = own["effect"][own["effect"].abs() > 0.1 * ranges[own.index]]
            bounds = other.reindex(large.index)
            covered += large.between(bounds["effect_low"], bounds["effect_high"]).tolist()
    return covered


def paper(options):
    """The paper's comparisons on moignard2013, each on the cells of its own pathway."""
    for fate, models in PAPER.items():
        cells = blood().query("cell_type in ['HSC', 'LMPP', @fate]")
        result = wasabi.infer_snapshot(
            cells, root="HSC", branches=1, models=models, method="genes", jobs=1, progress=False
        )
        columns = ["target", "logic", "probability", "log_bayes_factor", "evidence_method"]
        print(
            fate, result.models.query("target in @models")[columns].round(2).to_string(), sep="\n"
        )
        print(cells.groupby("cell_type")[["SCL", "Nfe2", "Gata2", "Gfi1", "Gfi1b"]].mean().round(1))


def main():
    checks = {check.__name__: check for check in (stages, against_dpt, halves, paper)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=checks)
    parser.add_argument("--first", type=int, default=100, help="seeds below 100 served development")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--only", help="one data set of `halves`")
    options = parser.parse_args()
    for name in options.checks:
        checks[name](options)


if __name__ == "__main__":
    main()
