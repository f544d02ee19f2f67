"""A greedy search over whole networks, which changes one gene's logic at a time."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wasabi.runs.run import Run
from wasabi.snapshot.diffusion import Array
from wasabi.snapshot.emulators import Series
from wasabi.snapshot.logic import Logic, Structure
from wasabi.snapshot.network import (
    MOST_CELLS,
    Fitter,
    measure_misfit,
    place_cells,
    tie_if_supported,
)
from wasabi.snapshot.ordering import Ordering
from wasabi.snapshot.parameters import Key, Priors
from wasabi.snapshot.problems import Model
from wasabi.snapshot.screening import Beliefs, Screened
from wasabi.snapshot.selection import Selection, rank_rivals

ROUNDS = 6
LEAST_MISFIT = 1.5


def select_by_network(
    values: Array,
    ordering: Ordering,
    series: Series,
    screened: list[Screened],
    priors: Priors,
    beliefs: Beliefs,
    run: Run,
    *,
    find_ties: bool = True,
    seed: int = 0,
) -> Selection:
    """Start from each gene's best screened model, and swap in others while the posterior rises."""
    rows = np.sort(np.random.default_rng(seed).permutation(len(values))[:MOST_CELLS])
    sample, order = values[rows], ordering.take(rows)
    fitter = Fitter.of(sample, order, series, priors)
    structure = tuple((own.target, next(iter(own.fits))) for own in screened)
    logs = {key: x for g, logic in structure for key, x in screened[g].logs(logic).items()}
    best = fitter.settle(structure, logs, run)

    misfit = measure_misfit(best, sample, place_cells(best, sample, order))
    fitter = replace(fitter, misfit=max(LEAST_MISFIT, float(misfit.mean())))
    best = fitter.settle(structure, best.logs, run)
    for done in range(1, ROUNDS + 1):
        swaps = _try_swaps(fitter, best, screened, run)
        better = _improve(fitter, best, swaps, beliefs, run) if done < ROUNDS else None
        if better is None:
            break
        best = better
    rivals = [rank_rivals(g, own, beliefs) for g, own in enumerate(swaps)]
    if find_ties:
        best = tie_if_supported(fitter, best, run)
    return Selection(rivals, [best], ordering)


def _swapped(structure: Structure, target: int, logic: Logic) -> Structure:
    return tuple((g, logic if g == target else own) for g, own in structure)


def _score(model: Model, beliefs: Beliefs) -> float:
    return model.fit["log_evidence"] + sum(beliefs.log_prior(*gene) for gene in model.structure)


def _try_swaps(
    fitter: Fitter, best: Model, screened: list[Screened], run: Run
) -> list[dict[Logic, Model]]:
    """For each gene, the network refitted with each of its alternatives, and `best` itself."""
    tasks, places = [], []
    logs = best.logs
    for g, current in best.structure:
        fits = screened[g].fits
        width = 13 if len(fits) <= 13 else 5
        offers = [*list(fits)[:width], *(current.without(source) for source in current.inputs)]
        if len(current.inputs) == 2:
            offers += current.other_gates()
        for logic in dict.fromkeys(offers):
            if logic != current:
                starts = [logs, logs | screened[g].logs(logic)] if logic in fits else [logs]
                tasks.append((_swapped(best.structure, g, logic), starts, False))
                places.append((g, logic))
    swaps = [{current: best} for _, current in best.structure]
    for (g, logic), model in zip(places, fitter.fit_all(tasks, run), strict=True):
        swaps[g][logic] = model
    return swaps


def _improve(
    fitter: Fitter, best: Model, swaps: list[dict[Logic, Model]], beliefs: Beliefs, run: Run
) -> Model | None:
    """Make the best swap, then each other gene's if it still helps; None if there is none."""
    winners = [max(own.values(), key=lambda model: _score(model, beliefs)) for own in swaps]
    order = sorted(range(len(swaps)), key=lambda g: -_score(winners[g], beliefs))
    first, *rest = order
    if winners[first] is best:
        return None
    better = winners[first]
    for g in rest:
        if winners[g] is not best:
            own: dict[Key, float] = {k: x for k, x in winners[g].logs.items() if k.target == g}
            structure = _swapped(better.structure, *winners[g].structure[g])
            starts = [better.logs | own, own | better.logs]
            (both,) = fitter.fit_all([(structure, starts, False)], run)
            better = max(better, both, key=lambda model: _score(model, beliefs))
    return fitter.settle(better.structure, better.logs, run)
