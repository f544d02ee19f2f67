"""The edges in a table, a SIF file, a graph or a list, with their names as written."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import pandas as pd

from wasabi.data.names import listed
from wasabi.errors import InputError
from wasabi.io import files
from wasabi.io.layout import heading
from wasabi.io.numerals import is_missing, is_number
from wasabi.io.sheets import Sheet, read_sheet

_REGULATOR = ("regulator", "source", "from", "tf", "gene1", "regulatorygene", "sourcegene")
_TARGET = ("target", "to", "gene2", "targetgene")
_SIGN = ("sign", "type", "effect", "mode", "mor", "interaction", "regulation")
_SIGN_WORDS = {
    1: ("+", "activ", "stimul", "induc", "promot", "positive", "up", "->"),
    -1: ("-", "\u2212", "\u2013", "inhib", "repress", "suppress", "negative", "down"),
    0: ("?", "unknown", "regulat", "interact", "pd", "pp", "dual", "+-", "+/-"),
}


def links_in(source: Any) -> tuple[str, pd.DataFrame]:
    """What to call the source, and its rows: regulator, target, sign, and a score if it has one."""
    if hasattr(source, "adj"):
        if not source.is_directed():
            raise InputError("The graph has no directions: give a networkx.DiGraph.")
        edges = source.edges(data=True)
        source = [(*ends, link.get("sign", link.get("theta", ""))) for *ends, link in edges]
    if files.is_path(source) and files.suffix(Path(source)) == ".sif":
        path = files.existing_file(source)
        return path.name, _frame(_sif_rows(path), path.name)
    if isinstance(source, list | tuple | set):
        if any(not isinstance(row, list | tuple) or len(row) not in (2, 3) for row in source):
            raise InputError("Give each edge as (regulator, target) or (regulator, target, sign).")
        return "The edge list", _frame(list(source), "The edge list")
    sheet = read_sheet(source)
    frame = _frame(_table_rows(sheet, headless=files.is_path(source)), sheet.name)
    if (score := sheet.find(("bound", "score"))) is not None:
        frame["score"] = sheet.numbers(score)
        if not frame["score"].between(0, 1).all():
            raise InputError(
                f"{sheet.name} has a {sheet.header[score]!r} that is not always between 0 and 1: "
                "keep just the rows that are edges, and delete that column."
            )
    return sheet.name, frame


def _sif_rows(path: Path) -> list[tuple[str, ...]]:
    lines = list(files.text_lines(path))
    delimiter = "\t" if any("\t" in line for line in lines) else None
    rows = [[field.strip() for field in line.split(delimiter)] for line in lines]
    return [(row[0], target, row[1]) for row in rows for target in row[2:] if target]


def _table_rows(sheet: Sheet, headless: bool) -> list[tuple[str, ...]]:
    regulator, target, sign = map(sheet.find, (_REGULATOR, _TARGET, _SIGN))
    if regulator is None or target is None:
        return _unheaded_rows(sheet, headless)
    if headless and not len(sheet):
        raise InputError(f"{sheet.name} has no edges below its header: export it again.")
    signs = [""] * len(sheet) if sign is None else sheet.columns[sign]
    return list(zip(sheet.columns[regulator], sheet.columns[target], signs, strict=True))


def _unheaded_rows(sheet: Sheet, headless: bool) -> list[tuple[str, ...]]:
    """Two columns of genes and perhaps one of signs, in that order."""
    columns = [
        [name, *fields] if headless else fields
        for name, fields in zip(sheet.header, sheet.columns, strict=True)
        if name
    ]
    half_headed = {*_REGULATOR, *_TARGET, *_SIGN} & set(map(heading, sheet.header))
    if half_headed or len(columns) not in (2, 3):
        raise InputError(
            f"{sheet.name} has the columns {listed(filter(None, sheet.header))}: "
            "it needs regulator and target, and may have sign."
        )
    return list(zip(*columns, strict=True))


def _frame(rows: list[Any], name: str) -> pd.DataFrame:
    edges = [
        (_gene(regulator), _gene(target), _sign(str(sign[0]) if sign else "", name))
        for regulator, target, *sign in rows
    ]
    if nameless := [row for row, edge in enumerate(edges, 1) if not (edge[0] and edge[1])]:
        raise InputError(f"Edge {nameless[0]} of {name} lacks a regulator or a target: add it.")
    return pd.DataFrame(edges, columns=["regulator", "target", "sign"]).astype({"sign": int})


def _gene(written: Any) -> str:
    """A name without the apostrophe that kept a spreadsheet from running it as a formula."""
    return re.sub(r"^'(?='*\s*[-+=@])", "", str(written).strip())


def _sign(written: str, name: str) -> int:
    word = written.strip().removeprefix("'").lower()
    if is_number(word):
        return (float(word) > 0) - (float(word) < 0)
    starts = [
        (len(start), sign)
        for sign, spellings in _SIGN_WORDS.items()
        for start in spellings
        if word.startswith(start)
    ]
    if not starts and not is_missing(word):
        raise InputError(f"{name} has the sign {written[:60]!r}: write +, - or nothing.")
    return max(starts)[1] if starts else 0
