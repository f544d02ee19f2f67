# Weighs the particles by what a cell's other genes, the witnesses, say about it.

cdef struct Rows:  # cells of one time whose witnesses look alike share a row
    float* weights  # (rows, particles), summing to 1
    float* counts  # (rows, classes of the target)
    int32_t* first  # (times + 1,)
    float* work


cdef inline void lane_sums(
    floats lanes, const float* a, const float* b, Py_ssize_t n
) noexcept nogil:
    """A dot product, left in a fixed number of lanes so that every instruction set rounds alike."""
    cdef Py_ssize_t _batch, lane, i
    cdef float even, odd
    fill(lanes, 0, LANES)
    for _batch in range(n // BATCH):
        for lane in range(LANES):
            even, odd = lanes[lane], 0
            for i in range(BATCH // LANES // 2):
                even += a[2 * i * LANES + lane] * b[2 * i * LANES + lane]
                odd += a[(2 * i + 1) * LANES + lane] * b[(2 * i + 1) * LANES + lane]
            lanes[lane] = even + odd
        a += BATCH
        b += BATCH


cdef inline float total_of(const float* x) noexcept nogil:
    return ((((x[0] + x[8]) + (x[1] + x[9])) + ((x[2] + x[10]) + (x[3] + x[11])))
            + (((x[4] + x[12]) + (x[5] + x[13])) + ((x[6] + x[14]) + (x[7] + x[15]))))


cdef void group_cells(
    const Course* course, int target, const int32_t* witnesses, Rows* rows
) noexcept nogil:
    """Witness 2 g reads gene g by its expected mRNA; 2 g + 1, by the particle's own bursts."""
    cdef int32_t[1 << 2 * WITNESSES] row_of
    cdef const uint8_t* seen[WITNESSES]
    cdef Py_ssize_t n = course.particles, t, cell
    cdef int used = 0, w, pattern, row = 0
    cdef const uint8_t* classes = course.classes + target * course.cells
    cdef float[LANES] lanes
    cdef float* weights
    cdef const float* evidence
    while used < WITNESSES and witnesses[used] >= 0:
        seen[used] = course.coarse + witnesses[used] // 2 * course.cells
        used += 1
    fill(rows.work, 1, n)
    for t in range(course.times):
        rows.first[t] = row
        memset(row_of, 0xFF, sizeof(int32_t) << 2 * used)
        for cell in range(course.bounds[t], course.bounds[t + 1]):
            pattern = 0
            for w in range(used):
                pattern = pattern * COARSE + seen[w][cell]
            if row_of[pattern] < 0:
                row_of[pattern] = row
                fill(rows.counts + row * CLASSES, 0, CLASSES)
                weights = rows.weights + row * n
                fill(weights, 1, n)
                for w in range(used):
                    evidence = course.evidence + (witnesses[w] * course.times + t) * COARSE * n
                    multiply(weights, evidence + seen[w][cell] * n, n)
                lane_sums(lanes, weights, rows.work, n)
                blend(weights, 1 / total_of(lanes), rows.work, 0, n)
                row += 1
            rows.counts[row_of[pattern] * CLASSES + classes[cell]] += 1
    rows.first[course.times] = row


cdef inline void multiply(floats x, const float* y, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] *= y[i]
