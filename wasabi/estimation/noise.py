"""The noise of continuous measurements, such as RT-qPCR."""

from collections.abc import Sequence

import numpy as np

from wasabi.arrays import Array
from wasabi.estimation.moments import moments
from wasabi.estimation.promoter import Noise, switching_rates, transcription_rate
from wasabi.model.distance import kantorovich

_TRIALS = (0.0, 0.3, 0.6, 0.9, 1.2)
_CELLS = 512


def noise_sd(samples: Sequence[Array], d0: Array, shared: Noise, fastest: float) -> float:
    """The log-normal noise, beyond the `shared` one, with which a gene best gives its values."""
    observed, largest = moments(samples), max(sample.max() for sample in samples)

    def distance(own: float) -> float:
        noise = shared._replace(sd=float(np.hypot(own, shared.sd)))
        s0 = transcription_rate(observed, largest, d0, noise, fastest)
        kon, koff = switching_rates(observed, s0, d0, noise, fastest)
        random = np.random.default_rng(0)
        error = random.lognormal(-(noise.sd**2) / 2, noise.sd, (_CELLS, 1))
        # Rounded, as the sampler's number of draws can turn on the last digit.
        on, off = (np.maximum(rate / d0, 1e-6).round(6) for rate in (kon, koff))
        values = s0 / d0 * random.beta(on, off, size=(_CELLS, len(d0))) * error * shared.depth
        return sum(map(kantorovich, values.T, samples, strict=True))

    return min(_TRIALS, key=distance)
