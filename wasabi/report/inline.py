"""Figures and numbers within a page."""

import io
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from wasabi.arrays import Array

_DOTS_PER_INCH = 160  # of the clouds of cells, which are images
# Matplotlib numbers its groups anew in each figure, and an id must be unique in a page.
_NUMBERED = re.compile(r'(?<=<g) id="[\w.]+_\d+"(?=[^<>]*>)')
_CODE = re.compile(r"(?<!\S)(--[a-z][a-z-]*|[a-z]+\.csv|wasabi (suggest|predict|screen|reweigh))")
_FONT = re.compile(r"font-family: [^;\"<>]*;? ?(?=[^<>]*>)")


@contextmanager
def page_style() -> Iterator[None]:
    """Draw the same page whatever the user's matplotlib settings, and leave those as they were."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams["svg.fonttype"] = "none"
        # Names stay text, so that the browser draws the letters which matplotlib's font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def with_code(sentence: str) -> Markup:
    """Escaped text, with flags, commands and the result's files set as code."""
    return Markup(_CODE.sub(r"<code>\g<0></code>", str(escape(sentence))))


def rounded(values: Array) -> list[float | None]:
    """Short numbers for the script, with None for NaN, which JSON lacks."""
    return [float(f"{value:.4g}") if math.isfinite(value) else None for value in values.tolist()]


def inline(figure: Figure, name: str) -> Markup:
    """The figure as an <svg> element in the page's font; matplotlib has escaped its text."""
    buffer = io.StringIO()
    metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with matplotlib.rc_context({"svg.hashsalt": name}):
        figure.savefig(buffer, format="svg", dpi=_DOTS_PER_INCH, metadata=metadata)
    text = buffer.getvalue()
    return Markup(_FONT.sub("", _NUMBERED.sub("", text[text.index("<svg") :])))
