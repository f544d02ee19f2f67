"""Lists of genes, and the rows of a table that are about the data's genes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from wasabi.data.names import listed, match_name, match_names
from wasabi.errors import InputError
from wasabi.io import paths
from wasabi.io.headings import GENE_HEADINGS
from wasabi.io.sheets import Sheet, read_sheet


def gene_names(source: Any) -> list[str]:
    """The names in a gene list, as written: a file, `"A,B"`, or names in memory."""
    if isinstance(source, str) and not Path(source[:250]).expanduser().exists():
        looks_like_file = "/" in source or paths.suffix(Path(source)) in paths.READABLE
        source = source if looks_like_file else source.split(",")
    if paths.is_path(source) or isinstance(source, pd.DataFrame):
        source = _names_in(read_sheet(source), headless=paths.is_path(source))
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


def rows_about(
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
