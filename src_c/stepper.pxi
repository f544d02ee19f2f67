# The Euler/Bernoulli stepper (Bonnaffoux et al. 2019, equations 1 and 2).
# wasabi/model/stepper.py fills these records.

cdef struct Gene:
    uint64_t key
    float kon_min
    float kon_max
    float koff_min
    float koff_max
    float small_bursts
    int32_t bursty
    int32_t first_edge
    int32_t end_edge

cdef struct Step:  # one gene over one time step
    float dt
    float beta_on  # with the stimulus and drift folded in, unless cells have delays
    float beta_off
    float mrna_kept
    float mrna_made  # by an active promoter or, for a bursty gene, per unit of kon
    float mrna_added  # whatever the promoter does
    float protein_kept
    float protein_made  # per mRNA
    float burst_odds  # per unit of kon; see `burst_yield`

cdef struct Tick:  # one time step
    float start
    float middle
    float dose

cdef struct Response:  # of one gene's log odds, to the stimulus at a dose of 1
    float on
    float off
    int32_t drifts

cdef struct Delays:
    const float* delay  # (cells,); NULL where all cells hear the stimulus at once
    const Tick* ticks  # (steps,)
    const Response* responses  # (genes,)
    const float* drift  # (genes, steps)
    float onset
    bint drift_is_dosed

cdef struct Job:
    const Gene* genes
    const Edge* edges
    const Step* steps  # (steps, genes)
    float* state  # (3, genes, cells): promoter, mRNA, protein
    const float* inputs  # (inputs, steps + 1, cells)
    float* mrna  # (genes, mrna_records, cells)
    float* protein  # (genes, protein_records, cells)
    const int32_t* mrna_slot  # (steps + 1,), negative where nothing is recorded
    const int32_t* protein_slot
    Py_ssize_t n_genes, n_inputs, n_steps, n_cells, mrna_records, protein_records, start, stop
    uint32_t first_cell
    Delays delays


cdef inline float rate(float low, float high, float drive) noexcept nogil:
    drive = lesser(drive, <float>1e20)
    return (low + high * drive) / (<float>1 + drive)


cdef inline void step_two_state(
    Gene gene, Step step, uint64_t key, uint32_t first_cell, const float* on, const float* off,
    floats promoter, floats mrna, const float* protein, floats next_protein,
) noexcept nogil:
    cdef float kon, total, kept, chance
    cdef int c
    for c in range(BLOCK):
        next_protein[c] = step.protein_kept * protein[c] + step.protein_made * mrna[c]
        mrna[c] = step.mrna_kept * mrna[c] + step.mrna_made * promoter[c] + step.mrna_added
    for c in range(BLOCK):
        kon = rate(gene.kon_min, gene.kon_max, on[c])
        total = kon + rate(gene.koff_min, gene.koff_max, off[c])
        kept = fast_exp(-step.dt * total)
        chance = promoter[c] * kept + kon / total * (<float>1 - kept)
        promoter[c] = <float>1 if uniform(key, first_cell + c) < chance else <float>0


cdef inline void step_bursty(
    Gene gene, Step step, uint64_t key, uint32_t first_cell, const float* on,
    floats mrna, const float* protein, floats next_protein,
) noexcept nogil:
    """The limit of a large koff, with the exact mean and variance of what the bursts leave."""
    cdef float per_kon = <float>1 / greater(gene.kon_max, <float>1e-12), made
    cdef float[BLOCK] kon
    cdef float[BLOCK] odds
    cdef float[BLOCK] draws
    cdef int c
    # Short loops let the processor overlap their long chains of dependent operations.
    for c in range(BLOCK):
        kon[c] = greater(rate(gene.kon_min, gene.kon_max, on[c]), <float>1e-12)
        odds[c] = kon[c] * step.burst_odds / size_share(kon[c] * per_kon, gene.small_bursts)
    for c in range(BLOCK):
        draws[c] = uniform(key, first_cell + c)
    for c in range(BLOCK):
        made = kon[c] * burst_yield(odds[c], draws[c])
        mrna[c] = step.mrna_kept * mrna[c] + step.mrna_made * made + step.mrna_added
        # The new mRNA puts the protein half a step ahead, where the next kon should be read.
        next_protein[c] = step.protein_kept * protein[c] + step.protein_made * mrna[c]


cdef inline void delayed_clocks(
    const Delays* delays, Py_ssize_t s, Py_ssize_t first, Py_ssize_t width,
    int32_t* own_step, floats dose,
) noexcept nogil:
    """Move each cell on to the step that its own time is in, and give the dose that it hears."""
    cdef float own_time
    cdef Py_ssize_t c
    for c in range(width):
        own_time = delays.ticks[s].middle - delays.delay[first + c]
        while own_step[c] < s and delays.ticks[own_step[c] + 1].start <= own_time:
            own_step[c] += 1
        dose[c] = delays.ticks[s].dose if own_time >= delays.onset else <float>0


cdef inline void apply_stimulus(
    Response response, const float* drift, bint drift_is_dosed, bint bursty,
    const int32_t* own_step, const float* dose, floats on, floats off,
) noexcept nogil:
    """Multiply a block's `on` and `off` by the factors of the stimulus and the drift."""
    cdef float[BLOCK] drifted
    cdef int c
    if not (response.drifts or response.on):
        return
    for c in range(BLOCK):
        drifted[c] = 0
    if response.drifts:
        for c in range(BLOCK):
            drifted[c] = drift[own_step[c]]
        if drift_is_dosed:
            for c in range(BLOCK):
                drifted[c] *= dose[c]
    for c in range(BLOCK):
        on[c] = lesser(on[c] * fast_exp(dose[c] * response.on + drifted[c]), <float>1e20)
    if not bursty:
        for c in range(BLOCK):
            off[c] = lesser(off[c] * fast_exp(dose[c] * response.off - drifted[c]), <float>1e20)


cdef inline void copy_rows(
    float* to, Py_ssize_t to_stride, const float* source, Py_ssize_t stride,
    Py_ssize_t rows, Py_ssize_t width,
) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(rows):
        memcpy(to + row * to_stride, source + row * stride, width * sizeof(float))


cdef void advance_block(const Job* job, Py_ssize_t first, float* work) noexcept nogil:
    cdef Py_ssize_t genes = job.n_genes, cells = job.n_cells, s, g, e, c
    cdef Py_ssize_t width = min(<Py_ssize_t>BLOCK, cells - first)
    cdef float* promoter = work
    cdef float* mrna = promoter + genes * BLOCK
    cdef float* protein = mrna + genes * BLOCK
    cdef float* next_protein = protein + (genes + job.n_inputs) * BLOCK
    cdef float[BLOCK] on
    cdef float[BLOCK] off
    cdef float[BLOCK] dose
    cdef int32_t[BLOCK] own_step
    cdef const Delays* delays = &job.delays
    cdef uint32_t cell = job.first_cell + <uint32_t>first
    cdef Gene gene
    cdef Step step

    for c in range(BLOCK):
        own_step[c], dose[c] = 0, 0
    copy_rows(work, BLOCK, job.state + first, cells, 3 * genes, width)
    for s in range(job.start, job.stop + 1):
        if job.mrna_slot[s] >= 0:
            copy_rows(job.mrna + job.mrna_slot[s] * cells + first, job.mrna_records * cells,
                      mrna, BLOCK, genes, width)
        if job.protein_slot[s] >= 0:
            copy_rows(job.protein + job.protein_slot[s] * cells + first,
                      job.protein_records * cells, protein, BLOCK, genes, width)
        if s == job.stop:
            break
        copy_rows(protein + genes * BLOCK, BLOCK, job.inputs + s * cells + first,
                  (job.n_steps + 1) * cells, job.n_inputs, width)
        if delays.delay:
            delayed_clocks(delays, s, first, width, own_step, dose)
        for g in range(genes):
            gene, step = job.genes[g], job.steps[s * genes + g]
            for c in range(BLOCK):
                on[c], off[c] = step.beta_on, step.beta_off
            if delays.delay:
                apply_stimulus(delays.responses[g], delays.drift + g * job.n_steps,
                               delays.drift_is_dosed, gene.bursty, own_step, dose, on, off)
            for e in range(gene.first_edge, gene.end_edge):
                apply_hill(&job.edges[e], protein + job.edges[e].source * BLOCK, on, off)
            c = g * BLOCK
            if gene.bursty:
                step_bursty(gene, step, step_key(gene.key, s), cell, on,
                            mrna + c, protein + c, next_protein + c)
            else:
                step_two_state(gene, step, step_key(gene.key, s), cell, on, off,
                               promoter + c, mrna + c, protein + c, next_protein + c)
        protein, next_protein = next_protein, protein
    copy_rows(job.state + first, cells, work, BLOCK, 2 * genes, width)
    copy_rows(job.state + 2 * genes * cells + first, cells, protein, BLOCK, genes, width)


def advance(
    const Gene[::1] genes, const Edge[::1] edges, const Step[:, ::1] steps,
    float[:, :, ::1] state, const float[:, :, ::1] inputs,
    float[:, :, ::1] mrna, const int32_t[::1] mrna_slot,
    float[:, :, ::1] protein, const int32_t[::1] protein_slot,
    Py_ssize_t start, Py_ssize_t stop, uint32_t first_cell, int threads,
    const float[::1] delay=None, const Tick[::1] ticks=None, const Response[::1] responses=None,
    const float[:, ::1] drift=None, float onset=0, bint drift_is_dosed=True,
):
    """Take `state` from step `start` to step `stop` in place, recording on the way."""
    cdef Job job
    cdef Delays delays = Delays(NULL, NULL, NULL, NULL, onset, drift_is_dosed)
    with cython.boundscheck(False):  # an empty array has an address but no first item
        if delay is not None:
            delays.delay, delays.ticks = &delay[0], &ticks[0]
            delays.responses, delays.drift = &responses[0], &drift[0, 0]
        job = Job(
            &genes[0], &edges[0], &steps[0, 0], &state[0, 0, 0], &inputs[0, 0, 0],
            &mrna[0, 0, 0], &protein[0, 0, 0], &mrna_slot[0], &protein_slot[0],
            genes.shape[0], inputs.shape[0], steps.shape[0], state.shape[2],
            mrna.shape[1], protein.shape[1], start, stop, first_cell, delays,
        )
    cdef Py_ssize_t blocks = (job.n_cells + BLOCK - 1) // BLOCK, block
    threads = max(1, min(threads, blocks))
    cdef Py_ssize_t size = (4 * job.n_genes + 2 * job.n_inputs) * BLOCK
    cdef float[:, ::1] work = np.zeros((threads, size + 32), np.float32)
    for block in prange(blocks, nogil=True, num_threads=threads, schedule="dynamic"):
        advance_block(&job, block * BLOCK, cache_aligned(&work[threadid(), 0]))
