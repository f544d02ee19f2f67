# All genes integrated together, with each cell's time and branch averaged out.

cdef double NEGLIGIBLE = 10  # nats below a cell's likeliest node


cdef class Integrator:
    """Exponential predictor-corrector steps (second order), with their exact derivatives."""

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


cdef class NetworkPosterior(Posterior):
    # After the kinetic parameters come each gene's noise, then, given several branches, each
    # branch's bias on each gene's production. A node is a branch and a time.
    cdef Integrator integrator
    cdef const double[:, ::1] values, sharpness
    cdef const double[::1] log_weights
    cdef const int[:, :, ::1] windows
    cdef double step
    cdef int genes, branches, times, nodes, kinetic, columns
    cdef double[:, ::1] solution, inverse_variance, pulls, scores
    cdef double[:, :, ::1] sensitivity
    cdef double[::1] state, base, fit, share, branch_score
    cdef int[::1] likely

    def __init__(
        self, slots, centre, precision, power, wiring, step, values, log_weights, sharpness,
        windows,
    ):
        super().__init__(slots, centre, precision, power)
        self.step, self.values, self.windows = step, values, windows
        self.log_weights, self.sharpness = log_weights, sharpness
        self.genes, self.branches, self.nodes = len(wiring), windows.shape[1], len(log_weights)
        self.times = self.nodes // self.branches
        self.kinetic = EDGES * self.genes + 2 * wiring[:, 1].sum()
        self.columns = (self.kinetic + 7) // 8 * 8
        self.integrator = Integrator(wiring, self.columns)
        self.solution, self.inverse_variance = np.empty((2, self.genes, self.nodes))
        self.sensitivity = np.empty((self.nodes, self.genes, self.columns))
        self.pulls = np.empty((self.nodes, self.genes))
        self.scores = np.empty((len(values), self.full))
        self.base, self.fit, self.share = np.empty((3, self.nodes))
        self.state, self.branch_score = np.empty(self.genes), np.empty(self.columns)
        self.likely = np.empty(self.nodes, np.intc)

    def curves(self, const double[::1] x):
        self.density(&x[0], VALUE)
        return np.array(self.solution).reshape(self.genes, self.branches, self.times)

    def memberships(self, const double[::1] x):
        cdef double[:, ::1] result = np.zeros((self.values.shape[0], self.nodes))
        cdef int cell, j, count
        self.density(&x[0], VALUE)
        for cell in range(self.values.shape[0]):
            self.place(cell, &count)
            for j in range(count):
                result[cell, self.likely[j]] = self.share[j]
        return np.asarray(result).reshape(-1, self.branches, self.times)

    cdef void solve(self, int order) noexcept nogil:
        cdef int branch, k, g, first, node
        cdef double* dx = NULL
        cdef double* bias = NULL
        cdef Py_ssize_t block = self.genes * self.columns
        for branch in range(self.branches):
            if self.branches > 1:
                bias = &self.theta[self.kinetic + (1 + branch) * self.genes]
            self.integrator.load(&self.theta[0], bias, self.step)
            if order:
                dx = &self.sensitivity[branch * self.times, 0, 0]
                clear(dx, block)
            for g in range(self.genes):
                first = self.integrator.wiring[g, 0]
                self.state[g] = exp(self.theta[first + INITIAL])
                if order:
                    dx[g * self.columns + first + INITIAL] = self.state[g]
            for k in range(self.times):
                node = branch * self.times + k
                if k:
                    if order:
                        memcpy(dx + block, dx, block * sizeof(double))
                        dx += block
                    self.integrator.advance(&self.state[0], dx)
                for g in range(self.genes):
                    self.solution[g, node] = self.state[g]

    cdef double place(self, int cell, int* count) noexcept nogil:
        """A cell's log likelihood; lists its `likely` nodes with their `share`."""
        cdef doubles fit = &self.fit[0]
        cdef doubles mean
        cdef doubles inverse
        cdef int branch, g, k, low, high, n = 0
        cdef double value, best = -INFINITY, total = 0
        for branch in range(self.branches):
            low = branch * self.times + self.windows[cell, branch, 0]
            high = branch * self.times + self.windows[cell, branch, 1]
            for k in range(low, high):
                fit[k] = self.base[k]
            for g in range(self.genes):
                value = self.values[cell, g]
                mean, inverse = &self.solution[g, 0], &self.inverse_variance[g, 0]
                for k in range(low, high):
                    fit[k] -= 0.5 * inverse[k] * (value - mean[k]) * (value - mean[k])
            for k in range(low, high):
                self.likely[n] = k
                n += fit[k] > best - NEGLIGIBLE
                best = max(best, fit[k])
        count[0] = 0
        for k in range(n):
            value = fit[self.likely[k]] - best
            if value > -NEGLIGIBLE:
                self.likely[count[0]] = self.likely[k]
                self.share[count[0]] = exp(value)
                total += self.share[count[0]]
                count[0] += 1
        for k in range(count[0]):
            self.share[k] /= total
        return best + log(total)

    cdef void credit(self, double* score, int branch) noexcept nogil:
        """Move `branch_score` into `score`. Within a branch, a bias acts just as alpha does."""
        cdef int g
        add_scaled(score, 1, &self.branch_score[0], self.kinetic)
        if self.branches > 1:
            for g in range(self.genes):
                score[self.kinetic + (1 + branch) * self.genes + g] += (
                    self.branch_score[self.integrator.wiring[g, 0] + ALPHA]
                )
        clear(&self.branch_score[0], self.columns)

    cdef void differentiate(self, int cell, int count, int order) noexcept nogil:
        """A cell's own score, or, for the gradient alone, its pull on each node."""
        cdef double* score = &self.scores[cell, 0] if order == INFORMATION else &self.slope[0]
        cdef double residual, pull
        cdef int j, g, node, branch
        for j in range(count):
            node = self.likely[j]
            for g in range(self.genes):
                residual = self.values[cell, g] - self.solution[g, node]
                pull = self.share[j] * residual * self.inverse_variance[g, node]
                score[self.kinetic + g] += pull * residual - self.share[j]
                if order == INFORMATION:
                    add_scaled(
                        &self.branch_score[0], pull, &self.sensitivity[node, g, 0], self.columns
                    )
                else:
                    self.pulls[node, g] += pull
            if order == INFORMATION:
                branch = node // self.times
                if j == count - 1 or self.likely[j + 1] >= (branch + 1) * self.times:
                    self.credit(score, branch)

    cdef void gather_pulls(self) noexcept nogil:
        cdef int node, g
        for node in range(self.nodes):
            for g in range(self.genes):
                add_scaled(
                    &self.branch_score[0], self.pulls[node, g], &self.sensitivity[node, g, 0],
                    self.columns,
                )
            if (node + 1) % self.times == 0:
                self.credit(&self.slope[0], node // self.times)

    cdef void gather_scores(self) noexcept nogil:
        """The information is the covariance of the cells' scores."""
        cdef int cell, i, cells = self.values.shape[0]
        cdef double* score
        for cell in range(cells):
            add_scaled(&self.slope[0], 1, &self.scores[cell, 0], self.full)
        for cell in range(cells):
            score = &self.scores[cell, 0]
            add_scaled(score, -1.0 / cells, &self.slope[0], self.full)
            for i in range(self.full):
                add_scaled(&self.curvature[i, i & ~7], score[i], score + (i & ~7),
                           self.full - (i & ~7))

    cdef double likelihood(self, int order) noexcept nogil:
        cdef int cell, g, node, count
        cdef double inverse, total = 0, log_noise = 0
        self.solve(order)
        for g in range(self.genes):
            log_noise += self.theta[self.kinetic + g] + 0.5 * log(2 * M_PI)
            inverse = exp(-2 * self.theta[self.kinetic + g])
            for node in range(self.nodes):
                self.inverse_variance[g, node] = inverse * self.sharpness[g, node]
        for node in range(self.nodes):
            self.base[node] = self.log_weights[node] - log_noise
        clear(&self.branch_score[0], self.columns)
        if order == GRADIENT:
            clear(&self.pulls[0, 0], self.nodes * self.genes)
        elif order == INFORMATION:
            clear(&self.scores[0, 0], self.scores.shape[0] * self.full)
        for cell in range(self.values.shape[0]):
            total += self.place(cell, &count)
            if order:
                self.differentiate(cell, count, order)
        if order == GRADIENT:
            self.gather_pulls()
        elif order == INFORMATION:
            self.gather_scores()
        return total
