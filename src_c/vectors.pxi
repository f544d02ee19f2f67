# Small loops that the compiler vectorises, and dense linear algebra on a few dozen rows.

cdef inline void fill(floats x, float value, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] = value


cdef inline void blend(floats x, float a, const float* y, float b, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] = a * x[i] + b * y[i]


cdef inline void add_row(floats x, const float* y, float b, Py_ssize_t width) noexcept nogil:
    """x += b y, over whole vectors."""
    cdef Py_ssize_t i, _vector
    for _vector in range(width // LANES):
        for i in range(LANES):
            x[i] += b * y[i]
        x += LANES
        y += LANES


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


cdef inline void whiten(
    const double* lower, int n, float* rows, Py_ssize_t stride, Py_ssize_t width
) noexcept nogil:
    """Solve lower X = X in place, for a factor of at most `PARTNERS` rows."""
    cdef int i, j
    cdef Py_ssize_t column
    cdef float scale
    for i in range(n):
        for j in range(i):
            add_row(rows + i * stride, rows + j * stride, <float>-lower[i * PARTNERS + j], width)
        scale = <float>(1 / lower[i * PARTNERS + i])
        for column in range(width):
            rows[i * stride + column] *= scale
