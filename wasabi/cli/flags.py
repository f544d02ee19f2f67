"""Flags that several commands share. Each is a keyword of the Python interface, with dashes."""

from argparse import ArgumentParser


def add_reading(parser: ArgumentParser, *, timed: bool, selecting: bool = True) -> None:
    """DATA, and the keywords of `wasabi.read` or, if not `timed`, of `wasabi.read_snapshot`."""
    several = "; or one for each sample, or their folder or sample sheet" if timed else ""
    parser.add_argument(
        "data",
        metavar="DATA",
        nargs="+",
        help=f"a table, .h5ad, .zarr, .loom or Cell Ranger's output{several}",
    )
    add = parser.add_argument_group("reading the data").add_argument
    if timed:
        add("--time", metavar="COLUMN", help="where the cells' times are (default: time)")
    add("--values", metavar="SCALE", help="counts, molecules, ct, log2 or log1p")
    add("--detection-limit", metavar="X", type=float, help="values at or beyond X are not detected")
    if selecting:
        add("--genes", metavar="FILE", help="use the genes listed here, or highly_variable")
        add("--top", metavar="N", type=int, help="use only the N genes that change most")
        add("--exclude", metavar="PATTERN", action="append", help="genes to leave out, as 'mt-*'")
    add("--gene-names", metavar="COLUMN", help="the column of var that holds the symbols")
    add("--where", metavar="COLUMN=A[,B]", action="append", help="use only these cells; repeatable")
    add("--cell-table", metavar="FILE", action="append", help="a row per cell or per sample")
    add("--genes-in", metavar="rows|columns", help="which way round the table is")
    add("--layer", metavar="NAME", help="the layer of an .h5ad file to read, or X, or raw")
    add("--sheet", metavar="NAME", help="the sheet of an Excel file to read")
    add = parser.add_argument_group("what is known about the cells").add_argument
    add("--depth", metavar="COLUMN", help="each cell's total count (default: total_counts)")
    add("--batch", metavar="COLUMN", help="libraries or replicates (default: batch)")
    add("--covariates", metavar="A,B", action="append", help="nuisances, such as cycle scores")
    if timed:
        add("--groups", metavar="COLUMN", help="cell types, for the checks and the fates")
        add("--condition", metavar="COLUMN", help="each cell's arm (default: knockout, condition)")
        add("--pool", metavar="COLUMN", action="append", help="treat this column's labels as one")


def add_running(parser: ArgumentParser, *, needs_folder: bool = True) -> None:
    """Where and how an inference runs."""
    add = parser.add_argument_group("running").add_argument
    add(
        "--out",
        metavar="DIR",
        required=needs_folder,
        help="the result folder; the same command resumes an interrupted run there",
    )
    add("--overwrite", action="store_true", help="replace another run's result or progress")
    add("--seed", metavar="N", type=int, help="of the random numbers (default: 0)")
    add("--jobs", metavar="N", type=int, help="cores to use (default: all)")
    add("--scheduler", metavar="ADDRESS", help="compute on this Dask cluster")
    add("--quiet", action="store_true", default=False, help="print nothing but errors")
