"""What routines written in the DSL need beyond NumPy itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from dialects.arith.expr import Expr
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call, current
from pydsl.frontend.numbers import as_index, convert, truth
from pydsl.frontend.registry import primitive
from pydsl.frontend.values import ArrayValue, Number, is_known
from pydsl.language.types import Scalar
from pydsl.library.arrays import arguments, assignment, broadcasting, creation, windows
from pydsl.library.arrays.axes import with_axes, with_axis
from pydsl.library.arrays.broadcasting import insist, require_equal

as_dtype = primitive(arguments.as_dtype)
integers_of = primitive(arguments.integers_of)
known = primitive(arguments.known)
one_of = primitive(arguments.one_of)
is_constant = primitive(is_known)
into = primitive(assignment.deliver)
tabulate = creation.tabulate


@primitive
def refuse(message: str, help: str) -> None:
    raise CompileError(message, help=help)


@primitive
def in_numpy(function: Any, /, *args: Any, by_value: int = 0, **kwargs: Any) -> Any:
    """Leave a rare case of a function to NumPy itself."""
    from pydsl.library.delegated.probing import Traits, delegate

    return delegate(function, Traits(by_value), *args, **kwargs)


@primitive
def check(ok: Any, exception: type[Exception], message: str, *values: Any) -> None:
    """Raise unless `ok`. Unlike a `raise`, this is removed by `checks=False`."""
    insist(truth(ok), exception, message, *values)


@primitive
def check_equal(
    first: Sequence[Any], second: Sequence[Any], message: str, exception: Any = ValueError
) -> None:
    """Check that two shapes are equal, so that later code need not allow for broadcasting."""
    require_equal([*map(as_index, first)], [*map(as_index, second)], exception, message)


@primitive
def on_axis(axis: Any, ndim: int, function: Any) -> Any:
    """`function(axis)`, with the axis checked, counted from the front and known."""
    return with_axis(axis, ndim, lambda known: call(function, known))


@primitive
def on_axes(axes: Any, ndim: int, function: Any) -> Any:
    """Likewise for a tuple of axes, which must differ."""
    return with_axes(axes, ndim, lambda known: call(function, known))


@primitive
def part(a: ArrayValue, start: Any, length: Any, axis: int = 0) -> ArrayValue:
    """A slice that is known to be in bounds. It has that very length, and costs no clamping."""
    span = windows.AxisSlice(as_index(start), facts.new_extent(facts.index_value(as_index(length))))
    return windows.window(a, windows.along(a, axis, span))


@primitive
def placed(a: ArrayValue, starts: Sequence[Any], piece: ArrayValue) -> ArrayValue:
    """An array with a piece written into it, which fits there and shares no memory with it."""
    spans = [
        windows.AxisSlice(as_index(start), n) for start, n in zip(starts, piece.shape, strict=True)
    ]
    return windows.insert_window(a, spans, piece)


@primitive
def elementwise(function: Any, a: ArrayValue, dtype: Any) -> ArrayValue:
    """A new array of what a function gives for each element."""
    dtype = arguments.as_dtype(dtype)
    return broadcasting.elementwise([a], dtype, lambda x: convert(call(function, x), dtype))


@primitive
def bits_below(a: ArrayValue, start: Any, count: int, bound: Any, or_equal: bool = False) -> Any:
    """A uint64 whose bits say which of `count` neighbours in a vector are below a bound."""
    from dialects import vector
    from dialects.transforms import simd

    if current().on_tensors:
        return call(_bits_below, a, start, count, bound, or_equal)
    lanes = simd.load(a.value, [Expr(as_index(start))], count)
    bounds = vector.Broadcast(convert(bound, a.dtype), vector.type_of(lanes)).result
    elements = Expr(lanes, unsigned=a.dtype.kind == "u")
    is_below = elements <= bounds if or_equal else elements < bounds
    return Number(simd.to_bits(is_below.value).value, Scalar(np.dtype(np.uint64)))


def _bits_below(a: Any, start: Any, count: Any, bound: Any, or_equal: Any) -> Any:
    """The same without vectors, which the consumers of tensors make for themselves."""
    bits, limit = np.uint64(0), a.dtype.type(bound)
    for lane in range(count):
        is_below = a[start + lane] <= limit if or_equal else a[start + lane] < limit
        bits |= np.uint64(is_below) << np.uint64(lane)
    return bits


def lowest_bit(bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return int(np.bitwise_count(~bits & (bits - 1)))


def corner(axis: Any, start: Any, ndim: Any) -> Any:
    return replaced((0,) * ndim, axis, start)


def along(axis: Any, key: Any) -> Any:
    """The index that applies a key to one axis."""
    return (slice(None),) * axis + (key,)


def replaced(items: Any, place: Any, item: Any) -> Any:
    return (*items[:place], item, *items[place + 1 :])


def axis_shaped(vector: Any, axis: Any, ndim: Any) -> Any:
    """A vector as a view that runs along one of several axes."""
    return vector[replaced((None,) * ndim, axis, slice(None))]


def inexact(a: Any) -> Any:
    """An array of floats or complex numbers as it is, and any other as float64."""
    a = np.asarray(a)
    return a if a.dtype.kind in "fc" else a.astype(np.float64)


def operand(value: Any) -> Any:
    """A number as it is, since Python's are weakly typed, and anything else as an array."""
    return value if np.isscalar(value) else np.asarray(value)


def unwrapped(a: Any) -> Any:
    """An array of no axes as a scalar, and any other as it is."""
    return a if a.ndim else a[()]


def index_array(indices: Any) -> Any:
    is_empty_list = isinstance(indices, tuple | list) and len(indices) == 0
    indices = np.asarray(indices)
    message = "Cannot cast array data to integers safely"
    check(indices.dtype.kind in "biu" or is_empty_list, TypeError, message)
    return np.asarray(indices, np.intp)
