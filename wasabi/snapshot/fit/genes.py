"""Fit every plausible model of each gene, with its inputs emulated."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from wasabi.arrays import Array
from wasabi.parallel.cancellation import check_cancelled
from wasabi.snapshot.fit.emulators import PseudoSeries
from wasabi.snapshot.fit.likelihoods import Model, PosteriorMode, gene_posterior
from wasabi.snapshot.fit.priors import Priors
from wasabi.snapshot.fit.structure_prior import TOGETHER, SignedEdgePrior
from wasabi.snapshot.logic import Logic, Structure
from wasabi.snapshot.statements import read_models, read_priors, read_ties
from wasabi.snapshot.tasks import HERE, Runner

REFITTED = 20  # models of a gene, once its dispersion is known
# Starts, as offsets from the prior's mean: lambda, then kappa for each input.
STARTS = np.array(
    [
        [0.0, 0.0, 0.0, 0.0],
        [1.0, -0.8, 0.4, 0.0],
        [1.0, 0.4, -0.8, 0.0],
        [0.5, 0.45, 0.45, -0.8],
        [0.5, -0.8, -0.8, 0.4],
    ]
)


Screened = list[dict[Logic, Model]]
"""Each gene's fitted models, likeliest first. They share the dispersion of its best."""


def screen_genes(
    series: PseudoSeries, priors: Priors, structure_prior: SignedEdgePrior, run: Runner = HERE
) -> Screened:
    """Each gene's likely models, and its best pair of inputs with a third."""
    genes, untied = range(len(series.scale)), replace(priors, ties=())
    found = run.map(
        _screen,
        (series, untied, structure_prior),
        genes,
        label="fitting gene models",
        seconds=0.06 * len(genes) * len(series.counts),
        threads=True,
    )
    return [
        {Logic(*m): Model(((g, Logic(*m)),), series, untied, dispersion, fit) for m, fit in fits}
        for g, (fits, dispersion) in enumerate(found)
    ]


def _screen(
    shared: tuple[PseudoSeries, Priors, SignedEdgePrior], target: int
) -> tuple[list[object], float]:
    series, priors, structure_prior = shared
    fits: dict[Logic, PosteriorMode] = {}

    def fit_all(logics: Iterable[Logic], dispersion: float, again: bool = False) -> list[Logic]:
        for logic in logics:
            check_cancelled()
            if (again or logic not in fits) and structure_prior.allows(target, logic):
                posterior = gene_posterior(((target, logic),), series, priors, dispersion)
                starts = [fits[logic]["logs"]] if again else _starts(posterior.centre, logic)
                fits[logic] = posterior.fit(starts)
        return sorted(
            fits, key=lambda m: -fits[m]["log_evidence"] - structure_prior.log_prior(target, m)
        )

    ranked = fit_all(structure_prior.logics(target), 1)
    best = ranked[0]
    curves = gene_posterior(((target, best),), series, priors).curves(fits[best]["logs"])
    dispersion = series.dispersion(target, curves[0], fits[best]["size"])
    for logic in ranked[REFITTED:] if target not in structure_prior.stated else ():
        if len(logic.inputs) > 1 and logic not in structure_prior.suggested[target]:
            del fits[logic]
    ranked = fit_all(list(fits), dispersion, again=True)
    if pair := next((logic for logic in ranked if len(logic.inputs) == 2), None):
        others = {target, *structure_prior.regulators(target)[:TOGETHER]} - {*pair.inputs}
        ranked = fit_all([logic for g in sorted(others) for logic in pair.extended(g)], dispersion)
    ranked = fit_all(ranked[0].other_gates(), dispersion)
    return [(tuple(logic), fits[logic]) for logic in ranked], float(dispersion)


def fit_genes(
    series: PseudoSeries,
    genes: Sequence[str],
    models: Mapping[str, str],
    *,
    duration: float = 1.0,
    ties: Iterable[str | Sequence[str]] = (),
    priors: Mapping[str, float | Sequence[float]] | None = None,
) -> Model:
    """Fit `models`, such as {"C": "A AND NOT D"}, on emulated inputs and over all branches.

    `genes` names those of the `series`; the other arguments are as in `infer_snapshot`.
    """
    prior = Priors.of(series, duration, read_priors(priors or {}, genes), read_ties(ties, genes))
    structure = tuple((g, own[0]) for g, own in sorted(read_models(models, genes).items()))
    logs = []
    for gene in structure:
        alone = gene_posterior((gene,), series, replace(prior, ties=()))
        logs.append(alone.fit(_starts(alone.centre, gene[1]))["logs"])
    return fit_together(structure, np.concatenate(logs), series, prior, 1.0)


def fit_together(
    structure: Structure, logs: Array, series: PseudoSeries, priors: Priors, dispersion: float
) -> Model:
    """Genes with their ties, starting from the `logs` that each has alone."""
    posterior = gene_posterior(structure, series, priors, dispersion)
    fit = posterior.fit([posterior.free(logs), posterior.centre])
    return Model(structure, series, priors, dispersion, fit)


def _starts(centre: Array, logic: Logic) -> Array:
    offsets = STARTS[: (1, 3, 5, 5)[len(logic.inputs)]]
    starts = np.tile(centre, (len(offsets), 1))
    starts[:, :2] += offsets[:, :1]
    starts[:, 3::2] += offsets[:, 1 : 1 + len(logic.inputs)]
    return starts
