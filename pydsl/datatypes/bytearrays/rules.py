"""A bytearray changes by the methods of lists, and is read by those of `bytes`, on a copy."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from pydsl.datatypes.lists import ITEM, methods
from pydsl.datatypes.lists.rules import cursor
from pydsl.datatypes.strings.conversions import as_byte
from pydsl.frontend import registry
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.boxes.cursors import Cursor
from pydsl.frontend.context import call
from pydsl.frontend.numbers import as_bool, truth
from pydsl.frontend.outside import load_attribute
from pydsl.frontend.registry import implements, rule
from pydsl.frontend.values import active_heap, class_of

_READING = "decode hex count find rfind index rindex startswith endswith isascii isdigit isalpha"
_COMPARISONS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)


def _is_ours(value: Any = None, *_: Any) -> bool:
    return class_of(value) is bytearray and active_heap.get() is not None


@implements(bytearray, when=lambda *_: active_heap.get() is not None)
def _new(*args: Any, **kwargs: Any) -> Any:
    source = bytes(*args, **kwargs)
    made = box.new(bytearray, len(source))
    for position, number in enumerate(source):
        box.init(made, ITEM, np.uint8(number), position)
    box.set_length(made, len(source))
    return made


@implements(operator.getitem, when=_is_ours)
def _get(data: Any, key: Any) -> Any:
    if isinstance(key, slice):
        return methods.get_slice(data, key)
    return int(box.get(data, ITEM, methods.position_of(data, key, "bytearray index out of range")))


@implements(operator.setitem, when=_is_ours)
def _set(data: Any, key: Any, value: Any) -> None:
    if not isinstance(key, slice):
        byte = np.uint8(as_byte(value))
        box.put(data, ITEM, byte, methods.position_of(data, key, "bytearray index out of range"))
    elif new := _copied(value):
        start, step, count = methods.slice_range(key, len(data))
        if step == 1:
            box.splice(data, start, count, len(new))
        elif len(new) != count:
            raise ValueError(
                f"attempt to assign bytes of size {len(new)} to extended slice of size {count}"
            )
        for position, number in enumerate(new):
            box.put(data, ITEM, np.uint8(number), start + position * step)
    else:
        methods.delete_slice(data, key)


@implements(operator.delitem, when=_is_ours)
def _delete(data: Any, key: Any) -> None:
    (methods.delete_slice if isinstance(key, slice) else methods.delete_item)(data, key)


def _copied(numbers: Any) -> Any:
    if isinstance(numbers, (int, np.integer)):
        raise TypeError("can assign only bytes, buffers, or iterables of ints in range(0, 256)")
    return bytes(numbers)


def append(data: Any, number: Any, /) -> None:
    methods.append(data, np.uint8(as_byte(number)))


def insert(data: Any, index: Any, number: Any, /) -> None:
    methods.insert(data, index, np.uint8(as_byte(number)))


def extend(data: Any, numbers: Any, /) -> None:
    for number in _copied(numbers):
        methods.append(data, np.uint8(number))


def pop(data: Any, index: Any = None, /) -> Any:
    if not data:
        raise IndexError("pop from empty bytearray")
    return int(methods.pop(data, index))


def copy(data: Any) -> Any:
    return data[:]


def _is_joined(data: Any, other: Any) -> bool:
    return _is_ours(data) and class_of(other) in (bytes, bytearray)


@implements(operator.iadd, when=_is_joined)
def _extended(data: Any, other: Any) -> Any:
    extend(data, other)
    return data


@implements(operator.add, when=_is_joined)
def _concatenated(data: Any, other: Any) -> Any:
    return bytearray(bytes(data) + other)


@implements(operator.imul, when=_is_ours)
def _repeated_in_place(data: Any, times: Any) -> Any:
    data[:] = bytes(data) * times
    return data


@implements(operator.mul, when=_is_ours)
def _repeated(data: Any, times: Any) -> Any:
    return bytearray(bytes(data) * times)


def _ints(items: Cursor) -> Cursor:
    def take(position: Any) -> tuple[Any, Any]:
        byte, following = items.take(position)
        return call(int, byte), following

    return Cursor(items.start, items.seek, take)


def _on_copies(function: Any, *operands: Any) -> Any:
    return call(function, *(call(bytes, x) if _is_ours(x) else x for x in operands))


implements(repr, str, when=lambda data: _is_ours(data))(lambda data: f"bytearray({bytes(data)!r})")
rule(len, when=_is_ours)(box.length)
rule(operator.truth, bool, when=_is_ours)(lambda data: as_bool(truth(box.length(data))))
rule(iter, when=_is_ours)(lambda data: _ints(cursor(box.boxed(data), 0, 1)))
rule(reversed, when=_is_ours)(
    lambda data: _ints(cursor(box.boxed(data), call(operator.sub, box.length(data), 1), -1))
)
for _function in (*_COMPARISONS, operator.contains):
    rule(_function, when=lambda a, b: _is_ours(a) or (class_of(a) is bytes and _is_ours(b)))(
        functools.partial(_on_copies, _function)
    )
for _method in (append, insert, extend, pop, methods.clear, methods.reverse, copy):
    registry.method(bytearray, _method.__name__, _method)


def _reading(name: str, data: Any, /, *args: Any, **kwargs: Any) -> Any:
    return call(load_attribute(call(bytes, data), name), *args, **kwargs)


for _name in _READING.split():
    registry.method(bytearray, _name, registry.primitive(functools.partial(_reading, _name)))
