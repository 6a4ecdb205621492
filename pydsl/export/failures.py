"""Errors without Python: each site of the code becomes a status and a call of `snprintf`."""

from __future__ import annotations

import builtins
import json
import os
import re
import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dialects import llvm
from dialects.llvm.export.literals import global_name
from ir.attributes import StringAttr
from ir.builtin import Module
from ir.location import FileLocation
from pydsl.dispatch.plans import words_of
from pydsl.driver import Unit
from pydsl.errors import CompileError
from pydsl.export.data import Data, Word
from pydsl.language.types import SCALAR_NAMES, ArrayType, Scalar
from pydsl.passes.stages import Stage
from pydsl.runtime.library.standalone import MESSAGE_SIZE, SiteRecord
from pydsl.runtime.sites import Operand
from pydsl.runtime.words import WORD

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

_FLOATS = {2: ("half", "%.4g"), 4: ("float", "%.7g"), 8: ("double", "%.15g")}
"""By size, the LLVM type and a format that shows only the digits that the type holds."""
_SPEC_OF_C = re.compile(r"\.\d{1,2}[efg]")


def without_python(lower: Callable[..., Unit], exceptions: Mapping[int, Any]) -> Unit:
    """What `lower(observer=...)` gives, with a `SiteRecord` record in place of each site's JSON."""
    data = Data()

    def replace_sites(stage: Stage, module: Module) -> None:
        for op in [op for op in module.children() if isinstance(op, llvm.Global)]:
            if isinstance(op.value, StringAttr) and (text := op.value.value).startswith('{"kind":'):
                site = _site(data, json.loads(text.removesuffix("\0")), exceptions)
                data.records(SiteRecord, [site], global_name(op.sym_name))
                op.erase()

    unit = lower(observer=replace_sites)
    unit.text += str(data)
    return unit


def refusal(data: Data, cls: type[BaseException], template: str, count: int = 0) -> str:
    """A site whose message is a template over `count` ints."""
    return data.records(
        SiteRecord, [{"file": data.text(""), **_failure(data, cls, template, ["int"] * count)}]
    )


def _site(data: Data, details: dict[str, Any], exceptions: Mapping[int, Any]) -> dict[str, Word]:
    file, line = next(iter(details["frames"]), ("", 0))
    place: dict[str, Word] = {"file": data.text(os.path.basename(file)), "line": line}

    def prepare(name: str) -> dict[str, Word]:
        return {"prepare": data.add(f"@{name}", f"declare i64 @{name}(ptr, ptr)")}

    match details:
        case {"kind": "raise", "exception": exception, "arguments": arguments}:
            cls = exceptions.get(exception) or getattr(builtins, exception)
            templates = [f"{{{a}}}" if isinstance(a, int) else a for a in arguments]
            return place | _failure(data, cls, ", ".join(templates), details.get("types", ()))
        case {"kind": "index", "axis": axis}:
            message = f"index {{0}} is out of bounds for axis {axis} with size {{1}}"
            fields = _failure(data, IndexError, message, ["int", "int"])
            return place | fields | prepare("pydsl_unwrap_index")
        case {"kind": "allocate"}:
            impossible = _failure(data, ValueError, "an array's extents are negative or too big")
            otherwise = {"otherwise": data.records(SiteRecord, [place | impossible])}
            fields = _failure(data, MemoryError, "unable to allocate an array")
            return place | fields | prepare("pydsl_is_impossible") | otherwise
        case {"kind": "stack"}:
            fields = _failure(data, RecursionError, "maximum recursion depth exceeded")
            return place | fields | prepare("pydsl_deepen")
        case {"kind": "call" | "poll" | "parallel"}:
            return place
    raise CompileError(
        "an exported function cannot print, since Python does the formatting",
        FileLocation(file, line, 1),
        help="return the values instead",
    )


def _failure(
    data: Data, cls: type[BaseException], template: str, types: Sequence[Operand] = ()
) -> dict[str, Word]:
    return {
        "status": next(STATUSES[base] for base in cls.__mro__ if base in STATUSES),
        "type": data.text(cls.__name__),
        "describe": _Describer(data, types).define(template),
    }


class _Describer:
    """Writes the function that fills a template in from words."""

    def __init__(self, data: Data, types: Sequence[Operand]) -> None:
        self.data = data
        self.lines: list[str] = []
        self.arguments: list[str] = []
        self.values: list[tuple[Scalar | ArrayType, int]] = []
        """The type of each, and its offset in bytes."""
        offset = 0
        for operand in types:
            self.values.append((type := _type(operand), offset))
            offset += WORD * words_of(type)

    def define(self, template: str) -> str:
        format = ""
        for literal, field, spec, _ in string.Formatter().parse(template):
            format += literal.replace("%", "%%").replace("\0", " ")
            if field is not None:
                format += self._field(*self.values[int(field)], spec or "")
        fixed = ["ptr %message", f"i64 {MESSAGE_SIZE}", f"ptr {self.data.text(format)}"]
        self._emit(f"call i32 (ptr, i64, ptr, ...) @snprintf({', '.join(fixed + self.arguments)})")
        self.data.add("@snprintf", "declare i32 @snprintf(ptr, i64, ptr, ...)")
        name = self.data.fresh_name()
        head = f"define private i32 {name}(ptr %message, ptr %words) cold nounwind {{"
        return self.data.add(name, "\n".join([head, *self.lines, "ret i32 0", "}"]))

    def _field(self, type: Scalar | ArrayType, offset: int, spec: str) -> str:
        """The format of a value, whose parts become arguments."""
        if isinstance(type, ArrayType):
            return f"<{type} array>"
        size = type.dtype.itemsize
        if type.kind == "c":
            real, imaginary = (self._float(size // 2, offset + o, spec) for o in (0, size // 2))
            return f"({real}%+{imaginary[1:]}j)"
        if type.kind == "f":
            return self._float(size, offset, spec)
        if type.kind == "b":
            truth = self._emit(f"trunc {self._load('i8', offset)} to i1")
            names = [f"ptr {self.data.text(str(value))}" for value in (True, False)]
            self.arguments.append("ptr " + self._emit(f"select i1 {truth}, {', '.join(names)}"))
            return "%s"
        extension, format = ("sext", "%lld") if type.kind == "i" else ("zext", "%llu")
        self._pass(f"i{8 * size}", offset, extension, "i64")
        return format

    def _float(self, size: int, offset: int, spec: str) -> str:
        type, format = _FLOATS[size]
        self._pass(type, offset, "fpext", "double")
        return f"%{spec}" if _SPEC_OF_C.fullmatch(spec) else format

    def _pass(self, type: str, offset: int, extension: str, wide: str) -> None:
        value = self._load(type, offset)
        if type != wide:
            value = f"{wide} " + self._emit(f"{extension} {value} to {wide}")
        self.arguments.append(value)

    def _load(self, type: str, offset: int) -> str:
        place = self._emit(f"getelementptr i8, ptr %words, i64 {offset}")
        return f"{type} " + self._emit(f"load {type}, ptr {place}")

    def _emit(self, instruction: str) -> str:
        name = f"%.{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name


def _type(operand: Operand) -> Scalar | ArrayType:
    if isinstance(operand, str):
        return SCALAR_NAMES[operand]
    name, rank = operand
    return ArrayType(SCALAR_NAMES[name].dtype, (None,) * rank)
