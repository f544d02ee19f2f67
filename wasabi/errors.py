"""The errors that users are meant to read."""

import difflib
import functools
import math
from collections.abc import Callable
from numbers import Integral
from typing import Any


class InputError(ValueError):
    """The data, a setting or a folder cannot be used; the message gives the cause and remedy."""


class KeywordError(InputError, TypeError):
    """A function was given a keyword that it does not take."""


def checked_count(name: str, value: object, most: float = math.inf) -> int:
    """A whole number from 1 to `most`, which the user knows as `name`."""
    if not (isinstance(value, Integral) and 1 <= int(value) <= most):
        allowed = "of at least 1" if most == math.inf else f"from 1 to {most:,}"
        raise InputError(f"{name} must be a whole number {allowed}, not {value!r}.")
    return int(value)


def names_keywords[**Arguments, Returned](
    *passed_to: Callable[..., Any],
) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]:
    """Make a function refuse a mistyped keyword at once, naming the nearest right one.

    `passed_to` are the functions whose keywords it takes through its `**keywords`.
    """

    def decorate(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
        @functools.wraps(function)
        def checked(*values: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
            known = _keywords(function, True).union(*(_keywords(f, False) for f in passed_to))
            for name in sorted(keywords.keys() - known):
                (nearest,) = difflib.get_close_matches(name, sorted(known), 1, cutoff=0)
                raise KeywordError(
                    f"{function.__name__}() has no keyword {name!r}; the nearest is {nearest!r}."
                )
            return function(*values, **keywords)

        return checked

    return decorate


def _keywords(function: Callable[..., Any], positional: bool) -> set[str]:
    import inspect

    return {
        name
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
        or (positional and parameter.kind is parameter.POSITIONAL_OR_KEYWORD)
    }
