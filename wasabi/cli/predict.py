"""Predict the effects of a perturbation."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import wasabi
from wasabi.cli import perturbations
from wasabi.errors import InputError
from wasabi.results.files import check_destination, replacing

_SHOWN = 10
_COLUMNS = ["gene", "time", "baseline", "perturbed", "perturbed_low", "perturbed_high"]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    perturbations.add_source(parser, "for the mean of every gene at every time")
    add("--fates-out", metavar="FILE.csv", help="for the share of every cell type at every time")
    add("--cells-out", metavar="FILE", help="for the perturbed cells: .h5ad, or else CSV")
    perturbations.add_baseline(parser)
    perturbations.add_times(parser, "when to read the cells")
    add("--cells", metavar="N", type=int, help="to simulate at each time (default: 500)")
    perturbations.add_arguments(parser)


def run(
    *,
    folder: str,
    overwrite: bool,
    quiet: bool,
    out: str | None = None,
    fates_out: str | None = None,
    cells_out: str | None = None,
    **options: Any,
) -> None:
    from wasabi.results.csvfiles import write_csv

    paths = [path for path in (out, fates_out, cells_out) if path is not None]
    for path in paths:
        check_destination(path, overwrite)
    if len({Path(path).expanduser().resolve() for path in paths}) < len(paths):
        raise InputError("Two of the outputs name the same file: give each its own.")
    prediction = wasabi.predict(folder, progress=False if quiet else None, **options)
    if out is not None:
        prediction.save(out, overwrite)
    if fates_out is not None:
        write_csv(prediction.fates, fates_out)
    if cells_out is not None:
        _write_cells(prediction, cells_out)
    if not quiet:
        print(_summary(prediction, paths))


def _write_cells(prediction: "wasabi.Prediction", path: str) -> None:
    from wasabi.results.csvfiles import write_csv

    if path.lower().endswith(".h5ad"):
        with replacing(path) as draft:
            prediction.to_anndata().write_h5ad(draft)
    else:
        cells = prediction.cells
        types = cells.annotations[[cells.groups]].reset_index(drop=True)
        write_csv(cells.to_frame().join(types, rsuffix=" type"), path)


def _summary(prediction: "wasabi.Prediction", paths: list[str]) -> str:
    largest = prediction.largest[_COLUMNS]
    lines = [f"Predicted: {prediction.perturbation}.", *(f"- {n}" for n in prediction.notes), ""]
    if largest.empty:
        lines.append("No gene moves by more than 5% of its level.")
    else:
        table = largest.head(_SHOWN).to_string(index=False, float_format="{:.4g}".format)
        lines += ["The largest effects:", table]
    saved = f"Wrote {' and '.join(paths)}" if paths else "--out FILE.csv saves the whole table."
    return "\n".join([*lines, "", saved])
