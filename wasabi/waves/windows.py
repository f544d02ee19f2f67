"""Which causes a wave's time allows."""

from dataclasses import dataclass

import numpy as np

from wasabi.arrays import Array

# The paper's hours, taken to hold where mRNA and protein lifetimes add up to 25 h.
_RESPONSE = 25.0
_EARLY, _POSSIBLY_EARLY = 5.0, 7.0
_LAG, _SELF_ACTIVATED_LAG = (-20.0, 30.0), (-30.0, 50.0)


@dataclass(frozen=True, eq=False)
class Windows:
    """Limits on wave times, in the data's unit.

    Attributes
    ----------
    early, possibly_early
        A promoter wave before the first is due to the stimulus; one after the second is not.
    lag, self_activated_lag
        The range of a target's promoter wave time minus its regulator's protein wave time.
    """

    early: float
    possibly_early: float
    lag: tuple[float, float]
    self_activated_lag: tuple[float, float]
    sampling_times: Array

    @classmethod
    def scaled(cls, response: float, times: Array) -> Windows:
        """The limits for a `response` time (mRNA plus protein lifetime) and sampling `times`."""
        hour = response / _RESPONSE
        # A wave that is over by the first sample to show any change may have come at once.
        first_change = float(times[1:][times[1:] > 0].min(initial=times[-1]))
        return cls(
            _EARLY * hour,
            max(_POSSIBLY_EARLY * hour, first_change),
            (_LAG[0] * hour, _LAG[1] * hour),
            (_SELF_ACTIVATED_LAG[0] * hour, _SELF_ACTIVATED_LAG[1] * hour),
            times,
        )

    def lags_at(self, time: float, *, self_activated: bool = False) -> tuple[float, float]:
        """The range of lags for a promoter wave, widened by half the gap between its samples."""
        low, high = self.self_activated_lag if self_activated else self.lag
        return low - self._blur(time), high + self._blur(time)

    def may_be_early(self, time: float) -> bool:
        """Whether the stimulus may have caused a promoter wave, with the same allowance."""
        return time - self._blur(time) < self.possibly_early

    def _blur(self, time: float) -> float:
        after = np.searchsorted(self.sampling_times[1:-1], time)
        return float(np.diff(self.sampling_times)[after]) / 2
