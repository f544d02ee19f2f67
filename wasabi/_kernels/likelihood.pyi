from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_Doubles = NDArray[np.float64]
_Integers = NDArray[np.int32]

# The sizes and the parameters' positions, which src_c/likelihood.pyx declares.
def __getattr__(name: str) -> int: ...

class Dynamics:
    def __init__(self, *, rest: int, stimulus: int, **arrays: np.ndarray) -> None: ...

class Statistics:
    def __init__(self, **arrays: np.ndarray | float) -> None: ...

def follow(
    dynamics: Dynamics, target: int, causes: _Integers, value: _Doubles, keep: bool
) -> tuple[_Floats, _Floats]: ...
def record_signals(statistics: Statistics, gene: int, drawn: _Floats, table: _Floats) -> None: ...
def calibrate(
    dynamics: Dynamics,
    statistics: Statistics,
    target: int,
    partners: _Integers,
    hidden: _Doubles,
    causes: _Integers,
    reached: NDArray[np.uint8],
    values: _Doubles,
    priors: _Doubles,
    costs: _Doubles,
    margin: float,
    steps: int,
) -> dict[str, Any]: ...
