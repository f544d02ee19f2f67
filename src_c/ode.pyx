"""Hill ODE models of a snapshot: their solution, likelihoods, optimiser and samplers.

A gene obeys dx/dt = alpha * gate(inputs) - lambda * x. Its parameters, all as logarithms, are
alpha, lambda, x(0), then kappa and h for each input. Loops that run long are written as
"vector += scalar * vector", which vectorises without reordering a sum.
"""

from fastmath cimport fast_exp, floats, greater
from libc.math cimport INFINITY, M_PI, exp, expm1, fabs, log, sqrt
from libc.string cimport memcpy, memset

import numpy as np

include "products.pxi"
include "ode_gates.pxi"
include "ode_posterior.pxi"
include "ode_genes.pxi"
include "ode_integrator.pxi"
include "ode_network.pxi"
