"""`reshape` and `ravel`, which give a view if the strides allow one, and otherwise a copy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dialects import memref
from dialects.py.broadcast import RESHAPE, RESHAPE_OR_COPY
from dialects.shaped.mixed import shape_of
from dialects.shaped.slices import Window
from ir.core import Value
from pydsl.frontend import facts
from pydsl.frontend.context import current
from pydsl.frontend.numbers import Condition, as_bool, as_index, every, opposite, some
from pydsl.frontend.registry import attribute, rule
from pydsl.frontend.values import ArrayValue, Extent, Record
from pydsl.library.arrays import extents, storage, windows
from pydsl.library.arrays.arguments import (
    as_array,
    as_dtype,
    integers_of,
    method_only,
    methods,
    one_of,
)
from pydsl.library.arrays.broadcasting import insist
from pydsl.library.arrays.control import choose
from pydsl.library.arrays.extents import Shape, contiguous_strides, equal, less, select, size_of
from pydsl.library.arrays.views import transpose


def new_shape(array: ArrayValue, given: Any) -> Shape:
    """The shape asked for, with the one negative extent, if there is one, worked out."""
    wanted = [facts.canonical(as_index(item)) for item in integers_of(given)]
    unknowns = [less(extent, 0) for extent in wanted]
    count: Extent = 0
    for is_unknown in unknowns:
        count = extents.add(count, select(is_unknown, 1, 0))
    insist(less(count, 2), ValueError, "can only specify one unknown dimension")
    factors = [select(u, 1, extents.maximum(n, 0)) for u, n in zip(unknowns, wanted, strict=True)]
    rest = _quotient(array.shape, factors) if count != 0 else 1
    shape = tuple(select(u, rest, n) for u, n in zip(unknowns, factors, strict=True))
    is_decided = some([equal(count, 0), count != 0 and less(0, size_of(factors))])
    message = f"cannot reshape array of size {{}} into shape {extents.template(wanted)}"
    ok = every([is_decided, _same_size(array.shape, shape)])
    insist(ok, ValueError, message, size_of(array.shape), *wanted)
    return shape


def _cancelled(first: Sequence[Extent], second: Sequence[Extent]) -> list[list[Extent]]:
    """Two lists of factors, without those that they share."""
    sides = [[facts.canonical(extent) for extent in side] for side in (first, second)]
    numbers = [math.prod(n for n in side if isinstance(n, int)) for side in sides]
    own, others = ([n for n in side if not isinstance(n, int)] for side in sides)
    for factor in list(others):
        if factor in own:
            own.remove(factor)
            others.remove(factor)
    common = math.gcd(*numbers) or 1
    rests = zip((own, others), (number // common for number in numbers), strict=True)
    return [[*values] if number == 1 else [*values, number] for values, number in rests]


def _quotient(shape: Shape, factors: Sequence[Extent]) -> Extent:
    own, others = _cancelled(shape, factors)
    return extents.divide(size_of(own), extents.maximum(size_of(others), 1))


def _same_size(first: Shape, second: Shape) -> Condition:
    own, others = _cancelled(first, second)
    if size_of(own) == size_of(others[:1]) and len(others) < 2:
        return True
    # A product that wraps around must not pass for the right size.
    product: Extent = 1
    checks = []
    for factor in second:
        if facts.bounds(product)[1] * facts.bounds(factor)[1] > facts.INT_MAX:
            room = extents.divide(facts.INT_MAX, extents.maximum(factor, 1))
            checks.append(opposite(less(room, product)))
        product = extents.multiply(product, factor)
    return every([*checks, equal(size_of(first), product)])


def _adds_only_unit_axes(old: Shape, new: Shape) -> bool:
    lengths = [[facts.canonical(n) for n in shape if n != 1] for shape in (old, new)]
    return lengths[0] == lengths[1]


def relaid(array: ArrayValue, shape: Shape) -> ArrayValue:
    """The view of a contiguous array in another shape of the same size."""
    if _adds_only_unit_axes(array.shape, shape):
        bare = windows.drop_axes(array, [n for n, extent in enumerate(array.shape) if extent == 1])
        return windows.insert_axes(bare, [n for n, extent in enumerate(shape) if extent == 1])
    if current().on_tensors:
        return storage.rearranged(array, RESHAPE, shape, is_contiguous=True)
    source = memref.type_of(array.value)
    strides = contiguous_strides(shape)
    value: Value
    if source.layout is None:
        type, window = source.with_shape(shape_of(shape)), Window([0], shape, strides)
        value = memref.ReinterpretCast(array.value, type, **window.fields()).result
    else:
        value = _strided(array, shape, strides).value
    view = storage.view_of(array, storage.shared(value), shape)
    windows.note_contiguous(view)
    return view


def _restrided(array: ArrayValue, shape: Shape) -> tuple[Condition, list[Extent]]:
    """Whether a view can have the new shape, and its strides if so.

    The old axes fall into runs, within which one stride reaches every element. There is a view if
    no new axis crosses from one run into the next.
    """
    old_strides = memref.metadata(array.value).strides
    new_blocks = contiguous_strides(shape)
    strides = [extents.multiply(old_strides[-1], block) for block in new_blocks]
    following = extents.multiply(old_strides[-1], array.shape[-1])
    conditions = []
    for axis in reversed(range(array.ndim - 1)):
        extent, stride = array.shape[axis], old_strides[axis]
        block, is_unit = size_of(array.shape[axis + 1 :]), equal(extent, 1)
        continues = some([is_unit, equal(stride, following)])
        conditions.append(some([continues, *(equal(block, new) for new in new_blocks)]))
        for number, new in enumerate(new_blocks):
            is_inside = opposite(equal(block, 1)) if new == 1 else less(new, block)
            if (stays := some([continues, is_inside])) is not True:
                steps = extents.divide(new, extents.maximum(block, 1))
                strides[number] = select(stays, strides[number], extents.multiply(stride, steps))
        following = select(is_unit, following, extents.multiply(stride, extent))
    return some([every(conditions), equal(size_of(array.shape), 0)]), strides


def _strided(array: ArrayValue, shape: Shape, strides: Sequence[Extent]) -> ArrayValue:
    offset = memref.metadata(array.value).offset
    return storage.view_of(array, memref.reinterpret(array.value, offset, shape, strides), shape)


def _view_or_copy(
    has_view: Condition, array: ArrayValue, shape: Shape, strides: Sequence[Extent]
) -> ArrayValue:
    if current().on_tensors and has_view is not False:
        return storage.rearranged(array, RESHAPE if has_view is True else RESHAPE_OR_COPY, shape)
    result: ArrayValue = choose(
        has_view,
        lambda: _strided(array, shape, strides),
        lambda: relaid(storage.copy(array), shape),
    )
    return result


def reshaped(array: ArrayValue, shape: Shape) -> ArrayValue:
    if windows.is_known_contiguous(array) or _adds_only_unit_axes(array.shape, shape):
        return relaid(array, shape)
    has_view, strides = _restrided(array, shape)
    return _view_or_copy(has_view, array, shape, strides)


@rule(np.reshape)
def reshape(a: Any, shape: Any, order: Any = "C") -> Any:
    array = as_array(a)
    wanted = new_shape(array, shape)
    if one_of(order, "order", "C", "F") == "F":
        return transpose(reshaped(transpose(array), wanted[::-1]))
    return reshaped(array, wanted)


@method_only("reshape")
def reshape_method(array: ArrayValue, *shape: Any, order: Any = "C") -> Any:
    return reshape(array, shape[0] if len(shape) == 1 else shape, order)


def _is_contiguous(array: ArrayValue) -> Condition:
    strides = memref.metadata(array.value).strides
    axes = zip(array.shape, strides, contiguous_strides(array.shape), strict=True)
    in_step = every(some([equal(n, 1), equal(own, wanted)]) for n, own, wanted in axes)
    return some([in_step, equal(size_of(array.shape), 0)])


def contiguous(array: ArrayValue, shape: Shape) -> ArrayValue:
    """In that shape, the array itself if it is contiguous, and otherwise a copy."""
    if windows.is_known_contiguous(array):
        return relaid(array, shape)

    result = _view_or_copy(_is_contiguous(array), array, shape, contiguous_strides(shape))
    windows.note_contiguous(result)
    return result


def _in_order(a: Any, order: Any) -> ArrayValue:
    array: ArrayValue = transpose(a) if one_of(order, "order", "C", "F") == "F" else as_array(a)
    return array


@rule(np.ravel)
def ravel(a: Any, order: Any = "C") -> ArrayValue:
    array = _in_order(a, order)
    return contiguous(array, (size_of(array.shape),))


@method_only("flatten")
def flatten(array: ArrayValue, order: Any = "C") -> ArrayValue:
    return ravel(storage.copy(_in_order(array, order)))


@rule(np.ascontiguousarray)
def ascontiguousarray(a: Any, dtype: Any = None) -> ArrayValue:
    array = as_array(a, None if dtype is None else as_dtype(dtype))
    return contiguous(array, array.shape or (1,))


@rule(np.asfortranarray)
def asfortranarray(a: Any, dtype: Any = None) -> Any:
    return transpose(ascontiguousarray(transpose(a), dtype))


@attribute(ArrayValue, "flags")
def flags(array: ArrayValue) -> Record:
    storage.require_layout(array, "flags")
    by_rows, by_columns = map(_is_contiguous, (array, transpose(array)))
    found = {"c_contiguous": by_rows, "f_contiguous": by_columns, "writeable": array.writable}
    return Record(type(np.empty(0).flags), {name: as_bool(flag) for name, flag in found.items()})


methods(np.ravel)
