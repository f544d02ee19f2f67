# A likelihood with ties and a Gaussian prior, and the three loops that explore it.

cdef enum:
    VALUE = 0
    GRADIENT = 1
    INFORMATION = 2

cdef bint solve_positive(double* matrix, double* vector, int n) noexcept nogil:
    """Solve in place by elimination on the upper triangle; false unless positive definite."""
    cdef int i, j
    cdef double factor
    for i in range(n):
        if not matrix[i * n + i] > 0:
            return False
        for j in range(i + 1, n):
            factor = -matrix[i * n + j] / matrix[i * n + i]
            add_scaled(matrix + j * n + j, factor, matrix + i * n + j, n - j)
            vector[j] += factor * vector[i]
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n):
            vector[i] -= matrix[i * n + j] * vector[j]
        vector[i] /= matrix[i * n + i]
    return True


cdef class Posterior:
    """Parameter i is free parameter `slots[i]`. Holds scratch space: one instance per thread."""

    cdef int size, full
    cdef const int[::1] slots
    cdef const double[::1] centre
    cdef const double[:, ::1] precision
    cdef double power, last_likelihood
    # By every parameter, tied or not; only the upper triangle of `curvature` is filled.
    cdef double[::1] theta, slope
    cdef double[:, ::1] curvature
    # By the free parameters.
    cdef double[::1] gradient
    cdef double[:, ::1] information

    def __init__(self, slots, centre, precision, power):
        self.slots, self.centre, self.precision, self.power = slots, centre, precision, power
        self.size, self.full = len(centre), len(slots)
        self.theta, self.slope = np.empty(self.full), np.empty(self.full)
        self.curvature = np.empty((self.full, self.full))
        self.gradient = np.empty(self.size)
        self.information = np.empty((self.size, self.size))

    cdef double likelihood(self, int order) noexcept nogil:
        """Log likelihood at `theta`; adds to `slope` and `curvature` as `order` asks."""
        return 0

    cdef double density(self, const double* x, int order) noexcept nogil:
        """Log posterior, less the prior's normalising constant."""
        cdef int i, j
        cdef double pull, total
        for i in range(self.full):
            self.theta[i] = x[self.slots[i]]
        clear(&self.slope[0], self.full)
        if order == INFORMATION:
            clear(&self.curvature[0, 0], self.full * self.full)
        self.last_likelihood = self.likelihood(order)
        total = self.power * self.last_likelihood
        for i in range(self.size):
            pull = 0
            for j in range(self.size):
                pull += self.precision[i, j] * (x[j] - self.centre[j])
            total -= 0.5 * pull * (x[i] - self.centre[i])
            self.gradient[i] = -pull
        for i in range(self.full):
            self.gradient[self.slots[i]] += self.power * self.slope[i]
        if order == INFORMATION:
            self.information[:, :] = self.precision
            for i in range(self.full):
                for j in range(self.full):
                    self.information[self.slots[i], self.slots[j]] += (
                        self.power * self.curvature[min(i, j), max(i, j)]
                    )
        return total if fabs(total) < INFINITY else -INFINITY

    def evaluate(self, const double[::1] x):
        cdef double value
        with nogil:
            value = self.density(&x[0], INFORMATION)
        return self.last_likelihood, value, np.array(self.gradient), np.array(self.information)

    def maximise(self, double[:, ::1] points, int iterations, double tolerance):
        cdef double[::1] values = np.empty(len(points))
        cdef double[:, ::1] scratch = np.empty((2 * self.size + 3, self.size))
        cdef int row
        with nogil:
            for row in range(points.shape[0]):
                values[row] = self.climb(&points[row, 0], iterations, tolerance, &scratch[0, 0])
        return np.asarray(values)

    cdef double climb(
        self, double* x, int iterations, double tolerance, double* scratch
    ) noexcept nogil:
        """Levenberg-Marquardt. All parameters are logarithms, so the damping is isotropic."""
        cdef int i, n = self.size, stalled = 0
        cdef double* uphill = scratch
        cdef double* step = scratch + n
        cdef double* trial = scratch + 2 * n
        cdef double* held = scratch + 3 * n
        cdef double* damped = held + n * n
        cdef double reached, longest, damping = 1
        cdef double value = self.density(x, INFORMATION)
        cdef bint moved = True
        for _ in range(iterations):
            if moved:
                memcpy(uphill, &self.gradient[0], n * sizeof(double))
                memcpy(held, &self.information[0, 0], n * n * sizeof(double))
            memcpy(step, uphill, n * sizeof(double))
            memcpy(damped, held, n * n * sizeof(double))
            for i in range(n):
                damped[i * n + i] += damping
            if not solve_positive(damped, step, n):
                break
            longest = 1
            for i in range(n):
                longest = max(longest, fabs(step[i]))
            for i in range(n):
                trial[i] = x[i] + step[i] / longest
            reached = self.density(trial, INFORMATION)
            moved = reached > value
            if moved:
                stalled = stalled + 1 if reached - value < tolerance else 0
                value = reached
                memcpy(x, trial, n * sizeof(double))
                damping /= 3
            else:
                damping = 6 * damping + 1
            if stalled == 2 or damping > 1e8:
                break
        return value

    def hamiltonian(
        self, double[::1] x, const double[:, ::1] axes, const double[::1] steps, int leaps,
        double[:, ::1] momenta, const double[::1] log_uniforms,
    ):
        cdef double[:, ::1] draws = np.empty((len(steps), self.size))
        cdef double[::1] trial = np.empty(self.size), uphill = np.empty(self.size)
        cdef double value, reached, gain, accepted = 0
        cdef int draw, i
        with nogil:
            value = self.density(&x[0], GRADIENT)
            uphill[:] = self.gradient
            for draw in range(steps.shape[0]):
                trial[:] = x
                self.gradient[:] = uphill
                gain = -value
                for i in range(self.size):
                    gain += 0.5 * momenta[draw, i] * momenta[draw, i]
                reached = self.leapfrog(&trial[0], &momenta[draw, 0], axes, steps[draw], leaps)
                gain += reached
                for i in range(self.size):
                    gain -= 0.5 * momenta[draw, i] * momenta[draw, i]
                if log_uniforms[draw] < gain:
                    x[:] = trial
                    uphill[:] = self.gradient
                    value = reached
                    accepted += 1
                draws[draw, :] = x
        return np.asarray(draws), accepted / len(steps)

    cdef double leapfrog(
        self, double* x, double* momentum, const double[:, ::1] axes, double step, int leaps
    ) noexcept nogil:
        cdef double value = 0
        cdef int i
        for _ in range(leaps):
            self.kick(momentum, axes, step / 2)
            for i in range(self.size):
                add_scaled(x, step * momentum[i], <double*>&axes[i, 0], self.size)
            value = self.density(x, GRADIENT)
            if value == -INFINITY:
                break
            self.kick(momentum, axes, step / 2)
        return value

    cdef void kick(self, double* momentum, const double[:, ::1] axes, double step) noexcept nogil:
        cdef int i, j
        for i in range(self.size):
            for j in range(self.size):
                momentum[i] += step * axes[i, j] * self.gradient[j]

    def temper(
        self, double[:, ::1] states, const double[::1] mean, const double[:, ::1] axes,
        const double[::1] betas, const double[:, ::1] strides, const double[:, :, ::1] normals,
        const double[:, :, ::1] log_uniforms,
    ):
        cdef int sweep, rung, i, rungs = len(betas)
        cdef double[:, ::1] trace = np.empty((len(normals), rungs))
        cdef double[::1] accepted = np.zeros(rungs), excess = np.empty(rungs)
        cdef double[::1] trial = np.empty(self.size), x = np.empty(self.size)
        cdef double reached, stride, kept
        with nogil:
            for rung in range(rungs):
                excess[rung] = self.excess(&states[rung, 0], mean, axes, &x[0])
            for sweep in range(normals.shape[0]):
                for rung in range(rungs):
                    # Crank-Nicolson proposals leave the Gaussian invariant.
                    stride = strides[sweep, rung]
                    kept = sqrt(1 - stride * stride)
                    for i in range(self.size):
                        trial[i] = kept * states[rung, i] + stride * normals[sweep, rung, i]
                    reached = self.excess(&trial[0], mean, axes, &x[0])
                    if log_uniforms[sweep, rung, 0] < betas[rung] * (reached - excess[rung]):
                        states[rung, :] = trial
                        excess[rung] = reached
                        accepted[rung] += 1
                for rung in range(sweep % 2, rungs - 1, 2):
                    if log_uniforms[sweep, rung, 1] < (
                        (betas[rung + 1] - betas[rung]) * (excess[rung] - excess[rung + 1])
                    ):
                        excess[rung], excess[rung + 1] = excess[rung + 1], excess[rung]
                        for i in range(self.size):
                            states[rung, i], states[rung + 1, i] = (
                                states[rung + 1, i], states[rung, i]
                            )
                trace[sweep, :] = excess
        return np.asarray(trace), np.asarray(accepted) / len(normals)

    cdef double excess(
        self, const double* z, const double[::1] mean, const double[:, ::1] axes, double* x
    ) noexcept nogil:
        """Log posterior at mean + z @ axes, over the unnormalised standard normal at z."""
        cdef double total = 0
        cdef int i
        memcpy(x, &mean[0], self.size * sizeof(double))
        for i in range(self.size):
            add_scaled(x, z[i], <double*>&axes[i, 0], self.size)
            total += 0.5 * z[i] * z[i]
        return total + self.density(x, VALUE)
