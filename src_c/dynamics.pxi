# A target's expected mRNA along each particle's regulators, with its derivatives.

# Noise soon carries a cell off an unstable level, so a self-loop's gain is capped in derivatives.
cdef float LOOP_GAIN = 1.5

cdef struct Rates:  # of one gene, over the step that ends at one point
    float mrna_decay
    float mrna_gain
    float protein_decay
    float protein_gain

cdef struct Filter:  # x' = kept x + early u + late u', exact for an input linear from u to u'
    float kept
    float early
    float late

cdef struct Translation:  # p' = kept p + gain (1 - kept) m
    float kept
    float decay
    float gain

cdef struct Step:  # all that the parameters say about one point
    Filter mrna
    Filter by_d0
    Translation[CAUSES] protein

cdef struct Readout:  # where a block's results go, with `stride` particles a row
    float* mean  # (times, particles)
    float* slopes  # (times, free parameters, particles); those of the static ones are not set
    float* drawn  # (times, particles), or NULL
    Py_ssize_t stride

cdef struct Hill:
    float half  # exp(theta / 2)
    float gamma
    float midpoint

cdef struct Protein:  # a regulator's, in each particle of a block
    float[BLOCK] level
    float[BLOCK] by_d1
    float[BLOCK] by_start

cdef struct Work:
    float[BLOCK] odds
    float[BLOCK] k
    float[BLOCK] k_before
    float[BLOCK] by_odds
    float[BLOCK] mrna
    float[BLOCK] mean
    float[BLOCK] slope
    float[BLOCK] loop
    Protein[CAUSES] proteins
    float[PARAMETERS][BLOCK] direct  # derivatives of the log odds, or of k for its two limits
    float[PARAMETERS][BLOCK] slopes  # of the expected mRNA, less the coming point's share
    float[PARAMETERS][BLOCK] own_slopes  # of the target's own protein


cdef class Dynamics:
    """One network's particles, and the room to simulate a gene. Not for two threads at once.

    `rates` is (causes, points, `Rates`), `paths` (causes, blocks, points, particles), `inputs`
    (blocks, points, inputs, particles), and `acts` (the stimulus and unmeasured genes, arms).
    """

    cdef const float[:, :, ::1] rates
    cdef const float[:, :, :, ::1] inputs
    cdef const float[:, ::1] acts
    cdef const int32_t[::1] time_of_point, first_block
    cdef const uint64_t[::1] keys
    cdef const float[::1] resting, small
    cdef float[:, :, :, ::1] paths
    cdef Py_ssize_t rest, times, stimulus
    cdef Step* steps
    cdef Work* work
    cdef list owners

    def __init__(self, *, rates, inputs, acts, time_of_point, first_block, keys, resting, small,
                 paths, rest, stimulus):
        self.rates, self.inputs, self.acts, self.keys = rates, inputs, acts, keys
        self.time_of_point, self.first_block, self.small = time_of_point, first_block, small
        self.resting, self.paths, self.rest, self.stimulus = resting, paths, rest, stimulus
        self.times, self.owners = time_of_point.max() + 1, []
        size = (len(time_of_point) + 1) * sizeof(Step)
        self.steps = <Step*>aligned_zeros(self.owners, size // sizeof(float))
        self.work = <Work*>aligned_zeros(self.owners, sizeof(Work) // sizeof(float))


cdef inline bint is_input(Dynamics dynamics, int cause) noexcept nogil:
    """Whether a cause is the stimulus or one of the inputs after it, and so has no protein."""
    return 0 <= cause - dynamics.stimulus < dynamics.acts.shape[0]


cdef void prepare_steps(Dynamics dynamics, const Model* model, const double* value) noexcept nogil:
    cdef Py_ssize_t s
    cdef int e
    cdef const Rates* rates = <const Rates*>&dynamics.rates[model.target, 0, 0]
    cdef const double* edge
    cdef double d0 = fast_exp(<float>value[D0]), decay, kept, average, gain
    cdef float d1, start
    cdef Translation* step
    # The first point is at its steady state.
    dynamics.steps[0].mrna = Filter(0, 0, rates[0].mrna_gain)
    for s in range(1, dynamics.rates.shape[1]):
        decay, gain = rates[s].mrna_decay * d0, rates[s].mrna_gain
        kept = fast_exp(<float>-decay)
        average = (1 - kept) / decay if decay > 0.03 else 1 - decay * (0.5 - decay / 6)
        dynamics.steps[s].mrna = Filter(kept, gain * (average - kept), gain * (1 - average))
        dynamics.steps[s].by_d0 = Filter(
            -decay * kept, gain * (kept - average + decay * kept), gain * (average - kept)
        )
    for e in range(model.edges):
        if not is_input(dynamics, model.causes[e]):
            rates = <const Rates*>&dynamics.rates[model.causes[e], 0, 0]
            edge = value + FIRST_EDGE + e * PER_EDGE
            d1, start = fast_exp(<float>edge[D1]), fast_exp(<float>edge[START])
            for s in range(dynamics.rates.shape[1]):
                step = &dynamics.steps[s].protein[e]
                step.decay = rates[s].protein_decay * d1
                step.kept = fast_exp(-step.decay) if s else 0
                step.gain = rates[s].protein_gain * (start if s <= dynamics.rest else 1)


cdef inline void translate(
    Translation step, bint at_rest, const float* mrna, floats level, floats by_d1, floats by_start
) noexcept nogil:
    """What was made `at_rest`, before the experiment, is scaled by the start parameter."""
    cdef float lag, made = (<float>1 - step.kept) * step.gain * at_rest
    cdef int i
    for i in range(BLOCK):
        lag = step.kept * (level[i] - step.gain * mrna[i])
        level[i] = step.gain * mrna[i] + lag
        by_d1[i] = step.kept * by_d1[i] - step.decay * lag
        by_start[i] = step.kept * by_start[i] + made * mrna[i] + <float>1e-12


cdef inline void regulate(
    Hill hill, const Protein* protein, floats odds, floats by_theta, floats by_midpoint,
    floats by_gamma, floats by_d1, floats by_start,
) noexcept nogil:
    """Multiply `odds` by a Hill factor, centred to run from exp(-theta / 2) to exp(theta / 2).

    The `by_` rows get the derivatives of its logarithm.
    """
    cdef float x, y, up, down, inverse, slope
    cdef int i
    # Short loops let the processor overlap their long chains of dependent operations.
    for i in range(BLOCK):
        by_d1[i] = greater(protein.level[i], <float>1e-6)
        by_start[i] = hill.gamma / by_d1[i]
    for i in range(BLOCK):
        x = hill.gamma * (fast_log(by_d1[i]) - hill.midpoint)
        by_gamma[i] = lesser(greater(x, <float>-25), <float>25)
    for i in range(BLOCK):
        by_theta[i] = fast_exp(by_gamma[i])
    for i in range(BLOCK):
        x, y = by_gamma[i], by_theta[i]
        up, down = <float>1 + hill.half * y, hill.half + y
        inverse = <float>1 / (up * down)
        odds[i] *= up * up * inverse
        up, down = hill.half * y * down * inverse, y * up * inverse
        slope = up - down
        by_theta[i] = <float>0.5 * (up + down - <float>1)
        by_midpoint[i] = -hill.gamma * slope
        by_gamma[i] = x * slope
        slope *= by_start[i]
        by_d1[i] = slope * protein.by_d1[i]
        by_start[i] = slope * protein.by_start[i]


cdef inline void activate(
    float low, float high, const float* odds,
    floats k, floats by_odds, floats by_low, floats by_high,
) noexcept nogil:
    cdef float drive, off
    cdef int i
    for i in range(BLOCK):
        drive = lesser(greater(odds[i], <float>1e-12), <float>1e12)
        off = <float>1 / (<float>1 + drive)
        by_low[i], by_high[i] = low * off, high * drive * off
        k[i] = low * off + high * drive * off
        by_odds[i] = (high - low) * drive * off * off


cdef inline float stratified(uint64_t key, uint32_t particle) noexcept nogil:
    """A uniform draw; each particle of a block has its own 64th of the range (Latin hypercube)."""
    cdef uint32_t x = ((particle ^ <uint32_t>key) * (<uint32_t>(key >> 6) | 1)) & 63
    x = ((x ^ (x >> 3)) * (<uint32_t>(key >> 12) | 1) + <uint32_t>(key >> 18)) & 63
    x = ((x ^ (x >> 2)) * (<uint32_t>(key >> 24) | 1) + <uint32_t>(key >> 30)) & 63
    return (<float>(<int32_t>(x ^ (x >> 3))) + uniform(key, particle)) * <float>(1.0 / BLOCK)


cdef inline void transcribe(
    uint64_t key, float decay, float gain, float small, Filter step, const double* value,
    const float* before, const float* k, floats mrna, floats average,
) noexcept nogil:
    """Draw one step's bursts; `average` gets the mRNA's mean over the step."""
    cdef float per_high = fast_exp(<float>-value[K_HIGH]), late = step.late / gain
    cdef float rate = gain * decay * fast_exp(<float>-value[SIZE])
    cdef float level, bursts
    cdef int i
    for i in range(BLOCK):
        level = <float>0.5 * (before[i] + k[i])
        bursts = rate * level / size_share(level * per_high, small)
        level *= gain * burst_yield(<float>0.5 * bursts + <float>1e-12, stratified(key, i))
        average[i] = level * late + mrna[i] * (<float>1 - late)
        mrna[i] = level + (mrna[i] - level) * step.kept + <float>1e-6 * level


cdef inline void accumulate(
    floats total, float kept, const float* a, const float* b, float gain
) noexcept nogil:
    cdef int i
    for i in range(BLOCK):
        total[i] = kept * total[i] + gain * a[i] * b[i]


cdef inline void read_out(
    floats out, const float* state, const float* source, float late
) noexcept nogil:
    cdef int i
    for i in range(BLOCK):
        out[i] = state[i] + late * source[i]


cdef inline void drive_by_inputs(
    Dynamics dynamics, const Model* model, const double* value, float basal, Py_ssize_t arm,
    const float* inputs,
) noexcept nogil:
    """The odds that the basal rate, a drift, the stimulus and unmeasured perturbations give."""
    cdef Work* work = dynamics.work
    cdef int e, p, i, cause
    fill(work.odds, 0, BLOCK)
    for p in range(KNOTS):
        if value[FIRST_DRIFT + p] != 0:
            add_row(work.odds, inputs + (FIRST_STEP + p) * BLOCK, value[FIRST_DRIFT + p], BLOCK)
    for e in range(model.edges):
        cause, p = model.causes[e] - dynamics.stimulus, FIRST_EDGE + e * PER_EDGE + THETA
        if is_input(dynamics, model.causes[e]):
            blend(work.direct[p], 0, inputs + (PERTURBED if cause else DOSE) * BLOCK,
                  dynamics.acts[cause, arm], BLOCK)
            add_row(work.odds, work.direct[p], <float>value[p], BLOCK)
    for i in range(BLOCK):
        work.odds[i] = basal * fast_exp(work.odds[i])


cdef void follow_block(
    Dynamics dynamics, const Model* model, const double* value, Py_ssize_t arm, Py_ssize_t block,
    Readout readout, bint keep_paths,
) noexcept nogil:
    cdef Work* work = dynamics.work
    cdef Py_ssize_t points = dynamics.rates.shape[1], s
    cdef int e, f, p, t, i, cause, own = -1
    cdef const Rates* rates = <const Rates*>&dynamics.rates[model.target, 0, 0]
    cdef const float* inputs
    cdef const float* source
    cdef const Step* step
    cdef float* out
    cdef Protein* protein
    cdef Hill[CAUSES] hills
    cdef Filter now, ahead
    cdef bint driven = False
    cdef float low = fast_exp(<float>value[K_LOW]), high = fast_exp(<float>value[K_HIGH])
    cdef float d0 = fast_exp(<float>value[D0]), basal = fast_exp(<float>value[BASAL]), carried, gain
    cdef float small = dynamics.small[model.target] * fast_exp(<float>value[SMALL_BURSTS])

    for e in range(model.edges):
        p = FIRST_EDGE + e * PER_EDGE
        hills[e] = Hill(fast_exp(<float>value[p + THETA] / 2), fast_exp(<float>value[p + GAMMA]),
                        <float>value[p + MIDPOINT])
        if model.causes[e] == model.target:
            own = e
        driven |= is_input(dynamics, model.causes[e])
    for p in range(KNOTS):
        driven |= value[FIRST_DRIFT + p] != 0
    memset(work.proteins, 0, model.edges * sizeof(Protein))
    memset(work.slopes, 0, model.dynamic * BLOCK * sizeof(float))
    fill(work.mean, 0, BLOCK)
    fill(work.direct[BASAL], 1, BLOCK)
    if own >= 0:
        memset(work.own_slopes, 0, model.dynamic * BLOCK * sizeof(float))
        fill(work.mrna, dynamics.resting[model.target], BLOCK)

    for s in range(points):
        step, t = &dynamics.steps[s], dynamics.time_of_point[s]
        inputs = &dynamics.inputs[block, s, 0, 0]
        if driven:
            drive_by_inputs(dynamics, model, value, basal, arm, inputs)
        else:
            fill(work.odds, basal, BLOCK)
        for e in range(model.edges):
            cause = model.causes[e]
            if not is_input(dynamics, cause):
                source = &work.mrna[0] if e == own else &dynamics.paths[cause, block, s, 0]
                protein, p = &work.proteins[e], FIRST_EDGE + e * PER_EDGE
                translate(step.protein[e], s <= dynamics.rest, source,
                          protein.level, protein.by_d1, protein.by_start)
                regulate(hills[e], protein, work.odds, work.direct[p + THETA],
                         work.direct[p + MIDPOINT], work.direct[p + GAMMA], work.direct[p + D1],
                         work.direct[p + START])
        activate(low, high, work.odds, work.k, work.by_odds,
                 work.direct[K_LOW], work.direct[K_HIGH])

        if keep_paths or own >= 0:
            out = &dynamics.paths[model.target, block, s, 0] if keep_paths else &work.slope[0]
            if s:
                transcribe(step_key(dynamics.keys[model.target], block * points + s),
                           rates[s].mrna_decay * d0, rates[s].mrna_gain, small, step.mrna, value,
                           work.k_before, work.k, work.mrna, out)
            else:
                if own < 0:
                    blend(work.mrna, 0, work.k, rates[0].mrna_gain, BLOCK)
                memcpy(out, work.mrna, BLOCK * sizeof(float))
            memcpy(work.k_before, work.k, BLOCK * sizeof(float))
            if t >= 0 and readout.drawn != NULL:
                memcpy(readout.drawn + t * readout.stride, work.mrna, BLOCK * sizeof(float))

        # Each filter's state lacks only the coming point's share, so one pass per point will do.
        now, ahead = step.mrna, step[1].mrna
        carried = ahead.kept * now.late + ahead.early
        blend(work.mean, 1, work.k, now.late, BLOCK)
        if own >= 0:
            # The protein's relative change acts as the opposite change of the midpoint.
            source = work.direct[FIRST_EDGE + own * PER_EDGE + MIDPOINT]
            for i in range(BLOCK):
                gain = -source[i] * work.by_odds[i] / (work.proteins[own].level[i] + <float>1e-6)
                work.loop[i] = lesser(greater(gain, -LOOP_GAIN), LOOP_GAIN)
        for f in range(model.dynamic):
            p = model.free[f]
            out = readout.slopes + (t * (model.dynamic + STATIC) + f) * readout.stride
            if p == D0:
                blend(work.slopes[f], 1, work.k, step.by_d0.late, BLOCK)
                if t >= 0:
                    memcpy(out, work.slopes[f], BLOCK * sizeof(float))
                blend(work.slopes[f], ahead.kept, work.k, step[1].by_d0.early, BLOCK)
                blend(work.slopes[f], 1, work.mean, step[1].by_d0.kept, BLOCK)
                continue
            source = work.direct[p]
            if FIRST_DRIFT <= p < FIRST_EDGE:
                source = inputs + (FIRST_STEP + p - FIRST_DRIFT) * BLOCK
            if p == K_LOW or p == K_HIGH:
                memcpy(work.slope, source, BLOCK * sizeof(float))
            elif t < 0 and own < 0:
                accumulate(work.slopes[f], ahead.kept, work.by_odds, source, carried)
                continue
            else:
                product(work.slope, work.by_odds, source, BLOCK)
            if own >= 0:
                # Feedback through the expected protein; the bursts themselves are not smooth.
                gain = step.protein[own].gain / (1 - now.late + <float>1e-3)
                blend(work.own_slopes[f], step.protein[own].kept, work.slopes[f],
                      gain * (1 - step.protein[own].kept), BLOCK)
                accumulate(work.slope, 1, work.loop, work.own_slopes[f], 1)
            if t >= 0:
                read_out(out, work.slopes[f], work.slope, now.late)
            blend(work.slopes[f], ahead.kept, work.slope, carried, BLOCK)
        if t >= 0:
            memcpy(readout.mean + t * readout.stride, work.mean, BLOCK * sizeof(float))
        blend(work.mean, ahead.kept, work.k, ahead.early, BLOCK)
