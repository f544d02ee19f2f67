"""Choosing each gene's model: by the whole network where that explains the cells, else by gene."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.special import softmax

from wasabi.arrays import Array
from wasabi.model.streams import stream_key
from wasabi.snapshot.fit.emulators import PseudoSeries
from wasabi.snapshot.fit.genes import Screened, fit_together, screen_genes
from wasabi.snapshot.fit.likelihoods import Model
from wasabi.snapshot.fit.network import NetworkFitter, calibrate
from wasabi.snapshot.fit.priors import ParameterName, Priors
from wasabi.snapshot.fit.search import log_posterior, search_networks
from wasabi.snapshot.fit.structure_prior import SignedEdgePrior
from wasabi.snapshot.fit.ties import tie_if_supported
from wasabi.snapshot.logic import Logic, Structure
from wasabi.snapshot.scoring.bagging import Bagged
from wasabi.snapshot.tasks import Runner

SEARCHED_GENES = 12
CALIBRATED_GENES = 30
CANDIDATES = 10
DRAWN = 19  # networks; the range of so many holds nine in ten of all others
TRUST = 0.9  # the whole network's weight in the edge scores, where it explains the cells
# Evidence on emulated inputs takes the pseudotime for exact, and is this many times too sure.
OVERCONFIDENCE = 3.0
EMULATED = 0.25  # its weight beside the regression's, which carries the doubt in the ordering

Shares = list[dict[Logic, float]]
"""For each gene, the probability of each of its models."""


class Alternative(NamedTuple):
    """One account of a gene, the `model` fitted with it, and its probability among that gene's."""

    logic: Logic
    model: Model
    probability: float


class RivalNetwork(NamedTuple):
    """A network beside the best, with its parameters' `logs` and its `odds` against the best."""

    structure: Structure
    logs: dict[ParameterName, float]
    odds: float = 1.0


@dataclass(frozen=True, eq=False)
class Selection:
    """The outcome of comparing models.

    Attributes
    ----------
    alternatives
        Each gene's, best first.
    blocks
        The best of all genes with their ties: one whole network, or several sets of genes.
    others
        The likeliest changes of one gene to a whole network, or else draws of every gene's logic.
    edges
        (2, targets, regulators): the probabilities of activation and of inhibition.
    """

    alternatives: list[list[Alternative]]
    blocks: list[Model]
    others: list[RivalNetwork]
    edges: Array
    note: str


def select_models(
    fitter: NetworkFitter,
    series: PseudoSeries,
    bagged: Bagged,
    structure_prior: SignedEdgePrior,
    run: Runner,
    *,
    method: str = "auto",
    find_ties: bool = True,
    seed: int = 0,
) -> Selection:
    """Compare each gene's models, and fit the best; `method` is as in `infer_snapshot`."""
    screened = screen_genes(series, fitter.priors, structure_prior, run)
    shares, edges = _by_gene(screened, bagged, structure_prior)
    small = len(screened) <= SEARCHED_GENES
    if method == "network" or (method == "auto" and small):
        found = search_networks(fitter, screened, structure_prior, run, insist=method == "network")
        if found is not None:
            fitter, best, swaps = found
            scores = [[log_posterior(m, structure_prior) for m in own.values()] for own in swaps]
            shares = [
                dict(zip(own, softmax(score), strict=True))
                for own, score in zip(swaps, scores, strict=True)
            ]
            alternatives = _ranked(swaps, shares)
            return Selection(
                alternatives,
                [tie_if_supported(fitter, best, run) if find_ties else best],
                _runners_up(alternatives),
                TRUST * _edges(shares) + (1 - TRUST) * edges,
                "Models were compared by refitting the whole network with each.",
            )

    alternatives = _ranked(screened, shares)
    chosen, others = [own[0].model for own in alternatives], _draw(alternatives, seed)
    note = "Models were compared gene by gene, over resamples of the cells."
    if method == "auto" and small:
        note = f"No whole network explained the cells to within their noise. {note}"
    if method == "auto" and len(screened) <= CALIBRATED_GENES:
        blocks, others = _fit_as_networks(fitter, chosen, others, run)
        note += " The best were then fitted together."
    else:
        blocks = _fit_tied_genes(chosen, series, fitter.priors)
        note += " Each gene was fitted on its own, so simulations may stray from the cells."
    return Selection(alternatives, blocks, others, edges, note)


def _by_gene(screened: Screened, bagged: Bagged, prior: SignedEdgePrior) -> tuple[Shares, Array]:
    """The regression's posterior, mixed with that of the fits to emulated inputs.

    Only the fits can weigh the models that the user stated, or a gene's own feedback.
    """
    fitted, mixed, weights = [], [], []
    for g, fits in enumerate(screened):
        evidence = {m: model.fit["log_evidence"] for m, model in fits.items()}
        scores = [evidence[m] / OVERCONFIDENCE + prior.log_prior(g, m) for m in fits]
        usable = all(prior.allows(g, m) for m in prior.suggested[g][:1]) and g not in prior.stated
        weights.append(weight := EMULATED if usable else 1.0)
        fitted.append(own := dict(zip(fits, softmax(scores).tolist(), strict=True)))
        mixed.append(
            {m: weight * p + (1 - weight) * bagged.logics[g].get(m, 0) for m, p in own.items()}
        )
    share = np.array(weights)[:, None]
    return mixed, share * _edges(fitted) + (1 - share) * bagged.edges


def _edges(shares: Shares) -> Array:
    edges = np.zeros((2, len(shares), len(shares)))
    for target, own in enumerate(shares):
        for logic, share in own.items():
            for source, sign in zip(logic.inputs, logic.signs, strict=True):
                edges[int(sign < 0), target, source] += share
    return edges


def _runners_up(alternatives: list[list[Alternative]]) -> list[RivalNetwork]:
    others = [
        RivalNetwork(other.model.structure, other.model.logs, other.probability / best.probability)
        for best, *rest in alternatives
        for other in rest
        if other.probability > 1e-3 * best.probability
    ]
    return sorted(others, key=lambda other: -other.odds)[: CANDIDATES - 1]


def _draw(alternatives: list[list[Alternative]], seed: int) -> list[RivalNetwork]:
    """Networks from the posterior, so that predictions are as unsure as the edges.

    Each gene's draws are stratified, which gives each logic about its share of so few.
    """
    rng, columns = np.random.default_rng(stream_key(seed, "candidates")), []
    for own in alternatives:
        below = np.cumsum([each.probability for each in own])
        quantiles = (rng.permutation(DRAWN) + rng.random()) / DRAWN
        columns.append([own[rank].model for rank in below.searchsorted(quantiles * below[-1])])
    copies = Counter(zip(*columns, strict=True))
    return [_joined(models)._replace(odds=count) for models, count in copies.items()]


def _joined(models: Sequence[Model]) -> RivalNetwork:
    logs = {key: x for model in models for key, x in model.logs.items()}
    return RivalNetwork(tuple(model.structure[0] for model in models), logs)


def _fit_as_networks(
    fitter: NetworkFitter, chosen: list[Model], others: list[RivalNetwork], run: Runner
) -> tuple[list[Model], list[RivalNetwork]]:
    """Genes that each fit their emulated inputs need not fit when they drive each other."""
    structure, logs, _ = _joined(chosen)
    fitter, best = calibrate(fitter, structure, logs, run)
    tasks = [(other.structure, [best.logs | other.logs], True) for other in others]
    fitted = zip(others, fitter.thinned().fit_all(tasks, run), strict=True)
    return [best], [other._replace(logs=model.logs) for other, model in fitted]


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
