# Small loops that the compiler vectorises, and dense linear algebra on a few dozen rows.

ctypedef const float* Row


cdef inline void fill(floats x, float value, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] = value


cdef inline void rescale(floats x, float factor, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] *= factor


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


cdef void multiply(
    float* out, bint add, const float* a, Py_ssize_t row_step, Py_ssize_t step, int rows,
    const float* b, Py_ssize_t count, Py_ssize_t width,
) noexcept nogil:
    """Set `out` (rows, width) to a b, or `add` that, for b (count, width).

    a[i, k] is at i `row_step` + k `step`. Four rows at once keep their sums in registers.
    """
    cdef float[LANES] sum0, sum1, sum2, sum3
    cdef Row a0, a1, a2, a3, x
    cdef float w0, w1, w2, w3
    cdef Py_ssize_t row, vector, column, i, k, last = rows - 1
    for row in range(0, rows, 4):
        a0, a1 = a + row * row_step, a + min(row + 1, last) * row_step
        a2, a3 = a + min(row + 2, last) * row_step, a + min(row + 3, last) * row_step
        for vector in range(width // LANES):
            column = vector * LANES
            fill(sum0, 0, LANES)
            fill(sum1, 0, LANES)
            fill(sum2, 0, LANES)
            fill(sum3, 0, LANES)
            for k in range(count):
                w0, w1, w2, w3 = a0[k * step], a1[k * step], a2[k * step], a3[k * step]
                x = b + k * width + column
                for i in range(LANES):
                    sum0[i] += w0 * x[i]
                    sum1[i] += w1 * x[i]
                    sum2[i] += w2 * x[i]
                    sum3[i] += w3 * x[i]
            store(out + row * width + column, add, sum0)
            if row + 1 < rows:
                store(out + (row + 1) * width + column, add, sum1)
            if row + 2 < rows:
                store(out + (row + 2) * width + column, add, sum2)
            if row + 3 < rows:
                store(out + (row + 3) * width + column, add, sum3)


cdef inline void store(floats out, bint add, const float* lanes) noexcept nogil:
    if add:
        add_row(out, lanes, 1, LANES)
    else:
        memcpy(out, lanes, LANES * sizeof(float))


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
