"""Which causes a wave's time allows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wasabi.estimation.means import Array

# The paper's hours, which hold where mRNA and protein lifetimes add up to 25 h and no two
# samples are more than 28 h apart.
_RESPONSE, _WIDEST_GAP = 25.0, 28.0
_EARLY, _POSSIBLY_EARLY = 5.0, 7.0
_LAG, _SELF_ACTIVATED_LAG = (-20.0, 30.0), (-30.0, 50.0)


@dataclass(frozen=True)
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

    @classmethod
    def scaled(cls, response: float, times: Array) -> Windows:
        """The limits for a `response` time (mRNA plus protein lifetime) and sampling `times`."""
        hour = response / _RESPONSE
        blurred = max(hour, float(np.diff(times).max()) / _WIDEST_GAP)
        # A wave that is over by the first sample to show any change may have come at once.
        first_change = float(times[1:][times[1:] > 0].min(initial=times[-1]))
        return cls(
            _EARLY * hour,
            max(_POSSIBLY_EARLY * hour, first_change),
            (_LAG[0] * blurred, _LAG[1] * blurred),
            (_SELF_ACTIVATED_LAG[0] * blurred, _SELF_ACTIVATED_LAG[1] * blurred),
        )
