# Small loops that the compiler vectorises, and dense linear algebra on a few dozen rows.

cdef inline void rescale(floats x, float factor, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] *= factor


cdef inline void blend(floats x, float a, const float* y, float b, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] = a * x[i] + b * y[i]


cdef inline void product(floats x, const float* a, const float* b, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] = a[i] * b[i]


cdef inline float sum_of_lanes(const float* x) noexcept nogil:
    cdef float[4] part
    cdef int i
    for i in range(4):
        part[i] = (x[i] + x[i + 8]) + (x[i + 4] + x[i + 12])
    return (part[0] + part[2]) + (part[1] + part[3])


cdef inline float dot(const float* a, const float* b, Py_ssize_t n) noexcept nogil:
    """`n` is a whole number of blocks."""
    cdef float[LANES] lanes
    cdef Py_ssize_t i, _block
    fill(lanes, 0, LANES)
    for _block in range(n // BLOCK):
        for i in range(LANES):
            lanes[i] += (a[i] * b[i] + a[i + 16] * b[i + 16]) + (
                a[i + 32] * b[i + 32] + a[i + 48] * b[i + 48]
            )
        a += BLOCK
        b += BLOCK
    return sum_of_lanes(lanes)


cdef float* aligned_zeros(list owners, Py_ssize_t size) except NULL:
    cdef float[::1] block = np.zeros(size + 2 * LANES, np.float32)
    owners.append(block)
    return cache_aligned(&block[0])


cdef double cholesky(double* a, int n, int stride) noexcept nogil:
    """Replace a lower triangle by its Cholesky factor; returns half the log-determinant."""
    cdef int i, j, m
    cdef double total, diagonal = 1
    for i in range(n):
        for j in range(i + 1):
            total = a[i * stride + j]
            for m in range(j):
                total -= a[i * stride + m] * a[j * stride + m]
            if j < i:
                a[i * stride + j] = total / a[j * stride + j]
            else:
                # Sums in float32 are only so exact, and a pivot must not vanish.
                a[i * stride + i] = sqrt(max(total, 0) + 1e-5 * a[i * stride + i] + 1e-30)
                diagonal *= a[i * stride + i]
    return log(diagonal)


cdef double solve_lower(const double* lower, int n, int stride, double* x) noexcept nogil:
    """Solve lower x = x in place; returns the solution's squared length."""
    cdef int i, j
    cdef double length = 0
    for i in range(n):
        for j in range(i):
            x[i] -= lower[i * stride + j] * x[j]
        x[i] /= lower[i * stride + i]
        length += x[i] * x[i]
    return length


cdef void solve_upper(const double* lower, int n, int stride, double* x) noexcept nogil:
    """Solve lower' x = x in place."""
    cdef int i, j
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n):
            x[i] -= lower[j * stride + i] * x[j]
        x[i] /= lower[i * stride + i]


cdef void invert_lower(const double* lower, int n, float* inverse) noexcept nogil:
    """Of a factor with at most `PARTNERS` rows."""
    cdef float[PARTNERS] row
    cdef int i, j
    for i in range(n):
        fill(row, 0, PARTNERS)
        for j in range(i):
            add_row(row, inverse + j * PARTNERS, <float>-lower[i * PARTNERS + j], PARTNERS)
        rescale(row, <float>(1 / lower[i * PARTNERS + i]), PARTNERS)
        memcpy(inverse + i * PARTNERS, row, sizeof(row))
        inverse[i * (PARTNERS + 1)] = <float>(1 / lower[i * (PARTNERS + 1)])
