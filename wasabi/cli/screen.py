"""Rank every gene's perturbation by its effect on a cell type or a gene."""

from argparse import ArgumentParser
from typing import TYPE_CHECKING, Any

import wasabi
from wasabi.cli import perturbations
from wasabi.results.files import check_destination

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 5
_NEGLIGIBLE = 0.05  # of the target's level


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    perturbations.add_source(parser, "for the whole ranking")
    add("--target", metavar="NAME", help="a cell type or a gene (default: every type)")
    perturbations.add_choices(parser, kinds="knockout and overexpress", genes="all")
    perturbations.add_baseline(parser)
    add("--start", metavar="T|before", help="when the perturbations begin (default: 0)")
    add("--time", metavar="T", type=float, help="when to read the cells (default: the last time)")
    add("--cells", metavar="N", type=int, help="to simulate for each perturbation (default: 1200)")


def run(
    *, folder: str, overwrite: bool, quiet: bool, out: str | None = None, **options: Any
) -> None:
    from wasabi.results.csvfiles import write_csv

    if out is not None:
        check_destination(out, overwrite)
    table = wasabi.screen(folder, progress=False if quiet else None, **options)
    if out is not None:
        write_csv(table, out)
    if not quiet:
        print(*(_summary(rows) for _, rows in table.groupby("target")), sep="\n\n")
        print(f"\nWrote {out}" if out else "\n--out FILE.csv saves the whole ranking.")


def _summary(rows: pd.DataFrame) -> str:
    first = rows.iloc[0]
    lines = [f"{first['target']} is {first['baseline']:.3g} at time {first['time']:g} unperturbed."]
    notable = rows[rows["effect"].abs() > max(_NEGLIGIBLE * abs(first["baseline"]), 0.01)]
    for verb, ranked in (
        ("Raised", notable.query("effect > 0")),
        ("Lowered", notable.query("effect < 0")[::-1]),
    ):
        lines.append(f"  {verb} by" + (" nothing." if ranked.empty else ":"))
        lines += [
            f"    {row.perturbation} {row.gene}: to {row.perturbed:.3g} "
            f"({row.effect:+.2g}; networks {row.effect_low:+.2g} to {row.effect_high:+.2g})"
            for row in ranked.head(_SHOWN).itertuples()
        ]
    return "\n".join(lines)
