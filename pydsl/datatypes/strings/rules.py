"""What operators, builtins and methods compile to for strings that are not all constants."""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Callable
from types import BuiltinMethodType
from typing import Any

import numpy as np

from pydsl.datatypes.hashing import key_hash
from pydsl.datatypes.strings import (
    characters,
    conversions,
    formats,  # noqa: F401 (it registers rules)
    searching,
    sequence,
    splitting,
)
from pydsl.datatypes.strings.views import class_for, in_python, is_string, like, string
from pydsl.errors import CompileError
from pydsl.frontend import facts, registry
from pydsl.frontend.boxes.heap import MAX_FIXED
from pydsl.frontend.context import call
from pydsl.frontend.iterables import Counted, checked_position
from pydsl.frontend.numbers import as_bool, as_index, opposite, truth
from pydsl.frontend.outside import load_attribute
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import rule
from pydsl.frontend.syntax import WITHOUT_ASSIGNMENT
from pydsl.frontend.text import Text, formatted, is_plain
from pydsl.frontend.values import (
    ArrayValue,
    Bound,
    BoxValue,
    Number,
    Single,
    StringValue,
    active_heap,
    class_of,
    is_number,
)

_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)


def _has_heap(*_: Any) -> bool:
    return active_heap.get() is not None


def _on_string(value: Any = None, *_: Any) -> bool:
    return is_string(value) and _has_heap()


def _on_run_time(value: Any = None, *_: Any) -> bool:
    return isinstance(value, StringValue | Text) and _has_heap()


def _on_pair(first: Any, second: Any) -> bool:
    return _on_string(first) and is_string(second) and class_for(first) is class_for(second)


def _with_view(function: Any, *leading: Any) -> Callable[..., Any]:
    """The rule that calls a function of the DSL, with its first operand as a view."""
    return lambda text, /, *args, **kwargs: call(function, *leading, string(text), *args, **kwargs)


def _is_mistaken(*operands: Any) -> bool:
    is_simple = all(isinstance(x, StringValue) or is_number(x) for x in operands)
    return is_simple and any(isinstance(x, StringValue) for x in operands)


def _unsupported(function: Any, *operands: Any) -> None:
    """One member of a variant may be a string, on a path that never runs."""
    classes = " and ".join(f"'{class_of(operand).__name__}'" for operand in operands)
    fail(TypeError, f"unsupported operand type(s) for {function.__name__}: {classes}")


for _function in (*WITHOUT_ASSIGNMENT.values(), *_ORDERS, operator.neg, operator.index):
    rule(_function, when=_is_mistaken)(functools.partial(_unsupported, _function))


# Sequences

rule(len, when=_on_run_time)(lambda text: facts.as_int(string(text).length))
rule(operator.truth, bool, when=_on_run_time)(lambda text: call(operator.gt, call(len, text), 0))
rule(operator.contains, when=_on_string)(_with_view(searching.contains))


@rule(iter, when=lambda text: _on_run_time(text) or (_on_string(text) and len(text) > MAX_FIXED))
def _iterate(given: Any) -> Counted:
    text = string(given)
    return Counted(0, text.length, functools.partial(sequence.item, text))


@rule(operator.getitem, when=_on_string)
def _subscript(given: Any, key: Any) -> Any:
    text = string(given)
    if isinstance(key, slice):
        return call(sequence.sliced, text, key)
    position, length = facts.index_value(as_index(key)), facts.index_value(text.length)
    message = "string index out of range" if text.cls is str else "index out of range"
    return sequence.item(text, checked_position(position, length, message))


@rule(operator.setitem, operator.delitem, when=_on_string)
def _change(text: Any, *_: Any) -> None:
    fail(TypeError, f"'{class_of(text).__name__}' object does not support item assignment")


@rule(operator.add, when=lambda a, b: StringValue in (type(a), type(b)) or class_of(b) is bytearray)
def _concatenate(first: Any, second: Any) -> Any:
    if not _on_string(first):
        return NotImplemented
    return call(sequence.concatenated, string(first), like(first, second))


@rule(operator.mul, when=lambda a, b: any(map(_on_string, (a, b))) and any(map(is_number, (a, b))))
def _repeat(first: Any, second: Any) -> Any:
    text, count = (first, second) if is_string(first) else (second, first)
    return call(sequence.repeated, string(text), count)


# Comparison


def _is_comparable(first: Any, second: Any) -> bool:
    """Whether one is a string, and the other is one too or is sure to differ."""
    pair = first, second
    are_simple = all(
        is_string(x) or is_number(x) or is_plain(x) or isinstance(x, tuple | list | BoxValue)
        for x in pair
    )
    return any(map(_on_run_time, pair)) and are_simple and bytearray not in map(class_of, pair)


@rule(operator.eq, when=_is_comparable)
def _equal(first: Any, second: Any) -> Any:
    if not _on_pair(first, second):
        return False
    return first is second or call(sequence.equal, string(first), string(second))


rule(operator.ne, when=_is_comparable)(lambda a, b: as_bool(opposite(truth(_equal(a, b)))))


def _is_text_member(value: Any) -> bool:
    return isinstance(value, Single) and issubclass(class_of(value), str)


def _by_values(compare: Any, *pair: Any) -> Any:
    return call(compare, *(call(getattr, x, "value") if _is_text_member(x) else x for x in pair))


for _compare in (operator.eq, operator.ne):
    rule(
        _compare, when=lambda *pair: any(map(_on_string, pair)) and any(map(_is_text_member, pair))
    )(functools.partial(_by_values, _compare))


def _ordered(compare: Any, first: Any, second: Any) -> Any:
    return call(compare, call(sequence.difference, string(first), string(second)), 0)


for _order in _ORDERS:
    rule(_order, when=_on_pair)(functools.partial(_ordered, _order))


rule(key_hash, when=_on_string)(_with_view(sequence.hashed))
registry.wrapping.add(sequence.__name__)


# Conversions

rule(ord, when=_on_run_time)(_with_view(conversions.to_code))
rule(int, when=_on_string)(_with_view(conversions.to_int))
rule(float, when=_on_run_time)(_with_view(conversions.to_float))
rule(complex, when=_on_run_time)(functools.partial(in_python, complex, complex))
registry.implements(chr, when=_has_heap)(conversions.to_character)
for _function, _kind in ((bin, "b"), (oct, "o"), (hex, "x")):
    rule(_function, when=_has_heap)(
        functools.partial(call, conversions.with_prefix, f"0{_kind}", conversions.DIGITS[_kind])
    )


def _is_buffer(value: Any) -> bool:
    """A `bytes` argument arrives as such an array."""
    return isinstance(value, ArrayValue) and value.dtype == np.uint8 and value.ndim == 1


@rule(bytes, when=_has_heap)
def _bytes(source: Any = b"", *args: Any, **kwargs: Any) -> Any:
    if args or kwargs:
        return call(str.encode, source, *args, **kwargs)
    if is_string(source):
        if class_for(source) is str:
            fail(TypeError, "string argument without an encoding")
        return source
    if isinstance(source, ArrayValue) and not _is_buffer(source):
        return NotImplemented
    return call(conversions.to_bytes, source)


@rule(np.frombuffer, when=lambda data, *_: _on_run_time(data) and class_of(data) is bytes)
def _from_buffer(data: StringValue, dtype: Any = float) -> Any:
    array = call(load_attribute(call(conversions.to_array, data), "view"), dtype)
    return dataclasses.replace(array, writable=False)


@rule(str, when=_has_heap)
def _decoded(data: Any = "", *args: Any, **kwargs: Any) -> Any:
    return call(bytes.decode, data, *args, **kwargs) if args or kwargs else NotImplemented


# Methods


def _by_cpython(result: type | None, name: str) -> Callable[..., Any]:
    return lambda text, /, *args, **kwargs: in_python(
        result or class_for(text), name, text, *args, **kwargs
    )


def _translate(text: StringValue, table: Any, /, *args: Any, **kwargs: Any) -> Any:
    if text.cls is bytes:
        return in_python(bytes, "translate", text, table, *args, **kwargs)
    if class_of(table) is not dict:
        raise CompileError("`translate` needs a dict as its table", help="use `str.maketrans`")
    return call(conversions.translate, text, table, *args, **kwargs)


def _named(module: Any, names: str) -> dict[str, Any]:
    return {name: _with_view(getattr(module, name)) for name in names.split()}


def _by_name(function: Any, names: str) -> dict[str, Any]:
    return {name: _with_view(function, name) for name in names.split()}


METHODS: dict[str, Callable[..., Any]] = {
    **_named(searching, "find rfind index rindex count startswith endswith replace"),
    **_named(searching, "removeprefix removesuffix partition rpartition"),
    **_named(splitting, "split rsplit splitlines strip lstrip rstrip join"),
    **_named(splitting, "ljust rjust center zfill"),
    **_named(conversions, "encode decode"),
    **_named(characters, "isascii"),
    **_by_name(characters.all_in_class, "isalnum isalpha isdecimal isdigit isnumeric"),
    **_by_name(characters.all_in_class, "isprintable isspace"),
    **_by_name(characters.has_one_case, "islower isupper"),
    **_by_name(characters.recased, "lower upper casefold capitalize title swapcase"),
    **{name: _by_cpython(bool, name) for name in ("istitle", "isidentifier")},
    **{name: _by_cpython(str, name) for name in ("format", "hex")},
    **{name: _by_cpython(None, name) for name in ("expandtabs", "__mod__")},
    "translate": _translate,
}


def _method(name: str, receiver: Any) -> Bound:
    if (function := getattr(class_for(receiver), name, None)) is None:
        fail(AttributeError, f"'{class_of(receiver).__name__}' object has no attribute '{name}'")
    return Bound(function, receiver)


def _apply(cls: type, name: str, receiver: Any, /, *args: Any, **kwargs: Any) -> Any:
    return METHODS[name](like(cls(), receiver), *args, **kwargs)


for _name in METHODS:
    for _holder in (StringValue, Text):
        registry.attributes[_holder, _name] = functools.partial(_method, _name)
    for _cls in (str, bytes):
        if hasattr(_cls, _name):
            rule(getattr(_cls, _name), when=_has_heap)(functools.partial(_apply, _cls, _name))


rule(operator.mod, when=lambda a, b: _on_run_time(a) or (_on_string(a) and type(a) is bytes))(
    lambda template, values: METHODS["__mod__"](string(template), values)
)
registry.implements(int.from_bytes, when=_has_heap)(conversions.int_from_bytes)
registry.implements(int.to_bytes, when=lambda n, *_: _has_heap() and class_of(n) in (int, bool))(
    conversions.int_to_bytes
)
registry.method(Number, "to_bytes", int.to_bytes)
registry.implements(str.maketrans, when=_has_heap)(conversions.maketrans)
rule(bytes.maketrans, when=_has_heap)(functools.partial(in_python, bytes, "maketrans", b""))
rule(bytes.fromhex, when=_has_heap)(functools.partial(in_python, bytes, "fromhex", b""))
rule(ascii, when=_has_heap)(lambda value: formatted(value, "a"))


def _method_of_buffer(value: Any, name: str) -> Any:
    """The method works on a copy. One that would give a `bytearray` is left to be refused."""
    is_ours = _is_buffer(value) and name in METHODS and not hasattr(np.ndarray, name)
    if not (is_ours and (value.writable is False or name in ("decode", "hex"))):
        return NotImplemented
    return _method(name, call(bytes, value))


registry.attribute_readers.append(_method_of_buffer)


def _is_bound_to_constant(callee: Any) -> bool:
    is_bound = isinstance(callee, BuiltinMethodType) and _on_string(callee.__self__)
    return is_bound and callee.__name__ in METHODS


@registry.caller(_is_bound_to_constant)
def _call_on_constant(method: Any, /, *args: Any, **kwargs: Any) -> Any:
    return call(_method(method.__name__, method.__self__), *args, **kwargs)
