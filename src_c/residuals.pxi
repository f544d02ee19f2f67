# Simulated against observed statistics of a target: in each sample, its counts of cells by class
# and its correlations with its partners. Each statistic gets a row: its derivatives, then its
# residual. The rows are whitened, which integrates out sampling error and all random effects.

cdef struct Partners:  # what one sample says of the target's correlations
    float[PARTNERS * PARTNERS] whitening  # the inverse Cholesky factor of their error's covariance
    float[PARTNERS * PARTNERS] effects  # whitened design of the effects that all samples share
    float* signals  # (particles, partners)
    float[PARTNERS] observed
    float[PARTNERS] skew  # the product of the two genes' skewness
    float noise  # what the particles' sampling error adds to the chi-squared, per unit of variance


cdef class Statistics:
    """The observed statistics, and the room to compare a gene with them.

    Arrays are by gene, then sample, then class, as far as they have such axes. Correlations are
    compared only in the samples of the `correlated` arms.
    """

    cdef const float[:, :, ::1] counts, class_scores, sample_error, library_error, shape_error
    cdef const float[:, :, :, ::1] curves
    cdef const float[:, :, :, :, :, ::1] resizing
    cdef const float[::1] half_level
    cdef const float[:, ::1] scores, exposure, skew, spread, common_error
    cdef float[:, :, ::1] signals
    cdef const int32_t[:, ::1] sample_of
    cdef const int32_t[::1] first_cell, cells, library, first_particle, arm, time
    cdef const int32_t[::1] compared  # those samples
    cdef const uint8_t[::1] correlated
    cdef const double[::1] freedom
    cdef double dispersion, inflation, tail, persistence, particle_noise
    cdef double pair_excess
    cdef int correlations  # how many of them are compared
    cdef int partners
    cdef int32_t[PARTNERS] partner
    cdef Partners* samples
    cdef float[PARTNERS * PARTNERS] correction  # -K, as `select_partners` derives it
    cdef float[PARAMETERS] noise_gradient  # of the log-likelihood's correction for particle noise
    cdef double independent  # the correlations' chi-squared for a gene that covaries with none
    cdef float* rows
    cdef float* totals
    cdef float* mean
    cdef float* slopes
    cdef float* work
    cdef float* untouched  # by time, the moments of the particles that no arm has changed
    cdef Py_ssize_t libraries
    cdef list owners

    def __init__(
        self, *, counts, class_scores, sample_error, library_error, curves, resizing, half_level,
        scores, exposure, signals, sample_of, first_cell, cells, library, first_particle, arm, time,
        shape_error, common_error, skew, spread, freedom, dispersion, inflation, tail, persistence,
        particle_noise, pair_excess, correlated,
    ):
        self.pair_excess, self.correlated = pair_excess, correlated
        self.compared = np.flatnonzero(correlated[arm]).astype(np.int32)
        self.counts, self.class_scores, self.curves = counts, class_scores, curves
        self.sample_error, self.library_error = sample_error, library_error
        self.shape_error, self.common_error, self.inflation = shape_error, common_error, inflation
        self.resizing, self.half_level, self.freedom = resizing, half_level, freedom
        self.scores, self.exposure, self.signals = scores, exposure, signals
        self.sample_of, self.arm, self.time, self.library = sample_of, arm, time, library
        self.first_cell, self.cells, self.first_particle = first_cell, cells, first_particle
        self.dispersion, self.tail, self.persistence = dispersion, tail, persistence
        self.particle_noise, self.skew, self.spread = particle_noise, skew, spread
        self.owners, self.libraries = [], library.max() + 1
        samples, times, particles = len(cells), sample_of.shape[1], np.diff(first_particle).max()
        self.samples = <Partners*>aligned_zeros(self.owners, samples * sizeof(Partners) // 4)
        for s in self.compared:
            size = PARTNERS * (first_particle[arm[s] + 1] - first_particle[arm[s]])
            self.samples[s].signals = aligned_zeros(self.owners, size)
        self.rows = aligned_zeros(self.owners, samples * (CLASSES + PARTNERS) * WIDTH)
        self.totals = aligned_zeros(self.owners, max(self.libraries, 2 * PARTNERS) * WIDTH)
        self.mean = aligned_zeros(self.owners, times * particles)
        self.slopes = aligned_zeros(self.owners, times * PARAMETERS * particles)
        self.work = aligned_zeros(self.owners, 4 * particles + TERMS * WIDTH)
        self.untouched = aligned_zeros(self.owners, times * TERMS * WIDTH)


cdef inline float* signal(Statistics stats, int gene, Py_ssize_t s) noexcept nogil:
    return &stats.signals[gene, stats.time[s], stats.first_particle[stats.arm[s]]]


cdef inline float stabilised(float correlation, float skew, float* slope) noexcept nogil:
    """A correlation on the scale of even sampling error; `slope` gets the derivative.

    Its variance is (1 + skew * correlation) / cells: genes that are on in few cells coincide as
    a Poisson count does. The scale is linear where that would near 0.
    """
    cdef float excess = skew * correlation
    if excess < <float>-0.5:
        slope[0] = <float>1.4142136
        return (slope[0] * (excess + <float>0.5) - <float>0.5857864) / skew
    slope[0] = <float>1 / sqrtf(<float>1 + excess)
    return <float>2 * correlation * slope[0] / (<float>1 + slope[0])


cdef void observe_partners(
    Statistics stats, int target, Py_ssize_t s, const double[:, ::1] hidden, const double* root
) noexcept nogil:
    cdef Partners* sample = &stats.samples[s]
    cdef Py_ssize_t first = stats.first_cell[s], size = stats.first_cell[s + 1] - first
    cdef Py_ssize_t n = stats.first_particle[stats.arm[s] + 1] - stats.first_particle[stats.arm[s]]
    cdef Py_ssize_t p
    cdef int count = stats.partners, i, j
    cdef const float* own = &stats.scores[target, first]
    cdef const float* other
    cdef double cells = stats.cells[s], variance, among, rest
    cdef double shrinkage = cells / (cells + 2 * count)  # there may be fewer cells than partners
    cdef double per_cell = shrinkage / cells
    cdef double[PARTNERS] r
    cdef double[PARTNERS * PARTNERS] error
    cdef double sampling = (1 / cells + stats.particle_noise / n) * stats.inflation
    cdef float[PARTNERS] scale
    cdef float[PARTNERS * PARTNERS] design
    cdef float slope
    sample.noise = 0
    for i in range(count):
        other = &stats.scores[stats.partner[i], first]
        scale[i] = stats.exposure[target, s] * stats.exposure[stats.partner[i], s]
        sample.skew[i] = stats.skew[target, s] * stats.skew[stats.partner[i], s]
        r[i] = dot(own, other, size) / cells
        sample.observed[i] = stabilised(r[i], sample.skew[i], &slope)
        r[i] *= shrinkage
        for j in range(i + 1):
            among = 1
            if j < i:
                among = dot(other, &stats.scores[stats.partner[j], first], size) * per_cell
            rest = 1 - r[i] * r[i] - r[j] * r[j]
            # Pearson and Filon's covariance of two correlations that share a variable.
            variance = sampling * (among * rest - r[i] * r[j] * (rest - among * among) / 2)
            variance += (1 - stats.persistence) * scale[i] * scale[j] * hidden[i, j]
            error[i * PARTNERS + j] = variance
        other = signal(stats, stats.partner[i], s)
        sample.noise += dot(other, other, n) / (n * n * variance)
        for p in range(n):
            sample.signals[p * PARTNERS + i] = other[p]
        for j in range(PARTNERS):
            design[i * PARTNERS + j] = scale[i] * root[i * PARTNERS + j] if j <= i else 0
    cholesky(error, count, PARTNERS)
    invert_lower(error, count, sample.whitening)
    multiply(sample.effects, False, sample.whitening, PARTNERS, 1, count, design, count, PARTNERS)


cdef void select_partners(
    Statistics stats, int target, const int32_t[::1] partners, const double[:, ::1] hidden
) noexcept nogil:
    """Work out all that the target's correlations with these genes need, for any of its models."""
    cdef double[PARTNERS * PARTNERS] root
    cdef double[PARTNERS * PARTNERS] lower
    cdef double[PARTNERS * PARTNERS] raised
    cdef double[PARTNERS] column
    cdef float[PARTNERS * PARTNERS] gram
    cdef int count = partners.shape[0], i, j
    cdef double weight
    cdef Py_ssize_t s, c
    cdef float* effects
    cdef float* rows
    stats.partners, stats.correlations = count, 0
    for i in range(count):
        stats.partner[i] = partners[i]
        for j in range(i + 1):
            root[i * PARTNERS + j] = stats.persistence * hidden[i, j]
    cholesky(root, count, PARTNERS)
    fill(gram, 0, PARTNERS * PARTNERS)
    for c in range(stats.compared.shape[0]):
        s = stats.compared[c]
        observe_partners(stats, target, s, hidden, root)
        effects = stats.samples[s].effects
        multiply(gram, True, effects, 1, PARTNERS, count, effects, count, PARTNERS)
    # With I + D'D = L L', the matrix I - D K D' for K = L'^-1 (L + I)^-1 whitens I + D D'.
    for i in range(count):
        for j in range(i + 1):
            lower[i * PARTNERS + j] = gram[i * PARTNERS + j] + (i == j)
    cholesky(lower, count, PARTNERS)
    memcpy(raised, lower, sizeof(lower))
    for i in range(count):
        raised[i * PARTNERS + i] += 1
    for j in range(count):
        for i in range(count):
            column[i] = i == j
        solve_lower(raised, count, PARTNERS, column)
        solve_upper(lower, count, PARTNERS, column)
        for i in range(count):
            stats.correction[i * PARTNERS + j] = -column[i]

    for c in range(stats.compared.shape[0]):
        s = stats.compared[c]
        rows = correlation_rows(stats, s, LANES)
        fill(rows, 0, count * LANES)
        for i in range(count):
            rows[i * LANES] = stats.samples[s].observed[i]
            stats.correlations += stats.samples[s].observed[i] != 0
    whiten_correlations(stats, LANES)
    stats.independent = chi_squared(stats, CLASSES, CLASSES + count, 0, LANES)
    stats.independent = heavy_tailed(stats, stats.independent, &weight)


cdef inline double heavy_tailed(Statistics stats, double squares, double* weight) noexcept nogil:
    """The correlations' chi-squared, with Student's tail past the usual; `weight` is its slope."""
    cdef double usual = stats.pair_excess * stats.correlations
    weight[0] = 1
    if squares <= usual:
        return squares
    weight[0] = (stats.tail + usual) / (stats.tail + squares)
    return usual - (stats.tail + usual) * log(weight[0])


cdef inline float* class_rows(Statistics stats, Py_ssize_t s, Py_ssize_t width) noexcept nogil:
    return stats.rows + s * (CLASSES + stats.partners) * width


cdef inline float* correlation_rows(
    Statistics stats, Py_ssize_t s, Py_ssize_t width
) noexcept nogil:
    return class_rows(stats, s, width) + CLASSES * width


cdef inline int row_count(Statistics stats, Py_ssize_t s) noexcept nogil:
    return CLASSES + stats.partners * stats.correlated[stats.arm[s]]


cdef double chi_squared(
    Statistics stats, int first, int last, int column, Py_ssize_t width
) noexcept nogil:
    """The sum of squares in one column, over the same rows of every sample."""
    cdef double total = 0, residual
    cdef Py_ssize_t s, row
    for s in range(stats.cells.shape[0]):
        for row in range(first, min(last, row_count(stats, s))):
            residual = class_rows(stats, s, width)[row * width + column]
            total += residual * residual
    return total


cdef void whiten_correlations(Statistics stats, Py_ssize_t width) noexcept nogil:
    cdef int count = stats.partners
    cdef Py_ssize_t c
    cdef Partners* sample
    cdef float* rows
    cdef float* shared = stats.totals + PARTNERS * width
    fill(stats.totals, 0, PARTNERS * width)
    for c in range(stats.compared.shape[0]):
        sample = &stats.samples[stats.compared[c]]
        rows = correlation_rows(stats, stats.compared[c], width)
        memcpy(shared, rows, count * width * sizeof(float))
        multiply(rows, False, sample.whitening, PARTNERS, 1, count, shared, count, width)
        multiply(stats.totals, True, sample.effects, 1, PARTNERS, count, rows, count, width)
    multiply(shared, False, stats.correction, PARTNERS, 1, count, stats.totals, count, width)
    for c in range(stats.compared.shape[0]):
        sample = &stats.samples[stats.compared[c]]
        rows = correlation_rows(stats, stats.compared[c], width)
        multiply(rows, True, sample.effects, PARTNERS, 1, count, shared, count, width)


cdef inline void whiten_classes(Statistics stats, int target, Py_ssize_t width) noexcept nogil:
    """Apply I - u u' for each sample's own error, its library's, and each class's.

    A class has one error in all samples, and one that the arms of a library have in common.
    """
    cdef float[WIDTH] along
    cdef Py_ssize_t s
    cdef int b
    cdef float* rows
    cdef float* library
    fill(stats.totals, 0, stats.libraries * width)
    for s in range(stats.cells.shape[0]):
        rows, library = class_rows(stats, s, width), stats.totals + stats.library[s] * width
        fill(along, 0, width)
        for b in range(CLASSES):
            add_row(along, rows + b * width, stats.sample_error[target, s, b], width)
        for b in range(CLASSES):
            add_row(rows + b * width, along, -stats.sample_error[target, s, b], width)
            add_row(library, rows + b * width, stats.library_error[target, s, b], width)
    for s in range(stats.cells.shape[0]):
        rows, library = class_rows(stats, s, width), stats.totals + stats.library[s] * width
        for b in range(CLASSES):
            add_row(rows + b * width, library, -stats.library_error[target, s, b], width)
    for b in range(CLASSES):
        fill(along, 0, width)
        for s in range(stats.cells.shape[0]):
            rows = class_rows(stats, s, width) + b * width
            add_row(along, rows, stats.shape_error[target, s, b], width)
        for s in range(stats.cells.shape[0]):
            rows = class_rows(stats, s, width) + b * width
            add_row(rows, along, -stats.shape_error[target, s, b], width)
        if stats.libraries == stats.cells.shape[0]:
            continue
        fill(stats.totals, 0, stats.libraries * width)
        for s in range(stats.cells.shape[0]):
            rows, library = class_rows(stats, s, width), stats.totals + stats.library[s] * width
            add_row(library, rows + b * width, stats.common_error[target, s], width)
        for s in range(stats.cells.shape[0]):
            rows, library = class_rows(stats, s, width), stats.totals + stats.library[s] * width
            add_row(rows + b * width, library, -stats.common_error[target, s], width)


cdef inline void compress(
    const float* mean, float half_level, floats x, floats by_mean, Py_ssize_t n
) noexcept nogil:
    """Map expected mRNA to the polynomials' interval, [-1, 1]; flat past four times the level."""
    cdef float inverse, position
    cdef Py_ssize_t i
    for i in range(n):
        inverse = <float>1 / (mean[i] + half_level)
        position = <float>2.5 * mean[i] * inverse - <float>1
        x[i] = lesser(position, <float>1)
        by_mean[i] = <float>2.5 * half_level * inverse * inverse


cdef void standardise_signal(
    Statistics stats, int gene, Py_ssize_t s, const float[:, ::1] drawn,
    const float[:, :, ::1] table,
) noexcept nogil:
    cdef Py_ssize_t first = stats.first_particle[stats.arm[s]], i, level
    cdef Py_ssize_t n = stats.first_particle[stats.arm[s] + 1] - first
    cdef float* out = signal(stats, gene, s)
    cdef float mean = 0, square = 0, scale
    compress(&drawn[stats.time[s], first], stats.half_level[gene], out, stats.work, n)
    for i in range(n):
        out[i] = sqrtf(greater(out[i] + <float>1, 0) / 2) * (LEVELS - 1) + <float>0.5
    for i in range(n):
        level = <int>out[i]
        out[i] = table[0, s, level]
        mean, square = mean + out[i], square + table[1, s, level]
    mean, square = mean / n, square / n
    scale = sqrtf(stats.spread[gene, s] / (greater(square - mean * mean, 0) + <float>1e-5))
    for i in range(n):
        out[i] = (out[i] - mean) * scale


cdef inline void expected_score(
    const float* terms, const float* x, const float* by_mean,
    floats score, floats slope, floats by_size, floats by_small, Py_ssize_t n,
) noexcept nogil:
    """Three polynomials in each particle, and the first one's derivative."""
    cdef float level, derivative, first, second
    cdef Py_ssize_t i, j
    for i in range(n):
        level, derivative = terms[TERMS - 1], 0
        first, second = terms[2 * TERMS - 1], terms[3 * TERMS - 1]
        for j in range(2, TERMS + 1):
            derivative = derivative * x[i] + level
            level = level * x[i] + terms[TERMS - j]
            first = first * x[i] + terms[2 * TERMS - j]
            second = second * x[i] + terms[3 * TERMS - j]
        score[i], slope[i], by_size[i], by_small[i] = level, derivative * by_mean[i], first, second


cdef inline void class_polynomial(
    Statistics stats, int target, Py_ssize_t s, int b, const double* value, float* terms
) noexcept nogil:
    """A class's probability at these burst sizes, then its derivatives by the two of them."""
    cdef float amount, linear, square, crossed
    cdef int size, j
    memcpy(terms, &stats.curves[target, s, b, 0], TERMS * sizeof(float))
    for size in range(2):
        amount = <float>value[SIZE + size]
        for j in range(TERMS):
            linear = stats.resizing[target, s, b, size, 0, j]
            square = stats.resizing[target, s, b, size, 1, j]
            crossed = stats.resizing[target, s, b, size, 2, j] * <float>value[SIZE + 1 - size]
            terms[j] += amount * (linear + amount * square + <float>0.5 * crossed)
            terms[(1 + size) * TERMS + j] = linear + <float>2 * amount * square + crossed


cdef inline void deviance_row(
    float* row, int free, double observed, double cells, Py_ssize_t width
) noexcept nogil:
    """Turn a probability and its derivatives into the deviance residual and its derivatives."""
    cdef double expected = cells * max(row[free], 2e-4), excess = expected - observed, slope
    cdef double residual = excess / sqrt(expected)
    slope = 1 / sqrt(expected)
    if fabs(excess) > 0.02 * expected:
        residual = observed * fast_log(<float>(observed / expected)) if observed > 0 else 0
        residual = sqrt(2 * (residual + excess)) * (1 if excess > 0 else -1)
        slope = excess / (expected * residual)
    cdef Py_ssize_t f
    for f in range(width):
        row[f] *= <float>(cells * slope)
    row[free] = <float>-residual


cdef void take_moments(
    Statistics stats, const Model* model, Py_ssize_t t, Py_ssize_t n, Py_ssize_t width,
    float* moments,
) noexcept nogil:
    """A row for each power of x, its mean and derivatives. Leaves x and `by_mean` in `work`."""
    cdef int dynamic = model.dynamic, free = dynamic + STATIC, f, j, k
    cdef const float* slopes = stats.slopes + t * free * n
    cdef float* x = stats.work
    cdef float* by_mean = x + n
    cdef float* power = by_mean + n
    cdef float* weighted = power + n
    cdef float share = <float>1 / n
    compress(stats.mean + t * n, stats.half_level[model.target], x, by_mean, n)
    fill(moments, 0, TERMS * width)
    fill(power, 1, n)
    moments[free] = 1
    for j in range(1, TERMS):
        product(weighted, power, by_mean, n)
        for f in range(dynamic):
            moments[j * width + f] = j * share * dot(weighted, slopes + f * n, n)
        moments[j * width + free] = share * dot(power, x, n)
        for k in range(n):
            power[k] *= x[k]


cdef void covary(
    Statistics stats, const float* terms, Py_ssize_t s, Py_ssize_t n, int dynamic,
    float* with_partners, float* with_itself,
) noexcept nogil:
    """The products of the score's derivatives with each partner's score, and with its own.

    `terms` are its polynomials. The last parameter only scales it, so that row has the score
    itself. The sample's slopes are used up.
    """
    cdef int f
    cdef Py_ssize_t i
    cdef float* x = stats.work
    cdef float* slope = x + 2 * n
    cdef float* slopes = stats.slopes + stats.time[s] * (dynamic + STATIC) * n
    cdef float* by_size = slopes + dynamic * n
    cdef float* score = by_size + 2 * n
    expected_score(terms, x, x + n, score, slope, by_size, by_size + n, n)
    for f in range(dynamic):
        for i in range(n):
            slopes[f * n + i] *= slope[i]
    multiply(with_partners, False, slopes, n, 1, dynamic + STATIC, stats.samples[s].signals, n,
             PARTNERS)
    for f in range(dynamic + STATIC):
        with_itself[f] = dot(score, slopes + f * n, n)


cdef double compare_sample(
    Statistics stats, const Model* model, const double* value, Py_ssize_t s, Py_ssize_t n,
    Py_ssize_t width, float* moments,
) noexcept nogil:
    """Fill one sample's rows; returns the part of their chi-squared that is particle noise."""
    cdef int dynamic = model.dynamic, free = dynamic + STATIC, b, j, k
    cdef float* rows = class_rows(stats, s, width)
    cdef float* row
    cdef float[CLASSES][3 * TERMS] terms
    cdef float[3 * TERMS] score_terms
    cdef float cells = 0, share = <float>1 / n, level, slope, seen, variance, correlation
    cdef float[WIDTH] spread
    cdef float[WIDTH] by_noise
    cdef float[PARAMETERS][PARTNERS] products
    cdef const float* scores = &stats.class_scores[model.target, s, 0]
    fill(rows, 0, row_count(stats, s) * width)
    for b in range(CLASSES):
        cells += stats.counts[model.target, s, b]
    if cells == 0:
        return 0

    fill(score_terms, 0, 3 * TERMS)
    for b in range(CLASSES):
        class_polynomial(stats, model.target, s, b, value, terms[b])
        blend(score_terms, 1, terms[b], scores[b], 3 * TERMS)
    multiply(rows, False, terms[0], 3 * TERMS, 1, CLASSES, moments, TERMS, width)
    for b in range(CLASSES):
        row = rows + b * width
        for j in range(TERMS):
            row[dynamic] += terms[b][TERMS + j] * moments[j * width + free]
            row[dynamic + 1] += terms[b][2 * TERMS + j] * moments[j * width + free]

    # The score's variance under the model, and half its logarithm's derivatives.
    level, seen = 0, stats.spread[model.target, s]
    for b in range(CLASSES):
        level += scores[b] * rows[b * width + free]
    fill(spread, 0, width)
    for b in range(CLASSES):
        add_row(spread, rows + b * width, (scores[b] - level) * (scores[b] - level), width)
        deviance_row(rows + b * width, free, stats.counts[model.target, s, b], cells, width)
    if not (stats.partners and stats.correlated[stats.arm[s]]):
        return 0
    variance = max(spread[free], 0) + 0.02
    share *= sqrt((seen + 0.02) / variance) if seen > 0 else 0
    share *= fast_exp(<float>value[COUPLING])
    score_terms[0] -= level
    covary(stats, score_terms, s, n, dynamic, products[0], by_noise)
    for k in range(stats.partners):
        row, correlation = rows + (CLASSES + k) * width, share * products[free - 1][k]
        level = stabilised(correlation, stats.samples[s].skew[k], &slope)
        correlation /= <float>2 * variance
        for j in range(free):
            row[j] = slope * (share * products[j][k] - correlation * spread[j])
        row[free] = stats.samples[s].observed[k] - level

    share *= share * n * stats.samples[s].noise
    level = share * by_noise[free - 1]
    blend(stats.noise_gradient, 1, by_noise, share, free)
    blend(stats.noise_gradient, 1, spread, -level / (2 * variance), free)
    return level


cdef double compare_arms(
    Dynamics dynamics, Statistics stats, const Model* model, const double* value, Py_ssize_t width
) noexcept nogil:
    """Fill all rows; returns the part of their chi-squared that is particle noise.

    An arm that reaches no cause needs particles of its own only for its correlations.
    """
    cdef Py_ssize_t arm, block, first, n, t, s, size = TERMS * width, shared = 0
    cdef float* moments
    cdef double noise = 0
    fill(stats.untouched, 0, stats.sample_of.shape[1] * size)
    for arm in range(stats.sample_of.shape[0]):
        if not (model.reached[arm] or stats.correlated[arm]):
            shared += 1
            continue
        first = dynamics.first_block[arm]
        n = (dynamics.first_block[arm + 1] - first) * BLOCK
        for block in range(n // BLOCK):
            follow_block(
                dynamics, model, value, arm, first + block,
                Readout(stats.mean + block * BLOCK, stats.slopes + block * BLOCK, NULL, n), False,
            )
        for t in range(stats.sample_of.shape[1]):
            s, moments = stats.sample_of[arm, t], stats.work + 4 * n
            if s >= 0:
                take_moments(stats, model, t, n, width, moments)
                noise += compare_sample(stats, model, value, s, n, width, moments)
                add_row(stats.untouched + t * size, moments, n * (not model.reached[arm]), size)
    for t in range(stats.sample_of.shape[1] * (shared > 0)):
        moments = stats.untouched + t * size
        n = <Py_ssize_t>moments[model.dynamic + STATIC]
        for s in range(size):
            moments[s] /= max(n, 1)
        for arm in range(stats.sample_of.shape[0]):
            s = stats.sample_of[arm, t]
            if s >= 0 and not (model.reached[arm] or stats.correlated[arm]):
                compare_sample(stats, model, value, s, BLOCK, width, moments)
    return noise


cdef double compare(
    Dynamics dynamics, Statistics stats, const Model* model, const double* value,
    Py_ssize_t width, double* weights,
) noexcept nogil:
    """Fill and whiten all rows; returns the log-likelihood.

    The residuals have Student's tails, so a gene that no model fits gives less evidence for any.
    `weights` gets those of the classes' rows, and of the correlations'.
    """
    cdef int free = model.dynamic + STATIC
    cdef double noise, misfit, squares, freedom = stats.tail + stats.freedom[model.target]
    prepare_steps(dynamics, model, value)
    fill(stats.noise_gradient, 0, free)
    noise = compare_arms(dynamics, stats, model, value, width)
    whiten_classes(stats, model.target, width)
    whiten_correlations(stats, width)
    misfit = stats.tail * stats.dispersion + chi_squared(stats, 0, CLASSES, free, width)
    weights[0] = freedom / misfit
    squares = chi_squared(stats, CLASSES, CLASSES + stats.partners, free, width) - noise
    squares = heavy_tailed(stats, squares, &weights[1])
    return (stats.independent - squares - freedom * log(misfit / freedom)) / 2
