"""Exceptions that compiled code raises when it runs."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from typing import Any, NoReturn

from dialects import arith, py
from dialects.py import escape
from ir import builder
from ir.core import Value
from ir.types import i1, index
from pydsl.errors import CompileError
from pydsl.frontend.context import constant, current, location
from pydsl.frontend.facts import Bounded, as_int, recast
from pydsl.frontend.values import ArrayValue, Number, Single, StringValue
from pydsl.language.strings import STRINGS
from pydsl.language.types import INT, Scalar

NAN_IDENTITY = (
    "the result depends on whether two NaNs are one object, which compiled code cannot tell: "
    "test with `math.isnan`"
)


class UnknownClassError(CompileError):
    """A value has no class at compile time, so a rule that asks for one does not apply to it."""


class Shown(Single):
    """A caught exception, or a part of one, which Python formats when the code runs."""

    path = ""
    """How to get from the exception to the part, as in a field of `str.format`."""


Field = Number | ArrayValue | Shown | StringValue
"""A run-time value in a message."""


class Unreachable(Exception):
    """Compilation of this path stops, because at run time it never gets past this point.

    Whoever catches it emits the `exception`, if there is one, at its own insertion point.
    """

    def __init__(self, exception: type[BaseException] | None = None, message: str = "") -> None:
        self.exception = exception
        self.message = message
        self.location = location()

    def emit(self) -> None:
        if self.exception is not None:
            never = constant(False, i1)
            with builder.located(self.location):
                raise_unless(never, self.exception, [escape(self.message)])


def fail(exception: type[BaseException], message: str) -> NoReturn:
    """Python is sure to raise here. So will the kernel, if it ever takes this path."""
    raise Unreachable(exception, message)


def require(ok: Value | bool, exception: type[BaseException], template: str, *values: Any) -> None:
    """A run-time check, dropped by `checks=False`: `require(ok, ValueError, "not {}", n)`.

    The values may be numbers, strings, extents or compile-time objects.
    """
    if ok is True or not current().options.checks:
        return
    fields: list[Field] = []
    spelled = []
    for value in values:
        if isinstance(value, Value) and value.type is index:
            value = as_int(value)
        if isinstance(value, Number | StringValue):
            spelled.append(f"{{{len(fields)}{'!r' * isinstance(value, StringValue)}}}")
            fields += operands_of(value)
        else:
            spelled.append(escape(str(value)))
    condition = constant(False, i1) if ok is False else ok
    raise_unless(condition, exception, [template.format(*spelled)], fields)


def raise_unless(
    ok: Value,
    exception: type[BaseException],
    arguments: Sequence[str | int],
    fields: Sequence[Field] = (),
) -> None:
    """Each of the exception's arguments is a template over the fields, or the number of one."""
    if arith.constant_value(ok) == 1:
        return
    name, capture = name_class(exception)
    values = [field.value for field in fields]
    py.RaiseUnless(ok, name, arguments, values, field_types(fields), capture)


def name_class(exception: type[BaseException]) -> tuple[str, int | None]:
    """How ops know a class: by its name and, unless it is a builtin, by its capture."""
    name = exception.__name__
    is_builtin = getattr(builtins, name, None) is exception
    spelled = name if name.isascii() and name.isidentifier() else "Exception"
    return spelled, None if is_builtin else current().captures.index(exception)


def operands_of(value: Field) -> list[Field]:
    """A string is followed by the offset of its bytes in its box, and by their number."""
    if not isinstance(value, StringValue):
        return [value]
    sizes = (Bounded(extent) * STRINGS[value.cls].unit for extent in (value.start, value.length))
    return [value, *(Number(recast(size.value), INT) for size in sizes)]


def field_types(fields: Sequence[Field]) -> list[str]:
    def name(field: Field) -> str:
        if isinstance(field, Shown):
            return BaseException.__name__
        if isinstance(field, StringValue):
            return field.cls.__name__
        return str(field.type if isinstance(field, Number) else Scalar(field.dtype))

    return list(map(name, fields))
