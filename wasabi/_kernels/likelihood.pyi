import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_Doubles = NDArray[np.float64]

SIZES: dict[str, int]

class Kernel:
    def __init__(
        self,
        rates: _Floats,
        inputs: _Floats,
        sampled: NDArray[np.int32],
        rest: int,
        keys: NDArray[np.uint64],
        classes: NDArray[np.uint8],
        coarse: NDArray[np.uint8],
        bounds: NDArray[np.int64],
        curves: _Floats,
        resizing: _Floats,
        levels: _Floats,
        mrna: _Floats,
        evidence: _Floats,
    ) -> None: ...
    def calibrate(
        self,
        target: int,
        regulators: NDArray[np.int32],
        witnesses: NDArray[np.int32],
        values: _Doubles,
        prior: _Doubles,
        costs: _Doubles,
        weight: float,
        best: float,
        margin: float,
    ) -> tuple[_Doubles, _Doubles]: ...
    def follow(
        self, target: int, regulators: NDArray[np.int32], values: _Doubles, keep: bool
    ) -> _Floats: ...
