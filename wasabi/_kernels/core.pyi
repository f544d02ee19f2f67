import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]

def hill(
    protein: _Floats, strength: float, threshold: float, gamma: float, threads: int
) -> _Floats: ...
def advance(
    genes: NDArray[np.void],
    edges: NDArray[np.void],
    steps: NDArray[np.void],
    state: _Floats,
    inputs: _Floats,
    mrna: _Floats,
    mrna_slot: NDArray[np.int32],
    protein: _Floats,
    protein_slot: NDArray[np.int32],
    start: int,
    stop: int,
    first_cell: int,
    threads: int,
    delay: _Floats | None = None,
    ticks: NDArray[np.void] | None = None,
    responses: NDArray[np.void] | None = None,
    drift: _Floats | None = None,
    onset: float = 0.0,
    drift_is_dosed: bool = True,
) -> None: ...
def measure(
    mrna: _Floats,
    depth: _Floats,
    keys: NDArray[np.uint64],
    counted: bool,
    sd: _Floats,
    limit: _Floats,
    threads: int,
) -> None: ...
def draws(key: int, step: int, cells: int, gaussian: bool) -> _Floats: ...
def kantorovich(
    simulated: NDArray[np.floating],
    observed: NDArray[np.floating],
    bounds: NDArray[np.int64],
    threads: int,
) -> NDArray[np.float64]: ...
