"""The small tables that go with the cells: rates, kinetics, edges, genes and pseudotime.

Each reader takes a path or an object in memory, spells genes as the data do, and puts what the
user should know in `frame.attrs["notes"]`.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wasabi.data import LIKELY
from wasabi.data.cells import STIMULUS
from wasabi.data.names import listed, match_name, match_names, repeated
from wasabi.errors import InputError
from wasabi.io import files
from wasabi.io.layout import CELL_HEADINGS, GENE_HEADINGS, annotation_positions, heading
from wasabi.io.links import links_in
from wasabi.io.numerals import is_number
from wasabi.io.options import Options
from wasabi.io.sheets import Sheet, read_sheet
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
    frame, notes = _for_genes(frame, ["gene"], genes, sheet.name)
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
    return _with_notes(frame, notes)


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
    frame, gene_notes = _for_genes(frame, ["gene"], genes, sheet.name)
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
    return _with_notes(frame, notes + gene_notes)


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


def read_edges(
    source: Any, genes: Sequence[str] | None = None, *, strict: bool = False
) -> pd.DataFrame:
    """Edges as regulator, target and sign (+1, -1, or 0 if unknown), each pair once.

    Edges of other genes than `genes` and the stimulus are left out, or refused if `strict`.
    In a table with a `score` or `bound`, only rows above 0.5 are edges; if that column is all 0
    and 1, `attrs["tested"]` lists the pairs of every row.
    """
    name, frame = links_in(source)
    ends, tested = ["regulator", "target"], {}
    notes: list[str] = []
    if names := sorted({*frame["regulator"], *frame["target"]}):
        known = [gene for gene in (names if genes is None else genes) if gene.lower() != STIMULUS]
        if strict:
            read_gene_list(names, [*known, STIMULUS])
        frame, notes = _for_genes(frame, ends, [*known, STIMULUS], name)
    if "score" in frame:
        if frame["score"].isin([0, 1]).all():
            tested = {"tested": sorted(set(zip(frame["regulator"], frame["target"], strict=True)))}
        is_edge = frame["score"] > LIKELY
        notes.append(f"{name}: {is_edge.sum()} of {len(frame)} rows are edges, being above 0.5.")
        frame = frame[is_edge]
    if (frame["target"] == STIMULUS).any():
        raise InputError(f"{name} has an edge into the stimulus: put regulators before targets.")
    signs = frame.groupby(ends)["sign"].agg(["min", "max"])
    if len(torn := signs.index[signs["min"] * signs["max"] < 0]):
        notes.append(f"{name} gives both signs, so neither, to {listed(map(' -> '.join, torn))}.")
    edges = np.sign(signs["min"] + signs["max"]).astype(int).rename("sign").reset_index()
    edges.attrs.update(tested)
    return _with_notes(edges, notes)


def gene_names(source: Any) -> list[str]:
    """The names in a gene list, as written: a file, `"A,B"`, or names in memory."""
    if isinstance(source, str) and not Path(source[:250]).expanduser().exists():
        looks_like_file = "/" in source or files.suffix(Path(source)) in files.READABLE
        source = source if looks_like_file else source.split(",")
    if files.is_path(source) or isinstance(source, pd.DataFrame):
        source = _names_in(read_sheet(source), headless=files.is_path(source))
    if not isinstance(source, Iterable):
        raise InputError(f"A gene list is a file or a list of names, not {source!r}.")
    names = [name for name in dict.fromkeys(str(name).strip() for name in source) if name]
    if not names:
        raise InputError("The gene list is empty: name at least one gene.")
    return names


def _names_in(sheet: Sheet, headless: bool) -> list[str]:
    key = sheet.find((*GENE_HEADINGS, "name", "names", "regulator", "regulators", "tf", "tfs"))
    if key is not None:
        return sheet.columns[key]
    if not len(sheet):
        return sheet.header
    key = next(iter(sheet.words()), 0)
    # pandas and R head a nameless column with 0 and x.
    first = [sheet.header[key]] if headless and sheet.header[key] not in ("0", "x") else []
    return [name for name in first + sheet.columns[key] if not name.startswith("#")]


def read_gene_list(source: Any, genes: Sequence[str], *, strict: bool = True) -> list[str]:
    """The listed genes, sorted. Other names are refused or, unless `strict`, passed over."""
    names = gene_names(source)
    matches = match_names(names, genes)
    unknown = [name for name in names if name not in matches]
    if unknown and (strict or not matches):
        try:
            match_name(unknown[0], genes)
        except InputError as error:
            others = f" Also unmatched: {listed(unknown[1:], most=20)}." if unknown[1:] else ""
            raise InputError(f"{error}{others} Correct the list.") from None
    return sorted(set(matches.values()))


def read_pseudotime(source: Any, cells: Sequence[str]) -> pd.DataFrame:
    """A row per cell and a column per branch, NaN where a cell is not on that branch.

    An array, which has no names, must be in the order of `cells`.
    """
    if isinstance(source, np.ndarray | list | tuple):
        if len(source) != len(cells):
            raise InputError(f"There are {len(source):,} pseudotimes for {len(cells):,} cells.")
        source = pd.DataFrame(source, index=list(cells)).add_prefix("pseudotime")
    sheet = read_sheet(source)
    key, rows = sheet.rows_of(cells)
    others = [at for at, name in enumerate(sheet.header) if at != key and name]
    named = [at for at in others if "time" in heading(sheet.header[at])]
    named = [at for at in named if "pseudo" in heading(sheet.header[at])] or named
    aside = {*sheet.words(), sheet.find(CELL_HEADINGS), sheet.find(["unnamed0"])}
    branches = named or [at for at in others if at not in aside]
    frame = pd.DataFrame(
        {sheet.header[at]: sheet.numbers(at)[rows] for at in branches}, index=list(cells)
    )
    frame = frame.dropna(axis=1, how="all").sort_index(axis=1)
    if frame.empty:
        raise InputError(f"{sheet.name} has no column of numbers: add one called pseudotime.")
    lost = frame.index[frame.isna().all(axis=1)]
    notes = [f"{sheet.name} gives no pseudotime to the cells {listed(lost)}."] if len(lost) else []
    return _with_notes(frame, notes)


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


def _for_genes(
    frame: pd.DataFrame, columns: list[str], genes: Sequence[str], name: str
) -> tuple[pd.DataFrame, list[str]]:
    """The rows that are about these genes, spelled as they are, and notes on the rest."""
    written = sorted({gene for column in columns for gene in frame[column]})
    matches = match_names(written, genes)
    # Where a table has both Gata1 and GATA1, only the exact spelling is the data's gene.
    exact = set(written) & set(genes) if len(columns) == 1 else set()
    matches = {old: new for old, new in matches.items() if old == new or new not in exact}
    kept = frame[frame[columns].isin(list(matches)).all(axis=1)]
    if kept.empty:
        raise InputError(
            f"No row of {name} ({listed(written, 3)}) is about the data's genes "
            f"({listed(genes, 3)}): use the same names in both."
        )
    notes = []
    if respelled := [f"{old} as {new}" for old, new in matches.items() if old != new]:
        notes.append(f"{name}: matched {listed(respelled)}.")
    if unknown := [gene for gene in written if gene not in matches]:
        notes.append(
            f"{name}: left out {listed(unknown, 20)}, matching no single gene of the data."
        )
    return kept.assign(**{column: kept[column].map(matches) for column in columns}), notes


def _with_notes(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    frame.attrs["notes"] = notes
    return frame
