"""The outcome of comparing models, and the paper's way to it: each gene on its own."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.special import softmax

from wasabi.snapshot.diffusion import Array
from wasabi.snapshot.emulators import Series
from wasabi.snapshot.logic import Logic
from wasabi.snapshot.ordering import Ordering
from wasabi.snapshot.parameters import Priors
from wasabi.snapshot.problems import Model, gene_problem
from wasabi.snapshot.screening import Beliefs, Screened


class Rival(NamedTuple):
    """One account of a gene, the `model` fitted with it, and its probability among that gene's."""

    logic: Logic
    model: Model
    probability: float


@dataclass(frozen=True, eq=False)
class Selection:
    """Each gene's `rivals`, best first, and the best of all genes with their ties, in `blocks`."""

    rivals: list[list[Rival]]
    blocks: list[Model]
    ordering: Ordering
    notes: tuple[str, ...] = ()


def rank_rivals(target: int, models: dict[Logic, Model], beliefs: Beliefs) -> list[Rival]:
    """By posterior probability: evidence times the prior of the edges."""
    scores = np.array(
        [m.fit["log_evidence"] + beliefs.log_prior(target, logic) for logic, m in models.items()]
    )
    rivals = [
        Rival(*pair, float(p)) for pair, p in zip(models.items(), softmax(scores), strict=True)
    ]
    return [rivals[i] for i in np.argsort(-scores, kind="stable")]


def inclusion(rivals: list[list[Rival]]) -> tuple[Array, Array]:
    """The probability of each activation and of each inhibition, (regulators, targets)."""
    shares = np.zeros((2, len(rivals), len(rivals)))
    for target, own in enumerate(rivals):
        for logic, _, probability in own:
            for source, sign in zip(logic.inputs, logic.signs, strict=True):
                shares[int(sign < 0), source, target] += probability
    return shares[0], shares[1]


def select_by_gene(
    screened: list[Screened], series: Series, ordering: Ordering, priors: Priors, beliefs: Beliefs
) -> Selection:
    """Take each gene's likeliest model, then fit tied genes together."""
    untied = replace(priors, ties=())
    rivals = [
        rank_rivals(
            g,
            {m: Model(((g, m),), series, untied, misfit, fit) for m, fit in fits.items()},
            beliefs,
        )
        for g, fits, misfit in screened
    ]
    linked = nx.empty_graph(len(screened))
    for tie in priors.ties:
        nx.add_path(linked, tie.genes)
    blocks = []
    for genes in sorted(map(sorted, nx.connected_components(linked))):
        parts = [rivals[g][0].model for g in genes]
        structure = tuple(part.structure[0] for part in parts)
        misfit = float(np.mean([part.misfit for part in parts]))
        problem = gene_problem(structure, series, priors, misfit)
        start = problem.free(np.concatenate([part.fit["logs"] for part in parts]))
        blocks.append(
            Model(structure, series, priors, misfit, problem.fit([start, problem.centre]))
        )
    return Selection(rivals, blocks, ordering)
