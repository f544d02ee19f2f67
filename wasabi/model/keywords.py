"""A condition, from keywords or their text on a command line, to checked genes and numbers."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import networkx as nx

from wasabi.data.cells import STIMULUS
from wasabi.data.names import listed, match_name, match_names, repeated, several
from wasabi.errors import InputError
from wasabi.model.arms import arms_under, baseline, perturbable
from wasabi.model.condition import BEFORE, STEP_UP, Change, Condition, Edge, Schedule, named

Genes = str | Iterable[str]
Numbers = Genes | Mapping[str, float]
"""{name: number}, or text such as "A=0.3"."""
Edges = str | Edge | Iterable[str | Edge]
Stimulus = Schedule | float | str

KNOCKDOWN = 0.2  # of the gene's transcription that is left
OVEREXPRESSION = 2.0  # times the rate of the fully active gene

_OF_GENES = (
    "d0", "d1", "s0", "s1", "burst_size", "kon_min", "kon_max", "koff_min", "koff_max",
    "beta_on", "beta_off", "alpha", "lambda",
)  # fmt: skip
_OF_EDGES = ("theta", "threshold", "gamma", "kappa", "h")
_ARROW = re.compile(r"->|-\|")
_WIDEST = 1e6  # fold change of a rate; single precision has room for it


def read_condition(
    genes: Sequence[str],
    networks: Sequence[nx.DiGraph] = (),
    *,
    knockout: Genes | None = None,
    knockdown: Numbers | None = None,
    overexpress: Numbers | None = None,
    remove_edge: Edges | None = None,
    scale: Numbers | None = None,
    set_to: Numbers | None = None,
    stimulus: Stimulus | None = None,
    start: float | str = 0.0,
) -> Condition:
    """Check the keywords of `predict` against the genes and networks that they will act on."""
    if isinstance(knockout, Mapping) or any(n is not None for _, n in numbered(knockout, genes)):
        raise InputError("A knock-out has no level: give gene names, or use knockdown.")
    silenced = _levels(genes, knockout, 0.0, 0.0, "knock-out")
    lowered = _levels(genes, knockdown, KNOCKDOWN, 1.0, "knock-down")
    raised = _levels(genes, overexpress, OVEREXPRESSION, _WIDEST, "over-expression")
    if twice := repeated([*silenced, *lowered, *raised]):
        raise InputError(
            f"{listed(twice)} can be knocked out, knocked down or over-expressed, but only one."
        )
    changes = [
        _change(networks, key, value, relative)
        for given, relative in ((set_to, False), (scale, True))
        for key, value in numbered(given, genes)
    ]
    if start != "before" and math.isnan(_number(start)):
        raise InputError(f"--start must be a time or 'before', not {start!r}.")
    return Condition(
        knockdown=dict(sorted((silenced | lowered).items())),
        overexpress=dict(sorted(raised.items())),
        removed=tuple(sorted({_edge(networks, edge) for edge in _several_edges(remove_edge)})),
        changes=tuple(changes),
        stimulus=read_schedule(stimulus),
        start=BEFORE if start == "before" else _number(start),
    )


def condition_for(
    networks: Sequence[nx.DiGraph], condition: str | None = None, **keywords: Any
) -> Condition:
    """The keywords of `predict`, added to the fitted arm that is labelled `condition`."""
    base = baseline(networks[0], condition)
    added = read_condition(perturbable(networks[0]), networks, **keywords)
    if twice := repeated([*arms_under(networks[0], base)[0].condition.genes, *added.genes]):
        raise InputError(f"The arm {base.arm!r} perturbs {listed(twice)} already: choose another.")
    stimulus = base.stimulus if keywords.get("stimulus") is None else added.stimulus
    start = added.start if networks[0].graph.get("timed", True) else BEFORE
    return replace(added, stimulus=stimulus, start=start, arm=base.arm)


def numbered(given: Numbers | None, genes: Sequence[str] = ()) -> list[tuple[str, object]]:
    """Each name with its number, or None. "A,B=0.3" gives both genes that number."""
    pairs: list[tuple[str, object]] = []
    for item in several(given):
        text = str(item)
        waiting: list[str] = []
        for part in [text] if match_names([text], genes) else text.split(","):
            name, _, number = part.rpartition("=")
            if name and not match_names([part], genes):
                pairs += [(each, number) for each in (*waiting, name)]
                waiting = []
            else:
                waiting.append(part)
        pairs += [(each, given[item] if isinstance(given, Mapping) else None) for each in waiting]
    return pairs


def read_schedule(given: Stimulus | None) -> Schedule:
    """From a dose, {time: dose from then on}, or text such as "0=1,24=0"."""
    if given is None:
        return dict(STEP_UP)
    steps = given.items() if isinstance(given, Mapping) else numbered(several(given))
    pairs = [(0, time) if dose is None else (time, dose) for time, dose in steps]
    doses = {_number(time): _number(dose) for time, dose in pairs}
    if not all(math.isfinite(time) and dose >= 0 for time, dose in doses.items()):
        raise InputError(
            "The stimulus is a dose, or {time: dose from then on} as in --stimulus 0=1,24=0; "
            "no dose is below 0."
        )
    if len(doses) < len(pairs):
        raise InputError(f"The stimulus {given!r} has two doses at one time: write a half as 0.5.")
    if doses and (first := min(doses)) > 0 and doses[first] == 0:
        raise InputError(
            f"This schedule has no stimulus before time {first:g}. To withdraw it then, give "
            f"--stimulus 0=1,{first:g}=0 (stimulus={{0: 1, {first:g}: 0}})."
        )
    return dict(sorted(doses.items())) if any(doses.values()) else {}


def _number(given: Any) -> float:
    """NaN, which fails every comparison, for all but a finite number or its text."""
    try:
        return float(given) if math.isfinite(float(given)) else math.nan
    except TypeError, ValueError:
        return math.nan


def _levels(
    genes: Sequence[str], given: Numbers | None, default: float, most: float, kind: str
) -> dict[str, float]:
    levels = {}
    for name, level in numbered(given, genes):
        if name == STIMULUS:
            raise InputError("The stimulus is not a gene: change it with --stimulus (stimulus=).")
        if level is not None and not 0 <= _number(level) <= most:
            raise InputError(
                f"The level of the {kind} of {name} must be from 0 to {most:g}, not {level!r}."
            )
        levels[match_name(name, genes)] = default if level is None else _number(level)
    return levels


def _several_edges(given: Edges | None) -> list[str | Edge]:
    edges = several(given)
    is_pair = len(edges) == 2 and all(isinstance(e, str) and not _ARROW.search(e) for e in edges)
    return [tuple(edges)] if is_pair else edges


def _edge(networks: Sequence[nx.DiGraph], given: str | Edge) -> Edge:
    ends = _ARROW.split(given) if isinstance(given, str) else several(given)
    if len(ends) != 2:
        raise InputError(f"Write an edge as 'REGULATOR->TARGET', in quotes, not {given!r}.")
    regulator, target = (match_name(end, networks[0]) for end in ends)
    regulators = {name for network in networks for name in network.pred[target]}
    if regulator not in regulators:
        raise InputError(
            f"No candidate has the edge {regulator}->{target}; "
            f"they have {target} regulated by {listed(sorted(regulators)) or 'nothing'}."
        )
    return regulator, target


def _change(networks: Sequence[nx.DiGraph], key: str, value: object, relative: bool) -> Change:
    parameter, colon, where = (part.strip() for part in key.partition(":"))
    if not colon:
        raise InputError(f"Name a parameter as 'PARAMETER:GENE' or 'PARAMETER:A->B', not {key!r}.")
    place: str | Edge
    if _ARROW.search(where):
        place = _edge(networks, where)
        holders = [n.edges[place] for n in networks if n.has_edge(*place)]
    else:
        place = match_name(where, set(networks[0]) - {STIMULUS})
        holders = [network.nodes[place] for network in networks]
    known = [name for name in _OF_GENES + _OF_EDGES if any(name in each for each in holders)]
    if parameter not in known:
        raise InputError(
            f"{named(place)} has no parameter {parameter!r}; choose from {listed(known, 20)}."
        )
    low = -_WIDEST if parameter == "theta" else 1 / _WIDEST if relative else 1e-18
    high = _WIDEST if relative else 1e18
    if not low <= _number(value) <= high:
        raise InputError(f"{key} takes a number from {low:g} to {high:g}, not {value!r}.")
    return Change(parameter, place, _number(value), relative)
