"""Whole experiments: knock-outs, controls, doses, screens and priors.

python -m bench.arms CHECK ...     Precision is average precision over pairs of genes.

    knockouts   four knock-out arms, without troubles and with all six
    boolode     knock-outs from another simulator
    unseen      a measured knock-out that the fit never saw (ishikawa2023)
    screen      the interferon pathway in a measured screen (papalexi2021)
    stimuli     a reversion arm (t2ec_zreika2022); a vehicle, a withdrawal and doses
    prior       a partly right and a wholly wrong edge prior
    suggest     the suggested knock-out against random ones
    scale       time and memory with many arms; resuming; a Dask cluster
"""

import tempfile
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import wasabi
from bench import experiments
from bench.experiments import (
    PAIR,
    between_genes,
    chosen,
    command_line,
    experiment,
    fit,
    judged,
    measured,
    pair_precision,
    run_checks,
    seeds,
    show,
    show_calibration,
)
from bench.public import data_folder
from bench.timing import launch, local_cluster, timed
from bench.troubles import TROUBLES, Arm

_CELLS = 100  # at each time in each arm
_ISHIKAWA, _PAPALEXI = "ishikawa2023/cells.csv.gz", "papalexi2021/cells.csv.gz"
_PSEUDOCOUNT = 0.1


def _show_mean(what, each, **target):
    error = np.std(each, ddof=1) / np.sqrt(len(each)) if len(each) > 1 else np.nan
    show(f"{what} (+- {error:.3f})", np.mean(each), **target)


def knockouts(options):
    """a control and four factors"""
    for name in chosen(options, ("none", "all")):
        troubles, precisions, edges = TROUBLES * (name == "all"), [], []
        for seed in seeds(options):
            factors = experiment(options, seed, troubles, cells=_CELLS).factors[:4]
            arms = {"control": Arm()} | {gene: Arm(gene) for gene in factors}
            made = experiment(options, seed, troubles, arms, cells=_CELLS)
            result = fit(options, made.knockouts)
            precisions.append(pair_precision(result, made.truth))
            edges.append(judged(result, made.truth))
        least = 0.65 if troubles else 0.85
        show(
            f"{name}: mean of {np.round(precisions, 2).tolist()}", np.mean(precisions), least=least
        )
        edges = pd.concat(edges)
        show_calibration(name, edges)
        found = (edges.score[edges.true == 1] > 0.5).mean()
        show(f"{name}: true edges above 0.5", found, least=1 / 3 if troubles else 1 / 2)


def boolode(options):
    """beside reference fitting, with its authors' settings"""
    rivals, each = {"dyn-TF": 0.96, "HSC": 0.75}, []
    for name in chosen(options, rivals):
        cells = measured(options, f"boolode_knockouts/{name}/cells.csv.gz")
        truth = pd.read_csv(data_folder() / "boolode_knockouts" / name / "truth.csv")
        each.append(pair_precision(fit(options, cells, values="molecules", start="before"), truth))
        show(f"{name} (reference fitting {rivals[name]})", each[-1])
    show("mean", np.mean(each), least=0.92)


def _log_ratio(perturbed, baseline):
    return np.log2((perturbed + _PSEUDOCOUNT) / (baseline + _PSEUDOCOUNT))


def _measured_effect(cells, gene):
    """Of a knock-out on each other gene, averaged over the times."""
    means = cells.groupby(["knockout", "time"]).mean()
    return _log_ratio(means.loc[gene], means.loc["control"]).mean().drop(gene, errors="ignore")


def _agreement(result, gene, effect):
    """Of a measured `effect` with the predicted one: 0 if no effect is predicted at all."""
    table = wasabi.predict(result, knockout=gene).effects
    predicted = _log_ratio(table.perturbed, table.baseline).groupby(table.gene).mean()
    return effect.corr(predicted) if predicted.drop(gene, errors="ignore").any() else 0.0


def unseen(options):
    """Pearson correlation of log ratios to the control, over the other genes"""
    cells, each = measured(options, _ISHIKAWA), []
    for gene in chosen(options, ("POU5F1", "PRDM14", "NANOG")):
        result = fit(options, cells[cells.knockout != gene], stimulus=0)
        each.append(_agreement(result, gene, _measured_effect(cells, gene)))
        show(f"{gene} left out", each[-1])
    if each:
        show("mean (the best sum of baselines has 0.58)", np.mean(each), least=0.6)
    if chosen(options, ["halves"]):
        first = cells.groupby(["knockout", "time"]).sample(
            frac=0.5, random_state=options.first_seed
        )
        second, result = cells.drop(first.index), fit(options, first, stimulus=0)
        # The product of two halves' effects has no bias from noise, which would favour small arms.
        strength = pd.Series(
            {
                gene: (_measured_effect(first, gene) * _measured_effect(second, gene)).sum()
                for gene in sorted(set(cells.knockout) - {"control"})
            }
        )
        each = []
        for gene in strength.nlargest(5).index:
            other = _measured_effect(second, gene)
            each.append(_agreement(result, gene, other))
            ceiling = other.corr(_measured_effect(first, gene))
            show(f"{gene}, on the other half (the fitted cells have {ceiling:.2f})", each[-1])
        show("mean of those five", np.mean(each), least=0.8)


def _share_through(result, arm, gene):
    """The share of an arm's effect on the other genes that is lost once `gene` is knocked out."""
    control, treated = (
        wasabi.predict(result, condition=label, knockout=gene).effects.set_index("gene").drop(gene)
        for label in ("control", arm)
    )
    whole, left = (
        _log_ratio(treated[c], control[c]).abs().sum() for c in ("baseline", "perturbed")
    )
    return 1 - left / whole if whole else np.nan


def screen(options):
    """with --top 60; an edge is confident above 0.5"""
    cells = measured(options, _PAPALEXI)
    result = fit(options, cells, top=60)
    confident = between_genes(result.edges).query("score > 0.5")
    counts = confident.regulator.value_counts()
    rivals = counts.drop("STAT1", errors="ignore").head(3).to_dict()
    least = max(rivals.values(), default=0) + 1
    show(f"STAT1's confident targets (next: {rivals})", counts.get("STAT1", 0), least=least)
    graph = nx.DiGraph(confident[PAIR].to_numpy().tolist())
    below = nx.descendants(graph, "STAT1") if "STAT1" in graph else set()
    show("of PSMB9 and UBE2L6, below STAT1", len(below & {"PSMB9", "UBE2L6"}), least=2)
    for arm in ("IFNGR1", "IFNGR2", "JAK2"):
        show(
            f"{arm}: share of its effect through STAT1",
            _share_through(result, arm, "STAT1"),
            least=0.5,
        )

    random = np.random.default_rng(options.first_seed)
    sham = str(random.choice(sorted(set(result.data.genes) - set(cells.knockout))))
    relabelled = (cells.knockout == "control") & (random.random(len(cells)) < 0.3)
    result = fit(options, cells.assign(knockout=cells.knockout.mask(relabelled, sham)), top=60)
    said = [note for note in result.notes if sham in note and "no effect" in note.lower()]
    show(f"notes that name controls relabelled as {sham} as having no effect", len(said), least=1)
    print(*said, sep="\n")


def _design(arms):
    schedules = [
        f"0={arm.dose:g}" + (f",{arm.until:g}=0" if arm.until < np.inf else "")
        for arm in arms.values()
    ]
    return {
        "condition": "arm",
        "design": pd.DataFrame({"condition": list(arms), "stimulus": schedules}),
    }


def _reversion(options):
    tables = {"treated": "cells.csv", "reverted": "reversion.csv"}
    cells = pd.concat(
        measured(options, f"t2ec_zreika2022/{file}").assign(arm=arm) for arm, file in tables.items()
    ).reset_index(drop=True)
    result = fit(options, cells, **_design({"treated": Arm(), "reverted": Arm(until=24)}))
    last = cells[cells.time == 48].groupby("arm")[list(result.data.genes)].mean()
    table = wasabi.predict(result, stimulus={0: 1, 24: 0}, times=[48]).effects.set_index("gene")
    seen = _log_ratio(last.loc["reverted"], last.loc["treated"])
    what = "t2ec_zreika2022: correlation of the fitted and measured effects of reversion"
    show(what, seen.corr(_log_ratio(table.perturbed, table.baseline)))


def _dose_errors(options, seed):
    """At a dose of 0.6, in each gene's sd, after fitting the full dose alone and with 0.3 too."""
    arms = {"treated": Arm(), "low": Arm(dose=0.3), "middle": Arm(dose=0.6)}
    full, low, middle = (
        experiment(
            options, seed, (), {label: arm}, cells=_CELLS * (1 + 4 * (label == "middle")), repeat=n
        ).cells
        for n, (label, arm) in enumerate(arms.items())
    )
    del arms["middle"]
    seen = middle.drop(columns="arm").groupby("time").mean()
    for result in (
        fit(options, full.drop(columns="arm")),
        fit(options, pd.concat([full, low], ignore_index=True), **_design(arms)),
    ):
        table = wasabi.predict(result, stimulus=0.6).effects
        expected = table.pivot(index="time", columns="gene", values="perturbed")
        yield ((expected - seen).abs() / middle[seen.columns].std()).mean(axis=None)


def stimuli(options):
    """each simulated arm is added to the treated one"""
    if chosen(options, ["reversion"]):
        _reversion(options)
    extra = {"vehicle": Arm(dose=0), "withdrawal": Arm(until=24)}
    for name in chosen(options, extra):
        arms, gains = {"treated": Arm(), name: extra[name]}, []
        for seed in seeds(options):
            made = experiment(options, seed, (), arms, cells=_CELLS)
            alone = fit(options, made.pooled[made.cells.arm == "treated"])
            both = fit(options, made.cells, **_design(arms))
            gains.append(pair_precision(both, made.truth) - pair_precision(alone, made.truth))
        _show_mean(f"{name}: gain in precision", gains, least=0)
    if chosen(options, ["doses"]):
        one, two = np.mean([list(_dose_errors(options, seed)) for seed in seeds(options)], axis=0)
        show("error at an unseen dose, from one dose", one)
        show("error at an unseen dose, from two", two, most=one)


def _listed(made, genes, share, seed):
    """As many false edges as 60% of the true ones, and this `share` of the true, with signs."""
    true, random = between_genes(made.truth), np.random.default_rng(seed)
    pairs = between_genes(pd.MultiIndex.from_product([genes] * 2, names=PAIR).to_frame(index=False))
    false = pairs.merge(true, "left").query("sign.isna()")
    kept = round(share * len(true))
    false = false.sample(round(1.2 * len(true)) - kept, random_state=random)
    false["sign"] = random.choice(["+", "-"], len(false))
    return pd.concat([true.sample(kept, random_state=random), false], ignore_index=True)


def prior(options):
    """the change in precision; both lists are equally long, and false edges join any two genes"""
    for name in chosen(options, ("none", "all")):
        gains = {0.6: [], 0.0: []}
        for seed in seeds(options):
            made = experiment(options, seed, TROUBLES * (name == "all"))
            plain = fit(options, made.pooled)
            for share, each in gains.items():
                result = fit(
                    options, made.pooled, edge_prior=_listed(made, plain.data.genes, share, seed)
                )
                each.append(pair_precision(result, made.truth) - pair_precision(plain, made.truth))
        _show_mean(f"{name}: 60% of the true edges and as many false", gains[0.6], least=0.1)
        _show_mean(f"{name}: only false edges", gains[0.0], least=-0.02)


def _suggestion_gains(options, seed):
    made = experiment(options, seed, cells=_CELLS)
    result = fit(options, made.pooled)

    def gain(gene):
        arm = experiment(options, seed, (), {gene: Arm(gene)}, cells=_CELLS, repeat=1)
        both = fit(options, pd.concat([made.knockouts, arm.knockouts], ignore_index=True))
        return pair_precision(both, made.truth) - pair_precision(result, made.truth)

    best = wasabi.suggest(result, cells=_CELLS)["gene"].iloc[0]
    others = np.random.default_rng(seed).choice(result.data.genes, 3, replace=False).tolist()
    return gain(best), np.mean([gain(gene) for gene in others])


def suggest(options):
    """the gain in precision from one more arm; three random genes per network"""
    best, random = np.transpose([_suggestion_gains(options, seed) for seed in seeds(options, 12)])
    _show_mean("a random knock-out", random)
    _show_mean("the suggested one", best, least=max(2 * random.mean(), 0))
    _show_mean("the suggested one less twice a random one", best - 2 * random, least=0)


def _resumed(cells, after: float, jobs):
    """The edges of a run that is killed `after` some seconds, and then started again."""
    with tempfile.TemporaryDirectory() as name:
        out = Path(name) / "out"
        child = launch(Path(name), cells, out=str(out), jobs=1)
        while child.poll() is None and not out.exists():
            time.sleep(0.05)
        time.sleep(after)
        if child.poll() is not None:
            raise SystemExit("The run ended before it could be interrupted: use more --cells.")
        child.kill()
        child.wait()
        return timed(cells, out=str(out), jobs=jobs).edges


def scale(options):
    """wall times; screens come from the repository's own simulator"""
    seed, jobs = options.first_seed, options.jobs
    if chosen(options, ["ishikawa2023"]):
        seconds = timed(measured(options, _ISHIKAWA), stimulus=0, jobs=jobs).seconds
        show("ishikawa2023: seconds", seconds, most=120)
    if chosen(options, ["large"]):
        genes, seconds = 10 * options.genes, {}
        made = experiments.screen(seed, genes, 2 * genes // 3, options.cells or 500)
        labels = made.cells.arm.unique()
        for arms in (max(2, len(labels) // 4), len(labels)):
            cells = made.knockouts[made.cells.arm.isin(labels[:arms])]
            run = timed(cells, jobs=jobs)
            seconds[arms] = run.seconds
            show(f"{arms} arms, {genes} genes, {len(cells)} cells: seconds", run.seconds, most=900)
            show("    GiB", run.gib, most=4)
            show("    precision", pair_precision(run, made.truth))
        (few, short), (many, long) = seconds.items()
        show(
            "exponent of time in the number of arms",
            np.log(long / short) / np.log(many / few),
            most=1,
        )
    if chosen(options, ["same"]):
        cells = experiments.screen(seed, options.genes, 10, options.cells or 500).knockouts
        plain = timed(cells, jobs=1)
        resumed = _resumed(cells, plain.seconds / 2, jobs)
        show("the same edges after an interruption", resumed.equals(plain.edges), least=1)
        with local_cluster(2) as cluster:
            remote = timed(cells, scheduler=cluster.scheduler_address).edges
        show("the same edges on a Dask cluster", remote.equals(plain.edges), least=1)


CHECKS = {
    check.__name__: check
    for check in (knockouts, boolode, unseen, screen, stimuli, prior, suggest, scale)
}

if __name__ == "__main__":
    run_checks(command_line(__doc__, CHECKS), CHECKS)
