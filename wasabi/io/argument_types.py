"""The forms in which the public functions take a table, edges or genes; for annotations only."""

import os
from collections.abc import Iterable, Mapping, Sequence

import networkx as nx
import pandas as pd
from anndata import AnnData

Table = str | os.PathLike[str] | pd.DataFrame | pd.Series | Mapping[str, object] | AnnData
EdgeList = Table | nx.DiGraph | Iterable[Sequence[str | int]]
GeneList = Table | Iterable[str]
