"""Write one self-contained web page, with a function's source beside its IR at every stage.

examples:
  pydsl explore model.py:softmax --args 'f32[?,?]'
  pydsl explore model.py:softmax --args 'f32[?,?]' -o page.html --open
  pydsl explore model.py:softmax --args 'f32[?,?]' --explain
"""

from __future__ import annotations

import argparse
import webbrowser
from pathlib import Path

from pydsl.cli import files, targets
from pydsl.errors import UsageError
from pydsl.explorer.page import page
from pydsl.explorer.text import explain


def configure(parser: argparse.ArgumentParser) -> None:
    targets.add_target_arguments(parser)
    parser.add_argument(
        "-o", dest="output", metavar="OUT", help="default: FUNCTION.html; - is stdout"
    )
    manner = parser.add_mutually_exclusive_group()
    manner.add_argument("--open", action="store_true", help="show the page in a browser")
    manner.add_argument("--explain", action="store_true", help="print explain() instead")


def run(args: argparse.Namespace) -> int:
    if args.open and args.output == "-":
        raise UsageError("--open needs a file to open, not stdout")
    source = targets.load_source(args)
    if args.explain:
        files.write_output(explain(source), args.output or "-")
        return 0
    output = args.output or f"{args.function.rpartition(':')[2]}.html"
    files.write_output(page(source), output)
    if output != "-":
        print(f"wrote {output}")
    if args.open:
        webbrowser.open(Path(output).resolve().as_uri())
    return 0
