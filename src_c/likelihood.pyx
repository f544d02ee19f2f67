"""The joint method's likelihood of one gene, and the search for its posterior mode.

mRNA and protein are in bursts: both settle at k, the number of bursts per mRNA lifetime.
docs/joint-method.md has the formulas.
"""

from libc.math cimport fabs, log, sqrt, sqrtf
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from bursts cimport burst_yield, size_share
from fastmath cimport cache_aligned, fast_exp, fast_log, floats, greater, lesser
from streams cimport step_key, uniform

import numpy as np

# Python reads these names from the module, so that they are declared once.
cpdef enum:
    BLOCK = 64  # particles that are simulated together
    CLASSES = 6  # of a gene's measured values
    TERMS = 9  # of the polynomial that gives a class's probability
    PARTNERS = 16  # genes whose correlation with the target is scored
    CAUSES = 10  # of one target: genes, the stimulus and unmeasured perturbations
    KNOTS = 10  # of a drift
    LEVELS = 32  # of mRNA, at which probabilities are tabulated

    # The inputs, which are known functions of time in each particle.
    DOSE = 0
    PERTURBED = 1
    FIRST_STEP = 2  # of a drift
    INPUTS = FIRST_STEP + KNOTS

    # A gene's parameters, all on a log scale.
    K_LOW = 0
    K_HIGH = 1
    D0 = 2
    BASAL = 3
    SIZE = 4  # resizes all bursts, at the same mean
    SMALL_BURSTS = 5  # and those of a barely active promoter
    COUPLING = 6  # scales all of the gene's correlations
    FIRST_DRIFT = 7
    FIRST_EDGE = FIRST_DRIFT + KNOTS
    # Those of each cause. An input has only the first.
    THETA = 0
    MIDPOINT = 1
    GAMMA = 2
    D1 = 3
    START = 4
    PER_EDGE = 5
    PARAMETERS = FIRST_EDGE + CAUSES * PER_EDGE

    # What a prior says of each parameter; an sd of 0 fixes it.
    MEAN = 0
    SD = 1
    LOW = 2
    HIGH = 3

cdef enum:
    STATIC = FIRST_DRIFT - SIZE  # parameters that leave the mean as it is; they are always free
    WIDTH = 80  # of a row of derivatives and its residual, in whole vectors

cdef struct Model:  # one target and one set of causes
    int target, edges
    int dynamic  # how many free parameters move the mean; the static ones follow them
    const int32_t* causes
    const uint8_t* reached  # by arm, whether it changes what the target hears
    int[PARAMETERS] free

include "products.pxi"
include "vectors.pxi"
include "dynamics.pxi"
include "residuals.pxi"
include "calibration.pxi"


cdef Model new_model(int target, const int32_t* causes, const double* sd) noexcept nogil:
    """`causes` ends at its first negative entry."""
    cdef Model model
    cdef int p
    model.target, model.causes, model.edges, model.dynamic = target, causes, 0, 0
    while model.edges < CAUSES and causes[model.edges] >= 0:
        model.edges += 1
    if sd != NULL:
        for p in range(FIRST_EDGE + model.edges * PER_EDGE):
            if sd[p] > 0 and not SIZE <= p < FIRST_DRIFT:
                model.free[model.dynamic] = p
                model.dynamic += 1
    for p in range(STATIC):
        model.free[model.dynamic + p] = SIZE + p
    return model


def follow(
    Dynamics dynamics, int target, const int32_t[::1] causes, const double[::1] value, bint keep
):
    """The target's expected and drawn mRNA, each (times, particles); `keep` stores its paths."""
    shape = dynamics.times, dynamics.paths.shape[1] * BLOCK
    result = np.empty(shape, np.float32), np.empty(shape, np.float32)
    cdef float[:, ::1] mean = result[0], drawn = result[1]
    cdef Model model = new_model(target, &causes[0], NULL)
    cdef Py_ssize_t arm, block
    cdef Readout readout
    with nogil:
        prepare_steps(dynamics, &model, &value[0])
        for arm in range(dynamics.first_block.shape[0] - 1):
            for block in range(dynamics.first_block[arm], dynamics.first_block[arm + 1]):
                readout = Readout(
                    &mean[0, block * BLOCK], NULL, &drawn[0, block * BLOCK], mean.shape[1]
                )
                follow_block(dynamics, &model, &value[0], arm, block, readout, keep)
    return result


def record_signals(
    Statistics statistics, int gene, const float[:, ::1] drawn, const float[:, :, ::1] table
):
    """Store the score that each particle's `drawn` mRNA would get, standardised in its sample.

    `table` (2, samples, levels) has the expected score and its square, by level of mRNA.
    """
    cdef Py_ssize_t s
    with nogil:
        for s in range(statistics.cells.shape[0]):
            standardise_signal(statistics, gene, s, drawn, table)


def calibrate(
    Dynamics dynamics, Statistics statistics, int target, const int32_t[::1] partners,
    const double[:, ::1] hidden, const int32_t[:, ::1] causes, const uint8_t[:, ::1] reached,
    double[:, ::1] values, const double[:, :, ::1] priors, const double[::1] costs, double margin,
    int steps,
):
    """Move each row of `values` to its posterior mode, in at most `steps` steps.

    `hidden` is the prior covariance of what hidden causes add to the target's correlations with
    its `partners`, and `reached` (models, arms) is 0 where the causes are as in the first arm. A
    search ends early once its log evidence, less its `costs`, cannot come within `margin` of an
    earlier model's.

    Returns each model's log evidence, log-likelihood, posterior means and variances, gradient of
    the log-likelihood, and whitened residuals (samples, classes + partners); and what a model that
    is right would gain from the correlations.
    """
    cdef Py_ssize_t models = values.shape[0], m
    shape = models, statistics.counts.shape[1], CLASSES + partners.shape[0]
    result = {
        "evidence": np.empty(models), "loglik": np.empty(models),
        "mean": np.zeros((models, PARAMETERS)), "variance": np.zeros((models, PARAMETERS)),
        "gradient": np.zeros((models, PARAMETERS)), "residuals": np.zeros(shape, np.float32),
    }
    cdef double[::1] evidence = result["evidence"], loglik = result["loglik"]
    cdef double[:, ::1] mean = result["mean"], variance = result["variance"]
    cdef double[:, ::1] gradient = result["gradient"]
    cdef float[:, :, ::1] residuals = result["residuals"]
    cdef double best = -1e300
    cdef Model model
    with nogil:
        select_partners(statistics, target, partners, hidden)
        for m in range(models):
            model = new_model(target, &causes[m, 0], &priors[m, SD, 0])
            model.reached = &reached[m, 0]
            evidence[m] = find_mode(
                dynamics, statistics, &model, &values[m, 0], &priors[m, 0, 0],
                best - margin + costs[m], steps,
                Posterior(&loglik[m], &mean[m, 0], &variance[m, 0], &gradient[m, 0],
                          &residuals[m, 0, 0]),
            )
            best = max(best, evidence[m] - costs[m])
    return result | {"attainable": (statistics.independent - statistics.correlations) / 2}
