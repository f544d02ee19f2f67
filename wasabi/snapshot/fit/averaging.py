"""Probabilities of models and edges that do not rest on one view of the kinetics.

The paper's model lets a regulator's mRNA act at once. In cells it acts through its protein, and
that lag is the best clue to an edge's direction, so genes are also fitted to inputs that lag.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, softmax

from wasabi.arrays import Array
from wasabi.snapshot.fit.emulators import PseudoSeries
from wasabi.snapshot.fit.genes import GeneFits, screen_genes
from wasabi.snapshot.fit.priors import Priors
from wasabi.snapshot.fit.structure_prior import StructurePrior
from wasabi.snapshot.logic import Logic
from wasabi.snapshot.tasks import Runner

Shares = list[dict[Logic, float]]
"""For each gene, the probability of each of its models."""

LAGS = (0.08, 0.16, 0.32)  # a protein's mean life, as a share of the duration
# Evidence on emulated inputs takes the pseudotime for exact, and is this many times too sure.
OVERCONFIDENCE = 3.0
UNMODELLED = 0.05  # the least weight left to the prior, which keeps every pair ranked


def model_shares(screened: list[GeneFits], structure_prior: StructurePrior) -> Shares:
    """From the evidence of fits to emulated inputs."""
    shares = []
    for g, fits, _ in screened:
        scores = [
            fit["log_evidence"] / OVERCONFIDENCE + structure_prior.log_prior(g, logic)
            for logic, fit in fits.items()
        ]
        shares.append(dict(zip(fits, softmax(scores).tolist(), strict=True)))
    return shares


def average_over_lags(
    screened: list[GeneFits],
    series: PseudoSeries,
    priors: Priors,
    structure_prior: StructurePrior,
    run: Runner,
) -> Shares:
    """`screened` has no lag. Each lag counts in inverse proportion to the genes' dispersion."""
    pairs = replace(structure_prior, most_inputs=min(structure_prior.most_inputs, 2))
    by_lag = [screened, *(screen_genes(replace(series, lag=x), priors, pairs, run) for x in LAGS)]
    weights = softmax([-np.log([gene.dispersion for gene in genes]).mean() for genes in by_lag])
    return mix([model_shares(genes, structure_prior) for genes in by_lag], weights.tolist())


def mix(views: Sequence[Shares], weights: Sequence[float]) -> Shares:
    """The weighted sum of several views of the same genes."""
    mixed: Shares = [{} for _ in views[0]]
    for view, weight in zip(views, weights, strict=True):
        for total, own in zip(mixed, view, strict=True):
            for logic, share in own.items():
                total[logic] = total.get(logic, 0) + weight * share
    return mixed


def edge_probabilities(shares: Shares, structure_prior: StructurePrior, values: Array) -> Array:
    """Of activation and of inhibition, (2, regulators, targets); `values` is (cells, genes)."""
    modelled = np.zeros((2, len(shares), len(shares)))
    for target, own in enumerate(shares):
        for logic, share in own.items():
            for source, sign in zip(logic.inputs, logic.signs, strict=True):
                modelled[int(sign < 0), source, target] += share
    together = np.corrcoef(values.T)
    prior = expit(structure_prior.log_odds) * np.array([1 + together, 1 - together]) / 2
    left = np.array([max(UNMODELLED, structure_prior.untried(g)) for g in range(len(shares))])
    left[list(structure_prior.stated)] = 0
    return ((1 - left) * modelled + left * prior).clip(0, 1)
