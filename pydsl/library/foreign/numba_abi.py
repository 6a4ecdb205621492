"""Numba's native calling convention, for numbers, arrays and tuples."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numba.core import types
from numba.np.numpy_support import as_dtype

from dialects import complex as complex_
from dialects.py.attributes import NUMBA
from ir.core import Value
from ir.types import i1
from pydsl.frontend.context import pure
from pydsl.frontend.mlir_types import element_type
from pydsl.frontend.numbers import Condition, cast, every, literal, materialize, truth
from pydsl.frontend.values import ArrayValue, Number, OrNone, scalar_type
from pydsl.language.types import BOOL, INT, make_sequence
from pydsl.library.arrays.attributes import ATTRIBUTES
from pydsl.library.arrays.reshaping import flags
from pydsl.library.foreign.calls import call_foreign
from pydsl.library.foreign.pointers import BYTE, python_number

NUMBERS = (types.Number, types.Boolean)
Arguments = Sequence[tuple[Any, Any]]
"""Each value of the front end, with the Numba type of its parameter."""


def can_call(arguments: Arguments, result: Any) -> Condition:
    """Whether `call_code` does what the dispatcher would. An array result needs an owner."""
    is_flat = all(isinstance(type, NUMBERS) for type in _items(result))
    return is_flat and every(_suits(*pair) for pair in arguments)


def _items(result: Any) -> list[Any]:
    result = result.type if isinstance(result, types.Optional) else result
    if isinstance(result, types.BaseTuple):
        return list(result)
    return [] if result == types.none else [result]


def _suits(value: Any, type: Any) -> Condition:
    if isinstance(type, NUMBERS) and (scalar := scalar_type(value)) is not None:
        return np.can_cast(scalar.dtype, as_dtype(type), "same_kind")
    if isinstance(type, types.Array) and isinstance(value, ArrayValue):
        needs = {"c_contiguous": type.layout == "C", "f_contiguous": type.layout == "F"}
        found = flags(value).fields
        return every(
            truth(found[n]) for n, need in (needs | {"writeable": type.mutable}).items() if need
        )
    if isinstance(type, types.BaseTuple) and isinstance(value, tuple):
        return every(map(_suits, value, type))
    return isinstance(type, types.Omitted) or (type == types.none and value is None)


def _flattened(value: Any, type: Any) -> Iterator[Value]:
    null = literal(0, INT.dtype)
    if isinstance(type, types.BaseTuple):
        for pair in zip(value, type, strict=True):
            yield from _flattened(*pair)
    elif isinstance(type, types.Array):
        # Without an owner or a parent, Numba counts no references to it.
        size, itemsize, shape, strides = (
            ATTRIBUTES[name](value) for name in ("size", "itemsize", "shape", "strides")
        )
        yield from (null, null, materialize(size).value, literal(itemsize, INT.dtype), value.value)
        yield from (materialize(number).value for number in (*shape, *strides))
    elif isinstance(type, NUMBERS):
        number, dtype = materialize(value), as_dtype(type)
        converted = cast(number.value, number.type.dtype, dtype)
        if dtype.kind == "c":
            yield from (pure(part(converted)) for part in (complex_.Re, complex_.Im))
        else:
            yield cast(converted, dtype, BYTE) if dtype.kind == "b" else converted
    else:
        yield null


def call_code(name: str, address: Value, arguments: Arguments, result: Any) -> Any:
    operands = [leaf for pair in arguments for leaf in _flattened(*pair)]
    dtypes = list(map(as_dtype, _items(result)))
    is_given, *values = call_foreign(
        name,
        operands,
        [i1, *map(element_type, dtypes)],
        address=address,
        convention=NUMBA,
        unwritten=[
            value.value
            for value, type in arguments
            if isinstance(type, types.Array) and not type.mutable
        ],
    )
    numbers = list(map(python_number, values, dtypes))
    inner = result.type if isinstance(result, types.Optional) else result
    value = next(iter(numbers), None)
    if isinstance(inner, types.BaseTuple):
        value = make_sequence(getattr(inner, "instance_class", tuple), numbers)
    return value if inner is result else OrNone(Number(is_given, BOOL), value)
