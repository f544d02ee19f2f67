# What an instrument makes of a cell's mRNA. Each value is an increasing function of its mean,
# so that two simulations with one seed differ only where their molecules do.

cdef enum:
    SMALL_MEAN = 10  # below it Poisson's terms are summed; above, its quantile is expanded
    SMALL_TERMS = 32


cdef inline void count_block(uint64_t key, uint32_t first, floats values) noexcept nogil:
    cdef float[BLOCK] left
    cdef float[BLOCK] term
    cdef float[BLOCK] count
    cdef float root, z, inverse
    cdef int c, k
    for c in range(BLOCK):
        left[c], term[c], count[c] = uniform(key, first + c), fast_exp(-values[c]), 0
    for k in range(1, SMALL_TERMS):
        inverse = <float>1 / k
        for c in range(BLOCK):
            left[c] -= term[c]
            # Past the terms that float32 resolves, rounding would count on for ever.
            count[c] += <float>1 if lesser(left[c], term[c] - <float>1e-7) > 0 else <float>0
            term[c] = greater(term[c] * lesser(values[c], SMALL_MEAN) * inverse, <float>1e-20)
    for c in range(BLOCK):
        root, z = sqrtf(values[c] + <float>1e-6), normal(key, first + c)
        z = values[c] + root * z + (z * z + <float>2) * (<float>(1.0 / 6) - z / (<float>72 * root))
        # Adding 2^23 rounds to a whole number, and the half taken off makes that round down.
        term[c] = (z + <float>8388607.5) - <float>8388608
    for c in range(BLOCK):
        root, z = count[c], greater(term[c], <float>0)
        values[c] = root if values[c] < <float>SMALL_MEAN else z


cdef void measure_block(
    float* row, const float* depth, Py_ssize_t width, uint64_t key, uint32_t first,
    bint counted, float sd, float limit,
) noexcept nogil:
    cdef float[BLOCK] values
    cdef float value
    cdef int c
    for c in range(BLOCK):
        values[c] = 0
    for c in range(width):
        values[c] = row[c] * depth[c]
    if counted:
        count_block(key, first, values)
    else:
        for c in range(BLOCK):
            value = values[c] * fast_exp(sd * (normal(key, first + c) - <float>0.5 * sd))
            values[c] = value if value >= limit else <float>0
    memcpy(row, values, width * sizeof(float))


def measure(
    float[:, ::1] mrna, const float[::1] depth, const uint64_t[::1] keys, bint counted,
    const float[::1] sd, const float[::1] limit, int threads,
):
    """Replace mRNA (genes, cells) by Poisson counts, or by log-normal values cut at `limit`."""
    cdef Py_ssize_t cells = mrna.shape[1], blocks = (cells + BLOCK - 1) // BLOCK, task, g, first
    for task in prange(mrna.shape[0] * blocks, nogil=True, num_threads=threads):
        g = task // blocks
        first = task % blocks * BLOCK
        measure_block(&mrna[g, first], &depth[first], min(<Py_ssize_t>BLOCK, cells - first),
                      step_key(keys[g], 0), <uint32_t>first, counted, sd[g], limit[g])


def draws(uint64_t key, uint64_t step, Py_ssize_t cells, bint gaussian):
    """The uniform or standard normal numbers of one stream and step, for the first `cells`."""
    result = np.empty(cells, np.float32)
    cdef float[::1] out = result
    cdef Py_ssize_t c
    key = step_key(key, step)
    for c in range(cells):
        out[c] = normal(key, <uint32_t>c) if gaussian else uniform(key, <uint32_t>c)
    return result
