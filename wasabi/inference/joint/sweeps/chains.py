"""The search as a whole: a pilot, then chains of sweeps that learn their priors together."""

from dataclasses import replace

from wasabi.inference.joint.context import Context
from wasabi.inference.joint.hyperpriors import Hyperparameters
from wasabi.inference.joint.statistics import hidden_strength
from wasabi.inference.joint.sweeps.learning import factors_left, learn, learn_shared
from wasabi.inference.joint.sweeps.pilot import run_pilot
from wasabi.inference.joint.sweeps.state import Chain, sweep_seconds
from wasabi.inference.joint.sweeps.sweep import sweep_chains
from wasabi.parallel.run import Run


def run_chains(
    context: Context, hyper: Hyperparameters, wanted: int | None, run: Run
) -> tuple[list[Chain], Hyperparameters]:
    """The chains after their last sweep, and the hyperparameters that this sweep was made under."""
    count = wanted or context.settings.chains
    run.expect(expected_seconds(context, count))
    pilot, hyper = run_pilot(context, hyper, run)
    hyper = learn_shared(context, hyper, [pilot], run)
    if hyper.loadings.size:
        # The pilot's factors would keep what they took from hubs, so edges now have the first turn.
        pilot = Chain.start(context, 1)
        bare = replace(hyper, loadings=hyper.loadings[:, :0], pair_sd=0.0)
        sweep_chains(context, [pilot], [bare], run)
    hyper = factors_left(context, hyper, [pilot], run)
    if not wanted and _is_doubtful(context, hyper):
        count *= 2
        run.expect(expected_seconds(context, count))
    # A first sweep's errors last, so it is made again now that the priors are roughly known.
    chains = [Chain.start(context, number) for number in range(count)]
    sweep_chains(context, chains, [hyper] * count, run)
    for _ in range(1, context.settings.sweeps):
        hyper = learn(context, hyper, chains, run)
        sweep_chains(context, chains, [hyper] * count, run)
    return chains, hyper


def _is_doubtful(context: Context, hyper: Hyperparameters) -> bool:
    """Whether cells are out of step, or each chain sees its own bootstrap and no arm tests an edge.

    A few chains would then often agree by chance, so more of them do more than longer ones.
    """
    resampled = len(context.conditions) == 1 and hidden_strength(context, hyper) > 1
    return resampled or hyper.delay > 0


def expected_seconds(context: Context, chains: int) -> float:
    """A rough CPU time for the whole fit; the pilot and the candidates take four sweeps."""
    return sweep_seconds(context, chains * context.settings.sweeps + 4)
