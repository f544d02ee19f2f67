"""Colours, from Okabe and Ito's palette for colour-blind readers, and the way to write labels."""

from typing import Any

import numpy as np

from wasabi.data.cells import TimeCourse

INK, MUTED, GREY, RULE, WASH, PAPER = "#1f2933", "#5f6b76", "#a9b2ba", "#d9dee3", "#f3f5f7", "white"
BLUE, VERMILION, GREEN, AMBER = "#0072b2", "#d55e00", "#009e73", "#e69f00"
MODEL, MODEL_LINE = "#f2c366", "#a86a00"  # what the model gives, where grey is what was observed
SIGN_COLOURS = {"+": BLUE, "-": VERMILION}
SIGN_WORDS = {"+": "activates", "-": "inhibits"}

# Whatever the user's settings, a name such as $x_$ is neither mathematics nor TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def short(name: str, most: int = 18) -> str:
    """A name on one line, cut in the middle, since identifiers often differ at their ends."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= most else f"{name[: (most - 1) // 2]}…{name[-(most // 2) :]}"


def time_label(data: TimeCourse) -> str:
    return f"time ({data.time_unit})" if data.time_unit else "time"


def moment(time: float, data: TimeCourse) -> str:
    """Such as "24 h", or "time 24" where the input gave no unit."""
    return f"{number(time, 4)} {data.time_unit}" if data.time_unit else f"time {number(time, 4)}"


def text_width(text: str, size: float) -> float:
    """A generous estimate in points: the page's font is the browser's, so none is exact."""
    return size * sum(
        1.0 if letter in "MWmw@…" or letter > "\u2e80" else 0.7 if letter.isupper() else 0.61
        for letter in text
    )


def number(value: float, digits: int = 3) -> str:
    """So many significant digits, with an exponent only for extreme values."""
    if value and not 1e-4 <= abs(value) < 1e6:
        return f"{value:.{digits - 1}e}"
    return np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")
