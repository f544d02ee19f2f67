# All genes integrated together.

# One evaluation of a gene's gate, kept for the way back.
cdef struct Stage:
    double level
    double u
    double partial[BLOCK]


cdef class Integrator:
    """Exponential predictor-corrector steps (second order), with their exact derivatives.

    Forward derivatives give each cell's score, and the far cheaper adjoint gives the gradient.
    """

    cdef const int[:, ::1] wiring
    cdef int genes, columns
    cdef unsigned char[::1] storage
    cdef Kinetics* kinetics
    cdef double[::1] log_state, u, u_ahead
    cdef double[:, ::1] du, du_ahead

    def __init__(self, wiring, columns):
        self.wiring, self.genes, self.columns = wiring, len(wiring), columns
        self.storage = np.empty(self.genes * sizeof(Kinetics), np.uint8)
        self.kinetics = <Kinetics*>&self.storage[0]
        self.log_state, self.u, self.u_ahead = np.empty((3, self.genes))
        self.du, self.du_ahead = np.empty((2, self.genes, max(columns, 1)))

    cdef void load(self, const double* theta, const double* bias, double step) noexcept nogil:
        cdef int g
        for g in range(self.genes):
            prepare(&self.kinetics[g], <const Wiring*>&self.wiring[g, 0], theta, step)
            if bias != NULL:
                self.kinetics[g].ceiling *= exp(bias[g])

    cdef void attract(self, double* x, double* dx, double* u, double* du) noexcept nogil:
        cdef double partial[BLOCK]
        cdef const Wiring* wiring
        cdef double* row
        cdef int g, i, source, n = self.columns
        for g in range(self.genes):
            self.log_state[g] = log(max(x[g], 1e-300))
        for g in range(self.genes):
            wiring = <const Wiring*>&self.wiring[g, 0]
            u[g] = attractor(
                &self.kinetics[g], wiring, &self.log_state[0], &partial[0] if dx != NULL else NULL
            )
            if dx == NULL:
                continue
            row = du + g * n
            clear(row, n)
            for i in range(EDGES + 2 * wiring.inputs):
                row[wiring.first + i] = partial[i]
            for i in range(wiring.inputs):
                source = wiring.source[i]
                if partial[EDGES + 2 * i] != 0 and x[source] > 1e-300:
                    add_scaled(row, -partial[EDGES + 2 * i] / x[source], dx + source * n, n)

    cdef void advance(self, double* x, double* dx) noexcept nogil:
        """One step in place. `dx` (genes, columns) is the derivative by the parameters, or NULL."""
        cdef Kinetics* gene
        cdef double* row
        cdef int g, i, n = self.columns
        self.attract(x, dx, &self.u[0], &self.du[0, 0])
        for g in range(self.genes):
            gene = &self.kinetics[g]
            if dx != NULL:
                row = dx + g * n
                for i in range(n):
                    row[i] *= gene.keep
                add_scaled(row, 1 - gene.keep, &self.du[g, 0], n)
                row[self.wiring[g, 0] + LAMBDA] += gene.d_keep * (x[g] - self.u[g])
            x[g] = gene.keep * x[g] + (1 - gene.keep) * self.u[g]
        self.attract(x, dx, &self.u_ahead[0], &self.du_ahead[0, 0])
        for g in range(self.genes):
            gene = &self.kinetics[g]
            if dx != NULL:
                row = dx + g * n
                add_scaled(row, gene.lead, &self.du_ahead[g, 0], n)
                add_scaled(row, -gene.lead, &self.du[g, 0], n)
                row[self.wiring[g, 0] + LAMBDA] += gene.d_lead * (self.u_ahead[g] - self.u[g])
            x[g] += gene.lead * (self.u_ahead[g] - self.u[g])

    cdef void evaluate(self, const double* x, Stage* stages) noexcept nogil:
        cdef int g
        for g in range(self.genes):
            stages[g].level = max(x[g], 1e-300)
            self.log_state[g] = log(stages[g].level)
        for g in range(self.genes):
            stages[g].u = attractor(
                &self.kinetics[g], <const Wiring*>&self.wiring[g, 0], &self.log_state[0],
                stages[g].partial,
            )

    cdef void record(self, double* x, Stage* tape) noexcept nogil:
        """`advance`, keeping in `tape` (2, genes) what `retreat` needs."""
        cdef Stage* ahead = tape + self.genes
        cdef int g
        self.evaluate(x, tape)
        for g in range(self.genes):
            x[g] = self.kinetics[g].keep * x[g] + (1 - self.kinetics[g].keep) * tape[g].u
        self.evaluate(x, ahead)
        for g in range(self.genes):
            x[g] += self.kinetics[g].lead * (ahead[g].u - tape[g].u)

    cdef void pull_back(
        self, const double* by_u, Stage* stages, double* by_x, double* slope
    ) noexcept nogil:
        cdef const Wiring* wiring
        cdef int g, i
        for g in range(self.genes):
            wiring = <const Wiring*>&self.wiring[g, 0]
            for i in range(EDGES + 2 * wiring.inputs):
                slope[wiring.first + i] += by_u[g] * stages[g].partial[i]
            for i in range(wiring.inputs):
                by_x[wiring.source[i]] -= (
                    by_u[g] * stages[g].partial[EDGES + 2 * i] / stages[wiring.source[i]].level
                )

    cdef void retreat(self, double* by_x, Stage* tape, double* slope) noexcept nogil:
        """The adjoint of a step: takes the gradient `by_x` back over it, and adds to `slope`."""
        cdef Stage* ahead = tape + self.genes
        cdef Kinetics* gene
        cdef int g
        for g in range(self.genes):
            gene = &self.kinetics[g]
            self.u_ahead[g] = gene.lead * by_x[g]
            slope[self.wiring[g, 0] + LAMBDA] += by_x[g] * gene.d_lead * (ahead[g].u - tape[g].u)
        self.pull_back(&self.u_ahead[0], ahead, by_x, slope)
        for g in range(self.genes):
            gene = &self.kinetics[g]
            self.u[g] = (1 - gene.keep) * by_x[g] - self.u_ahead[g]
            slope[self.wiring[g, 0] + LAMBDA] += by_x[g] * gene.d_keep * (tape[g].level - tape[g].u)
            by_x[g] *= gene.keep
        self.pull_back(&self.u[0], tape, by_x, slope)


def integrate(
    wiring, const double[::1] theta, const double[::1] bias, state, const double[::1] steps,
    const int[::1] repeats,
):
    cdef Integrator integrator = Integrator(wiring, 0)
    cdef double[::1] x = np.array(state, float)
    cdef double[:, ::1] path = np.empty((len(steps), len(x)))
    cdef int k
    with nogil:
        for k in range(steps.shape[0]):
            integrator.load(&theta[0], &bias[0], steps[k])
            for _ in range(repeats[k]):
                integrator.advance(&x[0], NULL)
            path[k, :] = x
    return np.asarray(path)
