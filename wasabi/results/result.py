"""What every kind of result has."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

import networkx as nx
import pandas as pd

from wasabi.data import LIKELY
from wasabi.results import display, saving
from wasabi.results.files import StrPath
from wasabi.results.folder import Folder

if TYPE_CHECKING:
    from anndata import AnnData


@dataclass(kw_only=True, eq=False, repr=False)
class Result:
    """Ranked edges and the candidate networks behind them.

    A subclass sets `kind` and adds fields, which are saved and loaded with these.

    Attributes
    ----------
    edges
        `regulator`, `target`, `sign` and `score` of every pair that was weighed, best first.
    candidates
        Whole networks, best first.
    notes
        What was read and assumed, in sentences for the user.
    provenance
        The version, input hashes, settings and seed that gave this result.
    """

    kind: ClassVar[str]

    edges: pd.DataFrame
    candidates: list[nx.DiGraph]
    notes: list[str] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def best(self) -> nx.DiGraph:
        """The first of the candidates."""
        return self.candidates[0]

    def save(self, path: StrPath, overwrite: bool = False) -> None:
        """Write a result folder for `wasabi.load`; `overwrite` replaces an earlier result there."""
        with Folder(path) as folder:
            if not overwrite:
                folder.refuse_any_run()
            self._write(folder)

    def write_to(self, adata: AnnData, key: str = "wasabi") -> None:
        """Put the edges, notes and provenance in `adata.uns[key]`, and `cells` in `adata.obs`."""
        from wasabi.io.write_back import write_back

        write_back(
            adata, self.edges, self.notes, self.provenance, key, getattr(self, "cells", None)
        )

    def _write(self, folder: Folder) -> None:
        values = {item.name: getattr(self, item.name) for item in fields(self) if item.init}
        folder.write(self.kind, values.pop("provenance"), values)

    @classmethod
    def _from_saved(cls, manifest: dict[str, Any], values: dict[str, Any]) -> Self:
        # A later version may add fields within the same format.
        known = {item.name: values[item.name] for item in fields(cls) if item.name in values}
        return cls(**known, provenance=manifest["provenance"])

    def _headline(self) -> str:
        likely = int((self.edges["score"] > LIKELY).sum())
        return (
            f"{self.kind} result: {likely} of {len(self.edges)} possible edges score "
            f"above {LIKELY}; candidate networks: {len(self.candidates)}"
        )

    def __repr__(self) -> str:
        return f"<{self._headline()}>"

    def _repr_html_(self) -> str:
        edges = self.edges[["regulator", "target", "sign", "score"]]
        return display.summary(self._headline(), edges, self.notes)


def file_names(kind: str) -> set[str]:
    """The files that a result of this kind may have, known before it is computed."""
    classes: list[type[Result]] = [
        Result,
        *(each for each in Result.__subclasses__() if each.kind == kind),
    ]
    tables = {item.name for each in classes for item in fields(each) if _is_table(item.type)}
    return {saving.FIELDS, saving.ARRAYS, *(f"{name}.csv" for name in tables)}


def _is_table(annotation: object) -> bool:
    return "DataFrame" in str(annotation) or "Series" in str(annotation)
