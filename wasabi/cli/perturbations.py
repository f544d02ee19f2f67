"""The flags that describe a perturbation, as keywords of `wasabi.predict`."""

from argparse import ArgumentParser, ArgumentTypeError
from typing import Any


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the perturbation (flags repeat and combine)").add_argument
    add("--knockout", metavar="GENE", action="append", help="stop its transcription")
    add(
        "--knockdown",
        metavar="GENE[=SHARE]",
        type=_optional_number,
        action="append",
        help="leave this share of its transcription (default: 0.2)",
    )
    add(
        "--overexpress",
        metavar="GENE[=LEVEL]",
        type=_optional_number,
        action="append",
        help="transcribe it at this many times its full rate (default: 2)",
    )
    add("--remove-edge", metavar="'A->B'", action="append", help="B behaves as if A were absent")
    add(
        "--scale",
        metavar="PARAMETER:GENE=FACTOR",
        type=_named_number,
        action="append",
        help="multiply a rate or threshold, as in d0:B=3 or 'threshold:A->B=0.5'",
    )
    add(
        "--set-to",
        metavar="PARAMETER:GENE=VALUE",
        type=_named_number,
        action="append",
        help="give it a new value",
    )
    add(
        "--stimulus",
        metavar="TIME=DOSE,...",
        type=_schedule,
        action="extend",
        help="doses from each time on, where 1 is the experiment's: 0=1,24=0 withdraws it at 24",
    )
    add(
        "--start",
        metavar="T|before",
        type=_time_or_word,
        help="when all but the stimulus begins to act (default: 0)",
    )


def add_times(parser: ArgumentParser, purpose: str) -> None:
    text = f"{purpose}; repeatable, or as T,T,... (default: the data's)"
    parser.add_argument(
        "--times", metavar="T", type=_numbers, nargs="+", action="extend", help=text
    )


def keywords(options: dict[str, Any]) -> dict[str, Any]:
    """Parsed flags as the Python interface takes them."""
    paired = ("knockdown", "overexpress", "scale", "set_to", "stimulus")
    converted: dict[str, Any] = {name: dict(options[name]) for name in paired if name in options}
    if "times" in options:
        converted["times"] = [time for times in options["times"] for time in times]
    return options | converted


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number") from None


def _numbers(text: str) -> list[float]:
    return [_number(part) for part in text.split(",")]


def _named_number(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    if not name:
        raise ArgumentTypeError(f"{text!r} lacks =NUMBER")
    return name, _number(number)


def _optional_number(text: str) -> tuple[str, float | None]:
    return _named_number(text) if "=" in text[1:] else (text, None)


def _schedule(text: str) -> list[tuple[float, float]]:
    if "=" not in text:
        return [(0.0, _number(text))]
    return [(_number(time), dose) for time, dose in map(_named_number, text.split(","))]


def _time_or_word(text: str) -> float | str:
    return text if text.isalpha() else _number(text)
