"""Write a result for Cytoscape, BEELINE, scanpy or an SBML simulator."""

import inspect
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import wasabi
from wasabi.cli import perturbations
from wasabi.errors import InputError

_FORMATS = {
    ".graphml": "graphml",
    ".sif": "sif",
    ".csv": "beeline",
    ".tsv": "beeline",
    ".h5ad": "h5ad",
    ".sbml": "sbml",
    ".xml": "sbml",
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="a result folder")
    add(
        "--out",
        metavar="FILE",
        required=True,
        help="its ending picks the format: .graphml or .sif (the network), .csv (BEELINE's ranked "
        "edges), .h5ad (simulated cells), .sbml or .xml (a snapshot's equations)",
    )
    add("--format", dest="form", choices=sorted({*_FORMATS.values()}), help="whatever the ending")
    add("--overwrite", action="store_true", help="replace FILE if it exists")
    add(
        "--cutoff",
        metavar="SCORE",
        type=float,
        help="graphml, sif: edges above this (default: 0.5)",
    )
    add("--candidate", metavar="N", type=int, help="this whole network, where 1 is the best")
    add("--branch", metavar="NAME", help="sbml: the branch to follow (default: the first)")
    perturbations.add_times(parser, "h5ad: when to read the cells")
    add("--cells", metavar="N", type=int, help="h5ad: at each time (default: 500)")
    add("--seed", metavar="N", type=int, help="h5ad: of the random numbers (default: 0)")


def run(*, folder: str, out: str, form: str | None = None, **options: Any) -> None:
    form = form or _FORMATS.get(Path(out).suffix.lower())
    if form is None:
        raise InputError(f"End the name {out} in one of {', '.join(_FORMATS)}, or give --format.")
    write = getattr(wasabi.export, form)
    if unused := sorted(options.keys() - inspect.signature(write).parameters):
        raise InputError(f"--{unused[0]} does not apply to the {form} format: leave it out.")
    write(wasabi.load(folder), out, **options)
    print(f"Wrote {out}")
