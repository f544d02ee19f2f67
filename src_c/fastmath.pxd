# Branch-free float32 mathematics that the compiler can vectorise; libm's stays a scalar call.

from libc.stdint cimport int32_t

cdef extern from *:
    # Arrays that overlap no other argument, which spares each loop its run-time checks.
    ctypedef float* floats "float* __restrict"

cdef union Word:
    float real
    int32_t bits

cdef inline float lesser(float a, float b) noexcept nogil:
    return a if a < b else b

cdef inline float greater(float a, float b) noexcept nogil:
    return a if a > b else b

cdef inline float fast_exp(float x) noexcept nogil:
    """exp(x) within 3e-7 (relative) near 0 and 5e-6 at the limits, +-60, where it is clamped."""
    cdef Word shifted, scale
    cdef float y = lesser(greater(x, <float>-60), <float>60) * <float>1.4426950409
    # Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
    shifted.real = y + <float>12582912
    cdef float f = (y - (shifted.real - <float>12582912)) * <float>0.6931471806
    scale.bits = (shifted.bits - 0x4B400000 + 127) << 23
    return scale.real * (<float>1 + f * (<float>1 + f * (<float>0.49999231 + f * (
        <float>0.16667114 + f * (<float>0.04189012 + f * <float>0.00831252)))))

cdef inline float fast_log(float x) noexcept nogil:
    """log(x) of a positive, normal x, within 2e-7 plus rounding."""
    cdef Word word
    word.real = x
    # Split x into 2^exponent times a mantissa in [sqrt(1/2), sqrt(2)).
    cdef int32_t exponent = (word.bits - 0x3F3504F3) >> 23
    word.bits -= exponent * 0x800000
    cdef float s = (word.real - <float>1) / (word.real + <float>1)
    cdef float z = s * s
    return <float>exponent * <float>0.6931471806 + s * (<float>2 + z * (
        <float>0.66666667 + z * (<float>0.4 + z * <float>0.29)))

cdef inline float* cache_aligned(float* buffer) noexcept nogil:
    """The first address on a 64-byte line; a vector that straddles two lines costs double."""
    return <float*>((<size_t>buffer + 63) & ~(<size_t>63))
