"""What was done to each arm of an experiment, from the cells' labels and the design table."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wasabi.data.cells import ARM_KINDS, CONTROL, TimeCourse
from wasabi.data.names import amount, listed, match_names, repeated
from wasabi.errors import InputError
from wasabi.io.sheets import read_sheet
from wasabi.model.condition import Condition
from wasabi.model.keywords import Stimulus, numbered, read_condition

MAX_ARMS = 5000

Keywords = dict[str, Any]

_COLUMNS = ("stimulus", *ARM_KINDS, "start")
_CONTROL = re.compile(
    r"((neg(ative)?|nt|non?target(ing)?|scrambled?)?(control|ctrl)s?|non?target(ing)?|scrambled?"
    r"|safeharbou?r)(g?\d+)?|(ntc?|aavs1)(g\d+)?|ntc\d+|wt|wildtype|unperturbed|mock"
)
# What guide callers write for a cell that they could not assign, and words that name no gene.
_NO_GENE = re.compile(
    r"|\d+|na|nan|none|null|unknown|unassigned|ambiguous|negative|doublet|multiplet|multiple"
    r"|true|false|yes|no|ko|kd|oe|knockout|knockdown|mutant|(un)?treated|perturbed|vehicle|dmso"
)
_EMPTY = re.compile(r"|na|nan|none")
_DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d{1,2})$")
_SYMBOL = re.compile(r"\w[\w.\-]*")
_GUIDE = re.compile(r"^s[ghi][-_]?(?=[A-Z])|[-_. ](?i:(sg|g|guide)(rna)?[-_]?\d+|ko|kd|oe)$|_\d+$")
_GUIDE_NUMBER = re.compile(r"(g|[-. ])\d+$")  # which also ends genes: Atg5, NKX2-1


def read_arms(
    data: TimeCourse,
    design: object = None,
    stimulus: Stimulus | None = None,
    start: float | str | None = None,
) -> tuple[TimeCourse, dict[str, Condition]]:
    """The cells, relabelled so that each arm has one label, and each label's condition.

    The least perturbed arm comes first. `stimulus` and `start` hold wherever the `design` has none.
    """
    default_start = 0.0 if data.timed else "before"
    shared = {"stimulus": stimulus, "start": default_start if start is None else start}
    control = _condition(data.genes, shared)
    if data.arms is None:
        if design is not None:
            raise InputError("--design needs each cell's arm: name its column with --condition.")
        return data, {CONTROL: control}
    labels, positions = np.unique(data.arms, return_inverse=True)
    if len(labels) > MAX_ARMS:
        raise InputError(f"There are over {MAX_ARMS:,} arms: choose some with --where.")
    rows = {} if design is None else _design_rows(design)
    designed = {label: rows[row] for label, row in match_names(labels.tolist(), rows).items()}
    meanings = {label: _meaning(label, designed.get(label), data) for label in labels.tolist()}
    arms = {label: meaning for label, meaning in meanings.items() if meaning is not None}
    if unknown := [label for label in meanings if label not in arms]:
        raise InputError(_unknown(unknown, data.arm_kind))
    conditions = {name: _condition(data.genes, shared | own) for name, own in arms.values()}
    if data.arm_kind is None and CONTROL in conditions and not match_names([CONTROL], designed):
        _refuse_twins(conditions, [label for label in arms if label not in designed])
    order = sorted(
        conditions,
        key=lambda name: (
            len(conditions[name].genes),
            conditions[name] != control,
            name != CONTROL,
            name,
        ),
    )
    names = {label: name for label, (name, _) in arms.items()}
    relabelled = np.array(list(names.values()))[positions]
    notes = (*data.notes, *_notes(names, conditions, data.genes))
    return replace(data, arms=relabelled, notes=notes), {name: conditions[name] for name in order}


def refuse_arms(conditions: dict[str, Condition], timed: bool) -> None:
    """The marginal method follows one stimulus from time 0, in unperturbed cells."""
    if len(conditions) > 1:
        raise InputError(
            f"--method marginal fits one condition, and these cells have {listed(conditions)}. Use "
            "the default method, choose one with --where, or treat all as one with --pool."
        )
    if (only := next(iter(conditions.values()))) != Condition() or not timed:
        raise InputError(
            "--method marginal needs unperturbed cells after a stimulus, and these have "
            f"{only if timed else 'no times'}: use the default method."
        )


def arm_settings(conditions: dict[str, Condition]) -> dict[str, object]:
    """The conditions as a run's settings, from which `TimeCourseResult` reads them."""
    if conditions == {CONTROL: Condition()}:
        return {}
    return {"conditions": [{"label": name} | each.to_json() for name, each in conditions.items()]}


def is_control(label: str) -> bool:
    """Whether a label is one of the usual spellings of a control, or of one of its guides."""
    return bool(_CONTROL.fullmatch(_letters(label)))


def _letters(label: str) -> str:
    return re.sub(r"[\W_]", "", label).casefold()


def _design_rows(source: object) -> dict[str, Keywords]:
    """Each label's keywords of `predict`, without those left empty."""
    sheet = read_sheet(source)
    columns = {_letters(n): c for n, c in zip(sheet.header, sheet.columns, strict=True)}
    if "condition" not in columns or not columns.keys() & {*_COLUMNS}:
        raise InputError(
            f"The design needs a column 'condition' with the arms' labels, and any of "
            f"{listed(_COLUMNS)}; it has {listed(filter(None, columns))}."
        )
    if twice := repeated(columns["condition"]):
        raise InputError(f"The design has several rows for {listed(twice)}: keep one.")
    rows: dict[str, Keywords] = {label: {} for label in columns["condition"]}
    for name in columns.keys() & {*_COLUMNS}:
        for keywords, text in zip(rows.values(), columns[name], strict=True):
            if not _EMPTY.fullmatch(_letters(text)):
                keywords[name] = _DECIMAL_COMMA.sub(r"\1.\2", text.strip())
    return rows


def _meaning(label: str, row: Keywords | None, data: TimeCourse) -> tuple[str, Keywords] | None:
    """The arm that a label belongs to, with its keywords; None if nothing says."""
    genes = _genes_in(label, data.genes)
    if row is not None:
        # Beside genes, a label with a stimulus of its own ("vehicle") need not be one.
        is_gene = genes and ("stimulus" not in row or {*genes} <= {*data.genes})
        if data.arm_kind and is_gene and not row.keys() & {*ARM_KINDS}:
            return label, row | {data.arm_kind: genes}
        return (CONTROL if _letters(label) == CONTROL else label), row
    if genes == []:
        return CONTROL, {}
    return ("+".join(genes), {data.arm_kind: genes}) if genes and data.arm_kind else None


def _genes_in(label: str, measured: Sequence[str]) -> list[str] | None:
    """The genes that a label names, which are none for a control; None if it cannot be read."""
    if whole := match_names([label], measured):
        return [whole[label]]
    parts = [part.strip() for part in re.split(r"[+,;|]", label)]
    if len(match_names(label.split("_"), measured)) == label.count("_") + 1:
        parts = label.split("_")
    genes = {_without_guide(part, measured) for part in parts}
    genes = {gene for gene in genes if gene in measured or not is_control(gene)}
    return sorted(genes) if all(map(_is_symbol, genes.difference(measured))) else None


def _is_symbol(name: str) -> bool:
    return bool(_SYMBOL.fullmatch(name)) and not _NO_GENE.fullmatch(_letters(name))


def _without_guide(name: str, measured: Sequence[str]) -> str:
    bare = _GUIDE.sub("", name)
    stem = _GUIDE_NUMBER.sub("", bare)
    if known := match_names([name, bare, stem], measured):
        return next(iter(known.values()))
    is_guide = stem.isupper() and bare[len(stem) :].startswith("g")
    return stem if is_guide or is_control(stem) else bare


def _condition(measured: Sequence[str], keywords: Keywords) -> Condition:
    """As `read_condition`, except that a perturbed gene need not be measured."""
    keywords = keywords | {
        kind: keywords[kind].replace("+", ",")
        for kind in ARM_KINDS
        if isinstance(keywords.get(kind), str) and keywords[kind] not in measured
    }
    names = [
        name.strip() for kind in ARM_KINDS for name, _ in numbered(keywords.get(kind), measured)
    ]
    unmeasured = set(names) - match_names(names, measured).keys()
    if odd := sorted(name for name in unmeasured if not _is_symbol(name)):
        raise InputError(f"{listed(odd)} in the design is no gene: write levels as GENE=0.3.")
    condition = read_condition([*measured, *sorted(unmeasured)], **keywords)
    return condition if condition.forced else replace(condition, start=0.0)


def _unknown(labels: list[str], kind: str | None) -> str:
    rename = (
        "" if kind else " If they are genes, head the column knockout, knockdown or overexpress."
    )
    return (
        f"Nothing says what was done to the cells labelled {listed(labels)}.{rename} Describe each "
        "label in --design FILE (a column 'condition', and any of stimulus, knockout, knockdown, "
        "overexpress, start), choose cells with --where, or treat all as one with --pool."
    )


def _refuse_twins(conditions: dict[str, Condition], controls: list[str]) -> None:
    """Beside "treated", a "control" that the design leaves out may well be the untreated arm."""
    twins = [n for n, each in conditions.items() if n != CONTROL and each == conditions[CONTROL]]
    if twins and controls:
        raise InputError(
            f"{listed(controls)} would be fitted as the same condition as {listed(twins)}. Give it "
            "a row in --design too, with stimulus 0 if it was not stimulated."
        )


def _notes(
    names: dict[str, str], conditions: dict[str, Condition], measured: Sequence[str]
) -> list[str]:
    notes = []
    if len(conditions) > 1:
        notes.append(f"{amount(len(conditions), 'arm')} are fitted together.")
    controls = [label for label, name in names.items() if name == CONTROL]
    if len(controls) > 1:
        notes.append(f"The labels {listed(controls)} are one control.")
    if guides := [label for label, name in names.items() if name not in (label, CONTROL)]:
        notes.append(f"Guides of one gene are one arm: {guides[0]!r} is {names[guides[0]]!r}.")
    if unmeasured := sorted({g for each in conditions.values() for g in each.genes} - {*measured}):
        notes.append(
            f"These are taken to be perturbed genes that were not measured: "
            f"{listed(unmeasured, 50)}. If one is a control or a treatment, say so in --design."
        )
    return notes
