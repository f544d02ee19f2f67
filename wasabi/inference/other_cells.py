"""What either method reports about the cells that it kept out of the edges."""

from typing import Any

import numpy as np
import pandas as pd

from wasabi.data.cells import TimeCourse
from wasabi.estimation.populations import Populations
from wasabi.estimation.samples import Samples
from wasabi.model.network import Profile


def population_table(data: TimeCourse, populations: Populations) -> pd.DataFrame:
    """Each cell's `time`, `population` and, where there are arms, `condition`."""
    table = pd.DataFrame({"time": data.times}, index=pd.Index(data.cells, name="cell"))
    if data.arms is not None:
        table["condition"] = data.arms
    return table.assign(population=np.take(populations.names, populations.of_cell))


def population_attributes(data: TimeCourse, populations: Populations) -> list[dict[str, Any]]:
    """`graph["populations"]`, at the main population's mean depth."""
    depth = np.ones(len(data.times)) if data.depth is None else data.depth
    depth = depth / depth[populations.of_cell == 0].mean()
    samples, found = Samples.of(data), []
    time = samples.time[samples.of_cell]
    for number, name in enumerate(populations.names[1:], 1):
        members = populations.of_cell == number
        values, factors = data.values[members], depth[members, None]
        mean = values.sum(axis=0) / factors.sum()
        squares = (values * (values - data.counted)).sum(axis=0) / (factors**2).sum()
        dispersion = np.clip(squares / np.maximum(mean, 1e-12) ** 2 - 1, 0.01, 100)
        shares = np.bincount(time, members) / np.bincount(time)
        found.append(
            {
                "name": name,
                "share": Profile(times=samples.times.tolist(), values=shares.tolist()),
                "mean": dict(zip(data.genes, mean.tolist(), strict=True)),
                "dispersion": dict(zip(data.genes, dispersion.tolist(), strict=True)),
            }
        )
    return found
