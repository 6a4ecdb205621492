"""Compile a function ahead of time, for C programs that have no Python.

It writes NAME.o and NAME.h and, if a C compiler is there to link it, a shared library.

examples:
  pydsl build model.py:softmax --args 'f32[?,?]' -o softmax
  pydsl build model.py:softmax --args 'f32[?,?]' -o softmax --cpu x86-64-v3
  pydsl build model.py:softmax --args 'f32[?,?]' -o softmax --target aarch64-linux-gnu
"""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

from pydsl.cli import files, targets
from pydsl.export import linking
from pydsl.export.processors import TRIPLES, choose_target
from pydsl.system.targets import library_name


def configure(parser: argparse.ArgumentParser) -> None:
    targets.add_target_arguments(parser)
    parser.add_argument("-o", dest="output", metavar="NAME", help="default: the function's name")
    parser.add_argument("--name", metavar="SYMBOL", help="of the C function; default: as in Python")
    parser.add_argument("-g", dest="debug", action="store_true", help="add line tables")
    parser.add_argument("--target", metavar="TRIPLE", help=TRIPLES)
    parser.add_argument(
        "--cpu", help="as LLVM names it; default: this machine's, or with --target the oldest"
    )


def run(args: argparse.Namespace) -> int:
    target = choose_target(args.target, args.cpu)
    kernel = targets.load_kernel(args.function)
    name = args.name or args.function.rpartition(":")[2]
    types = targets.bind_types(kernel, args.args)
    exported = linking.export(name, kernel._function, types, kernel._settings, target, args.debug)
    folder, stem = os.path.split(args.output or "")
    stem = stem.removesuffix(".o") or name
    Path(folder).mkdir(parents=True, exist_ok=True)
    object_file, header, library = (
        Path(folder, file) for file in (f"{stem}.o", f"{stem}.h", library_name(stem, target.triple))
    )
    for path in (object_file, header, library):
        files.check_not_python(path)
    files.write_file(object_file, exported.image)
    files.write_file(header, exported.header.encode())
    print(object_file, header, sep="\n")
    # One from an earlier build would no longer match the header.
    library.unlink(missing_ok=True)
    if (command := linking.find_linker(target)) is None:
        print(f"note: no shared library, since no linker for {target.triple}", file=sys.stderr)
    else:
        linking.link_shared(command, target, object_file, library)
        print(library)
    return 0
