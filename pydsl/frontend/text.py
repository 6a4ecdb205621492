"""Text with run-time values in it. It becomes a `str.format` template for `print` or `raise`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from types import BuiltinFunctionType, EllipsisType, FunctionType, ModuleType, NoneType, UnionType
from typing import Any, NamedTuple

import numpy as np

from dialects import py
from dialects.py import escape
from ir.support.records import frozen_record
from ir.types import i1
from pydsl.errors import NESTED, CompileError
from pydsl.frontend.context import call, constant, current
from pydsl.frontend.limits import check_text
from pydsl.frontend.numbers import materialize
from pydsl.frontend.raising import Field, Shown, fail, field_types, operands_of, raise_unless
from pydsl.frontend.registry import primitive
from pydsl.frontend.values import (
    ArrayValue,
    StringValue,
    Symbolic,
    Variant,
    active_heap,
    describe,
    is_number,
)
from pydsl.language.captures import is_mutable
from pydsl.language.strings import STR
from pydsl.language.types import Constant, Type, has_immutable_datatype, make_sequence

_TEXT_METHODS = ("__str__", "__repr__", "__format__")
_IMMUTABLE = (
    *(NoneType, EllipsisType, str, bytes, range),
    *(type, UnionType, FunctionType, BuiltinFunctionType, ModuleType),
    *(np.dtype, np.finfo, np.iinfo, np.ufunc),
)


def is_plain(value: Any) -> bool:
    """Whether a value is known at compile time and can never change."""
    if isinstance(value, tuple | list):
        return all(map(is_plain, value))
    if isinstance(value, slice):
        return is_plain((value.start, value.stop, value.step))
    if isinstance(value, Symbolic):
        return False
    return is_number(value) or isinstance(value, _IMMUTABLE) or has_immutable_datatype(value)


class Interpolation(NamedTuple):
    value: Any
    """A `Field`. `unions/output.py` replaces a union or a variant by each member."""
    conversion: str
    spec: str | Text


@frozen_record
class Text(Symbolic):
    pieces: tuple[str | Interpolation, ...]
    cls: type = str

    def static_type(self) -> Type:
        """With boxes, it is written out wherever it has to be kept."""
        return STR if active_heap.get() else Constant(self)

    def held(self) -> tuple[Any, ...]:
        return tuple(piece for piece in self.pieces if isinstance(piece, Interpolation))


@frozen_record
class Thrown(Symbolic):
    """An exception that has been made but not raised yet."""

    cls: type[BaseException]
    arguments: tuple[Any, ...]

    def held(self) -> tuple[Any, ...]:
        return self.arguments


def written(text: str | Text | StringValue) -> Any:
    """With boxes, a call of this compiles to the `StringValue` that some text stands for."""


def print_all(items: Any, **options: Any) -> None:
    """With boxes, a call of this compiles to `print(*items)`, however many they are."""


def concatenate(texts: Sequence[str | Text]) -> str | Text:
    pieces = tuple(p for text in texts for p in (text.pieces if isinstance(text, Text) else [text]))
    check_text(pieces)
    if all(isinstance(text, str) for text in texts):
        return "".join(texts)  # type: ignore[arg-type]
    return Text(pieces)


def separated(texts: Sequence[str | Text], separator: str | Text) -> str | Text:
    return concatenate([piece for text in texts for piece in (separator, text)][1:])


def formatted(value: Any, conversion: str = "", spec: str | Text = "") -> str | Text:
    """What `f"{value!conversion:spec}"` gives. Arrays are copied, since they may yet change."""
    return formatted_at_once(_snapshot(value), conversion, spec)


def _snapshot(value: Any) -> Any:
    if isinstance(value, Variant) and any(isinstance(x, ArrayValue) for x in value.members):
        return call(_copy_if_array, value)
    if isinstance(value, tuple | list) and not (is_plain(value) or has_own_text(value)):
        return make_sequence(type(value), [*map(_snapshot, value)])
    return _copy_if_array(value)


@primitive
def _copy_if_array(value: Any) -> Any:
    return call(np.copy, value) if isinstance(value, ArrayValue) else value


def formatted_at_once(value: Any, conversion: str = "", spec: str | Text = "") -> str | Text:
    """Like `formatted`, for text that is written out before any other code runs."""
    _record_text_methods(value)
    spec = formatted(spec) if isinstance(spec, StringValue) else spec
    if is_plain(value) and isinstance(spec, str):
        converted = {"s": str, "r": repr, "a": ascii}[conversion](value) if conversion else value
        try:
            return format(converted, spec)
        except (TypeError, ValueError) as error:
            fail(type(error), str(error))
    if is_number(value) or isinstance(value, ArrayValue | Variant | Shown | StringValue):
        held = materialize(value) if is_number(value) else value
        return Text((Interpolation(held, conversion, spec),))
    if spec == "" and isinstance(value, Text) and conversion in ("", "s"):
        return value
    if spec == "" and isinstance(value, tuple | list) and not has_own_text(value):
        return spelled_sequence(value)
    if active_heap.get():
        # What may change, or has no template, becomes a string at once.
        return formatted(call(written, Text((Interpolation(value, conversion, spec),))))
    raise unformattable(value)


def unformattable(value: Any) -> CompileError:
    return CompileError(
        f"this {describe(value)} cannot be formatted like this",
        help="numbers, strings, arrays, containers of them and constants can be",
    )


def has_own_text(value: Any) -> bool:
    """Whether it is a tuple whose class has the user's own method for its text."""
    members = (getattr(type(value), name) for name in _TEXT_METHODS if isinstance(value, tuple))
    return any(isinstance(m, FunctionType) and m.__module__ != "collections" for m in members)


def _record_text_methods(value: Any) -> None:
    """The text depends on these methods of a user's class, and on their absence."""
    is_sequence = isinstance(value, tuple | list)
    if is_mutable(type(value)) and (is_sequence or has_immutable_datatype(value)):
        for name in _TEXT_METHODS:
            current().captures.read("member", type(value), name)
    for item in value if is_sequence else ():
        _record_text_methods(item)


def spelled_sequence(items: tuple[Any, ...] | list[Any]) -> str | Text:
    spelled = [formatted_at_once(item, "r") for item in items]
    if isinstance(items, list):
        return concatenate(["[", separated(spelled, ", "), "]"])
    if hasattr(items, "_fields"):
        named = [concatenate([f"{n}=", t]) for n, t in zip(items._fields, spelled, strict=True)]
        return concatenate([f"{type(items).__name__}(", separated(named, ", "), ")"])
    return concatenate(["(", separated(spelled, ", "), ",)" if len(items) == 1 else ")"])


def _is_object(value: Any) -> bool:
    return isinstance(value, StringValue) or (isinstance(value, Shown) and not value.path)


def _template(text: str | Text, fields: list[Field]) -> str:
    """The template for some text, whose values are added to `fields`."""
    spelled = []
    for piece in text.pieces if isinstance(text, Text) else [text]:
        if isinstance(piece, str):
            spelled.append(escape(piece))
            continue
        number = len(fields)
        fields += operands_of(piece.value)
        conversion = f"!{piece.conversion}" if piece.conversion else ""
        spec = "" if piece.spec == "" else f":{_template(piece.spec, fields)}"
        path = piece.value.path if isinstance(piece.value, Shown) else ""
        spelled.append(f"{{{number}{path}{conversion}{spec}}}")
    return "".join(spelled)


def write(text: str | Text) -> None:
    """Emit a write to `sys.stdout`."""
    fields: list[Field] = []
    template = _template(text, fields)
    py.Print(template, [field.value for field in fields], field_types(fields))


def _argument(value: Any, fields: list[Field]) -> Any:
    """A template, the number of a field, None, or a list of these for a tuple."""
    if isinstance(value, str | Text):
        return _template(value, fields)
    if value is None or type(value) is tuple:
        return value and [_argument(item, fields) for item in value]
    if not (is_number(value) or _is_object(value)):
        raise CompileError(
            f"an exception's arguments must be text, numbers or tuples, not {describe(value)}",
            help="put the value in an f-string",
        )
    number = len(fields)
    fields += operands_of(materialize(value) if is_number(value) else value)
    return number


def throw(exception: Thrown) -> None:
    never = constant(False, i1)
    fields: list[Field] = []
    given = [_argument(value, fields) for value in exception.arguments]
    arguments = [a if isinstance(a, str | int) else NESTED + json.dumps(a) for a in given]
    raise_unless(never, exception.cls, arguments, fields)
