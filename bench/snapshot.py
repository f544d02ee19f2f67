"""Accuracy of snapshot inference: python -m bench.snapshot {ffl-or,ffl-and,toggle,...}."""

import argparse
import time

import numpy as np
import pandas as pd

import wasabi
from bench.public import data_folder
from bench.snapshot_data import BEELINE, CELLS, beeline, simulated
from wasabi import snapshot

FINDINGS = (
    ("SCL", "Gata2", "+"),
    ("Gfi1", "Gata2", "-"),
    ("Gfi1", "Gfi1b", "-"),
    ("Gfi1b", "Gfi1", "-"),
    ("Gata2", "Gfi1b", "+"),
)


def logic_of(model):
    words = sorted(model["inputs"], key=lambda edge: edge["gene"])
    words = ["NOT " * (edge["sign"] == "-") + edge["gene"] for edge in words]
    return f" {model['gate'].upper()} ".join(words) or "constitutive"


def parameters_of(models):
    rows = []
    for gene, model in models.items():
        rows += [(gene, "", name, model[name]) for name in ("alpha", "lambda")]
        rows += [(gene, e["gene"], n, e[n]) for e in model["inputs"] for n in ("kappa", "h")]
    return pd.DataFrame(rows, columns=["target", "regulator", "parameter", "truth"])


def judge(result, case):
    """The paper's error is over Z's parameters, or over C's and D's without Hill coefficients."""
    right = {g: result.best.nodes[g]["logic"] == logic_of(m) for g, m in case.models.items()}
    table = parameters_of(case.models).merge(result.parameters)
    table["error"] = (table["estimate"] / table["truth"] - 1).abs()
    loop = "Z" in right
    focus = "target == 'Z'" if loop else "target in ['C', 'D'] and parameter != 'h'"
    pseudotime = result.cells.set_index("cell")["pseudotime"]
    row = {
        "spearman": pseudotime.corr(case.times, method="spearman"),
        "branches": len(result.best.graph["branches"]),
        "network right": all(right.values()),
        "error": table.query(focus)["error"].mean(),
        "coverage": table["truth"].between(table["low"], table["high"]).mean(),
        "ties": len(result.ties),
    }
    if loop:
        rival = logic_of(case.models["Z"]).replace("OR", "and").replace("AND", "OR").upper()
        models = result.models.query("target == 'Z'").set_index("logic")
        row |= {"Z right": right["Z"], "ln BF": models["log_bayes_factor"].get(rival, np.nan)}
    return row


def synthetic(options):
    noise = {"process_sd": options.process_sd, "measurement_sd": options.measurement_sd}
    for seed in range(options.first, options.first + options.seeds):
        case = simulated(options.what, seed, options.cells, options.vary, **noise)
        result = wasabi.infer_snapshot(
            case.frame,
            root=case.root,
            duration=case.duration,
            ties=options.tie or "auto",
            **common(options),
        )
        yield seed, judge(result, case)


def public_simulations(options):
    from sklearn.metrics import average_precision_score

    for network in BEELINE:
        path, root, truth = beeline(network, options.run)
        edges = wasabi.infer_snapshot(path, root=root, **common(options)).edges
        real = np.array([pair in truth for pair in edges.set_index(["regulator", "target"]).index])
        yield (
            network,
            {
                "average precision": average_precision_score(real, edges["score"]),
                "chance": real.mean(),
                "above 0.5": (edges["score"] > 0.5).sum(),
                "of which true": real[edges["score"] > 0.5].sum(),
            },
        )


def blood(options):
    path = data_folder() / "moignard2013" / "cells.csv"
    for groups in (None, "cell_type"):
        result = wasabi.infer_snapshot(path, root="HSC", groups=groups, **common(options))
        edges = result.edges.assign(rank=result.edges.index + 1).set_index(["regulator", "target"])
        print(result.best.graph["branches"])
        print(edges.loc[[pair[:2] for pair in FINDINGS]].assign(paper=[f[2] for f in FINDINGS]))
        found = [result.best.edges.get(pair[:2], {}).get("sign") == pair[2] for pair in FINDINGS]
        yield f"groups={groups}", {"findings in the best network": sum(found)}


def known_evidence(options):
    """X is always on, so its curve has a closed form, and its evidence is a sum over a grid."""
    from scipy.special import logsumexp
    from scipy.stats import multivariate_normal

    for seed in range(options.first, options.first + options.seeds):
        case = simulated("ffl-or", seed)
        data = wasabi.read_snapshot(case.frame)
        series = snapshot.emulate(data.values, snapshot.order_cells(data, case.root))
        model = snapshot.fit_genes(series, data.genes, {"X": "constitutive"}, duration=30)
        problem, mode = model.posterior(), model.fit["logs"]
        axes = np.linalg.cholesky(problem.covariance(mode)[::-1, ::-1])[::-1]
        points = mode + np.mgrid[-9:9:55j, -9:9:55j, -9:9:55j].reshape(3, -1).T @ axes.T
        alpha, decay, initial = np.exp(points.T)[:, :, None]
        kept = np.exp(-decay * np.linspace(0, 30, series.counts.size))
        curves = initial * kept + alpha / decay * (1 - kept)
        squares = series.scatter[0] + (series.means[0] - curves) ** 2 @ series.counts[0]
        cells = len(data.cells)
        heights = -cells / 2 * (np.log(2 * np.pi * squares / cells) + 1)
        heights += multivariate_normal(problem.centre, np.linalg.inv(problem.precision)).logpdf(
            points
        )
        exact = logsumexp(heights) + np.linalg.slogdet(axes / 3)[1]
        ((found, error),) = snapshot.integrate_evidence([model], seed=seed)
        yield seed, {"exact": exact, "off by": abs(found - exact), "stated error": error}


def common(options):
    return {"method": options.method, "jobs": options.jobs, "progress": False}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=[*CELLS, "beeline", "moignard", "evidence"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--cells", type=int)
    parser.add_argument("--vary", type=float, default=0, help="log spread of the true parameters")
    parser.add_argument("--process-sd", type=float, default=3)
    parser.add_argument("--measurement-sd", type=float, default=10)
    parser.add_argument("--tie", action="append", help="none, all, or genes such as A,B")
    parser.add_argument("--run", type=int, default=1, help="BEELINE's replicate")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    cases = {"beeline": public_simulations, "moignard": blood, "evidence": known_evidence}.get(
        options.what, synthetic
    )
    rows, before = {}, time.process_time()
    for name, row in cases(options):
        rows[name] = row | {"own CPU s": time.process_time() - before}
        before = time.process_time()
    table = pd.DataFrame(rows).T.astype(float)
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
