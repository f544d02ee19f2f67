"""Accuracy of snapshot inference on simulated cells: python -m bench.snapshot KIND [KIND ...]."""

import argparse
import time

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import wasabi
from bench import snapshot_simulator as simulator
from bench.snapshot_data import BEELINE, beeline
from wasabi import snapshot


def judge_edges(result, truth):
    """The precision leaves self-loops out, as BEELINE does; the counts take them in."""
    edges = result.edges
    real = np.array(
        [pair in truth for pair in zip(edges["regulator"], edges["target"], strict=True)]
    )
    between = edges["regulator"] != edges["target"]
    row = {"precision": average_precision_score(real[between], edges["score"][between])}
    for level in (0.5, 0.9):
        above = edges["score"] > level
        row |= {f"above {level}": above.sum(), f"true {level}": real[above].sum()}
    return row


def parameters_of(network):
    rows = []
    for name, gene in network.genes.items():
        rows += [(name, "", "alpha", gene.alpha), (name, "", "lambda", gene.decay)]
        rows += [(name, e.gene, n, getattr(e, n)) for e in gene.inputs for n in ("kappa", "h")]
    return pd.DataFrame(rows, columns=["target", "regulator", "parameter", "truth"])


def judge_model(result, case):
    """The paper's error is over Z's parameters, or over C's and D's without Hill coefficients."""
    genes = case.network.genes
    table = parameters_of(case.network).merge(result.parameters)
    table["error"] = (table["estimate"] / table["truth"] - 1).abs()
    if "Z" in genes:
        focus = table.query("target == 'Z'")
    else:
        focus = table.query("target in ['C', 'D'] and parameter != 'h'") if "C" in genes else table
    pseudotime = result.cells.set_index("cell")["pseudotime"]
    row = {
        "spearman": pseudotime.corr(case.times, method="spearman"),
        "branches": len(result.best.graph["branches"]),
        "all right": all(result.best.nodes[g]["logic"] == gene.logic for g, gene in genes.items()),
        "error": focus["error"].mean(),
        "coverage": table["truth"].between(table["low"], table["high"]).mean(),
        "ESS": result.diagnostics["ess"].median(),
    }
    if "Z" in genes:
        other = "X AND NOT Y" if genes["Z"].gate == "OR" else "X OR NOT Y"
        models = result.models.query("target == 'Z'").set_index("logic")
        row["ln BF"] = models["log_bayes_factor"].get(other, np.nan)
    return row


def simulated(kind, options):
    noise = {
        name: sd for name in ("process_sd", "measurement_sd") if (sd := getattr(options, name))
    }
    for seed in options.seeds:
        case = simulator.simulate(kind, seed, options.cells, options.measurement, **noise)
        reading = {"values": "ct", "detection_limit": 28} if options.measurement == "ct" else {}
        result = wasabi.infer_snapshot(
            case.frame,
            root=case.root,
            duration=case.network.duration,
            ties=options.tie or "auto",
            **reading,
            **common(options),
        )
        yield seed, judge_edges(result, case.network.edges) | judge_model(result, case)


def public_simulations(_, options):
    for network in BEELINE:
        path, root, truth = beeline(network, options.run)
        yield network, judge_edges(wasabi.infer_snapshot(path, root=root, **common(options)), truth)


def independent_noise(_, options):
    """One cluster, or two that overlap or lie apart; normal values, or counts of uneven depth."""
    for measurement in ("normal", "counts"):
        for clusters, apart in ((1, 0), (2, 2), (2, 10)):
            highest = []
            for number, seed in enumerate(options.seeds):
                genes = (5, 10, 20, 30)[number % 4]
                frame = simulator.noise(seed, genes, 400, clusters, apart, measurement)
                result = wasabi.infer_snapshot(frame, root="cell0", **common(options))
                highest.append(result.edges["score"].max())
            row = {"no trajectory": np.mean(np.equal(highest, 0)), "highest score": max(highest)}
            yield f"{measurement}, {clusters} clusters {apart} sd apart", row


def known_evidence(_, options):
    """X is always on, so its curve has a closed form, and its evidence is a sum over a grid."""
    from scipy.special import logsumexp
    from scipy.stats import multivariate_normal

    for seed in options.seeds:
        case = simulator.simulate("ffl-or", seed)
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
    others = {"beeline": public_simulations, "noise": independent_noise, "evidence": known_evidence}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="+", choices=[*simulator.NETWORKS, *others])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first", type=int, default=100, help="seeds below 100 served development")
    parser.add_argument("--cells", type=int)
    parser.add_argument("--measurement", choices=["normal", "counts", "ct"], default="normal")
    parser.add_argument("--process-sd", type=float)
    parser.add_argument("--measurement-sd", type=float)
    parser.add_argument("--tie", action="append", help="none, all, or genes such as A,B")
    parser.add_argument("--run", type=int, default=1, help="BEELINE's replicate")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    options.seeds = range(options.first, options.first + options.seeds)
    for kind in options.kinds:
        rows, before = {}, time.process_time()
        for name, row in others.get(kind, simulated)(kind, options):
            rows[name] = row | {"own CPU s": time.process_time() - before}
            before = time.process_time()
        table = pd.DataFrame(rows).T.astype(float)
        table.loc["mean"] = table.mean()
        print(kind, table.round(3).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
