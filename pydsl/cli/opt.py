"""Read, verify, transform and print MLIR, with mlir-opt's everyday flags.

examples:
  pydsl opt kernel.mlir --canonicalize --cse -o tidy.mlir
  pydsl opt --pass-pipeline='builtin.module(func.func(cse), symbol-dce)' < kernel.mlir
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import re
import runpy
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import ir
from ir.passes.manager import parse_pipeline, pass_names
from ir.text.entry import MAX_INPUT_SIZE, decode, read, write
from ir.text.expectations import mismatches
from pydsl import passes  # noqa: F401 (it declares the passes)
from pydsl.cli import files

_SPLIT_MARKER = "// -----"

_SWITCHES = {
    "split-input-file": f"treat the parts between `{_SPLIT_MARKER}` lines separately",
    "verify-diagnostics": "check errors against `// expected-error {{...}}` comments",
    "allow-unregistered-dialect": "pass the ops, types and attributes of unknown dialects through",
    "mlir-print-op-generic": "print ops in generic form",
    "mlir-print-debuginfo": "print locations",
    "mlir-print-local-scope": "print attributes and types in place, without aliases",
    "mlir-print-ir-after-all": "print the IR to standard error after each pass",
    "mlir-timing": "report the time of each step to standard error",
    "mlir-disable-threading": "accepted for mlir-opt's sake: there is only ever one thread",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [FILE] [-o OUT] [--PASS[=OPTIONS] ...] [options]"
    parser.add_argument(
        "--pass", dest="passes", action="append", default=[], help=argparse.SUPPRESS
    )
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: stdin")
    parser.add_argument("-o", default="-", dest="output", metavar="OUT", help="default: stdout")
    parser.add_argument(
        "--pass-pipeline", "-p", metavar="TEXT", help="passes, with nesting and options"
    )
    parser.add_argument(
        "--load",
        action="append",
        default=[],
        metavar="MODULE",
        help="import a module or a .py file first",
    )
    for name, summary in _SWITCHES.items():
        parser.add_argument(f"--{name}", action="store_true", help=summary)
    parser.epilog = "passes, which run in the order given:\n  --" + "\n  --".join(pass_names())


def _load(name: str) -> None:
    """Import a module by its name or its path, for the dialects and passes that it defines."""
    with files.importing(name):
        if name.endswith(".py"):
            runpy.run_path(name, run_name=Path(name).stem)
            return
        try:
            importlib.import_module(name)
        except ModuleNotFoundError as error:
            raise ir.IRError(f"cannot load '{name}': {error}") from None


def respell(word: str) -> str:
    """Any flag but our own names a pass, as `--name` or `--name=OPTIONS`. One dash does for two."""
    name, equals, options = word.lstrip("-").partition("=")
    if not word.startswith("-") or name in ("", "h", "o", "p"):
        return word
    if name in ("help", "version", "load", "pass-pipeline", *_SWITCHES):
        return f"--{name}{equals}{options}"
    return f"--pass={name}{{{options.strip('{}')}}}"


def run(args: argparse.Namespace) -> int:
    return _Job(args).run()


class _Job:
    """One run over one input."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        for name in args.load:
            _load(name)
        if args.pass_pipeline and args.passes:
            raise ir.IRError("--pass-pipeline cannot be used with passes given as flags")
        self.pipeline = args.pass_pipeline or ",".join(args.passes)
        parse_pipeline(self.pipeline)
        self.file = "<stdin>" if args.file == "-" else args.file
        with (
            contextlib.nullcontext(sys.stdin.buffer)
            if args.file == "-"
            else open(args.file, "rb") as source
        ):
            self.text = decode(source.read(MAX_INPUT_SIZE + 1), self.file)
        self.seconds: dict[str, float] = defaultdict(float)
        self.has_failed = False

    def run(self) -> int:
        output = f"{_SPLIT_MARKER}\n".join([self.process(*part) for part in self.parts()])
        if self.args.output == "-":
            sys.stdout.write(output)
        elif not self.has_failed:
            files.write_file(Path(self.args.output), output.encode("utf-8", "surrogateescape"))
        if self.args.mlir_timing:
            self.report_times()
        return int(self.has_failed)

    def parts(self) -> Iterator[tuple[str, int]]:
        """Each text to treat by itself, with the number of its first line."""
        line = 1
        splits = self.args.split_input_file
        for part in re.split(f"{_SPLIT_MARKER}-*", self.text) if splits else [self.text]:
            yield part, line
            line += part.count("\n")

    def process(self, text: str, first_line: int) -> str:
        output, failure = "", None
        try:
            with self.timed("Parser"):
                module = read(text, self.args.allow_unregistered_dialect, self.file, first_line)
            ir.run_passes(module, self.pipeline, observer=self.observe)
            with self.timed("Output"):
                output = self.show(module) + "\n\n"
        except ir.IRError as error:
            failure = error
        errors = [failure] if failure else []
        if self.args.verify_diagnostics:
            errors = mismatches(text, self.file, first_line, failure)
        for problem in errors:
            problem.sources[self.file] = self.text
            print(problem, file=sys.stderr)
            self.has_failed = True
        return output

    def show(self, op: ir.Op) -> str:
        args = self.args
        aliases = not args.mlir_print_local_scope
        return write(op, args.mlir_print_op_generic, args.mlir_print_debuginfo, aliases)

    def observe(self, name: str, op: ir.Op, seconds: float) -> None:
        self.seconds[name] += seconds
        if self.args.mlir_print_ir_after_all:
            print(f"// -----// IR Dump After {name} //----- //\n{self.show(op)}\n", file=sys.stderr)

    @contextlib.contextmanager
    def timed(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[step] += time.perf_counter() - start

    def report_times(self) -> None:
        total = sum(self.seconds.values())
        print("===- Execution time report -===\n  ----Wall Time----  ----Name----", file=sys.stderr)
        for name, seconds in [*self.seconds.items(), ("Total", total)]:
            print(f"  {seconds:8.4f} ({seconds / (total or 1):6.1%})  {name}", file=sys.stderr)
