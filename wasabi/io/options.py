"""What the user has said about how to read the cells."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from wasabi.data.names import listed
from wasabi.data.units import SCALES
from wasabi.errors import InputError

Where = Mapping[str, Any] | Iterable[str] | str


@dataclass(frozen=True)
class Options:
    """The keywords of `read`, checked; `keep` names more columns that are not genes.

    A `follow_up` to an inference need not have all the `genes`, nor more than one time.
    """

    time: str | None = None
    values: str | None = None
    detection_limit: float | None = None
    genes: list[str] | None = None
    top: int | None = None
    where: dict[str, list[str]] = field(default_factory=dict)
    cell_table: Any = None
    genes_in: str | None = None
    layer: str | None = None
    sheet: str | None = None
    keep: tuple[str, ...] = ()
    follow_up: bool = False

    def __post_init__(self) -> None:
        if self.values not in (None, *SCALES):
            raise InputError(f"--values must be one of {listed(SCALES)}, not {self.values!r}.")
        if self.genes_in not in (None, "rows", "columns"):
            raise InputError(f"--genes-in must be 'rows' or 'columns', not {self.genes_in!r}.")
        if self.top is not None and (not isinstance(self.top, Integral) or self.top < 1):
            raise InputError(f"--top must be a whole number of at least 1, not {self.top!r}.")
        if self.top is not None and self.genes is not None:
            raise InputError("Give either --genes or --top, not both.")
        limit = self.detection_limit
        if limit is not None and not (isinstance(limit, Real) and math.isfinite(limit)):
            raise InputError(f"--detection-limit must be a number, not {limit!r}.")

    @property
    def selects_genes(self) -> bool:
        """Whether only some genes are wanted."""
        return self.genes is not None or self.top is not None

    @property
    def annotation_names(self) -> set[str]:
        """The columns that the user has named as something other than genes."""
        return {name for name in (self.time, *self.where, *self.keep) if name}

    def kept_genes(self, available: int) -> int:
        """How many of the available genes will be kept, at most."""
        return min(available, len(self.genes) if self.genes else self.top or available)


def parse_where(where: Where | None) -> dict[str, list[str]]:
    """The accepted labels by column, from a mapping or from texts such as `line=E14,R1`."""
    if isinstance(where, Mapping):
        return {str(column): _labels(labels) for column, labels in where.items()}
    accepted: dict[str, list[str]] = {}
    for condition in _labels(where or []):
        column, equals, labels = condition.partition("=")
        if not equals:
            raise InputError(f"--where takes COLUMN=VALUE or COLUMN=A,B, not {condition!r}.")
        accepted.setdefault(column.strip(), []).extend(map(str.strip, labels.split(",")))
    return accepted


def _labels(labels: Any) -> list[str]:
    several = isinstance(labels, Iterable) and not isinstance(labels, str)
    return [str(label) for label in labels] if several else [str(labels)]
