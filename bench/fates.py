"""Simulated cells against real ones, and predicted fates against true ones.

python -m bench.fates held-out knockouts screen
"""

import time

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans

import wasabi
from bench import experiments, troubles
from bench.experiments import fit, show
from bench.public import data_folder
from bench.troubles import Arm

_MARKERS = 4  # of each fate
_ENDODERM = ["Col4a2", "Dab2", "Gata4", "Gata6", "Lamb1", "Pdgfra", "Sox17", "Sparc"]
_ECTODERM = ["Cd24a", "Cdh2", "Meis1", "Nes", "Pax6", "Sox1", "Sox11"]


def energy_distance(first: np.ndarray, second: np.ndarray) -> float:
    """The unbiased estimate of 2 E|X - Y| - E|X - X'| - E|Y - Y'|."""
    return 2 * cdist(first, second).mean() - pdist(first).mean() - pdist(second).mean()


def held_out(options) -> None:
    """Distances to the half of the cells that was not fitted; lineages from a fit to all."""
    sets = {"kameneva2021": ("data.h5ad", 0.30), "semrau2017": ("cells.csv", 0.05)}
    for name in experiments.chosen(options, sets):
        file, most = sets[name]
        cells = wasabi.read(data_folder() / name / file).to_frame()
        fitted = cells.groupby("time").sample(frac=0.5, random_state=options.first_seed)
        unseen = _logs(cells.drop(fitted.index))
        rivals = (("simulated", _simulated(options, fitted), most), ("fitted", _logs(fitted), None))
        for what, made, target in rivals:
            gaps = [energy_distance(made.loc[t], unseen.loc[t]) for t in unseen.index.unique()]
            show(f"{name}: energy distance of the {what} cells", np.mean(gaps), most=target)
        if name == "semrau2017":
            _lineages(_logs(cells), _simulated(options, cells))


def _logs(cells: pd.DataFrame) -> pd.DataFrame:
    return np.log1p(cells.set_index("time"))


def _simulated(options, cells: pd.DataFrame) -> pd.DataFrame:
    prediction = wasabi.predict(fit(options, cells), cells=1000, progress=False)
    return _logs(prediction.baseline_cells.to_frame())


def _lineages(real: pd.DataFrame, simulated: pd.DataFrame) -> None:
    found = [
        np.corrcoef([each.loc[96, genes].sum(axis=1) for genes in (_ENDODERM, _ECTODERM)])[0, 1]
        for each in (real, simulated)
    ]
    what = f"semrau2017: lineages' correlation at 96 h, {found[1]:.2f} against {found[0]:.2f}"
    show(what, abs(found[1] - found[0]), most=0.2)
    for count in (4, 6):
        clusters = KMeans(count, n_init=10, random_state=0).fit(real)
        shares = [
            pd.crosstab(each.index, clusters.predict(each), normalize="index")
            for each in (real, simulated)
        ]
        gap = shares[0].sub(shares[1], fill_value=0).abs().max(axis=None)
        show(f"semrau2017: largest error in the share of one of {count} clusters", gap, most=0.1)


def toggle(seed: int, genes: int) -> troubles.Circuit:
    """A circuit whose genes 2 and 3 inhibit each other, and are the masters of two fates.

    Gene 0 follows the stimulus and activates the first; the stimulus activates the second. The
    last genes are the fates' markers.
    """
    net, markers = troubles.circuit(seed, genes), np.arange(genes - 2 * _MARKERS, genes)
    net.signs[:, 0], net.needs_both[2:4], net.unmeasured[:4] = 1, True, False
    net.inputs[:, 2:4], net.signs[:, 2:4] = [[0, genes], [3, 2]], [[1], [-1]]
    # The second master would otherwise win, for being a step nearer to the stimulus.
    net.d1[0], net.thresholds[:, 2:4] = 4 * net.d1[0], [[0.3], [0.25]]
    net.inputs[:, markers], net.signs[:, markers] = np.repeat([2, 3], _MARKERS), 1
    return net


def _typed(net: troubles.Circuit, cells: pd.DataFrame) -> pd.DataFrame:
    """With each cell's `type`, by which fate's markers reach a third of their full level."""
    markers = slice(-2 * _MARKERS, None)
    levels = cells[net.names[markers]].to_numpy().reshape(-1, 2, _MARKERS).sum(axis=2)
    levels = levels / net.counts[markers].reshape(2, _MARKERS).sum(axis=1)
    fates = np.take(["first", "second"], levels.argmax(axis=1))
    return cells.assign(type=np.where(levels.max(axis=1) > 1 / 3, fates, "progenitor"))


def _true_shares(net: troubles.Circuit, seed: int, gene: str | None, trouble) -> pd.Series:
    """By type and time, where no cell escapes the knock-out."""
    arms = {"arm": Arm(gene, edited=1.0)}
    cells = _typed(net, troubles.cells_of(net, seed + 1, trouble, arms, troubles.TIMES[-3:], 1500))
    return pd.crosstab(cells["type"], cells["time"], normalize="columns").stack()


def knockouts(options) -> None:
    """Shares of fates at the last three times, after knock-outs that the fit has not seen."""
    settings = {"control": ((), False), "arms": ((), True), "delayed": (("depth", "clock"), False)}
    for name in experiments.chosen(options, settings):
        (trouble, with_arms), rows = settings[name], []
        for seed in experiments.seeds(options):
            net = toggle(seed, options.genes)
            seen = net.names[[1, 4]].tolist() if with_arms else []
            arms = {"control": Arm()} | {gene: Arm(gene) for gene in seen}
            cells = _typed(
                net, troubles.cells_of(net, seed, trouble, arms, cells=options.cells or 200)
            )
            cells = cells.rename(columns={"arm": "knockout"}) if seen else cells.drop(columns="arm")
            result, before = (
                fit(options, cells, groups="type"),
                _true_shares(net, seed, None, trouble),
            )
            for gene in net.names[[0, 2, 3]].tolist():
                fates = wasabi.predict(result, knockout=gene, times=troubles.TIMES[-3:]).fates
                true = {"true": _true_shares(net, seed, gene, trouble), "before": before}
                table = fates.set_index(["group", "time"])
                columns = {
                    key: each.reindex(table.index, fill_value=0) for key, each in true.items()
                }
                rows.append(table.assign(seed=seed, gene=gene, **columns).reset_index())
        _show_fates(name, pd.concat(rows, ignore_index=True))


def _show_fates(name: str, table: pd.DataFrame) -> None:
    def variation(column: str) -> float:
        gaps = (table[column] - table["true"]).abs()
        return gaps.groupby([table.seed, table.gene, table.time]).sum().mean() / 2

    show(f"{name}: total variation of the predicted shares", variation("perturbed"), most=0.15)
    show(
        f"{name}: that over predicting no change",
        variation("perturbed") / variation("before"),
        most=0.5,
    )
    types = table[table.group != "unlike any"]
    covered = types["true"].between(types.perturbed_low, types.perturbed_high)
    show(f"{name}: true shares within their interval", covered.mean(), least=0.85)
    show(
        f"{name}: mean width of the intervals", (types.perturbed_high - types.perturbed_low).mean()
    )


def screen(options) -> None:
    """Every knock-out and over-expression of 50 genes."""
    net = toggle(options.first_seed, 50)
    cells = _typed(net, troubles.cells_of(net, 0, ("depth", "clock"))).drop(columns="arm")
    result = fit(options, cells, groups="type")
    wall, processor = time.perf_counter(), time.process_time()
    table = wasabi.screen(result, target="first", progress=False)
    show(f"seconds for {len(table)} perturbations", time.perf_counter() - wall, most=20)
    show("seconds of processor time", time.process_time() - processor)
    ranked = table.query("perturbation == 'knockout'").gene.tolist()
    show("rank of the rival master's knock-out, of 50", ranked.index(net.names[3]) + 1)


if __name__ == "__main__":
    checks = {"held-out": held_out, "knockouts": knockouts, "screen": screen}
    experiments.run_checks(experiments.command_line(__doc__, checks), checks)
