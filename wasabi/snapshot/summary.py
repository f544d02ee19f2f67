"""From the selected models to the result: posteriors, graphs, tables and notes."""

from __future__ import annotations

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from wasabi.data.cells import Snapshot
from wasabi.snapshot import tables
from wasabi.snapshot.fit.emulators import PseudoSeries
from wasabi.snapshot.fit.likelihoods import LatentCells
from wasabi.snapshot.fit.network import on_grid
from wasabi.snapshot.fit.priors import BIAS_SD, KINETIC, Key
from wasabi.snapshot.fit.sampling import sample_posteriors, unsettled
from wasabi.snapshot.fit.selection import Selection
from wasabi.snapshot.graphs import to_graph
from wasabi.snapshot.ordering.pseudotime import Ordering
from wasabi.snapshot.result import SnapshotResult
from wasabi.snapshot.tasks import Runner


def summarise(
    data: Snapshot,
    varying: Snapshot,
    ordering: Ordering,
    series: PseudoSeries,
    selection: Selection,
    duration: float | None,
    run: Runner,
    seed: int,
) -> SnapshotResult:
    """`varying` is `data` without its constant genes; `ordering` includes cells with no time."""
    genes, branches, blocks = varying.genes, ordering.branches, selection.blocks
    timed = np.isfinite(ordering.time)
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
        "branch_weights": ordering.weights[timed].mean(axis=0).tolist(),
    }
    scores = selection.edges.sum(axis=0)
    candidates = _candidates(selection, _unfitted(series) | logs, genes, attributes)
    for network in candidates:
        _add_constant_genes(network, data)
        for source, target, edge in network.edges(data=True):
            edge["score"] = float(scores[genes.index(source), genes.index(target)])
    ties = [tie.describe(genes) for tie in blocks[0].priors.ties]
    constant = [gene for gene in data.genes if gene not in genes]
    return SnapshotResult(
        edges=tables.edge_table(genes, candidates[0], selection.edges),
        candidates=candidates,
        notes=[
            *data.notes,
            *ordering.notes,
            selection.note,
            *_notes(duration, constant, ties, models, diagnostics),
        ],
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
        ties=ties,
    )


def _unfitted(series: PseudoSeries) -> dict[Key, float]:
    """What fits by gene lack: the noise, and biases that nudge each branch towards its fate."""
    noise = {Key("noise", g): float(np.log(sd)) for g, sd in enumerate(series.noise)}
    leads = np.ndenumerate(series.lead)
    return noise | {Key("bias", g, b): BIAS_SD * float(lead) for (g, b), lead in leads}


def _candidates(
    selection: Selection, logs: dict[Key, float], genes: tuple[str, ...], attributes: dict[str, Any]
) -> list[nx.DiGraph]:
    """The best network, and the likeliest that differ from it in one gene."""
    best = dict(gene for block in selection.blocks for gene in block.structure)
    found = [(1.0, best, logs)] + [
        (odds, best | dict(model.structure), logs | model.logs)
        for odds, model in selection.runners_up
    ]
    total = sum(odds for odds, _, _ in found)
    return [
        to_graph(tuple(sorted(structure.items())), own, genes, weight=odds / total, **attributes)
        for odds, structure, own in found
    ]


def _add_constant_genes(network: nx.DiGraph, data: Snapshot) -> None:
    decay = 1 / network.graph["duration"]
    for gene, level in zip(data.genes, data.values[0].clip(0).tolist(), strict=True):
        if gene not in network:
            network.add_node(
                gene,
                **{"alpha": level * decay, "lambda": decay, "initial": level, "noise": 0.0},
                terms=[[]],
                logic="constitutive",
                bias=[1.0] * len(network.graph["branches"]),
            )


def _notes(
    duration: float | None,
    constant: list[str],
    ties: list[str],
    models: pd.DataFrame,
    diagnostics: pd.DataFrame,
) -> list[str]:
    def listed(names: Any) -> str:
        names = list(dict.fromkeys(names))
        return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if names[10:] else "")

    notes = ["Cells are taken to have been caught evenly over the process."]
    if duration is None:
        notes.append(
            "No duration was given, so alpha and lambda are per unit of pseudotime, "
            "which runs from 0 to 1."
        )
    if constant:
        notes.append(f"Genes that never vary were given no edges: {listed(constant)}.")
    if ties:
        notes.append(f"Parameters shared between genes: {'; '.join(ties)}.")
    if models["tied"].any():
        targets = listed(models["target"][models["tied"]])
        notes.append(f"The data cannot tell the best models apart for {targets}.")
    kinetic = diagnostics[diagnostics["parameter"].isin(KINETIC)]
    if len(rough := kinetic[unsettled(kinetic["rhat"], kinetic["ess"])]):
        notes.append(
            f"The chains mixed poorly for {listed(rough['target'])}: take those intervals as rough."
        )
    return notes
