"""What the user has said about how to read the cells."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from wasabi.data.names import listed, several
from wasabi.data.units import SCALES
from wasabi.errors import InputError, checked_count

Names = Iterable[str] | str
Where = Mapping[str, Any] | Names


@dataclass(frozen=True)
class Options:
    """The keywords of `read` and `read_snapshot`, checked.

    Attributes
    ----------
    design
        What a design says was perturbed, such as `Gata1=0.2,Spi1`.
    follow_up
        Whether the cells follow an inference, and so need not have all `genes`, nor two times.
    detect
        Whether columns are given roles by their headings; not so in data that were read before.
    """

    time: str | None = None
    values: str | None = None
    detection_limit: float | None = None
    genes: list[str] | None = None
    top: int | None = None
    exclude: tuple[str, ...] = ()
    regulators: list[str] | None = None
    gene_names: str | None = None
    where: dict[str, list[str]] = field(default_factory=dict)
    cell_table: tuple[Any, ...] = ()
    genes_in: str | None = None
    layer: str | None = None
    sheet: str | None = None
    depth: str | None = None
    batch: str | None = None
    covariates: tuple[str, ...] = ()
    groups: str | None = None
    condition: str | None = None
    pool: tuple[str, ...] = ()
    design: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    follow_up: bool = False
    detect: bool = True

    def __post_init__(self) -> None:
        if self.values not in (None, *SCALES):
            raise InputError(f"--values must be one of {listed(SCALES)}, not {self.values!r}.")
        if self.genes_in not in (None, "rows", "columns"):
            raise InputError(f"--genes-in must be 'rows' or 'columns', not {self.genes_in!r}.")
        if self.top is not None:
            checked_count("--top", self.top)
        limit = self.detection_limit
        if limit is not None and not (isinstance(limit, Real) and math.isfinite(limit)):
            raise InputError(f"--detection-limit must be a number, not {limit!r}.")
        for name in ("time", "depth", "batch", "groups", "condition", "gene_names"):
            if not isinstance(getattr(self, name), str | None):
                raise InputError(f"--{name.replace('_', '-')} takes the name of one column.")
        if both := {self.condition, self.batch}.intersection(self.pool):
            raise InputError(f"{both.pop()!r} cannot be both pooled and used: drop one flag.")

    @property
    def selects_genes(self) -> bool:
        """Whether only some genes are wanted."""
        return self.genes is not None or self.top is not None

    @property
    def annotation_names(self) -> set[str]:
        """The columns that the user has named as something other than genes."""
        single = (self.time, self.depth, self.batch, self.groups, self.condition)
        names = (*single, *self.where, *self.covariates, *self.pool, *self.keep)
        return {name for name in names if name}

    def kept_genes(self, available: int) -> int:
        """How many of the available genes will be kept, as far as is known yet."""
        unknown = 0 if self.exclude else available
        return min(available, self.top or len(self.genes or ()) or unknown)


def parse_where(where: Where | None) -> dict[str, list[str]]:
    """The accepted labels by column, from a mapping or from texts such as `line=E14,R1`."""
    if isinstance(where, Mapping):
        return {str(column): list(map(str, several(labels))) for column, labels in where.items()}
    accepted: dict[str, list[str]] = {}
    for condition in map(str, several(where)):
        column, equals, labels = condition.partition("=")
        if not equals:
            raise InputError(f"--where takes COLUMN=VALUE or COLUMN=A,B, not {condition!r}.")
        accepted.setdefault(column.strip(), []).extend(map(str.strip, labels.split(",")))
    return accepted


def parse_names(names: Names | None) -> tuple[str, ...]:
    """Names from a list, or from texts such as `A,B`; the comma in a pattern's `{1,2}` stays."""
    texts = map(str, several(names))
    parts = (part.strip() for text in texts for part in re.split(r",(?!\d*})", text))
    return tuple(filter(None, parts))
