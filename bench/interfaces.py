"""Wall seconds of every interface, from Python and as a command, as one Markdown table.

python -m bench.interfaces [GROUP ...] [--size small|large] [--cpu]

A command's time includes starting Python and its imports; that of `infer` and `snapshot` also
includes reading, saving and the report. Whatever is quick runs twice, and the better time counts.
"""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import chdir
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import wasabi
from bench import troubles
from wasabi import snapshot
from wasabi.estimation import known_rates
from wasabi.estimation.depth import estimate_depth
from wasabi.inference.marginal.rates import gene_rates
from wasabi.inference.marginal.unregulated import unregulated_network
from wasabi.snapshot.tasks import HERE
from wasabi.waves import find_waves

SEED = 4117
TIMES = wasabi.examples.PAPER_TIMES
SIZES = ("small", "large")
REPEATED_BELOW = 0.4  # seconds


class Table:
    """Times calls and commands, and keeps a row for each step, under its group's heading."""

    def __init__(self, clock):
        self.clock, self.heading, self.size = clock, "", ""
        self.rows = defaultdict(lambda: defaultdict(dict))

    def python(self, step, function, *arguments, **keywords):
        seconds, result = self.measure(partial(function, *arguments, **keywords))
        self.record(step, "Python", seconds)
        return result

    def command(self, step, line):
        self.record(step, "command", self.process("-m", "wasabi", *line.split()))

    def process(self, *arguments):
        command = [sys.executable, *arguments]
        return self.measure(partial(subprocess.run, command, check=True, stdout=subprocess.PIPE))[0]

    def measure(self, call):
        seconds = []
        while not seconds or (len(seconds) < 2 and seconds[0] < REPEATED_BELOW):
            start = self.clock()
            result = call()
            seconds.append(self.clock() - start)
        return min(seconds), result

    def record(self, step, interface, seconds):
        self.rows[self.heading][step][self.size, interface] = seconds
        print(f"{seconds:7.2f}  {step} ({self.size}, {interface})", file=sys.stderr)

    def __str__(self):
        columns = [(size, interface) for size in SIZES for interface in ("Python", "command")]
        lines = [["Seconds", *(f"{size.title()}, {how}" for size, how in columns)]]
        lines.append(["---", *["---:"] * len(columns)])
        for heading, rows in self.rows.items():
            lines.append([f"**{heading}**", *[""] * len(columns)])
            for step, row in rows.items():
                lines.append([step, *(_seconds(row.get(column)) for column in columns)])
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _seconds(value):
    return "" if value is None else "<0.01" if value < 0.01 else f"{value:.{1 + (value < 10)}f}"


def tree_course(genes, cells):
    network = wasabi.examples.tree(genes, SEED)
    return network, wasabi.simulate(network, TIMES, cells, seed=SEED)


def start(table, large):
    """Start-up"""
    if not large:
        table.record("`import wasabi`", "Python", table.process("-c", "import wasabi"))
        table.command("`wasabi --help`", "--help")
        table.command("`wasabi demo`", f"demo --seed {SEED}")


def data(table, large):
    """Data: 10 genes by 900 cells; 1,000 genes by 4,500 cells (Excel: 50 genes)"""
    genes, cells = (1000, 500) if large else (10, 100)
    network = wasabi.examples.tree(genes, SEED)
    course = table.python("simulate", wasabi.simulate, network, TIMES, cells, seed=SEED)
    frame = course.to_frame()
    frame.to_csv("cells.csv", index=False)
    quickly = {"method": "gzip", "compresslevel": 1}
    frame.to_csv("cells.tsv.gz", sep="\t", index=False, compression=quickly)
    frame[["time", *course.genes[:50]]].to_excel("cells.xlsx", index=False)
    course.to_anndata().write_h5ad("cells.h5ad")
    table.python("read a DataFrame", wasabi.read, frame)
    for ending in (".csv", ".tsv.gz", ".xlsx", ".h5ad"):
        table.python(f"read {ending}", wasabi.read, f"cells{ending}")
    d0, d1 = ([network.nodes[gene][rate] for gene in course.genes] for rate in ("d0", "d1"))
    table.python("waves", find_waves, course, d0, d1)


def estimation(table, large):
    """Estimation: 10 genes by 900 cells; 50 genes by 4,500 cells"""
    network, course = tree_course(*((50, 500) if large else (10, 100)))
    random, chases = np.random.default_rng(SEED), (0, 1, 2, 4, 8)
    decay = pd.DataFrame(
        (
            (gene, chase, np.exp(random.normal(-network.nodes[gene]["d0"] * chase, 0.05)))
            for gene in course.genes
            for chase in chases
        ),
        columns=["gene", "chase", "value"],
    )
    means = course.to_frame().groupby("time").mean()
    lagged = 100 * (1 + means.ewm(alpha=0.5).mean())
    proteins = lagged.melt(var_name="gene", ignore_index=False).reset_index()
    known = table.python("mRNA decay", known_rates, course, decay=decay)
    table.python("protein rates", known_rates, course, proteins=proteins)
    depth = table.python("depth", estimate_depth, course)
    rates = table.python("lifetimes", gene_rates, course, known, None)
    table.python("promoter rates, on one core", unregulated_network, course, rates, depth, 0, HERE)


def marginal(table, large):
    """Marginal method: 10 genes by 900 cells; 20 genes by 4,500 cells"""
    _, course = tree_course(*((20, 500) if large else (10, 100)))
    course.to_frame().to_csv("cells.csv", index=False)
    table.python("infer", wasabi.infer, course, method="marginal", progress=False)
    table.command("infer", "infer cells.csv --method marginal --out run --overwrite --quiet")


def joint(table, large):
    """Joint method: 10 genes by 900 cells; 50 genes by 4,500 cells"""
    _, course = tree_course(*((50, 500) if large else (10, 100)))
    course.to_frame().to_csv("cells.csv", index=False)
    result = table.python("infer", wasabi.infer, course, progress=False)
    table.command("infer", "infer cells.csv --out run --overwrite --quiet")
    use_result(table, result, course.genes, {"graphml": "graphml", "h5ad": "h5ad"})


def experiment(table, large):
    """Uneven cells in arms: 12 genes, 2 arms and 1,800 cells; 40 genes, 5 arms and 9,000 cells"""
    net = troubles.circuit(SEED, 40 if large else 12)
    *done, new = net.names[: 5 if large else 2].tolist()
    uneven, count = ("depth", "batch", "cycle", "clock"), 200 if large else 100

    def sequence(path, arms, seed):
        cells = troubles.cells_of(net, seed, uneven, arms, cells=count)
        cells.rename(columns={"arm": "knockout"}).to_csv(path, index=False)

    sequence("cells.csv", {"control": troubles.Arm()} | {g: troubles.Arm(g) for g in done}, SEED)
    sequence("new.csv", {new: troubles.Arm(new)}, SEED + 1)
    net.truth(uneven).iloc[::2].to_csv("prior.csv", index=False)
    quietly, fit = {"progress": False}, "infer with an edge prior"
    result = table.python(fit, wasabi.infer, "cells.csv", edge_prior="prior.csv", **quietly)
    table.command(fit, "infer cells.csv --edge-prior prior.csv --out run --overwrite --quiet")
    table.python("cells into an AnnData", result.write_to, result.data.to_anndata())

    predict = partial(wasabi.predict, result, knockout=new, **quietly)
    line = f"predict run --knockout {new} --overwrite --quiet"
    table.python("predict from an arm", predict, condition=done[0])
    table.command("predict from an arm", f"{line} --condition {done[0]} --out effects.csv")
    table.python("predict with fates", lambda: predict().fates)
    table.command("predict with fates", f"{line} --fates-out fates.csv")
    write = partial(wasabi.write_report, path="page.html", overwrite=True)
    table.python("predict with its page", lambda: write(predict()))
    table.command("predict with its page", f"{line} --report page.html")
    table.python("screen", wasabi.screen, result, target=(gene := net.names[-1]), **quietly)
    table.command("screen", f"screen run --target {gene}")
    table.python("suggest", wasabi.suggest, result, **quietly)
    table.command("suggest", "suggest run")
    table.python("report", write, result)
    table.command("report", "report run --out page.html --overwrite")
    table.python("reweigh with a new arm", wasabi.reweigh, result, "new.csv", **quietly)
    table.command("reweigh with a new arm", "reweigh run new.csv --out more --overwrite --quiet")


def snapshots(table, large):
    """Snapshot: 3 genes by 300 cells; 6 genes by 5,000 cells, with four fates"""
    examples = snapshot.examples
    network = examples.toggle_switches() if large else examples.feed_forward_loop("AND")
    cells, _ = examples.sample(network, 5000 if large else 300, seed=SEED)
    duration = network.graph["duration"]
    snapshot_steps(table, cells, network, duration)
    pd.DataFrame(cells.values, cells.cells, cells.genes).to_csv("cells.csv", index_label="cell")
    settings = {"root": "cell0", "duration": duration, "progress": False}
    result = table.python("all steps", wasabi.infer_snapshot, cells, **settings)
    line = f"snapshot cells.csv --root cell0 --duration {duration} --out run --overwrite --quiet"
    table.command("all steps", line)
    table.python("simulate", snapshot.simulate, result.best, np.linspace(0, duration, 100))
    use_result(table, result, cells.genes, {"sbml": "xml"})


def snapshot_steps(table, cells, network, duration):
    """Each on one core. The first three see at most 2,500 cells, as they do in `order_cells`."""
    values = cells.values
    some = values[:: -(-len(values) // 2500)]
    embedding = table.python("diffusion map", snapshot.diffusion_map, some)
    branches = table.python("branches", snapshot.find_branches, some, embedding, 0)
    table.python("Wanderlust", snapshot.wanderlust, some, 0, branches)
    ordering = table.python("those three as `order_cells`", snapshot.order_cells, cells, "cell0")
    series = table.python("emulators", snapshot.emulate, values, ordering)
    table.python("GENIE3", snapshot.genie3, values)
    gene = cells.genes[-1]
    logic = {gene: network.nodes[gene]["logic"]}
    fit = partial(snapshot.fit_genes, series, cells.genes, logic, duration=duration)
    model = table.python("fit of one gene's model", fit)
    table.python("its evidence", snapshot.integrate_evidence, [model])
    table.python("its posterior", snapshot.sample_posteriors, [model])


def use_result(table, result, genes, exports):
    """All that follows an inference; `exports` maps formats to their files' endings."""
    table.python("save", result.save, "saved", overwrite=True)
    table.python("load", wasabi.load, "saved")
    hub = max(genes, key=lambda gene: len(nx.descendants(result.best, gene)))
    table.python("predict a knock-out", wasabi.predict, result, knockout=hub)
    table.command("predict a knock-out", f"predict saved --knockout {hub}")
    table.python("suggest", wasabi.suggest, result)
    table.command("suggest", "suggest saved")
    table.python("report", wasabi.write_report, result, "page.html", overwrite=True)
    table.command("report", "report saved --out page.html --overwrite")
    loading = table.process("-c", "import wasabi; wasabi.load('saved')")
    whole = table.rows[table.heading]["report"][table.size, "command"]
    table.record("report, less start-up and loading", "command", whole - loading)
    for form, ending in exports.items():
        step, write = f"export {form}", getattr(wasabi.export, form)
        table.python(step, write, result, f"export.{ending}", overwrite=True)
        table.command(step, f"export saved --out export.{ending} --overwrite")


GROUPS = {
    group.__name__: group
    for group in (start, data, estimation, marginal, joint, experiment, snapshots)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=GROUPS, help=", ".join(GROUPS))
    parser.add_argument("--size", choices=SIZES)
    parser.add_argument("--cpu", action="store_true", help="CPU seconds, for a busy machine")
    options = parser.parse_args()
    # As pip does on installing; a checkout may have no bytecode, and would compile at each start.
    compileall.compile_dir(Path(wasabi.__file__).parent, quiet=1)
    table = Table((lambda: sum(os.times()[:4])) if options.cpu else time.perf_counter)
    for group in [GROUPS[name] for name in options.groups]:
        for size in [options.size] if options.size else SIZES:
            table.heading, table.size = group.__doc__, size
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                group(table, size == "large")
    print(table)


if __name__ == "__main__":
    main()
