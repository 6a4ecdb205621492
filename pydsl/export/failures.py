"""Errors without Python: each site of the code becomes a status and a call of `snprintf`."""

from __future__ import annotations

import os
import re
import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dialects import llvm, py
from dialects.lowering.to_llvm import Lowered
from ir.builtin import Module
from ir.core import Op, Value
from ir.location import FileLocation
from ir.types import Type, f16, f32, f64, i32, i64
from pydsl.backend.calling import declared_sites, read_words
from pydsl.driver import Unit
from pydsl.errors import CompileError
from pydsl.export.data import DataEmitter, Row, extending
from pydsl.frontend.models import leaf_types
from pydsl.language.types import SCALAR_NAMES, ArrayType, Scalar
from pydsl.passes.stages import Stage
from pydsl.runtime.library.standalone import MESSAGE_SIZE, SiteRecord
from pydsl.runtime.sites import Operand, exception_class

STATUSES: dict[type[BaseException], int] = {
    BaseException: 1,
    TypeError: 2,
    ValueError: 3,
    IndexError: 4,
    OverflowError: 5,
    ZeroDivisionError: 6,
    AssertionError: 7,
    MemoryError: 8,
    RecursionError: 9,
}
"""An exception has the status of its nearest class here. C programs rely on these numbers."""

_FLOAT_SPECS: dict[Type, str] = {f16: ".4g", f32: ".7g", f64: ".15g"}
"""Formats that show only the digits that each type holds."""
_SPEC_OF_C = re.compile(r"\.\d{1,2}[efg]")
_SNPRINTF = llvm.FunctionType(i32, [llvm.ptr, i64, llvm.ptr], True)
_PREPARE = llvm.FunctionType(i64, [llvm.ptr, llvm.ptr])


def without_python(lower: Callable[..., Unit], exceptions: Mapping[int, Any]) -> Unit:
    """What `lower(observer=...)` gives, with a `SiteRecord` in place of each site's text."""

    def replace_sites(stage: Stage, module: Module) -> None:
        for op in module.find(py.Try):
            raise CompileError(
                "an exported function cannot catch an exception, since Python knows the classes",
                op.location,
                help="test the condition first, or have the C caller look at the status",
            )
        with extending(module) as data:
            for name, details in declared_sites(module).items():
                record = _site(data, details, exceptions)
                data.symbols.pop(name).erase()
                data.records(SiteRecord, [record], name)

    return lower(observer=replace_sites)


def refusal(data: DataEmitter, cls: type[BaseException], template: str, count: int = 0) -> Value:
    """A site whose message is a template over `count` ints."""
    fields = _failure(data, cls, template, ["int"] * count)
    return data.records(SiteRecord, [{"file": data.text(""), **fields}])


def _site(data: DataEmitter, details: dict[str, Any], exceptions: Mapping[int, Any]) -> Row:
    file, line = next(iter(details["frames"]), ("", 0))
    place: Row = {"file": data.text(os.path.basename(file)), "line": line}

    def prepare(name: str) -> Row:
        return {"prepare": data.declare(name, _PREPARE)}

    match details:
        case {"kind": "raise", "exception": exception, "arguments": arguments}:
            cls = exception_class(exception, exceptions)
            templates = [f"{{{a}}}" if isinstance(a, int) else a for a in arguments]
            return place | _failure(data, cls, ", ".join(templates), details.get("types", ()))
        case {"kind": "index", "axis": axis}:
            message = f"index {{0}} is out of bounds for axis {axis} with size {{1}}"
            fields = _failure(data, IndexError, message, ["int", "int"])
            return place | fields | prepare("pydsl_unwrap_index")
        case {"kind": "allocate"}:
            impossible = _failure(data, ValueError, "an array's extents are negative or too big")
            otherwise: Row = {"otherwise": data.records(SiteRecord, [place | impossible])}
            fields = _failure(data, MemoryError, "unable to allocate an array")
            return place | fields | prepare("pydsl_is_impossible") | otherwise
        case {"kind": "stack"}:
            fields = _failure(data, RecursionError, "maximum recursion depth exceeded")
            return place | fields | prepare("pydsl_deepen")
        case {"kind": "python", "name": name}:
            raise CompileError(
                f"an exported function cannot call `{name}`, which runs in Python",
                FileLocation(file, line, 1),
                help="pass its result as an argument",
            )
        case {"kind": "call" | "poll" | "parallel"}:
            return place
    raise CompileError(
        "an exported function cannot print, since Python does the formatting",
        FileLocation(file, line, 1),
        help="return the values instead",
    )


def _failure(
    data: DataEmitter, cls: type[BaseException], template: str, types: Sequence[Operand] = ()
) -> Row:
    return {
        "status": next(STATUSES[base] for base in cls.__mro__ if base in STATUSES),
        "type": data.text(cls.__name__),
        "describe": _describer(data, template, [_type(operand) for operand in types]),
    }


def _describer(data: DataEmitter, template: str, types: list[Scalar | ArrayType]) -> Value:
    """Define the function that fills a template in from words."""
    name = data.unused_name()
    with data.define(name, i32, [llvm.ptr] * 2, linkage="private", passthrough=["cold"]) as given:
        message, words = given
        values = read_words(data, words, [leaf_types(type)[0] for type in types])
        format, arguments = "", []
        for literal, field, spec, _ in string.Formatter().parse(template):
            format += literal.replace("%", "%%").replace("\0", " ")
            if field is not None:
                conversion, parts = _printed(data, types[int(field)], values[int(field)], spec)
                format += conversion
                arguments += parts
        data.declare("snprintf", _SNPRINTF)
        fixed = [message, data.index(MESSAGE_SIZE), data.text(format)]
        llvm.Return(llvm.Call([*fixed, *arguments], i32, "snprintf", _SNPRINTF).result)
    return llvm.AddressOf(name, llvm.ptr).result


def _printed(
    data: DataEmitter, type: Scalar | ArrayType, value: Lowered, spec: str | None
) -> tuple[str, list[Value]]:
    """The `printf` format of a value, and the arguments for it."""
    if isinstance(type, ArrayType):
        return f"<{type} array>", []
    parts = data.fields(value)
    if type.kind == "b":
        return "%s", [llvm.Select(parts[0], data.text("True"), data.text("False")).result]
    if type.kind == "i":
        return "%lld", _promoted(parts, llvm.SExt, i64)
    if type.kind == "u":
        return "%llu", _promoted(parts, llvm.ZExt, i64)
    real = spec if spec and _SPEC_OF_C.fullmatch(spec) else _FLOAT_SPECS[parts[0].type]
    format = f"(%{real}%+{real}j)" if type.kind == "c" else f"%{real}"
    return format, _promoted(parts, llvm.FPExt, f64)


def _promoted(values: list[Value], extend: Callable[[Value, Type], Op], wide: Type) -> list[Value]:
    return [value if value.type is wide else extend(value, wide).result for value in values]


def _type(operand: Operand) -> Scalar | ArrayType:
    if isinstance(operand, str):
        return SCALAR_NAMES[operand]
    name, rank = operand
    return ArrayType(SCALAR_NAMES[name].dtype, (None,) * rank)
