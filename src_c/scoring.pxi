# The likelihood of a target's values given the witnesses, and the search for its mode.

cdef double CONVERGED = 0.25  # nats left to gain
cdef int MOST_STEPS = 12
cdef double LONGEST_STEP = 1.5  # prior standard deviations

cdef double ROUNDING = 1e-5  # of sums in float32; without it a pivot can vanish
cdef Py_ssize_t SAMPLED_CELLS = 750  # at least, for the curvature

cdef struct Belief:
    const double* mean
    const double* sd
    const double* low
    const double* high
    double weight  # of the log-likelihood

cdef struct Point:  # the posterior around one value, in the free parameters' prior units
    double loglik
    double height
    float[PADDED] gradient
    float[PARAMETERS * PADDED] information


cdef inline void class_curve(
    const float* terms, const float* resizing, const double* value, const float* x,
    const float* by_mean, floats curve, floats slope, floats by_size, floats by_small, Py_ssize_t n,
) noexcept nogil:
    """A class's likelihood in each particle, and its derivatives."""
    cdef float[3][TERMS] c
    cdef float level, derivative, first, second, amount
    cdef Py_ssize_t i, j
    memcpy(c[0], terms, sizeof(c[0]))
    for i in range(2):
        amount = <float>value[SIZE + i]
        for j in range(TERMS):
            first, second = resizing[2 * i * TERMS + j], resizing[(2 * i + 1) * TERMS + j]
            c[0][j] += amount * (first + amount * second)
            c[1 + i][j] = first + <float>2 * amount * second
    for i in range(n):
        level, derivative, first, second = c[0][TERMS - 1], 0, c[1][TERMS - 1], c[2][TERMS - 1]
        for j in range(2, TERMS + 1):
            derivative = derivative * x[i] + level
            level = level * x[i] + c[0][TERMS - j]
            first = first * x[i] + c[1][TERMS - j]
            second = second * x[i] + c[2][TERMS - j]
        curve[i], slope[i] = greater(level, <float>5e-3), derivative * by_mean[i]
        by_size[i], by_small[i] = first, second


cdef inline void product(floats x, const float* a, const float* b, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] = a[i] * b[i]


cdef inline void compress(
    const float* mean, float middle, floats x, floats by_mean, Py_ssize_t n
) noexcept nogil:
    """Map expected mRNA to the polynomials' interval, [-1, 1]; flat past four times `middle`."""
    cdef float inverse
    cdef Py_ssize_t i
    for i in range(n):
        inverse = <float>1 / (mean[i] + middle)
        x[i] = lesser(<float>2.5 * mean[i] * inverse - <float>1, <float>1)
        by_mean[i] = <float>2.5 * middle * inverse * inverse


cdef inline void class_terms(
    floats terms, const float* weights, const float* means, const float* slopes,
    Py_ssize_t dynamic, Py_ssize_t width, float* work, Py_ssize_t n,
) noexcept nogil:
    """A class's likelihood under `weights` comes last; before it, its derivatives.

    Their order is that of the free parameters, with this sample's bias for all the biases.
    `work` begins with the four rows of `class_curve`.
    """
    cdef float* weighted = work + 4 * n
    cdef float* lanes = weighted + n
    cdef Py_ssize_t f
    product(weighted, weights, work + n, n)
    for f in range(dynamic):
        lane_sums(lanes + f * LANES, weighted, slopes + f * n, n)
    for f in range(2):
        lane_sums(lanes + (dynamic + f) * LANES, weights, work + (2 + f) * n, n)
    lane_sums(lanes + (dynamic + 2) * LANES, weighted, means, n)
    lane_sums(lanes + (dynamic + 3) * LANES, weights, work, n)
    for f in range(width):
        terms[f] = total_of(lanes + f * LANES)


cdef void score_time(
    const Course* course, const Model* model, const Law* law, const Rows* rows,
    Py_ssize_t t, const double* value, Point* point,
) noexcept nogil:
    """Add one time's log-likelihood, gradient and outer product of the cells' gradients.

    The last needs each cell's own derivatives, so an even sample of the cells stands for all.
    The other cells' weights are summed first and differentiated once.
    """
    cdef Py_ssize_t n = course.particles, dynamic = model.dynamic, free = dynamic + 2
    cdef Py_ssize_t bias = t * model.biases // course.times, row, b, f, block
    cdef Py_ssize_t width = ((free + 1) // LANES + 1) * LANES
    cdef Py_ssize_t stride = max(1, course.cells // SAMPLED_CELLS), due = stride // 2, sampled
    cdef float[PADDED] terms
    cdef float[PADDED] gradient
    cdef float[PADDED] with_bias
    cdef float* x = rows.work
    cdef float* by_mean = x + n
    cdef float* others = by_mean + n
    cdef float* work = others + n
    cdef const float* weights
    cdef const float* means = law.mean + t * n
    cdef const float* slopes = law.slopes + t * dynamic * n
    cdef const float* curves = course.curves + (model.target * course.times + t) * CLASSES * TERMS
    cdef const float* resizing = course.resizing + model.target * CLASSES * 4 * TERMS
    cdef float count, chance
    cdef bint ready, pooled
    fill(gradient, 0, width)
    fill(with_bias, 0, width)
    fill(work + 5 * n, 0, width * LANES)
    compress(means, course.levels[model.target].middle * fast_exp(-<float>value[FIRST_BIAS + bias]),
             x, by_mean, n)
    for b in range(CLASSES):
        ready = pooled = False
        for row in range(rows.first[t], rows.first[t + 1]):
            count, weights = rows.counts[row * CLASSES + b], rows.weights + row * n
            if count == 0:
                continue
            if not ready:
                class_curve(curves + b * TERMS, resizing + b * 4 * TERMS, value, x, by_mean,
                            work, work + n, work + 2 * n, work + 3 * n, n)
                ready = True
            due += <Py_ssize_t>count
            if due < stride:
                lane_sums(terms, weights, work, n)
                chance = total_of(terms)
                blend(others, pooled, weights, count / chance, n)
                pooled = True
            else:
                sampled, due = due - due % stride, due % stride
                class_terms(terms, weights, means, slopes, dynamic, width, work, n)
                chance = terms[free + 1]
                blend(gradient, 1, terms, count / chance, width)
                blend(with_bias, 1, terms, sampled * terms[free] / (chance * chance), width)
                for block in range(width // LANES):
                    for f in range(block * LANES, free):
                        blend(point.information + f * PADDED + block * LANES, 1,
                              terms + block * LANES, sampled / (chance * chance) * terms[f], LANES)
            point.loglik += count * fast_log(chance)
        if pooled:
            class_terms(terms, others, means, slopes, dynamic, width, work, n)
            blend(gradient, 1, terms, 1, width)
    blend(point.gradient, 1, gradient, 1, free)
    blend(point.information + (free + bias) * PADDED, 1, with_bias, 1, free)
    point.gradient[free + bias] += gradient[free]
    point.information[(free + bias) * (PADDED + 1)] += with_bias[free]


cdef void evaluate(
    const Course* course, const Model* model, Law* law, const Rows* rows,
    const double* value, Belief belief, Point* point,
) noexcept nogil:
    cdef int f, j, p
    cdef double z
    follow_law(course, model, value, law, False)
    point.loglik = 0
    fill(point.gradient, 0, PADDED)
    fill(point.information, 0, model.free * PADDED)
    for j in range(course.times):
        score_time(course, model, law, rows, j, value, point)
    point.height = belief.weight * point.loglik
    for f in range(model.free):
        p = model.which[f]
        z = (value[p] - belief.mean[p]) / belief.sd[p]
        point.height -= z * z / 2
        point.gradient[f] = belief.weight * belief.sd[p] * point.gradient[f] - z
        for j in range(f + 1):
            point.information[f * PADDED + j] *= (
                belief.weight * belief.sd[p] * belief.sd[model.which[j]]
            )


cdef double factorise(const Point* point, int free, double ridge, double* lower) noexcept nogil:
    """Cholesky factor of the information plus `ridge`; returns half its log-determinant."""
    cdef int i, j, m
    cdef double total, size, diagonal = 1
    for i in range(free):
        for j in range(i + 1):
            total = point.information[i * PADDED + j]
            size = total
            for m in range(j):
                total -= lower[i * PADDED + m] * lower[j * PADDED + m]
            if j < i:
                lower[i * PADDED + j] = total / lower[j * PADDED + j]
            else:
                lower[i * PADDED + i] = sqrt(max(total, 0) + ridge + ROUNDING * size)
                diagonal *= lower[i * PADDED + i]
    return log(diagonal)


cdef double substitute(const double* lower, int free, double* x) noexcept nogil:
    """Solve lower x = x in place; returns the solution's squared length."""
    cdef int i, j
    cdef double length = 0
    for i in range(free):
        for j in range(i):
            x[i] -= lower[i * PADDED + j] * x[j]
        x[i] /= lower[i * PADDED + i]
        length += x[i] * x[i]
    return length


cdef double newton_step(
    const Point* point, const double* lower, int free, double* step
) noexcept nogil:
    """The step to the top of the parabola whose curvature `lower` factorises; returns the rise."""
    cdef int f, j
    for f in range(free):
        step[f] = point.gradient[f]
    cdef double rise = substitute(lower, free, step) / 2
    for f in range(free - 1, -1, -1):
        for j in range(f + 1, free):
            step[f] -= lower[j * PADDED + f] * step[j]
        step[f] /= lower[f * PADDED + f]
    return rise


cdef double find_mode(
    const Course* course, const Model* model, Law* law, const Rows* rows, double* value,
    Belief belief, double floor, double* loglik, double* moments,
) noexcept nogil:
    """Levenberg-Marquardt steps on `value`; returns Laplace's estimate of the log-evidence.

    `moments` (2, parameters) gets the posterior means and variances.
    """
    cdef Point[2] points
    cdef Point* point = &points[0]
    cdef Point* trial = &points[1]
    cdef double[PARAMETERS * PADDED] lower
    cdef double[PARAMETERS] step
    cdef double[PARAMETERS] moved
    cdef double ridge = 1, promise, occam, longest, gain
    cdef int free = model.free, f, p, attempt
    evaluate(course, model, law, rows, value, belief, point)
    for attempt in range(MOST_STEPS):
        occam = factorise(point, free, ridge, lower)
        promise = newton_step(point, lower, free, step)
        if promise < CONVERGED or (attempt > 0 and point.height + 3 * promise - occam < floor):
            break
        longest = 1
        for f in range(free):
            longest = max(longest, fabs(step[f]) / LONGEST_STEP)
        memcpy(moved, value, sizeof(moved))
        for f in range(free):
            p = model.which[f]
            moved[p] += belief.sd[p] * step[f] / longest
            moved[p] = min(max(moved[p], belief.low[p]), belief.high[p])
        evaluate(course, model, law, rows, moved, belief, trial)
        gain = trial.height - point.height
        if gain > 0:
            memcpy(value, moved, sizeof(moved))
            point, trial = trial, point
        ridge = max(1, ridge / 3) if gain > 0.25 * promise else ridge * 4
    occam = factorise(point, free, 1, lower)
    promise = newton_step(point, lower, free, moved)
    for f in range(free):
        p = model.which[f]
        memset(step, 0, sizeof(step))
        step[f] = belief.sd[p]
        moments[p] = value[p] + belief.sd[p] * moved[f]
        moments[PARAMETERS + p] = substitute(lower, free, step)
    loglik[0] = point.loglik
    return point.height + min(promise, CONVERGED) - occam
