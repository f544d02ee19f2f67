# The Hill interaction function (Bonnaffoux et al. 2019, equation 3).

cdef struct Edge:
    int32_t source  # row of the regulator's protein
    float strength  # exp(theta)
    float threshold
    float gamma


cdef inline void apply_hill(
    const Edge* edge, const float* protein, floats on, floats off
) noexcept nogil:
    """Multiply a block's `on` by the edge's Hill factor, and `off` by that of -theta."""
    cdef float[BLOCK] power
    cdef float scale = <float>1 / edge.threshold, gamma = edge.gamma
    cdef float strength = edge.strength, weakness = <float>1 / edge.strength, x, free
    cdef int c
    # The clamps keep every product finite and away from slow subnormal numbers.
    if gamma == 2:
        for c in range(BLOCK):
            x = lesser(greater(protein[c] * scale, <float>1e-8), <float>1e8)
            power[c] = x * x
    elif gamma == 4:
        for c in range(BLOCK):
            x = lesser(greater(protein[c] * scale, <float>1e-4), <float>1e4)
            power[c] = (x * x) * (x * x)
    else:
        for c in range(BLOCK):
            power[c] = gamma * fast_log(greater(protein[c] * scale, <float>1e-20))
        for c in range(BLOCK):
            power[c] = fast_exp(lesser(greater(power[c], <float>-37), <float>37))
    for c in range(BLOCK):
        free = <float>1 / (<float>1 + power[c])
        on[c] *= (<float>1 + strength * power[c]) * free
        off[c] *= (<float>1 + weakness * power[c]) * free


def hill(const float[::1] protein, float strength, float threshold, float gamma, int threads):
    """The Hill factor at each protein level."""
    cdef Edge edge = Edge(0, strength, threshold, gamma)
    cdef Py_ssize_t size = protein.shape[0], blocks = (size + BLOCK - 1) // BLOCK, block
    work = np.ones((3, blocks * BLOCK), np.float32)
    work[0, :size] = protein
    cdef float[:, ::1] rows = work
    for block in prange(blocks, nogil=True, num_threads=threads):
        apply_hill(
            &edge, &rows[0, block * BLOCK], &rows[1, block * BLOCK], &rows[2, block * BLOCK]
        )
    return work[1, :size]
