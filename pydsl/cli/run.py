"""Compile an MLIR file, call one of its functions and print the results.

The file may use `vector.print`, and declare upstream's `printMemref...` functions.

examples:
  pydsl run program.mlir
  pydsl run program.mlir --entry scale --args '[[1, 2], [3, 4]], 0.5'
"""

from __future__ import annotations

import argparse
import ast
import sys
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from dialects import func
from ir import IRError
from ir.builtin import Module
from ir.text.entry import decode, read
from pydsl.api.jit import Executable, python_types
from pydsl.api.llvm_functions import python_name, wrap_llvm_functions
from pydsl.cli.literals import literal
from pydsl.errors import UsageError
from pydsl.language.types import ArrayType


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE.mlir", help="or - for stdin")
    parser.add_argument("--entry", "-e", default="main", metavar="NAME", help="default: main")
    parser.add_argument("--args", default="", metavar="VALUES", help="numbers and nested lists")


def run(args: argparse.Namespace) -> int:
    file = "<stdin>" if args.file == "-" else args.file
    text = decode(sys.stdin.buffer.read() if args.file == "-" else Path(file).read_bytes(), file)
    try:
        module = read(text, False, file, 1)
        arguments = _arguments(_entry(module, args.entry), args.args)
        function = Executable(module)[args.entry]
    except IRError as error:
        error.sources[file] = text
        raise
    try:
        results = function(*arguments)
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise  # What it printed could not be written.
        places = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        place = f"{file}:{places[-1].lineno}: " if places else ""
        print(f"{place}error: {type(error).__name__}: {error}", file=sys.stderr)
        return 1
    if results is not None:
        print(*(results if isinstance(results, tuple) else [results]), sep="\n")
    return 0


def _entry(module: Module, name: str) -> func.Func:
    wrap_llvm_functions(module)
    defined = {
        python_name(op): op
        for op in module.children()
        if isinstance(op, func.Func) and op.body.blocks
    }
    if name not in defined:
        hint = f"; --entry can name {', '.join(defined)}" if defined else ""
        raise UsageError(f"there is no function @{name}{hint}")
    defined[name].sym_visibility = None
    return defined[name]


def _arguments(function: func.Func, text: str) -> list[Any]:
    name = python_name(function)
    try:
        values = literal(ast.parse(f"[{text}]", mode="eval").body)
        types = python_types(function.function_type.inputs, function.arg_attrs)
        if len(values) != len(types):
            raise UsageError(f"@{name} takes {len(types)} arguments; see --args")
        return [
            np.array(value, type.dtype) if isinstance(type, ArrayType) else value
            for value, type in zip(values, types, strict=True)
        ]
    except (SyntaxError, RecursionError, MemoryError):
        raise UsageError(f"cannot read --args '{text}'; write, for one, '[1, 2], 0.5'") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise UsageError(f"cannot pass --args '{text}' to @{name}: {error}") from None
