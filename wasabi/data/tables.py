"""The small tables that go with the cells: rates, kinetics, edges, genes and pseudotime."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd


def _frame(source: Any) -> pd.DataFrame:
    frame = source.copy() if isinstance(source, pd.DataFrame) else pd.read_csv(source)
    frame.attrs["notes"] = []
    return frame


def read_rates(source: Any, genes: Sequence[str]) -> pd.DataFrame:
    """Known rates, indexed by gene."""
    frame = _frame(source)
    frame = frame.set_index("gene") if "gene" in frame else frame
    return frame[frame.index.isin(genes)]


def read_decay(source: Any, genes: Sequence[str]) -> pd.DataFrame:
    """mRNA after transcription was blocked: gene, time, chase, value."""
    frame = _frame(source)
    return frame.loc[frame["gene"].isin(genes), ["gene", "time", "chase", "value"]]


def read_proteins(source: Any, genes: Sequence[str]) -> pd.DataFrame:
    """Bulk protein levels: gene, time, value."""
    frame = _frame(source)
    return frame.loc[frame["gene"].isin(genes), ["gene", "time", "value"]]


def read_edges(source: Any, genes: Sequence[str]) -> pd.DataFrame:
    """Edges: regulator, target, sign."""
    frame = _frame(source).rename(columns={"Gene1": "regulator", "Gene2": "target", "Type": "sign"})
    frame["sign"] = frame["sign"].map({"+": 1, "-": -1, 1: 1, -1: -1}) if "sign" in frame else 0
    return frame[["regulator", "target", "sign"]]


def read_gene_list(source: Any, genes: Sequence[str]) -> list[str]:
    """Gene names."""
    names = source if isinstance(source, list | tuple) else pd.read_csv(source, header=None)[0]
    return sorted(set(names) & set(genes))


def read_pseudotime(source: Any, cells: Sequence[str]) -> pd.DataFrame:
    """A column per branch and a row per cell."""
    return _frame(source).reindex(list(cells))
