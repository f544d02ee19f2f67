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
