"""Picks the regulators worth calibrating, by their timing and their covariance with the target."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wasabi.arrays import Array
from wasabi.inference.joint.setting import Setting
from wasabi.inference.joint.shared import Shared

_THRESHOLDS = np.array([0.25, 0.5, 0.9])[:, None]  # of a protein's range
_BY_COVARIANCE, _CLEAR_COVARIANCE = 2, 2.5  # so many more are picked if their z-score is so high


class Screen:
    """`protein` (genes, points) is each gene's mean, under the shared lifetimes."""

    def __init__(self, setting: Setting, shared: Shared) -> None:
        self._cells, line = setting.cells, setting.timeline
        d1 = line.d1 * np.exp(shared.laws["d1"].mean * ~line.knows_d1[:, None])
        self.protein = line.relax(setting.mrna * line.protein_gain, d1)
        above = self.protein - self.protein.min(axis=1, keepdims=True)
        level = (above / (above.max(axis=1, keepdims=True) + 1e-9))[:, None]
        power = (level / _THRESHOLDS) ** 3
        d0 = np.median(line.d0 * np.exp(shared.laws["d0"].mean * ~line.knows_d0[:, None]), axis=0)
        responses = line.relax(np.concatenate([power / (1 + power), level], axis=1), d0)
        self._responses = responses[..., line.sampled >= 0]

    def gains(
        self, target: int, regulators: Sequence[int] = (), expected: Array | None = None
    ) -> tuple[Array, Array]:
        """What each gene might add to `regulators`, which give the `expected` means.

        Returns rough gains in log-likelihood, with the sign of the edge, and the z-scores of the
        covariance alone.
        """
        cells = self._cells
        weight = 1 / np.sqrt(cells.variance[target] + (0.03 * cells.mean[target].max()) ** 2)
        shape = [] if expected is None or np.ptp(expected) < 1e-4 else [expected * weight]
        known = np.linalg.qr(np.column_stack([weight, *shape]))[0]
        rest = weight[:, None] * (np.eye(len(weight)) - known @ known.T)
        left, responses = cells.mean[target] @ rest, self._responses @ rest
        timings = responses @ left / np.sqrt((responses**2).sum(axis=-1) + 1e-9)
        timing = timings[np.arange(len(timings)), np.abs(timings).argmax(axis=1)]
        # These few shapes fit only roughly, so differences count for less than the errors suggest.
        misfit = max(1, (left @ left - (timing**2).max()) / len(left))
        timing /= np.sqrt(misfit * (3 if expected is None else 1.5))

        covariance = cells.covariance[target]
        if others := [gene for gene in regulators if gene != target]:
            among = cells.covariance[np.ix_(others, others)] + 1e-9 * np.eye(len(others))
            covariance = (
                covariance - np.linalg.solve(among, covariance[others]) @ (cells.covariance[others])
            )
        z = covariance / cells.error[target]
        return (timing * np.abs(timing) + z * np.abs(z)) / 2, z


def pick(
    gains: Array, z: Array, allowed: NDArray[np.bool_], count: int, random: np.random.Generator
) -> dict[int, float]:
    """The direction of about `count` promising genes, drawn so that each sweep tries others."""
    genes = np.flatnonzero(allowed)
    promise = np.abs(gains[genes]) + random.gumbel(size=len(genes))
    covarying = genes[np.argsort(-np.abs(z[genes]), kind="stable")[:_BY_COVARIANCE]]
    picked = {g: gains[g] for g in genes[np.argsort(-promise, kind="stable")[:count]].tolist()}
    return {g: z[g] for g in covarying.tolist() if abs(z[g]) > _CLEAR_COVARIANCE} | picked
