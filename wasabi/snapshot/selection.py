"""Choosing each gene's model: by the whole network where that explains the cells, else by gene."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.special import softmax

from wasabi.runs.run import Run
from wasabi.snapshot.averaging import (
    Shares,
    average_over_lags,
    edge_probabilities,
    mix,
    model_shares,
)
from wasabi.snapshot.beliefs import Beliefs
from wasabi.snapshot.diffusion import Array
from wasabi.snapshot.emulators import Series
from wasabi.snapshot.logic import Logic
from wasabi.snapshot.network import Fitter, calibrate, tie_if_supported
from wasabi.snapshot.ordering import Ordering
from wasabi.snapshot.parameters import Priors
from wasabi.snapshot.problems import Model, gene_problem
from wasabi.snapshot.screening import screen_genes
from wasabi.snapshot.search import log_posterior, search_networks

SEARCHED_GENES = 12
CALIBRATED_GENES = 30
TRUST = 0.9  # the whole network's weight in the edge scores, where it explains the cells


class Rival(NamedTuple):
    """One account of a gene, the `model` fitted with it, and its probability among that gene's."""

    logic: Logic
    model: Model
    probability: float


@dataclass(frozen=True, eq=False)
class Selection:
    """Each gene's `rivals`, best first; the best of all genes with their ties, in one or several
    `blocks`; the `edges` as `edge_probabilities` gives them; and a `note` on how they were found.
    """

    rivals: list[list[Rival]]
    blocks: list[Model]
    edges: Array
    note: str


def select_models(
    values: Array,
    ordering: Ordering,
    series: Series,
    priors: Priors,
    beliefs: Beliefs,
    run: Run,
    *,
    method: str = "auto",
    find_ties: bool = True,
    seed: int = 0,
) -> Selection:
    """Compare each gene's models, and fit the best; `method` is as in `infer_snapshot`."""
    screened = screen_genes(series, priors, beliefs, run)
    fitter = Fitter.of(values, ordering, series, priors, seed)
    reason = "" if method == "genes" else f", as there are over {SEARCHED_GENES} genes"
    if method == "network" or (method == "auto" and len(screened) <= SEARCHED_GENES):
        if found := search_networks(fitter, screened, beliefs, run, insist=method == "network"):
            fitter, best, swaps = found
            shares = [
                dict(
                    zip(
                        own, softmax([log_posterior(m, beliefs) for m in own.values()]), strict=True
                    )
                )
                for own in swaps
            ]
            mixed = mix([shares, model_shares(screened, beliefs)], [TRUST, 1 - TRUST])
            return Selection(
                _ranked(swaps, shares),
                [tie_if_supported(fitter, best, run) if find_ties else best],
                edge_probabilities(mixed, beliefs, values),
                "Models were compared by refitting the whole network with each.",
            )
        reason = ", as no whole network explained the cells to within their noise"

    shares = average_over_lags(screened, series, priors, beliefs, run)
    untied = replace(priors, ties=())
    models = [
        {logic: Model(((g, logic),), series, untied, misfit, fit) for logic, fit in fits.items()}
        for g, fits, misfit in screened
    ]
    rivals = _ranked(models, shares)
    chosen = [own[0].model for own in rivals]
    note = f"Models were compared gene by gene, on emulated inputs with and without a lag{reason}."
    if method == "auto" and len(screened) <= CALIBRATED_GENES:
        logs = {key: x for model in chosen for key, x in model.logs.items()}
        blocks = [calibrate(fitter, tuple(m.structure[0] for m in chosen), logs, run)[1]]
    else:
        blocks = _fit_tied_genes(chosen, series, priors)
        note += " Parameters were fitted so too: the simulated network may stray from the data."
    return Selection(rivals, blocks, edge_probabilities(shares, beliefs, values), note)


def _ranked(models: list[dict[Logic, Model]], shares: Shares) -> list[list[Rival]]:
    return [
        sorted(
            (Rival(logic, model, float(share[logic])) for logic, model in own.items()),
            key=lambda rival: (-rival.probability, -rival.model.fit["log_evidence"]),
        )
        for own, share in zip(models, shares, strict=True)
    ]


def _fit_tied_genes(chosen: list[Model], series: Series, priors: Priors) -> list[Model]:
    """A model for each set of genes that ties link, and for each other gene."""
    linked = nx.empty_graph(len(chosen))
    for tie in priors.ties:
        nx.add_path(linked, tie.genes)
    blocks = []
    for genes in sorted(map(sorted, nx.connected_components(linked))):
        parts = [chosen[g] for g in genes]
        structure = tuple(part.structure[0] for part in parts)
        misfit = float(np.mean([part.misfit for part in parts]))
        problem = gene_problem(structure, series, priors, misfit)
        start = problem.free(np.concatenate([part.fit["logs"] for part in parts]))
        blocks.append(
            Model(structure, series, priors, misfit, problem.fit([start, problem.centre]))
        )
    return blocks
