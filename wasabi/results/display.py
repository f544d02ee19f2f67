"""What a notebook shows of a result or a prediction."""

import html
from collections.abc import Sequence

import pandas as pd

from wasabi.data.names import amount

_ROWS = 5


def summary(headline: str, table: pd.DataFrame, notes: Sequence[str]) -> str:
    """HTML of a headline and the first rows of a table, with the notes folded away."""
    parts = [f"<p><b>{html.escape(headline)}</b></p>"]
    if len(table):
        parts.append(table.head(_ROWS).to_html(index=False, float_format="{:.3g}".format))
    if notes:
        items = "".join(f"<li>{html.escape(note)}</li>" for note in notes)
        label = f"{amount(len(notes), 'note')} on what was assumed"
        parts.append(f"<details><summary>{label}</summary><ul>{items}</ul></details>")
    return "".join(parts)
