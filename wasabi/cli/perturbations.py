"""The flags that describe a perturbation. `wasabi.predict` takes their text as it is."""

from argparse import ArgumentParser

_REPEATABLE = {
    "--knockout": ("GENE", "stop its transcription"),
    "--knockdown": ("GENE[=SHARE]", "leave this share of its transcription (default: 0.2)"),
    "--overexpress": (
        "GENE[=LEVEL]",
        "transcribe it at this many times its full rate (default: 2)",
    ),
    "--remove-edge": ("'A->B'", "B behaves as if A were absent"),
    "--scale": (
        "PARAMETER:GENE=FACTOR",
        "multiply a rate or threshold, as in d0:B=3 or 'threshold:A->B=0.5'",
    ),
    "--set-to": ("PARAMETER:GENE=VALUE", "give it a new value"),
}


def add_source(parser: ArgumentParser, out: str) -> None:
    """The result to work from, and the table to write."""
    add = parser.add_argument
    add("folder", metavar="DIR", help="a result folder")
    add("--out", metavar="FILE.csv", help=out)
    add("--overwrite", action="store_true", default=False, help="replace files that exist")
    add("--seed", metavar="N", type=int, help="of the random numbers (default: 0)")
    add("--quiet", action="store_true", default=False, help="print nothing but errors")


def add_baseline(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--condition", metavar="LABEL", help="the fitted arm to start from (default: the control)")
    add("--groups", metavar="COLUMN", help="the fitted cells' types (default: theirs, or clusters)")


def add_choices(parser: ArgumentParser, *, kinds: str, genes: str) -> None:
    """The perturbations to rank, with their defaults in words."""
    for flag, text in (
        ("kind", f"knockout, knockdown or overexpress; repeatable (default: {kinds})"),
        ("gene", f"one to perturb; repeatable (default: {genes})"),
    ):
        parser.add_argument(
            f"--{flag}", dest=f"{flag}s", metavar=flag.upper(), action="append", help=text
        )


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the perturbation (flags repeat and combine)").add_argument
    for flag, (metavar, text) in _REPEATABLE.items():
        add(flag, metavar=metavar, action="append", help=text)
    add_timing(parser, "its timing")


def add_timing(parser: ArgumentParser, title: str) -> None:
    add = parser.add_argument_group(title).add_argument
    add(
        "--stimulus",
        metavar="TIME=DOSE,...",
        action="append",
        help="doses from each time on, where 1 is the experiment's: 0=1,24=0 withdraws it at 24, "
        "and 0 is no stimulus",
    )
    add("--start", metavar="T|before", help="when all but the stimulus begins to act (default: 0)")


def add_times(parser: ArgumentParser, purpose: str) -> None:
    text = f"{purpose}; repeatable, or as T,T,... (default: the data's)"
    parser.add_argument("--times", metavar="T", nargs="+", action="extend", help=text)
