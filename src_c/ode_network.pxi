# The likelihood of a whole network, with each cell's time and branch averaged out.
#
# A node is a branch and a time. Cells come in blocks of CELLS neighbours, in float32 and in units
# of each gene's noise, so that loops over a block vectorise and skip the nodes far from all of it.

cdef enum:
    CELLS = 32
    RANK = 8  # cells whose scores are added to the information at once
    NEGLIGIBLE = 12  # nats below a cell's likeliest node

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
    cdef float own[CELLS]
    for i in range(CELLS):
        own[i] = base if (low[i] <= time) & (time < high[i]) else <float>-1e30
    for g in range(genes):
        centre, weight = mean[g], <float>0.5 * sharpness[g]
        for i in range(CELLS):
            residual = values[g * CELLS + i] - centre
            own[i] -= weight * residual * residual
    for i in range(CELLS):
        fit[i] = greater(own[i], <float>-1e30)  # A plain copy would go through the stack.
        best[i] = greater(fit[i], best[i])

cdef inline bint weigh(floats fit, floats best, floats total) noexcept nogil:
    """Turn log densities into densities relative to the best; false if all are negligible."""
    cdef int i, near = 0
    for i in range(CELLS):
        near += fit[i] - best[i] > -NEGLIGIBLE
    if near:
        for i in range(CELLS):
            fit[i] = fast_exp(greater(fit[i] - best[i], <float>-40))
            total[i] += fit[i]
    return near

cdef inline void pull_on(
    floats pull, floats noise_score, floats share, floats values, float mean, float sharpness
) noexcept nogil:
    cdef int i
    cdef float residual, own
    for i in range(CELLS):
        residual = values[i] - mean
        own = share[i] * sharpness * residual
        pull[i] += own
        noise_score[i] += own * residual - share[i]

cdef inline void add_products(doubles total, const double* rows, int i, int n) noexcept nogil:
    """Row i of the upper triangle of rows' rows, for `rows` (RANK, n)."""
    cdef double factors[RANK]
    cdef double own
    cdef Py_ssize_t j, k
    for k in range(RANK):
        factors[k] = rows[k * n + i]
    for j in range(i & ~3, n):
        own = 0
        for k in range(RANK):
            own += factors[k] * rows[k * n + j]
        total[j] += own


def moving_parameters(wiring):
    """Whether a kinetic parameter is a gene's own or that of one upstream: (genes, parameters)."""
    cdef const int[:, ::1] rows = wiring
    cdef const Wiring* own
    upstream = np.eye(len(wiring), dtype=bool)
    for g in range(len(wiring)):
        own = <const Wiring*>&rows[g, 0]
        for i in range(own.inputs):
            upstream[g, own.source[i]] = True
    for g in range(len(wiring)):
        upstream |= np.outer(upstream[:, g], upstream[g])
    return np.repeat(upstream, EDGES + 2 * wiring[:, 1], axis=1)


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
    cdef float[:, ::1] means, block, shares, scores, branch_scores, products
    cdef float[:, :, ::1] pulls
    # By gene, the few parameters that move it, how many they are, and its sensitivity to them.
    cdef int[:, ::1] movers
    cdef int[::1] mover_count
    cdef float[:, :, ::1] scaled
    cdef double[:, ::1] rows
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
        rows = np.arange(self.cells + CELLS - 1 & -CELLS).clip(max=self.cells - 1)
        self.values = np.moveaxis(values[rows.reshape(-1, CELLS)], 1, -1).copy()
        self.windows = np.moveaxis(windows[rows.reshape(-1, CELLS)], 1, -1).astype("f4", "C")
        self.sharpness = sharpness.T.astype("f4", "C")
        self.solution = np.empty((self.genes, self.nodes))
        self.sensitivity = np.empty((self.nodes, self.genes, self.columns))
        self.storage = np.empty(2 * self.nodes * self.genes * sizeof(Stage), np.uint8)
        self.tape = <Stage*>&self.storage[0]
        self.state, self.inverse_noise = np.empty((2, self.genes))
        self.row, self.rows = np.zeros(self.columns), np.zeros((RANK, self.full))
        moves = moving_parameters(wiring)
        self.movers = np.argsort(~moves, axis=1, kind="stable").astype(np.intc)
        self.mover_count = moves.sum(axis=1, dtype=np.intc)
        self.scaled = np.empty((self.genes, self.nodes, np.max(self.mover_count)), "f4")
        self.means = np.empty((self.nodes, self.genes), "f4")
        self.block = np.empty((self.genes, CELLS), "f4")
        self.shares = np.empty((self.nodes, CELLS), "f4")
        self.scores = np.empty((self.full, CELLS), "f4")
        self.branch_scores, self.products = np.zeros((2, self.kinetic, CELLS), "f4")
        self.pulls = np.empty((self.genes, self.nodes, CELLS), "f4")
        self.likely = np.empty(self.nodes, np.intc)

    def curves(self, const double[::1] x):
        self.density(&x[0], VALUE)
        return np.array(self.solution).reshape(self.genes, self.branches, self.times)

    def memberships(self, const double[::1] x):
        result = np.zeros((len(self.values), CELLS, self.nodes))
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
        cdef float best[CELLS]
        cdef float total[CELLS]
        cdef floats share
        cdef int branch, g, i, k, node
        cdef double result = 0
        for i in range(CELLS):
            best[i], total[i] = -1e30, 0
        for g in range(self.genes):
            for i in range(CELLS):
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
        for i in range(CELLS):
            if block * CELLS + i < self.cells:
                result += best[i] + log(total[i])
                total[i] = 1 / total[i]
            else:
                total[i] = 0
        for k in range(self.count):
            share = &self.shares[self.likely[k], 0]
            for i in range(CELLS):
                share[i] *= total[i]
        return result

    cdef inline int bias_of(self, int branch, int g) noexcept nogil:
        """Within its branch a bias acts as alpha does, so it needs no derivative of its own."""
        return self.kinetic + (1 + branch) * self.genes + g

    cdef void add_pulls(self, int g, int first, int last) noexcept nogil:
        """Add the block's pull on a gene at these likely nodes, and what that says of its noise."""
        cdef int j, node
        for j in range(first, last):
            node = self.likely[j]
            pull_on(
                &self.pulls[g, node, 0], &self.scores[self.kinetic + g, 0], &self.shares[node, 0],
                &self.block[g, 0], self.means[node, g], self.sharpness[node, g],
            )

    cdef void differentiate(self) noexcept nogil:
        """Each cell's own score: its pulls times the sensitivities, over runs of likely nodes."""
        cdef int last, g, c, node, branch, following, first = 0
        for last in range(1, self.count + 1):
            following = self.likely[last] if last < self.count else self.nodes
            if following == self.likely[last - 1] + 1 and following % self.times:
                continue
            node = self.likely[first]
            for g in range(self.genes):
                fill(&self.pulls[g, node, 0], 0, (last - first) * CELLS)
                self.add_pulls(g, first, last)
                multiply(
                    &self.products[0, 0], False, &self.scaled[g, node, 0], 1, self.scaled.shape[2],
                    self.mover_count[g], &self.pulls[g, node, 0], last - first, CELLS,
                )
                for c in range(self.mover_count[g]):
                    add_row(
                        &self.branch_scores[self.movers[g, c], 0], &self.products[c, 0], 1, CELLS
                    )
            first, branch = last, node // self.times
            if following // self.times > branch:
                for g in range(self.genes if self.branches > 1 else 0):
                    add_row(
                        &self.scores[self.bias_of(branch, g), 0],
                        &self.branch_scores[self.integrator.wiring[g, 0] + ALPHA, 0], 1, CELLS,
                    )
                add_row(&self.scores[0, 0], &self.branch_scores[0, 0], 1, self.kinetic * CELLS)
                fill(&self.branch_scores[0, 0], 0, self.kinetic * CELLS)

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
                    by_x[g] += sum_lanes(&self.pulls[g, node, 0]) * self.inverse_noise[g]
                if k:
                    self.integrator.retreat(by_x, self.tape + 2 * self.genes * node, &self.row[0])
            for g in range(self.genes):
                first = self.integrator.wiring[g, 0]
                self.row[first + INITIAL] = by_x[g] * self.solution[g, branch * self.times]
                if self.branches > 1:
                    self.slope[self.bias_of(branch, g)] = self.row[first + ALPHA]
            add_scaled(&self.slope[0], 1, &self.row[0], self.kinetic)

    cdef void gather_scores(self) noexcept nogil:
        cdef int group, k, i
        for group in range(CELLS // RANK):
            for i in range(self.full):
                for k in range(RANK):
                    self.rows[k, i] = self.scores[i, group * RANK + k]
            for k in range(RANK):
                add_scaled(&self.slope[0], 1, &self.rows[k, 0], self.full)
            for i in range(self.full):
                add_products(&self.curvature[i, 0], &self.rows[0, 0], i, self.full)
        fill(&self.scores[0, 0], 0, self.full * CELLS)

    cdef void scale_sensitivity(self) noexcept nogil:
        """What is negligible becomes 0, since the processor is slow on numbers near it."""
        cdef Py_ssize_t node, g, c
        cdef double own
        for node in range(self.nodes):
            for g in range(self.genes):
                for c in range(self.mover_count[g]):
                    own = self.sensitivity[node, g, self.movers[g, c]] * self.inverse_noise[g]
                    self.scaled[g, node, c] = <float>(own if fabs(own) > 1e-6 else 0)

    cdef double likelihood(self, int order) noexcept nogil:
        cdef int block, g, node, i
        cdef double total = 0
        self.solve(order)
        for g in range(self.genes):
            total -= self.cells * (self.theta[self.kinetic + g] + 0.5 * log(2 * M_PI))
            self.inverse_noise[g] = exp(-self.theta[self.kinetic + g])
            for node in range(self.nodes):
                self.means[node, g] = <float>(self.solution[g, node] * self.inverse_noise[g])
        fill(&self.scores[0, 0], 0, self.full * CELLS)
        if order == GRADIENT:
            fill(&self.pulls[0, 0, 0], 0, self.nodes * self.genes * CELLS)
        elif order == INFORMATION:
            self.scale_sensitivity()
        for block in range(self.values.shape[0]):
            total += self.place(block)
            if order == GRADIENT:
                for g in range(self.genes):
                    self.add_pulls(g, 0, self.count)
            elif order == INFORMATION:
                self.differentiate()
                self.gather_scores()
        if order == GRADIENT:
            self.gather_pulls()
        elif order == INFORMATION:
            # The information is the covariance of the cells' scores.
            for i in range(self.full):
                add_scaled(
                    &self.curvature[i, i], -self.slope[i] / self.cells, &self.slope[i],
                    self.full - i,
                )
        return total
