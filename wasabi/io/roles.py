"""The design of an experiment, from its cells' annotations: arms, batches and covariates."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wasabi.arrays import Array
from wasabi.data.cells import DEPTH, TimeCourse
from wasabi.data.names import folded, listed, match_name
from wasabi.errors import InputError
from wasabi.io.gene_choice import perturbed_genes
from wasabi.io.headings import heading
from wasabi.io.numerals import is_missing, is_number
from wasabi.io.options import Options

Labels = NDArray[np.str_]

_KINDS = {
    "knockout": "knockouts?|knockedout|ko|kogene",
    "knockdown": "knockdowns?|knockeddown|kd|kdgene|crispri",
    "overexpress": "overexpress(ed|ion)?|oe|crispra",
}
_ARMS = re.compile(
    r"(condition|treatment|perturbation|genotype|arm|drug|dose|stim|stimulus|stimulation)"
    r"(s|id|name|label|group)?|treated|perturbed(gene)?|targetgene(name)?|genetarget|"
    + "|".join(_KINDS.values())
)
_GUIDES = re.compile(r"(guide|sgrna|grna)(s|ids?|name|identity|target|call)?|featurecall")
_BATCHES = re.compile(r"(batch|replicate)(id|no|number)?")
_DEPTHS = (heading(DEPTH), "total", "totalcounts", "ncounts", "ncountrna")
_MOST_CATEGORIES = 50


def named_column(annotations: pd.DataFrame, name: str, flag: str) -> str:
    """The annotation that the user means by `name`."""
    if annotations.columns.empty:
        raise InputError(f"There is no column {name!r} for {flag}: add it, or a --cell-table.")
    return match_name(name, annotations, f"column for {flag} called")


def _unclaimed(annotations: pd.DataFrame, pattern: re.Pattern[str], options: Options) -> list[str]:
    """The columns with such a heading to which the user has given no other role."""
    claimed = [options.condition, options.batch, options.groups, *options.covariates]
    taken = {name.casefold() for name in (*claimed, options.time, *options.pool) if name}
    return [
        name
        for name in sorted(annotations)
        if pattern.fullmatch(heading(name)) and name.casefold() not in taken
    ]


def _determines(known: Sequence[pd.Series | Array], other: pd.Series) -> bool:
    """Whether cells that agree in all the `known` columns agree in the other one too."""
    keys = [np.asarray(column) for column in known]
    return bool(other.groupby(keys).nunique().max() <= 1)


def has_guides(columns: Iterable[str]) -> bool:
    """Whether a heading says that its column holds the guides that were found in each cell."""
    return any(_GUIDES.fullmatch(heading(name)) for name in columns)


def has_arms(columns: Collection[str]) -> bool:
    """Whether a heading says that its column holds the cells' arms."""
    return has_guides(columns) or any(_ARMS.fullmatch(heading(name)) for name in columns)


def arm_kind(column: str) -> str | None:
    """The perturbation that a column's heading names, if any; guides are taken to knock out."""
    if has_guides([column]):
        return "knockout"
    return next((kind for kind in _KINDS if re.fullmatch(_KINDS[kind], heading(column))), None)


def arm_column(annotations: pd.DataFrame, times: Array, options: Options) -> str | None:
    """The column that holds each cell's condition. A second one is refused, and never pooled."""
    for name in options.pool:
        named_column(annotations, name, "--pool")
    found = _unclaimed(annotations, _ARMS, options) if options.detect else []
    # A column of guides is finer than that of their targets, so it counts only without one.
    if options.detect and not (found or options.condition or options.pool):
        found = _unclaimed(annotations, _GUIDES, options)
    found = [name for name in found if _tells_arms(annotations[name], times)]
    found.sort(key=lambda name: (not arm_kind(name), -annotations[name].nunique()))
    if options.condition is not None:
        found.insert(0, named_column(annotations, options.condition, "--condition"))
    for other in found[1:]:
        if not _determines([times, annotations[found[0]]], annotations[other]):
            raise InputError(
                f"The cells differ in both {found[0]!r} and {other!r} "
                f"({listed(sorted(set(annotations[other])), 4)}). Keep one label with --where "
                f"{other}=LABEL, treat them as one with --pool {other}, or join the two columns "
                "and name that with --condition."
            )
    return found[0] if found else None


def _tells_arms(labels: pd.Series, times: Array) -> bool:
    """Whether labels name different treatments, and not merely the stages of one."""
    if arm_kind(str(labels.name)):
        return not all(map(is_missing, labels.unique()))
    treated = labels[times > 0] if times.max() > 0 else labels
    if treated.nunique() < 2:
        return labels.nunique() > 1 and not _determines([times], labels)
    numbered = all(re.search(r"\d", label) for label in treated.unique())
    named_after_times = _determines([times], labels) and _determines([labels], pd.Series(times))
    return not (numbered and named_after_times)


def with_kind_of_guides(course: TimeCourse) -> TimeCourse:
    """Guides knock out, unless their targets' mRNA clearly rises (CRISPRa) or falls (CRISPRi)."""
    assert course.arms is not None
    values = course.values if course.depth is None else course.values / course.depth[:, None]
    labels, arms = np.unique(course.arms, return_inverse=True)
    means = pd.DataFrame(values).groupby(arms).mean().to_numpy()
    usual = np.median(means, axis=0)
    ratios = [
        means[arm, gene] / usual[gene]
        for arm, label in enumerate(labels.tolist())
        for gene in np.flatnonzero(perturbed_genes(course.genes, [label]) & (usual > 0))
    ]
    ratio = np.median(ratios or [1])
    kind = "overexpress" if ratio > 2 else "knockdown" if ratio < 1 / 3 else "knockout"
    note = (
        f"The guides are taken as {kind!r}, as their targets' mRNA is at {ratio:.0%} of its usual "
        "level. To say otherwise, head their column knockout, knockdown or overexpress."
    )
    return replace(course, arm_kind=kind, notes=(*course.notes, note))


def one_spelling(labels: pd.Series, genes: Collection[str] = ()) -> Labels:
    """Labels that differ only in case or form, in their commonest spelling; genes stay apart."""
    counts, exact, usual = labels.value_counts(), set(genes), dict[str, str]()
    spelled = {}
    for label in sorted(counts.index, key=lambda label: (-counts[label], label)):
        first = usual.setdefault(folded(label).rstrip("."), label)
        spelled[label] = label if {label, first} <= exact else first
    return labels.map(spelled).to_numpy(str)


def unassigned(labels: pd.Series) -> NDArray[np.bool_]:
    """The cells that are in no arm, as when no guide was called."""
    absent = [label for label in labels.unique() if is_missing(label) and label.lower() != "none"]
    lost = labels.isin(absent).to_numpy()
    controls = r"(?i)control|ctrl|wild|^wt$|^ntc?(?![a-fh-z])|non.?target|none|vehicle|dmso|untreat"
    if (
        lost.any()
        and not has_guides([str(labels.name)])
        and not labels.drop_duplicates().str.contains(controls).any()
    ):
        raise InputError(
            f"{lost.sum():,} cells have no label in {labels.name!r}: write 'control' if they are "
            f"controls, or remove them. --pool {labels.name} treats all labels as one."
        )
    return lost


def batches(annotations: pd.DataFrame, times: Array, options: Options) -> Labels | None:
    """Each cell's library or replicate, where that says more than its time."""
    if options.batch is not None:
        names = [named_column(annotations, options.batch, "--batch")]
    else:
        names = _unclaimed(annotations, _BATCHES, options) if options.detect else []
    labels = None
    for name in sorted(names, key=lambda name: -annotations[name].nunique()):
        if labels is None:
            labels = annotations[name]
        elif not _determines([labels], annotations[name]):
            labels = labels + "/" + annotations[name]
    if labels is None or labels.nunique() < 2:
        return None
    one_per_time = _determines([times], labels) and _determines([labels], pd.Series(times))
    return None if one_per_time and options.batch is None else one_spelling(labels)


def covariates(annotations: pd.DataFrame, options: Options) -> pd.DataFrame:
    """The named columns as numbers; a category has an indicator for each label but its first."""
    columns = {}
    for name in sorted({named_column(annotations, c, "--covariates") for c in options.covariates}):
        labels = sorted(set(annotations[name]))
        if any(map(is_missing, labels)) or any(map(is_number, labels)):
            columns[name] = numbers(annotations[name], "--covariates")
        elif len(labels) > _MOST_CATEGORIES:
            raise InputError(
                f"{name!r} has {len(labels):,} labels, and a covariate at most {_MOST_CATEGORIES}: "
                "give libraries with --batch."
            )
        else:
            columns |= {f"{name}={each}": annotations[name] == each for each in labels[1:]}
    return pd.DataFrame(columns, dtype=float)


def numbers(column: pd.Series, flag: str) -> Array:
    """An annotation that must be a number for every cell."""
    values = pd.to_numeric(column, errors="coerce").to_numpy(float)
    if (faulty := ~np.isfinite(values)).any():
        row = int(faulty.argmax())
        raise InputError(
            f"{column.name!r}, given as {flag}, is {column.iloc[row][:60]!r} for the cell "
            f"{column.index[row]!r}: give every cell a value, or remove those that have none."
        )
    return column.to_numpy(float)  # unlike pandas, this gives each number exactly


def depth_column(annotations: pd.DataFrame, totals: Array | None, options: Options) -> str | None:
    """The column of each cell's total count; `totals` are those over the genes at hand, if counts.

    A column that nobody named must exceed `totals`. If it equals them it adds nothing, and if it
    is below them it was computed from other values, such as normalised ones.
    """
    if options.depth is not None:
        return named_column(annotations, options.depth, "--depth")
    if DEPTH in annotations:
        return DEPTH
    if totals is None or not options.detect:
        return None
    by_heading = {heading(name): name for name in annotations}
    for name in filter(None, map(by_heading.get, _DEPTHS)):
        excess = pd.to_numeric(annotations[name], errors="coerce").to_numpy(float) - totals
        if (excess > -0.5).all() and 0.5 < excess.max() < np.inf:
            return name
    return None
