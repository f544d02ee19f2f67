# One gene's gate and one time step: shared by the per-gene and the whole-network model.

cdef extern from *:
    ctypedef double* doubles "double* __restrict"

cdef enum:
    WIDTH = 6  # most inputs of a gene, and most terms of its gate
    ALPHA = 0
    LAMBDA = 1
    INITIAL = 2
    EDGES = 3
    BLOCK = EDGES + 2 * WIDTH

MOST_INPUTS = WIDTH

# A row of the `wiring` arrays. The gate is a sum of products; a term's bits name its inputs.
cdef struct Wiring:
    int first  # position of the gene's parameters
    int inputs
    int terms
    int source[WIDTH]
    int sign[WIDTH]
    int term[WIDTH]

cdef struct Kinetics:
    double ceiling  # alpha / lambda
    double log_kappa[WIDTH]
    double slope[WIDTH]  # sign * h
    # A step is x' = keep * x + (1 - keep) * u + lead * (u' - u), exact where u is linear in time.
    double keep
    double lead
    double d_keep  # by log lambda
    double d_lead

cdef inline void add_scaled(doubles total, double factor, doubles part, int n) noexcept nogil:
    cdef int i
    for i in range(n):
        total[i] += factor * part[i]

cdef inline void clear(double* values, Py_ssize_t n) noexcept nogil:
    memset(values, 0, n * sizeof(double))

cdef inline void prepare(
    Kinetics* gene, const Wiring* wiring, const double* theta, double step
) noexcept nogil:
    cdef const double* own = theta + wiring.first
    cdef double decay = exp(own[LAMBDA]) * step
    cdef double mean_kept = -expm1(-decay) / decay if decay > 0 else 1
    cdef int i
    gene.ceiling = exp(own[ALPHA] - own[LAMBDA])
    gene.keep = exp(-decay)
    gene.lead = 1 - mean_kept
    gene.d_keep = -decay * gene.keep
    gene.d_lead = mean_kept - gene.keep
    for i in range(wiring.inputs):
        gene.log_kappa[i] = own[EDGES + 2 * i]
        gene.slope[i] = wiring.sign[i] * exp(own[EDGES + 2 * i + 1])

cdef inline double attractor(
    const Kinetics* gene, const Wiring* wiring, const double* log_state, double* partial
) noexcept nogil:
    """The level u that the gene heads for; `partial`, if given, gets du/d(own parameters)."""
    cdef double hill[WIDTH]
    cdef double logit[WIDTH]
    cdef double share[WIDTH]
    cdef double product, total = 0
    cdef int i, t
    for i in range(wiring.inputs):
        logit[i] = gene.slope[i] * (log_state[wiring.source[i]] - gene.log_kappa[i])
        hill[i] = 1 if logit[i] > 36 else 0 if logit[i] < -36 else 1 / (1 + exp(-logit[i]))
        share[i] = 0
    for t in range(wiring.terms):
        product = gene.ceiling
        for i in range(wiring.inputs):
            if wiring.term[t] >> i & 1:
                product *= hill[i]
        total += product
        for i in range(wiring.inputs):
            if wiring.term[t] >> i & 1:
                share[i] += product
    if partial != NULL:
        partial[ALPHA] = total
        partial[LAMBDA] = -total
        partial[INITIAL] = 0
        for i in range(wiring.inputs):
            product = share[i] * (1 - hill[i])
            partial[EDGES + 2 * i] = -product * gene.slope[i]
            partial[EDGES + 2 * i + 1] = product * logit[i]
    return total
