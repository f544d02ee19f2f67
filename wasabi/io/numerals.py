"""Numbers as people and spreadsheets spell them."""

import math
import re
from collections.abc import Sequence

from wasabi.errors import InputError

_MISSING = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "<na>", "nat", "none", "null"])
_UNDETECTED = frozenset(["undetermined", "undetected", "not detected", "no ct", "nd", "n.d."])
_SPACES = " \u00a0\u202f'\u2019"
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{other}{_SPACES}]\d{{3}})+(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
_WHOLE = re.compile(r"(-?\d+)[.,]00?")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+(?:[eE][-+]?\d+)?")
_COULD_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def decimal_mark(text: str, delimiter: str) -> str | None:
    """The decimal mark that the numbers in delimited text use; None if nothing tells."""
    if delimiter != ";" and ('"' if delimiter == "," else ",") not in text:
        return "." if "." in text else None
    doubtful, votes = [], []
    for found in _marked_numbers(delimiter).finditer(text):
        number = found[1] or found[2]
        mark = max(".,", key=number.rfind)
        if _COULD_BE_THOUSANDS.fullmatch(number) and (mark == "," or delimiter == ";"):
            doubtful.append(number)
        else:  # a mark that comes twice separates thousands
            votes.append(mark if number.count(mark) == 1 else ".,".replace(mark, ""))
        if len(votes) == 200:
            break
    # Thousands are the exception in a table of counts; three fixed decimals are the rule.
    usual = doubtful[0][-4] if doubtful and 2 * len(doubtful) >= text.count(delimiter) else None
    voted = max(".,", key=votes.count) if votes else None
    if not doubtful or len({usual, voted} - {None}) == 1:
        return voted or usual
    if delimiter == "," and not votes:
        return "."
    raise InputError(
        f"{doubtful[0]!r} could have a decimal mark or a thousands separator: "
        "save the table with decimal points and no separators."
    )


def _marked_numbers(delimiter: str) -> re.Pattern[str]:
    """Whole fields that are numbers with a point or a comma: quoted (group 1) or bare (2)."""
    marks = "." if delimiter == "," else ".,"
    quoted = rf'"([-+]?[\d{_SPACES}]*[.,][\d.,]*\d(?:[eE][-+]?\d+)?)"'
    bare = rf"([-+]?(?:\d[\d\u00a0\u202f]*)?[{marks}][\d{marks}]*\d(?:[eE][-+]?\d+)?)"
    return re.compile(rf"(?<![^{delimiter}\n]) ?(?:{quoted}|{bare}) ?(?![^{delimiter}\n])")


def plain(field: str, mark: str | None) -> str:
    """A field without surrounding space and, if it is a number, spelled as Python spells it."""
    field = field.strip()
    if field.isalnum():
        return field
    if whole := _WHOLE.fullmatch(field):
        return whole[1]
    number = field.replace("\u2212", "-")
    if _GROUPED[mark or "."].fullmatch(number):
        return re.sub(rf"[^-\d{mark or '.'}]", "", number).replace(",", ".")
    if mark == "," and _DECIMAL_COMMA.fullmatch(number):
        return number.replace(",", ".")
    return number if number != field and is_number(number) else field


def is_number(field: str) -> bool:
    """Whether a plain field is a number. (`1_2` is one to Python, but a name to users.)"""
    try:
        return not math.isnan(float(field)) and "_" not in field
    except ValueError:
        return False


def is_missing(field: str) -> bool:
    """Whether a field stands for no value."""
    return field.casefold() in _MISSING


def to_value(field: str) -> float | None:
    """A plain field as a number: NaN if missing, infinite if undetected, None if other text."""
    if is_number(field):
        return float(field)
    if is_missing(field):
        return math.nan
    return math.inf if field.casefold() in _UNDETECTED else None


def is_numeral(field: str) -> bool:
    """Whether a field, as written, is a number."""
    return is_number(plain(field, ","))


def mostly_text(fields: Sequence[str]) -> bool:
    """Whether fields, as written, are more often words than numbers."""
    if "".join(fields).replace(".", "").isdigit():
        return False
    numerals = [is_numeral(each) for each in fields if is_number(each) or to_value(each) is None]
    return 2 * sum(numerals) < len(numerals)
