"""The scales that expression is saved on, and the way to and from a linear one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

SCALES = ("counts", "molecules", "ct", "log2", "log1p")


@dataclass(frozen=True)
class Units:
    """The scale of a data set's own values.

    Attributes
    ----------
    scale
        One of `SCALES`.
    limit
        The limit of detection, on that scale: a value there or beyond is "not detected".
    pseudocount
        What was added before a logarithm was taken.
    base
        Of "log1p", if it is not e.
    """

    scale: str = "counts"
    limit: float | None = None
    pseudocount: float = 0.0
    base: float | None = None

    def to_linear(self, values: ArrayLike) -> NDArray[np.float64]:
        """Amounts proportional to molecules, 0 where not detected."""
        values = np.asarray(values, dtype=float)
        if self.scale == "ct":
            assert self.limit is not None
            return np.where(values < self.limit, np.exp2(self.limit - values), 0.0)
        with np.errstate(over="ignore"):
            if self.scale == "log2":
                linear = np.exp2(values) - self.pseudocount
            else:
                linear = np.expm1(values * self._nats) if self.scale == "log1p" else values
        return linear if self.limit is None else np.where(values > self.limit, linear, 0.0)

    def from_linear(self, linear: ArrayLike) -> NDArray[np.float64]:
        """Linear amounts on this scale; on Ct and log2, undetectable ones are at the limit."""
        linear = np.asarray(linear, dtype=float)
        if self.scale == "ct":
            assert self.limit is not None
            return self.limit - np.log2(np.maximum(linear, 1.0))
        if self.scale == "log2":
            floor = np.finfo(float).tiny if self.limit is None else 2.0**self.limit
            return np.log2(np.maximum(linear + self.pseudocount, floor))
        return np.log1p(linear) / self._nats if self.scale == "log1p" else linear

    @property
    def _nats(self) -> float:
        return 1.0 if self.base is None else float(np.log(self.base))
