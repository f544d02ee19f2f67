"""The `wasabi` command: parses arguments and calls the Python interface.

A command is a module listed in `COMMANDS`. Its docstring is its help, `add_arguments(parser)`
declares its flags, and `run(**options)` receives those that were given, so that the defaults are
the Python interface's. It reaches that through `wasabi.<name>`, which keeps `--help` fast.
"""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import wasabi
from wasabi.cli import demo, export, infer, predict, report, reweigh, screen, snapshot, suggest
from wasabi.errors import InputError
from wasabi.parallel.cancellation import remember_interrupts

COMMANDS = (demo, infer, snapshot, predict, screen, suggest, reweigh, report, export)
_RESUMABLE = (demo, infer, snapshot)

_FAILED, _INTERRUPTED, _BROKEN_PIPE = 2, 130, 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_FAILED, f"{self.prog}: {message}. See {self.prog} --help.\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="wasabi", description=wasabi.__doc__)
    parser.add_argument("--version", action="version", version=f"wasabi {wasabi.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for command in COMMANDS:
        subparser = commands.add_parser(
            command.__name__.rpartition(".")[2],
            help=command.__doc__,
            description=command.__doc__,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        subparser.set_defaults(command=command)
        command.add_arguments(subparser)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if arguments is None:  # The process is ours, and need not collect its garbage at exit.
        atexit.register(gc.freeze)
    parser = build_parser()
    options = vars(parser.parse_args(arguments))
    if (command := options.pop("command", None)) is None:
        parser.print_help(sys.stderr)
        return _FAILED
    if isinstance(sys.stdout, io.TextIOWrapper):  # Gene names need not fit the console's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    resume = " The same command resumes." if command in _RESUMABLE and "out" in options else ""
    try:
        with remember_interrupts():
            command.run(**options)
        sys.stdout.flush()
    except InputError as error:
        return _stop(_FAILED, str(error))
    except BrokenPipeError:  # As in `wasabi demo | head -1`; the flush at exit must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except OSError as error:
        return _stop(_FAILED, _describe(error) + resume)
    except MemoryError:
        return _stop(_FAILED, "Out of memory. Use fewer genes or fewer --jobs.")
    except KeyboardInterrupt:
        return _stop(_INTERRUPTED, "Interrupted." + resume)
    return 0


def _describe(error: OSError) -> str:
    if error.strerror is None:
        return str(error)
    return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."


def _stop(status: int, message: str) -> int:
    print("wasabi:", *message.splitlines(), file=sys.stderr)
    return status
