"""The steps in which the methods of strings are written. None of them checks a position.

A *code* is an item: a code point, or a byte.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from dialects import arith, py
from dialects.py.attributes import FORM
from dialects.py.boxes import CAPACITY, LENGTH
from dialects.shaped.extents import MAX_EXTENT
from ir.attributes import IntegerAttr
from ir.core import Op, Value
from ir.elements import DenseElementsAttr
from ir.types import IntegerType, TensorType, i64
from pydsl.frontend import facts
from pydsl.frontend.callouts import call_python
from pydsl.frontend.context import call, pure
from pydsl.frontend.facts import Bounded, as_int, index_value
from pydsl.frontend.models import Extents, Flag, Model
from pydsl.frontend.numbers import as_index, materialize
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import primitive
from pydsl.frontend.special_methods import is_users
from pydsl.frontend.text import Text, is_plain, unformattable, written
from pydsl.frontend.values import Extent, Number, StringValue, class_of, parts
from pydsl.language.boxes import ITEM_FIELDS
from pydsl.language.strings import BUFFER, STRINGS, StringType, call_method
from pydsl.language.types import INT, SCALARS

T = TypeVar("T", bound=Op)


def is_string(value: Any) -> bool:
    return isinstance(value, StringValue | Text | str | bytes)


def class_for(value: Any) -> type:
    """`str` or `bytes`, also for a constant of a subclass."""
    return str if issubclass(class_of(value), str) else bytes


def _element(cls: type) -> IntegerType:
    return IntegerType(8 * STRINGS[cls].unit)


def _word(number: Any) -> Value:
    return materialize(as_int(number)).value


def _extent(number: Any) -> Extent:
    found = number if isinstance(number, Value) else as_index(number)
    known = None if isinstance(found, int) else arith.constant_int(found)
    return found if known is None else known


@primitive
def string(value: Any) -> StringValue:
    """A constant, or text that is not yet written out, as a view."""
    if isinstance(value, StringValue):
        return value
    if isinstance(value, Text):
        made: StringValue = call(written, value)
        return made
    cls = class_for(value)
    codes = list(map(ord, str.__iter__(value))) if cls is str else list(value)
    items = DenseElementsAttr.of(TensorType((max(len(codes), 1),), _element(cls)), codes or [0])
    return StringValue(pure(py.ConstantBox(items)), 0, len(codes), cls, value)


@primitive
def like(text: Any, other: Any) -> StringValue:
    """An argument that must be of the class of a string."""
    cls = class_for(text)
    if is_string(other) and class_for(other) is cls:
        return string(other)  # type: ignore[no-any-return]
    if cls is str or not issubclass(class_of(other), np.ndarray | bytearray):
        wanted = "must be str" if cls is str else "a bytes-like object is required"
        fail(TypeError, f"{wanted}, not {class_of(other).__name__}")
    return string(call(bytes, other))  # type: ignore[no-any-return]


@primitive
def spelled_as(text: Any, ascii: str) -> StringValue:
    """A constant, in the class of a string."""
    return string(ascii if class_for(text) is str else ascii.encode())  # type: ignore[no-any-return]


def _on_buffer(op: T) -> T:
    op.set_attribute(FORM, IntegerAttr(BUFFER, i64))
    return op


def _place(text: StringValue, position: Any) -> dict[str, Any]:
    at = (Bounded(text.start) + _extent(position)).value
    return {"box": text.value, "offset": 0, "position": at, "stride": STRINGS[text.cls].unit}


@primitive
def code(text: StringValue, position: Any) -> Any:
    at = _extent(position)
    if text.known is not None and isinstance(at, int) and 0 <= at < len(text.known):
        return ord(text.known[at : at + 1])
    item = _on_buffer(py.BoxLoad(type=_element(text.cls), **_place(text, at))).result
    most = sys.maxunicode if text.cls is str else 255
    return Number(facts.set_bounds(pure(arith.ExtUI(item, i64)), 0, most), INT)


@primitive
def view(text: StringValue, start: Any, count: Any) -> StringValue:
    first = (Bounded(text.start) + _extent(start)).folded
    return StringValue(text.value, first, _extent(count), text.cls)


@primitive
def between(text: StringValue, start: Any, stop: Any) -> StringValue:
    return view(text, start, as_int((Bounded(_extent(stop)) - _extent(start)).folded))  # type: ignore[no-any-return]


@primitive
def blank(cls: type, count: Any, capacity: Any = None) -> StringValue:
    """A new string, whose codes `set_code` must give before anything else sees it."""
    room = index_value(_extent(count if capacity is None else capacity))
    box = py.NewBox(room, ITEM_FIELDS, STRINGS[cls].unit, [], []).out
    _on_buffer(py.BoxStore(_word(_extent(count)), box, LENGTH))
    return StringValue(box, 0, _extent(count), cls)


@primitive
def set_code(text: StringValue, position: Any, number: Any) -> None:
    item = pure(arith.TruncI(materialize(number).value, _element(text.cls)))
    _on_buffer(py.BoxStore(item, **_place(text, position)))


@primitive
def spare(text: StringValue) -> Number:
    """The room after a string that no other view has."""
    end = Bounded(_word((Bounded(text.start) + text.length).folded))
    loads = (_on_buffer(py.BoxLoad(text.value, at, i64)) for at in (LENGTH, CAPACITY))
    used, capacity = map(Bounded, loads)
    return Number((used == end).select(capacity - end, 0).value, INT)


@primitive
def grown(text: StringValue, count: Any) -> StringValue:
    """A longer view, which takes some of the `spare` room. `set_code` must fill that."""
    total = Bounded(text.length) + _extent(count)
    _on_buffer(py.BoxStore(_word((total + text.start).folded), text.value, LENGTH))
    return StringValue(text.value, text.start, total.folded, text.cls)


@primitive
def in_python(result: type, function: Any, *args: Any, **kwargs: Any) -> Any:
    """Have CPython call a pure function or, given a name, that method of the first argument."""
    for part in parts((*args, *kwargs.values()), is_users):
        if is_users(part) and not is_plain(part):
            raise unformattable(part)  # CPython would run the user's methods.
    name = function if isinstance(function, str) else None
    function, args = (call_method, (name, *args)) if name else (function, args)
    type = STRINGS.get(result) or SCALARS[result]
    return call_python(function, args, kwargs, type, isolated=True, name=name)


class StringModel(Model, of=StringType):
    def flatten(self, value: Any, type: StringType, when: Flag) -> list[Value]:
        text = string(value)
        return [text.value, _word(text.start), _word(text.length)]

    def unflatten(self, type: StringType, leaves: Iterator[Value], named: Extents) -> Any:
        box, *numbers = (next(leaves) for _ in type.leaves())
        for number in numbers:
            # Arithmetic may be shared with a place where its result is no length.
            if not (isinstance(number.owner, Op) and number.owner.dialect == "arith"):
                facts.set_bounds(number, 0, MAX_EXTENT)
        start, length = (_extent(facts.recast(number)) for number in numbers)
        return StringValue(box, start, length, type.cls)
