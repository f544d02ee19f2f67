"""Promoter and protein wave times, and the classes of genes that follow from them."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd

from wasabi.arrays import Array
from wasabi.data.cells import TimeCourse
from wasabi.estimation.moments import Means, time_means
from wasabi.estimation.protein import fine_times, mean_protein
from wasabi.model.network import Profile, Rate, rate_at
from wasabi.waves.shapes import SMALLEST_WAVE, broken_lines, crossing, legs
from wasabi.waves.windows import Windows

Rates = Sequence[Rate] | Array
_ONSET = 0.05  # share of a wave by which it has visibly begun
_COLUMNS = {
    "gene": str, "wave": int, "direction": str,
    "start": float, "end": float, "promoter_time": float, "protein_time": float,
    "protein_direction": str,
}  # fmt: skip


class Waves(NamedTuple):
    """The waves of a time course.

    Attributes
    ----------
    table
        A row per wave, in order of `promoter_time`: `gene`, `wave` (1 for the gene's first),
        `direction` ("+" or "-"), the sampling times `start` and `end` that bound it,
        `promoter_time`, `protein_time` and `protein_direction`. A time is NaN where only the other
        level has the wave.
    classes
        By gene: "early", "regulatory", "readout", or "flat" without a promoter wave.
    """

    table: pd.DataFrame
    classes: pd.Series
    windows: Windows


class _Wave(NamedTuple):
    direction: int
    start: float
    end: float
    time: float


def find_waves(
    data: TimeCourse,
    d0: Rates,
    d1: Rates,
    *,
    s1: Rates | None = None,
    proteins: Mapping[str, Profile] | None = None,
    depth: Array | None = None,
) -> Waves:
    """Find every gene's waves, given its rates in the order of `data.genes`.

    Measured `proteins` replace those computed from the mRNA. `depth` (cells,) divides each cell.
    """
    if len(data.sampling_times) < 2:
        table = pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
        windows = Windows.scaled(1.0, np.arange(2.0))
        return Waves(table, _classes(data.genes, table, windows), windows)
    times, fine = data.sampling_times, fine_times(data.sampling_times)
    mrna, decay = time_means(data, depth), _at(d0, times)
    promoter = Means(mrna.mean * decay, mrna.error * decay)
    changing, lines = promoter.changing(), broken_lines(times, promoter)
    protein_decay = _at(d1, fine)
    made = np.ones_like(protein_decay) if s1 is None else _at(s1, fine)
    found: list[list[_Wave]] = [[] for _ in data.genes]
    # Smoothed, so that noise in the mRNA makes no wave in the protein.
    smooth = mrna.mean.copy()
    for row in np.flatnonzero(changing):
        trace = Means(promoter.mean[row], promoter.error[row])
        found[row], fitted = _promoter_waves(times, trace, lines[row], decay[row])
        smooth[row] = fitted / decay[row]
    between = np.array([np.interp(fine, times, trace) for trace in smooth])
    computed = mean_protein(fine, between, protein_decay, made)
    rows = []
    for gene, own, protein in zip(data.genes, found, computed, strict=True):
        if proteins and gene in proteins:
            rows += _rows(gene, own, _measured_waves(fine, rate_at(proteins[gene], fine)))
        elif own:
            rows += _rows(gene, own, _following(own, _protein_waves(fine, protein)))
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
    # Rounded, so that ties fall the same way in any unit of time.
    rank = (table["promoter_time"] / np.ptp(times)).round(9)
    table = table.iloc[np.lexsort([table["wave"], table["gene"].to_numpy(str), rank])]
    table = table.assign(promoter_time=table["promoter_time"].clip(lower=0)).reset_index(drop=True)
    lifetimes = (1 / decay.mean(axis=1) + 1 / protein_decay.mean(axis=1))[changing]
    windows = Windows.scaled(float(np.median(lifetimes) if changing.any() else fine[-1]), times)
    return Waves(table, _classes(data.genes, table, windows), windows)


def _at(rates: Rates, times: Array) -> Array:
    return np.array([rate_at(rate, times) for rate in rates])


def _promoter_waves(
    times: Array, trace: Means, line: Array, d0: Array
) -> tuple[list[_Wave], Array]:
    """The waves, and the trace made monotone within each."""
    from scipy.optimize import isotonic_regression

    weights = (trace.error.min() / trace.error) ** 2
    waves, previous, fitted = [], -np.inf, np.empty_like(line)
    for first, last, direction in legs(line, trace.error):
        span = slice(first, last + 1)
        rising = isotonic_regression(direction * trace.mean[span], weights=weights[span]).x
        fitted[span] = direction * rising
        onset, half = (crossing(times[span], rising, share) for share in (_ONSET, 0.5))
        # The mRNA trails its promoter by one lifetime, but starts to move as soon as it does.
        previous = max(previous, onset, half - 1 / float(np.interp(half, times, d0)))
        waves.append(_Wave(direction, times[first], times[last], previous))
    return waves, fitted


def _following(promoter: list[_Wave], protein: list[_Wave]) -> list[_Wave | None]:
    """The protein waves in step with the promoter's, whose first may be too brief to leave one."""
    skipped = len(promoter) > 1 and protein[0].direction != promoter[0].direction
    return [*[None] * skipped, *protein][: len(promoter)]


def _protein_waves(times: Array, trace: Array) -> list[_Wave]:
    return [
        _Wave(sign, times[a], times[b], crossing(times[a : b + 1], sign * trace[a : b + 1]))
        for a, b, sign in legs(trace, np.zeros_like(trace))
    ]


def _measured_waves(times: Array, trace: Array) -> list[_Wave]:
    """Bulk levels come without an error: they are flat if they vary by less than a fifth."""
    return _protein_waves(times, trace) if np.ptp(trace) > SMALLEST_WAVE * trace.max() else []


def _rows(
    gene: str, promoter: list[_Wave], protein: Sequence[_Wave | None]
) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    for number, pair in enumerate(zip_longest(promoter, protein), 1):
        wave = pair[0] or pair[1]
        assert wave is not None
        times = (np.nan if level is None else level.time for level in pair)
        sign, protein_sign = ("+" if w.direction > 0 else "-" for w in (wave, pair[1] or wave))
        rows.append((gene, number, sign, wave.start, wave.end, *times, protein_sign))
    return rows


def _classes(genes: Sequence[str], table: pd.DataFrame, windows: Windows) -> pd.Series:
    first = table[table["wave"] == 1].set_index("gene").reindex(list(genes))
    promoter, protein = first["promoter_time"].to_numpy(), first["protein_time"].to_numpy()
    too_late = ~(protein <= table["promoter_time"].max() + windows.lag[1])
    classes = np.select(
        [np.isnan(promoter), promoter < windows.early, too_late],
        ["flat", "early", "readout"],
        "regulatory",
    )
    return pd.Series(classes, index=first.index, name="class")
