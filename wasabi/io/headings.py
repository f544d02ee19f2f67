"""What the names in a table say: which way round it is, and which columns are not genes."""

import re
from collections.abc import Collection, Iterable, Sequence

from wasabi.data.names import listed
from wasabi.errors import InputError
from wasabi.io.options import Options
from wasabi.io.times import is_time_column, split_unit

# In order of preference, where a table has several.
CELL_HEADINGS = (
    *("cell", "cells", "cellid", "cellname", "barcode", "barcodes", "cellbarcode", "obsnames"),
)
ROW_HEADINGS = (
    *CELL_HEADINGS,
    "id",
    "sample",
    "sampleid",
    "samplename",
    "name",
    "index",
    "rownames",
)
GENE_HEADINGS = (
    *("gene", "genes", "symbol", "genesymbol", "genename", "genenames", "geneshortname"),
    *("geneid", "geneids", "feature", "features", "varnames", "assay"),
)
_ABOUT_CELLS = re.compile(
    r"|unnamed\d+|level\d|no|nr|number|row|rowid|cell(no|nr|num|number|index|idx|type)|idx"
    r"|(well|plate|chip|batch|replicate|rep|run|lane|donor|patient|animal|mouse|embryo|sample"
    r"|experiment|cluster|group|branch)(id|no|number)?|clusters|seuratclusters|leiden|louvain"
    r"|knockout|knockdown|perturbation|genotype|condition|treatment"
    r"|dose|stage|phase|fate|label|origident|days?|hours?|minutes"
    r"|(dpt)?pseudotime\d*|(wasabi)?depth|libsize|librarysize|sizefactors?|total|totalcounts\w*"
    r"|n(counts?|genes|features?|umis?)(rna|bycounts)?|(percent|pctcounts)(mt|mito|ribo)"
    r"|(umap|tsne)[123]|doubletscore"
    r"|(s|g2m|cellcycle|cc)(score|difference)|\w+snnres\d*|(leiden|louvain)\w+|log1p\w+"
    r"|(pctcounts|percent|ncount|nfeature)\w+"
)
_SCORE_OR_AXIS = re.compile(r"(?i).+[_. ]score\d*|(x_)?(pc|pca|dc|harmony|scvi)[_ ]\d+")
_MONTH = r"(jan|feb|m[a\u00e4]r|mrz|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_DATE = re.compile(
    rf"(?i)\d\d?[-/. ]+{_MONTH}([-/. ]\d+)?|{_MONTH}[-/ ]\d\d"
    r"|\d{4}-\d\d-\d\d( 00:00:00)?|\d\d?[/.]\d\d?[/.]\d\d(\d\d)?"
)
_SERIAL_DATE = re.compile(r"(3[6-9]|4[0-7])\d{3}")
_ABOUT_GENES = re.compile(r"|unnamed\d+|index|id|chr|start|end|strand|length|total|sum|mean")
_NUMBERED_GENE = re.compile(r"(g|gene|ens[a-z]*|fbgn|wbgene|at#g)[-_ ]?#(\.#)?")
_NUMBERED_CELL = re.compile(r"(c|cell)?[-_ ]?#|.*@.*")


def heading(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def find_heading(header: Sequence[str], headings: Sequence[str]) -> int | None:
    """The position of the column that has the earliest of `headings`, a unit aside."""
    names = [heading(split_unit(name)[0]) for name in header]
    return next((names.index(wanted) for wanted in headings if wanted in names), None)


def annotation_positions(names: Sequence[str], options: Options) -> set[int]:
    """Which names are not those of genes, even above numbers."""
    # Users' names count in another letter case only if none matches exactly: `h` beside gene `H`.
    exact = options.annotation_names.intersection(names)
    loose = {name.casefold() for name in options.annotation_names - exact}
    genes = set(options.genes or ())
    return {
        position
        for position, name in enumerate(names)
        if name in exact or name.casefold() in loose or (name not in genes and _about_cells(name))
    }


def _about_cells(name: str) -> bool:
    key = heading(name)
    if not key and name not in ("", "#"):
        return False
    return (
        key in ROW_HEADINGS
        or bool(_ABOUT_CELLS.fullmatch(key))
        or bool(_SCORE_OR_AXIS.fullmatch(name))
        or name.casefold().endswith(("_id", " id", ".id"))
        or is_time_column(name)
    )


def date_notes(genes: Sequence[str]) -> list[str]:
    """A note on the genes whose symbols a spreadsheet has turned into dates, if there are any."""
    numbered = 2 * sum(gene.isdigit() for gene in genes) > len(genes)
    dates = [g for g in genes if _DATE.fullmatch(g) or (_SERIAL_DATE.fullmatch(g) and not numbered)]
    note = (
        f"{listed(dates, 30)} are not gene names: a spreadsheet turned symbols such as Sept2 and "
        "March1 into dates. Restore them, or no list of genes or edges will match them."
    )
    return [note] if dates else []


def describes_genes(name: str) -> bool:
    """Whether a column of a table with genes in rows is about the genes, and so not a cell."""
    return heading(name) in GENE_HEADINGS or bool(_ABOUT_GENES.fullmatch(heading(name)))


def genes_are_rows(
    header: Sequence[str], labels: Sequence[str], options: Options, cells: Collection[str]
) -> bool:
    """Decide which way round a table is, from its columns' names and its first rows' `labels`.

    `cells` are names known to be those of cells.
    """
    if options.genes_in is not None:
        return options.genes_in == "rows"
    if not labels:
        return False
    if _has_time(header[:1], options) and _are_times_across(header, labels):
        return True
    # Each clue is (for genes in rows, for genes in columns); the first to take one side decides.
    genes = {gene.casefold() for gene in options.genes or ()}
    clues = [
        (_has_time(labels, options), _has_time(header, options)),
        (_has_any(header[1:], cells), _has_any(labels, cells)),
        (_has_any(map(str.casefold, labels), genes), _has_any(map(str.casefold, header), genes)),
        (
            find_heading(header, GENE_HEADINGS) is not None,
            find_heading(header, CELL_HEADINGS) is not None,
        ),
        (False, len(set(labels)) <= 0.6 * len(labels)),
        (_all_like(labels, _NUMBERED_GENE), _all_like(header[1:], _NUMBERED_GENE)),
        (_all_like(header[1:], _NUMBERED_CELL), _all_like(labels, _NUMBERED_CELL)),
        (_are_serial(header[1:]), _are_serial(labels)),
        (False, any(heading(name) in ("celltype", "cluster", "group") for name in header)),
    ]
    for for_rows, for_columns in clues:
        if for_rows != for_columns:
            return for_rows
    raise InputError(
        f"The genes could be the rows ({listed(labels[:3])}) or the columns "
        f"({listed(header[1:4])}): say which with --genes-in rows or --genes-in columns."
    )


def _has_time(names: Sequence[str], options: Options) -> bool:
    if options.time is None:
        return any(map(is_time_column, names))
    return options.time.casefold() in map(str.casefold, names)


def _are_times_across(header: Sequence[str], labels: Sequence[str]) -> bool:
    """A table headed `time,0,0,8,8`: times repeat along the header, and not down the side."""
    return len(set(header)) <= 0.6 * len(header) and len(set(labels)) > 0.6 * len(labels)


def _has_any(names: Iterable[str], known: Collection[str]) -> bool:
    return any(name in known for name in names)


def _pattern(name: str) -> str:
    """A name with each run of digits as # and each barcode as @."""
    return re.sub(r"\d+", "#", re.sub(r"[ACGT]{8,}", "@", name)).casefold()


def _all_like(names: Sequence[str], pattern: re.Pattern[str]) -> bool:
    return all(pattern.fullmatch(_pattern(name)) for name in names if not _about_cells(name))


def _are_serial(names: Sequence[str]) -> bool:
    """Cells are named after a few patterns; genes each have a name of their own."""
    names = [name for name in names[:1000] if not _about_cells(name)]
    return 10 * len(set(map(_pattern, names))) - 5 <= len(names)
