"""The cells' statistics and their random effects, as the kernel takes them."""

import math

import numpy as np

from wasabi._kernels import likelihood as at
from wasabi.arrays import Array, Floats, Mask
from wasabi.estimation.resampling import bootstrap_weights
from wasabi.estimation.samples import group_totals
from wasabi.inference.joint.classes import HALF_LEVEL, NARROWING
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.hyperpriors import Hyperparameters
from wasabi.model.streams import stream_key


def hidden_strength(context: Context, hyper: Hyperparameters) -> float:
    """Above 1 where several hidden factors are strong, as on most measured cells."""
    share = float((hyper.loadings**2).sum()) / context.genes
    return share / context.settings.strong_factors * (hyper.loadings.shape[1] > 1)


def kernel_statistics(
    context: Context,
    hyper: Hyperparameters,
    d0: Array,
    signals: Floats,
    stream: object,
    sweep: tuple[int, int] | None,
) -> tuple[at.Statistics, Array]:
    """The kernel's view of the cells, and the libraries' log-determinant (genes,).

    Where hidden causes are strong, each `sweep` (chain, number) has its own bootstrap of the cells.
    Which gene stands in for them turns on sampling noise, and carries many edges with it.
    """
    observed, settings = context.observed, context.settings
    samples = observed.samples
    hidden = hidden_strength(context, hyper)
    if hidden > 1 and sweep is not None:
        # A repeated experiment differs from this one by two sampling errors. Part is the chain's
        # own, since a hub's targets need several sweeps to leave it.
        variance = math.sqrt(1 + min(hidden, 2)) - 1
        lasting, passing = (
            bootstrap_weights(samples.of_cell, context.seed, "chain", key, variance=variance)
            for key in (sweep[0], sweep)
        )
        weights = lasting * passing
        observed = observed.reweighted(weights / samples.mean(weights)[samples.of_cell])
    # An effect b with the covariance I + b b' is whitened by I - u u', for this multiple u of b.
    particles = np.diff(context.first_particle)[samples.arm]
    # Stratified draws leave a sample's mean about a quarter of the particles' noise.
    variances = settings.sample_sd**2 + settings.particle_noise / 4 / particles
    own = np.sqrt(variances)[:, None] * observed.by_rate
    own *= _whitening((own**2).sum(axis=-1, keepdims=True))
    library = observed.by_scale * (hyper.library_sd / samples.batches[samples.library, None] ** 0.5)
    library -= own * (own * library).sum(axis=-1, keepdims=True)
    squares = group_totals((library**2).sum(axis=-1), samples.library)
    library *= _whitening(squares)[:, samples.library, None]
    shape = hyper.shape_sd * np.sqrt(observed.counts, dtype=float)
    shape *= _whitening((shape**2).sum(axis=1, keepdims=True))
    # What the model misses in one arm it misses in all, and that must not count once for each.
    usable = group_totals(observed.usable.astype(float), samples.library)
    arms = np.maximum(usable, 1)[:, samples.library]
    repeats = 1 + (arms - 1) * (1 - 1 / hyper.dispersion)
    common = observed.usable * np.sqrt((1 - repeats**-0.5) / arms)
    statistics = at.Statistics(
        common_error=common.astype(np.float32, order="C"),
        correlated=_correlated_arms(context, stream).view(np.uint8),
        counts=observed.counts,
        class_scores=observed.class_scores,
        sample_error=own.astype(np.float32),
        library_error=library.astype(np.float32),
        shape_error=shape.astype(np.float32),
        curves=_curves(context, d0),
        resizing=observed.resizing,
        half_level=(HALF_LEVEL * observed.bursts).astype(np.float32),
        scores=observed.scores,
        exposure=observed.exposure,
        signals=signals,
        skew=observed.skew,
        spread=observed.spread,
        sample_of=context.sample_of,
        first_cell=observed.first_cell,
        cells=samples.cells.astype(np.int32),
        library=samples.library.astype(np.int32),
        first_particle=context.first_particle,
        arm=samples.arm.astype(np.int32),
        time=samples.time.astype(np.int32),
        freedom=observed.freedom,
        dispersion=hyper.dispersion,
        inflation=max(1.0, hyper.dispersion / 2, hidden),
        tail=settings.tail,
        pair_excess=settings.pair_excess,
        persistence=settings.persistence,
        particle_noise=settings.particle_noise,
    )
    return statistics, np.log1p(squares).sum(axis=1)


def _correlated_arms(context: Context, stream: object) -> Mask:
    """The arms whose correlations are compared: in a large screen, others for each `stream`.

    The rest may share the particles of these, which needs a control that was read at their times.
    """
    settings, sampled = context.settings, context.sample_of >= 0
    random = np.random.default_rng(stream_key(context.seed, "correlated arms", stream))
    order = np.r_[0, 1 + random.permutation(len(sampled) - 1)]
    correlated = (sampled & ~sampled[0]).any(axis=1) | context.treats[:, 0].any()
    correlated[order] |= np.diff(context.first_particle)[order].cumsum() <= settings.most_correlated
    correlated[0] = True
    return np.asarray(correlated)


def _whitening(squares: Array) -> Array:
    root = np.sqrt(1 + squares)
    return np.asarray((root * (root + 1)) ** -0.5)


def _curves(context: Context, d0: Array) -> Floats:
    """Each class's polynomial in each sample, as (genes, samples, classes, terms).

    The mRNA's variance follows transcription twice as fast as its mean does. So the observed
    means say how far its distribution is from the steady one, toward that of a fall or a rise.
    """
    observed, line = context.observed, context.timeline
    mean = context.mrna[..., line.time_of_point >= 0]
    variance, d0 = mean.copy(), d0[:, None]
    for time, gap in enumerate(np.diff(line.times), 1):
        kept, change = np.exp(-d0 * gap - 1e-9), mean[..., time] - mean[..., time - 1]
        bursts = np.maximum(mean[..., time - 1] + change / (1 - kept), 0)
        stepwise = kept**2 * variance[..., time - 1] + (1 - kept**2) * bursts
        gradual = mean[..., time] + change / (2 * d0 * gap + 1e-9)
        variance[..., time] = np.where(kept < 0.3, (stepwise + gradual) / 2, stepwise)
    mean, variance = (x[:, observed.samples.arm, observed.samples.time] for x in (mean, variance))
    high = observed.bursts[:, None]
    moving = np.maximum(mean - 0.8 * observed.lowest[:, None], 0.02 * high)
    full = NARROWING * moving * np.maximum(1 - mean / high, 0.25)
    share = np.clip((variance - mean) / full, -1, 1).astype(np.float32)[..., None, None]
    steady, falling, rising = np.moveaxis(observed.curves, 2, 0)
    return np.asarray(steady + np.abs(share) * (np.where(share < 0, falling, rising) - steady))
