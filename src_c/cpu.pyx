"""What this processor and this build can do."""

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GNUC__)
    #define WASABI_HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define WASABI_HAS(feature) 0
    #endif
    #define WASABI_AVX2 WASABI_HAS("avx2")
    #define WASABI_AVX512 (WASABI_HAS("avx512f") && WASABI_HAS("avx512dq") \
                           && WASABI_HAS("avx512bw") && WASABI_HAS("avx512vl"))
    #ifdef _OPENMP
    #define WASABI_OPENMP 1
    #else
    #define WASABI_OPENMP 0
    #endif
    """
    bint WASABI_AVX2, WASABI_AVX512, WASABI_OPENMP


def instruction_sets():
    """The instruction sets that the processor runs, fastest first."""
    return ["avx512"] * bool(WASABI_AVX512) + ["avx2"] * bool(WASABI_AVX2) + ["baseline"]


def has_openmp():
    """Whether the kernels were built with threads."""
    return WASABI_OPENMP
