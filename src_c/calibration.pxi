# The posterior mode by Levenberg-Marquardt steps, and the evidence by Laplace's method.

cdef double CONVERGED = 0.6  # nats left to gain, for which the parabola can be taken at its word
cdef double LONGEST_STEP = 1.5  # prior standard deviations

cdef struct Point:  # the posterior around one value, in the free parameters' prior units
    double loglik
    double height
    double[2] weights  # of the classes' rows, and of the correlations'
    double[PARAMETERS] gradient
    bint[PARAMETERS] at_limit  # and pressing against it
    float[WIDTH * WIDTH] information

cdef struct Posterior:  # where the results go
    double* loglik
    double* mean
    double* variance
    double* gradient
    float* residuals


cdef inline Py_ssize_t row_width(int free) noexcept nogil:
    return free // LANES * LANES + LANES


cdef void evaluate(
    Dynamics dynamics, Statistics stats, const Model* model, const double* value,
    const double* prior, Point* point,
) noexcept nogil:
    """The height of the log posterior; the rows are left in `stats`."""
    cdef int free = model.dynamic + STATIC, f, p
    cdef double z
    point.loglik = compare(dynamics, stats, model, value, row_width(free), point.weights)
    point.height = point.loglik
    for f in range(free):
        p = model.free[f]
        z = (value[p] - prior[MEAN * PARAMETERS + p]) / prior[SD * PARAMETERS + p]
        point.height -= z * z / 2


cdef void accept(
    Statistics stats, const Model* model, const double* value, const double* prior, Point* point,
    Posterior posterior,
) noexcept nogil:
    """The gradient and Gauss-Newton curvature of the point that was evaluated last."""
    cdef int free = model.dynamic + STATIC, f, j, p
    cdef Py_ssize_t width = row_width(free), per_sample = CLASSES + stats.partners, s, r
    cdef const double* sd = prior + SD * PARAMETERS
    cdef float* rows
    cdef float[2] roots = [<float>sqrt(point.weights[0]), <float>sqrt(point.weights[1])]
    fill(point.information, 0, (free + 1) * width)
    for s in range(stats.cells.shape[0]):
        rows = class_rows(stats, s, width)
        rescale(rows, roots[0], CLASSES * width)
        rescale(rows + CLASSES * width, roots[1], (row_count(stats, s) - CLASSES) * width)
        for r in range(row_count(stats, s)):
            posterior.residuals[s * per_sample + r] = rows[r * width + free]
        multiply(point.information, True, rows, 1, width, free + 1, rows, row_count(stats, s),
                 width)
    posterior.loglik[0] = point.loglik
    for f in range(free):
        p = model.free[f]
        posterior.gradient[p] = (
            point.information[free * width + f] + point.weights[1] * stats.noise_gradient[f]
        )
        point.gradient[f] = (
            sd[p] * posterior.gradient[p] - (value[p] - prior[MEAN * PARAMETERS + p]) / sd[p]
        )
        j = HIGH if point.gradient[f] > 0 else LOW
        point.at_limit[f] = value[p] == prior[j * PARAMETERS + p]
        for j in range(f + 1):
            point.information[f * width + j] *= sd[p] * sd[model.free[j]]


cdef double factorise(
    const Point* point, int free, double ridge, bint hold_limits, double* lower
) noexcept nogil:
    """The Cholesky factor of the information plus `ridge`; returns half its log-determinant."""
    cdef int i, j
    for i in range(free):
        for j in range(i + 1):
            lower[i * WIDTH + j] = point.information[i * row_width(free) + j]
        lower[i * WIDTH + i] += 1e9 if hold_limits and point.at_limit[i] else ridge
    return cholesky(lower, free, WIDTH)


cdef double newton_step(
    const Point* point, int free, double ridge, double* lower, double* step
) noexcept nogil:
    """The step to the top of the parabola; returns its rise."""
    factorise(point, free, ridge, True, lower)
    memcpy(step, point.gradient, free * sizeof(double))
    cdef double rise = solve_lower(lower, free, WIDTH, step) / 2
    solve_upper(lower, free, WIDTH, step)
    return rise


cdef void take_step(
    const Model* model, const double* prior, const double* step, double* value
) noexcept nogil:
    cdef double longest = 1
    cdef int f, p
    for f in range(model.dynamic + STATIC):
        longest = max(longest, fabs(step[f]) / LONGEST_STEP)
    for f in range(model.dynamic + STATIC):
        p = model.free[f]
        value[p] += prior[SD * PARAMETERS + p] * step[f] / longest
        value[p] = min(max(value[p], prior[LOW * PARAMETERS + p]), prior[HIGH * PARAMETERS + p])


cdef double find_mode(
    Dynamics dynamics, Statistics stats, const Model* model, double* value, const double* prior,
    double floor, int steps, Posterior posterior,
) noexcept nogil:
    """Move `value` to the mode, unless the log evidence cannot reach `floor`; returns that."""
    cdef Point[2] points
    cdef Point* point = &points[0]
    cdef Point* trial = &points[1]
    cdef double[PARAMETERS * WIDTH] lower
    cdef double[PARAMETERS] step
    cdef double[PARAMETERS] moved
    cdef const double* sd = prior + SD * PARAMETERS
    cdef double ridge = 1, rise, gain, occam
    cdef int free = model.dynamic + STATIC, f, p, attempt
    evaluate(dynamics, stats, model, value, prior, point)
    accept(stats, model, value, prior, point, posterior)
    occam = factorise(point, free, 1, False, lower)
    for attempt in range(steps):
        rise = newton_step(point, free, ridge, lower, step)
        if rise < CONVERGED or (attempt > 0 and point.height + 3 * rise - occam < floor):
            break
        memcpy(moved, value, sizeof(moved))
        take_step(model, prior, step, moved)
        evaluate(dynamics, stats, model, moved, prior, trial)
        gain = trial.height - point.height
        if gain > 0:
            memcpy(value, moved, sizeof(moved))
            point, trial = trial, point
            accept(stats, model, value, prior, point, posterior)
            occam = factorise(point, free, 1, False, lower)
        ridge = max(1, ridge / 3) if gain > 0.25 * rise else ridge * 4
    rise = newton_step(point, free, 1, lower, step)
    memcpy(posterior.mean, value, sizeof(moved))
    take_step(model, prior, step, posterior.mean)
    factorise(point, free, 1, False, lower)
    for f in range(free):
        p = model.free[f]
        memset(step, 0, free * sizeof(double))
        step[f] = sd[p]
        posterior.variance[p] = solve_lower(lower + f * (WIDTH + 1), free - f, WIDTH, step + f)
    return point.height + min(rise, CONVERGED) - occam
