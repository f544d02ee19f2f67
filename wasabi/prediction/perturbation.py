"""A perturbation, from the user's words to checked genes, edges and numbers."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from wasabi.data.cells import STIMULUS
from wasabi.data.names import listed, match_name, match_names, repeated
from wasabi.errors import InputError
from wasabi.model.condition import BEFORE, STEP_UP, Change, Condition, Edge, Schedule, named
from wasabi.prediction.ensemble import Ensemble

KNOCKDOWN = 0.2  # of the gene's transcription that is left
OVEREXPRESSION = 2.0  # times the rate of the fully active gene

_OF_GENES = (
    "d0", "d1", "s0", "s1", "burst_size", "kon_min", "kon_max", "koff_min", "koff_max",
    "beta_on", "beta_off", "alpha", "lambda",
)  # fmt: skip
_OF_EDGES = ("theta", "threshold", "gamma", "kappa", "h")
_ARROW = re.compile(r"->|-\|")
_WIDEST = 1e6  # fold change of a rate; single precision has room for it


def read_perturbation(
    ensemble: Ensemble,
    *,
    knockout: Any = None,
    knockdown: Any = None,
    overexpress: Any = None,
    remove_edge: Any = None,
    scale: Mapping[str, float] | None = None,
    set_to: Mapping[str, float] | None = None,
    stimulus: Schedule | float | None = None,
    start: float | str = 0.0,
) -> Condition:
    """Check the keywords of `predict` against the networks that they will act on."""
    if isinstance(knockout, Mapping):
        raise InputError("A knock-out has no level: give gene names, or use knockdown.")
    silenced = _levels(ensemble, knockout, 0.0, 0.0, "knock-out")
    lowered = _levels(ensemble, knockdown, KNOCKDOWN, 1.0, "knock-down")
    raised = _levels(ensemble, overexpress, OVEREXPRESSION, _WIDEST, "over-expression")
    if twice := repeated([*silenced, *lowered, *raised]):
        raise InputError(
            f"{listed(twice)} can be knocked out, knocked down or over-expressed, but only one."
        )
    changes = [*_changes(ensemble, set_to, False), *_changes(ensemble, scale, True)]
    return Condition(
        knockdown=dict(sorted((silenced | lowered).items())),
        overexpress=dict(sorted(raised.items())),
        removed=tuple(sorted({_edge(ensemble, edge) for edge in _several_edges(remove_edge)})),
        changes=tuple(changes),
        stimulus=_schedule(ensemble, stimulus),
        start=_start(ensemble, start),
    )


def several(given: Any) -> list[Any]:
    """None, one thing or many, as a list."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _levels(
    ensemble: Ensemble, given: Any, default: float, most: float, kind: str
) -> dict[str, float]:
    levels, genes = {}, ensemble.genes
    asked = given if isinstance(given, Mapping) else dict.fromkeys(several(given))
    for name, level in asked.items():
        if name == STIMULUS:
            raise InputError("The stimulus is not a gene: change it with --stimulus (stimulus=).")
        if level is not None and not (_is_number(level) and 0 <= level <= most):
            raise InputError(
                f"The level of the {kind} of {name} must be from 0 to {most:g}, not {level!r}."
            )
        for part in [name] if match_names([str(name)], genes) else str(name).split(","):
            levels[match_name(part, genes)] = float(default if level is None else level)
    return levels


def _several_edges(given: Any) -> list[Any]:
    edges = several(given)
    is_pair = len(edges) == 2 and all(isinstance(e, str) and not _ARROW.search(e) for e in edges)
    return [edges] if is_pair else edges


def _edge(ensemble: Ensemble, given: Any) -> Edge:
    ends = _ARROW.split(given) if isinstance(given, str) else several(given)
    if len(ends) != 2:
        raise InputError(f"Write an edge as 'REGULATOR->TARGET', in quotes, not {given!r}.")
    regulator, target = (
        match_name(ends[0], ensemble.networks[0]),
        match_name(ends[1], ensemble.genes),
    )
    regulators = {name for network in ensemble.networks for name in network.pred[target]}
    if regulator not in regulators:
        raise InputError(
            f"No candidate has the edge {regulator}->{target}; "
            f"they have {target} regulated by {listed(sorted(regulators)) or 'nothing'}."
        )
    return regulator, target


def _changes(ensemble: Ensemble, given: Any, relative: bool) -> list[Change]:
    if given is not None and not isinstance(given, Mapping):
        raise InputError("Give changes of parameters as {'PARAMETER:GENE': number}.")
    return [_change(ensemble, str(key), value, relative) for key, value in (given or {}).items()]


def _change(ensemble: Ensemble, key: str, value: Any, relative: bool) -> Change:
    parameter, colon, where = (part.strip() for part in key.partition(":"))
    if not colon:
        raise InputError(f"Name a parameter as 'PARAMETER:GENE' or 'PARAMETER:A->B', not {key!r}.")
    place: str | Edge
    if _ARROW.search(where):
        place = _edge(ensemble, where)
        holders = [n.edges[place] for n in ensemble.networks if n.has_edge(*place)]
    else:
        place = match_name(where, ensemble.genes)
        holders = [network.nodes[place] for network in ensemble.networks]
    known = [name for name in _OF_GENES + _OF_EDGES if any(name in each for each in holders)]
    if parameter not in known:
        raise InputError(
            f"{named(place)} has no parameter {parameter!r}; choose from {listed(known, 20)}."
        )
    low = -_WIDEST if parameter == "theta" else 1 / _WIDEST if relative else 1e-18
    high = _WIDEST if relative else 1e18
    if not (_is_number(value) and low <= value <= high):
        raise InputError(f"{key} takes a number from {low:g} to {high:g}, not {value!r}.")
    return Change(parameter, place, float(value), relative)


def _schedule(ensemble: Ensemble, given: Any) -> Schedule:
    if given is None:
        return STEP_UP
    if ensemble.from_snapshot:
        raise InputError("A snapshot's network has no stimulus: perturb one of its genes instead.")
    doses = given if isinstance(given, Mapping) else {0.0: given}
    if not all(_is_number(t) and _is_number(dose) and dose >= 0 for t, dose in doses.items()):
        raise InputError(
            "The stimulus is a dose, or {time: dose from then on}; no dose is below 0."
        )
    if doses and (first := min(doses)) > 0 and doses[first] == 0:
        raise InputError(
            f"This schedule has no stimulus before time {first:g}. To withdraw it then, give "
            f"--stimulus 0=1,{first:g}=0 (stimulus={{0: 1, {first:g}: 0}})."
        )
    return {float(time): float(doses[time]) for time in sorted(doses)}


def _start(ensemble: Ensemble, given: Any) -> float:
    if given == "before":
        return BEFORE
    if not _is_number(given) or (ensemble.from_snapshot and given < 0):
        since = " from 0 on" * ensemble.from_snapshot
        raise InputError(f"--start must be a time{since} or 'before', not {given!r}.")
    return float(given)
