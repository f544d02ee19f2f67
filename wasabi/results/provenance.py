"""What decides a result: the version, kind, inputs, settings and seed."""

import json
import textwrap
from numbers import Integral
from typing import Any

import numpy as np

import wasabi
from wasabi.errors import InputError

_SEED_LIMIT = 2**63


def checked_seed(seed: int) -> int:
    """The seed as a plain integer, if it is a valid one."""
    if not isinstance(seed, Integral) or not 0 <= seed < _SEED_LIMIT:
        raise InputError(f"The seed must be a whole number from 0 to 2**63 - 1, not {seed!r}.")
    return int(seed)


def describe(
    kind: str, inputs: dict[str, str], settings: dict[str, Any], seed: int
) -> dict[str, Any]:
    """The provenance of a run, as it will read back from JSON."""
    provenance = {
        "version": wasabi.__version__,
        "kind": kind,
        "inputs": inputs,
        "settings": settings,
        "seed": checked_seed(seed),
    }
    text = json.dumps(provenance, default=lambda value: np.asarray(value).tolist())
    return json.loads(text, parse_constant=str)  # As text, infinity is valid JSON and NaN equal.


def difference(saved: dict[str, Any], wanted: dict[str, Any]) -> str | None:
    """How `saved` differs, to follow the words "a result"; None if it does not."""
    if saved.get("kind") != wanted["kind"]:
        return f"of another kind ({saved.get('kind')})"
    if changed := _changed(saved["inputs"], wanted["inputs"]):
        return f"from other data ({', '.join(changed[:3])})"
    was, now = ({**run["settings"], "seed": run["seed"]} for run in (saved, wanted))
    if changed := _changed(was, now):
        name = changed[0]
        return f"with other settings ({name} {_brief(was.get(name))}, not {_brief(now.get(name))})"
    if saved["version"] != wanted["version"]:
        return f"from another version of wasabi ({saved['version']})"
    return None


def _changed(was: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [name for name in was | now if was.get(name) != now.get(name)]


def _brief(value: Any) -> str:
    return textwrap.shorten(repr(value), 40, placeholder="...")
