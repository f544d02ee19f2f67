"""The joint method, from the problem to its candidates."""

from __future__ import annotations

import networkx as nx
import numpy as np
import pandas as pd

from wasabi.data.cells import STIMULUS, TimeCourse
from wasabi.data.names import amount, listed
from wasabi.estimation.depth import Depth, estimate_depth, network_measured_like
from wasabi.inference.fit import measure_fits
from wasabi.inference.genes import gene_notes, gene_table
from wasabi.inference.joint.candidates import calibrate_candidates, refit_seconds
from wasabi.inference.joint.draws import draw_networks
from wasabi.inference.joint.graphs import steady_gene
from wasabi.inference.joint.observations import observe
from wasabi.inference.joint.posterior import edge_probabilities, pool_options
from wasabi.inference.joint.setting import Rules, Setting, refuse_crowded_targets
from wasabi.inference.joint.sweeps import SWEEPS, run_chains, sweep_seconds
from wasabi.inference.joint.timeline import timeline
from wasabi.inference.problem import Problem, Search
from wasabi.model.distance import Marginals
from wasabi.parallel.run import Run
from wasabi.results.edges import candidate_columns, edge_table
from wasabi.waves import find_waves

CANDIDATES = 20
_PARAMETERS = ("d0", "d1", "burst_size", "kon_min", "kon_max")
_POORLY_EXPLAINED = 0.35  # share of the genes
_FEW_GENES = 12  # up to here, twice the chains cost under a second


def search(problem: Problem, run: Run) -> Search:
    """Sweep several chains, pool what they weighed, and draw whole networks from it."""
    refuse_crowded_targets(problem.prior)
    data, known = problem.data, problem.known
    depth = estimate_depth(data)
    varying = np.ptp(data.values, axis=0) > 0
    unwired = _unwired(data, depth)
    if varying.any():
        cells = observe(data, varying, depth.factors)
        line = timeline(cells.times, cells.genes, known)
        rules = Rules.of(problem.prior, cells.genes)
        setting = Setting(cells, line, rules, known.dilution * line.unit, problem.seed)
        candidates, edges = _explore(problem, setting, unwired, run)
    else:
        candidates, none = [unwired], np.zeros((0, 1))
        edges = edge_table((), none, none, none > 0, consensus=none, theta=none)
        measure_fits(candidates, Marginals(data), problem.seed, run)

    best = candidates[0]
    d0, d1, s1 = ([best.nodes[gene][rate] for gene in data.genes] for rate in ("d0", "d1", "s1"))
    factors = None if data.depth is None else depth.factors
    waves = find_waves(data, d0, d1, s1=s1, proteins=known.proteins, depth=factors)
    genes = gene_table(data, best, waves, _PARAMETERS)
    notes = [*_assumptions(problem, genes[varying], depth), *gene_notes(data, best, genes)]
    return Search(candidates, edges, genes, waves.table, notes)


def _explore(
    problem: Problem, setting: Setting, unwired: nx.DiGraph, run: Run
) -> tuple[list[nx.DiGraph], pd.DataFrame]:
    count = problem.chains or (4 if setting.genes <= _FEW_GENES else 2)
    run.expect(SWEEPS * sweep_seconds(setting, count) + 4 * refit_seconds(setting))
    chains, shared = run_chains(setting, count, run)
    options = pool_options(chains)
    drawn = draw_networks(options, chains[0].order, problem.candidates or CANDIDATES, problem.seed)
    candidates = calibrate_candidates(problem, setting, shared, chains, drawn, unwired, run)
    chance, lean = edge_probabilities(setting, shared, options)
    genes, weighed = setting.cells.genes, setting.rules.activates | setting.rules.inhibits
    columns = candidate_columns(genes, candidates)
    return candidates, edge_table(genes, chance, (lean >= 0).astype(float), weighed, **columns)


def _unwired(data: TimeCourse, depth: Depth) -> nx.DiGraph:
    """Every gene steady at the first cell's value, which is right for those that never vary."""
    network = network_measured_like(data, depth, burn_in=0.0)
    network.graph["weight"] = 1.0
    decay = 1 / float(np.ptp(data.sampling_times))
    for gene, level in zip(data.genes, data.values[0].tolist(), strict=True):
        network.add_node(gene, **steady_gene(level, decay))
    return network


def _assumptions(problem: Problem, genes: pd.DataFrame, depth: Depth) -> list[str]:
    lines = []
    for rate, molecule in (("d0", "mRNA"), ("d1", "Protein")):
        fitted = genes.loc[~genes.index.isin(getattr(problem.known, rate)), rate]
        if len(fitted):
            lines.append(
                f"{molecule} half-lives were estimated from the cells for "
                f"{amount(len(fitted), 'gene')}: the median is {np.log(2) / fitted.median():.3g} "
                "units of time. --rates sets them."
            )
    varying = {STIMULUS, *genes.index}
    required = [(a, b) for b in problem.prior.genes for a in problem.prior.required_of(b)]
    if idle := [f"{a} -> {b}" for a, b in required if not varying >= {a, b}]:
        lines.append(f"Required, but left out as a gene in them never varies: {listed(idle)}.")
    if depth.sd:
        source = "the genes at hand" if problem.data.depth is None else "all genes"
        lines.append(
            f"Cells differ in depth (sd {depth.sd:.2f} in the logarithm, judged from {source}), "
            "which was allowed for."
        )
    unsettled = genes["status"].isin(["unexplained", "partly explained"])
    if unsettled.any():
        lines.append(
            "In simulations, a change that no edge explains follows its fitted course while the "
            "stimulus is on, whatever other genes do."
        )
    if unsettled.mean() > _POORLY_EXPLAINED:
        lines.append(
            "The model leaves much of the response unexplained. Genes may covary for reasons "
            "that it lacks, such as the cell cycle, so the edges are less sure than their scores."
        )
    return lines
