"""The `pydsl` command.

Each subcommand is a module here with a docstring that shows an example, `configure(parser)` and
`run(args) -> int`. Only the one that is used gets imported. It may also have `respell(word)`,
which sees each argument before `argparse` does.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence

from pydsl import __version__, lazy
from pydsl.errors import CompileError, InternalError, UsageError

SUBCOMMANDS = {
    "emit": "print the MLIR of a Python function, at any stage",
    "opt": "read, verify, transform and print MLIR, like mlir-opt",
    "run": "compile a function and call it",
    "build": "compile functions ahead of time",
    "explore": "show a function beside its stages, as a web page",
    "cache": "inspect or clear the cache of compiled code",
}

_EXAMPLES = """examples:
  pydsl emit model.py:softmax --args 'f32[?,?]'
  pydsl explore --help"""

_VERSION = f"pydsl {__version__}"
_INTERRUPTED = 130
_BROKEN_PIPE = 141


def _offer_version(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--version", action="version", version=_VERSION, help="show the version and exit"
    )


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and give its exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="pydsl",
        description="Compile Python and NumPy functions to MLIR and native code.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    _offer_version(parser)
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in SUBCOMMANDS.items():
        subparser = subparsers.add_parser(
            name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if arguments[:1] == [name]:
            module = lazy.load(lazy.COMMANDS[name])
            subparser.description = module.__doc__
            module.configure(subparser)
            _offer_version(subparser)
            arguments[1:] = map(getattr(module, "respell", str), arguments[1:])
    args = parser.parse_args(arguments)
    try:
        status: int = module.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _flush_or_discard()
        return _BROKEN_PIPE
    except Exception as error:
        if (message := _explained(error)) is None:
            raise
        _flush_or_discard()
        print(message, file=sys.stderr)
        return 1
    return status


def _flush_or_discard() -> None:
    """If the reader has gone or the disk is full, keep Python's last flush from failing too."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _explained(error: Exception) -> str | None:
    """What to print in place of a traceback, for an error that a user can cause."""
    from ir import IRError

    if isinstance(error, OSError) and error.filename is None:
        return f"error: cannot read the input or write the output: {error.strerror or error}"
    if isinstance(error, OSError):
        return f"error: cannot open '{error.filename}': {error.strerror}"
    if isinstance(error, UsageError | InternalError):
        return f"error: {error}"
    return str(error) if isinstance(error, CompileError | IRError) else None
