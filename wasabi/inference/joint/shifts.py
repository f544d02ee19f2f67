"""How perturbations move the hidden factors: fitted for each arm, and predicted for other genes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array
from wasabi.inference.joint.likelihood import Particles
from wasabi.inference.joint.responses import Contrasts, arm_contrasts

_FEWEST_ARMS = 5  # to tell what arms have in common
_UNTESTED = 0.7  # a knock-out lowers a gene by about 1.4 of its sds, which is the interval's end
_MISFIT = 0.03  # sd of a log fold change that no factor need explain


class Shifts(NamedTuple):
    """In standard deviations of the cells' own scores.

    Attributes
    ----------
    loadings : (genes, factors)
        Log fold changes. A last factor may be what all perturbations do, such as cutting DNA.
    of_arms : (arms, factors)
        Beyond what the network predicts.
    of_knockouts : (genes, factors)
    error : (genes, factors)
        The sd of each entry of a knock-out's; 0 where its arm was fitted.
    """

    loadings: Array
    of_arms: Array
    of_knockouts: Array
    error: Array


def fit_shifts(particles: Particles) -> Shifts:
    """For arms that lower one gene each, beside a control."""
    context, hyper, observed = particles.context, particles.hyper, particles.context.observed
    loadings, seen = observed.log_loadings(hyper.loadings), _logged(context.contrasts)
    means = [
        particles.sample_means(g, particles.fit_of(g).regulators) for g in range(context.genes)
    ]
    left = seen - _logged(arm_contrasts(observed, hyper.library_sd, np.array(means)))
    weight = context.contrasts.precision / (1 + context.contrasts.precision * _MISFIT**2)
    perturbs = context.started[:, -1] > 0
    common = _common_effect(left[:, perturbs], context.contrasts.precision[:, perturbs])
    total, of_arms = (
        _project(each - np.outer(common, perturbs), weight, loadings) for each in (seen, left)
    )
    lowered = {
        gene: (each.arm, (1 - each.left) * hyper.efficiency[each.arm])
        for gene, perturbations in context.perturbations.items()
        for each in perturbations
        if not each.added and len(context.conditions[each.arm].genes) == 1
    }
    of_knockouts, error = _predict_knockouts(total, hyper.loadings, loadings, lowered)
    for gene, (arm, lost) in lowered.items():
        of_knockouts[gene], error[gene] = of_arms[arm] / max(lost, 0.5), 0
    if not common.any():
        return Shifts(loadings, of_arms, of_knockouts, error)
    ones = np.ones(context.genes)
    return Shifts(
        np.c_[loadings, common],
        np.c_[of_arms, perturbs],
        np.c_[of_knockouts, ones],
        np.c_[error, 0 * ones],
    )


def _logged(contrasts: Contrasts) -> Array:
    return np.asarray(np.log1p(np.maximum(contrasts.value, -0.9)))


def _common_effect(effects: Array, precision: Array) -> Array:
    """The median over arms (genes,), shrunk for the sampling error of the one control."""
    if effects.shape[1] < _FEWEST_ARMS:
        return np.zeros(len(effects))
    median, noise = np.median(effects, axis=1), 0.5 / (precision.max(axis=1) + 1e-9)
    signal = max(0.0, float(np.average(median**2 - noise, weights=noise**-2)))
    return np.asarray(median * signal / (signal + noise))


def _project(effects: Array, weight: Array, loadings: Array) -> Array:
    """Weighted least squares (arms, factors), with James and Stein's shrinkage."""
    count = loadings.shape[1]
    normal = np.einsum("ga,gk,gl->akl", weight, loadings, loadings, optimize=True) + np.eye(count)
    moments = (weight * effects).T @ loadings
    shifts = np.linalg.solve(normal, moments[..., None])[..., 0]
    explained = (shifts * moments).sum(axis=1, keepdims=True)
    return np.asarray(shifts * np.maximum(1 - 2 * count / (explained + 1e-9), 0))


def _predict_knockouts(
    shifts: Array, correlations: Array, loadings: Array, lowered: dict[int, tuple[int, float]]
) -> tuple[Array, Array]:
    """Each gene's knock-out as a move toward the states in which that gene is low.

    Those are seen among the cells, and among the arms. How far a knock-out follows either is a
    regression over the arms, each predicted from the others. With too few arms no move is expected,
    but a gene may still drive a factor as far as it correlates with it.
    """
    if len(lowered) < _FEWEST_ARMS or not loadings.size:
        return np.zeros_like(loadings), _UNTESTED * np.abs(correlations)
    from scipy.optimize import nnls

    def directions(gene: int, others: Array) -> Array:
        return -np.array([correlations[gene], others.T @ others @ loadings[gene]])

    # Errors are measured in the genes' log fold changes.
    design = np.concatenate(
        [
            loadings @ directions(gene, np.delete(shifts, arm, axis=0)).T * lost
            for gene, (arm, lost) in lowered.items()
        ]
    )
    found = np.concatenate([loadings @ shifts[arm] for arm, _ in lowered.values()])
    weights, residual = nnls(design, found)
    predicted = np.array([weights @ directions(gene, shifts) for gene in range(len(loadings))])
    relative = min(residual / (np.linalg.norm(design @ weights) + 1e-9), 2.0)
    error = relative * np.sqrt((predicted**2).mean(axis=1, keepdims=True))
    return predicted, np.broadcast_to(error, predicted.shape).copy()
