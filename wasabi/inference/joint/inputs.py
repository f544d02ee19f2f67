"""What is done to each particle: its stimulus, heard after its own delay, and its perturbation."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array, Floats, Mask
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.hyperpriors import Hyperparameters

_GOLDEN = (5**0.5 - 1) / 2  # its multiples fill the unit interval evenly, whatever their number
_SILVER = 2**0.5 - 1  # likewise, and unrelated to those

NEVER = 1e6
"""The delay of an unresponsive cell; finite, as a stimulus that was always there is heard."""


class Inputs(NamedTuple):
    """`values` (particles, points, inputs) are the kernel's; the others are (particles,)."""

    values: Floats
    delay: Array
    perturbed: Mask


def particle_inputs(context: Context, hyper: Hyperparameters) -> Inputs:
    """Delays are spread evenly over each arm's particles, as escapers and unresponsive ones are."""
    line, arm = context.timeline, context.arm_of_particle
    rank = np.arange(len(arm)) - context.first_particle[arm]
    quantile = (rank + 0.5) / np.diff(context.first_particle)[arm]
    mean, shape = hyper.delay_distribution
    delay = mean / shape * gammaincinv(shape, quantile) if hyper.delay else np.full(len(arm), mean)
    delay[(rank + 0.5) * _SILVER % 1 < hyper.unresponsive] = NEVER
    perturbed = (rank + 0.5) * _GOLDEN % 1 < hyper.efficiency[arm]
    dose = np.zeros((len(arm), len(line.points)))
    for number, condition in enumerate(context.conditions):
        own, before = arm == number, 0.0
        schedule = [(line.scaled(time), level) for time, level in condition.stimulus.items()]
        heard = delay[own] + next((time for time, level in schedule if level), 0)
        for time, level in schedule:
            dose[own] += (level - before) * line.since(np.maximum(time, heard))
            before = level

    values = np.zeros((len(arm), len(line.points), at.INPUTS), np.float32)
    values[..., at.DOSE] = dose - 0.5
    values[..., at.PERTURBED] = context.started[arm] * perturbed[:, None]
    own_time, knots = line.points - delay[:, None], line.knots
    drive = dose if context.stimulated else 1.0
    for step in range(len(knots)):
        ramp = np.interp(own_time, knots, np.arange(len(knots)) >= step)
        values[..., at.FIRST_STEP + step] = drive * ramp
    return Inputs(values, delay, perturbed)
