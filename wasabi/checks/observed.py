"""What the cells of a time course show without any model: means, trends and the arms' effects."""

from functools import cached_property
from statistics import NormalDist

import numpy as np
import pandas as pd

from wasabi.arrays import Array
from wasabi.estimation.moments import sample_means
from wasabi.inference.result import TimeCourseResult

_FALSE_ALARMS = 0.02  # the chance that an arm without effect has a clear response in any gene
_CLEAR = 3.0  # standard errors, from which a difference is more than sampling
_PSEUDOCOUNT = 0.1  # for counts; for continuous values, this share of the gene's mean


class Observed:
    """Each gene's mean in each arm at each time, at a common depth.

    Attributes
    ----------
    mean, error : (arms, times, genes)
        With the standard error; NaN where an arm has no cell at that time.
    cells : (arms, times)
    arm_index : (cells,)
        Each cell's position in `arms`, of which the first is the control.
    time_depth : (times,)
        How deeply each time was read, which simulated cells imitate.
    """

    def __init__(self, result: TimeCourseResult) -> None:
        self.data = data = result.data
        self.conditions = result.conditions
        # The fit's own test also allows for the libraries' errors, and has the last word.
        self._idle = () if result.arms is None else result.arms.index[~result.arms["effect"]]
        self.arms, self.times = list(self.conditions), data.sampling_times
        self.arm_index = np.zeros(len(data.times), np.intp)
        if data.arms is not None:
            self.arm_index = pd.Index(self.arms).get_indexer(data.arms)
        shape = len(self.arms), len(self.times)
        places = np.ravel_multi_index((self.arm_index, data.time_index), shape)
        present, sample = np.unique(places, return_inverse=True)
        depth = np.ones(len(places)) if data.depth is None else data.depth / data.depth.mean()
        self.time_depth = np.bincount(data.time_index, depth) / np.bincount(data.time_index)
        sample_depth = np.bincount(sample, depth) / np.bincount(sample)
        moments = np.full((2, shape[0] * shape[1], len(data.genes)), np.nan)
        moments[:, present] = (np.array(sample_means(data.values, sample)) / sample_depth).mT
        self.mean, self.error = moments.reshape(2, *shape, -1)
        self.cells = np.bincount(places, minlength=moments.shape[1]).reshape(shape)
        scale = 1.0 if data.counted else np.maximum(data.values.mean(axis=0), 1e-300)
        self._pseudocount = _PSEUDOCOUNT * scale

    @cached_property
    def trend(self) -> pd.Series:
        """By gene, +1 or -1 if the control's last mean is clearly above or below its first."""
        first, last = np.flatnonzero(self.cells[0])[[0, -1]]
        change = self.mean[0, last] - self.mean[0, first]
        clear = abs(change) > _CLEAR * np.hypot(self.error[0, first], self.error[0, last])
        return pd.Series(np.sign(change) * clear, list(self.data.genes))

    @cached_property
    def responses(self) -> pd.DataFrame:
        """By `arm` and `gene`: the `measured` log2 fold change, and whether it is `clear`.

        Arms that share no time with the control have no rows.
        """
        tables, limit = {}, NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2 / len(self.data.genes))
        for arm in range(1, len(self.arms)):
            if (weights := self._weights(arm)).any():
                pair = [arm, 0]
                relative = self.error[pair] / (self.mean[pair] + self._pseudocount) / np.log(2)
                error = np.sqrt(weights**2 @ np.nan_to_num(relative**2).sum(axis=0))
                change = self.fold_change(arm, self.mean[arm], self.mean[0])
                clear = (abs(change) > limit * error) & (self.arms[arm] not in self._idle)
                columns = {"measured": change, "clear": clear}
                tables[self.arms[arm]] = pd.DataFrame(columns, list(self.data.genes))
        if not tables:
            index = pd.MultiIndex.from_tuples([], names=["arm", "gene"])
            return pd.DataFrame({"measured": 0.0, "clear": False}, index)
        return pd.concat(tables, names=["arm", "gene"])

    def fold_change(self, arm: int, perturbed: Array, control: Array) -> Array:
        """log2 of means (times, genes) over the control's, averaged over the arm's times."""
        ratios = np.log2((perturbed + self._pseudocount) / (control + self._pseudocount))
        return self._weights(arm) @ np.nan_to_num(ratios)

    def _weights(self, arm: int) -> Array:
        """Of the times, by the precision of the comparison; at time 0 most arms are yet to act."""
        own, control = self.cells[arm], self.cells[0]
        weights = own * control / np.maximum(own + control, 1)
        if weights[self.times > 0].any():
            weights = weights * (self.times > 0)
        return weights / (weights.sum() or 1)
