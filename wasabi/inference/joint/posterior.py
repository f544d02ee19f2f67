"""What the chains found, as probabilities of wirings and of edges."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wasabi.arrays import Array
from wasabi.inference.joint.screening import Screen
from wasabi.inference.joint.setting import Setting
from wasabi.inference.joint.shared import Shared
from wasabi.inference.joint.sweeps import Chain
from wasabi.inference.joint.wiring import Key, Wiring

# With this chance the likelihood is taken to be this many times too sure of itself.
_DOUBT, _DOUBTED_BY = 0.03, 4.0
_UNTRIED = 1e-3  # chance, per target, of a regulator that screening passed over


class Option(NamedTuple):
    """A set of causes, with its latest calibration."""

    probability: float
    wiring: Wiring


def pool_options(chains: list[Chain]) -> list[list[Option]]:
    """Each gene's options, likeliest first, averaged over chains and all sweeps but the first."""
    sweeps = [chain.options[n] for n in range(1, len(chains[0].options)) for chain in chains]
    pooled = []
    for rankings in zip(*sweeps, strict=True):
        total: dict[Key, float] = {}
        calibrated: dict[Key, Wiring] = {}
        for ranked in rankings:
            scores = np.array([wiring.score for wiring in ranked]) - ranked[0].score
            chances = (1 - _DOUBT) * _shares(scores) + _DOUBT * _shares(scores / _DOUBTED_BY)
            for wiring, chance in zip(ranked, (chances / len(sweeps)).tolist(), strict=True):
                key = wiring.plan.key
                # A calibration that was given up on must not replace a finished one.
                if chance >= 0.2 * total.get(key, 0):
                    calibrated[key] = wiring
                total[key] = total.get(key, 0) + chance
        # With and without a drift, the same edges are one option, in their likelier form.
        options: dict[object, Option] = {}
        for key in sorted(total, key=lambda key: -total[key]):
            so_far, wiring = options.get(key[:2], (0.0, calibrated[key]))
            options[key[:2]] = Option(so_far + total[key], wiring)
        pooled.append(sorted(options.values(), key=lambda option: -option.probability))
    return pooled


def edge_probabilities(
    setting: Setting, shared: Shared, options: list[list[Option]]
) -> tuple[Array, Array]:
    """Each edge's probability and its lean to activation, as in `Rules`: (targets, regulators)."""
    rules, screen = setting.rules, Screen(setting, shared)
    chance, lean = np.zeros((2, *rules.required.shape))
    for target, weighed in enumerate(options):
        for probability, wiring in weighed:
            plan = wiring.plan
            for cause, sign in (*zip(*plan[:2], strict=True), (-1, plan.stimulus)):
                chance[target, cause] += probability * abs(sign)
                lean[target, cause] += probability * sign
        # Pairs that were never calibrated keep the order that screening gave them.
        mean = setting.cells.mean[target]
        gains = np.r_[screen.gains(target)[0], mean[1:].mean() - mean[0]]
        promise = np.r_[1 + np.abs(gains[:-1]), np.abs(gains[:-1]).sum() / 3 + 1]
        chance[target] += (1 - chance[target]) * _UNTRIED * promise / promise.sum()
        lean[target] += 1e-9 * np.sign(gains)
    lean = np.where(rules.activates & rules.inhibits, lean, np.where(rules.activates, 1, -1))
    return np.where(rules.required, 1, np.minimum(chance, 1)), lean


def _shares(scores: Array) -> Array:
    odds = np.exp(scores)
    return np.asarray(odds / odds.sum())
