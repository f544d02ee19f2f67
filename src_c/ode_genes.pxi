# Genes driven by emulated inputs, against cells binned on a time grid. A gene that regulates
# itself reads its own solution, since its emulator would explain any course.

cdef class GenePosterior(Posterior):
    cdef const int[:, ::1] wiring
    cdef const int[::1] targets
    cdef const double[:, :, ::1] log_inputs, means
    cdef const double[:, ::1] counts
    cdef const double[::1] scatter
    cdef double step, cells
    cdef double[:, :, ::1] solution

    def __init__(
        self, slots, centre, precision, power, wiring, targets, step, log_inputs, means, counts,
        scatter,
    ):
        super().__init__(slots, centre, precision, power)
        self.wiring, self.targets, self.step, self.log_inputs = wiring, targets, step, log_inputs
        self.means, self.counts, self.scatter, self.cells = means, counts, scatter, counts.sum()
        self.solution = np.empty_like(means)

    def curves(self, const double[::1] x):
        self.density(&x[0], VALUE)
        return np.array(self.solution)

    cdef double likelihood(self, int order) noexcept nogil:
        cdef double slope[BLOCK]
        cdef double curvature[BLOCK * BLOCK]
        cdef const Wiring* wiring
        cdef double squares, precision, total = 0
        cdef int g, branch, i, j, n
        for g in range(self.wiring.shape[0]):
            wiring = <const Wiring*>&self.wiring[g, 0]
            n = EDGES + 2 * wiring.inputs
            clear(slope, n)
            clear(curvature, n * BLOCK)
            squares = self.scatter[g]
            for branch in range(self.means.shape[1]):
                squares += self.follow(g, branch, order, slope, curvature)
            # The noise is profiled out, which equals integrating it out up to a constant.
            precision = self.cells / squares
            total += 0.5 * self.cells * (log(precision / (2 * M_PI)) - 1)
            for i in range(n):
                self.slope[wiring.first + i] = precision * slope[i]
                for j in range(i, n):
                    self.curvature[wiring.first + i, wiring.first + j] = (
                        precision * curvature[i * BLOCK + j]
                    )
        return total

    cdef double follow(
        self, int g, int branch, int order, double* slope, double* curvature
    ) noexcept nogil:
        """Solve one gene along one branch, and return its weighted squared residuals."""
        cdef const Wiring* given = <const Wiring*>&self.wiring[g, 0]
        cdef Wiring gathered = given[0]
        cdef const Wiring* wiring = &gathered
        cdef double log_inputs[WIDTH]
        cdef double ahead = 0, pull
        cdef int loop = -1
        cdef Kinetics gene
        cdef double dx[BLOCK]
        cdef double partials[2][BLOCK]
        cdef double* du = NULL
        cdef double* du_before
        cdef double u = 0, u_before, residual, weight, squares = 0
        cdef double x = exp(self.theta[wiring.first + INITIAL])
        cdef int k, i, n = EDGES + 2 * wiring.inputs
        prepare(&gene, wiring, &self.theta[0], self.step)
        cdef double lag = 1 - gene.keep - gene.lead
        clear(dx, BLOCK)
        dx[INITIAL] = x
        for i in range(wiring.inputs):
            gathered.source[i] = i
            if given.source[i] == self.targets[g]:
                loop = i
        for k in range(self.means.shape[2]):
            u_before, du_before = u, du
            if order:
                du = partials[k & 1]
            for i in range(wiring.inputs):
                log_inputs[i] = self.log_inputs[branch, k, given.source[i]]
            if loop >= 0:
                ahead = max(gene.keep * x + (1 - gene.keep) * u if k else x, 1e-300)
                log_inputs[loop] = log(ahead)
            u = attractor(&gene, wiring, log_inputs, du)
            if loop >= 0 and order:
                pull = -du[EDGES + 2 * loop] / ahead
                add_scaled(du, pull * gene.keep if k else pull, dx, n)
                if k:
                    add_scaled(du, pull * (1 - gene.keep), du_before, n)
                    du[LAMBDA] += pull * gene.d_keep * (x - u_before)
            if k:
                if order:
                    for i in range(n):
                        dx[i] = gene.keep * dx[i] + lag * du_before[i] + gene.lead * du[i]
                    dx[LAMBDA] += gene.d_keep * (x - u_before) + gene.d_lead * (u - u_before)
                x = gene.keep * x + lag * u_before + gene.lead * u
            self.solution[g, branch, k] = x
            weight, residual = self.counts[branch, k], self.means[g, branch, k] - x
            squares += weight * residual * residual
            if order:
                add_scaled(slope, weight * residual, dx, n)
            if order == INFORMATION:
                for i in range(n):
                    add_scaled(curvature + i * BLOCK, weight * dx[i], dx, 8)
                    if n > 8:
                        add_scaled(curvature + i * BLOCK + 8, weight * dx[i], dx + 8, BLOCK - 8)
        return squares
