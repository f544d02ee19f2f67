from numpy.typing import NDArray

def add_by_cell(
    data: NDArray,
    indices: NDArray,
    starts: NDArray,
    first: int,
    by_gene: bool,
    totals: NDArray,
    detected: NDArray,
) -> None: ...
def add_by_gene(
    data: NDArray,
    indices: NDArray,
    starts: NDArray,
    first: int,
    by_gene: bool,
    groups: NDArray,
    weights: NDArray,
    roots: bool,
    sums: NDArray,
    squares: NDArray,
) -> None: ...
def gather(
    data: NDArray,
    indices: NDArray,
    starts: NDArray,
    first: int,
    by_gene: bool,
    places: NDArray,
    values: NDArray,
    factors: NDArray,
    steps: float,
    levels: NDArray,
) -> None: ...
