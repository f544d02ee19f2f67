"""What a perturbation did: its cells' means against those of the cells that were fitted."""

from dataclasses import dataclass

import numpy as np

from wasabi.arrays import Array, Indices, Mask
from wasabi.data.cells import TimeCourse
from wasabi.data.names import match_name, match_names
from wasabi.errors import InputError
from wasabi.estimation.moments import split, winsorised
from wasabi.io.times import is_time_column, to_hours
from wasabi.model.condition import Condition
from wasabi.model.network import rate_at
from wasabi.prediction.ensemble import Ensemble
from wasabi.prediction.follow_up import Cells
from wasabi.prediction.responses import Responses

_STAGES = 40  # over which a snapshot's cells are taken to be spread
_MOST_TIMES = 50
_FEWEST_CELLS = 5
_FEWEST_STEADY = 3  # genes, from which to tell the experiment's depth
_AGREEMENT = 1.3  # fold, between them
_STEADY = 0.1  # of a gene's level: less than this is no response


@dataclass(frozen=True, eq=False)
class Experiment:
    """Responses, as perturbed less unperturbed means on the modelled scale.

    Attributes
    ----------
    times
        Of the readings. Cells of a snapshot with no times are one reading, at the process's end.
    measured : (genes,)
    observed, sampling : (genes, times)
        The response and its sampling variance. Where a gene was not measured, or was forced, the
        candidates' mean response stands in.
    predicted : (networks, genes, times)
    unperturbed : (genes, times)
    level : (genes, 1)
        The highest mean that each gene shows, perturbed or not.
    """

    times: Array
    measured: Mask
    observed: Array
    sampling: Array
    predicted: Array
    unperturbed: Array
    level: Array
    notes: list[str]


def measure_responses(
    ensemble: Ensemble,
    first: Cells,
    cells: Cells,
    perturbation: Condition,
    time: str | None,
    seed: int,
) -> Experiment:
    """Set the responses of perturbed `cells` beside those of every candidate.

    `first` are the unperturbed cells that were fitted, and `time` a snapshot's column of times.
    """
    values, measured = _by_gene(cells, first, ensemble.genes, perturbation)
    times, index = _readings(cells, ensemble, time)
    means, sampling = _means(ensemble.modelled_units.from_linear(values), index)
    predicted, unperturbed, error, top = _expected(ensemble, first, perturbation, times, seed)

    expected = np.average(predicted, axis=0, weights=ensemble.weights)
    size = np.average(np.abs(predicted), axis=0, weights=ensemble.weights)
    steady = measured[:, None] & (size < _STEADY * top) & (unperturbed > 3 * _STEADY * top)
    depth = _relative_depth(means, unperturbed, steady)
    if depth is not None:
        means, sampling = means / depth, sampling / depth**2
    return Experiment(
        times=ensemble.sampling_times[-1:] if times is None else times,
        measured=measured,
        observed=np.where(measured[:, None], means - unperturbed, expected),
        sampling=sampling + error,
        predicted=predicted,
        unperturbed=unperturbed,
        level=np.maximum(top, means.max(axis=1, keepdims=True)),
        notes=_notes(len(values), int(measured.sum()), depth),
    )


def _by_gene(
    cells: Cells, first: Cells, genes: list[str], perturbation: Condition
) -> tuple[Array, Mask]:
    """Values in the networks' order of genes and at the first experiment's depth, if known."""
    matches = match_names(genes, cells.genes)
    # A knocked-out gene's broken mRNA may still be counted, so its own values say nothing.
    forced = perturbation.genes
    measured = np.array([gene in matches and gene not in forced for gene in genes])
    if not measured.any():
        raise InputError("The new cells hold none of the result's genes, other than the perturbed.")
    columns = {name: column for column, name in enumerate(cells.genes)}
    values = np.zeros((len(cells.values), len(genes)))
    values[:, measured] = cells.values[:, [columns[matches[g]] for g in np.array(genes)[measured]]]
    if isinstance(first, TimeCourse) and isinstance(cells, TimeCourse):
        values *= _to_depth(cells, first)
    return values, measured


def _to_depth(cells: TimeCourse, course: TimeCourse) -> Array:
    """Factors (cells, 1) that bring each sample to the mean depth of `course`, if both know it."""
    if cells.depth is None or course.depth is None:
        return np.ones((1, 1))
    means = np.bincount(cells.time_index, cells.depth) / np.bincount(cells.time_index)
    return np.asarray(course.depth.mean() / means[cells.time_index, None])


def _readings(cells: Cells, ensemble: Ensemble, column: str | None) -> tuple[Array | None, Indices]:
    """The distinct times, or None for a snapshot without any, and each cell's position in them."""
    if isinstance(cells, TimeCourse):
        times = cells.times
    else:
        names = list(cells.annotations)
        timed = [match_name(column, names, "column")] if column else filter(is_time_column, names)
        name = next(iter(timed), None)
        times = np.zeros(0) if name is None else to_hours(cells.annotations[name], name)[0]
    if not times.size:
        index = np.zeros(len(cells.values), np.intp)
    else:
        distinct, index = np.unique(times, return_inverse=True)
    if index.max() >= _MOST_TIMES or np.bincount(index).min() < _FEWEST_CELLS:
        raise InputError(
            f"The new cells need at most {_MOST_TIMES} times, with at least {_FEWEST_CELLS} cells "
            "at each: pool near times, or remove them."
        )
    return ensemble.stops(distinct) if times.size else None, index


def _means(values: Array, index: Indices) -> tuple[Array, Array]:
    """Means (genes, readings) and their sampling variances."""
    samples = split(winsorised(values), index)
    means = np.column_stack([sample.mean(axis=0) for sample in samples])
    return means, np.column_stack([sample.var(axis=0) / len(sample) for sample in samples])


def _expected(
    ensemble: Ensemble, first: Cells, perturbation: Condition, times: Array | None, seed: int
) -> tuple[Array, Array, Array, Array]:
    """The candidates' responses; unperturbed means, their variances, and each gene's highest."""
    fitted = ensemble.sampling_times
    wanted = (np.arange(_STAGES) + 0.5) / _STAGES * fitted[-1] if times is None else times
    stops = np.union1d(wanted, fitted)
    responses = Responses(ensemble, [perturbation], stops, units=ensemble.modelled_units, seed=seed)
    depth = rate_at(ensemble.networks[0].graph.get("depth", 1.0), stops)
    at = np.searchsorted(stops, wanted)
    predicted = ((responses.under(perturbation)[0] - responses.baseline) / depth)[..., at]
    model = np.average(responses.baseline, axis=0, weights=ensemble.weights) / depth
    if isinstance(first, TimeCourse):
        # The first experiment is the control; the model only bridges the gaps between its times.
        means, variances = _means(first.values * _to_depth(first, first), first.time_index)
        read = first.sampling_times
        bridge = np.array([np.interp(wanted, read, unit) for unit in np.eye(len(read))])
        control = model[:, at] + (means - model[:, np.searchsorted(stops, read)]) @ bridge
        return predicted, control, variances @ bridge, means.max(axis=1, keepdims=True)
    top = model.max(axis=1, keepdims=True)
    if times is not None:
        return predicted, model[:, at], np.zeros_like(top), top
    levels = ensemble.modelled_units.from_linear(first.values)
    control, variances = _means(levels, np.zeros(len(first.values), np.intp))
    return predicted.mean(axis=2, keepdims=True), control, variances, top


def _relative_depth(means: Array, unperturbed: Array, steady: Mask) -> float | None:
    """How many times higher the genes that should not respond are, if enough of them agree."""
    rows = np.flatnonzero(steady.any(axis=1))
    if len(rows) < _FEWEST_STEADY:
        return None
    ratios = (means * steady)[rows].sum(axis=1) / (unperturbed * steady)[rows].sum(axis=1)
    usual = float(np.median(ratios))
    agreeing = (ratios > usual / _AGREEMENT) & (ratios < usual * _AGREEMENT)
    return usual if agreeing.mean() > 0.5 else None


def _notes(cells: int, genes: int, depth: float | None) -> list[str]:
    notes = [f"Genes read in its {cells:,} cells, the perturbed aside: {genes}."]
    if depth is None:
        notes.append(
            "Too few of them held steady to compare the two experiments' depth, so it was taken "
            "to be the same."
        )
    elif abs(np.log(depth)) > _STEADY:
        notes.append(
            f"Genes that should not respond were {depth:.2f} times as high as in the first "
            "experiment, so all new values were divided by that."
        )
    return notes
