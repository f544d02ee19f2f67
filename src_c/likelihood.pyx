"""The joint method's particle likelihood, and its calibration by Fisher scoring.

mRNA and protein are in bursts: both settle at k, the number of bursts per mRNA lifetime.
"""

from libc.math cimport fabs, log, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from bursts cimport burst_yield, size_share
from fastmath cimport cache_aligned, fast_exp, fast_log, floats, greater, lesser
from streams cimport step_key, uniform

import numpy as np

cdef enum:
    LANES = 16
    BATCH = 256  # particles come in multiples of it
    CLASSES = 6  # of a target's values
    COARSE = 4  # classes of a witness's values
    TERMS = 9  # of the polynomial that gives a class's likelihood
    WITNESSES = 5
    REGULATORS = 8  # self-activation included
    INPUTS = 12  # known functions of time
    BIASES = 12  # log factors by which a sample may be off; with more samples, neighbours share

    # A gene's parameters; the first three are logarithms.
    K_LOW = 0
    K_HIGH = 1
    D0 = 2
    FIRST_INPUT = 3
    FIRST_EDGE = FIRST_INPUT + INPUTS
    # Those of each edge; all but theta are logarithms.
    THETA = 0
    MIDPOINT = 1
    GAMMA = 2
    D1 = 3
    START = 4
    PER_EDGE = 5
    FIRST_BIAS = FIRST_EDGE + REGULATORS * PER_EDGE
    SIZE = FIRST_BIAS + BIASES  # log factors on all bursts, and on those of an idle promoter
    SMALL_BURSTS = SIZE + 1
    PARAMETERS = SIZE + 2
    PADDED = 80

SIZES = {
    "classes": CLASSES, "coarse": COARSE, "terms": TERMS, "witnesses": WITNESSES,
    "regulators": REGULATORS, "inputs": INPUTS, "biases": BIASES, "batch": BATCH,
}

cdef struct Levels:  # of one gene
    float middle  # of the polynomials' interval
    float resting

cdef struct Course:  # see wasabi/inference/joint/particles.py for the shapes
    Py_ssize_t points, times, particles, cells, rest
    const float* rates
    const float* inputs
    const int32_t* sampled
    const uint64_t* keys
    const uint8_t* classes
    const uint8_t* coarse
    const int64_t* bounds
    const float* curves
    const float* resizing
    const Levels* levels
    float* mrna
    const float* evidence

cdef struct Model:  # one target and one set of regulators
    int target, edges, biases
    int free, dynamic  # how many parameters are free, and how many of those move the mean
    const int32_t* regulators
    int[PARAMETERS] which  # the free parameters

include "law.pxi"
include "conditioning.pxi"
include "scoring.pxi"


cdef class Kernel:
    """Views of one chain's arrays, and the room to work on them. Not for two threads at once."""

    cdef Course course
    cdef Law law
    cdef Rows rows
    cdef list arrays

    def __init__(
        self, const float[:, :, ::1] rates, const float[:, ::1] inputs,
        const int32_t[::1] sampled, Py_ssize_t rest, const uint64_t[::1] keys,
        const uint8_t[:, ::1] classes, const uint8_t[:, ::1] coarse, const int64_t[::1] bounds,
        const float[:, :, :, ::1] curves, const float[:, :, :, :, ::1] resizing,
        const float[:, ::1] levels,
        float[:, :, ::1] mrna, const float[:, :, :, ::1] evidence,
    ):
        cdef Py_ssize_t times = bounds.shape[0] - 1, n = mrna.shape[2]
        self.arrays = [
            rates, inputs, sampled, keys, classes, coarse, bounds, curves, resizing, levels, mrna,
            evidence,
        ]
        self.course = Course(
            mrna.shape[1], times, n, classes.shape[1], rest, &rates[0, 0, 0], &inputs[0, 0],
            &sampled[0], &keys[0], &classes[0, 0], &coarse[0, 0], &bounds[0], &curves[0, 0, 0, 0],
            &resizing[0, 0, 0, 0, 0], <const Levels*>&levels[0, 0], &mrna[0, 0, 0],
            &evidence[0, 0, 0, 0],
        )
        cdef Py_ssize_t patterns = min(classes.shape[1], times << 2 * WITNESSES)
        self.law = Law(self.room(times * n), self.room(times * FIRST_BIAS * n),
                       self.room(times * n), self.room(LAW_ROWS * n))
        self.rows = Rows(self.room(patterns * n), self.room(patterns * CLASSES),
                         <int32_t*>self.room(times + 1), self.room(8 * n + PADDED * LANES))

    cdef float* room(self, Py_ssize_t size) except NULL:
        cdef float[::1] block = np.zeros(size + 2 * LANES, np.float32)
        self.arrays.append(block)
        return cache_aligned(&block[0])

    def calibrate(
        self, int target, const int32_t[:, ::1] regulators, const int32_t[:, ::1] witnesses,
        double[:, ::1] values, const double[:, :, ::1] prior,
        const double[::1] costs, double weight, double best, double margin,
    ):
        """Move each row of `values` to its posterior mode.

        `prior` is (models, 4, parameters): mean, standard deviation (0 for a fixed value), and
        the two limits. Lists of genes end at the first negative entry. The log-likelihood counts
        `weight` times. A search ends early once its log-evidence, less its `costs`, cannot come
        within `margin` of `best` or of an earlier model's.

        Returns log-likelihoods and log-evidences (2, models), and the posterior's means and
        variances (models, 2, parameters).
        """
        cdef Py_ssize_t models = values.shape[0], m
        result = np.empty((2, models)), np.zeros((models, 2, PARAMETERS))
        cdef double[:, ::1] scores = result[0]
        cdef double[:, :, ::1] moments = result[1]
        cdef Model model
        with nogil:
            for m in range(models):
                model = new_model(target, &regulators[m, 0], &prior[m, 1, 0], self.course.times)
                group_cells(&self.course, target, &witnesses[m, 0], &self.rows)
                scores[1, m] = find_mode(
                    &self.course, &model, &self.law, &self.rows, &values[m, 0],
                    Belief(&prior[m, 0, 0], &prior[m, 1, 0], &prior[m, 2, 0], &prior[m, 3, 0],
                           weight),
                    best - margin + costs[m], &scores[0, m], &moments[m, 0, 0],
                )
                best = max(best, scores[1, m] - costs[m])
        return result

    def follow(
        self, int target, const int32_t[::1] regulators, const double[::1] values, bint keep
    ):
        """The target's expected and drawn mRNA (2, times, particles); `keep` stores its paths."""
        cdef Py_ssize_t size = self.course.times * self.course.particles * sizeof(float)
        result = np.empty((2, self.course.times, self.course.particles), np.float32)
        cdef float[:, :, ::1] out = result
        cdef Model model = new_model(target, &regulators[0], NULL, 0)
        with nogil:
            follow_law(&self.course, &model, &values[0], &self.law, keep)
            memcpy(&out[0, 0, 0], self.law.mean, size)
            memcpy(&out[1, 0, 0], self.law.drawn, size)
        return result


cdef Model new_model(
    int target, const int32_t* regulators, const double* sd, Py_ssize_t times
) noexcept nogil:
    cdef Model model
    cdef int p
    model.target, model.regulators, model.edges, model.free = target, regulators, 0, 0
    while model.edges < REGULATORS and regulators[model.edges] >= 0:
        model.edges += 1
    if sd != NULL:
        for p in range(FIRST_EDGE + model.edges * PER_EDGE):
            if sd[p] > 0:
                model.which[model.free] = p
                model.free += 1
    model.dynamic, model.biases = model.free, min(times, <Py_ssize_t>BIASES)
    model.which[model.free], model.which[model.free + 1] = SIZE, SMALL_BURSTS
    model.free += 2
    for p in range(FIRST_BIAS, FIRST_BIAS + model.biases):
        model.which[model.free] = p
        model.free += 1
    return model
