"""The two kinds of data set: a time course and a snapshot."""

from __future__ import annotations

import hashlib
import json
from dataclasses import KW_ONLY, asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from wasabi.data.names import Genes, amount, identifiers_of, listed
from wasabi.data.units import Units

if TYPE_CHECKING:
    from anndata import AnnData

STIMULUS = "stimulus"
CONTROL = "control"
DEPTH = "wasabi_depth"
BACKGROUND = "wasabi_background"
ARM_KINDS = ("knockout", "knockdown", "overexpress")


@dataclass(frozen=True, eq=False, repr=False)
class CellData:
    """What both kinds of data set hold.

    Attributes
    ----------
    values : (cells, genes)
    genes : (genes,)
    cells : (cells,)
        The names that the cells had in the input; by default their rows, from 0.
    annotations
        Text columns about the cells, indexed by their names.
    depth : (cells,), optional
        Each cell's total over the whole transcriptome.
    batches : (cells,), optional
        Each cell's library or replicate.
    covariates
        Known nuisances as numbers, indexed like `annotations`. A category has an indicator
        column for each label but its first.
    embedding : (cells, 2), optional
        Coordinates to draw the cells at, such as a UMAP.
    groups
        The column of `annotations` that holds cell types.
    notes
        What was read and assumed, in sentences for the user.
    units
        The scale that the values came on.
    sources
        The SHA-256 of each file that was read, by its name.
    """

    values: NDArray[np.float64]
    genes: tuple[str, ...]
    _: KW_ONLY
    cells: tuple[str, ...] = ()
    annotations: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: tuple[str, ...] = ()
    depth: NDArray[np.float64] | None = None
    batches: NDArray[np.str_] | None = None
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    embedding: NDArray[np.float64] | None = None
    groups: str | None = None
    units: Units = field(default_factory=Units)
    sources: dict[str, str] = field(default_factory=dict)

    per_cell: ClassVar[tuple[str, ...]] = ("values", "depth", "batches", "embedding")

    def __post_init__(self) -> None:
        cells = tuple(map(str, self.cells if len(self.cells) else range(len(self.values))))
        object.__setattr__(self, "cells", cells)
        index = pd.Index(cells, dtype=object)
        for name in ("annotations", "covariates"):
            table = getattr(self, name)
            if table.columns.empty:
                object.__setattr__(self, name, pd.DataFrame(index=index))
            elif len(table) == len(cells):
                object.__setattr__(self, name, table.set_axis(index))
        for name in {"arms", "batches"}.intersection(self.per_cell):
            if (labels := getattr(self, name)) is not None:
                object.__setattr__(self, name, np.asarray(labels, dtype=str))

    def subset(self, cells: ArrayLike) -> Self:
        """Some of the cells, given as a mask or as positions, with all that is known of them."""
        rows = np.arange(len(self.cells))[np.asarray(cells)]
        arrays = {name: getattr(self, name) for name in self.per_cell}
        kept: dict[str, Any] = {
            name: np.asarray(array)[rows] for name, array in arrays.items() if array is not None
        }
        kept["cells"] = tuple(self.cells[row] for row in rows)
        kept["annotations"] = self.annotations.iloc[rows]
        return replace(self, covariates=self.covariates.iloc[rows], **kept)

    def to_anndata(self) -> AnnData:
        """The values as `X`, with what is known of the cells in `obs` and `obsm`."""
        from anndata import AnnData

        adata = AnnData(self.values.copy(), self._obs(), pd.DataFrame(index=list(self.genes)))
        if codes := {gene: code for code, gene in identifiers_of(self.genes).items()}:
            adata.var["gene_ids"] = [codes.get(gene, gene) for gene in self.genes]
        if self.embedding is not None:
            adata.obsm["X_embedding"] = self.embedding.copy()
        return adata

    def to_saved(self) -> dict[str, Any]:
        """Arrays and JSON values from which `from_saved` rebuilds the data."""
        saved = {each.name: getattr(self, each.name) for each in fields(self)}
        for name, value in saved.items():
            if isinstance(value, tuple):
                saved[name] = list(value)
            elif isinstance(value, np.generic) or name in ("arms", "batches"):
                saved[name] = np.asarray(value).tolist()
        return saved | {
            "annotations": self._annotation_lists(),
            "covariates": {name: column.to_numpy() for name, column in self.covariates.items()},
            "units": asdict(self.units),
            "identifiers": identifiers_of(self.genes),
        }

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> Self:
        """The inverse of `to_saved`."""
        saved = dict(saved)
        rebuilt: dict[str, Any] = {
            "genes": Genes(saved["genes"], saved.pop("identifiers", None)),
            "notes": tuple(saved["notes"]),
            "annotations": pd.DataFrame(saved.get("annotations"), dtype=object),
            "covariates": pd.DataFrame(saved.get("covariates")),
            "units": Units(**saved.get("units", {})),
        }
        return cls(**saved | rebuilt)

    def _obs(self) -> pd.DataFrame:
        """The annotations, with the columns from which the other fields are read again."""
        labels = self.annotations.select_dtypes([object, "str"])
        obs = self.annotations.astype(dict.fromkeys(labels, str))
        known = {DEPTH: self.depth, "batch": self.batches}
        return obs.assign(**{name: column for name, column in known.items() if column is not None})

    def _annotation_lists(self) -> dict[str, list[str]]:
        return {str(name): list(map(str, column)) for name, column in self.annotations.items()}

    def _digest(self, labels: list[Any], *arrays: NDArray[np.float64] | None) -> str:
        named = {"batches": self.batches, "groups": self.annotations.get(self.groups)}
        labels += [[name, list(column)] for name, column in named.items() if column is not None]
        digest = hashlib.sha256(json.dumps([*labels, *self.covariates]).encode())
        for array in (self.values, *arrays, self.depth, self.covariates.to_numpy(float)):
            if array is not None:
                digest.update(np.ascontiguousarray(array, dtype="<f8").tobytes())
        return digest.hexdigest()

    def __repr__(self) -> str:
        lines = [
            f"{type(self).__name__} of {amount(len(self.cells), 'cell')} and "
            f"{amount(len(self.genes), 'gene')}"
        ]
        for name, labels in self._summary().items():
            lines += [f"  {name}: {listed(labels)}".replace("'", "")] if len(labels) else []
        return "\n".join(lines)

    def _summary(self) -> dict[str, Any]:
        return {
            "genes": self.genes,
            "batches": [] if self.batches is None else np.unique(self.batches),
            "covariates": self.covariates.columns,
            "annotations": self.annotations.columns,
        }


@dataclass(frozen=True, eq=False, repr=False)
class TimeCourse(CellData):
    """Independent cells, sampled at known times after a stimulus given at time 0.

    It has the attributes of `CellData`, with `values` on a linear scale on which 0 is "not
    detected", and these.

    Attributes
    ----------
    times : (cells,)
        Hours, or any other unit used throughout.
    counted
        Whether the values are counts with counting noise (UMIs) or continuous (RT-qPCR).
    time_unit
        "h" where the input said so.
    timed
        False for a screen without a time column, whose `times` are all 0.
    arms : (cells,), optional
        Each cell's condition, by its label.
    arm_kind
        One of `ARM_KINDS`, if the labels name genes that were perturbed in that way.
    background : (cells, up to 20), optional
        The leading principal components of the log-normalised genes that are not in `genes`.
    """

    times: NDArray[np.float64]
    counted: bool = True
    _: KW_ONLY
    time_unit: str | None = None
    timed: bool = True
    arms: NDArray[np.str_] | None = None
    arm_kind: str | None = None
    background: NDArray[np.float64] | None = None

    per_cell = (*CellData.per_cell, "times", "arms", "background")

    @cached_property
    def sampling_times(self) -> NDArray[np.float64]:
        """The distinct times, in order."""
        return np.unique(self.times)

    @cached_property
    def time_index(self) -> NDArray[np.intp]:
        """Each cell's position in `sampling_times`."""
        return np.searchsorted(self.sampling_times, self.times)

    @cached_property
    def samples(self) -> pd.DataFrame:
        """A row per `time`, `condition` and `batch`, sorted so, with its number of `cells`.

        Without arms the condition is "control", and without batches the batch is "".
        """
        labels = {
            "time": self.times,
            "condition": CONTROL if self.arms is None else self.arms,
            "batch": "" if self.batches is None else self.batches,
        }
        return pd.DataFrame(labels).groupby(list(labels)).size().rename("cells").reset_index()

    def to_frame(self, *, annotations: bool = False) -> pd.DataFrame:
        """A row per cell: `time`, the arm if there are arms, then a column per gene.

        With `annotations`, the cells' names are the index, and their annotations, batch and
        depth stand before the genes.
        """
        about = self._obs() if annotations else pd.DataFrame(self.design())
        genes = pd.DataFrame(self.values, columns=list(self.genes))
        frame = pd.concat([about.reset_index(drop=True), genes], axis=1)
        return frame.set_axis(pd.Index(self.cells, name="cell")) if annotations else frame

    def to_anndata(self) -> AnnData:
        """The linear values as `X`, with the times, arms and annotations in `obs`."""
        adata = super().to_anndata()
        if self.background is not None:
            adata.obsm[BACKGROUND] = self.background.copy()
        return adata

    def digest(self) -> str:
        """A hash of everything that a result depends on, whatever file it came from."""
        arms = [] if self.arms is None else [self.arm_kind, self.arms.tolist()]
        return self._digest([self.genes, bool(self.counted), *arms], self.times, self.background)

    def design(self) -> dict[str, Any]:
        """The times and the arms, where there are any, under the headings that they are read by."""
        arms = {} if self.arms is None else {self.arm_kind or "condition": self.arms}
        return ({"time": self.times} if self.timed else {}) | arms

    def _obs(self) -> pd.DataFrame:
        design = self.design()
        obs = super()._obs().assign(**design)
        return obs[[*design, *obs.columns.drop(list(design))]]

    def _summary(self) -> dict[str, Any]:
        times = [f"{time:g}" for time in self.sampling_times] if self.timed else []
        return {
            f"times ({self.time_unit})" if self.time_unit else "times": times,
            self.arm_kind or "conditions": [] if self.arms is None else np.unique(self.arms),
        } | super()._summary()


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot(CellData):
    """Cells caught at unknown stages of one process.

    It has the attributes of `CellData`. The `values` are on the scale given, which noise may
    take below zero, unless they were converted from the one in `units`.

    Attributes
    ----------
    root
        The cell that the input names as the start (scanpy's `iroot`).
    """

    cells: tuple[str, ...] = ()
    annotations: pd.DataFrame = field(default_factory=pd.DataFrame)
    _: KW_ONLY
    root: str | None = None

    def to_frame(self) -> pd.DataFrame:
        """A row per cell, indexed by its name: the annotations, then a column per gene."""
        genes = pd.DataFrame(self.values, columns=list(self.genes))
        frame = pd.concat([self._obs().reset_index(drop=True), genes], axis=1)
        return frame.set_axis(pd.Index(self.cells, name="cell"))

    def digest(self) -> str:
        """A hash of everything that a result depends on, whatever file it came from."""
        annotations = sorted(self._annotation_lists().items())
        root = [] if self.root is None else [self.root]
        return self._digest([self.genes, self.cells, annotations, *root])
