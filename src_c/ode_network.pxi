# The likelihood of a whole network, with each cell's time and branch averaged out.
#
# A node is a branch and a time. Cells come in blocks of LANES neighbours, in float32 and in units
# of each gene's noise, so that loops over a block vectorise and skip the nodes far from all of it.

cdef enum:
    LANES = 32
    NEGLIGIBLE = 12  # nats below a cell's likeliest node

cdef inline void add_lanes(floats total, float factor, floats part) noexcept nogil:
    cdef int i
    for i in range(LANES):
        total[i] += factor * part[i]

cdef inline double sum_lanes(floats lanes) noexcept nogil:
    """By halves, which vectorises; overwrites `lanes`."""
    cdef int i
    for i in range(16):
        lanes[i] += lanes[i + 16]
    for i in range(8):
        lanes[i] += lanes[i + 8]
    for i in range(4):
        lanes[i] += lanes[i + 4]
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])

cdef inline void measure(
    floats fit, floats best, floats values, floats mean, floats sharpness, int genes, float base,
    float time, floats low, floats high,
) noexcept nogil:
    """Each cell's log density at one node."""
    cdef Py_ssize_t g, i
    cdef float residual, centre, weight
    cdef float own[LANES]
    for i in range(LANES):
        own[i] = base if (low[i] <= time) & (time < high[i]) else <float>-1e30
    for g in range(genes):
        centre, weight = mean[g], <float>0.5 * sharpness[g]
        for i in range(LANES):
            residual = values[g * LANES + i] - centre
            own[i] -= weight * residual * residual
    for i in range(LANES):
        fit[i] = own[i]
        best[i] = greater(own[i], best[i])

cdef inline bint weigh(floats fit, floats best, floats total) noexcept nogil:
    """Turn log densities into densities relative to the best; false if all are negligible."""
    cdef int i, near = 0
    for i in range(LANES):
        near += fit[i] - best[i] > -NEGLIGIBLE
    if near:
        for i in range(LANES):
            fit[i] = fast_exp(greater(fit[i] - best[i], <float>-40))
            total[i] += fit[i]
    return near

cdef inline void pull_on(
    floats pull, floats noise_score, floats share, floats values, float mean, float sharpness
) noexcept nogil:
    cdef int i
    cdef float residual
    for i in range(LANES):
        residual = values[i] - mean
        pull[i] = share[i] * sharpness * residual
        noise_score[i] += pull[i] * residual - share[i]


cdef class NetworkPosterior(Posterior):
    # After the kinetic parameters come each gene's noise, then, given several branches, each
    # branch's bias on each gene's production.
    cdef Integrator integrator
    cdef const double[:, :, ::1] values
    cdef const double[::1] log_weights
    cdef float[:, ::1] sharpness
    cdef float[:, :, :, ::1] windows
    cdef double step
    cdef int cells, genes, branches, times, nodes, kinetic, columns, count
    cdef double[:, ::1] solution
    cdef double[:, :, ::1] sensitivity
    cdef unsigned char[::1] storage
    cdef Stage* tape
    cdef double[::1] state, inverse_noise, row
    cdef float[:, ::1] means, block, shares, scores, branch_scores
    cdef float[:, :, ::1] pulls
    cdef int[::1] likely

    def __init__(
        self, slots, centre, precision, power, wiring, step, values, log_weights, sharpness,
        windows,
    ):
        super().__init__(slots, centre, precision, power)
        self.step, self.log_weights = step, log_weights
        self.cells, self.genes = values.shape
        self.branches, self.nodes = windows.shape[1], len(log_weights)
        self.times = self.nodes // self.branches
        self.kinetic = EDGES * self.genes + 2 * wiring[:, 1].sum()
        self.columns = (self.kinetic + 7) // 8 * 8
        self.integrator = Integrator(wiring, self.columns)
        # The last block is filled up with copies of the last cell, which count for nothing.
        rows = np.arange(self.cells + LANES - 1 & -LANES).clip(max=self.cells - 1)
        self.values = np.moveaxis(values[rows.reshape(-1, LANES)], 1, -1).copy()
        self.windows = np.moveaxis(windows[rows.reshape(-1, LANES)], 1, -1).astype("f4", "C")
        self.sharpness = sharpness.T.astype("f4", "C")
        self.solution = np.empty((self.genes, self.nodes))
        self.sensitivity = np.empty((self.nodes, self.genes, self.columns))
        self.storage = np.empty(2 * self.nodes * self.genes * sizeof(Stage), np.uint8)
        self.tape = <Stage*>&self.storage[0]
        self.state, self.inverse_noise = np.empty((2, self.genes))
        self.row = np.zeros(self.full + self.columns)
        self.means = np.empty((self.nodes, self.genes), "f4")
        self.block = np.empty((self.genes, LANES), "f4")
        self.shares = np.empty((self.nodes, LANES), "f4")
        self.scores = np.empty((self.full, LANES), "f4")
        self.branch_scores = np.zeros((self.kinetic, LANES), "f4")
        self.pulls = np.empty((self.nodes, self.genes, LANES), "f4")
        self.likely = np.empty(self.nodes, np.intc)

    def curves(self, const double[::1] x):
        self.density(&x[0], VALUE)
        return np.array(self.solution).reshape(self.genes, self.branches, self.times)

    def memberships(self, const double[::1] x):
        result = np.zeros((len(self.values), LANES, self.nodes))
        self.density(&x[0], VALUE)
        for block in range(len(self.values)):
            self.place(block)
            likely = np.asarray(self.likely[:self.count])
            result[block][:, likely] = np.asarray(self.shares)[likely].T
        return result.reshape(-1, self.branches, self.times)[:self.cells]

    cdef void solve(self, int order) noexcept nogil:
        cdef int branch, k, g, first, node
        cdef double* dx = NULL
        cdef double* bias = NULL
        cdef Py_ssize_t block = self.genes * self.columns
        for branch in range(self.branches):
            if self.branches > 1:
                bias = &self.theta[self.kinetic + (1 + branch) * self.genes]
            self.integrator.load(&self.theta[0], bias, self.step)
            if order == INFORMATION:
                dx = &self.sensitivity[branch * self.times, 0, 0]
                clear(dx, block)
            for g in range(self.genes):
                first = self.integrator.wiring[g, 0]
                self.state[g] = exp(self.theta[first + INITIAL])
                if order == INFORMATION:
                    dx[g * self.columns + first + INITIAL] = self.state[g]
            for k in range(self.times):
                node = branch * self.times + k
                if k and order == GRADIENT:
                    self.integrator.record(&self.state[0], self.tape + 2 * self.genes * node)
                elif k:
                    if order:
                        memcpy(dx + block, dx, block * sizeof(double))
                        dx += block
                    self.integrator.advance(&self.state[0], dx)
                for g in range(self.genes):
                    self.solution[g, node] = self.state[g]

    cdef double place(self, int block) noexcept nogil:
        """A block's log likelihood; lists its `likely` nodes, and each cell's `shares` in them."""
        cdef float best[LANES]
        cdef float total[LANES]
        cdef floats share
        cdef int branch, g, i, k, node
        cdef double result = 0
        for i in range(LANES):
            best[i], total[i] = -1e30, 0
        for g in range(self.genes):
            for i in range(LANES):
                self.block[g, i] = <float>(self.values[block, g, i] * self.inverse_noise[g])
        for branch in range(self.branches):
            for k in range(self.times):
                node = branch * self.times + k
                measure(
                    &self.shares[node, 0], best, &self.block[0, 0], &self.means[node, 0],
                    &self.sharpness[node, 0], self.genes, <float>self.log_weights[node], k,
                    &self.windows[block, branch, 0, 0], &self.windows[block, branch, 1, 0],
                )
        self.count = 0
        for node in range(self.nodes):
            self.likely[self.count] = node
            self.count += weigh(&self.shares[node, 0], best, total) != 0
        for i in range(LANES):
            if block * LANES + i < self.cells:
                result += best[i] + log(total[i])
                total[i] = 1 / total[i]
            else:
                total[i] = 0
        for k in range(self.count):
            share = &self.shares[self.likely[k], 0]
            for i in range(LANES):
                share[i] *= total[i]
        return result

    cdef inline int bias_of(self, int branch, int g) noexcept nogil:
        """Within its branch a bias acts as alpha does, so it needs no derivative of its own."""
        return self.kinetic + (1 + branch) * self.genes + g

    cdef void differentiate(self, int order) noexcept nogil:
        """Each cell's own score, or, for the gradient alone, the block's pull on each node."""
        cdef float pull[LANES]
        cdef double* derivative
        cdef int j, g, c, node, branch
        for j in range(self.count):
            node = self.likely[j]
            for g in range(self.genes):
                pull_on(
                    pull, &self.scores[self.kinetic + g, 0], &self.shares[node, 0],
                    &self.block[g, 0], self.means[node, g], self.sharpness[node, g],
                )
                if order == GRADIENT:
                    add_lanes(&self.pulls[node, g, 0], 1, pull)
                    continue
                derivative = &self.sensitivity[node, g, 0]
                for c in range(self.kinetic):
                    if fabs(derivative[c]) * self.inverse_noise[g] > 1e-6:
                        add_lanes(
                            &self.branch_scores[c, 0],
                            <float>(derivative[c] * self.inverse_noise[g]),
                            pull,
                        )
            branch = node // self.times
            if order == INFORMATION and (
                j == self.count - 1 or self.likely[j + 1] // self.times > branch
            ):
                for g in range(self.genes if self.branches > 1 else 0):
                    add_lanes(
                        &self.scores[self.bias_of(branch, g), 0], 1,
                        &self.branch_scores[self.integrator.wiring[g, 0] + ALPHA, 0],
                    )
                for c in range(self.kinetic):
                    add_lanes(&self.scores[c, 0], 1, &self.branch_scores[c, 0])
                memset(&self.branch_scores[0, 0], 0, self.kinetic * LANES * sizeof(float))

    cdef void gather_pulls(self) noexcept nogil:
        cdef double* by_x = &self.state[0]
        cdef int branch, node, g, k, first
        for g in range(self.genes):
            self.slope[self.kinetic + g] = sum_lanes(&self.scores[self.kinetic + g, 0])
        for branch in range(self.branches):
            clear(&self.row[0], self.columns)
            clear(by_x, self.genes)
            for k in range(self.times - 1, -1, -1):
                node = branch * self.times + k
                for g in range(self.genes):
                    by_x[g] += sum_lanes(&self.pulls[node, g, 0]) * self.inverse_noise[g]
                if k:
                    self.integrator.retreat(by_x, self.tape + 2 * self.genes * node, &self.row[0])
            for g in range(self.genes):
                first = self.integrator.wiring[g, 0]
                self.row[first + INITIAL] = by_x[g] * self.solution[g, branch * self.times]
                if self.branches > 1:
                    self.slope[self.bias_of(branch, g)] = self.row[first + ALPHA]
            add_scaled(&self.slope[0], 1, &self.row[0], self.kinetic)

    cdef void gather_scores(self) noexcept nogil:
        cdef int lane, i
        for lane in range(LANES):
            for i in range(self.full):
                self.row[i] = self.scores[i, lane]
            add_scaled(&self.slope[0], 1, &self.row[0], self.full)
            self.add_outer(1, &self.row[0])
        memset(&self.scores[0, 0], 0, self.full * LANES * sizeof(float))

    cdef void add_outer(self, double factor, double* vector) noexcept nogil:
        cdef int i, first
        for i in range(self.full):
            if vector[i] != 0:
                first = i & ~7
                add_scaled(
                    &self.curvature[i, first], factor * vector[i], vector + first, self.full - first
                )

    cdef double likelihood(self, int order) noexcept nogil:
        cdef int block, g, node
        cdef double total = 0
        self.solve(order)
        for g in range(self.genes):
            total -= self.cells * (self.theta[self.kinetic + g] + 0.5 * log(2 * M_PI))
            self.inverse_noise[g] = exp(-self.theta[self.kinetic + g])
            for node in range(self.nodes):
                self.means[node, g] = <float>(self.solution[g, node] * self.inverse_noise[g])
        memset(&self.scores[0, 0], 0, self.full * LANES * sizeof(float))
        if order == GRADIENT:
            memset(&self.pulls[0, 0, 0], 0, self.nodes * self.genes * LANES * sizeof(float))
        for block in range(self.values.shape[0]):
            total += self.place(block)
            if order:
                self.differentiate(order)
            if order == INFORMATION:
                self.gather_scores()
        if order == GRADIENT:
            self.gather_pulls()
        elif order == INFORMATION:
            # The information is the covariance of the cells' scores.
            self.add_outer(-1.0 / self.cells, &self.slope[0])
        return total
