"""How perturbations move the hidden factors: fitted for each arm, and predicted for other genes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.factors import programmes
from wasabi.inference.joint.hyperpriors import Hyperparameters
from wasabi.inference.joint.responses import Contrasts, arm_contrasts
from wasabi.model.streams import stream_key

_FEWEST_ARMS = 5  # to tell what arms have in common
_UNTESTED = 0.7  # a knock-out lowers a gene by about 1.4 of its sds, which is the interval's end
_PROGRAMMES = 8  # later ones are little but noise
_MISFIT = 0.03  # sd of a log fold change that no factor need explain


class Shifts(NamedTuple):
    """One candidate's, in standard deviations of the cells' own scores.

    Attributes
    ----------
    loadings : (genes, factors)
        Log fold changes. The hidden factors come first; along the others only perturbations move
        cells, as when all of them cut DNA.
    of_arms : (arms, factors)
        Beyond what the network predicts.
    of_knockouts : (genes, factors)
        For a gene without an arm, a draw from what is known; the first candidate has the mean.
    """

    loadings: Array
    of_arms: Array
    of_knockouts: Array


class Knockouts(NamedTuple):
    """Two ways to predict a knock-out, and how far it follows each.

    Attributes
    ----------
    loadings : (genes, factors)
        What the arms did on average, then the programmes.
    ways : (2, genes, factors)
        The shifts for doing the former, and for lowering the genes that covary with its own.
    slopes : (2,)
    by_arm : (arms, 2)
        Each arm's own slopes. Most are near 0, and a few many times the common ones.
    """

    loadings: Array
    ways: Array
    slopes: Array
    by_arm: Array


def fit_shifts(
    context: Context,
    hyper: Hyperparameters,
    loadings: Array,
    means: Sequence[Array],
    weights: Sequence[int],
) -> list[Shifts]:
    """Those of each candidate, given its `means` (genes, samples) and the hidden factors' loadings.

    A candidate that lacks an arm's pathway leaves more of its effect to them than one that has it.
    """
    observed, precision = context.observed, context.contrasts.precision
    random = np.random.default_rng(stream_key(context.seed, "knock-out shifts"))
    seen, perturbs = _logged(context.contrasts), context.started[:, -1] > 0
    left = [seen - _logged(arm_contrasts(observed, hyper.library_sd, each)) for each in means]
    common = _common_effect(np.mean(left, axis=0)[:, perturbs], precision[:, perturbs])
    shared = []
    if common.any():
        none = np.zeros((context.genes, 1))
        shared.append(Shifts(common[:, None], perturbs[:, None].astype(float), none))
    weight, explained = precision / (1 + precision * _MISFIT**2), np.outer(common, perturbs)
    # Without an arm no move is expected, but a gene may drive a factor that it correlates with.
    sds, errors, parts = _UNTESTED * np.abs(hyper.loadings), 0 * loadings, []
    for number, effects in enumerate(left):
        # Later candidates err in opposite pairs.
        errors = sds * random.normal(size=sds.shape) if number % 2 else -errors
        of_arms = _project(effects - explained, weight, loadings)
        parts.append([Shifts(loadings, of_arms, errors), *shared])
    lowered = {
        gene: (each.arm, (1 - each.left) * hyper.efficiency[each.arm])
        for gene, perturbations in context.perturbations.items()
        for each in perturbations
        if not each.added and len(context.conditions[each.arm].genes) == 1
    }
    if len(lowered) >= _FEWEST_ARMS:
        main = programmes(observed.correlation, _PROGRAMMES)
        new = predict_knockouts(seen, precision, observed.log_loadings(main), main, lowered)
        unmoved = np.zeros((len(perturbs), new.loadings.shape[1]))
        for own, slopes in zip(parts, draw_slopes(new, weights, random), strict=True):
            own.append(Shifts(new.loadings, unmoved, np.einsum("gw,wgf->gf", slopes, new.ways)))
    found = [Shifts(*map(np.hstack, zip(*own, strict=True))) for own in parts]
    for shifts in found:
        for gene, (arm, lost) in lowered.items():
            shifts.of_knockouts[gene] = shifts.of_arms[arm] / max(lost, 0.5)
    return found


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


def predict_knockouts(
    effects: Array,
    precision: Array,
    loadings: Array,
    correlations: Array,
    lowered: dict[int, tuple[int, float]],
) -> Knockouts:
    """A new knock-out does what the others did on average, and lowers what covaries with its gene.

    How far it does either is a regression over the arms, each predicted from the others. `effects`
    and `precision` are (genes, arms); programmes have `loadings` on the genes' logarithms and
    `correlations` with their scores. `lowered` has each gene's arm, and the share that is lost.
    """
    from scipy.optimize import nnls

    genes = list(lowered)
    arms, lost = map(np.array, zip(*lowered.values(), strict=True))
    found, precision = effects[:, arms], precision[:, arms] + 1e-9
    # All arms share the control's sampling error, which must not pass for what they have in common.
    signal = np.maximum(np.average(found**2 - 1 / precision, axis=0, weights=precision**2), 0)
    shrunk = found * signal / (signal + 1 / precision)
    others = (shrunk.sum(axis=1, keepdims=True) - shrunk) / (len(arms) - 1)
    roots = np.sqrt(precision / (1 + precision * _MISFIT**2))
    design = np.stack([others, -loadings @ correlations[genes].T * lost]) * roots
    slopes = nnls(design.reshape(2, -1).T, (found * roots).ravel())[0]
    by_arm = [nnls(own, seen)[0] for own, seen in zip(design.T, (shrunk * roots).T, strict=True)]
    ways = np.zeros((2, len(found), 1 + loadings.shape[1]))
    ways[0, :, 0], ways[1, :, 1:] = 1, -correlations
    return Knockouts(np.c_[shrunk.mean(axis=1), loadings], ways, slopes, np.array(by_arm))


def draw_slopes(new: Knockouts, weights: Sequence[int], random: np.random.Generator) -> Array:
    """For each candidate and gene (candidates, genes, 2), those of an arm, about the common ones.

    Nothing tells which genes are the few that matter, so each gets weak and strong arms alike.
    """
    genes, count = len(new.loadings), len(weights) - 1
    drawn = np.zeros((len(weights), genes, 2))
    if count:
        # The triangular factor has the loadings' norms, and spares a matrix of genes by genes.
        sizes = np.linalg.norm(new.ways @ np.linalg.qr(new.loadings, mode="r").T, axis=(1, 2))
        ordered = new.by_arm[np.argsort(new.by_arm @ sizes, kind="stable")]
        strata = random.permuted(np.tile(np.arange(count), (genes, 1)), axis=1).T
        drawn[1:] = ordered[(strata * len(ordered) + len(ordered) - 1) // count]
        drawn[1:] -= np.average(drawn[1:], axis=0, weights=weights[1:])
    return np.asarray(drawn + new.slopes)
