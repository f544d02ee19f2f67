from libc.math cimport sqrtf

from fastmath cimport fast_log, greater, lesser


cdef inline float size_share(float activity, float small) noexcept nogil:
    """The size of bursts at an activity from 0 to 1, over that at 1."""
    return small + (<float>1 - small) * activity


cdef inline float burst_yield(float odds, float u) noexcept nogil:
    """What one step's bursts make, over its mean: mean 1, variance 1 / odds, from one uniform.

    Up to odds of 1 it is an exponential burst or nothing; above, a shifted exponential.
    """
    cdef float chance = lesser(<float>2 * odds / (<float>1 + odds), <float>1)
    # Given u < chance, log(chance / u) is exponential: one draw serves both.
    cdef float size = greater(fast_log(chance / u), <float>0) / chance
    return <float>1 + (size - <float>1) / sqrtf(greater(odds, <float>1))
