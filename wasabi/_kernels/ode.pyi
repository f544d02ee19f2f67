from typing import Any

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[np.float64]
_Ints = NDArray[np.intc]

MOST_INPUTS: int

def integrate(
    wiring: _Ints, theta: _Array, bias: _Array, state: _Array, steps: _Array, repeats: _Ints
) -> _Array:
    """The state (len(steps), genes) after each run of `repeats[k]` steps of length `steps[k]`."""

class Posterior:
    def evaluate(self, x: _Array) -> tuple[float, float, _Array, _Array]:
        """The log likelihood; the log posterior, its gradient and its information matrix."""

    def maximise(self, points: _Array, iterations: int, tolerance: float) -> _Array:
        """Move each row of `points` uphill, in place; returns their log posteriors."""

    def hamiltonian(
        self,
        x: _Array,
        axes: _Array,
        steps: _Array,
        leaps: int,
        momenta: _Array,
        log_uniforms: _Array,
    ) -> tuple[_Array, float]:
        """A draw per step size, and the share accepted. Moves `x` and overwrites `momenta`.

        `axes.T @ axes` should be near the posterior's covariance.
        """

    def temper(
        self,
        states: _Array,
        mean: _Array,
        axes: _Array,
        betas: _Array,
        strides: _Array,
        normals: _Array,
        log_uniforms: _Array,
    ) -> tuple[_Array, _Array]:
        """Sweep a ladder from a Gaussian to the posterior, with swaps between its rungs.

        Rung r is at `mean + states[r] @ axes`, and moves in place. Returns the log ratio of the
        posterior to the Gaussian (sweeps, rungs), both unnormalised, and each rung's acceptance.
        """

class GenePosterior(Posterior):
    def __init__(self, slots: _Ints, centre: _Array, precision: _Array, power: float, *data: Any):
        """`data` is as `wasabi.snapshot.fit.likelihoods.gene_posterior` passes it."""

    def curves(self, x: _Array) -> _Array:
        """The solution, (genes, branches, times)."""

class NetworkPosterior(Posterior):
    def __init__(self, slots: _Ints, centre: _Array, precision: _Array, power: float, *data: Any):
        """`data` is as `wasabi.snapshot.fit.likelihoods.network_posterior` passes it."""

    def curves(self, x: _Array) -> _Array:
        """The solution, (genes, branches, times)."""

    def memberships(self, x: _Array) -> _Array:
        """Each cell's posterior over (cells, branches, times)."""
