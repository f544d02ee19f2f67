"""Rank the experiments that would best tell the candidate networks apart."""

from argparse import ArgumentParser
from typing import TYPE_CHECKING, Any

import wasabi
from wasabi.cli import perturbations
from wasabi.results.files import check_destination

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 10
_LEAST_BITS = 0.005


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    perturbations.add_source(parser, "for the whole ranking")
    perturbations.add_choices(parser, kinds="knockout", genes="the candidates' regulators")
    perturbations.add_times(parser, "when you could read the cells")
    add("--cells", metavar="N", type=int, help="that you would read at each time (default: 100)")


def run(
    *, folder: str, overwrite: bool, quiet: bool, out: str | None = None, **options: Any
) -> None:
    from wasabi.results.csvfiles import write_csv

    if out is not None:
        check_destination(out, overwrite)
    table = wasabi.suggest(folder, progress=False if quiet else None, **options)
    table["read_genes"] = [", ".join(genes) for genes in table["read_genes"]]
    table["read_times"] = [", ".join(f"{t:g}" for t in times) for times in table["read_times"]]
    if out is not None:
        write_csv(table, out)
    if not quiet:
        print(_summary(table, folder), *([f"Wrote {out}"] if out else []), sep="\n")


def _summary(table: pd.DataFrame, folder: str) -> str:
    useful = table[table["information"] >= _LEAST_BITS].head(_SHOWN)
    if useful.empty:
        return "The candidates agree on these experiments, so none would tell them apart."
    lines = [
        f"  {row.information:5.2f}  {row.perturbation} {row.gene}: "
        f"read {row.read_genes} at {row.read_times}"
        for row in useful.itertuples()
    ]
    flag = f"--{useful['perturbation'].iloc[0]} GENE"
    after = f"With the cells in hand: wasabi reweigh {folder} CELLS {flag} --out NEW_DIR"
    return "\n".join(["The best experiments, by expected information in bits:", *lines, "", after])
