"""Bayesian regression of a gene's states on gates of its regulators' delayed Hill functions.

With every input's threshold and delay on a grid, a model is y = a + b * gate with b > 0, whose
fit is a correlation. A literal is a Hill function or its complement. Products of literals are
the AND gates, and by De Morgan's law their complements are the OR gates, so a few matrix products
score all of them. A model's log likelihood is -OBSERVATIONS / 2 * log(1 - R^2 + floor).
"""

from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array, Floats, Indices, Mask
from wasabi.snapshot.logic import GATES, Logic
from wasabi.snapshot.scoring.states import States

THRESHOLDS = np.array([0.3, 0.5])  # of a gene's range; a higher one would mimic a delay or a lead
HILL = 6
LITERALS = 2 * len(THRESHOLDS)  # of each regulator: those that activate, then those that inhibit
# States along a path err together, so they are worth this many independent observations.
OBSERVATIONS = 25
DISCREPANCY = 0.01  # the share of a gene's variance that the grid leaves even to the true model
SHORTLIST = 16  # regulators of each gene that are tried together
BEAM = 16  # pairs that are given a third input
KEPT = 200  # models of each size that make up a posterior
# The terms of a gate of literals (a, b, c), by their number, whether the pair (a, b) is
# complemented before c multiplies it, and whether the whole is.
TERMS = {
    (0, False, False): (0,),
    (1, False, False): (1,),
    (2, False, False): (3,),
    (2, False, True): (1, 2),
    (3, False, False): (7,),
    (3, False, True): (1, 2, 4),
    (3, True, False): (5, 6),
    (3, True, True): (3, 4),
}


class Models(NamedTuple):
    """The likeliest models of every target: `scores` (targets, models) are log joint densities.

    `inputs` (targets, models, 3) holds 2 * regulator for an activator, 1 more for an inhibitor,
    and -1 for none. `gates` (targets, models) are positions in `TERMS`.
    """

    scores: Array
    inputs: Indices
    gates: Indices

    def edges(self, probabilities: Array) -> Array:
        """(2, targets, regulators): the sums of `probabilities` over activations, inhibitions."""
        genes = len(self.scores)
        places = np.arange(genes)[:, None, None] * 2 * genes + self.inputs
        shares = np.broadcast_to(probabilities[..., None], places.shape)
        sums = np.bincount(places[self.inputs >= 0], shares[self.inputs >= 0], 2 * genes**2)
        return np.asarray(sums, float).reshape(genes, genes, 2).transpose(2, 0, 1)


def logic_of(inputs: list[int], gate: int) -> Logic:
    """A row of `Models.inputs` and its gate."""
    used = [code for code in inputs if code >= 0]
    bits = [1 << sorted(used).index(code) for code in used]
    terms = sorted(
        sum(bit for i, bit in enumerate(bits) if term >> i & 1) for term in [*TERMS.values()][gate]
    )
    used.sort()
    return Logic(tuple(c // 2 for c in used), tuple(1 - 2 * (c % 2) for c in used), tuple(terms))


def literals(states: States, protein_life: float, mrna_life: float) -> Floats:
    """(genes * LITERALS, states): each gene's action through its protein, on a target's mRNA."""
    low, high = states.means.min(axis=0), states.means.max(axis=0)
    scaled = states.delayed((states.means - low) / (high - low).clip(1e-100), protein_life)
    bound = (scaled.clip(0)[:, :, None] / THRESHOLDS) ** HILL
    hills = states.delayed((bound / (1 + bound)).reshape(len(bound), -1), mrna_life)
    hills = hills.T.reshape(len(low), 1, -1, len(bound)).round(4)  # tiny numbers multiply slowly
    return np.concatenate([hills, 1 - hills], axis=1).reshape(-1, len(bound)).astype(np.float32)


class Likelihood:
    """Of every target's states, each weighted by the square root of its size."""

    def __init__(self, states: States) -> None:
        weights = np.sqrt(states.sizes) / np.sqrt(states.sizes).sum()
        centred = states.means - weights @ states.means
        variance = (weights @ centred**2).clip(1e-100)
        # What sampling noise could explain is no evidence: a flat gene needs no regulator.
        floor = DISCREPANCY + weights @ states.errors / variance
        self.weights = weights.astype(np.float32)
        self.targets = (weights * (centred / np.sqrt(variance)).T).astype(np.float32)[:, None]
        self.total = (1 + floor).astype(np.float32)[:, None, None]

    def __call__(self, left: Floats, right: Floats) -> tuple[Floats, Mask]:
        """The log likelihood ratio to no input of each product, and whether the gene opposes it.

        `left` is (targets, a, states), `right` ([targets,] b, states); the results (targets, a, b).
        """
        right = np.swapaxes(right, -1, -2)
        mean, covariance = (left * self.weights) @ right, (left * self.targets) @ right
        variance = (left**2 * self.weights) @ right**2 - mean**2 + np.float32(1e-4)
        ratio = -OBSERVATIONS / 2 * np.log1p(-(covariance**2) / (variance * self.total))
        return ratio, covariance < 0


def regress(likelihood: Likelihood, inputs: Floats, log_odds: Array, most_inputs: int) -> Models:
    """All targets on `literals`. `log_odds` (2, targets, regulators), by sign, must be finite."""
    genes = log_odds.shape[1]
    odds = log_odds.transpose(1, 2, 0) - np.log(len(THRESHOLDS))
    # Of each literal (2, targets, literals), as it is and once complemented.
    prior = np.repeat([odds, odds[..., ::-1]], len(THRESHOLDS), axis=3).reshape(2, genes, -1)
    prior = prior.astype(np.float32)
    tried = _shortlist(likelihood, inputs, prior)
    rows = np.arange(genes)[:, None]
    own, prior, codes = inputs[tried], prior[:, rows, tried], tried // len(THRESHOLDS)
    regulator = np.arange(tried.shape[1]) // LITERALS

    ratio, opposed = likelihood(np.ones_like(own[:, :1]), own)
    single = np.where(opposed, -ratio, ratio)[:, 0] + prior[0]
    found = [
        _models(np.zeros((genes, 1)), [], False, False),
        _models(single, [codes], False, False),
    ]
    if most_inputs > 1 and genes > 2:
        a, b = np.nonzero(regulator[:, None] < regulator)
        ratio, opposed = likelihood(own, own)
        ratio, opposed = ratio[:, a, b], opposed[:, a, b]
        both = prior[:, :, a] + prior[:, :, b]
        scores, best = _best(ratio + np.where(opposed, both[1], both[0]) - np.log(len(GATES[2])))
        a, b, opposed = a[best], b[best], opposed[rows, best]
        pair = [codes[rows, a], codes[rows, b]]
        found.append(_models(scores, pair, False, opposed))
        if most_inputs > 2 and genes > 3:
            a, b, both = a[:, :BEAM], b[:, :BEAM], both[:, rows, best[:, :BEAM]]
            product = own[rows, a] * own[rows, b]
            taken = (regulator[a][..., None] == regulator) | (regulator[b][..., None] == regulator)
            for inner, (left, its) in enumerate([(product, both), (1 - product, both[::-1])]):
                ratio, opposed = likelihood(left, own)
                three = its[..., None] + prior[:, :, None]
                ratio += np.where(opposed, three[1], three[0]) - np.log(len(GATES[3]))
                scores, best = _best(np.where(taken, -np.inf, ratio).reshape(genes, -1))
                first, third = np.divmod(best, len(regulator))
                triple = [pair[0][rows, first] ^ inner, pair[1][rows, first] ^ inner]
                outer = opposed[rows, first, third]
                found.append(_models(scores, [*triple, codes[rows, third]], bool(inner), outer))
    return Models(*(np.concatenate(parts, axis=1) for parts in zip(*found, strict=True)))


def _shortlist(likelihood: Likelihood, inputs: Floats, prior: Floats) -> Indices:
    """The literals (targets, any) of the regulators that fit best alone or beside the best one."""
    genes = prior.shape[1]
    ratio, opposed = likelihood(np.ones((genes, 1, inputs.shape[1]), np.float32), inputs)
    alone = np.where(opposed, -ratio, ratio)[:, 0] + prior[0]
    best = inputs[alone.argmax(axis=1)]
    ratio, _ = likelihood(np.stack([best, 1 - best], axis=1), inputs)
    beside = ratio.max(axis=1) + prior.max(axis=0)
    ranks = [
        (-s.reshape(genes, genes, -1).max(axis=2)).argsort().argsort() for s in (alone, beside)
    ]
    chosen = np.minimum(*ranks).argsort(kind="stable")[:, :SHORTLIST]
    return np.asarray(chosen[..., None] * LITERALS + np.arange(LITERALS)).reshape(genes, -1)


def _best(scores: Floats) -> tuple[Floats, Indices]:
    """The highest of each row and their columns, in order."""
    kept = min(KEPT, scores.shape[1])
    columns = np.argpartition(-scores, kept - 1)[:, :kept]
    columns = np.take_along_axis(columns, np.argsort(-np.take_along_axis(scores, columns, 1)), 1)
    return np.take_along_axis(scores, columns, 1), columns


def _models(
    scores: Array | Floats, codes: list[Indices], inner: bool, outer: Mask | bool
) -> Models:
    """Complementing the whole gate, where `outer`, flips the sign of each input."""
    inputs = np.full((*scores.shape, 3), -1)
    for position, code in enumerate(codes):
        inputs[..., position] = code ^ outer
    gate = [*TERMS].index((len(codes), inner, False))
    return Models(scores.astype(float), inputs, np.full(scores.shape, gate) + outer)
