"""The largest data set that is accepted."""

from wasabi.errors import InputError
from wasabi.io.options import Options

MAX_GENES = 2_000
MAX_CELLS = 1_000_000
MAX_VALUES = 100_000_000
_MAX_STORED_CELLS, _MAX_STORED_GENES, _MAX_STORED_ENTRIES = 10_000_000, 500_000, 2_000_000_000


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


def check_stored(
    cells: int, genes: int, options: Options, entries: int = 0, *, marked: bool = False
) -> None:
    """Refuse a file by its dimensions; `marked` says that it marks the genes to keep."""
    if genes > _MAX_STORED_GENES or cells > _MAX_STORED_CELLS or entries > _MAX_STORED_ENTRIES:
        raise InputError(
            f"The file has {cells:,} cells and {genes:,} genes, and the limit before selection is "
            f"{_MAX_STORED_CELLS:,} cells, {_MAX_STORED_GENES:,} genes and "
            f"{_MAX_STORED_ENTRIES:,} values that are not 0: save a part of it."
        )
    check_size(0 if options.where else cells, 0 if marked else options.kept_genes(genes))
