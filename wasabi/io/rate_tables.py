"""Tables of rates, of mRNA decay and of bulk protein, with genes spelled as in the data."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from wasabi.data.names import listed, repeated
from wasabi.errors import InputError
from wasabi.io.gene_lists import rows_about
from wasabi.io.headings import GENE_HEADINGS, annotation_positions, heading
from wasabi.io.numerals import is_number
from wasabi.io.options import Options
from wasabi.io.sheets import Sheet, read_sheet, with_notes
from wasabi.io.times import is_time_column, is_time_label, split_unit, to_hours

_RATES = {
    "d0": ("d0", "mrnadecayrate", "mrnadegradationrate"),
    "d1": ("d1", "proteindecayrate", "proteindegradationrate"),
    "s1": ("s1", "translationrate"),
}
_HALF_LIVES = {
    "d0": ("mrnahalflife", "rnahalflife", "halflifemrna", "halflife"),
    "d1": ("proteinhalflife", "halflifeprotein"),
    "s1": (),
}
_CHASE = ("chase", "chasetime", "timesinceinhibition", "inhibitiontime")
_VALUE = ("value", "level", "abundance", "intensity", "expression", "amount", "mrna", "protein")


def read_rates(source: Any, genes: Sequence[str]) -> pd.DataFrame:
    """Known rates per hour, indexed by gene: any of the columns d0, d1 and s1, NaN if unknown."""
    sheet = read_sheet(source)
    if isinstance(source, Mapping) and set(sheet.columns[0]) & set(_RATES):
        sheet = read_sheet(pd.DataFrame(source).T)
    key = _gene_column(sheet)
    rates = {name: rate for name in _RATES if (rate := _rate(sheet, name)) is not None}
    if not rates:
        raise InputError(
            f"{sheet.name} has none of the columns d0, d1, s1, mrna_half_life and "
            f"protein_half_life, only {listed(filter(None, sheet.header))}: rename them."
        )
    frame = pd.DataFrame({"gene": sheet.columns[key], **rates})
    frame, notes = rows_about(frame, ["gene"], genes, sheet.name)
    if twice := repeated(frame.drop_duplicates()["gene"]):
        raise InputError(f"{sheet.name} has different rows for {listed(twice)}: keep one of each.")
    frame = frame.drop_duplicates().set_index("gene").sort_index()
    for name, rate in frame.items():
        if len(faulty := rate.index[(rate <= 0) | np.isinf(rate)]):
            raise InputError(
                f"{sheet.name} gives no positive {name} for {listed(faulty)}: "
                "correct the rate or half-life, or leave it empty."
            )
    known = {*GENE_HEADINGS, *sum(_RATES.values(), ()), *sum(_HALF_LIVES.values(), ()), ""}
    if unused := [name for name in sheet.header if heading(split_unit(name)[0]) not in known]:
        notes.append(f"{sheet.name}: the columns {listed(unused)} were not used.")
    return with_notes(frame, notes)


def _rate(sheet: Sheet, name: str) -> np.ndarray | None:
    """A rate as given or, where it is not, from the half-life."""
    rate = None
    if (at := sheet.find(_RATES[name])) is not None:
        rate = sheet.numbers(at) / float(split_unit(sheet.header[at])[1] or 1)
    if (at := sheet.find(_HALF_LIVES[name])) is not None:
        with np.errstate(divide="ignore"):
            implied = math.log(2) / (
                sheet.numbers(at) * float(split_unit(sheet.header[at])[1] or 1)
            )
        rate = implied if rate is None else np.where(np.isnan(rate), implied, rate)
    return rate


def read_decay(source: Any, genes: Sequence[str]) -> pd.DataFrame:
    """mRNA levels after transcription was blocked: gene, time (of the course), chase, value."""
    frame = _measurements(read_sheet(source), genes, chased=True)
    if (frame["chase"] < 0).any():
        raise InputError("A chase time is negative: count it from when transcription was blocked.")
    return frame


def read_proteins(source: Any, genes: Sequence[str]) -> pd.DataFrame:
    """Bulk protein levels over the time course: gene, time, value."""
    return _measurements(read_sheet(source), genes, chased=False)


def _measurements(sheet: Sheet, genes: Sequence[str], chased: bool) -> pd.DataFrame:
    frame, notes = _long_form(sheet, chased)
    if chased and "chase" not in frame:
        frame = frame.rename(columns={"time": "chase"})
        notes.append(
            f"{sheet.name}: its times were taken as times since transcription was blocked."
        )
    frame = frame if "time" in frame else frame.assign(time=0.0)
    frame, gene_notes = rows_about(frame, ["gene"], genes, sheet.name)
    if len(negative := frame.loc[frame["value"] < 0, "gene"].unique()):
        raise InputError(
            f"{sheet.name} has negative levels for {listed(negative)}: "
            "give them on a linear scale, not as logarithms."
        )
    if (missing := frame["value"].isna()).all():
        raise InputError(f"{sheet.name} has no values for these genes: export it again.")
    if missing.any():
        notes.append(f"{sheet.name}: empty values were left out ({missing.sum()}).")
    columns = ["gene", "time", "chase", "value"] if chased else ["gene", "time", "value"]
    frame = frame.loc[~missing, columns].sort_values(columns, ignore_index=True)
    return with_notes(frame, notes + gene_notes)


def _long_form(sheet: Sheet, chased: bool) -> tuple[pd.DataFrame, list[str]]:
    """A row per measurement, from that form or from one with a column per gene or per time."""
    time = next((at for at, name in enumerate(sheet.header) if is_time_column(name)), None)
    positions = {"time": time, "chase": sheet.find(_CHASE) if chased else None}
    clocks, notes = {}, []
    for clock, at in positions.items():
        if at is not None:
            clocks[clock], told = to_hours(sheet.columns[at], sheet.header[at])
            notes += [f"{sheet.name}: {note}" for note in told]
    across = [at for at, name in enumerate(sheet.header) if is_time_label(name)]
    value = sheet.find(_VALUE)
    clock = "chase" if chased else "time"
    if clocks and value is not None and value not in sheet.words():
        parts = [{"gene": sheet.columns[_gene_column(sheet)], "value": sheet.numbers(value)}]
    elif len(across) > 1 and clock not in clocks:
        names = sheet.columns[_gene_column(sheet)]
        times, _ = to_hours([sheet.header[at] for at in across], "the header")
        parts = [
            {"gene": names, clock: when, "value": sheet.numbers(at)}
            for at, when in zip(across, times, strict=True)
        ]
    elif clocks and sheet.find(GENE_HEADINGS) is None:
        aside = {
            *positions.values(),
            *sheet.words(),
            *annotation_positions(sheet.header, Options()),
        }
        parts = [
            {"gene": name, "value": sheet.numbers(at)}
            for at, name in enumerate(sheet.header)
            if at not in aside
        ]
    else:
        parts = []
    if not parts:
        raise InputError(
            f"{sheet.name} has the columns {listed(filter(None, sheet.header))}: it needs gene, "
            f"time, {'chase, ' * chased}and value, or a column for each gene or each time."
        )
    return pd.concat([pd.DataFrame(clocks | part) for part in parts], ignore_index=True), notes


def _gene_column(sheet: Sheet) -> int:
    if not len(sheet):
        raise InputError(f"{sheet.name} has no rows below its header: export it again.")
    key = sheet.find(GENE_HEADINGS)
    if key is None:
        worded = [at for at, fields in enumerate(sheet.columns) if not any(map(is_number, fields))]
        key = next((at for at in worded if any(sheet.columns[at])), None)
    if key is None:
        raise InputError(f"{sheet.name} has no column of gene names: add one called gene.")
    return key
