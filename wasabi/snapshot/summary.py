"""From the selected models to the result: posteriors, graphs, tables and notes."""

from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from wasabi.data.cells import Snapshot
from wasabi.data.names import listed
from wasabi.model.edge_prior import EdgePrior
from wasabi.model.trust import Trust
from wasabi.snapshot import tables
from wasabi.snapshot.fit.emulators import PseudoSeries, on_grid
from wasabi.snapshot.fit.likelihoods import LatentCells
from wasabi.snapshot.fit.priors import BIAS_SD, KINETIC, ParameterName, Tie
from wasabi.snapshot.fit.sampling import sample_posteriors, unsettled
from wasabi.snapshot.fit.selection import RivalNetwork, Selection
from wasabi.snapshot.graphs import to_graph
from wasabi.snapshot.measurement import Expression, to_levels
from wasabi.snapshot.ordering.times import Ordering
from wasabi.snapshot.result import SnapshotResult
from wasabi.snapshot.tasks import Runner


class Findings(NamedTuple):
    """About the cells that were ordered and the genes that vary, which `known` names."""

    expression: Expression
    ordering: Ordering
    series: PseudoSeries
    selection: Selection
    known: EdgePrior
    trust: Trust


def summarise(
    data: Snapshot,
    ordering: Ordering,
    findings: Findings,
    duration: float | None,
    run: Runner,
    seed: int,
) -> SnapshotResult:
    """`data` and `ordering` hold all cells, and `data` its constant genes too."""
    expression, timed, series, selection, known, trust = findings
    genes, branches, blocks = known.genes, ordering.branches, selection.blocks
    whole = isinstance(blocks[0].cells, LatentCells)

    logs = {key: x for block in blocks for key, x in block.logs.items()}
    chains = np.concatenate(sample_posteriors(blocks, run, seed), axis=2)
    parameters, diagnostics = tables.posterior_tables(blocks, chains, genes, branches)
    models = tables.model_table(selection.alternatives, genes, run, seed)
    fitted = np.empty_like(series.curves)
    for block in blocks:
        fitted[[g for g, _ in block.structure]] = on_grid(
            block.posterior().curves(block.fit["logs"])
        )

    attributes = {
        "duration": float(duration or 1),
        "time_unit": "time" if duration else "pseudotime",
        "branches": list(branches),
        "branch_weights": timed.weights.mean(axis=0).tolist(),
        **expression.graph_attributes(),
    }
    scores = selection.edges.sum(axis=0)
    expected = series.at(timed)
    noise = {gene: expression.node_attributes(g, expected[:, g]) for g, gene in enumerate(genes)}
    candidates = _candidates(selection, _unfitted(series) | logs, genes, attributes)
    for network in candidates:
        nx.set_node_attributes(network, noise)
        _add_constant_genes(network, data, data.cells.index(ordering.root))
        for source, target, edge in network.edges(data=True):
            edge["score"] = float(min(scores[genes.index(target), genes.index(source)], 1))
    constant = [gene for gene in data.genes if gene not in genes]
    notes = [*data.notes, *known.notes, *expression.notes, *ordering.notes]
    if np.isfinite(ordering.time).any():
        notes += [selection.note, *known.trust_notes(trust)]
        notes += _notes(duration, constant, models, diagnostics)
        notes += _tie_notes(blocks[0].priors.ties, genes)
    return SnapshotResult(
        edges=tables.edge_scores(candidates[0], selection.edges, known, trust),
        candidates=candidates,
        notes=notes,
        data=data,
        cells=ordering.to_frame(data.cells, duration or 1),
        models=models,
        parameters=parameters,
        draws=np.exp(np.concatenate(chains)),
        diagnostics=diagnostics,
        curves=tables.curve_table(series, fitted, genes, branches, duration or 1),
        root=ordering.root,
        method="network" if whole else "genes",
        duration=float(duration or 1),
        time_unit="time" if duration else "pseudotime",
        ties=_describe_ties(blocks[0].priors.ties, genes),
    )


def _unfitted(series: PseudoSeries) -> dict[ParameterName, float]:
    """What fits by gene lack: the noise, and biases that nudge each branch towards its fate."""
    noise = {ParameterName("noise", g): float(np.log(sd)) for g, sd in enumerate(series.noise)}
    leads = np.ndenumerate(series.lead)
    return noise | {ParameterName("bias", g, b): BIAS_SD * float(lead) for (g, b), lead in leads}


def _candidates(
    selection: Selection,
    logs: dict[ParameterName, float],
    genes: tuple[str, ...],
    attributes: dict[str, Any],
) -> list[nx.DiGraph]:
    """The best network, then the others."""
    best = tuple(sorted(gene for block in selection.blocks for gene in block.structure))
    copies = sum(other.odds for other in selection.others if other.structure == best)
    found = [RivalNetwork(best, logs, 1 + copies)]
    found += [other for other in selection.others if other.structure != best]
    total = sum(each.odds for each in found)
    return [
        to_graph(structure, logs | own, genes, weight=odds / total, **attributes)
        for structure, own, odds in found
    ]


def _add_constant_genes(network: nx.DiGraph, data: Snapshot, root: int) -> None:
    decay = 1 / network.graph["duration"]
    for gene, level in zip(
        data.genes, to_levels(network, data.values[root]).clip(0).tolist(), strict=True
    ):
        if gene not in network:
            network.add_node(
                gene,
                **{"alpha": level * decay, "lambda": decay, "initial": level, "noise": 0.0},
                terms=[[]],
                logic="constitutive",
                bias=[1.0] * len(network.graph["branches"]),
            )


def _describe_ties(ties: tuple[Tie, ...], genes: tuple[str, ...]) -> list[str]:
    """The automatic ties, each of one parameter over all genes, are written as one."""
    if ties and ties[0].spread:
        ties = (Tie(ties[0].genes, tuple(name for tie in ties for name in tie.names)),)
    return [tie.describe(genes) for tie in ties]


def _tie_notes(ties: tuple[Tie, ...], genes: tuple[str, ...]) -> list[str]:
    if ties and ties[0].spread:
        spreads = ", ".join(f"{tie.names[0]} to within {tie.spread:.0%}" for tie in ties)
        spreads = spreads.replace("alpha", "alpha / lambda")
        return [f"Parameters that look alike in all genes were drawn together: {spreads}."]
    shared = "; ".join(_describe_ties(ties, genes))
    return [f"Parameters shared between genes: {shared}."] if ties else []


def _notes(
    duration: float | None,
    constant: list[str],
    models: pd.DataFrame,
    diagnostics: pd.DataFrame,
) -> list[str]:
    notes = ["Cells are taken to have been caught evenly over the process."]
    if duration is None:
        notes.append(
            "No duration was given, so alpha and lambda are per unit of pseudotime, "
            "which runs from 0 to 1."
        )
    if constant:
        notes.append(f"Genes that never vary were given no edges: {listed(constant)}.")
    if models["tied"].any():
        targets = listed(models["target"][models["tied"]].unique())
        notes.append(f"The data cannot tell the best models apart for {targets}.")
    kinetic = diagnostics[diagnostics["parameter"].isin(KINETIC)]
    if len(rough := kinetic[unsettled(kinetic["rhat"], kinetic["ess"])]):
        notes.append(
            f"The chains mixed poorly for {listed(rough['target'].unique())}: "
            "take those intervals as rough."
        )
    return notes
