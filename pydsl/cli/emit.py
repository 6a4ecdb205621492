"""Print the MLIR of a Python function, in a form for another compiler or at any stage.

examples:
  pydsl emit model.py:softmax --args 'f32[?,?]' -o softmax.mlir
  pydsl emit model.py:softmax --args 'f32[8,64]' --form tensor --no-checks
  pydsl emit model.py:softmax --args 'f32[?,?]' --stage assembly
"""

from __future__ import annotations

import argparse

from pydsl import pipeline
from pydsl.api.emit import text_of
from pydsl.cli import files, targets
from pydsl.errors import UsageError
from pydsl.forms import FORMS
from pydsl.frontend.source import source_of

_MLIR_STAGES = [pipeline.FRONTEND, *(stage.name for stage in pipeline.STAGES)]


def configure(parser: argparse.ArgumentParser) -> None:
    targets.add_target_arguments(parser)
    stages = ["ast", *_MLIR_STAGES, "llvm-ir", "assembly"]
    parser.add_argument("--stage", choices=stages, metavar="NAME", help=", ".join(stages))
    parser.add_argument("--form", choices=FORMS, help="as in `pydsl.emit`")
    parser.add_argument("--static", action="store_true", help="require every extent to be fixed")
    parser.add_argument(
        "--checks", action=argparse.BooleanOptionalAction, help="all run-time checks, or none"
    )
    parser.add_argument("--locations", action="store_true", help="show each op's source line")
    parser.add_argument("-o", default="-", dest="output", metavar="OUT", help="default: stdout")


def run(args: argparse.Namespace) -> int:
    files.write_output(_text(args), args.output)
    return 0


def _text(args: argparse.Namespace) -> str:
    if args.form or args.static or args.checks is not None or args.locations:
        if args.stage is not None:
            raise UsageError("--stage goes with none of --form, --static, --checks and --locations")
        kernel = targets.load_kernel(args.function)
        types = targets.bind_types(kernel, args.args, args.static)
        return text_of(kernel, types, args.form or "memref", args.checks, args.locations)
    if args.stage == "ast":
        return source_of(targets.load_kernel(args.function)._function).syntax_tree()
    source = targets.load_source(args)
    if args.stage is None:
        return str(source.tidied())
    if args.stage == "llvm-ir":
        return source.lower().optimized()
    if args.stage == "assembly":
        return source.lower().assembly()
    # A stage with nothing to do leaves the text of the one before it.
    texts = source.stages()
    reached = _MLIR_STAGES[: _MLIR_STAGES.index(args.stage) + 1]
    return next(texts[name] for name in reversed(reached) if name in texts)
