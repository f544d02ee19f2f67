"""GENIE3 (Huynh-Thu et al. 2010): how much each gene helps a forest to predict each other."""

import numpy as np

from wasabi.arrays import Array
from wasabi.snapshot.tasks import HERE, Runner

TREES = 60
MOST_CELLS = 1000  # in one tree, out of five times as many


def genie3(values: Array, run: Runner = HERE, seed: int = 0) -> Array:
    """Importances (regulators, targets) from `values` (cells, genes); each column sums to 1."""
    cells, genes = values.shape
    seconds = 1 + TREES * genes * (5e-4 + 6e-7 * min(cells, MOST_CELLS) * np.sqrt(genes))
    values = values[np.sort(np.random.default_rng(seed).permutation(cells)[: 5 * MOST_CELLS])]
    standard = ((values - values.mean(axis=0)) / (values.std(axis=0) + 1e-300)).astype(np.float32)
    tasks = [(g, seed) for g in range(genes)]
    found = run.map(_forest, standard, tasks, label="GENIE3", seconds=seconds, threads=True)
    return np.array(found).T


def _forest(values: np.ndarray, task: tuple[int, int]) -> Array:
    from sklearn.ensemble import RandomForestRegressor

    target, seed = task
    forest = RandomForestRegressor(
        TREES,
        max_features="sqrt",
        min_samples_leaf=3,
        max_samples=min(len(values), MOST_CELLS),
        random_state=np.random.SeedSequence([seed, target]).generate_state(1)[0],
    )
    forest.fit(np.delete(values, target, axis=1), values[:, target])
    return np.insert(forest.feature_importances_, target, 0)
