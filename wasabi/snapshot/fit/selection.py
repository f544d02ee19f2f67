"""Choosing each gene's model: by the whole network where that explains the cells, else by gene."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.special import softmax

from wasabi.arrays import Array
from wasabi.snapshot.fit.averaging import (
    Shares,
    average_over_lags,
    edge_probabilities,
    mix,
    model_shares,
)
from wasabi.snapshot.fit.emulators import PseudoSeries
from wasabi.snapshot.fit.genes import GeneFits, fit_together, screen_genes
from wasabi.snapshot.fit.likelihoods import Model
from wasabi.snapshot.fit.network import NetworkFitter, calibrate, tie_if_supported
from wasabi.snapshot.fit.priors import Priors
from wasabi.snapshot.fit.search import log_posterior, search_networks
from wasabi.snapshot.fit.structure_prior import StructurePrior
from wasabi.snapshot.logic import Logic
from wasabi.snapshot.ordering.pseudotime import Ordering
from wasabi.snapshot.tasks import Runner

SEARCHED_GENES = 12
CALIBRATED_GENES = 30
CANDIDATES = 10
TRUST = 0.9  # the whole network's weight in the edge scores, where it explains the cells


class Alternative(NamedTuple):
    """One account of a gene, the `model` fitted with it, and its probability among that gene's."""

    logic: Logic
    model: Model
    probability: float


@dataclass(frozen=True, eq=False)
class Selection:
    """The outcome of comparing models.

    Attributes
    ----------
    alternatives
        Each gene's, best first.
    blocks
        The best of all genes with their ties: one whole network, or several sets of genes.
    runners_up
        The likeliest changes of one gene to the best, each with its odds against the best.
    edges
        As `edge_probabilities` gives them.
    """

    alternatives: list[list[Alternative]]
    blocks: list[Model]
    runners_up: list[tuple[float, Model]]
    edges: Array
    note: str


def select_models(
    values: Array,
    ordering: Ordering,
    series: PseudoSeries,
    priors: Priors,
    structure_prior: StructurePrior,
    run: Runner,
    *,
    method: str = "auto",
    find_ties: bool = True,
    seed: int = 0,
) -> Selection:
    """Compare each gene's models, and fit the best; `method` is as in `infer_snapshot`."""
    screened = screen_genes(series, priors, structure_prior, run)
    fitter = NetworkFitter.of(values, ordering, series, priors, seed)
    small = len(screened) <= SEARCHED_GENES
    if method == "network" or (method == "auto" and small):
        found = search_networks(fitter, screened, structure_prior, run, insist=method == "network")
        if found is not None:
            return _by_network(*found, screened, structure_prior, values, find_ties, run)

    shares = average_over_lags(screened, series, priors, structure_prior, run)
    untied = replace(priors, ties=())
    models = [
        {
            logic: Model(((g, logic),), series, untied, dispersion, fit)
            for logic, fit in fits.items()
        }
        for g, fits, dispersion in screened
    ]
    alternatives = _ranked(models, shares)
    chosen, runners_up = [own[0].model for own in alternatives], _runners_up(alternatives)
    note = "Models were compared gene by gene, on emulated inputs with and without a lag."
    if method == "auto" and small:
        note = f"No whole network explained the cells to within their noise. {note}"
    if method == "auto" and len(screened) <= CALIBRATED_GENES:
        blocks, runners_up = _fit_as_networks(fitter, chosen, runners_up, run)
        note += " The best were then fitted together."
    else:
        blocks = _fit_tied_genes(chosen, series, priors)
        note += (
            " Parameters come from the fits without a lag, so simulations may stray from the data."
        )
    return Selection(
        alternatives, blocks, runners_up, edge_probabilities(shares, structure_prior, values), note
    )


def _by_network(
    fitter: NetworkFitter,
    best: Model,
    swaps: list[dict[Logic, Model]],
    screened: list[GeneFits],
    structure_prior: StructurePrior,
    values: Array,
    find_ties: bool,
    run: Runner,
) -> Selection:
    shares = [
        dict(
            zip(
                own, softmax([log_posterior(m, structure_prior) for m in own.values()]), strict=True
            )
        )
        for own in swaps
    ]
    alternatives = _ranked(swaps, shares)
    mixed = mix([shares, model_shares(screened, structure_prior)], [TRUST, 1 - TRUST])
    return Selection(
        alternatives,
        [tie_if_supported(fitter, best, run) if find_ties else best],
        _runners_up(alternatives),
        edge_probabilities(mixed, structure_prior, values),
        "Models were compared by refitting the whole network with each.",
    )


def _runners_up(alternatives: list[list[Alternative]]) -> list[tuple[float, Model]]:
    others = [
        (r.probability / best.probability, r.model) for best, *rest in alternatives for r in rest
    ]
    likely = [pair for pair in others if pair[0] > 1e-3]
    return sorted(likely, key=lambda pair: -pair[0])[: CANDIDATES - 1]


def _fit_as_networks(
    fitter: NetworkFitter, chosen: list[Model], runners_up: list[tuple[float, Model]], run: Runner
) -> tuple[list[Model], list[tuple[float, Model]]]:
    """Genes that each fit their emulated inputs need not fit when they drive each other."""
    logics = dict(model.structure[0] for model in chosen)
    logs = {key: x for model in chosen for key, x in model.logs.items()}
    fitter, best = calibrate(fitter, tuple(logics.items()), logs, run)
    tasks = [
        (tuple((logics | dict(model.structure)).items()), [best.logs | model.logs], True)
        for _, model in runners_up
    ]
    odds = [odds for odds, _ in runners_up]
    return [best], list(zip(odds, fitter.fit_all(tasks, run), strict=True))


def _ranked(models: list[dict[Logic, Model]], shares: Shares) -> list[list[Alternative]]:
    return [
        sorted(
            (Alternative(logic, model, float(share[logic])) for logic, model in own.items()),
            key=lambda rival: (-rival.probability, -rival.model.fit["log_evidence"]),
        )
        for own, share in zip(models, shares, strict=True)
    ]


def _fit_tied_genes(chosen: list[Model], series: PseudoSeries, priors: Priors) -> list[Model]:
    """A model for each set of genes that ties link, and for each other gene."""
    linked = nx.empty_graph(len(chosen))
    for tie in priors.ties:
        nx.add_path(linked, tie.genes)
    blocks = []
    for genes in sorted(map(sorted, nx.connected_components(linked))):
        parts = [chosen[g] for g in genes]
        structure = tuple(part.structure[0] for part in parts)
        dispersion = float(np.mean([part.dispersion for part in parts]))
        logs = np.concatenate([part.fit["logs"] for part in parts])
        blocks.append(fit_together(structure, logs, series, priors, dispersion))
    return blocks
