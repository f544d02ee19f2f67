"""Names for the types of arrays, and a selection that NumPy lacks."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Floats = NDArray[np.float32]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def top_positions(values: Array, count: int) -> Indices:
    """The positions of the highest values, from the highest down, and of equal ones in order."""
    least = np.partition(values, -count)[-count] if 0 < 8 * count < len(values) else -np.inf
    (close,) = np.nonzero(values >= least)
    return np.asarray(close[np.argsort(-values[close], kind="stable")[:count]])


def weighted_squares(weights: Array, design: Array) -> Array:
    """design' diag(w) design, for each row w of `weights`: a regression's curvature."""
    outer = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
    return np.asarray(weights @ outer).reshape(len(weights), *[design.shape[1]] * 2)
