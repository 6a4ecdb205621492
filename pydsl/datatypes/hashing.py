"""The hashes of the keys of dicts and sets, and `hash()`.

Tables use `key_hash`, which is not CPython's hash, and which no program sees. A family whose values
can be keys adds a rule for it. An instance's rule gives `by_method` its class's `__hash__`.
"""

from __future__ import annotations

import enum
import math
import operator
from collections.abc import Hashable
from contextvars import ContextVar
from types import FunctionType
from typing import Any

import numpy as np

from dialects import arith
from ir.types import i64
from pydsl.errors import CompileError
from pydsl.frontend import registry
from pydsl.frontend.boxes.primitives import step
from pydsl.frontend.callouts import call_python
from pydsl.frontend.context import BuildContext, call, current, pure
from pydsl.frontend.numbers import materialize
from pydsl.frontend.outside import class_member, load_attribute
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import primitive, rule
from pydsl.frontend.special_methods import is_users
from pydsl.frontend.text import is_plain
from pydsl.frontend.unions.splitting import split
from pydsl.frontend.values import (
    Number,
    OrNone,
    Single,
    UnionValue,
    Variant,
    class_of,
    describe,
    scalar_type,
)
from pydsl.language.types import INT

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MODULUS = (1 << 61) - 1
_PRIMES = tuple(map(np.uint64, (11400714785074694791, 14029467366897019727, 2870177450012600261)))
_for_table: ContextVar[BuildContext | None] = ContextVar("in a table's __hash__", default=None)


@step
def key_hash(key: Any) -> Any:
    """Any `int` that is the same for equal keys. That of an integer is itself."""
    cls = class_of(key)
    if isinstance(key, OrNone | Variant | UnionValue):
        return split(key, lambda member: call(key_hash, member))
    if not issubclass(cls, Hashable):
        fail(TypeError, f"unhashable type: '{cls.__name__}'")
    if type(key) is int and key.bit_length() > 63:
        return call(key_hash, np.uint64(key) if 0 < key < 1 << 64 else float(key))
    if (type_ := scalar_type(key)) is not None:
        return call(_BY_KIND[type_.kind], key)
    if issubclass(cls, enum.Enum):
        return _of_member(key)
    if cls.__hash__ is tuple.__hash__:
        return call(_of_sequence, key)
    if is_plain(key):
        return 0
    raise CompileError(
        f"this {describe(key)} cannot be the key of a dict or the item of a set",
        help="use numbers, strings, enums, None, tuples, frozensets or objects",
    )


@primitive
def bits_of(number: Any) -> Any:
    """The 64 bits of an integer or a float, as an `int`."""
    value = materialize(number).value
    return Number(value if value.type is i64 else pure(arith.Bitcast(value, i64)), INT)


def mixed(code: Any) -> Any:
    """A `uint64` in whose upper half each bit of an `int` has a part."""
    product = np.int64(code).astype(np.uint64) * GOLDEN
    return (product ^ (product >> 32)) * GOLDEN


def finished(state: Any) -> Any:
    """A `uint64` as a hash, which is short enough for a `__hash__` to compute with."""
    return bits_of(state >> 16)


def _of_float(key: Any) -> Any:
    number = float(key)
    if number != number:
        return 0
    if number != np.floor(number) or not -(2.0**63) <= number < 2.0**64:
        return finished(mixed(bits_of(number)))
    return bits_of(np.int64(number)) if number < 2.0**63 else bits_of(np.uint64(number))


def _of_complex(key: Any) -> Any:
    return _of_float(key.real) ^ finished(mixed(_of_float(key.imag)))


def _of_signed(key: Any) -> Any:
    return int(key)


def _of_unsigned(key: Any) -> Any:
    return bits_of(np.uint64(key))


_BY_KIND = {"b": _of_signed, "i": _of_signed, "u": _of_unsigned, "f": _of_float, "c": _of_complex}


def _of_member(member: Any) -> Any:
    if issubclass(class_of(member), int | float | str | bytes | tuple):
        return call(key_hash, load_attribute(member, "value"))
    if isinstance(member, Single):
        return Number(member.value, INT)
    members: Any = type(member)
    return next((index for index, each in enumerate(members) if each is member), 0)


def _of_sequence(items: Any) -> Any:
    state = GOLDEN
    for item in items:
        state = ((state >> 29) ^ (state << 35)) + np.int64(key_hash(item)).astype(np.uint64)
        state *= GOLDEN
    return finished(state)


@step
def by_method(method: Any, key: Any) -> Any:
    """The `key_hash` of an instance. In its `__hash__`, `hash` then stands for `key_hash`."""
    context = current()
    token, inlined = _for_table.set(context), context.inlines_calls
    context.inlines_calls = True
    try:
        code = call(method, key)
    finally:
        context.inlines_calls = inlined
        _for_table.reset(token)
    if not issubclass(class_of(code), int | np.integer):
        fail(TypeError, "__hash__ method should return an integer")
    return call(key_hash, code)


@rule(hash)
def _hash(value: Any) -> Any:
    cls: Any = class_of(value)
    if _for_table.get() is current() or not issubclass(cls, Hashable):
        return call(key_hash, value)
    if isinstance(value, OrNone | Variant | UnionValue):
        return split(value, lambda member: call(hash, member))
    if (type_ := scalar_type(value)) is not None and type_.kind != "c":
        return call(_python_hash_of_float if type_.kind == "f" else _python_hash_of_int, value)
    if cls in (str, bytes):
        return call_python(hash, [value], {}, INT, isolated=True)
    if cls.__hash__ is tuple.__hash__:
        return call(_python_hash_of_tuple, value)
    if is_users(value) and isinstance(method := class_member(value, "__hash__"), FunctionType):
        return call(_python_hash_of_result, call(method, value))
    raise CompileError(
        f"`hash` of {describe(value)} would not be CPython's",
        help="use the value itself as the key of a dict, or hash numbers and tuples of them",
    )


registry.takes_as_given(hash)
registry.wrapping.add(__name__)


def _python_hash_of_result(code: Any) -> Any:
    return -2 if code == -1 else operator.index(code)


def _python_hash_of_int(number: Any) -> Any:
    if number >= 0:
        return int(np.uint64(number) % _MODULUS)
    return _python_hash_of_result(-(-(int(number) + _MODULUS) % _MODULUS))


def _python_hash_of_float(value: Any) -> Any:
    """Modulo 2**61 - 1, a power of two rotates the bits."""
    number = float(value)
    if number != number:
        raise ValueError("the hash of a NaN is its identity, which compiled code cannot tell")
    code = 314159
    if not math.isinf(number):
        fraction, exponent = math.frexp(abs(number))
        digits, turn = np.uint64(fraction * 2.0**53), np.uint64((exponent - 53) % 61)
        code = int((digits << turn) & _MODULUS | digits >> (61 - turn))
    return _python_hash_of_result(-code if number < 0 else code)


def _python_hash_of_tuple(items: Any) -> Any:
    """CPython's variant of xxHash."""
    state = _PRIMES[2]
    for item in items:
        state += np.int64(hash(item)).astype(np.uint64) * _PRIMES[1]
        state = (state << 31 | state >> 33) * _PRIMES[0]
    code = bits_of(state + (np.uint64(len(items)) ^ _PRIMES[2] ^ 3527539))
    return 1546275796 if code == -1 else code
