"""A greedy search over whole networks, which changes one gene's logic at a time."""

import numpy as np

from wasabi.snapshot.fit.genes import Screened
from wasabi.snapshot.fit.likelihoods import Model
from wasabi.snapshot.fit.network import NetworkFitter, calibrate, update_dispersion
from wasabi.snapshot.fit.priors import ParameterName
from wasabi.snapshot.fit.structure_prior import SignedEdgePrior
from wasabi.snapshot.logic import Logic, Structure
from wasabi.snapshot.tasks import Runner

ROUNDS = 6
OFFERS, FEW = 5, 13  # models of a gene
SEARCH_SECONDS, CHEAP_SECONDS = 25.0, 2.0
BEATEN = 20.0  # nats behind in the last round, after which a model is refitted from one start only
# Bounds on the dispersion. A network explains the cells up to the first, or up to the second
# where the noise varies, which hides misfit.
EXPLAINED, EXPLAINED_IF_VARYING = 4.0, 2.5
LEEWAY = (2.5, 1.5, 1.0)  # times that bound, beyond which each next round is not worth starting


def search_networks(
    fitter: NetworkFitter,
    screened: Screened,
    structure_prior: SignedEdgePrior,
    run: Runner,
    insist: bool = False,
) -> tuple[NetworkFitter, Model, list[dict[Logic, Model]]] | None:
    """Start from each gene's best screened model, and swap in others while the posterior rises.

    Returns the final fitter, the best network, and for each gene the networks that differ from it
    in that gene alone. Unless told to `insist`, gives up if the cells stay unexplained.
    """
    # Feedback mends many flaws of an emulator, so only the whole network may bring it in.
    structure = tuple(
        (g, min(fits, key=lambda m: g in m.inputs)) for g, fits in enumerate(screened)
    )
    fitter, best = calibrate(fitter, structure, _screened_logs(structure, screened), run)
    explained = EXPLAINED_IF_VARYING if np.ptp(fitter.free.variance) else EXPLAINED
    seconds = 12 * len(structure) * fitter.seconds  # of a round
    rounds = int(np.clip(SEARCH_SECONDS / seconds, 2, ROUNDS))
    swaps: list[dict[Logic, Model]] = [{} for _ in structure]
    for done in range(rounds):
        bearable = explained * LEEWAY[min(done, len(LEEWAY) - 1)]
        if fitter.dispersion > bearable and (done + 1) * seconds > CHEAP_SECONDS and not insist:
            return None
        swaps = _try_swaps(fitter, best, swaps, screened, structure_prior, run)
        better = _improve(fitter, best, swaps, structure_prior, run)
        if better is None:
            break
        if done < rounds - 1:
            fitter, best = update_dispersion(
                fitter, fitter.settle(better.structure, better.logs, run), run
            )
        else:  # out of rounds: keep the best network in step with each gene's ranking
            structure = tuple(
                (g, max(own, key=lambda logic: log_posterior(own[logic], structure_prior)))
                for g, own in enumerate(swaps)
            )
            best = fitter.settle(structure, better.logs, run)
    return (fitter, best, swaps) if insist or fitter.dispersion <= explained else None


def _swapped(structure: Structure, target: int, logic: Logic) -> Structure:
    return tuple((g, logic if g == target else own) for g, own in structure)


def log_posterior(model: Model, structure_prior: SignedEdgePrior) -> float:
    """Of a structure, up to a constant."""
    return model.fit["log_evidence"] + sum(
        structure_prior.log_prior(*gene) for gene in model.structure
    )


def _try_swaps(
    fitter: NetworkFitter,
    best: Model,
    earlier: list[dict[Logic, Model]],
    screened: Screened,
    structure_prior: SignedEdgePrior,
    run: Runner,
) -> list[dict[Logic, Model]]:
    """For each gene, the network refitted with each of its alternatives, and `best` itself."""
    places = [
        (g, logic)
        for g, current in best.structure
        for logic in structure_prior.stated.get(g) or _offers(g, current, list(screened[g]))
        if logic != current and structure_prior.allows(g, logic)
    ]
    tasks, owners = [], []
    for g, logic in places:
        structure = _swapped(best.structure, g, logic)
        starts = [([best.logs], False)]
        simpler = len(logic.inputs) < len(best.structure[g][1].inputs)
        if logic in earlier[g] and not simpler:
            top = max(model.fit["log_evidence"] for model in earlier[g].values())
            if earlier[g][logic].fit["log_evidence"] < top - BEATEN:
                own = {key: x for key, x in earlier[g][logic].logs.items() if key.target == g}
                tasks.append((structure, [best.logs | own], False))
                owners.append((g, logic))
                continue
        if logic in screened[g]:
            starts.append(([best.logs | screened[g][logic].logs], fitter.branched))
        # The other genes have adapted to a needless input, so its removal gets a fresh start.
        if fitter.branched and simpler and logic in list(screened[g])[: 2 * FEW]:
            starts.append(
                (fitter.fresh_starts(best.logs | _screened_logs(structure, screened)), True)
            )
        tasks += [(structure, *start) for start in starts]
        owners += [(g, logic)] * len(starts)
    swaps = [{current: best} for _, current in best.structure]
    for (g, logic), model in zip(owners, fitter.fit_all(tasks, run), strict=True):
        held = swaps[g].setdefault(logic, model)
        swaps[g][logic] = max(held, model, key=lambda fitted: fitted.fit["log_evidence"])
    return swaps


def _offers(target: int, current: Logic, screened: list[Logic]) -> list[Logic]:
    """The best screened models (all, if few), and those with an input fewer or the other gate."""
    loops = [logic for logic in screened if target in logic.inputs]
    offers = [logic for logic in screened if logic not in loops]
    offers = offers + loops[:OFFERS] if len(offers) <= FEW else offers[:OFFERS] + loops[:1]
    offers += [current.without(source) for source in current.inputs]
    if len(current.inputs) == 2:
        offers += current.other_gates()
    return list(dict.fromkeys(offers))


def _screened_logs(structure: Structure, screened: Screened) -> dict[ParameterName, float]:
    known = [screened[g][logic].logs for g, logic in structure if logic in screened[g]]
    return {key: x for logs in known for key, x in logs.items()}


def _improve(
    fitter: NetworkFitter,
    best: Model,
    swaps: list[dict[Logic, Model]],
    structure_prior: SignedEdgePrior,
    run: Runner,
) -> Model | None:
    """Make the best swap, then each other gene's if it still helps; None if there is none."""
    winners = [
        max(own.values(), key=lambda model: log_posterior(model, structure_prior)) for own in swaps
    ]
    order = sorted(range(len(swaps)), key=lambda g: -log_posterior(winners[g], structure_prior))
    first, *rest = order
    if winners[first] is best:
        return None
    better = winners[first]
    for g in rest:
        if winners[g] is not best:
            own = {key: x for key, x in winners[g].logs.items() if key.target == g}
            structure = _swapped(better.structure, *winners[g].structure[g])
            starts = [better.logs | own, own | better.logs]
            (both,) = fitter.fit_all([(structure, starts, False)], run)
            better = max(better, both, key=lambda model: log_posterior(model, structure_prior))
    return better
