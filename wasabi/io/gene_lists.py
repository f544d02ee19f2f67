"""Lists of genes, and the rows of a table that are about the data's genes."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from wasabi.data.cells import STIMULUS
from wasabi.data.names import ENSEMBL, listed, match_name, match_names, repeated
from wasabi.errors import InputError
from wasabi.io import paths
from wasabi.io.headings import GENE_HEADINGS, heading
from wasabi.io.numerals import is_number
from wasabi.io.sheets import Sheet, read_sheet

_HEADINGS = (*GENE_HEADINGS, "name", "names", "regulator", "regulators", "tf", "tfs")
# A list with more absent names than these is taken to be a catalogue, in which a name that is
# one letter from a gene, or even one hyphen, is another gene.
_FEW_ABSENT, _MANY_ABSENT = 20, 100


def gene_names(source: Any) -> list[str]:
    """The names in a gene list, as written: a file, `"A,B"`, or names in memory."""
    if isinstance(source, str) and not Path(source[:250]).expanduser().exists():
        looks_like_file = "/" in source or paths.suffix(Path(source)) in paths.READABLE
        source = source if looks_like_file else source.split(",")
    if paths.is_path(source):
        source = _names_in_file(paths.existing_file(source))
    elif isinstance(source, pd.DataFrame):
        source = _names_in(read_sheet(source), headless=False)
    if not isinstance(source, Iterable):
        raise InputError(f"A gene list is a file or a list of names, not {source!r}.")
    names = [name for name in dict.fromkeys(str(name).strip() for name in source) if name]
    if not names:
        raise InputError("The gene list is empty: name at least one gene.")
    return names


def _names_in_file(path: Path) -> list[str]:
    """A table's column of genes; or, of text that is nothing but names, all of them."""
    if paths.suffix(path) not in (*paths.WORKBOOKS, ".h5ad", ".zarr"):
        lines = [line.partition("#")[0] for line in paths.text_lines(path)]
        rows = [row for line in lines if (row := re.findall(r"[^\s,;\"]+", line))]
        names = [name for row in rows for name in row]
        headed = {heading(name) for row in rows[:3] for name in row}.intersection(_HEADINGS)
        # A second column of identifiers or of descriptions makes it a table.
        described = any(re.search(r"[,;\t].*\w \w", line) for line in lines)
        identified = 0 < sum(bool(ENSEMBL.fullmatch(name)) for name in names) < len(names)
        later = [name for row in rows for name in row[1:]]
        described |= any(name.islower() for name in later) and not names[0].islower()
        is_table = (
            headed or repeated(later) or described or identified or any(map(is_number, names))
        )
        if not is_table and any(len(row) > 1 for row in rows):
            return names
    return _names_in(read_sheet(path), headless=True)


def _names_in(sheet: Sheet, headless: bool) -> list[str]:
    key = sheet.find(_HEADINGS)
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


def read_regulators(source: Any, genes: Sequence[str]) -> tuple[list[str], list[str]]:
    """The listed genes, and a note on the other names, which must not look misspelled."""
    names = gene_names(source)
    refuse_misspelled(names, genes, "The list of regulators")
    found = read_gene_list(names, genes, strict=False)
    matches = match_names(names, genes)
    absent = [name for name in names if name not in matches and name.lower() != STIMULUS]
    note = f"Regulators that are not among the genes: {listed(absent)}. {len(found):,} are."
    return found, [note] if absent else []


def refuse_misspelled(names: Sequence[str], genes: Sequence[str], source: str) -> None:
    """Refuse a name that is no gene but nearly one, unless the names are a whole catalogue."""
    matches = match_names(names, genes)
    absent = [name for name in names if name not in matches]
    unlisted = set(genes) - set(matches.values()) if len(absent) <= _FEW_ABSENT else set()
    letters = {gene: heading(gene) for gene in sorted(genes)}
    for name in absent if len(absent) <= _MANY_ABSENT else ():
        written = heading(name)
        for gene, spelled in letters.items():
            if written == spelled or (gene in unlisted and _one_slip(written, spelled)):
                raise InputError(
                    f"{source} has {name!r}, which is no gene of the data, but nearly {gene!r}: "
                    "correct it or remove it."
                )


def _one_slip(written: str, gene: str) -> bool:
    """Whether one character is added, lost, changed or swapped; Gata2 is no slip for Gata1."""
    numbers = [re.findall(r"\d+", name) for name in (written, gene)]
    if len(gene) < 4 or (all(numbers) and numbers[0] != numbers[1]):
        return False
    shorter = [
        {name, *(name[:at] + name[at + 1 :] for at in range(len(name)))} for name in (written, gene)
    ]
    return not shorter[0].isdisjoint(shorter[1])


def rows_about(
    frame: pd.DataFrame, columns: list[str], genes: Sequence[str], name: str
) -> tuple[pd.DataFrame, list[str]]:
    """The rows that are about these genes, spelled as they are, and notes on the rest."""
    written = sorted({gene for column in columns for gene in frame[column].unique()})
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
            f"{name}: left out {listed(unknown, 20)}, matching no single gene of the data "
            f"({len(frame) - len(kept):,} of {len(frame):,} rows)."
        )
    return kept.assign(**{column: kept[column].map(matches) for column in columns}), notes
