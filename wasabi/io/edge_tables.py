"""The edges in a table, a matrix, a SIF file, a graph, a list or an earlier result."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wasabi.data import LIKELY
from wasabi.data.cells import STIMULUS
from wasabi.data.names import Genes, identifiers_of, listed, match_names
from wasabi.errors import InputError
from wasabi.io import paths
from wasabi.io.gene_lists import refuse_misspelled, rows_about
from wasabi.io.headings import heading
from wasabi.io.numerals import is_missing, is_number
from wasabi.io.sheets import Sheet, read_sheet, with_notes

_ENDS = ["regulator", "target"]
_REGULATOR = (
    *("regulator", "sourcegenesymbol", "source", "from", "tf", "gene1"),
    *("regulatorygene", "sourcegene", "regulators", "tfs", "transcriptionfactor"),
)
_TARGET = ("targetgenesymbol", "target", "to", "gene2", "targetgene", "targets", "geneshortname")
_SIGN = ("sign", "type", "effect", "mode", "mor", "interaction", "regulation")
_PROBABILITIES = ("bound", "score", "probability")
_COEFFICIENTS = ("coefmean", "coef", "coefficient", "theta")
_WEIGHTS = (*_PROBABILITIES, "edgeweight", "weight", "importance", *_COEFFICIENTS, "strength")
_P_VALUES = ("p", "pval", "pvalue", "padj", "qvalue", "fdr")
_SIGN_WORDS = {
    1: r"\++|[-=]*>+|\u2192|up(.?regulat.*)?|pos|(activ|stimul|induc|positive|enhanc).*"
    r"|promot(e[sd]?|ion|ing)|regulat\w* positively",
    -1: r"-|[-=]*\|+|\u22a3|down(.?regulat.*)?|neg|(inhib|repress|suppress|negative|inactiv).*"
    r"|regulat\w* negatively",
    0: r"\?|unknown|regulat\w*|interact.*|bind.*|pd|pp|dual|both|\+/?-|-/?\+|\u00b1",
}


def read_edges(
    source: Any, genes: Sequence[str] | None = None, *, strict: bool = False
) -> pd.DataFrame:
    """Edges as regulator, target and sign (+1, -1, or 0 if unknown), each pair once.

    Rows about other genes than `genes` and the stimulus are left out; if `strict`, a name that
    looks misspelled is refused. A weight of 0 is no edge. With a score from 0 to 1, only rows
    above 0.5 are edges; if it is all 0 and 1, `attrs["tested"]` lists the pairs of every row.
    """
    name, frame = links_in(source)
    column, tested = frame.attrs["weight"], {}
    scored = heading(column) in (*_PROBABILITIES, "edgeweight")
    scored = scored and frame["weight"].between(0, 1).all()
    frame, notes = _about(frame, genes, name, strict)
    is_edge = frame["weight"] > LIKELY if scored else frame["weight"] != 0
    if scored and frame["weight"].isin([0, 1]).all():
        tested = {"tested": sorted(set(zip(frame["regulator"], frame["target"], strict=True)))}
    if not scored and (heading(column) in _PROBABILITIES or _ranks_all_pairs(frame[is_edge])):
        raise InputError(
            f"{name} ranks pairs by a {column!r} that is not always between 0 and 1: keep just the "
            "rows that are edges and delete that column, or give the file as --edge-prior."
        )
    if strict and len(frame) and not is_edge.any():
        raise InputError(f"No {column!r} in {name} makes an edge: give it as --edge-prior.")
    if scored or not is_edge.all():
        rule = f"above {LIKELY}" if scored else "not 0"
        notes.append(f"{name}: {is_edge.sum()} of {len(frame)} rows are edges, being {rule}.")
    edges = _each_pair_once(frame[is_edge], name, notes).drop(columns="weight")
    edges.attrs = tested
    return with_notes(edges, notes)


def read_edge_weights(source: Any, genes: Sequence[str]) -> pd.DataFrame:
    """Weighted edges between `genes`: regulator, target, weight and sign, each pair once.

    The weight is positive, on the source's own scale, and 1 where there is none. The sign is +1,
    -1, or 0 where the source gives none, as when all its scores are positive.
    """
    name, frame = links_in(source, any_weight=True)
    measured = frame[_ENDS].isin(list(match_names({*frame["regulator"], *frame["target"]}, genes)))
    is_source = measured["regulator"] | (frame["regulator"].str.lower() == STIMULUS)
    if measured.any(axis=None) and not (measured["target"] & is_source).any():
        frame, notes = frame[:0], [f"{name} has no edge between two of the genes."]
    else:
        frame, notes = _about(frame, genes, name, strict=False)
    edges = _each_pair_once(frame[frame["weight"] != 0], name, notes)
    return with_notes(edges[[*_ENDS, "weight", "sign"]], notes)


def _about(
    frame: pd.DataFrame, genes: Sequence[str] | None, name: str, strict: bool
) -> tuple[pd.DataFrame, list[str]]:
    if frame.empty:
        return frame, []
    names = sorted({*frame["regulator"].unique(), *frame["target"].unique()})
    own = [gene for gene in (names if genes is None else genes) if gene.lower() != STIMULUS]
    known = Genes([*own, STIMULUS], identifiers_of(genes or ()))
    if strict:
        refuse_misspelled(names, known, name)
    kept, notes = rows_about(frame, _ENDS, known, name)
    return kept, [*frame.attrs.get("notes", ()), *notes]


def _ranks_all_pairs(frame: pd.DataFrame) -> bool:
    regulators, targets = frame["regulator"].nunique(), frame["target"].nunique()
    complete = min(regulators, targets) > 3 and len(frame) >= regulators * (targets - 1)
    return complete and frame["weight"].abs().nunique() > 1


def _each_pair_once(frame: pd.DataFrame, name: str, notes: list[str]) -> pd.DataFrame:
    if (frame["target"] == STIMULUS).any():
        raise InputError(f"{name} has an edge into the stimulus: put regulators before targets.")
    pairs = frame.assign(weight=frame["weight"].abs()).groupby(_ENDS)
    lowest, highest = pairs["sign"].min(), pairs["sign"].max()
    if len(torn := lowest.index[lowest * highest < 0]):
        notes.append(f"{name} gives both signs, so neither, to {listed(map(' -> '.join, torn))}.")
    signs = np.sign(lowest + highest).astype(int)
    return pd.DataFrame({"sign": signs, "weight": pairs["weight"].max()}).reset_index()


def links_in(source: Any, *, any_weight: bool = False) -> tuple[str, pd.DataFrame]:
    """What to call the source, and its rows: regulator and target as written, sign and weight.

    `attrs["weight"]` is the heading of the weights. With `any_weight`, p-values or a table's only
    column of numbers serve as weights too.
    """
    sheet, notes = _as_sheet(source), list[str]()
    if sheet.find(_REGULATOR) is None or sheet.find(_TARGET) is None:
        sheet = _from_matrix(sheet, notes) or _with_headings(sheet, paths.is_path(source))
    elif paths.is_path(source) and not len(sheet) and paths.suffix(Path(source)) != ".sif":
        raise InputError(f"{sheet.name} has no edges below its header: export it again.")
    ends = [sheet.columns[sheet.find(names) or 0] for names in (_REGULATOR, _TARGET)]
    frame = pd.DataFrame(dict(zip(_ENDS, ends, strict=True)), dtype=object)
    # A leading apostrophe kept a spreadsheet from running the name as a formula.
    frame = frame.apply(lambda names: names.str.replace(r"^'(?='*\s*[-+=@])", "", regex=True))
    if len(nameless := frame.index[(frame == "").any(axis=1)]):
        raise InputError(f"Edge {nameless[0] + 1} of {sheet.name} lacks a regulator or a target.")
    column, weights = _weights(sheet, any_weight)
    signed = heading(column) in _COEFFICIENTS or (weights < 0).any()
    signs = _signs(sheet)
    frame["sign"] = np.where(signs == 0, np.sign(weights) * signed, signs).astype(int)
    frame["weight"] = weights
    frame.attrs = {"weight": column, "notes": notes}
    return sheet.name, frame


def _as_sheet(source: Any) -> Sheet:
    name = "The edge list"
    if hasattr(source, "adj"):
        if not source.is_directed():
            raise InputError("The graph has no directions: give a networkx.DiGraph.")
        edges = source.edges(data=True)
        source = [(*ends, link.get("sign", link.get("theta", ""))) for *ends, link in edges]
    elif paths.is_folder(source):
        source = Path(source) / "edges.csv"
    elif paths.is_path(source) and paths.suffix(Path(source)) == ".sif":
        lines = list(paths.text_lines(path := paths.existing_file(source)))
        delimiter = "\t" if any("\t" in line for line in lines) else None
        rows = [[field.strip() for field in line.split(delimiter)] for line in lines]
        name = path.name
        source = [(row[0], target, row[1]) for row in rows for target in row[2:] if target]
    if not isinstance(source, list | tuple | set):
        edges = getattr(source, "edges", None)
        return read_sheet(edges if isinstance(edges, pd.DataFrame) else source)
    if any(not isinstance(row, list | tuple) or len(row) not in (2, 3) for row in source):
        raise InputError("Give each edge as (regulator, target) or (regulator, target, sign).")
    columns = [[str([*row, ""][at]).strip() for row in source] for at in range(3)]
    return Sheet(name, [*_ENDS, "sign"], columns)


def _from_matrix(sheet: Sheet, notes: list[str]) -> Sheet | None:
    """A table with genes down the side and along the top, as a row per entry that is not 0."""
    words = sheet.words()
    key = sheet.find((*_REGULATOR, *_TARGET)) or next(iter(words), 0)
    across = [at for at, name in enumerate(sheet.header) if name and at not in (key, *words)]
    others = {heading(sheet.header[at]) for at in across}
    is_list = others & {*_SIGN, *_WEIGHTS, *_P_VALUES} or any(map(is_number, sheet.header[2:3]))
    if len(across) < 2 or key not in words or is_list:
        return None
    down, along = np.array(sheet.columns[key]), np.array(sheet.header)[across]
    corner = heading(sheet.header[key])
    # Regulators are fewer than targets; a square matrix is read as an adjacency matrix.
    by_row = corner in _REGULATOR or (corner not in _TARGET and len(set(down)) <= len(along))
    notes.append(f"{sheet.name}: the regulators are its {'rows' if by_row else 'columns'}.")
    values = np.nan_to_num([sheet.numbers(at) for at in across])
    columns, rows = np.nonzero(values)
    ends = [down[rows].tolist(), along[columns].tolist()][:: 1 if by_row else -1]
    weights = list(map(repr, values[columns, rows].tolist()))
    return Sheet(sheet.name, [*_ENDS, "weight"], [*ends, weights])


def _with_headings(sheet: Sheet, headless: bool) -> Sheet:
    """Two columns of genes, and perhaps one of signs or weights, in that order."""
    pairs = zip(sheet.header, sheet.columns, strict=True)
    columns = [[name, *fields] if headless else fields for name, fields in pairs if name]
    half_headed = {*_REGULATOR, *_TARGET, *_SIGN} & set(map(heading, sheet.header))
    if half_headed or len(columns) not in (2, 3):
        raise InputError(
            f"{sheet.name} has the columns {listed(filter(None, sheet.header))}: "
            "it needs regulator and target, and may have sign or weight."
        )
    last = set(columns[-1])
    weighted = all(map(is_number, last)) and not {*map(float, last)} <= {-1, 0, 1}
    return Sheet(sheet.name, [*_ENDS, "weight" if weighted else "sign"][: len(columns)], columns)


def _weights(sheet: Sheet, any_weight: bool) -> tuple[str, np.ndarray]:
    at = sheet.find(_WEIGHTS)
    if at is None and any_weight:
        taken = {*map(sheet.find, (_REGULATOR, _TARGET, _SIGN)), *sheet.words()}
        numeric = [at for at, name in enumerate(sheet.header) if name and at not in taken]
        numeric = [at for at in numeric if any(map(is_number, sheet.columns[at][:1000]))]
        scores = [at for at in numeric if "score" in heading(sheet.header[at])] or numeric
        at = scores[0] if len(scores) == 1 else sheet.find(_P_VALUES)
    if at is None:
        return "", np.ones(len(sheet))
    weights = sheet.numbers(at)
    if np.isnan(weights).any():
        raise InputError(
            f"Edge {np.isnan(weights).argmax() + 1} of {sheet.name} has no {sheet.header[at]!r}: "
            "give it one, or delete the row."
        )
    if heading(sheet.header[at]) in _P_VALUES:
        weights = -np.log10(weights.clip(np.finfo(float).tiny, 1))
    return sheet.header[at], weights


def _signs(sheet: Sheet) -> np.ndarray:
    if (at := sheet.find(_SIGN)) is None:
        return np.zeros(len(sheet))
    signs = {written: _sign(written, sheet.name) for written in dict.fromkeys(sheet.columns[at])}
    return np.array([signs[written] for written in sheet.columns[at]])


def _sign(written: str, name: str) -> int:
    word = re.sub("[\u2212\u2013\u2014]", "-", written.removeprefix("'").lower())
    if is_number(word):
        return (float(word) > 0) - (float(word) < 0)
    for sign, spellings in _SIGN_WORDS.items():
        if re.fullmatch(spellings, word):
            return sign
    if not is_missing(word):
        raise InputError(f"{name} has the sign {written[:60]!r}: write +, - or nothing.")
    return 0
