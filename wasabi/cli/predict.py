"""Predict the effects of a perturbation."""

from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING, Any

import wasabi
from wasabi.cli import perturbations
from wasabi.cli.summary import bullets
from wasabi.errors import InputError
from wasabi.results.files import check_destination, replacing

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 10
_HINT = "--report FILE.html draws this with the cell types, and --out FILE.csv saves every gene."


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    perturbations.add_source(parser, "for the mean of every gene at every time")
    add("--fates-out", metavar="FILE.csv", help="for the share of every cell type at every time")
    add("--cells-out", metavar="FILE", help="for the perturbed cells: .h5ad, or else CSV")
    add("--report", metavar="FILE.html", help="for a page with the prediction's pictures")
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
    report: str | None = None,
    **options: Any,
) -> None:
    from wasabi.results.csvfiles import write_csv

    paths = [path for path in (out, fates_out, cells_out, report) if path is not None]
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
    if report is not None:
        wasabi.write_report(prediction, report, overwrite=overwrite)
    if not quiet:
        typed = fates_out is not None or report is not None or "groups" in options
        saved = f"Wrote {' and '.join(paths)}" if paths else _HINT
        parts = [_effects(prediction), _fates(prediction) if typed else "", saved]
        notes = bullets(prediction.notes)
        print(f"Predicted: {prediction.perturbation}.", *[notes] * bool(notes), "", sep="\n")
        print(*filter(None, parts), sep="\n\n")


def _write_cells(prediction: wasabi.Prediction, path: str) -> None:
    from wasabi.results.csvfiles import write_csv

    if path.lower().endswith(".h5ad"):
        with replacing(path) as draft:
            prediction.to_anndata().write_h5ad(draft)
    else:
        cells = prediction.cells
        types = cells.annotations[[cells.groups]].reset_index(drop=True)
        write_csv(cells.to_frame().join(types, suffixes=("", " type")), path)


def _effects(prediction: wasabi.Prediction) -> str:
    if (largest := prediction.largest).empty:
        return "No gene moves by more than 5% of its level."
    return _table("The largest effects", largest, prediction, "{:.3g}", "--out")


def _fates(prediction: wasabi.Prediction) -> str:
    from wasabi.checks.predicted import changed_fates

    if (changed := changed_fates(prediction)).empty:
        return "No cell type changes by as much as 2% of the cells."
    changed = changed.rename(columns={"group": "type"})
    return _table("The cell types that change", changed, prediction, "{:.0%}", "--fates-out")


def _table(
    heading: str, rows: pd.DataFrame, prediction: wasabi.Prediction, form: str, flag: str
) -> str:
    from wasabi.checks.predicted import agreement

    first, result = rows.head(_SHOWN), prediction.result
    unit = result and result.kind == "time-course" and result.data.time_unit
    text = first[["baseline", "perturbed", "perturbed_low", "perturbed_high"]].map(form.format)
    columns = {
        "time": first["time"].map(lambda time: f"{time:g} {unit or ''}".strip()),
        "unperturbed": text["baseline"],
        "perturbed": text["perturbed"],
        "95% interval": text["perturbed_low"] + " to " + text["perturbed_high"],
        "networks": agreement(first),
    }
    table = first.iloc[:, :1].assign(**columns).to_string(index=False)
    rest = f"\nand {len(rows) - _SHOWN} more, which {flag} saves." * (len(rows) > _SHOWN)
    return f"{heading}:\n{table}{rest}"
