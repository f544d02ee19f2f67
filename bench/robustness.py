"""Whether scores hold on cells with hidden state, batches and sampling noise.

python -m bench.robustness CHECK ...

    precision     average precision with each trouble of measured cells, and with all six
    calibration   how often confident edges are true, and the lifetimes, in the same fits
    nulls         foreign cells, shuffled times, and batches without a response
    halves        agreement between random halves of measured cells, and between seeds
    measured      held-out cells, and what measured truth there is
    standard      the networks of ventre2023, and the random family
"""

import numpy as np
import pandas as pd

import wasabi
from bench.experiments import (
    PAIR,
    between_genes,
    chosen,
    command_line,
    experiment,
    fit,
    judged,
    measured,
    run_checks,
    seeds,
    show,
    show_calibration,
)
from bench.public import data_folder
from bench.troubles import TROUBLES, Arm

SETTINGS = {"none": (), **{trouble: (trouble,) for trouble in TROUBLES}, "all": TROUBLES}
MEASURED = ("semrau2017", "pacini2021", "stumpf2017")
_KNOCKOUTS = 5  # per half: the regulators with the highest sum of scores
# Those of version 0.1.0, in the order of `held_out.gaps`.
_HELD_OUT = {"semrau2017": (0.127, 0.094, 0.048), "kameneva2021": (0.194, 0.155, 0.084)}


def _fits(options, troubles):
    for seed in seeds(options):
        made = experiment(options, seed, troubles)
        yield made, fit(options, made.pooled)


def precision(options):
    """average precision, stimulus edges included"""
    for name in chosen(options, SETTINGS):
        each = [
            wasabi.evaluate(result, made.truth).average_precision
            for made, result in _fits(options, SETTINGS[name])
        ]
        least = {"none": 0.78, "hidden": 0.62, "all": 0.55}.get(name, 0.68)
        show(f"{name}: mean of {np.round(each, 2).tolist()}", np.mean(each), least=least)


def calibration(options):
    """pooled over the seeds"""
    for name in chosen(options, SETTINGS):
        fits = list(_fits(options, SETTINGS[name]))
        edges = pd.concat(judged(result, made.truth) for made, result in fits)
        show_calibration(name, edges)
        found = (edges.score[edges.true == 1] > 0.5).mean()
        show(f"{name}: true edges above 0.5", found, least={"none": 1 / 2, "all": 1 / 3}.get(name))
        for rate in ("d0", "d1"):
            ratio = pd.concat(
                result.genes[rate] / made.rates[rate] for made, result in fits
            ).median()
            fold = max(ratio, 1 / ratio)
            show(
                f"{name}: fold error of the median fitted/true {rate} ({ratio:.2f})", fold, most=1.5
            )


def nulls(options):
    """the worst seed"""

    def worst(what, counts, most):
        show(f"{what} {counts}", max(counts), most=most)

    if chosen(options, ["foreign"]):
        tables = [judged(result, made.truth) for made, result in _fits(options, ("foreign",))]
        false = [len(table.query("score > 0.9 and true == 0")) for table in tables]
        worst("5% foreign cells: false edges above 0.9", false, 1)
    for name in chosen(options, ["shuffled", "unstimulated"]):
        counts = []
        for seed in seeds(options):
            if name == "shuffled":
                cells = experiment(options, seed).pooled
                cells["time"] = np.random.default_rng(seed).permutation(cells["time"])
            else:
                cells = experiment(options, seed, ("batch",), {"control": Arm(dose=0)}).pooled
            counts.append(int((fit(options, cells).edges.score > 0.5).sum()))
        what = "shuffled times" if name == "shuffled" else "batch effects and no response"
        worst(f"{what}: edges above 0.5", counts, 0)


def _measured_cells(options, name):
    """The cells, as a table where that is how they come, and the keywords that read them."""
    folder = data_folder() / name
    if name == "stumpf2017":
        top = {"top": options.genes} if options.cells else {}
        return wasabi.read(folder, values="ct", detection_limit=28, **top), {}
    if name == "pacini2021":
        return measured(options, f"{name}/cells.csv.gz"), {"genes": str(folder / "panel.txt")}
    return measured(options, f"{name}/cells.csv"), {}


def _split(cells, seed):
    """Two halves of each time's cells."""
    is_table = isinstance(cells, pd.DataFrame)
    times = pd.Series(np.asarray(cells["time"] if is_table else cells.times))
    first = times.index.isin(times.groupby(times).sample(frac=0.5, random_state=seed).index)
    return [cells[rows] if is_table else cells.subset(rows) for rows in (first, ~first)]


def _paired(first, second):
    """Each edge's `score` in one result and its `other` score, both ways round."""
    tables = [result.edges[[*PAIR, "score"]] for result in (first, second)]
    return pd.concat(
        one.merge(two.rename(columns={"score": "other"}), "left").fillna({"other": 0.0})
        for one, two in (tables, tables[::-1])
    )


def _covered(first, second):
    """For each large knock-out effect in `first`, whether `second`'s interval holds it.

    An effect is large if it exceeds a tenth of the range of a changing gene's mean over time.
    """
    hubs = between_genes(first.edges).groupby("regulator").score.sum().nlargest(_KNOCKOUTS)
    changing = first.genes.index[first.genes["class"] != "flat"]
    for gene in hubs.index:
        one, two = (wasabi.predict(result, knockout=gene).effects for result in (first, second))
        span = one.groupby("gene").baseline.transform(np.ptp)
        large = (one.effect.abs() > span / 10) & one.gene.isin(changing) & (one.gene != gene)
        both = one[large].merge(two, on=["gene", "time"], suffixes=("", "_other"))
        yield from both.effect.between(both.effect_low_other, both.effect_high_other)


def halves(options):
    """pooled over the splits, in both directions"""
    for name in chosen(options, MEASURED):
        cells, reading = _measured_cells(options, name)
        pairs = [
            [fit(options, half, **reading) for half in _split(cells, seed)]
            for seed in seeds(options, 3)
        ]
        edges = between_genes(pd.concat(_paired(*pair) for pair in pairs))
        for cutoff, most in ((0.8, 0.1), (0.5, 0.25)):
            other = edges.other[edges.score > cutoff]
            what = f"{name}: of {len(other)} edges above {cutoff}, below 0.1 in the other half"
            show(what, (other < 0.1).mean(), most=most)
        inside = pd.Series([each for p in pairs for q in (p, p[::-1]) for each in _covered(*q)])
        what = f"{name}: of {len(inside)} knock-out effects, in the other's interval"
        show(what, inside.mean(), least=0.8)
        edges = _paired(*(fit(options, cells, **reading, **seed) for seed in ({}, {"seed": 1})))
        other = edges.other[edges.score > 0.5]
        what = f"{name}: of {len(other)} edges above 0.5, above 0.25 with another seed"
        show(what, (other > 0.25).mean(), least=0.9)


def _against_knockdowns(name, result):
    """Spearman correlation with who responded (+1 fell, -1 rose, 0 unlisted), per regulator."""
    genes, rows = list(result.data.genes), []
    listed = pd.read_csv(data_folder() / name / "knockdowns.csv")
    listed = between_genes(listed[listed.regulator.isin(genes) & listed.target.isin(genes)])
    correlation = pd.DataFrame(np.log1p(result.data.values), columns=genes).corr()
    for regulator, own in listed.groupby("regulator"):
        if len(own) >= 5:
            fell = own.sign.map({"+": 1, "-": -1}).groupby(own.target).mean()
            fell = fell.reindex(genes, fill_value=0).drop(regulator)
            means = wasabi.predict(result, knockout=regulator).effects.groupby("gene").mean()
            predicted = np.log((means.baseline + 0.1) / (means.perturbed + 0.1))
            rows.append([fell.corr(x, "spearman") for x in (predicted, correlation[regulator])])
    predicted, plain = np.nan_to_num(rows).mean(axis=0)
    show(f"{name}: predicted knock-outs against {len(rows)} knock-downs", predicted)
    show(f"{name}: plain correlation against them", plain)


def measured_truth(options):
    """only the held-out cells have a target: the figures of version 0.1.0"""
    from bench import held_out

    for name, cells, _ in held_out.data_sets():
        if chosen(options, [name]):
            fitted = cells.groupby("time").sample(frac=0.5, random_state=0)
            made = wasabi.simulate(fit(options, fitted).best, np.unique(cells.time), held_out.CELLS)
            gaps = held_out.gaps(made.to_frame(), cells.drop(fitted.index))
            for (what, gap), most in zip(gaps.items(), _HELD_OUT[name], strict=True):
                show(f"{name}: held-out {what}", round(gap, 3), most=most)
    factors = (data_folder() / "priors" / "factors-mouse.txt").read_text().split()
    for name in chosen(options, MEASURED[:2]):
        cells, reading = _measured_cells(options, name)
        result = fit(options, cells, **reading)
        _against_knockdowns(name, result)
        called = between_genes(result.edges).query("score > 0.5").regulator
        show(
            f"{name}: of {len(called)} edges above 0.5, from a factor", called.isin(factors).mean()
        )
        show(f"{name}: factors among the genes", result.genes.index.isin(factors).mean())
        for rate in ("d0", "d1"):
            show(
                f"{name}: median half-life by {rate}, hours",
                np.log(2) / result.genes[rate].median(),
            )
        if name == "semrau2017":
            chip = wasabi.evaluate(result, data_folder() / name / "chip.csv")
            show(
                f"{name}: precision against ChIP (chance {chip.chance:.2f})", chip.average_precision
            )
            published = pd.read_csv(data_folder() / name / "rates.csv", index_col=0)
            for rate in ("d0", "d1"):
                ratio = (published[rate] / result.genes[rate]).median()
                show(f"{name}: fitted over published half-life by {rate}, median", ratio)


def standard(options):
    """average precision, stimulus edges included"""
    from bench import accuracy

    targets = {"ventre": 0.92, "random": 0.85, "Trees50": 0.7, "Trees100": 0.3}
    targets |= dict.fromkeys(("FN4", "CN5"), 0.995)
    for suite in chosen(options, ("ventre", "trees", "random")):
        rows = [
            (name, wasabi.evaluate(fit(options, cells).edges, truth).average_precision)
            for name, cells, truth in accuracy.SUITES[suite](options.seeds or 5)
        ]
        means = pd.DataFrame(rows).groupby(0, sort=False)[1].mean()
        for name, mean in means.items():
            rival = accuracy.CARDAMOM_OT.get(name)
            show(
                name + (f" (CardamomOT {rival:.2f})" if rival else ""),
                mean,
                least=targets.get(name),
            )
        if suite in targets:
            show(f"{suite}: mean", means.mean(), least=targets[suite])


CHECKS = {
    "precision": precision,
    "calibration": calibration,
    "nulls": nulls,
    "halves": halves,
    "measured": measured_truth,
    "standard": standard,
}

if __name__ == "__main__":
    run_checks(command_line(__doc__, CHECKS), CHECKS)
