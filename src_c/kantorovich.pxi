# The Kantorovich (first Wasserstein) distance: the area between two quantile functions.

cdef double sorted_distance(
    const cython.floating* a, int64_t n, const cython.floating* b, int64_t m
) noexcept nogil:
    if n < m:
        return sorted_distance(b, m, a, n)
    # In units of 1 / (n m), a value of `a` spans m and one of `b` spans n, which is no less:
    # so each value of `a` meets at most two of `b`.
    cdef int64_t i, j = 0, left = n
    cdef double area = 0
    for i in range(n):
        if left >= m:
            area += m * fabs(<double>a[i] - b[j])
            left -= m
        else:
            area += left * fabs(<double>a[i] - b[j]) + (m - left) * fabs(<double>a[i] - b[j + 1])
            left += n - m
            j += 1
    return area / n / m


def kantorovich(
    const cython.floating[:, :, ::1] simulated, const cython.floating[:, ::1] observed,
    const int64_t[::1] bounds, int threads,
):
    """Distances (genes, times) between `simulated` (genes, times, cells) and `observed`.

    Time t is `observed[:, bounds[t]:bounds[t + 1]]`. Every sample must be sorted.
    """
    cdef Py_ssize_t times = simulated.shape[1], task, g, t
    result = np.empty((simulated.shape[0], times))
    cdef double[:, ::1] out = result
    for task in prange(simulated.shape[0] * times, nogil=True, num_threads=threads):
        g = task // times
        t = task % times
        out[g, t] = sorted_distance(&simulated[g, t, 0], simulated.shape[2],
                                    &observed[g, bounds[t]], bounds[t + 1] - bounds[t])
    return result
