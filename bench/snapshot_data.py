"""The public data sets of the snapshot benchmarks, found through WASABI_DATA."""

import pandas as pd

from bench.public import data_folder

BEELINE = ("dyn-LI", "dyn-LL", "dyn-BF", "dyn-BFC", "dyn-TF", "HSC", "mCAD")


def beeline(network, run):
    """The expression file, its earliest cell, and the true edges."""
    folder = data_folder() / "beeline" / network / str(run)
    path = folder / "ExpressionData.csv"
    cells = pd.read_csv(path, index_col=0, nrows=0).columns
    # A cell's name holds its time, which serves here to pick the root and for nothing else.
    root = min(cells, key=lambda name: float(".".join(name.split("_")[1:])))
    truth = pd.read_csv(folder / "refNetwork.csv")
    return path, root, set(zip(truth["Gene1"], truth["Gene2"], strict=True))


def blood():
    return pd.read_csv(data_folder() / "moignard2013" / "cells.csv", index_col=0)


def embryos():
    """Ct, with 28 for not detected, and the column `stage`."""
    table = pd.read_csv(data_folder() / "guo2010" / "ct.csv", index_col=0)
    return table.drop(columns="stage").clip(upper=28).assign(stage=table["stage"])


def hidden_times():
    """Time courses as snapshots: each one's name, counts, times, and totals or None."""
    folder = data_folder()
    semrau = pd.read_csv(folder / "semrau2017" / "cells.csv")
    yield "semrau2017", semrau.drop(columns="time"), semrau["time"], None
    pacini = pd.read_csv(folder / "pacini2021" / "cells.csv.gz")
    panel = pacini[(folder / "pacini2021" / "panel.txt").read_text().split()]
    yield "pacini2021", panel, pacini["time"], pacini["total"]
    yield "pacini2021, no totals", panel, pacini["time"], None
    others = pacini.drop(columns=["time", "total", *panel])
    yield "pacini2021, other genes", others, pacini["time"], pacini["total"]
