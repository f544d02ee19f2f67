"""The largest data set that is accepted."""

from wasabi.errors import InputError

MAX_GENES = 2_000
MAX_CELLS = 1_000_000
MAX_VALUES = 100_000_000


def check_size(cells: int, genes: int) -> None:
    """Refuse a data set that has at least this many cells and selected genes, if too large."""
    fewer_cells = "select cells with --where COLUMN=VALUE, or save a random sample of them"
    if genes > MAX_GENES:
        raise InputError(
            f"The data have more than {MAX_GENES:,} genes, which is the limit: "
            "choose some with --top N or --genes FILE."
        )
    if cells > MAX_CELLS:
        raise InputError(
            f"The data have more than {MAX_CELLS:,} cells, which is the limit: {fewer_cells}."
        )
    if cells * genes > MAX_VALUES:
        raise InputError(
            f"Cells times genes exceed the limit of {MAX_VALUES:,}: "
            f"choose fewer genes with --top N or --genes FILE, {fewer_cells}."
        )
