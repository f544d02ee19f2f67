"""Times from numbers, labels and file names."""

import math
import re
from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from wasabi.data.names import listed
from wasabi.errors import InputError
from wasabi.io.numerals import is_missing, is_number
from wasabi.io.paths import stem

# Fractions, so that `6min` is the very number that `0.1` is.
HOURS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], Fraction(1, 3600)),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], Fraction(1, 60)),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours", "hpf", "hpi"], Fraction(1)),
    **dict.fromkeys(["d", "day", "days", "dpf", "dpi"], Fraction(24)),
    **dict.fromkeys(["w", "wk", "wks", "week", "weeks"], Fraction(168)),
}
_UNIT = "|".join(sorted(HOURS, key=len, reverse=True))
_NUMBER = r"(?:\d+(?:[.,p]\d+)?|\.\d+)"
_TERM = rf"({_NUMBER})[ _-]?({_UNIT})"
# `S1`, `M2` and `W3` name samples, mice and wells more often than times.
_UNIT_FIRST = rf"(days?|d|hours?|hr|h|min|weeks?|wk)[ _]?(-?{_NUMBER})"
_PREFIX = r"(?:time|tp|t)[ _=]?"
_IN_FILE_NAME = re.compile(
    rf"""
    (?<![\d.]) (?:(?<![^ _])-)?                        # a minus, not a hyphen
    (?!\d+[ _-](?:day|d|week|wk|hour)[ _]\d)           # not the 14 of `E14 day 1`
    {_TERM} (?:\d+(?:h|min|m))? (?![a-z\d])
    | (?<![a-z\d]) (?:{_UNIT_FIRST}|{_PREFIX}-?{_NUMBER}) (?![a-z\d]|[.,]\d)
    """,
    re.VERBOSE,
)
_HYPHENATED = re.compile(r"^([a-z]+)-(?=\d)")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?![\d.,])")
# `EB_1_5h` and `day1_5` could be 1.5, since file names shun points. `rep_1_5h` could not.
_SPLIT_BEFORE_UNIT = re.compile(rf"(?<![a-z\d])(\d{{1,3}})[_-](\d+) ?(?:{_UNIT})(?![a-z])")
_SPLIT_AFTER_UNIT = re.compile(r"(?<![a-z])(?:days?|d|hours?|hr|h|t)[ _-]?\d+[_-](\d+)(?![a-z\d])")
_DECIMALS = re.compile(r"0+|\d*(50?|33\d?|6[67])")  # of halves, quarters and thirds
_COUNTED = re.compile(
    r"(rep(licate)?|plate|sample|lane|batch|run|chip|exp)[ _-]\d+|\d{4}(-\d\d){2}"
)
_UNIT_IN_HEADING = re.compile(
    rf"(.+?)(?:\s*[(\[](?:in |1 ?/ ?|/|per )?(\w+)(?:\^?-1)?[)\]]"
    rf"|[ _.](?:in[ _]|per[ _])?({_UNIT}))",
    re.IGNORECASE,
)


def split_unit(name: str) -> tuple[str, Fraction | None]:
    """A column's name without its unit of time, and that unit in hours: `time (min)`."""
    found = _UNIT_IN_HEADING.fullmatch(name.strip())
    unit = found and HOURS.get((found[2] or found[3]).lower())
    return (found[1], unit) if found and unit else (name.strip(), None)


def is_time_column(name: str) -> bool:
    """Whether a column's name says that it holds the sampling times."""
    bare = name[:4].lower() == "time" and split_unit(name)[0].lower()
    return bare in ("time", "times", "timepoint", "time point", "time_point", "time.point")


def to_hours(labels: Iterable[str], column: str) -> tuple[NDArray[np.float64], list[str]]:
    """Each label's time, and a note of how labels were read.

    Labels with a unit, their own or the column's, become hours; bare numbers stay as they are.
    """
    labels = list(labels)
    distinct = sorted(set(labels))
    if any(map(is_missing, distinct)):
        rows = [row for row, label in enumerate(labels, 1) if is_missing(label)]
        raise InputError(
            f"{column!r} is missing in {len(rows):,} of the rows, first in row {rows[0]}: "
            "fill it in or remove them."
        )
    unit = unit_of(column)
    parsed = {label: _parse(text) for label, text in _respelled(distinct, unit, column).items()}
    known = {label: time for label, time in parsed.items() if time and abs(time[0]) < 10**9}
    if unknown := [label for label in distinct if label not in known]:
        raise InputError(
            f"{listed(unknown)} in {column!r} cannot be read as time: use numbers or labels such "
            "as 0h, 30min and day 2 (a control taken before the stimulus is 0)."
        )
    bare = {label: amount for label, (amount, has_unit) in known.items() if not has_unit}
    if unit is None:
        _check_bare(bare, len(bare) < len(known), column)
    times = {
        label: _tidied(amount * (1 if has_unit else unit or 1), has_unit or unit not in (None, 1))
        for label, (amount, has_unit) in known.items()
    }
    # Tables that were joined may hold one time both in single and in double precision.
    longest_first = sorted(times.values(), key=lambda time: -len(repr(time)))
    shortest = {single_precision(time): time for time in longest_first}
    times = {label: shortest[single_precision(time)] for label, time in times.items()}
    notes = []
    if unit not in (None, 1) or not all(map(is_number, distinct)):
        pairs = sorted(times.items(), key=lambda pair: pair[1])
        notes.append(f"Times in hours: {', '.join(f'{k} = {v:g}' for k, v in pairs[:50])}.")
    return np.array([times[label] for label in labels], dtype=float), notes


def unit_of(column: str) -> Fraction | None:
    """The unit that a heading names, in hours: `time (min)`, `Day`, `hours_post_induction`."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column)
    words = [word.lower() for word in words if len(word) > 1 or column.strip() in "hHdD"]
    units = {HOURS[word] for word in words if word in HOURS}
    return split_unit(column)[1] or (units.pop() if len(units) == 1 else None)


def single_precision(number: str | float) -> float:
    """A number as single precision holds it, in which the same decimal always compares equal."""
    return float(np.float32(np.clip(float(number), -1e38, 1e38)))


def _tidied(hours: Fraction, converted: bool) -> float:
    """Hours without the rounding of single precision, or of a third of a day in decimals."""
    minutes = round(60 * hours)
    if converted and abs(60 * hours - minutes) < 1e-5 * abs(minutes) and abs(minutes) < 30_000:
        return minutes / 60
    time = float(hours)
    return float(str(np.float32(time))) if single_precision(time) == time else time


def _respelled(labels: list[str], unit: Fraction | None, column: str) -> dict[str, str]:
    """The labels without the marks whose meaning only all of them together can tell."""
    texts = {label: label.lower() for label in labels}
    # In `day-1, day-3` the hyphen is no minus; beside `day0` or `day3` it is one.
    worded = [text for text in texts.values() if text[0].isalpha()]
    if all(map(_HYPHENATED.match, worded)):
        texts = {label: _HYPHENATED.sub(r"\1 ", text) for label, text in texts.items()}
    for label, text in texts.items():
        if (found := _THOUSANDS.search(text)) is None:
            continue
        mark, own = found[1], HOURS.get(text[found.end() :].strip(" ."), unit)
        others = [_THOUSANDS.sub("", other) for other in texts.values()]
        if any(re.search(rf"\d[{mark}]\d", other) for other in others):
            continue  # the mark is a decimal one there, and so here
        fine = own is not None and own < 1
        if mark == "," and fine:
            texts[label] = text.replace(",", "")
        elif mark == "," or (fine and found[0].endswith("0")):
            raise InputError(
                f"{label!r} in {column!r} could have a decimal mark or a thousands separator: "
                "write it with no separator, or with fewer decimals."
            )
    return texts


def _check_bare(bare: dict[str, Fraction], beside_units: bool, column: str) -> None:
    if beside_units and (unclear := [label for label, amount in bare.items() if amount]):
        raise InputError(
            f"{listed(unclear)} in {column!r} lacks the unit that other times have: add it."
        )
    prefixed = {amount for label, amount in bare.items() if label[0] in "tT"}
    if _could_be_ranks(prefixed):
        raise InputError(
            f"{listed(bare)} in {column!r} could be times or just their order: "
            "give the times with a unit, such as 0h and 24h."
        )


def _parse(label: str) -> tuple[Fraction, bool] | None:
    """A label's amount, and whether it had a unit and so is in hours."""
    if len(label) > 100:
        return None
    if is_number(label):
        return (Fraction(repr(float(label))), False) if math.isfinite(float(label)) else None
    text = re.sub(rf"^{_PREFIX}", "", " ".join(label.lower().replace("\u2212", "-").split()))
    if found := re.fullmatch(_UNIT_FIRST, text):
        return _amount(found[2]) * HOURS[found[1]], True
    sign, text = (-1 if text.startswith("-") else 1), text.lstrip("+-")
    if re.fullmatch(rf"(?:{_TERM} ?)+\.?", text):
        terms = re.findall(_TERM, text)
        return Fraction(sign * sum(_amount(number) * HOURS[unit] for number, unit in terms)), True
    return (sign * _amount(text), False) if re.fullmatch(_NUMBER, text) else None


def _amount(number: str) -> Fraction:
    return Fraction(re.sub("[,p]", ".", number))


def are_hours(labels: Iterable[str], column: str) -> bool:
    """Whether `to_hours` gives hours, because the labels or their column have a unit."""
    parsed = filter(None, map(_parse, set(labels)))
    return unit_of(column) is not None or any(has_unit for _, has_unit in parsed)


def is_time_label(label: str) -> bool:
    """Whether a label can be read as a time."""
    return _parse(label) is not None


def labels_in_names(names: Sequence[str]) -> list[str]:
    """The time label in each of several file or sheet names, whatever stands beside it."""
    stems = [stem(name).lower() for name in names]
    _refuse_split_decimals(names, [_COUNTED.sub("", each) for each in stems])
    found = [{match[0] for match in _IN_FILE_NAME.finditer(each)} for each in stems]
    if not any(found) and (numbers := _closing_numbers(stems)):
        return numbers
    shared = set.intersection(*found)  # such as the cell line H9
    labels = []
    for name, candidates in zip(names, found, strict=True):
        own = (candidates - shared) or candidates
        if len(own) != 1:
            raise InputError(
                f"{name!r} has no time column, and {'several times' if own else 'no time'} in its "
                "name: name each file like 'cells 24h.csv', or give the times with --cell-table."
            )
        labels.append(own.pop())
    return labels


def _refuse_split_decimals(names: Sequence[str], stems: list[str]) -> None:
    before = {at: found for at, s in enumerate(stems) if (found := _SPLIT_BEFORE_UNIT.search(s))}
    after = {at: found[1] for at, s in enumerate(stems) if (found := _SPLIT_AFTER_UNIT.search(s))}
    doubtful = [at for at, digits in after.items() if int(digits)]
    doubtful = doubtful if all(map(_DECIMALS.fullmatch, after.values())) else []
    # A number before every time numbers the files, unless all that follows it could be decimals.
    wholes, rests = ({found[group] for found in before.values()} for group in (1, 2))
    fractions = ("0" in wholes or len(wholes) > 1) and all(map(_DECIMALS.fullmatch, rests))
    if len(before) < len(stems) or fractions:
        doubtful += [
            at
            for at, found in before.items()
            if len(found[2]) == 1 or _DECIMALS.fullmatch(found[2])
        ]
    if doubtful:
        raise InputError(
            f"{names[doubtful[0]]!r} could have a decimal time in its name: write it with a point, "
            "as in 1.5h, or give the times with --cell-table."
        )


def _closing_numbers(stems: list[str]) -> list[str] | None:
    """The numbers that end the names, if they look like times: 0, 8, 24, but not 1, 2, 3."""
    split = [re.fullmatch(rf"(|.*[ _])(-?{_NUMBER})", each) for each in stems]
    numbers = [found[2] for found in split if found]
    starts = {found[1] for found in split if found}
    amounts = set(map(_amount, numbers))
    if len(numbers) < len(stems) or len(starts) > 1 or _could_be_ranks(amounts):
        return None
    return numbers if 0 in amounts or starts == {""} else None


def _could_be_ranks(amounts: set[Fraction]) -> bool:
    first = 0 if 0 in amounts else 1
    return len(amounts) > 1 and amounts == set(range(first, first + len(amounts)))
