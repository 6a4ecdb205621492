"""New arrays."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from dialects.shaped.extents import MAX_EXTENT
from ir.core import Value
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call
from pydsl.frontend.numbers import Condition, DType, as_index, cast, convert, materialize, truth
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import primitive, rule
from pydsl.frontend.values import (
    ArrayValue,
    Extent,
    Number,
    Variant,
    describe,
    is_number,
    scalar_type,
)
from pydsl.language.types import INT, Scalar
from pydsl.library import ufuncs
from pydsl.library.arrays import extents, storage, windows
from pydsl.library.arrays.arguments import (
    any_order,
    as_array,
    as_dtype,
    as_operand,
    as_shape,
    dtype_of,
    fresh,
    is_array,
    known,
    methods,
)
from pydsl.library.arrays.assignment import assign, require_cast
from pydsl.library.arrays.broadcasting import insist
from pydsl.library.arrays.collecting import collect
from pydsl.library.arrays.control import choose
from pydsl.library.arrays.extents import Shape, less, select
from pydsl.library.arrays.storage import INTP
from pydsl.library.scalars import stored


def filled(shape: Shape, dtype: DType, value: Any) -> ArrayValue:
    """A new array of one number or of a broadcast array. None leaves it uninitialised."""
    array = storage.allocate(shape, dtype)
    if value is None:
        return array
    if not is_number(value):
        return assign(array, as_array(value))
    return storage.fill(array, convert(value, dtype))


def _like(prototype: Any, dtype: Any, shape: Any) -> tuple[Shape, DType]:
    prototype = as_array(prototype)
    return prototype.shape if shape is None else as_shape(shape), as_dtype(dtype, prototype.dtype)


def _register_constructors(value: Any, plain: Any, like: Any) -> None:
    @rule(plain)
    def create(shape: Any, dtype: Any = None, order: Any = "C") -> ArrayValue:
        any_order(order)
        return filled(as_shape(shape), as_dtype(dtype), value)

    @rule(like)
    def create_like(a: Any, dtype: Any = None, order: Any = "K", *, shape: Any = None) -> Any:
        any_order(order)
        return filled(*_like(a, dtype, shape), value)


_register_constructors(None, np.empty, np.empty_like)
_register_constructors(0, np.zeros, np.zeros_like)
_register_constructors(1, np.ones, np.ones_like)


@rule(np.ndarray)
def ndarray(shape: Any, dtype: Any = None, *, order: Any = None) -> Any:
    return call(np.empty, shape, dtype, order)


@rule(np.full)
def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C") -> ArrayValue:
    any_order(order)
    value = as_operand(fill_value)
    return filled(as_shape(shape), as_dtype(dtype, dtype_of(value)), value)


@rule(np.full_like)
def full_like(
    a: Any, fill_value: Any, dtype: Any = None, order: Any = "K", *, shape: Any = None
) -> ArrayValue:
    any_order(order)
    return filled(*_like(a, dtype, shape), as_operand(fill_value))


@rule(np.array)
def array(
    object: Any, dtype: Any = None, *, copy: Any = True, order: Any = "K", ndmin: Any = 0
) -> Any:
    any_order(order)
    copy = None if copy is np._CopyMode.IF_NEEDED else copy
    result = collect(object, None if dtype is None else as_dtype(dtype))
    if result is object and known(copy, "copy"):
        result = storage.copy(result)
    elif result is not object and known(copy, "copy") is False:
        fail(ValueError, "Unable to avoid copy while creating an array as requested.")
    if isinstance(result, Variant):
        return call(np.array, result, copy=None, ndmin=ndmin) if known(ndmin, "ndmin") else result
    return windows.insert_axes(result, range(known(ndmin, "ndmin") - result.ndim))


@rule(np.asarray, np.asanyarray)
def asarray(a: Any, dtype: Any = None, *, copy: Any = None) -> Any:
    return array(a, dtype, copy=copy)


@rule(np.copy)
def copy(a: Any, order: Any = "K") -> Any:
    return array(a, order=order)


@rule(np.astype, when=is_array)
def astype(
    x: ArrayValue, dtype: Any, order: Any = "K", casting: Any = "unsafe", *, copy: Any = True
) -> ArrayValue:
    any_order(order)
    dtype = as_dtype(dtype)
    require_cast(x.dtype, dtype, known(casting, "casting"))
    return fresh(x, dtype) if known(copy, "copy") else as_array(x, dtype)


@rule(np.arange)
def arange(start: Any = None, stop: Any = None, step: Any = None, dtype: Any = None) -> ArrayValue:
    if stop is None:
        start, stop = None, start
    given = [0 if start is None else start, stop, 1 if step is None else step]
    start, stop, step = numbers = [_real_number(number) for number in given]
    natural = np.result_type(INTP, *(materialize(number).type.dtype for number in numbers))
    dtype = as_dtype(dtype, natural)
    if dtype.kind == "b":
        raise CompileError("np.arange cannot make bools here", help="convert with `.astype(bool)`")
    insist(truth(step), ZeroDivisionError, "division by zero")
    count = (_whole_steps if natural.kind == "i" else _fractional_steps)(start, stop, step)
    if dtype.kind in "iu" and dtype != natural:
        for place, number in enumerate([start, call(np.add, start, step)]):
            _require_fit(call(int, number), less(place, count), dtype)
    return storage.generate([count], dtype, _progression(start, step, dtype))


def _real_number(value: Any) -> Any:
    value = storage.load(value) if isinstance(value, ArrayValue) and value.ndim == 0 else value
    type = scalar_type(value)
    if type is None or type.kind == "c":
        raise CompileError(f"np.arange takes real numbers, not {describe(value)}")
    return value


def _whole_steps(start: Any, stop: Any, step: Any) -> Extent:
    start, stop, step = (call(int, number) for number in (start, stop, step))
    distance = as_index(stop if start == 0 else call(operator.sub, stop, start))
    step = as_index(step)
    if (backward := less(step, 0)) is not False:
        distance, step = (select(backward, extents.subtract(0, n), n) for n in (distance, step))
    return extents.divide(extents.maximum(distance, 0), step, round_up=True)


def _fractional_steps(start: Any, stop: Any, step: Any) -> Extent:
    ratio = call(np.float64, call(np.divide, call(operator.sub, stop, start), step))
    count = call(np.maximum, call(np.ceil, ratio), 0)
    is_sane = truth(call(operator.lt, call(abs, ratio), float(MAX_EXTENT)))
    insist(is_sane, ValueError, "arange: cannot compute length")
    whole = Number(convert(count, INTP), INT)
    return extents.maximum(as_index(whole), 0)


def _require_fit(number: Any, is_needed: Condition, dtype: DType) -> None:
    def store() -> None:
        stored(number, dtype)

    choose(is_needed, store, lambda: None)


def _progression(start: Any, step: Any, dtype: DType) -> Callable[[Value], Value]:
    """NumPy converts the first two items, and goes on by their difference."""
    wide = np.dtype(np.float32) if dtype == np.float16 else dtype

    def item(number: Any) -> Number:
        number = materialize(number)
        rounded = cast(number.value, number.type.dtype, dtype)
        return Number(cast(rounded, dtype, wide), Scalar(wide))

    first = item(start)
    (difference,) = ufuncs.apply(np.subtract, [item(call(np.add, start, step)), first])

    def element(index: Value) -> Value:
        count = Number(cast(facts.recast(index), INTP, wide), Scalar(wide))
        (offset,) = ufuncs.apply(np.multiply, [count, difference])
        return cast(ufuncs.apply(np.add, [first, offset])[0].value, wide, dtype)

    return element


@primitive
def tabulate(shape: Any, dtype: Any, function: Any) -> ArrayValue:
    """A new array of `function(*indices)`, computed as one parallel op with no order."""
    dtype = as_dtype(dtype)

    def element(*indices: Value) -> Value:
        return convert(call(function, *map(facts.as_int, indices)), dtype)

    return storage.generate(as_shape(shape), dtype, element)


methods(np.copy, np.astype)
