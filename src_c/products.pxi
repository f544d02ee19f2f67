# Products of small matrices in float32, whose sums stay in registers.

cdef enum:
    LANES = 16  # sums run over so many lanes, so that every instruction set rounds alike

ctypedef const float* Row


cdef inline void fill(floats x, float value, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] = value


cdef inline void add_row(floats x, const float* y, float b, Py_ssize_t width) noexcept nogil:
    """x += b y, over whole vectors."""
    cdef Py_ssize_t i, _vector
    for _vector in range(width // LANES):
        for i in range(LANES):
            x[i] += b * y[i]
        x += LANES
        y += LANES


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
