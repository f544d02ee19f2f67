"""Posteriors averaged over resamples of the cells (Huggins and Miller 2023), each ordered anew."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from wasabi.arrays import Array, Indices
from wasabi.model.edge_prior import EdgePrior
from wasabi.model.trust import Trust
from wasabi.snapshot.logic import Logic
from wasabi.snapshot.scoring.regression import Likelihood, literals, logic_of, regress
from wasabi.snapshot.scoring.states import OrderedCells, States, resampled_states
from wasabi.snapshot.tasks import Runner

RESAMPLES = 16
# Mean lives, as shares of the duration: of a regulator's protein, or else of the target's mRNA.
PROTEIN_LIVES = (0.05, 0.1, 0.2)
MRNA_LIVES = (0.02, 0.05, 0.1, 0.22)
DEPARTURE_NATS = 0.8  # for each unit of a partial correlation's z score
WITHOUT_DEPARTURES = 0.2  # the share of regulators whose departures do not reach their targets
CERTAIN = 1e3  # the log odds that stand for a required or a forbidden edge
TRUST_UPDATES = 2
LISTED = 30  # models of each gene from each resample


class Bagged(NamedTuple):
    """`edges` (2, targets, regulators) are the probabilities of activation and inhibition, and
    `logics` those of each target's likeliest models.
    """

    edges: Array
    logics: list[dict[Logic, float]]


def resample(cells: OrderedCells, run: Runner, seed: int) -> list[States]:
    """The states of each resample."""
    tasks = [(seed, number) for number in range(RESAMPLES)]
    count, genes = cells.expression.levels.shape
    seconds = RESAMPLES * min(count, 2000) * (5e-5 + 5e-7 * genes)
    found = run.map(resampled_states, cells, tasks, label="resampling cells", seconds=seconds)
    return [States(*states) for states in found]


def signed_log_odds(prior: EdgePrior) -> Array:
    """(2, targets, regulators): what the user's knowledge adds to an activation, an inhibition."""
    odds, sign = (each[:, : prior.stimulus] for each in (prior.log_odds, prior.sign_log_odds))
    by_sign = np.log(2) - np.logaddexp(0, [-sign, sign])
    return np.asarray(
        np.where(np.isneginf(by_sign), -CERTAIN, odds.clip(-CERTAIN, CERTAIN) + by_sign)
    )


def bag_with_trust(
    resamples: list[States], prior: EdgePrior, most_inputs: int, run: Runner
) -> tuple[Bagged, Trust]:
    """Bag the posteriors, with a weighted list of edges trusted as far as the cells bear it out."""
    trust, bagged = Trust(), bag(resamples, prior, most_inputs, run)
    for _ in range(TRUST_UPDATES * bool(prior.support.any())):
        trust = prior.learn_trust(*unsigned(bagged.edges), trust)
        bagged = bag(resamples, prior.trusting(trust), most_inputs, run)
    return bagged, trust


def unsigned(edges: Array) -> tuple[Array, Array]:
    """Each edge's probability, and that of its sign being +, in the shape of an `EdgePrior`."""
    activation, inhibition = np.pad(edges, [(0, 0), (0, 0), (0, 1)])
    total = activation + inhibition
    return total.clip(0, 1), (activation + 1e-300) / (total + 2e-300)


def bag(resamples: list[States], prior: EdgePrior, most_inputs: int, run: Runner) -> Bagged:
    """The mean of the resamples' posteriors."""
    genes = len(prior.genes)
    found = run.map(
        _posterior,
        (signed_log_odds(prior), most_inputs),
        resamples,
        label="scoring edges",
        seconds=len(resamples) * (0.01 + 0.002 * genes),
        threads=True,
    )
    logics = []
    for target in range(genes):
        rows: dict[tuple[int, ...], float] = defaultdict(float)
        for _, models, probabilities in found:
            for row, p in zip(models[target].tolist(), probabilities[target].tolist(), strict=True):
                rows[tuple(row)] += p / len(found)
        own: dict[Logic, float] = defaultdict(float)
        for (*inputs, gate), probability in rows.items():
            if probability > 0:
                own[logic_of(inputs, gate)] += probability
        logics.append(dict(sorted(own.items(), key=lambda pair: -pair[1])))
    return Bagged(np.mean([edges for edges, _, _ in found], axis=0), logics)


def _posterior(shared: tuple[Array, int], states: States) -> tuple[Array, Indices, Array]:
    """The edges, and the likeliest models (inputs, then gate) with their probabilities.

    A protein smooths a cell's departures away, so these count only where the mRNA acts at once.
    Which of the two it is, and the usual lifetime, are learnt from all genes together.
    """
    known, most_inputs = shared
    genes = known.shape[1]
    known = np.where(np.eye(genes, dtype=bool), -CERTAIN, known)  # its own course would always fit
    # A gene expects one input, among those that it may have.
    allowed = known > -CERTAIN / 2
    even = 1 / allowed.sum(axis=(0, 2), keepdims=True).clip(4)
    z = np.array([states.departures, -states.departures])
    favoured = softmax(np.where(allowed, DEPARTURE_NATS * z, -CERTAIN), axis=(0, 2))
    direct = WITHOUT_DEPARTURES * even + (1 - WITHOUT_DEPARTURES) * favoured
    likelihood = Likelihood(states)
    kinetics = [(life, 0.0, even) for life in PROTEIN_LIVES]
    kinetics += [(0.0, life, direct) for life in MRNA_LIVES]
    fits = [
        regress(likelihood, literals(states, protein, mrna), known + np.log(odds), most_inputs)
        for protein, mrna, odds in kinetics
    ]
    scores = np.array([fit.scores for fit in fits])
    shares = _kinetics_posterior(logsumexp(scores, axis=2))[..., None] * softmax(scores, axis=2)
    edges = np.sum([fit.edges(own) for fit, own in zip(fits, shares, strict=True)], axis=0)
    models = np.concatenate([np.dstack([fit.inputs, fit.gates]) for fit in fits], axis=1)
    flat, rows = np.concatenate(shares, axis=1), np.arange(genes)[:, None]
    best = np.argsort(-flat, kind="stable")[:, :LISTED]
    return edges, models[rows, best], flat[rows, best]


def _kinetics_posterior(log_evidence: Array) -> Array:
    """For each gene, the probability of each lifetime; both are (lifetimes, genes)."""
    families = np.split(log_evidence, [len(PROTEIN_LIVES)])
    # Genes share their errors of ordering, so the choice of family rests on their mean.
    weights = softmax([np.mean(logsumexp(own, axis=0) - np.log(len(own))) for own in families])
    shares = []
    for own, weight in zip(families, weights, strict=True):
        usual = np.ones((len(own), 1))
        for _ in range(10):  # EM
            posterior = softmax(own + np.log(usual), axis=0)
            usual = posterior.sum(axis=1, keepdims=True) + 0.5
        shares.append(weight * posterior)
    return np.concatenate(shares)
