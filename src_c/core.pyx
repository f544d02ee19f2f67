"""The model's kernels: Hill function, stepper, measurement noise and Kantorovich distance."""

cimport cython
from cython.parallel cimport prange, threadid
from libc.math cimport fabs, sqrtf
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from bursts cimport burst_yield, size_share
from fastmath cimport cache_aligned, fast_exp, fast_log, floats, greater, lesser
from streams cimport normal, step_key, uniform

import numpy as np

cdef enum:
    BLOCK = 128  # cells that one thread advances together

include "hill.pxi"
include "stepper.pxi"
include "noise.pxi"
include "kantorovich.pxi"
