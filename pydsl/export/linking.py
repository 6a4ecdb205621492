"""Joins a function's code and all that it needs into one object file with two public symbols."""

from __future__ import annotations

import functools
import inspect
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

from dialects.llvm.export import to_llvm_ir
from pydsl import driver
from pydsl.backend.target import CpuTarget, host, llvm, run_once
from pydsl.driver import Unit
from pydsl.errors import CompileError, UsageError
from pydsl.export.entry import entry_module, variant_symbol
from pydsl.export.failures import without_python
from pydsl.export.header import write_header
from pydsl.export.interface import CInterface, symbol_for, with_annotations
from pydsl.export.variants import Variant, compile_variants
from pydsl.frontend.source import definition_of
from pydsl.language.options import Settings
from pydsl.language.types import Type
from pydsl.runtime.abi import ENTRY_SUFFIX, SYMBOL_PREFIX, architecture
from pydsl.runtime.library import memory, standalone
from pydsl.runtime.library.parts import part_ir
from pydsl.runtime.library.translate import translate
from pydsl.system import targets


class Exported(NamedTuple):
    image: bytes
    header: str


def export(
    name: str,
    function: FunctionType,
    types: tuple[Type, ...],
    settings: Settings,
    target: CpuTarget,
    debug: bool = False,
) -> Exported:
    """With `debug`, the object has line tables."""
    symbol = symbol_for(name)
    types = with_annotations(function, types)
    variants = compile_variants(function, types, settings, target, debug)
    for called, ufunc in targets.borrowed_from_numpy(target.triple).items():
        if any(f"@{called}(" in variant.unit.text for variant in variants):
            raise CompileError(
                f"`np.{ufunc}` of a complex number cannot be exported for Windows, "
                "whose C library gives wrong values",
                definition_of(function),
                help="write it with `np.log` and `np.sqrt`",
            )
    interface = CInterface.of(symbol, function, types, variants[0].program.result)
    doc = inspect.getdoc(function) or ""
    header = write_header(interface, doc, variants[0].written, variants[-1].accepts, target)
    return Exported(_object_file(interface, variants, target), header)


def _object_file(interface: CInterface, variants: Sequence[Variant], target: CpuTarget) -> bytes:
    # Modules can be linked only within one context, and each unit is optimised in its own.
    context = llvm().create_context()

    def parse(unit: Unit) -> Any:
        unit.text = _with_unwind_tables(unit.text)
        return llvm().parse_assembly(unit.optimized(target), context)

    whole = parse(Unit(to_llvm_ir(entry_module(interface, variants)), "tidy", {}))
    for number, variant in enumerate(variants):
        part = parse(variant.unit)
        entry = part.get_function(SYMBOL_PREFIX + variant.program.entry + ENTRY_SUFFIX)
        entry.name = variant_symbol(number)
        whole.link_in(part)
    for unit in _routines([variant.unit for variant in variants], target):
        whole.link_in(parse(unit))
    whole.link_in(parse(Unit(translate([memory, standalone], target.triple), "full", {})))
    _keep_public(whole, {interface.name, interface.free})
    passes = llvm().create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    run_once(
        passes, whole, llvm().create_pass_builder(target.machine, llvm().PipelineTuningOptions())
    )
    # Calls of these arise only in code generation, so until then they would seem dead.
    whole.link_in(parse(Unit(part_ir("half", target.triple), "tidy", {})))
    _keep_public(whole, {interface.name, interface.free})
    if targets.system_of(target.triple) == "windows":
        for name in (interface.name, interface.free):
            whole.get_function(name).storage_class = "dllexport"
    whole.verify()
    return target.emit_object(whole)


def _with_unwind_tables(text: str) -> str:
    """Profilers and debuggers need them to walk the stack. llvmlite cannot set the attribute."""
    return re.sub(r"^(define .*?)((?: !dbg !\d+)? \{)$", r"\1 uwtable\2", text, flags=re.MULTILINE)


def _routines(units: list[Unit], target: CpuTarget) -> Iterator[Unit]:
    done = set()
    while units:
        for name, family in units.pop().routines.items():
            if name not in done:
                done.add(name)
                lower = functools.partial(driver.lower_routine, family, name, target)
                units.append(without_python(lower, {}))
                yield units[-1]


def _keep_public(module: Any, names: set[str]) -> None:
    for symbol in (*module.functions, *module.global_variables):
        is_public = symbol.linkage.name == "external" and not symbol.is_declaration
        if is_public and symbol.name not in names:
            symbol.linkage = "internal"


def find_linker(target: CpuTarget) -> list[str] | None:
    """The command of a C compiler that can link for a target, if one is installed."""
    name, system = architecture(target.triple), targets.system_of(target.triple)
    is_native = (name, system) == (architecture(host().triple), targets.system_of(host().triple))
    candidates = [os.environ.get("CC", "")] * is_native + targets.linkers(target.triple, is_native)
    commands = filter(None, map(shlex.split, candidates))
    return next((command for command in commands if shutil.which(command[0])), None)


def link_shared(command: list[str], target: CpuTarget, object_file: Path, library: Path) -> None:
    files = [str(object_file.absolute()), "-o", str(library.absolute())]
    flags = ["-shared", *files, *targets.libraries(target.triple)]
    done = subprocess.run([*command, *flags], capture_output=True, check=False)
    if done.returncode:
        problem = done.stderr.decode(errors="replace").strip()
        raise UsageError(f"`{shlex.join(command)}` could not link {library}: {problem}")
