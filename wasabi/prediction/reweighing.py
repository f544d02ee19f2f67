"""`reweigh`: a result, updated with the cells of a perturbation."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
import pandas as pd

from wasabi.arrays import Array
from wasabi.data.cells import TimeCourse
from wasabi.errors import InputError, names_keywords
from wasabi.inference.result import TimeCourseResult
from wasabi.io.reading import read
from wasabi.loading import AnyResult
from wasabi.model.condition import Condition
from wasabi.model.keywords import read_condition
from wasabi.prediction.ensemble import Ensemble
from wasabi.prediction.experiment import measure_responses
from wasabi.prediction.follow_up import Cells, read_new_cells
from wasabi.prediction.refitting import obstacle, refit
from wasabi.prediction.rescoring import candidate_fits, edge_factors
from wasabi.results.files import StrPath
from wasabi.results.provenance import checked_seed

if TYPE_CHECKING:
    from wasabi.snapshot.result import SnapshotResult

_PAIR = ["regulator", "target"]
_STRONGEST = np.log(1000)  # evidence about one edge, from one experiment
_LEAST_LIKELY, _MOST_LIKELY = 0.005, 0.95  # an edge is taken to be, when the evidence is contrary


@names_keywords(read, read_condition)
def reweigh(
    result: AnyResult | StrPath,
    cells: object,
    *,
    design: object = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool | None = None,
    **keywords: Any,
) -> AnyResult:
    """A new result that also counts the cells of a later experiment.

    A joint result is fitted again, if the new cells have all its genes. Otherwise only the weights
    and edge scores are updated.

    Parameters
    ----------
    result
        Of `infer`, `infer_snapshot` or `reweigh`, or its folder. It is not changed.
    cells
        Anything that `wasabi.read` takes. Some of the genes, and a single time, are enough. For a
        snapshot's result, cells without times are taken to be spread evenly over the process.
    design, jobs, progress
        As for `infer`.
    keywords
        What was done to the cells, as for `predict` (``knockout="G1"``), unless they have a column
        of arms; and how to read them, as for `wasabi.read`. Their scale is by default that of the
        result's data.
    """
    ensemble = Ensemble.of(result)
    if ensemble.result is None:
        raise InputError("Only a result, or its folder, has edge scores to update.")
    result, seed = ensemble.result, checked_seed(seed)
    new = read_new_cells(ensemble, result.data, cells, design, **keywords)
    if not (perturbed := new.perturbed(ensemble.condition())):
        raise InputError("Say what was done to the new cells, as in --knockout GENE (knockout=).")
    provenance = _provenance(result.provenance, new.cells.digest(), list(perturbed.values()))
    notes = []
    if isinstance(result, TimeCourseResult) and result.method == "joint":
        if (reason := obstacle(result, new)) is None:
            number = len(provenance["settings"]["experiments"])
            fitted = refit(result, new, number, seed=seed, jobs=jobs, progress=progress)
            merged = {
                part: provenance[part] | fitted.provenance[part] for part in ("inputs", "settings")
            }
            return replace(fitted, provenance=fitted.provenance | merged)
        notes.append(f"The networks were not fitted again, because {reason}.")
    result = replace(result, provenance=provenance, notes=[*result.notes, *notes])
    before = result.edges.set_index(_PAIR)["score"]
    for label, perturbation in perturbed.items():
        own = new.cells.subset(new.labels == label)
        result = _updated(result, own, perturbation, keywords.get("time"), seed)
    previous = before.reindex(_pairs(result.edges)).to_numpy()
    return replace(result, edges=result.edges.assign(previous_score=previous))


def _updated(
    result: AnyResult, cells: Cells, perturbation: Condition, time: str | None, seed: int
) -> AnyResult:
    """With new weights and edge scores, after the `cells` of one perturbation."""
    ensemble, first = Ensemble.of(result), result.data
    control = ensemble.condition()
    for gene in set(perturbation.genes).difference(ensemble.genes):
        raise InputError(
            f"{gene!r} is not among the result's genes: leave its cells out with --where."
        )
    if isinstance(first, TimeCourse) and first.arms is not None and control.arm is not None:
        first = first.subset(first.arms == control.arm)
    experiment = measure_responses(ensemble, first, cells, perturbation, time, seed)
    weights = _weights(ensemble.weights, candidate_fits(experiment))
    order = np.argsort(-weights, kind="stable")
    factors = edge_factors(ensemble, result.edges, experiment, perturbation)
    edges = _rescored(result.edges, factors, result.provenance["settings"])
    candidates = [_reweighed(result.candidates[k], weights[k], edges) for k in order]
    notes = [
        *result.notes,
        f"Weights and edge scores, but no rates, were updated with cells after {perturbation}.",
        *experiment.notes,
    ]
    updated = replace(result, edges=edges, candidates=candidates, notes=notes)
    _describe_best(edges, updated.best)
    if not isinstance(updated, TimeCourseResult):
        return _with_posterior_of_best(updated, result.best)
    distances = [updated.best.nodes[gene]["fit_distance"] for gene in updated.genes.index]
    ranking = updated.ranking.assign(weight=weights).iloc[order].reset_index(drop=True)
    return replace(updated, genes=updated.genes.assign(fit_distance=distances), ranking=ranking)


def _provenance(before: dict[str, Any], digest: str, arms: list[Condition]) -> dict[str, Any]:
    provenance = copy.deepcopy(before)
    inputs = provenance.setdefault("inputs", {})
    if digest in inputs.values():
        raise InputError("This result has counted these very cells already: give new ones.")
    done = provenance.setdefault("settings", {}).setdefault("experiments", [])
    done.append("; ".join(map(str, arms)))
    provenance["settings"].setdefault("reweighed", []).extend(arm.to_json() for arm in arms)
    inputs[f"experiment {len(done)}"] = digest
    return provenance


def _weights(before: Array, fits: Array) -> Array:
    """Tempered, because the genes below one wrong edge all repeat the same evidence."""
    telling = int(np.count_nonzero(np.ptp(fits, axis=0) > 1))
    with np.errstate(divide="ignore"):
        logs = np.log(before) + fits.sum(axis=1) / np.sqrt(max(telling, 1))
    return np.asarray(np.exp(logs - np.logaddexp.reduce(logs)))


def _rescored(edges: pd.DataFrame, factors: Array, settings: dict[str, Any]) -> pd.DataFrame:
    """Bayes' rule, except that no score is too sure to be overturned, unless the user fixed it."""
    before, odds = edges["score"].to_numpy(float), np.exp(factors.clip(-_STRONGEST, _STRONGEST))
    low, high = np.maximum(before, _LEAST_LIKELY), np.minimum(before, _MOST_LIKELY)
    raised = 1 - (1 - before) / (1 + low * np.maximum(odds - 1, 0))
    lowered = before * odds / (1 + high * (odds - 1))
    stated = [] if settings.get("directed") else settings.get("required", [])
    fixed = _pairs(edges).isin([(a, b) for a, b, _ in stated + settings.get("forbidden", [])])
    score = np.where(fixed | (odds == 1), before, np.where(odds > 1, raised, lowered))
    table = edges.assign(score=score)
    keys = ["score", "regulator", "target"]
    return table.sort_values(keys, ascending=[False, True, True], ignore_index=True)


def _pairs(edges: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(edges[_PAIR])


def _reweighed(network: nx.DiGraph, weight: float, edges: pd.DataFrame) -> nx.DiGraph:
    network = network.copy()
    network.graph["weight"] = float(weight)
    if scored := nx.get_edge_attributes(network, "score"):
        scores = edges.set_index(["regulator", "target"])["score"].reindex(list(scored)).dropna()
        nx.set_edge_attributes(network, scores.to_dict(), "score")
    return network


def _describe_best(edges: pd.DataFrame, best: nx.DiGraph) -> None:
    """Renew the columns that are about the best candidate."""
    pairs = _pairs(edges)
    if "in_best" in edges:
        edges["in_best"] = pairs.isin(list(best.edges))
    if "theta" in edges:
        edges["theta"] = pairs.map(nx.get_edge_attributes(best, "theta").get).astype(float)


def _with_posterior_of_best(result: SnapshotResult, former: nx.DiGraph) -> SnapshotResult:
    """A gene whose logic has changed keeps its estimates but has no posterior."""
    best = result.best
    changed = [g for g in best if best.nodes[g]["logic"] != former.nodes[g]["logic"]]
    if not changed:
        return result
    rows = [(g, "", name, best.nodes[g][name]) for g in changed for name in ("alpha", "lambda")]
    rows += [
        (gene, regulator, name, edge[name])
        for regulator, gene, edge in best.in_edges(changed, data=True)
        for name in ("kappa", "h")
    ]
    estimates = pd.DataFrame(rows, columns=["target", "regulator", "parameter", "estimate"])
    parameters = pd.concat([result.parameters.query("target not in @changed"), estimates])
    kept = ~result.diagnostics["target"].isin(changed).to_numpy()
    note = (
        f"The best logic of {', '.join(changed)} has changed, and has no posterior. The tables of "
        "models and curves are still those of the first snapshot."
    )
    return replace(
        result,
        parameters=parameters.sort_values("target", kind="stable", ignore_index=True),
        diagnostics=result.diagnostics[kept].reset_index(drop=True),
        draws=result.draws[:, kept],
        notes=[*result.notes, note],
    )
