# A target's expected mRNA along each particle's regulators, with its parameter derivatives.

cdef enum:
    LAW_ROWS = 12 + 3 * REGULATORS + 3 * FIRST_BIAS

cdef float NUDGE = 0.02  # lifetimes are differentiated by this step in their logarithm

cdef float LOOP_GAIN = 1.5  # noise soon carries a cell off an unstable level, so its gain is capped

cdef struct Law:
    float* mean  # (times, particles)
    float* slopes  # (times, free parameters, particles)
    float* drawn  # (times, particles)
    float* work

cdef struct Filter:  # x' = kept x + early u + late u', exact for an input linear from u to u'
    float kept
    float early
    float late


cdef inline Filter decay_filter(float decay, float gain) noexcept nogil:
    cdef float kept = fast_exp(-decay)
    cdef float average = <float>1 - decay * (<float>0.5 - decay * <float>(1.0 / 6))
    if decay > <float>0.03:
        average = (<float>1 - kept) / decay
    return Filter(kept, gain * (average - kept), gain * (<float>1 - average))


cdef inline void fill(floats x, float value, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] = value


cdef inline void blend(floats x, float a, const float* y, float b, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] = a * x[i] + b * y[i]


cdef inline void translate(
    floats protein, const float* mrna, float decay, float gain, bint first, Py_ssize_t n
) noexcept nogil:
    cdef float kept = 0 if first else fast_exp(-decay)
    blend(protein, kept, mrna, gain * (<float>1 - kept), n)


cdef inline void regulate(
    const double* edge, const float* protein, const float* nudged, const float* at_rest,
    float fading, floats odds, floats by_theta, floats by_midpoint, floats by_gamma,
    floats by_d1, floats by_start, Py_ssize_t n,
) noexcept nogil:
    """Multiply `odds` by a Hill factor, centred to run from exp(-theta / 2) to exp(theta / 2).

    The `by_` rows get the derivatives of its logarithm. The part of the protein made before the
    stimulus, `fading * at_rest`, is scaled by the start parameter.
    """
    cdef float half = fast_exp(<float>edge[THETA] / 2), gamma = fast_exp(<float>edge[GAMMA])
    cdef float middle = <float>edge[MIDPOINT], start = fast_exp(<float>edge[START])
    cdef float level, x, y, up, down, inverse, slope, old
    cdef Py_ssize_t i
    for i in range(n):
        old = fading * at_rest[i]
        level = greater(protein[i] + (start - <float>1) * old, <float>1e-6)
        x = lesser(greater(gamma * (fast_log(level) - middle), <float>-25), <float>25)
        y = fast_exp(x)
        up, down = <float>1 + half * y, half + y
        inverse = <float>1 / (up * down)
        odds[i] *= up * up * inverse
        up, down = half * y * down * inverse, y * up * inverse
        slope = up - down
        by_theta[i] = <float>0.5 * (up + down - <float>1)
        by_midpoint[i] = -gamma * slope
        by_gamma[i] = x * slope
        slope = gamma * slope / level
        by_d1[i] = slope * (nudged[i] - protein[i]) * (<float>1 / NUDGE)
        by_start[i] = slope * start * old


cdef inline void activate(
    float low, float high, const float* odds,
    floats k, floats by_drive, floats by_low, floats by_high, Py_ssize_t n,
) noexcept nogil:
    cdef float drive, off
    cdef Py_ssize_t i
    for i in range(n):
        drive = lesser(greater(odds[i], <float>1e-12), <float>1e12)
        off = <float>1 / (<float>1 + drive)
        by_low[i], by_high[i] = low * off, high * drive * off
        k[i] = low * off + high * drive * off
        by_drive[i] = (high - low) * drive * off * off


cdef inline void transcribe(
    uint64_t key, float decay, float gain, float high, float size, float small,
    const float* before, const float* k, floats mrna, floats average, Py_ssize_t n,
) noexcept nogil:
    """Draw one step's bursts; `average` gets the mRNA's mean over the step."""
    cdef Filter step = decay_filter(decay, 1)
    cdef float level, bursts
    cdef Py_ssize_t i
    for i in range(n):
        level = <float>0.5 * (before[i] + k[i])
        bursts = gain * decay * level / (size * size_share(level * (<float>1 / high), small))
        level *= gain * burst_yield(<float>0.5 * bursts + <float>1e-12, uniform(key, i))
        average[i] = level * step.late + mrna[i] * (<float>1 - step.late)
        mrna[i] = level + (mrna[i] - level) * step.kept + <float>1e-6 * level


cdef inline void accumulate(
    floats slope, float kept, const float* by_drive, const float* drive, float gain, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        slope[i] = kept * slope[i] + gain * by_drive[i] * drive[i]


cdef void follow_law(
    const Course* course, const Model* model, const double* value, Law* law, bint keep_paths
) noexcept nogil:
    cdef Py_ssize_t n = course.particles, points = course.points, s, i
    cdef int e, f, p, t, own = -1, regulator
    cdef float* odds = law.work
    cdef float* k = odds + n
    cdef float* before = k + n
    cdef float* by_drive = before + n
    cdef float* mrna = by_drive + n
    cdef float* average = mrna + n
    cdef float* mean = average + n
    cdef float* nudged_mean = mean + n
    cdef float* total = nudged_mean + n
    cdef float* proteins = total + n  # per edge: now, with d1 nudged, and at the stimulus
    cdef float* direct = proteins + 3 * REGULATORS * n  # derivatives of k or of the log-odds
    cdef float* slopes = direct + FIRST_BIAS * n  # of the mean mRNA
    cdef float* own_slopes = slopes + FIRST_BIAS * n  # of the target's own protein
    cdef float* protein
    cdef float* rows
    cdef const float* source
    cdef const float* rates
    cdef const float* own_rates = course.rates + model.target * 4 * points
    cdef const double* edge
    cdef float[REGULATORS] fading
    cdef float low = fast_exp(<float>value[K_LOW]), high = fast_exp(<float>value[K_HIGH])
    cdef float d0 = fast_exp(<float>value[D0]), nudge = fast_exp(NUDGE), drive, decay, gain
    cdef float own_decay = 0, own_gain = 0, kept
    cdef Filter now, ahead, nudged_now, nudged_ahead

    for e in range(model.edges):
        if model.regulators[e] == model.target:
            own = e
    memset(mrna, 0, (5 + 3 * model.edges) * n * sizeof(float))
    memset(slopes, 0, model.dynamic * n * sizeof(float))
    if own >= 0:
        memset(own_slopes, 0, model.dynamic * n * sizeof(float))
        fill(mrna, course.levels[model.target].resting, n)
    # The first point is at its steady state.
    ahead = nudged_ahead = Filter(0, 0, own_rates[points])

    for s in range(points):
        drive = 0
        for p in range(INPUTS):
            drive += <float>value[FIRST_INPUT + p] * course.inputs[p * points + s]
        fill(odds, fast_exp(drive), n)
        for e in range(model.edges):
            regulator, edge = model.regulators[e], value + FIRST_EDGE + e * PER_EDGE
            rates = course.rates + regulator * 4 * points
            source = mrna if e == own else course.mrna + (regulator * points + s) * n
            protein, rows = proteins + 3 * e * n, direct + (FIRST_EDGE + e * PER_EDGE) * n
            decay, gain = rates[2 * points + s] * fast_exp(<float>edge[D1]), rates[3 * points + s]
            translate(protein, source, decay, gain, s == 0, n)
            translate(protein + n, source, decay * nudge, gain, s == 0, n)
            if s <= course.rest:
                memcpy(protein + 2 * n, protein, n * sizeof(float))
                fading[e] = 1
            else:
                fading[e] *= fast_exp(-decay)
            if e == own:
                own_decay, own_gain = decay, gain
            regulate(edge, protein, protein + n, protein + 2 * n, fading[e], odds,
                     rows, rows + n, rows + 2 * n, rows + 3 * n, rows + 4 * n, n)
        k, before = before, k
        activate(low, high, odds, k, by_drive, direct + K_LOW * n, direct + K_HIGH * n, n)

        if keep_paths or own >= 0:
            if s == 0:
                if own < 0:
                    blend(mrna, 0, k, own_rates[points], n)
                memcpy(average, mrna, n * sizeof(float))
            else:
                transcribe(step_key(course.keys[model.target], s), own_rates[s] * d0,
                           own_rates[points + s], high, fast_exp(<float>value[SIZE]),
                           fast_exp(<float>value[SMALL_BURSTS]), before, k, mrna, average, n)
            if keep_paths:
                memcpy(course.mrna + (model.target * points + s) * n, average, n * sizeof(float))

        # Each filter's state lacks only the coming point's share, so one pass per point will do.
        now, nudged_now = ahead, nudged_ahead
        if s + 1 < points:
            ahead = decay_filter(own_rates[s + 1] * d0, own_rates[points + s + 1])
            nudged_ahead = decay_filter(own_rates[s + 1] * d0 * nudge, own_rates[points + s + 1])
        t = course.sampled[s]
        if t >= 0:
            memcpy(law.drawn + t * n, mrna, n * sizeof(float))
            memcpy(law.mean + t * n, mean, n * sizeof(float))
            blend(law.mean + t * n, 1, k, now.late, n)
        if own >= 0:
            # The protein's relative change acts as the opposite change of the midpoint.
            protein, rows = proteins + 3 * own * n, direct + (FIRST_EDGE + own * PER_EDGE) * n
            for i in range(n):
                drive = -rows[MIDPOINT * n + i] * by_drive[i] / (protein[i] + <float>1e-6)
                odds[i] = lesser(greater(drive, -LOOP_GAIN), LOOP_GAIN)
        for f in range(model.dynamic):
            p = model.which[f]
            rows = law.slopes + (t * model.dynamic + f) * n
            if p == D0:
                if t >= 0:
                    memcpy(rows, nudged_mean, n * sizeof(float))
                    blend(rows, 1, k, nudged_now.late, n)
                    blend(rows, 1 / NUDGE, law.mean + t * n, -1 / NUDGE, n)
                continue
            source, gain = direct + p * n, 1
            if FIRST_INPUT <= p < FIRST_EDGE:
                source, gain = by_drive, course.inputs[(p - FIRST_INPUT) * points + s]
            elif p >= FIRST_EDGE:
                if t < 0 and own < 0:
                    accumulate(slopes + f * n, ahead.kept, by_drive, source,
                               ahead.kept * now.late + ahead.early, n)
                    continue
                accumulate(total, 0, by_drive, source, 1, n)
                source = total
            if own >= 0:
                # Feedback through the expected protein; the bursts themselves are not smooth.
                if source != total:
                    blend(total, 0, source, gain, n)
                translate(own_slopes + f * n, slopes + f * n, own_decay,
                          own_gain / (1 - now.late + <float>1e-3), False, n)
                accumulate(total, 1, odds, own_slopes + f * n, 1, n)
                source, gain = total, 1
            if t >= 0:
                memcpy(rows, slopes + f * n, n * sizeof(float))
                blend(rows, 1, source, gain * now.late, n)
            blend(slopes + f * n, ahead.kept, source,
                  gain * (ahead.kept * now.late + ahead.early), n)
        blend(mean, ahead.kept, k, ahead.kept * now.late + ahead.early, n)
        blend(nudged_mean, nudged_ahead.kept, k,
              nudged_ahead.kept * nudged_now.late + nudged_ahead.early, n)
