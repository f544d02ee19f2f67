"""The edges in a table, a SIF file, a graph or a list."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wasabi.data import LIKELY
from wasabi.data.cells import STIMULUS
from wasabi.data.names import listed
from wasabi.errors import InputError
from wasabi.io import paths
from wasabi.io.gene_lists import read_gene_list, rows_about
from wasabi.io.headings import heading
from wasabi.io.numerals import is_missing, is_number
from wasabi.io.sheets import Sheet, read_sheet, with_notes

_REGULATOR = ("regulator", "source", "from", "tf", "gene1", "regulatorygene", "sourcegene")
_TARGET = ("target", "to", "gene2", "targetgene")
_SIGN = ("sign", "type", "effect", "mode", "mor", "interaction", "regulation")
_SIGN_WORDS = {
    1: ("+", "activ", "stimul", "induc", "promot", "positive", "up", "->"),
    -1: ("-", "\u2212", "\u2013", "inhib", "repress", "suppress", "negative", "down"),
    0: ("?", "unknown", "regulat", "interact", "pd", "pp", "dual", "+-", "+/-"),
}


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
        frame, notes = rows_about(frame, ends, [*known, STIMULUS], name)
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
    return with_notes(edges, notes)


def links_in(source: Any) -> tuple[str, pd.DataFrame]:
    """What to call the source, and its rows: regulator, target, sign, and a score if it has one."""
    if hasattr(source, "adj"):
        if not source.is_directed():
            raise InputError("The graph has no directions: give a networkx.DiGraph.")
        edges = source.edges(data=True)
        source = [(*ends, link.get("sign", link.get("theta", ""))) for *ends, link in edges]
    if paths.is_path(source) and paths.suffix(Path(source)) == ".sif":
        path = paths.existing_file(source)
        return path.name, _frame(_sif_rows(path), path.name)
    if isinstance(source, list | tuple | set):
        if any(not isinstance(row, list | tuple) or len(row) not in (2, 3) for row in source):
            raise InputError("Give each edge as (regulator, target) or (regulator, target, sign).")
        return "The edge list", _frame(list(source), "The edge list")
    sheet = read_sheet(source)
    frame = _frame(_table_rows(sheet, headless=paths.is_path(source)), sheet.name)
    if (score := sheet.find(("bound", "score"))) is not None:
        frame["score"] = sheet.numbers(score)
        if not frame["score"].between(0, 1).all():
            raise InputError(
                f"{sheet.name} has a {sheet.header[score]!r} that is not always between 0 and 1: "
                "keep just the rows that are edges, and delete that column."
            )
    return sheet.name, frame


def _sif_rows(path: Path) -> list[tuple[str, ...]]:
    lines = list(paths.text_lines(path))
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
