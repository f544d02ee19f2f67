"""CSV files in which names stay text when a spreadsheet opens them."""

import re
from typing import Any

import pandas as pd

from wasabi.results.files import StrPath, replacing

# A lone + or - is a sign. Apostrophes before a formula get one more, so that it can be undone.
_FORMULA = re.compile(r"'*(\s*([=@]|[+-].)|[\t\r])", re.DOTALL)


def write_csv(table: pd.DataFrame, path: StrPath, *, index: bool = False, sep: str = ",") -> None:
    """Write `table` atomically, with an apostrophe before any text that would run as a formula."""
    table = table.reset_index(allow_duplicates=True) if index else table.copy(deep=False)
    for position, (_, column) in enumerate(table.items()):
        if not pd.api.types.is_numeric_dtype(column):
            table.isetitem(position, _defuse_column(column))
    with replacing(path) as draft:
        table.rename(columns=_defuse).to_csv(draft, sep=sep, index=False, lineterminator="\n")


def _defuse_column(column: pd.Series) -> pd.Series:
    # Few names fill many rows, and nearly always none of them is a formula.
    texts = column.astype(str).unique()
    if any(isinstance(text, str) and _FORMULA.match(text) for text in texts):
        return column.astype(object).map(_defuse)
    return column


def _defuse(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
