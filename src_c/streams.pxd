# Counter-based random numbers: a draw is a function of (gene key, step, cell) and nothing else.

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, uint32_t, uint64_t

from fastmath cimport fast_log, greater

cdef inline uint64_t step_key(uint64_t gene_key, uint64_t step) noexcept nogil:
    """SplitMix64's output number `step`, in the stream that starts at `gene_key`."""
    cdef uint64_t z = gene_key + (step + 1) * <uint64_t>0x9E3779B97F4A7C15ULL
    z = (z ^ (z >> 30)) * <uint64_t>0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * <uint64_t>0x94D049BB133111EBULL
    return z ^ (z >> 31)

cdef inline float uniform(uint64_t key, uint32_t cell) noexcept nogil:
    """A draw in (0, 1) on 23 bits. Only 32-bit multiplies, which every vector unit has."""
    cdef uint32_t x = (cell ^ <uint32_t>key) * <uint32_t>0x9E3779B1U
    x = ((x ^ (x >> 16)) + <uint32_t>(key >> 32)) * <uint32_t>0x21F0AAADU
    x = (x ^ (x >> 15)) * <uint32_t>0x735A2D97U
    return (<float>(<int32_t>(x >> 9)) + <float>0.5) * <float>1.1920928955078125e-07

cdef inline float normal(uint64_t key, uint32_t cell) noexcept nogil:
    """The standard normal quantile of `uniform`, within 3e-4, by a least-squares polynomial."""
    cdef float u = uniform(key, cell)
    cdef float r = sqrtf(greater(-fast_log(<float>4 * u * (<float>1 - u)), <float>0))
    cdef float z = r * (<float>1.2532207 + r * (<float>0.001447038 + r * (
        <float>0.0095660356 + r * (<float>0.0072096773 + r * (<float>-0.0046927786 + r * (
            <float>0.0009089029 + r * <float>-5.985693e-05))))))
    return z if u > <float>0.5 else -z
